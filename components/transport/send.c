/* The sender's side: connections, their turns in the send queues, and the making of packets. */
#include "components/train.h"
#include "components/transport/recovery.h"

DFP_INLINE void enqueue(dfp_transport *transport, dfp_connection *connection)
{
    const uint32_t index =
        dfp_queue_of(&transport->network->model, connection->first->id, connection->first->in_blocks);
    dfp_send_queue *queue = &transport->queues[index];

    *(queue->first ? &queue->last->next : &queue->first) = connection;
    queue->last = connection;
    connection->next = NULL;
    connection->is_queued = true;
    dfp_transport_mark_ready(transport, index);
}

void dfp_connection_enqueue(dfp_transport *transport, dfp_connection *connection)
{
    enqueue(transport, connection);
}

static void retire(dfp_transport *transport, dfp_connection *connection)
{
    dfp_connection *older = transport->last_idle;

    if (older && older != connection) {
        dfp_map_remove(&transport->tables->connections, older->key);
        dfp_free_list_give(&transport->network->transports->free_connections, older);
    }
    transport->last_idle = connection;
}

/* What is too little for another train of the same length goes in shorter ones. A window that the receiver has not yet
 * cut down would hold a flood of trains, so single packets go until it has been heard from. */
static bool goes_in_trains(const dfp_model *model, dfp_transfer *transfer)
{
    transfer->order = (uint8_t)dfp_train_order_filled(model, transfer->bytes, 1, transfer->order);
    return transfer->order && (transfer->has_feedback || !model->congestion->on_data);
}

DFP_INLINE void give_turn(dfp_transport *transport, dfp_connection *connection, int64_t now_ps)
{
    if (DFP_UNLIKELY(connection->first->order) && goes_in_trains(&transport->network->model, connection->first))
        transport->network->transports->enqueue_train(transport, connection, now_ps);
    else
        enqueue(transport, connection);
}

DFP_INLINE void schedule_without_state(dfp_transport *transport, dfp_connection *connection, int64_t now_ps)
{
    if (connection->first)
        give_turn(transport, connection, now_ps);
    else
        retire(transport, connection);
}

static void retire_if_settled(dfp_transport *transport, dfp_connection *connection, int64_t now_ps)
{
    const dfp_model *model = &transport->network->model;
    const dfp_congestion *control = model->congestion;
    const dfp_load_balancer *balancer = model->transport->balancer;

    if ((model->nic.acknowledges && !dfp_sending_is_settled(model, connection)) ||
        (control->is_settled && !control->is_settled(dfp_transport_control(transport), &connection->pacing)) ||
        (balancer->is_settled &&
         !balancer->is_settled(model->transport->balancer_self, dfp_balancer_state(model, connection), now_ps)))
        return;
    if (model->nic.acknowledges && transport->last_idle && transport->last_idle != connection)
        dfp_sending_park(transport, transport->last_idle);
    retire(transport, connection);
}

static void schedule_with_state(dfp_transport *transport, dfp_connection *connection, int64_t now_ps)
{
    const dfp_model *model = &transport->network->model;
    const dfp_congestion *control = model->congestion;
    const dfp_transfer *first = connection->first;

    if (!first) {
        retire_if_settled(transport, connection, now_ps);
        return;
    }
    if (DFP_UNLIKELY(control->by_routers))
        transport->network->transports->throttle(transport, connection, now_ps);
    if (connection->ready_ps > now_ps) {
        connection->is_paced = true;
        dfp_transport_set_timer(transport, transport->network->scheduler.unit, DFP_TIMER_PACING, connection->ready_ps,
                                (dfp_control_packet){first->id}, dfp_is_endless(first->bytes));
    } else if ((!model->nic.acknowledges || dfp_sending_allows(transport, connection, now_ps)) &&
               (!control->allows || control->allows(dfp_transport_control(transport), &connection->pacing))) {
        give_turn(transport, connection, now_ps);
    }
}

void dfp_connection_schedule(dfp_transport *transport, dfp_connection *connection, int64_t now_ps)
{
    if (connection->is_queued || connection->is_paced)
        return;
    if (transport->network->model.transport->keeps_state)
        schedule_with_state(transport, connection, now_ps);
    else
        schedule_without_state(transport, connection, now_ps);
}

