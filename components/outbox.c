/* What a NIC has to send for its ranks. In each service class, packets without data go first. Then the peers take
 * turns, a packet each, so that messages to one do not block those to another. A message is cut into packets only as
 * they leave. */
#include "components/host.h"
#include "components/port.h"

static const dfp_congestion *congestion_of(const dfp_host *host)
{
    const dfp_congestion *congestion = host->network->model.congestion;

    return congestion && congestion->allows ? congestion : NULL;
}

static const dfp_congestion *pacer_of(const dfp_host *host)
{
    const dfp_congestion *congestion = host->network->model.congestion;

    return congestion && congestion->pace ? congestion : NULL;
}

static uint32_t service_of(const dfp_host *host, uint16_t job)
{
    return host->network->model.jobs[job].service_class;
}

static dfp_map_key flow_key(const dfp_host *host, uint32_t endpoint, uint32_t peer, uint16_t job)
{
    return (dfp_map_key){(uint64_t)endpoint << 32 | peer, service_of(host, job)};
}

static void forget(dfp_host *host, dfp_flow *flow)
{
    dfp_map_remove(&host->maps->flows, flow->key);
    dfp_spares_give(&host->network->hosts->spare_flows, flow);
}

static bool is_settled(const dfp_host *host, const dfp_flow *flow)
{
    const dfp_model *model = &host->network->model;

    return !(congestion_of(host) || pacer_of(host)) ||
           model->congestion->is_settled(model->congestion_self, &flow->pacing);
}

/* Puts a flow where it belongs after a change: in the turn, waiting for a notice or its time, or out of mind. */
static void file(dfp_host *host, dfp_flow *flow)
{
    const dfp_congestion *congestion = congestion_of(host);
    const void *self = host->network->model.congestion_self;

    if (flow->in_turn || flow->is_paced)
        return;
    if (flow->first && flow->ready_ps > host->network->hosts->now_ps) {
        flow->is_paced = true;
        dfp_control_post(flow->first->rank, DFP_CONTROL_PACED, 0, flow->ready_ps,
                         (dfp_control){.to = flow->first->rank->number, .peer = flow->first->peer_endpoint});
    } else if (flow->first && (!congestion || congestion->allows(self, &flow->pacing))) {
        dfp_outbox *outbox = &host->outboxes[flow->service];

        *(outbox->turn_first ? &outbox->turn_last->next : &outbox->turn_first) = flow;
        outbox->turn_last = flow;
        host->ready_services |= 1U << flow->service;
        flow->next = NULL;
        flow->in_turn = true;
    } else if (!flow->first && is_settled(host, flow)) {
        if (host->last_idle && host->last_idle != flow)
            forget(host, host->last_idle);
        host->last_idle = flow;
    }
}

/* Finds or makes a flow, which must then be filed. */
static dfp_flow *recall(dfp_host *host, uint32_t endpoint, uint32_t peer, uint16_t job)
{
    dfp_map *flows = &host->maps->flows;
    dfp_map_key key = flow_key(host, endpoint, peer, job);
    dfp_flow *flow = dfp_map_get(flows, key);

    if (!flow) {
        flow = dfp_spares_take(&host->network->hosts->spare_flows, sizeof *flow);
        *flow = (dfp_flow){.key = key, .service = (uint8_t)service_of(host, job)};
        dfp_map_put(flows, key, flow);
    }
    if (host->last_idle == flow)
        host->last_idle = NULL;
    return flow;
}

void dfp_outbox_add_data(dfp_host *host, dfp_message *message)
{
    dfp_flow *flow = recall(host, message->rank->endpoint, message->peer_endpoint, message->rank->job);

    *(flow->first ? &flow->last->next : &flow->first) = message;
    flow->last = message;
    file(host, flow);
}

void dfp_outbox_end_pause(const dfp_rank *rank, uint32_t peer_endpoint)
{
    dfp_flow *flow =
        dfp_map_get(&rank->host->maps->flows, flow_key(rank->host, rank->endpoint, peer_endpoint, rank->job));

    flow->is_paced = false;
    file(rank->host, flow);
}

void dfp_outbox_add_errand(dfp_host *host, dfp_errand errand)
{
    const uint32_t service = service_of(host, errand.job);

    *DFP_PUSH(host->outboxes[service].errands) = errand;
    host->ready_services |= 1U << service;
}

