/* The router slot, and the steps that every router model takes with a packet. */
#pragma once

#include "components/network/drop.h"
#include "components/network/flow_control.h"
#include "components/network/job_counts.h"

/* A packet that a router holds, not yet committed. */
typedef struct {
    const dfp_packet *packet;
    bool at_input; /* It still takes space that counts against the link by which it came. */
    /* The output VC for whose credit it waits, itself or behind others, and the space that must come free there first.
     * Zero bytes if it waits for no credit. */
    uint32_t port, vc, needed_bytes;
} dfp_held_packet;

typedef void (*dfp_held_visitor)(void *context, const dfp_node *router, const dfp_held_packet *held);

struct dfp_router_model {
    dfp_element element; /* Slot "router". */
    /* Optional. The model is complete. */
    bool (*prepare)(void *self, const dfp_model *model, dfp_text *notices, dfp_error *error);
    /* Slots count from those in dfp_slots: packets and timers by port, credits by port and VC. */
    dfp_handler on_packet, on_credit, on_timer;
    /* These two are called only for a router whose `queues` are set. */
    void (*visit_held)(const dfp_model *model, const dfp_node *router, dfp_held_visitor visit, void *context);
    void (*release)(const dfp_model *model, dfp_node *router);
    /* Saves the router's `queues`, which are set, or makes them again. A model without it cannot be checkpointed. */
    void (*code)(const dfp_network *network, dfp_node *router, dfp_codec *codec);

    /* A router with output queues in one shared memory has these two. It sees to its inputs' flow control itself, and
     * commits nothing ahead. The second is the queue by which a packet that is leaving is marked. */
    int64_t (*memory_bytes)(const void *self);
    int64_t (*queued_bytes)(const dfp_model *model, const dfp_node *router, uint32_t port, uint32_t vc, int64_t now_ps);
    int64_t (*longest_queue_bytes)(const dfp_model *model); /* With those: what one output's queue can grow to. */
    dfp_handler on_trimming_packet, on_trimming_timer; /* Optional: in place of those above, where some links trim. */
    /* Optional. Whether packets wait at the heads of their inputs, where a routing may hold them or route them again.
     */
    bool (*makes_offers)(const void *self);

    /* Optional. Whether its switch is so fast that a train may cross it in the time of one packet. */
    bool (*suits_trains)(const void *self);
};

extern const dfp_component dfp_router_component;
extern const dfp_event_type dfp_router_credit_event, dfp_router_packet_event, dfp_router_timer_event;

static inline bool dfp_router_shares_memory(const dfp_model *model)
{
    return model->router.model->memory_bytes;
}

/* Of a link class, also before the model is prepared. */
static inline int dfp_flow_control_of(const dfp_model *model, size_t link_class)
{
    const int given = model->links[link_class].flow_control;

    return given != DFP_FLOW_BY_ROUTER ? given : dfp_router_shares_memory(model) ? DFP_FLOW_PFC : DFP_FLOW_CREDITS;
}

/* Only a link with credits into an input buffer can take a packet ahead of time, since a commitment can be neither
 * paused nor dropped. */
static inline bool dfp_router_may_commit_ahead(const dfp_model *model)
{
    for (size_t i = 0; model->topology->link_classes[i]; i++)
        if (dfp_flow_control_of(model, i) != DFP_FLOW_CREDITS)
            return false;
    return !dfp_router_shares_memory(model);
}

/* marking.c. The first completes the thresholds of a model whose buffers are sized. */
bool dfp_marking_prepare(dfp_model *model, dfp_error *error);
void dfp_marking_apply(dfp_network *network, dfp_node *router, dfp_packet *packet, uint32_t port, uint32_t vc,
                       int64_t departure_ps);

/* The rare halves of the steps below. */
uint32_t dfp_router_shared_vc_for(const dfp_model *model, const dfp_node *router, dfp_hop hop,
                                  const dfp_packet *packet);
void dfp_router_observe_commit(dfp_network *network, dfp_node *router, dfp_packet *packet, uint32_t port, uint32_t vc,
                               int64_t now_ps, int64_t departure_ps);