dfp_connection *dfp_connection_open(dfp_transport *transport, dfp_map_key key)
{
    dfp_network *network = transport->network;
    dfp_connection *connection = dfp_map_get(&transport->tables->connections, key);

    if (!connection) {
        const size_t bytes = network->model.transport->connection_bytes;

        connection = memset(dfp_free_list_take(&network->transports->free_connections, bytes), 0, bytes);
        connection->key = key;
        dfp_map_put(&transport->tables->connections, key, connection);
    }
    if (transport->last_idle == connection)
        transport->last_idle = NULL;
    return connection;
}

void dfp_connection_append(dfp_transport *transport, dfp_connection *connection, const dfp_transfer *transfer)
{
    dfp_transfer *copy = dfp_free_list_take(&transport->network->transports->free_transfers, sizeof *copy);

    *copy = *transfer;
    copy->next = NULL;
    *(connection->first ? &connection->last->next : &connection->first) = copy;
    connection->last = copy;
    transport->backlog += transfer->id.job == DFP_NO_JOB;
}

static dfp_map_key key_of_line(const dfp_transfer *transfer, uint64_t line)
{
    return (dfp_map_key){(uint64_t)transfer->id.source << 32 | line >> 32,
                         (uint64_t)transfer->id.job << 40 | (uint64_t)(uint32_t)line << 8 |
                             (uint64_t)transfer->id.chosen_class << 1 | transfer->in_blocks};
}

static bool is_handshake(const dfp_transfer *transfer)
{
    return transfer->kind == DFP_KIND_REQUEST || transfer->kind == DFP_KIND_GRANT;
}

/* A handshake that needs a sequence number passes its connection's data, as any other passes all connections'. */
static void insert_handshake(dfp_transport *transport, dfp_connection *connection, const dfp_transfer *transfer)
{
    dfp_transfer *resend = dfp_sending_of(&transport->network->model, connection)->resend;
    dfp_transfer *copy = dfp_free_list_take(&transport->network->transports->free_transfers, sizeof *copy);
    dfp_transfer **place = resend ? &resend->next : &connection->first;

    while (*place && is_handshake(*place))
        place = &(*place)->next;
    *copy = *transfer;
    copy->next = *place;
    *place = copy;
    connection->last = copy->next ? connection->last : copy;
}

void dfp_submit_with_state(dfp_transport *transport, const dfp_transfer *transfer, uint64_t line, int64_t now_ps)
{
    dfp_connection *connection = dfp_connection_open(transport, dfp_connection_key(transport, transfer->id));

    (void)line;
    transport->has_new_work = true;
    if (is_handshake(transfer))
        insert_handshake(transport, connection, transfer);
    else
        dfp_connection_append(transport, connection, transfer);
    dfp_connection_schedule(transport, connection, now_ps);
}

void dfp_submit_without_state(dfp_transport *transport, const dfp_transfer *transfer, uint64_t line, int64_t now_ps)
{
    const dfp_transport_settings *settings = transport->network->model.transport;

    transport->has_new_work = true;
    dfp_connection *connection = dfp_connection_open(
        transport, settings->has_engines ? key_of_line(transfer, line) : dfp_connection_key(transport, transfer->id));

    dfp_connection_append(transport, connection, transfer);
    if (!connection->is_queued)
        give_turn(transport, connection, now_ps);
}

static uint32_t wire_bytes(const dfp_model *model, int64_t payload_bytes)
{
    return model->transport->wire_bytes ? model->transport->wire_bytes(model, payload_bytes)
                                        : dfp_packet_wire_bytes(model, payload_bytes);
}

/* The label's high bits tell a job's connections apart, for a routing that `reads_labels`. */
static void label_connection(const dfp_transport *transport, dfp_packet *packet, dfp_connection_id id)
{
    const dfp_model *model = &transport->network->model;

    if (id.job != DFP_NO_JOB && dfp_model_of_class(model, dfp_traffic_class_of(model, id))->needs.reads_labels &&
        !transport->merges_connections)
        packet->note ^= dfp_connection_in_pair(id) << 24;
}

