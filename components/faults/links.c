/* Sending over a link with faults. A link that is down swallows what it is sent, so nothing needs to be taken back out
 * of a queue. The packet goes to its own sender as an event, which counts it and returns its credit. So does one
 * that its NIC refuses, since it could not arrive. */
#include "components/faults/errors.h"
#include "components/faults/escape.h"
#include "components/network/codec.h"
#include "components/network/drop.h"
#include "components/network/port.h"

static void occupy(dfp_network *network, dfp_node *node, uint32_t port, uint32_t vc, uint32_t bytes, int64_t now_ps,
                   int64_t departure_ps, int64_t wire_ps)
{
    if (node->links[port].is_metered)
        dfp_meter_commit(network, &node->links[port], bytes, now_ps, wire_ps);
    dfp_port_occupy(network, node, port, vc, bytes, now_ps, departure_ps, wire_ps);
}

/* A NIC hears of a cut with the routers. It refuses nothing once the cut has healed, so that no packet which a router
 * could still deliver is lost to old news. */
static bool is_cut_off(dfp_escape *escape, const dfp_model *model, uint32_t nic, uint32_t destination, int64_t now_ps)
{
    const uint32_t peer = dfp_nic_of(model, destination);

    return !dfp_reach_connects(&escape->reach, model, nic, peer, dfp_faults_link_state_ps(model->faults, now_ps)) &&
           !dfp_reach_connects(&escape->actual, model, nic, peer, now_ps);
}

/* The link stays idle. The packet takes its turn all the same, or a long message would be refused in no time at all. */
static dfp_packet *refuse(dfp_network *network, dfp_node *nic, uint32_t port, uint32_t vc, const dfp_packet *packet,
                          uint32_t bytes, int64_t end_ps)
{
    nic->used_bytes[dfp_channel(&network->model, port, vc)] += (int32_t)bytes;
    nic->links[port].free_ps = end_ps;
    return dfp_packet_post(network, network->scheduler.unit, nic->component,
                           (uint16_t)(network->escape->refusal_slot + port), end_ps, vc, packet, bytes);
}

static dfp_packet *send(dfp_network *network, dfp_node *node, uint32_t port, uint32_t vc, const dfp_packet *packet,
                        uint32_t bytes, int64_t now_ps, int64_t departure_ps, int64_t wire_ps)
{
    const dfp_model *model = &network->model;

    if (network->escape->may_cut_off && node->id >= model->shape.routers &&
        is_cut_off(network->escape, model, node->id, packet->destination, now_ps))
        return refuse(network, node, port, vc, packet, bytes, departure_ps + wire_ps);
    dfp_link *link = &node->links[port];
    const double speed = dfp_faults_speed(model->faults, node->id, port, departure_ps);
    const bool has_no_route = packet->flags & DFP_PACKET_GIVEN_UP;
    const int64_t once_ps = speed > 0 && speed < 1 ? (int64_t)((double)wire_ps / speed + 0.5) : wire_ps;
    const dfp_crossing crossing = network->errors && speed > 0
                                      ? dfp_errors_cross(network, node, port, bytes, departure_ps, once_ps)
                                      : (dfp_crossing){0};
    const int64_t slow_ps = crossing.delay_ps + once_ps, end_ps = departure_ps + slow_ps;
    const int64_t down_ps = has_no_route ? departure_ps
                                         : dfp_faults_down_ps(model->faults, node->id, port, departure_ps,
                                                              end_ps + dfp_class_of(model, link)->latency_ps);

    if (down_ps == DFP_NEVER) {
        occupy(network, node, port, vc, bytes, now_ps, departure_ps, slow_ps);
        if (crossing.loss_slot)
            return dfp_packet_post(network, network->scheduler.unit, node->component, crossing.loss_slot, end_ps, vc,
                                   packet, bytes);
        /* The far router expects the tail at the usual rate, so the head comes late by the difference. */
        return dfp_port_post(network, link, vc, packet, bytes, end_ps - wire_ps, wire_ps);
    }
    if (!has_no_route && down_ps > departure_ps) {
        occupy(network, node, port, vc, bytes, now_ps, departure_ps, slow_ps);
    } else {
        node->used_bytes[dfp_channel(model, port, vc)] += (int32_t)bytes;
        if (!has_no_route)
            link->free_ps = end_ps;
    }
    return dfp_packet_post(network, network->scheduler.unit, node->component,
                           (uint16_t)(network->escape->loss_slot + port), dfp_max(down_ps, end_ps), vc, packet, bytes);
}