void dfp_router_observe_release(dfp_network *network, dfp_node *router, const dfp_packet *packet, uint32_t port,
                                int64_t now_ps, int64_t left_ps);
void dfp_router_count_part(dfp_network *network, const dfp_link *in, dfp_link *out, const dfp_packet *packet,
                           uint32_t vc, int64_t freed_ps);
void dfp_router_observe_credit(dfp_network *network, dfp_node *router, const dfp_event *credit);

/* Returns `bytes` of credit for the packet's input at `left_ps`, with what the routing adds. `port` is its output. */
void dfp_router_return_credit(dfp_network *network, dfp_node *router, const dfp_packet *packet, uint32_t port,
                              uint32_t bytes, int64_t now_ps, int64_t left_ps);

/* Drops a packet for which the answer was DFP_NO_PORT, and frees its input buffer. */
DFP_COLD void dfp_router_drop_unrouted(dfp_network *network, dfp_node *router, const dfp_packet *packet,
                                       int64_t now_ps);

/* Asks the routing, once for each packet and router. */
DFP_INLINE dfp_hop dfp_router_route(dfp_network *network, dfp_node *router, dfp_packet *packet, int64_t now_ps)
{
    return dfp_route_by(&network->rule, &network->model, &network->stats.epoch, router, packet, now_ps);
}

/* For a model that `routes_again`: offers a port to a packet that waits for the output channel `out`. */
static inline bool dfp_router_offer(dfp_network *network, dfp_node *router, dfp_packet *packet, uint32_t out,
                                    uint32_t port, int64_t now_ps, dfp_hop *hop)
{
    const dfp_model *model = &network->model;
    const dfp_opening opening = {out >> model->vc_shift, dfp_channel_vc(model, out), port};

    return network->rule.again(network->rule.self, &(dfp_view){&network->stats.epoch, router, now_ps, model}, packet,
                               opening, hop);
}

/* Whether a port to another router has a VC with some credit, for which nobody waits. */
bool dfp_router_has_open_vc(const dfp_model *model, const dfp_node *router, uint32_t port);
/* Whether a credit that has been taken in has made room for a full packet where there was none, or any room that the
 * routing watches. */
bool dfp_router_credit_makes_room(const dfp_model *model, const dfp_node *router, const dfp_event *credit);

/* The VC on which a packet leaves: a fixed one of the class if its routing keeps it in order, else the least loaded. */
static inline uint32_t dfp_router_vc_for(const dfp_model *model, const dfp_node *router, dfp_hop hop,
                                         const dfp_packet *packet)
{
    return DFP_LIKELY(!model->shares_vcs) ? hop.vc_class : dfp_router_shared_vc_for(model, router, hop, packet);
}

/* Commits a packet, which needs credit, to leave as soon as it is ready and the link is free. Returns when its tail
 * has left. */
DFP_INLINE int64_t dfp_router_commit(dfp_network *network, dfp_node *router, dfp_packet *packet, uint32_t port,
                                     uint32_t vc, int64_t now_ps)
{
    const dfp_model *model = &network->model;
    const dfp_link *in = &router->links[dfp_in_port(model, packet)], *out = &router->links[port];
    int64_t wire_ps = dfp_link_class_ps(dfp_class_of(model, out), packet->bytes);
    /* Cut-through: onto a faster link the head must wait, or the tail would leave before it came. */
    int64_t ready_ps = packet->time_ps + dfp_link_class_ps(dfp_class_of(model, in), packet->bytes) - wire_ps;
    int64_t departure_ps = dfp_max(dfp_max(ready_ps, now_ps), out->free_ps);

    if (DFP_UNLIKELY((packet->flags & (DFP_PACKET_TRACED | DFP_PACKET_OF_JOB)) | network->observes_commits))
        dfp_router_observe_commit(network, router, packet, port, vc, now_ps, departure_ps);
    uint8_t hops = (uint8_t)(packet->hops + !out->to_nic);
    dfp_port_send(network, router, port, vc, packet, packet->bytes, now_ps, departure_ps, wire_ps)->hops = hops;
    return DFP_UNLIKELY(out->has_faults) ? dfp_max(out->free_ps, departure_ps + wire_ps) : departure_ps + wire_ps;
}

