/* What all NIC models share, off the hot path. */
#include "components/network/codec.h"
#include "components/network/drop.h"
#include "components/network/job_counts.h"
#include "components/nic/steps.h"
#include "components/transport/reordering.h"

/* `is_plain`: there are no faults, and no choice of VCs. */
DFP_INLINE uint32_t find_best_port(const dfp_model *model, const dfp_node *node, uint32_t vc_class, int64_t now_ps,
                                   bool is_plain)
{
    uint32_t best = 0;
    int64_t best_ps = DFP_NEVER;

    for (uint32_t port = 0; port < node->ports; port++) {
        const int64_t free_ps = node->links[port].free_ps;

        if (!is_plain && dfp_nic_port_is_down(model, node, port, now_ps))
            continue;
        if (dfp_port_has_credit(model, node, port, is_plain ? vc_class : dfp_port_pick_vc(model, node, port, vc_class),
                                model->packet_bytes)) {
            best = (uint32_t)dfp_select(free_ps < best_ps, port, best);
            best_ps = dfp_min(best_ps, free_ps);
        } else if (best_ps == DFP_NEVER && free_ps < DFP_NEVER) {
            best = port;
        }
    }
    return best;
}

DFP_COLD static uint32_t find_best_port_in_general(const dfp_model *model, const dfp_node *node, uint32_t vc_class,
                                                   int64_t now_ps)
{
    return find_best_port(model, node, vc_class, now_ps, false);
}

uint32_t dfp_nic_best_port(const dfp_model *model, const dfp_node *node, uint32_t vc_class, int64_t now_ps)
{
    return model->faults || model->shares_vcs ? find_best_port_in_general(model, node, vc_class, now_ps)
                                              : find_best_port(model, node, vc_class, now_ps, true);
}

uint32_t dfp_nic_ordered_port(const dfp_model *model, const dfp_node *node, uint32_t source, uint32_t vc_class,
                              int64_t now_ps)
{
    const uint32_t port = source % node->ports;

    return dfp_nic_port_is_down(model, node, port, now_ps) ? dfp_nic_best_port(model, node, vc_class, now_ps) : port;
}

DFP_COLD void dfp_nic_set_stalled(dfp_network *network, dfp_node *node, bool stalled, int64_t now_ps)
{
    for (uint32_t port = 0; port < node->ports; port++)
        dfp_port_add_waiting(network, node, port, 0, stalled ? 1 : -1, now_ps);
}

/* For a packet that adds nothing to what is due. */
static void stamp_on_wire(dfp_stats *stats, dfp_endpoint *endpoint, dfp_packet *packet, int64_t due_ps)
{
    packet->due_ps = due_ps;
    packet->source = endpoint->source.id;
    packet->counter = endpoint->source.counter++;
    stats->totals.injected++;
    stats->epoch.sample->injected++;
}

static void stamp_new(dfp_network *network, dfp_endpoint *endpoint, dfp_packet *packet, int64_t now_ps,
                      int64_t payload_bytes)
{
    if (packet->is_control) {
        stamp_on_wire(&network->stats, endpoint, packet, now_ps);
        return;
    }
    if (!(packet->flags & DFP_PACKET_OF_JOB)) {
        network->stats.outstanding -= packet->due_ps < network->model.measure_end_ps;
        dfp_nic_stamp(network, endpoint, packet, packet->due_ps, 0);
        endpoint->source.counter++;
        return;
    }
    const int64_t measuring = network->stats.epoch.measuring;
    const uint64_t unfilled = (uint64_t)((network->model.nic.payload_bytes - payload_bytes) & measuring);

    dfp_nic_stamp(network, endpoint, packet, now_ps, packet->flags);
    endpoint->source.counter++;
    endpoint->sent_for_jobs += (uint64_t)(1 & measuring);
    endpoint->sent_unfilled_bytes += unfilled;
    network->stats.totals.due_unfilled_bytes += unfilled;
}