static double speed_of(const dfp_network *network, uint32_t unit, const dfp_link *link, int64_t time_ps)
{
    const dfp_node *node = network->units[unit].nodes;

    while (link >= node->links + node->ports)
        node++;
    const double speed = dfp_faults_speed(network->model.faults, node->id, (uint32_t)(link - node->links), time_ps);

    return speed > 0 ? speed : 1;
}

static void lose(dfp_network *network, const dfp_event *event, uint32_t port, dfp_drop_reason reason)
{
    const dfp_model *model = &network->model;
    const dfp_node *node = &network->nodes[event->component];
    const dfp_packet *packet = (const dfp_packet *)event;
    const uint32_t first_slot = node->id < model->shape.routers ? model->slots.router_credit : model->slots.nic_credit;

    dfp_escape_check_reach(network->escape, model, packet, reason == DFP_DROP_NO_ROUTE, event->time_ps);
    dfp_drop(network, &node->links[port], packet, reason, event->time_ps);
    dfp_post_short(&network->scheduler, network->scheduler.unit,
                   (dfp_event){event->time_ps + 1, event->component,
                               (uint16_t)(first_slot + dfp_channel(model, port, packet->vc)), packet->bytes});
}

static void on_loss(dfp_scheduler *scheduler, dfp_event *event)
{
    dfp_network *network = dfp_network_of(scheduler);

    lose(network, event, (uint32_t)(event->slot - network->escape->loss_slot),
         ((const dfp_packet *)event)->flags & DFP_PACKET_GIVEN_UP ? DFP_DROP_NO_ROUTE : DFP_DROP_LINK_DOWN);
}

static void on_refusal(dfp_scheduler *scheduler, dfp_event *event)
{
    dfp_network *network = dfp_network_of(scheduler);

    lose(network, event, (uint32_t)(event->slot - network->escape->refusal_slot), DFP_DROP_UNREACHABLE);
}

static uint32_t refusal_slots(const dfp_model *model)
{
    return model->faults->escape_classes ? model->shape.nic_ports : 0;
}

static const dfp_event_type refusal_event = {14,
                                             DFP_ORDER_TIMERS,
                                             DFP_AT_NICS,
                                             DFP_HOLDS_LOST_PACKET,
                                             .slots = refusal_slots,
                                             .handler = on_refusal,
                                             .code = dfp_code_packet_event};
static const dfp_event_type loss_event = {6,
                                          DFP_ORDER_TIMERS,
                                          DFP_AT_ROUTERS | DFP_AT_NICS,
                                          DFP_HOLDS_LOST_PACKET,
                                          .slots = dfp_slot_per_port,
                                          .handler = on_loss,
                                          .code = dfp_code_packet_event};

static void mark_links(const dfp_faults *faults, const dfp_unit *unit, bool nics_refuse)
{
    for (dfp_node *node = unit->nodes; node < dfp_unit_end(unit); node++) {
        node->links[0].is_special = node->links[0].has_faults =
            faults->is_of_format_1 && node->component < unit->routers;
        for (uint32_t port = 0; nics_refuse && node->component >= unit->routers && port < node->ports; port++)
            node->links[port].is_special = node->links[port].has_faults = true;
        for (uint32_t i = faults->first_port[node->id]; i < faults->first_port[node->id + 1]; i++)
            node->links[faults->ports[i].port].is_special = node->links[faults->ports[i].port].has_faults = true;
    }
}

static bool is_used(const dfp_model *model)
{
    return model->faults;
}

static void open_faults(dfp_network *network, size_t first_counter)
{
    const dfp_model *model = &network->model;

    (void)first_counter;
    network->escape = DFP_NEW(dfp_escape, 1);
    network->escape->lasting.failed = DFP_DOWN_FOR_GOOD;
    network->escape->may_cut_off = model->faults->escape_classes && dfp_faults_may_cut_off(model);
    network->escape->refusal_slot = dfp_events_first_slot(&network->events, &refusal_event);
    network->escape->loss_slot = dfp_events_first_slot(&network->events, &loss_event);
    network->send_on_faulty_link = send;
    network->speed_of_faulty_link = speed_of;
    for (uint32_t unit = 0; unit < network->unit_count; unit++)
        if (network->units[unit].nodes)
            mark_links(model->faults, &network->units[unit], network->escape->may_cut_off);
    if (model->faults->escape_classes)
        dfp_escape_wrap(network);
}

static void close_faults(dfp_network *network)
{
    dfp_reach_free(&network->escape->reach);
    dfp_reach_free(&network->escape->actual);
    dfp_reach_free(&network->escape->lasting);
    free(network->escape);
}

const dfp_component dfp_faults_component = {
    .is_used = is_used,
    .events = (const dfp_event_type *const[]){&loss_event, &refusal_event, NULL},
    .open = open_faults,
    .close = close_faults,
};