void dfp_outbox_add_lost(dfp_host *host, const dfp_packet *lost)
{
    const uint32_t service = service_of(host, lost->job);

    *DFP_PUSH(host->outboxes[service].lost) = *lost;
    host->ready_services |= 1U << service;
}

static void take_errand(const dfp_host *host, dfp_outbox *outbox, dfp_packet *packet)
{
    dfp_errand errand = *DFP_FRONT(outbox->errands);

    DFP_DROP_FRONT(outbox->errands);
    *packet = (dfp_packet){.source = errand.source,
                           .destination = errand.destination,
                           .flags = DFP_PACKET_OF_JOB,
                           .message = errand.value,
                           .job = errand.job,
                           .kind = errand.kind,
                           .is_control = true};
    packet->bytes = dfp_packet_wire_bytes(&host->network->model, 0);
}

static void take_data(dfp_host *host, dfp_outbox *outbox, const dfp_link_class *link_class, int64_t now_ps,
                      dfp_packet *packet)
{
    const dfp_model *model = &host->network->model;
    dfp_flow *flow = outbox->turn_first;
    dfp_message *message = flow->first;
    int64_t payload_bytes = dfp_min(message->bytes, model->nic.payload_bytes);

    *packet = (dfp_packet){.source = message->rank->endpoint,
                           .destination = message->peer_endpoint,
                           .flags = DFP_PACKET_OF_JOB,
                           .message = message->id,
                           .job = message->rank->job,
                           .kind = payload_bytes ? DFP_KIND_DATA : DFP_KIND_EMPTY};
    packet->is_control = dfp_is_control(packet->kind, message->traits);
    packet->bytes = dfp_packet_wire_bytes(model, payload_bytes);
    message->bytes -= payload_bytes;
    if (!--message->packets_left) {
        dfp_costs_complete(message->rank, message->traits, message->token,
                           now_ps + dfp_link_class_ps(link_class, packet->bytes));
        flow->first = message->next;
        dfp_message_free(message);
    }
    if (congestion_of(host)) {
        model->congestion->on_send(model->congestion_self, &flow->pacing, packet->bytes);
        packet->fills_window = !model->congestion->allows(model->congestion_self, &flow->pacing);
    }
    if (pacer_of(host))
        flow->ready_ps = model->congestion->pace(model->congestion_self, &flow->pacing, packet, now_ps);
    outbox->crowding_notices = 0;
    outbox->turn_first = flow->next;
    flow->in_turn = false;
    file(host, flow);
}

bool dfp_outbox_take(dfp_host *host, uint32_t service, const dfp_link_class *link_class, int64_t now_ps,
                     dfp_packet *packet)
{
    dfp_outbox *outbox = &host->outboxes[service];
    const bool resends = !outbox->errands.count && outbox->lost.count;

    host->network->hosts->now_ps = now_ps;
    if (resends) {
        *packet = *DFP_FRONT(outbox->lost);
        DFP_DROP_FRONT(outbox->lost);
    } else if (outbox->errands.count) {
        take_errand(host, outbox, packet);
    } else {
        take_data(host, outbox, link_class, now_ps, packet);
    }
    if (!dfp_outbox_holds_any(outbox))
        host->ready_services &= ~(1U << service);
    return resends;
}

/* The endpoints heard from in this period of congestion control's memory, or in the one before if those were more. */
static uint32_t count_senders(dfp_host *host, const dfp_packet *packet)
{
    dfp_map *heard = &host->maps->heard;
    dfp_senders *senders = &host->senders;
    int64_t period = packet->time_ps / host->network->model.congestion_memory_ps;

    if (period != senders->period) {
        senders->count_before = period == senders->period + 1 ? (uint32_t)senders->endpoints.count : 0;
        senders->period = period;
        while (senders->endpoints.count)
            dfp_map_remove(heard, (dfp_map_key){host->node->id, senders->endpoints.items[--senders->endpoints.count]});
    }
    if (!dfp_map_get(heard, (dfp_map_key){host->node->id, packet->source})) {
        dfp_map_put(heard, (dfp_map_key){host->node->id, packet->source}, host);
        *DFP_PUSH(senders->endpoints) = packet->source;
    }
    return (uint32_t)dfp_max(senders->count_before, (int64_t)senders->endpoints.count);
}

