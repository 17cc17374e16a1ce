/* Fully progressive adaptive routing on a Dragonfly+ (Shpiner et al. 2017). The first leaf, its spine and the spine of
 * a third group each keep to a minimal port while one is under a threshold, and may otherwise take a longer way.
 *
 * A packet is on the second VC class once it is bound for its destination's group, so the paths are U0 G1 D1,
 * U0 G0 G1 D1 and U0 G0 D0 U1 G1 D1. Within a class, links come only in the order up, global, down. */
#include "elements/routing/paths.h"
#include "elements/routing/sensors.h"
#include "elements/topology/dragonfly/dragonfly_plus.h"

enum { AT_FIRST_LEAF, AT_FIRST_SPINE, AT_THIRD_SPINE }; /* The hops of a packet outside its destination's group. */

typedef struct {
    double threshold;
    int in_flight;
} fpar;

static const dfp_param params[] = {
    {"threshold", DFP_FRACTION, offsetof(fpar, threshold), "50%",
     "A port is a candidate while the queue of the packet's VC class is at most this share of its buffers."},
    DFP_IN_FLIGHT_PARAM("in_flight", offsetof(fpar, in_flight), "count",
                        "Whether that queue counts all credits still out, or only what has yet to leave the router."),
    {0},
};

static const dfp_counter counters[] = {
    [AT_FIRST_LEAF] = {"leaf_detour_choices", "packets", "Packets sent up to a spine without a minimal link."},
    [AT_FIRST_SPINE] = {"spine_detour_choices", "packets", "Packets that a spine sent to a third group."},
    [AT_THIRD_SPINE] = {"late_detour_choices", "packets", "Packets that passed over a direct link there, for a leaf."},
    {0},
};

static bool prepare(void *self, const dfp_model *model, dfp_routing_needs *needs, dfp_text *notices, dfp_error *error)
{
    (void)self;
    if (model->topology != &dfp_topology_dragonfly_plus)
        return DFP_REFUSE(error, "routing.algorithm", "fpar routing needs topology.type = dragonfly_plus, not %s",
                          model->topology->element.name);
    dfp_paths_prepare(model, DFP_VIA_ROUTER, DFP_DETOURS_WHEN_BUSY, needs, notices);
    needs->ignores_source = needs->restricts_detours = true;
    /* Its queues take thousands of packets to settle about the threshold, which is more than a message has trains. */
    needs->times_packets = true;
    return true;
}

/* A router's ways on for a packet. The longer ones are those of a range of ports that `is_longer` accepts. */
typedef struct {
    dfp_port_set minimal;
    uint32_t first_longer, end_longer;
    uint16_t minimal_class;
} ways;

static void find_ways(const dfp_model *model, uint32_t router, const dfp_packet *packet, ways *found)
{
    const dfp_dragonfly_plus *net = model->topology_self;
    const uint32_t group = dfp_divide(router, &net->by_group_routers);

    dfp_port_set_range(&found->minimal, 0, 0);
    dfp_dragonfly_plus_next_hops(net, router, packet->destination, &found->minimal);
    found->first_longer = found->end_longer = 0;
    found->minimal_class = (uint16_t)model->needs.minimal_class;
    if (packet->hops > AT_THIRD_SPINE || net->top.groups < 3 ||
        group == dfp_divide(dfp_divide(packet->destination, &net->by_p), &net->by_leaves))
        return;
    /* From a spine without a link to the destination's group, the shortest ways lead down. */
    const bool leads_down = dfp_port_set_at(&found->minimal, 0) < net->leaves;

    if (packet->hops == AT_FIRST_LEAF) {
        found->minimal_class = 0;
        found->first_longer = net->p;
        found->end_longer = net->p + net->spines;
    } else if (packet->hops == AT_FIRST_SPINE) {
        found->minimal.count = leads_down ? 0 : found->minimal.count;
        found->first_longer = net->leaves;
        found->end_longer = net->leaves + net->global_links[router - group * net->group_routers - net->leaves];
    } else if (leads_down) {
        found->minimal_class = 0;
    } else {
        found->end_longer = net->leaves;
    }
}