DFP_INLINE void make_control(const dfp_transport *transport, dfp_control_packet control, dfp_packet *packet)
{
    *packet = dfp_blank_packet(control.id);
    packet->bytes = wire_bytes(&transport->network->model, 0);
    packet->message = control.value;
    packet->kind = control.kind;
    packet->is_control = true;
    packet->is_background = control.kind == DFP_KIND_NOTICE;
    if (control.kind == DFP_KIND_NOTICE)
        dfp_feedback_fill(packet, &control);
    label_connection(transport, packet, control.id);
}

dfp_packet dfp_transport_control_packet(const dfp_transport *transport, const dfp_control_packet *control)
{
    dfp_packet packet;

    make_control(transport, *control, &packet);
    return packet;
}

static void take_control(const dfp_transport *transport, dfp_send_queue *queue, dfp_packet *packet)
{
    make_control(transport, *DFP_FRONT(queue->controls), packet);
    DFP_DROP_FRONT(queue->controls);
}

typedef enum { STATELESS, STATEFUL, ACKNOWLEDGED } transport_kind;

/* Before a packet is taken from its transfer's bytes. */
DFP_COLD static void follow_transfer(dfp_network *network, const dfp_transfer *transfer, dfp_outgoing *out)
{
    const dfp_model *model = &network->model;
    dfp_stats *stats = &network->stats;

    if (transfer->id.job == DFP_NO_JOB)
        return;
    if (dfp_model_of_class(model, dfp_traffic_class_of(model, transfer->id))->needs.reads_sizes)
        out->packet.note = out->packet.is_background ? 0 : (uint64_t)transfer->bytes;
    if (model->jobs[transfer->id.job].flow_bins) {
        stats->totals.deferred[stats->epoch.part]--;
        stats->totals.deferred_bytes -= (uint64_t)(out->payload_bytes & stats->epoch.measuring);
    }
}

/* Cuts the next packet off a connection's first transfer. It has the bytes of 2^width. */
DFP_INLINE void cut(dfp_transport *transport, dfp_connection *connection, transport_kind kind, uint32_t width,
                    int64_t now_ps, dfp_outgoing *out)
{
    const dfp_model *model = &transport->network->model;
    dfp_transfer *transfer = connection->first;
    dfp_packet *packet = &out->packet;
    const int64_t left_bytes = transfer->bytes;

    out->payload_bytes = dfp_min(left_bytes, model->nic.payload_bytes);
    *packet = dfp_blank_packet(transfer->id);
    packet->bytes = wire_bytes(model, out->payload_bytes) << width;
    packet->note = transfer->routing_mode;
    packet->message = transfer->message;
    packet->kind = transfer->kind;
    packet->is_control = transfer->is_control;
    packet->is_background = dfp_is_endless(left_bytes);
    if (kind == STATEFUL)
        dfp_connection_account(transport, connection, packet,
                               &(dfp_departure){now_ps, &transport->node->random, packet->bytes, left_bytes});
    if (kind != ACKNOWLEDGED)
        label_connection(transport, packet, transfer->id);
    if (DFP_UNLIKELY(transport->network->follows_transfers))
        follow_transfer(transport->network, transfer, out);
    if (!(transfer->bytes -= out->payload_bytes)) {
        connection->first = transfer->next;
        out->ended = transfer;
    }
    if (transfer->id.job == DFP_NO_JOB) {
        packet->due_ps = transfer->due_ps;
        packet->message = (uint32_t)now_ps; /* From which the receiver works out when it left. */
        transport->backlog--;
    }
    if (kind == ACKNOWLEDGED)
        dfp_sending_number(transport, connection, left_bytes, now_ps, out);
}

static void take_with_state(dfp_transport *transport, dfp_connection *connection, int64_t now_ps, dfp_outgoing *out)
{
    const dfp_model *model = &transport->network->model;

    if (!model->nic.acknowledges)
        cut(transport, connection, STATEFUL, 0, now_ps, out);
    else if (dfp_sending_of(model, connection)->lost)
        dfp_sending_resend(transport, connection, now_ps, out);
    else
        cut(transport, connection, ACKNOWLEDGED, 0, now_ps, out);
    schedule_with_state(transport, connection, now_ps);
}

