/* The transport in a snapshot. Connections are saved in the order of their keys, which no partition changes. */
#include "components/network/codec.h"
#include "components/train.h"
#include "components/transport/recovery.h"

void dfp_code_control_packet(const dfp_model *model, dfp_codec *codec, dfp_control_packet *control)
{
    dfp_code_connection_id(model, codec, &control->id);
    DFP_CODE(codec, control->value);
    DFP_CODE_BELOW(codec, control->kind, DFP_KIND_NOTICE + 1);
    DFP_CODE_BELOW(codec, control->echoes_mark, 1 + model->transport->reads_marks);
}

void dfp_transport_code_timer(const dfp_network *network, uint32_t unit, dfp_codec *codec, dfp_event *event)
{
    dfp_transport_timer *timer = (dfp_transport_timer *)event;

    DFP_CODE(codec, timer->head.sequence);
    dfp_code_control_packet(&network->model, codec, &timer->about);
    DFP_CODE(codec, timer->is_background);
    if (event->value == DFP_TIMER_HELD_ACK) {
        DFP_CODE(codec, timer->sequence);
        DFP_CODE(codec, timer->label);
    }
    dfp_code_check(codec, event->value < DFP_TIMER_RETRANSMISSION || network->model.nic.acknowledges);
    dfp_code_check(codec, dfp_transport_at(network, unit, timer->about.id.source));
}

/* A GPU may send by the NIC of any rank on its node. */
static bool may_send_from(const dfp_job *job, uint32_t rank, uint32_t endpoint)
{
    const uint32_t first = job->gpus ? rank - rank % job->ranks_per_node : rank;

    for (uint32_t other = first; other < job->ranks && other - first < (job->gpus ? job->ranks_per_node : 1); other++)
        if (dfp_job_endpoint(job, other) == endpoint)
            return true;
    return false;
}

bool dfp_code_transfer(const dfp_transport *transport, uint32_t unit, dfp_codec *codec, dfp_transfer *transfer)
{
    const dfp_model *model = &transport->network->model;

    dfp_code_connection_id(model, codec, &transfer->id);
    DFP_CODE_BELOW(codec, transfer->bytes, INT64_MAX);
    DFP_CODE(codec, transfer->token);
    DFP_CODE(codec, transfer->rank);
    DFP_CODE(codec, transfer->message);
    DFP_CODE(codec, transfer->traits);
    DFP_CODE_BELOW(codec, transfer->kind, DFP_KIND_GET + 1);
    DFP_CODE(codec, transfer->is_control);
    DFP_CODE(codec, transfer->in_blocks);
    DFP_CODE(codec, transfer->is_part);
    if (dfp_model_has_trains(model)) {
        DFP_CODE_BELOW(codec, transfer->order, model->trains.top_order + 1);
        DFP_CODE(codec, transfer->has_feedback);
    }
    if (model->chooses_modes && transfer->id.job < model->job_count) {
        const dfp_job *own = &model->jobs[transfer->id.job];
        const uint8_t mode = DFP_CODE(codec, transfer->routing_mode);

        dfp_code_check(codec, !mode || mode == own->routing_mode || mode == own->unbiased_mode);
    }
    if (!dfp_code_check(codec, dfp_transport_at(transport->network, unit, transfer->id.source) == transport))
        return false;
    const dfp_job *job = transfer->id.job == DFP_NO_JOB ? NULL : &model->jobs[transfer->id.job];

    return dfp_code_check(codec, !job || (transfer->rank < job->ranks && !job->absent &&
                                          may_send_from(job, transfer->rank, transfer->id.source)));
}

static dfp_map_key code_key(dfp_codec *codec, const dfp_connection *connection)
{
    dfp_map_key key = connection ? connection->key : (dfp_map_key){0};

    DFP_CODE(codec, key.high);
    DFP_CODE(codec, key.low);
    return key;
}

/* Congestion control's state and the load balancer's, as whole words, of which most are small or zero. */
static void code_elements(const dfp_model *model, dfp_codec *codec, dfp_connection *connection)
{
    for (size_t at = offsetof(dfp_connection, pacing); at < model->transport->sending_offset; at += sizeof(int64_t)) {
        uint64_t word = 0;

        memcpy(&word, (char *)connection + at, sizeof word);
        DFP_CODE(codec, word);
        memcpy((char *)connection + at, &word, sizeof word);
    }
}

/* `connection` is NULL when restoring. */
static void code_connection(dfp_network *network, uint32_t unit, dfp_codec *codec, dfp_connection *connection)
{
    const dfp_model *model = &network->model;
    const dfp_map_key key = code_key(codec, connection);
    dfp_transport *transport = dfp_transport_at(network, unit, (uint32_t)(key.high >> 32));

    if (!transport || !dfp_code_check(codec, !dfp_map_get(&transport->tables->connections, key))) {
        dfp_code_check(codec, false);
        return;
    }
    if (!connection)
        connection = dfp_connection_open(transport, key);
    DFP_CODE(codec, connection->is_paced);
    DFP_CODE(codec, connection->ready_ps);
    if (model->transport->keeps_state)
        code_elements(model, codec, connection);
    const dfp_transfer *resend = model->nic.acknowledges ? dfp_sending_of(model, connection)->resend : NULL;

    for (const dfp_transfer *saved = resend ? resend->next : connection->first; dfp_code_more(codec, saved);
         saved = saved ? saved->next : NULL) {
        dfp_transfer transfer = saved ? *saved : (dfp_transfer){0};

        if (dfp_code_transfer(transport, unit, codec, &transfer) && codec->restores)
            dfp_connection_append(transport, connection, &transfer);
    }
    if (model->nic.acknowledges)
        dfp_code_sending(transport, codec, connection);
}