/* Notices go before data. Those of packets no larger than themselves can fill the link, and for ever if their job has
 * no end. */
static void count_crowding(dfp_host *host, const dfp_packet *answered)
{
    const dfp_model *model = &host->network->model;
    dfp_outbox *outbox = &host->outboxes[service_of(host, answered->job)];

    outbox->crowding_notices += outbox->turn_first && answered->bytes <= dfp_packet_wire_bytes(model, 0) &&
                                !dfp_job_is_finite(&model->jobs[answered->job]);
}

static const dfp_message *first_of_finite_job(const dfp_outbox *outbox)
{
    for (const dfp_flow *flow = outbox->turn_first; flow; flow = flow->next)
        for (const dfp_message *message = flow->first; message; message = message->next)
            if (dfp_job_is_finite(dfp_rank_job(message->rank)))
                return message;
    return NULL;
}

dfp_starved dfp_hosts_find_starved(const dfp_network *network)
{
    dfp_starved first = {UINT32_MAX};

    for (size_t i = 0; i < network->hosts->all.count; i++)
        for (uint32_t service = 0; service < dfp_service_count(&network->model); service++) {
            const dfp_outbox *outbox = &network->hosts->all.items[i]->outboxes[service];
            const dfp_message *message =
                outbox->crowding_notices >= DFP_STARVING_NOTICES ? first_of_finite_job(outbox) : NULL;

            if (message && message->rank->endpoint < first.endpoint)
                first = (dfp_starved){message->rank->endpoint, message->rank->job};
        }
    return first;
}

/* Sends congestion control's notice for a packet of data, now or later, if it has one. */
static void answer(dfp_host *host, const dfp_packet *packet)
{
    const dfp_model *model = &host->network->model;
    const dfp_congestion *congestion = model->congestion;
    uint32_t senders = count_senders(host, packet), value = 0;
    int64_t hold_ps = 0;

    if (!congestion->on_data(model->congestion_self, senders, &value))
        return;
    count_crowding(host, packet);
    if (congestion->hold_ps)
        hold_ps = congestion->hold_ps(model->congestion_self, model, &host->senders.ledger, senders, packet, &value);
    const dfp_message *message =
        hold_ps ? dfp_map_get(&host->maps->incoming, (dfp_map_key){packet->source, packet->message}) : NULL;

    if (message)
        dfp_control_post(message->rank, DFP_CONTROL_NOTICE, 0, packet->time_ps + hold_ps,
                         (dfp_control){.to = message->rank->number, .peer = packet->source, .token = value});
    else
        dfp_outbox_add_errand(host,
                              (dfp_errand){packet->destination, packet->source, value, packet->job, DFP_KIND_NOTICE});
}

/* For a control by rates: echoes a mark, or hears of one. */
static void observe_marks(dfp_host *host, const dfp_packet *packet)
{
    const dfp_model *model = &host->network->model;

    if (packet->kind != DFP_KIND_NOTICE) {
        if (packet->flags & DFP_PACKET_MARKED) {
            count_crowding(host, packet);
            dfp_outbox_add_errand(host,
                                  (dfp_errand){packet->destination, packet->source, 0, packet->job, DFP_KIND_NOTICE});
        }
        return;
    }
    /* The echo for a short message comes after its last packet has left, and must slow the next. */
    dfp_flow *flow = recall(host, packet->destination, packet->source, packet->job);

    model->congestion->on_mark(model->congestion_self, &flow->pacing, packet->time_ps);
    file(host, flow);
}

void dfp_outbox_observe(dfp_host *host, const dfp_packet *packet)
{
    const dfp_congestion *congestion = congestion_of(host);
    const void *self = host->network->model.congestion_self;

    if (pacer_of(host))
        observe_marks(host, packet);
    if (!congestion)
        return;
    if (packet->kind != DFP_KIND_NOTICE) {
        answer(host, packet);
        return;
    }
    dfp_flow *flow = dfp_map_get(&host->maps->flows, flow_key(host, packet->destination, packet->source, packet->job));
    if (flow) {
        congestion->on_notice(self, &flow->pacing, packet->message);
        file(host, flow);
    }
}