static bool is_longer(const dfp_model *model, const dfp_packet *packet, const ways *found, uint32_t port)
{
    const dfp_dragonfly_plus *net = model->topology_self;

    for (uint32_t i = 0; i < found->minimal.count; i++)
        if (dfp_port_set_at(&found->minimal, i) == port)
            return false;
    return packet->hops != AT_FIRST_LEAF || net->global_links[port - net->p];
}

/* Of the hops seen so far: one drawn evenly from those under the threshold, and the emptiest. */
typedef struct {
    uint32_t clear;
    dfp_hop drawn, emptiest;
    int64_t least_bytes;
} pick;

static void offer(const fpar *config, const dfp_view *view, dfp_hop hop, pick *best)
{
    const dfp_model *model = dfp_view_model(view);
    const int64_t bytes = dfp_sense_class(view, hop, config->in_flight);
    const double buffer_bytes = (double)dfp_class_of(model, &dfp_view_router(view)->links[hop.port])->buffer_bytes *
                                model->vc_ranges[hop.vc_class].count;

    if ((double)bytes <= config->threshold * buffer_bytes &&
        (!best->clear++ || !dfp_draw_below(&(uint64_t){dfp_view_draw(view)}, best->clear)))
        best->drawn = hop;
    if (bytes < best->least_bytes) {
        best->emptiest = hop;
        best->least_bytes = bytes;
    }
}

static dfp_hop route(const void *self, const dfp_view *view, dfp_packet *packet)
{
    const dfp_model *model = dfp_view_model(view);
    pick minimal = {.least_bytes = INT64_MAX}, longer = minimal;
    ways found;

    find_ways(model, dfp_view_router(view)->id, packet, &found);
    if (found.minimal.count == 1 && !found.end_longer)
        return (dfp_hop){(uint16_t)dfp_port_set_at(&found.minimal, 0), found.minimal_class};
    for (uint32_t i = 0; i < found.minimal.count; i++)
        offer(self, view, (dfp_hop){(uint16_t)dfp_port_set_at(&found.minimal, i), found.minimal_class}, &minimal);
    if (minimal.clear)
        return minimal.drawn;
    for (uint32_t port = found.first_longer; port < found.end_longer; port++)
        if (is_longer(model, packet, &found, port))
            offer(self, view, (dfp_hop){(uint16_t)port, 0}, &longer);
    if (!longer.clear && found.minimal.count)
        return minimal.emptiest;
    packet->flags |= DFP_PACKET_NONMINIMAL;
    dfp_view_count(view, packet->hops, 1);
    return longer.clear ? longer.drawn : longer.emptiest;
}

static void outcomes(const void *self, const dfp_model *model, uint32_t router, uint32_t in_port,
                     const dfp_packet *packet, dfp_outcome_visitor visit, void *context)
{
    dfp_packet detoured = *packet;
    ways found;

    (void)self, (void)in_port;
    find_ways(model, router, packet, &found);
    detoured.flags |= DFP_PACKET_NONMINIMAL;
    for (uint32_t i = 0; i < found.minimal.count; i++)
        visit(context, packet, (dfp_hop){(uint16_t)dfp_port_set_at(&found.minimal, i), found.minimal_class}, false);
    for (uint32_t port = found.first_longer; port < found.end_longer; port++)
        if (is_longer(model, packet, &found, port))
            visit(context, &detoured, (dfp_hop){(uint16_t)port, 0}, false);
}

const dfp_routing dfp_routing_fpar = {
    .element = {"routing", "fpar",
                "On a Dragonfly+, each router up to the turn takes the shortest way whose queue is under a threshold.",
                params, sizeof(fpar), .counters = counters},
    .prepare = prepare,
    .first = route,
    .next = route,
    .outcomes = outcomes,
};
