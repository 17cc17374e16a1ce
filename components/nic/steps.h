/* The steps that every NIC model takes with its timer and its packets. Private to components/. */
#pragma once

#include "components/faults/faults.h"
#include "components/network/port.h"
#include "components/nic/nic.h"

static inline bool dfp_nic_port_is_down(const dfp_model *model, const dfp_node *node, uint32_t port, int64_t now_ps)
{
    return DFP_UNLIKELY(node->links[port].has_faults) && model->faults &&
           dfp_faults_is_down(model->faults, node->id, port, now_ps);
}

/* The port that is free first, of those that work and have credit for a full packet if there are any. */
uint32_t dfp_nic_best_port(const dfp_model *model, const dfp_node *node, uint32_t vc_class, int64_t now_ps);
/* The port to which an endpoint's ordered packets keep, for as long as it works. */
uint32_t dfp_nic_ordered_port(const dfp_model *model, const dfp_node *node, uint32_t source, uint32_t vc_class,
                              int64_t now_ps);
/* Marks every port as waited for, or no longer. */
void dfp_nic_set_stalled(dfp_network *network, dfp_node *node, bool stalled, int64_t now_ps);

/* Commits a packet that a NIC or its transport has made, gives it its identity, and counts it. `lost` is the packet of
 * which it is a copy, or NULL. */
void dfp_nic_send(dfp_network *network, dfp_node *node, uint32_t port, uint32_t vc, const dfp_packet *made,
                  const dfp_packet *lost, int64_t payload_bytes, int64_t now_ps);
/* A lost packet as its NIC first made it. */
dfp_packet dfp_nic_copy_of(const dfp_model *model, const dfp_packet *lost);

/* In a transport that `carries_traffic`: submits the packets that are due at its `count` endpoints, until one of them
 * may be sent or too many are held back. Returns when it should be called again, if nothing else happens. */
int64_t dfp_nic_submit_traffic(dfp_network *network, dfp_endpoint *endpoints, uint32_t count, int64_t now_ps);

/* After dfp_nic_count_delivery, for a packet that may not be full. */
void dfp_nic_count_unfilled(dfp_network *network, dfp_endpoint *endpoint, int64_t payload_bytes);

/* In a model that `watches_packets`: the flags for a packet that has its identity, and what they ask for at its end. */
uint8_t dfp_nic_watch_flags(const dfp_network *network, const dfp_packet *packet);
void dfp_nic_watch_arrival(dfp_network *network, const dfp_packet *packet);

DFP_INLINE void dfp_nic_wake_at(dfp_network *network, uint32_t unit, const dfp_node *node, int64_t time_ps)
{
    dfp_nic *nic = node->queues;

    if (time_ps >= nic->timer_ps)
        return;
    nic->timer_ps = time_ps;
    dfp_post_short(&network->scheduler, unit, (dfp_event){time_ps, node->component, network->model.slots.nic_timer});
}

/* Whether a timer's event is the NIC's current one, which is then spent. An earlier one may have replaced it. */
DFP_INLINE bool dfp_nic_take_timer(const dfp_node *node, const dfp_event *event)
{
    dfp_nic *nic = node->queues;

    if (nic->timer_ps != event->time_ps)
        return false;
    nic->timer_ps = DFP_NEVER;
    return true;
}

/* Returns whether the NIC was waiting for credit. */
DFP_INLINE bool dfp_nic_take_credit(const dfp_model *model, dfp_node *node, const dfp_event *credit)
{
    node->used_bytes[credit->slot - model->slots.nic_credit] -= (int32_t)credit->value;
    return node->waiting_ports;
}

static inline dfp_endpoint *dfp_longest_due(dfp_endpoint *endpoints, uint32_t count)
{
    dfp_endpoint *first = endpoints;

    for (uint32_t i = 1; i < count; i++)
        if (endpoints[i].source.due_ps < first->source.due_ps)
            first = &endpoints[i];
    return first;
}

static inline dfp_endpoint *dfp_nic_endpoint(const dfp_node *node, uint32_t endpoint)
{
    dfp_nic *nic = node->queues;

    return &nic->endpoints[endpoint - nic->endpoints[0].source.id];
}

/* Moves a source on from the packet that was due. */
DFP_INLINE void dfp_nic_advance_source(dfp_network *network, dfp_source *source)
{
    const dfp_model *model = &network->model;
    const int64_t due_ps = source->due_ps;

    dfp_source_advance(model->sources, source);
    network->stats.outstanding -= (due_ps < model->measure_end_ps) & (source->due_ps >= model->measure_end_ps);
}

