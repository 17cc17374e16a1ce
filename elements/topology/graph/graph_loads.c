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

/* Scratch, by router. One target's entries lie far apart in the table, so their hops and paths are copied. */
typedef struct {
    uint8_t *hops;
    uint16_t *paths, *order;
    uint16_t *nearer; /* The cables of one router that lead towards the target. */
} column;

/* Orders the routers by their distance from an edge router. */
static void read_column(const dfp_graph_topology *graph, uint32_t edge, column to)
{
    uint32_t starts[DISTANCES + 1] = {0};

    for (uint32_t router = 0; router < graph->shape.routers; router++) {
        const dfp_graph_way way = dfp_graph_ways_from(graph, router)[edge];

        to.hops[router] = way.hops;
        to.paths[router] = way.paths;
    }
    for (uint32_t router = 0; router < graph->shape.routers; router++)
        starts[to.hops[router] + 1]++;
    for (size_t hops = 0; hops < DISTANCES; hops++)
        starts[hops + 1] += starts[hops];
    for (uint32_t router = 0; router < graph->shape.routers; router++)
        to.order[starts[to.hops[router]]++] = (uint16_t)router;
}

/* Passes the routers' `flows` on towards a column's target, from the farthest in. */
static void drain(const dfp_graph_topology *graph, column to, double *flows, double *loads)
{
    uint16_t *nearer = to.nearer;

    for (uint32_t i = graph->shape.routers; --i;) {
        const uint32_t router = to.order[i], hops = to.hops[router];
        const dfp_graph_router *at = &graph->routers.items[router];
        const dfp_graph_end *ends = graph->ends + at->first_end;
        double *own = loads + (size_t)router * graph->shape.router_ports + at->endpoints;
        const double each = flows[router] / to.paths[router];
        uint32_t count = 0;

        if (each <= 0)
            continue;
        for (uint32_t cable = 0, cables = at[1].first_end - at->first_end; cable < cables; cable++) {
            nearer[count] = (uint16_t)cable;
            count += to.hops[ends[cable].router] < hops;
        }
        for (uint32_t k = 0; k < count; k++) {
            const uint32_t next = ends[nearer[k]].router;

            own[nearer[k]] += each * to.paths[next];
            flows[next] += each * to.paths[next];
        }
    }
}

void dfp_graph_link_loads(const void *self, dfp_path_kind kind, dfp_demand *demand, double *loads)
{
    const dfp_graph_topology *graph = self;
    const size_t routers = graph->shape.routers;
    double *flows = DFP_NEW(double, routers *TARGETS_AT_ONCE);
    const column to = {DFP_NEW(uint8_t, routers), DFP_NEW(uint16_t, routers), DFP_NEW(uint16_t, routers),
                       DFP_NEW(uint16_t, graph->shape.router_ports)};

    (void)kind;
    for (uint32_t first = 0; first < graph->shape.edge_routers; first += TARGETS_AT_ONCE) {
        const uint32_t targets = (uint32_t)dfp_min(graph->shape.edge_routers - first, TARGETS_AT_ONCE);

        find_offers(graph, demand, first, targets, flows);
        for (uint32_t i = 0; i < targets; i++) {
            read_column(graph, first + i, to);
            drain(graph, to, flows + i * routers, loads);
        }
    }
    free(flows);
    free(to.hops);
    free(to.paths);
    free(to.order);
    free(to.nearer);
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
