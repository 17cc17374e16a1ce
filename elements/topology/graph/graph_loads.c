/* The loads on a graph's links under minimal routing. All shortest paths are equally likely, so what passes a router on
 * its way to a target divides among the next hops by their numbers of paths. */
#include <math.h>

#include "elements/topology/graph/graph_table.h"

enum { TARGETS_AT_ONCE = 256, DISTANCES = UINT8_MAX + 1 };

/* The most endpoints that divide those of every router. */
static uint32_t bin_width(const dfp_graph_topology *graph)
{
    uint32_t width = 0;

    for (uint32_t router = 0; router < graph->shape.routers; router++)
        for (uint32_t other = (uint32_t)graph->routers.items[router].endpoints, rest; other; other = rest) {
            rest = width % other;
            width = other;
        }
    return width;
}

/* Fills `flows`, by target * routers + router, with what each router sends to some consecutive edge routers. */
static void find_offers(const dfp_graph_topology *graph, dfp_demand *demand, uint32_t first, uint32_t targets,
                        double *flows)
{
    const uint32_t *starts = graph->router_starts + first, width = bin_width(graph);
    const dfp_bins bins = {starts[0], width, (starts[targets] - starts[0]) / width};
    double *offers = DFP_NEW(double, bins.count);

    memset(flows, 0, (size_t)targets * graph->shape.routers * sizeof *flows);
    for (uint32_t router = 0; router < graph->shape.routers; router++) {
        const dfp_graph_router *from = &graph->routers.items[router];

        if (!from->endpoints)
            continue;
        demand->offers(demand, from->first_endpoint, (uint32_t)from->endpoints, bins, offers);
        for (uint32_t target = 0, bin = 0; target < targets; target++)
            for (; starts[0] + bin * width < starts[target + 1]; bin++)
                flows[(size_t)target * graph->shape.routers + router] += offers[bin];
    }
    free(offers);
}

/* Passes the routers' `flows` on towards an endpoint's router, from the farthest in. `order` is scratch. */
static void drain_to(const dfp_graph_topology *graph, uint32_t destination, double *flows, uint16_t *order,
                     double *loads)
{
    const uint32_t edge = graph->routers.items[graph->router_of[destination]].first_edge;
    uint32_t starts[DISTANCES + 1] = {0};
    dfp_port_set ports;

    for (uint32_t router = 0; router < graph->shape.routers; router++)
        starts[dfp_graph_ways_from(graph, router)[edge].hops + 1]++;
    for (size_t hops = 0; hops < DISTANCES; hops++)
        starts[hops + 1] += starts[hops];
    for (uint32_t router = 0; router < graph->shape.routers; router++)
        order[starts[dfp_graph_ways_from(graph, router)[edge].hops]++] = (uint16_t)router;
    for (uint32_t i = graph->shape.routers; --i;) {
        const uint32_t router = order[i];
        const dfp_graph_router *at = &graph->routers.items[router];
        const double each = flows[router] / dfp_graph_ways_from(graph, router)[edge].paths;

        if (each <= 0)
            continue;
        dfp_port_set_range(&ports, 0, 0);
        dfp_graph_next_hops(graph, router, destination, &ports);
        for (uint32_t k = 0; k < ports.count; k++) {
            const uint32_t port = dfp_port_set_at(&ports, k);
            const uint32_t next = graph->ends[at->first_end + port - at->endpoints].router;
            const double share = each * dfp_graph_ways_from(graph, next)[edge].paths;

            loads[(size_t)router * graph->shape.router_ports + port] += share;
            flows[next] += share;
        }
    }
}

void dfp_graph_link_loads(const void *self, dfp_path_kind kind, dfp_demand *demand, double *loads)
{
    const dfp_graph_topology *graph = self;
    const size_t routers = graph->shape.routers;
    double *flows = DFP_NEW(double, routers *TARGETS_AT_ONCE);
    uint16_t *order = DFP_NEW(uint16_t, routers);

    (void)kind;
    for (uint32_t first = 0; first < graph->shape.edge_routers; first += TARGETS_AT_ONCE) {
        const uint32_t targets = (uint32_t)dfp_min(graph->shape.edge_routers - first, TARGETS_AT_ONCE);

        find_offers(graph, demand, first, targets, flows);
        for (uint32_t i = 0; i < targets; i++)
            drain_to(graph, graph->router_starts[first + i], flows + i * routers, order, loads);
    }
    free(flows);
    free(order);
}

/* Detours, and paths beyond DFP_MAX_LANES, are samples that only a walk follows exactly. */
double dfp_graph_link_loads_work(const void *self, dfp_path_kind kind)
{
    const dfp_graph_topology *graph = self;
    const dfp_shape *shape = &graph->shape;
    const double cables = (double)graph->cables.count;

    if (kind != DFP_MINIMAL || graph->most_paths == DFP_MAX_LANES)
        return NAN;
    return shape->edge_routers * ((double)shape->endpoints / bin_width(graph) / 4 + shape->routers + cables / 2);
}