/* Counts a packet's stay in its input buffer, up to `left_ps`. */
DFP_INLINE void dfp_router_count_stay(dfp_network *network, const dfp_link *in, const dfp_packet *packet,
                                      int64_t left_ps)
{
    const dfp_model *model = &network->model;
    uint64_t stay_ps = (uint64_t)dfp_measured_ps(model, packet->time_ps - model->router.delay_ps, left_ps);

    network->passages[in->link_type].vcs[packet->vc].occupancy_byte_ps += (dfp_u128)stay_ps * packet->bytes;
}

/* Frees a packet's input buffer from `left_ps` on, and tells the sender. `port` is the packet's output. */
DFP_INLINE void dfp_router_release(dfp_network *network, dfp_node *router, const dfp_packet *packet, uint32_t port,
                                   int64_t now_ps, int64_t left_ps)
{
    const dfp_model *model = &network->model;
    const dfp_link *in = &router->links[dfp_in_port(model, packet)];

    dfp_router_count_stay(network, in, packet, left_ps);
    if (DFP_UNLIKELY(network->observes_releases))
        dfp_router_observe_release(network, router, packet, port, now_ps, left_ps);
    else
        dfp_post_short(&network->scheduler, in->peer_unit,
                       dfp_port_credit(model, in, packet->vc, packet->bytes, left_ps));
}

DFP_INLINE bool dfp_packet_is_usual(const dfp_model *model, const dfp_packet *packet)
{
    return packet->bytes == model->classes->usual_bytes[packet->bytes != model->packet_bytes] &&
           !(packet->flags & DFP_PACKET_TRACED);
}

/* In a network that `is_plain`: whether a packet has credit for an output VC, is of a usual size and is not traced. */
DFP_INLINE bool dfp_router_can_pass(const dfp_network *network, const dfp_node *router, const dfp_packet *packet,
                                    uint32_t port, uint32_t vc)
{
    const dfp_model *model = &network->model;
    const uint32_t bytes = packet->bytes;

    return router->used_bytes[dfp_channel(model, port, vc)] + (int32_t)bytes <=
               network->passages[router->links[port].link_type].buffer_bytes &&
           dfp_packet_is_usual(model, packet);
}

/* A packet's times on the links of a hop, as in dfp_passage. */
typedef struct {
    int64_t in_wire_ps, wire_ps, arrival_ps;
} dfp_hop_times;

DFP_INLINE void dfp_router_forward_in(dfp_network *network, dfp_node *router, const dfp_link *in,
                                      const dfp_packet *packet, uint32_t port, uint32_t vc, dfp_hop_times times,
                                      int64_t now_ps, int64_t freed_ps, bool with_credits)
{
    const dfp_model *model = &network->model;
    dfp_link *out = &router->links[port];
    const dfp_passage *by = &network->passages[out->link_type], *from = &network->passages[in->link_type];
    const uint32_t bytes = packet->bytes;
    const int64_t head_ps = packet->time_ps - model->router.delay_ps, wire_ps = times.wire_ps;
    const int64_t left_ps = dfp_max(dfp_max(out->free_ps, now_ps) + wire_ps, packet->time_ps + times.in_wire_ps);
    const int64_t arrival_ps = left_ps + times.arrival_ps;

    freed_ps = freed_ps == DFP_UNSET ? left_ps : freed_ps;
    if (with_credits)
        router->used_bytes[dfp_channel(model, port, vc)] += (int32_t)bytes;
    if (network->meters)
        dfp_meter_commit(network, out, bytes, now_ps, wire_ps);
    out->free_ps = left_ps;
    if (DFP_LIKELY(head_ps >= model->measure_start_ps && left_ps <= model->measure_end_ps)) {
        dfp_port_count_whole(out, &by->vcs[vc], bytes, wire_ps);
        from->vcs[packet->vc].occupancy_byte_ps += (dfp_u128)(uint64_t)(freed_ps - head_ps) * bytes;
    } else if (DFP_UNLIKELY(left_ps > model->measure_start_ps && head_ps < model->measure_end_ps)) {
        dfp_router_count_part(network, in, out, packet, vc, freed_ps);
    }
    dfp_port_count_in_series(network, by->link_class, left_ps, wire_ps);
    if (with_credits)
        dfp_post_short(&network->scheduler, in->peer_unit,
                       (dfp_event){freed_ps + from->credit_ps, in->peer_component,
                                   (uint16_t)(in->peer_credit_slot + packet->vc), packet->bytes});
    dfp_packet_post(network, out->peer_unit, out->peer_component, out->peer_packet_slot, arrival_ps, vc, packet,
                    packet->bytes)
        ->hops = (uint8_t)(packet->hops + by->hops);
    if (packet->flags & DFP_PACKET_OF_JOB)
        dfp_job_count_commit(network, out, packet);
}