static void take_data(dfp_transport *transport, dfp_send_queue *queue, int64_t now_ps, dfp_outgoing *out)
{
    dfp_connection *connection = queue->first;

    queue->first = connection->next;
    connection->is_queued = false;
    if (transport->network->model.transport->keeps_state) {
        take_with_state(transport, connection, now_ps, out);
        return;
    }
    cut(transport, connection, STATELESS, 0, now_ps, out);
    schedule_without_state(transport, connection, now_ps);
}

void dfp_transport_take_train(dfp_transport *transport, dfp_connection *connection, int64_t now_ps, dfp_outgoing *out)
{
    const dfp_model *model = &transport->network->model;
    dfp_transfer *transfer = connection->first;

    transfer->bytes -= (model->nic.payload_bytes << transfer->order) - model->nic.payload_bytes;
    connection->is_queued = false;
    if (model->transport->keeps_state) {
        cut(transport, connection, STATEFUL, dfp_train_width(model, transfer->order), now_ps, out);
        dfp_connection_schedule(transport, connection, now_ps);
    } else {
        cut(transport, connection, STATELESS, dfp_train_width(model, transfer->order), now_ps, out);
        schedule_without_state(transport, connection, now_ps);
    }
}

/* Control packets go first, but for no longer than a full packet takes, or the acknowledgements of short packets could
 * fill the link. */
static bool control_goes_next(const dfp_transport *transport, const dfp_send_queue *queue)
{
    return queue->controls.count && queue->control_bytes < transport->network->model.packet_bytes;
}

void dfp_transport_take(dfp_transport *transport, uint32_t index, int64_t now_ps, dfp_outgoing *out)
{
    dfp_send_queue *queue = &transport->queues[index];
    const bool is_control = control_goes_next(transport, queue);

    out->is_lost = !is_control && queue->lost.count;
    out->payload_bytes = 0;
    out->ended = NULL;
    if (is_control) {
        take_control(transport, queue, &out->packet);
    } else if (out->is_lost) {
        out->packet = *DFP_FRONT(queue->lost);
        DFP_DROP_FRONT(queue->lost);
    } else {
        take_data(transport, queue, now_ps, out);
    }
    queue->control_bytes =
        is_control && (queue->first || queue->lost.count) ? queue->control_bytes + out->packet.bytes : 0;
    if (!dfp_send_queue_holds_any(queue))
        transport->ready &= ~(1U << index);
}

void dfp_transport_end(dfp_transport *transport, dfp_transfer *ended, int64_t now_ps, int64_t left_ps)
{
    dfp_transports *all = transport->network->transports;

    if (ended->id.job != DFP_NO_JOB && !ended->is_part)
        all->client.on_sent(transport->network, ended, now_ps, left_ps);
    dfp_free_list_give(&all->free_transfers, ended);
}

uint16_t dfp_transport_next_job(const dfp_transport *transport, uint32_t index)
{
    const dfp_send_queue *queue = &transport->queues[index];

    if (control_goes_next(transport, queue))
        return DFP_FRONT(queue->controls)->id.job;
    return queue->lost.count ? DFP_FRONT(queue->lost)->job : queue->first->first->id.job;
}

bool dfp_transport_bring_forward(dfp_transport *transport, uint32_t index, dfp_port_test can_leave, void *context)
{
    dfp_send_queue *queue = &transport->queues[index];

    if (control_goes_next(transport, queue))
        return can_leave(context, DFP_FRONT(queue->controls)->id.source, DFP_FRONT(queue->controls)->id.job);
    if (queue->lost.count)
        return can_leave(context, DFP_FRONT(queue->lost)->source, DFP_FRONT(queue->lost)->job);
    for (dfp_connection *connection = queue->first, *before = NULL; connection;
         before = connection, connection = connection->next) {
        if (!can_leave(context, connection->first->id.source, connection->first->id.job))
            continue;
        dfp_send_queue_promote(queue, before, connection);
        return true;
    }
    return false;
}