/* One of this transport's connections that has been coded, or NULL. */
static dfp_connection *code_reference(dfp_codec *codec, uint32_t unit, const dfp_transport *transport,
                                      const dfp_connection *connection)
{
    if (!dfp_code_more(codec, connection))
        return NULL;
    const dfp_map_key key = code_key(codec, connection);
    dfp_connection *named = dfp_map_get(&transport->tables->connections, key);

    return dfp_code_check(codec,
                          named && dfp_transport_at(transport->network, unit, (uint32_t)(key.high >> 32)) == transport)
               ? named
               : NULL;
}

static void code_queue(dfp_codec *codec, uint32_t unit, dfp_transport *transport, uint32_t index)
{
    dfp_send_queue *queue = &transport->queues[index];

    for (dfp_connection *one = codec->restores ? NULL : queue->first;
         (one = code_reference(codec, unit, transport, one)); one = one->next)
        if (codec->restores && dfp_code_check(codec, one->first && !one->is_queued))
            dfp_connection_enqueue(transport, one);
    DFP_CODE_QUEUE_LENGTH(codec, queue->controls);
    for (size_t i = queue->controls.first; i < queue->controls.count; i++) {
        dfp_code_control_packet(&transport->network->model, codec, &queue->controls.items[i]);
        dfp_code_check(codec,
                       dfp_transport_at(transport->network, unit, queue->controls.items[i].id.source) == transport);
    }
    dfp_code_packets(transport->network, codec, &queue->lost);
    DFP_CODE(codec, queue->control_bytes);
    dfp_code_check(codec, !queue->control_bytes || queue->first || queue->lost.count);
    transport->ready |= (uint32_t)dfp_send_queue_holds_any(queue) << index;
}

void dfp_code_senders(dfp_codec *codec, dfp_transport *transport)
{
    dfp_map *heard = &transport->tables->heard;
    dfp_senders *senders = &transport->senders;

    DFP_CODE_BELOW(codec, senders->period, DFP_NEVER);
    DFP_CODE(codec, senders->count_before);
    for (size_t i = 0; i < DFP_WINDOW_VALUES; i++)
        DFP_CODE(codec, senders->ledger.values[i]);
    DFP_CODE_LENGTH(codec, senders->heard);
    for (size_t i = 0; i < senders->heard.count && !codec->failed; i++) {
        DFP_CODE_BELOW(codec, senders->heard.items[i].endpoint, transport->network->model.shape.endpoints);
        if (dfp_code_since(codec, 2))
            DFP_CODE(codec, senders->heard.items[i].connection);
        const dfp_map_key key = dfp_sender_key(transport, senders->heard.items[i]);

        if (codec->restores && dfp_code_check(codec, !dfp_map_get(heard, key)))
            dfp_map_put(heard, key, transport);
    }
}

static void code_transport(dfp_codec *codec, uint32_t unit, dfp_transport *transport)
{
    DFP_CODE(codec, transport->timers);
    DFP_CODE(codec, transport->jobs_went_last);
    DFP_CODE(codec, transport->merges_connections);
    dfp_code_turns(codec, &transport->arbiter);
    dfp_code_senders(codec, transport);
    for (uint32_t queue = 0; queue < transport->network->model.transport->queues; queue++)
        code_queue(codec, unit, transport, queue);
    transport->last_idle = code_reference(codec, unit, transport, transport->last_idle);
    dfp_code_check(codec, !transport->last_idle || !transport->last_idle->first);
    DFP_CODE(codec, transport->has_new_work);
}

void dfp_transport_code_unit(dfp_network *network, uint32_t unit, dfp_codec *codec)
{
    dfp_transport_unit *tables = &network->transports->units[unit];
    dfp_map_entry *sorted = dfp_map_sorted(&tables->connections);

    for (size_t i = 0, count = dfp_code_count(codec, tables->connections.count); i < count && !codec->failed; i++)
        code_connection(network, unit, codec, codec->restores ? NULL : sorted[i].value);
    free(sorted);
    if (network->model.nic.acknowledges)
        dfp_code_sequence_tables(tables, codec);
    for (uint32_t i = 0; tables->by_endpoint && i < tables->endpoints && !codec->failed; i++)
        if (tables->by_endpoint[i] && tables->by_endpoint[i]->endpoint == tables->first_endpoint + i)
            code_transport(codec, unit, tables->by_endpoint[i]);
}