/* Gives a posted packet its identity, and counts it. */
DFP_INLINE void dfp_nic_stamp(dfp_network *network, dfp_endpoint *endpoint, dfp_packet *packet, int64_t due_ps,
                              uint8_t flags)
{
    const dfp_model *model = &network->model;
    dfp_stats *stats = &network->stats;
    uint32_t part = DFP_LIKELY(due_ps >= stats->epoch.part_start_ps) ? stats->epoch.part
                                                                     : dfp_stats_count_wait(stats, model, due_ps);
    bool measured = dfp_part_is_measured(part);

    packet->due_ps = due_ps;
    packet->source = endpoint->source.id;
    packet->counter = endpoint->source.counter;
    if (DFP_UNLIKELY(model->recording.watches_packets))
        flags |= dfp_nic_watch_flags(network, packet);
    packet->flags = flags | (measured ? DFP_PACKET_MEASURED : 0);

    endpoint->packets_sent += (uint64_t)(1 & stats->epoch.measuring);
    stats->outstanding += measured;
    stats->totals.due[part]++;
    stats->totals.injected++;
    stats->epoch.sample->injected++;
}

/* Commits the open-loop packet that is due at an endpoint, and returns it. */
DFP_INLINE dfp_packet *dfp_nic_inject(dfp_network *network, dfp_node *node, dfp_endpoint *endpoint, uint32_t port,
                                      uint32_t vc, int64_t now_ps)
{
    const dfp_model *model = &network->model;
    const dfp_link *link = &node->links[port];
    dfp_source *source = &endpoint->source;
    const int64_t due_ps = source->due_ps;
    const dfp_packet blank = {.destination = dfp_source_destination(model->sources, source)};
    dfp_packet *packet = dfp_port_send(network, node, port, vc, &blank, model->packet_bytes, now_ps,
                                       dfp_max(now_ps, link->free_ps), dfp_class_of(model, link)->full_packet_ps);

    dfp_nic_stamp(network, endpoint, packet, due_ps, 0);
    dfp_nic_advance_source(network, source);
    return packet;
}

/* The endpoint that a packet has come for. Fails the run if the routing has lost its way. */
DFP_INLINE dfp_endpoint *dfp_nic_addressee(const dfp_network *network, dfp_nic *nic, const dfp_packet *packet)
{
    const dfp_model *model = &network->model;
    uint32_t index = packet->destination - nic->endpoints[0].source.id;

    if (DFP_UNLIKELY(index >= model->shape.endpoints_per_nic || packet->hops > network->max_hops))
        dfp_panic("%s routing brought packet %u from endpoint %u for %u to %u in %u hops, at %lld ps with seed %lld",
                  model->routing->element.name, packet->counter, packet->source, packet->destination,
                  nic->endpoints[0].source.id, packet->hops, (long long)packet->time_ps, (long long)model->run.seed);
    return &nic->endpoints[index];
}

/* What counts for every packet, even one without a part in loads and latencies. */
DFP_INLINE void dfp_nic_count_arrival(dfp_stats *stats, const dfp_endpoint *endpoint, const dfp_packet *packet)
{
    stats->totals.digest +=
        dfp_hash(dfp_hash(dfp_packet_identity(packet)) + ((uint64_t)packet->time_ps << 8 | packet->hops) * DFP_GOLDEN +
                 endpoint->source.id);
    stats->totals.delivered++;
    stats->epoch.sample->delivered++;
}

DFP_INLINE void dfp_nic_count_control(dfp_stats *stats, const dfp_endpoint *endpoint, const dfp_packet *packet)
{
    dfp_nic_count_arrival(stats, endpoint, packet);
    stats->epoch.sample->bare++;
}

DFP_INLINE void dfp_nic_count_delivery(dfp_network *network, dfp_endpoint *endpoint, const dfp_packet *packet)
{
    dfp_stats *stats = &network->stats;
    const int64_t latency_ps = packet->time_ps - packet->due_ps, measuring = stats->epoch.measuring;
    const bool nonminimal = packet->flags & DFP_PACKET_NONMINIMAL;
    const uint8_t hops = packet->hops;
    dfp_sample *sample = stats->epoch.sample;

    dfp_nic_count_arrival(stats, endpoint, packet);
    stats->totals.arrived[stats->epoch.part]++;
    sample->nonminimal += nonminimal;
    sample->hops += hops;
    sample->latency_ps += (uint64_t)latency_ps;
    endpoint->packets_received += (uint64_t)(1 & measuring);
    endpoint->latency_ps += (uint64_t)(latency_ps & measuring);
    if (packet->flags & DFP_PACKET_MEASURED) {
        dfp_histogram_add(&stats->totals.latency_ps, latency_ps);
        stats->totals.measured_hops += hops;
        stats->totals.measured_nonminimal += nonminimal;
        stats->outstanding--;
    }
    if (DFP_UNLIKELY(packet->flags & (DFP_PACKET_TRACED | DFP_PACKET_SEQUENCED)))
        dfp_nic_watch_arrival(network, packet);
}

/* Returns the credit for a packet that has arrived, whose space is free from `freed_ps`. */
DFP_INLINE void dfp_nic_release(dfp_network *network, const dfp_node *node, const dfp_packet *packet, int64_t freed_ps)
{
    const dfp_link *link = &node->links[packet->slot - network->model.slots.nic_packet];

    dfp_post_short(&network->scheduler, link->peer_unit,
                   dfp_port_credit(&network->model, link, packet->vc, packet->bytes, freed_ps));
}