/* The next function; or without credits, the same for a network that `spares_credits`. */
DFP_INLINE void dfp_router_forward(dfp_network *network, dfp_node *router, const dfp_link *in, const dfp_packet *packet,
                                   uint32_t port, uint32_t vc, int64_t now_ps, int64_t freed_ps, bool with_credits)
{
    const dfp_passage *by = &network->passages[router->links[port].link_type];
    const size_t size = packet->bytes != network->model.packet_bytes;
    const dfp_hop_times times = {network->passages[in->link_type].wire_ps[size], by->wire_ps[size],
                                 by->arrival_ps[size]};

    dfp_router_forward_in(network, router, in, packet, port, vc, times, now_ps, freed_ps, with_credits);
}

/* Does for such a packet what dfp_router_commit and dfp_router_release do, in two thirds of the instructions. Its input
 * buffer is free from `freed_ps`, or with DFP_UNSET from when it has left. The link's stall must be counted up to now.
 */
DFP_INLINE void dfp_router_pass(dfp_network *network, dfp_node *router, const dfp_link *in, const dfp_packet *packet,
                                uint32_t port, uint32_t vc, int64_t now_ps, int64_t freed_ps)
{
    dfp_router_forward(network, router, in, packet, port, vc, now_ps, freed_ps, true);
}

/* The same for a packet of any size, whose input buffer is free when it has left. */
DFP_INLINE void dfp_router_pass_any(dfp_network *network, dfp_node *router, const dfp_packet *packet, uint32_t port,
                                    uint32_t vc, int64_t now_ps)
{
    const dfp_model *model = &network->model;
    const dfp_link *in = &router->links[dfp_in_port(model, packet)], *out = &router->links[port];
    const dfp_link_class *from = dfp_class_of(model, in), *by = dfp_class_of(model, out);
    const int64_t wire_ps = dfp_link_class_ps(by, packet->bytes);
    const dfp_hop_times times = {from->bits_per_second == by->bits_per_second ? wire_ps
                                                                              : dfp_link_class_ps(from, packet->bytes),
                                 wire_ps, by->flight_ps[out->to_nic] - (out->to_nic ? 0 : wire_ps)};

    dfp_router_forward_in(network, router, in, packet, port, vc, times, now_ps, DFP_UNSET, true);
}

/* Wakes the port when its link comes within the horizon, or after the other events of now if it is. */
static inline void dfp_router_set_timer(dfp_network *network, dfp_node *router, uint32_t port, int64_t now_ps)
{
    dfp_link *link = &router->links[port];

    if (link->timer_set)
        return;
    link->timer_set = true;
    dfp_post_short(&network->scheduler, network->scheduler.unit,
                   (dfp_event){dfp_max(link->free_ps - network->model.horizon_ps, now_ps), router->component,
                               (uint16_t)(network->model.slots.router_timer + port)});
}

/* A credit's port and VC, as from dfp_channel. */
static inline uint32_t dfp_router_credit_channel(const dfp_model *model, const dfp_event *credit)
{
    return (uint32_t)(credit->slot - model->slots.router_credit);
}

/* Takes a credit in, and returns its channel. */
DFP_INLINE uint32_t dfp_router_take_credit(dfp_network *network, dfp_node *router, const dfp_event *credit)
{
    const uint32_t channel = dfp_router_credit_channel(&network->model, credit);

    router->used_bytes[channel] -= (int32_t)credit->value;
    if (DFP_UNLIKELY(network->model.needs.watches_credits))
        dfp_router_observe_credit(network, router, credit);
    return channel;
}