static void stamp_again(dfp_network *network, dfp_endpoint *endpoint, dfp_packet *packet, const dfp_packet *lost,
                        int64_t now_ps, int64_t payload_bytes)
{
    if (lost->first_due_ps == DFP_UNSET || (lost->is_control && network->model.nic.acknowledges)) {
        stamp_new(network, endpoint, packet, now_ps, payload_bytes);
        return;
    }
    stamp_on_wire(&network->stats, endpoint, packet, lost->first_due_ps);
    if (lost->is_control)
        return;
    packet->flags |= lost->flags & DFP_PACKET_MEASURED;
    if (network->model.recording.watches_packets)
        packet->flags |= dfp_nic_watch_flags(network, packet);
}

void dfp_nic_send(dfp_network *network, dfp_node *node, uint32_t port, uint32_t vc, const dfp_packet *made,
                  const dfp_packet *lost, int64_t payload_bytes, int64_t now_ps)
{
    const dfp_link *link = &node->links[port];
    dfp_endpoint *endpoint = dfp_nic_endpoint(node, made->source);
    dfp_packet *packet =
        dfp_port_send(network, node, port, vc, made, made->bytes, now_ps, dfp_max(now_ps, link->free_ps),
                      dfp_link_class_ps(dfp_class_of(&network->model, link), made->bytes));

    if (lost)
        stamp_again(network, endpoint, packet, lost, now_ps, payload_bytes);
    else
        stamp_new(network, endpoint, packet, now_ps, payload_bytes);
    if (made->flags & DFP_PACKET_OF_JOB)
        dfp_job_count_commit(network, link, made);
}

int64_t dfp_nic_submit_traffic(dfp_network *network, dfp_endpoint *endpoints, uint32_t count, int64_t now_ps)
{
    const dfp_model *model = &network->model;
    dfp_transport *transport = endpoints->transport;

    while (!transport->queues[model->transport->traffic_queue].first &&
           transport->backlog < model->transport->injection_packets) {
        dfp_source *source = &dfp_longest_due(endpoints, count)->source;

        if (source->due_ps > now_ps)
            return source->due_ps;
        const dfp_transfer packet = {.id = {source->id, dfp_source_destination(model->sources, source), 0, DFP_NO_JOB},
                                     .bytes = model->nic.payload_bytes,
                                     .due_ps = source->due_ps};

        network->stats.outstanding += source->due_ps < model->measure_end_ps;
        dfp_transport_submit(transport, &packet, 0, now_ps);
        dfp_nic_advance_source(network, source);
    }
    return DFP_NEVER;
}

dfp_packet dfp_nic_copy_of(const dfp_model *model, const dfp_packet *lost)
{
    return (dfp_packet){.bytes = lost->bytes,
                        .source = lost->source,
                        .destination = lost->destination,
                        .flags = lost->flags & (DFP_PACKET_OF_JOB | DFP_PACKET_RESPONSE),
                        .note = model->nic.acknowledges ? lost->note : dfp_packet_inherited_note(model, lost),
                        .message = lost->message,
                        .job = lost->job,
                        .kind = lost->kind,
                        .is_control = lost->is_control,
                        .follows_last_update = model->faults && dfp_faults_are_all_known(model->faults, lost->time_ps),
                        .fills_window = lost->fills_window,
                        .has_long_connection = lost->has_long_connection,
                        .is_background = lost->is_background,
                        .payload = lost->payload};
}

void dfp_nic_count_unfilled(dfp_network *network, dfp_endpoint *endpoint, int64_t payload_bytes)
{
    dfp_stats *stats = &network->stats;
    const uint64_t unfilled = (uint64_t)(network->model.nic.payload_bytes - payload_bytes);

    stats->epoch.sample->unfilled_bytes += unfilled;
    stats->totals.arrived_unfilled_bytes += unfilled & (uint64_t)stats->epoch.measuring;
    endpoint->received_unfilled_bytes += unfilled & (uint64_t)stats->epoch.measuring;
}

DFP_COLD uint8_t dfp_nic_watch_flags(const dfp_network *network, const dfp_packet *packet)
{
    const dfp_model *model = &network->model;
    const bool is_traced =
        model->recording.trace_chance &&
        dfp_draw_hits(dfp_hash(dfp_packet_identity(packet) + network->trace_salt), model->recording.trace_chance) &&
        dfp_trace_filter_admits(&model->recording.trace_filter, packet);

    return (is_traced ? DFP_PACKET_TRACED : 0) | (model->recording.reordering ? DFP_PACKET_SEQUENCED : 0);
}

DFP_COLD void dfp_nic_watch_arrival(dfp_network *network, const dfp_packet *packet)
{
    if (packet->flags & DFP_PACKET_SEQUENCED && network->reordering)
        dfp_reordering_on_arrival(network, packet);
    dfp_trace_end_packet(&network->trace, packet, DFP_DELIVERED, packet->time_ps);
}

dfp_transport *dfp_nic_open_transport(dfp_network *network, uint32_t endpoint)
{
    const dfp_address at = dfp_network_address(network, endpoint);
    dfp_nic *nic = network->units[at.unit].nodes[at.component].queues;

    for (uint32_t i = 0; i < network->model.shape.endpoints_per_nic; i++)
        nic->endpoints[i].transport = dfp_transport_open(network, nic->endpoints[i].source.id);
    return dfp_transport_at(network, at.unit, endpoint);
}

static void on_timeout(dfp_scheduler *scheduler, dfp_event *event)
{
    dfp_network *network = dfp_network_of(scheduler);
    dfp_node *node = &network->nodes[event->component];
    const dfp_packet *lost = (const dfp_packet *)event;

    if (lost->flags & DFP_PACKET_OF_JOB && lost->kind != DFP_KIND_ACK) {
        network->stats.totals.resent++;
        dfp_meter_count(network, node->links, DFP_METER_RETRANSMISSIONS);
    }
    network->model.nic.model->on_timeout(network, node, dfp_nic_endpoint(node, dfp_timeout_endpoint(lost)), lost);
    network->model.nic.model->try_inject(network, node, event->time_ps);
}

static uint32_t credit_slots(const dfp_model *model)
{
    return model->shape.nic_ports << model->vc_shift;
}

static uint32_t packet_slots(const dfp_model *model)
{
    return model->shape.nic_ports;
}

static uint32_t timeout_slots(const dfp_model *model)
{
    return dfp_may_drop(model) && model->long_packets && !model->nic.acknowledges;
}

static dfp_handler credit_handler(const dfp_model *model)
{
    return model->nic.model->on_credit;
}

static dfp_handler packet_handler(const dfp_model *model)
{
    if (model->nic.acknowledges)
        return model->nic.model->on_acknowledged_packet;
    return model->transport->carries_traffic ? model->nic.model->on_transported_packet : model->nic.model->on_packet;
}

static dfp_handler timer_handler(const dfp_model *model)
{
    return model->nic.model->on_timer;
}

const dfp_event_type dfp_nic_credit_event = {
    2, DFP_ORDER_CREDITS, DFP_AT_NICS, DFP_HOLDS_CREDIT, .slots = credit_slots, .choose_handler = credit_handler};
const dfp_event_type dfp_nic_packet_event = {4,
                                             DFP_ORDER_PACKETS,
                                             DFP_AT_NICS,
                                             DFP_HOLDS_ARRIVAL,
                                             .slots = packet_slots,
                                             .choose_handler = packet_handler,
                                             .code = dfp_code_packet_event};
const dfp_event_type dfp_timeout_event = {7,
                                          DFP_ORDER_TIMERS,
                                          DFP_AT_NICS,
                                          DFP_HOLDS_PACKET_COPY,
                                          .is_sequenced = true,
                                          .slots = timeout_slots,
                                          .handler = on_timeout,
                                          .code = dfp_code_packet_event};
const dfp_event_type dfp_nic_timer_event = {9, DFP_ORDER_INJECTION, DFP_AT_NICS, .slots = dfp_one_slot,
                                            .choose_handler = timer_handler};

static void start(dfp_network *network, uint32_t unit, dfp_node *node)
{
    const dfp_model *model = &network->model;
    const uint32_t count = model->shape.endpoints_per_nic, first = (node->id - model->shape.routers) * count;
    dfp_nic *nic = node->queues;

    nic->timer_ps = DFP_NEVER;
    for (uint32_t i = 0; i < count; i++) {
        nic->endpoints[i].source = dfp_source_start(model->sources, first + i, model->no_traffic);
        network->stats.outstanding += nic->endpoints[i].source.due_ps < model->measure_end_ps;
    }
    if (model->transport->carries_traffic)
        dfp_nic_open_transport(network, first);
    dfp_nic_wake_at(network, unit, node, dfp_longest_due(nic->endpoints, count)->source.due_ps);
}

static void visit_nics(dfp_network *network, void (*visit)(dfp_network *, uint32_t unit, dfp_node *))
{
    for (uint32_t index = 0; index < network->unit_count; index++) {
        const dfp_unit *unit = &network->units[index];

        for (uint32_t i = 0; unit->nodes && i < unit->nics; i++)
            visit(network, index, &unit->nodes[unit->routers + i]);
    }
}

static bool has_one_queue(const dfp_model *model)
{
    return model->shape.endpoints_per_nic == 1 && !model->transport->carries_traffic && !model->qos &&
           model->shape.nic_ports == 1 && !model->transport->picks_planes && !model->shares_vcs &&
           !model->needs.keeps_order;
}

static void open_nics(dfp_network *network, size_t first_counter)
{
    (void)first_counter;
    if (network->transports) {
        network->transports->try_inject = network->model.nic.model->try_inject;
        network->transports->has_one_queue = has_one_queue(&network->model);
    }
    visit_nics(network, start);
}

/* Counts the packets that were due by the end of the measuring period and never made. */
static void count_unmade(dfp_network *network, uint32_t unit, dfp_node *node)
{
    const dfp_model *model = &network->model;
    const dfp_nic *nic = node->queues;

    (void)unit;
    for (uint32_t i = 0; i < model->shape.endpoints_per_nic; i++)
        for (dfp_source source = nic->endpoints[i].source; source.due_ps < model->measure_end_ps;
             dfp_source_advance(model->sources, &source))
            dfp_stats_count_unsent(&network->stats, model, source.due_ps);
}

static void finish(dfp_network *network, int64_t end_ps)
{
    (void)end_ps;
    visit_nics(network, count_unmade);
}

static void release(dfp_network *network, uint32_t unit, dfp_node *node)
{
    (void)unit;
    network->model.nic.model->release(&network->model, node);
}

static void close_nics(dfp_network *network)
{
    if (network->model.nic.model->release)
        visit_nics(network, release);
}

static void code_endpoint(dfp_codec *codec, dfp_endpoint *endpoint)
{
    DFP_CODE(codec, endpoint->source.due_ps);
    DFP_CODE(codec, endpoint->source.arrivals.state);
    DFP_CODE(codec, endpoint->source.destinations.state);
    DFP_CODE(codec, endpoint->source.counter);
    DFP_CODE(codec, endpoint->packets_sent);
    DFP_CODE(codec, endpoint->packets_received);
    DFP_CODE(codec, endpoint->sent_for_jobs);
    DFP_CODE(codec, endpoint->sent_unfilled_bytes);
    DFP_CODE(codec, endpoint->received_unfilled_bytes);
    dfp_code_wide(codec, &endpoint->latency_ps);
}

void dfp_nic_code(const dfp_model *model, dfp_node *node, dfp_codec *codec)
{
    dfp_nic *nic = node->queues;

    dfp_code_ports(model, codec, node);
    DFP_CODE(codec, nic->timer_ps);
    for (uint32_t i = 0; i < model->shape.endpoints_per_nic; i++)
        code_endpoint(codec, &nic->endpoints[i]);
}

void dfp_nic_code_counters(dfp_nic_counters *counters, dfp_codec *codec)
{
    DFP_CODE(codec, counters->flits);
    DFP_CODE(codec, counters->stalled_ps);
    DFP_CODE(codec, counters->responses);
    DFP_CODE(codec, counters->latency_ps);
}

static void code_unit(dfp_network *network, uint32_t index, dfp_codec *codec)
{
    const dfp_unit *unit = &network->units[index];

    for (dfp_node *node = unit->nodes + unit->routers; node < dfp_unit_end(unit) && !codec->failed; node++) {
        dfp_nic_code(&network->model, node, codec);
        if (network->model.nic.state_bytes)
            network->model.nic.model->code(network, node, codec);
    }
}

const dfp_component dfp_nic_component = {
    .events = (const dfp_event_type *const[]){&dfp_nic_credit_event, &dfp_nic_packet_event, &dfp_timeout_event,
                                              &dfp_nic_timer_event, NULL},
    .open = open_nics,
    .finish = finish,
    .close = close_nics,
    .code_unit = code_unit,
};
