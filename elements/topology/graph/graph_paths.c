/* Paths in a graph. A path is a shortest one, or two of those that meet at a router with endpoints. The VC class rises
 * as dfp_class_rises says.
 *
 * A route's `lane` numbers its leg among the shortest paths from the present router, and `next_lane` its second leg.
 * `via` is the router between the legs plus one, or zero, together with the flag FELL. */
#include "core/random.h"
#include "elements/topology/graph/graph_table.h"

enum { FELL = 1 << 23 }; /* The packet has come from a higher-numbered router. */
enum { MOST_PATHS_A_VIA = 16 };

uint32_t dfp_graph_most_rises(const void *self)
{
    return ((const dfp_graph_topology *)self)->most_rises;
}

uint32_t dfp_graph_vc_classes(const void *self, dfp_path_kind kind, dfp_text *notices)
{
    const dfp_graph_topology *graph = self;

    if (kind == DFP_MINIMAL)
        return graph->most_rises + 1;
    if ((kind == DFP_VIA_GROUP ? graph->shape.groups : graph->shape.edge_routers) < 3)
        dfp_notice(notices, "routing: no third %s has endpoints, so paths between two are minimal",
                   kind == DFP_VIA_GROUP ? "group" : "router");
    /* The class may rise once more between the legs. */
    return (uint32_t)dfp_min(2 * graph->most_rises + 1, graph->diameter) + 1;
}

uint32_t dfp_graph_longest(const void *self, dfp_path_kind kind)
{
    return ((const dfp_graph_topology *)self)->diameter << (kind != DFP_MINIMAL);
}

/* How many of the shortest paths of `hops` to an edge router start on a cable. */
DFP_INLINE uint32_t paths_through(const dfp_graph_topology *graph, dfp_graph_end end, uint32_t edge, uint32_t hops)
{
    const dfp_graph_way onward = dfp_graph_ways_from(graph, end.router)[edge];

    return onward.hops < hops ? onward.paths : 0;
}

/* Paths are numbered cable by cable. This finds the cable of the path that is `*place` after the first of `cable`, and
 * leaves in `*place` its number at the next router. Where there are more than DFP_MAX_LANES, the numbers stand for an
 * evenly spaced sample. */
static uint32_t scan_cables(const dfp_graph_topology *graph, uint32_t router, uint32_t target, uint32_t cable,
                            uint32_t *place)
{
    const dfp_graph_router *at = &graph->routers.items[router];
    const dfp_graph_end *ends = graph->ends + at->first_end;
    const uint32_t cables = at[1].first_end - at->first_end;
    const uint32_t edge = graph->routers.items[target].first_edge;
    const dfp_graph_way way = dfp_graph_ways_from(graph, router)[edge];

    if (way.paths == DFP_MAX_LANES) {
        uint64_t total = 0, offset = dfp_hash_pair(router, target);

        for (uint32_t i = 0; i < cables; i++)
            total += paths_through(graph, ends[i], edge, way.hops);
        *place = (uint32_t)((*place * total + dfp_draw_below(&offset, (uint32_t)total)) / DFP_MAX_LANES);
    }
    for (; cable + 1 < cables; cable++) {
        const uint32_t paths = paths_through(graph, ends[cable], edge, way.hops);

        if (*place < paths)
            break;
        *place -= paths;
    }
    return cable;
}

/* The number of the first path that starts on a cable of a list. The subtraction borrows first at the lowest byte
 * that is equal. */
DFP_INLINE uint32_t first_path_on(uint64_t list, uint32_t cable)
{
    const uint64_t differences = list ^ dfp_graph_repeated(cable);

    return (uint32_t)__builtin_ctzll((differences - dfp_graph_repeated(1)) & ~differences & dfp_graph_repeated(0x80)) /
           8;
}

/* The cable, among a router's, on which a numbered shortest path starts. `*lane` becomes its number at the next. */
DFP_INLINE uint32_t first_cable(const dfp_graph_topology *graph, uint32_t router, uint32_t target, uint32_t *lane)
{
    const dfp_graph_way way = dfp_graph_way_to(graph, router, target);
    uint32_t cable = 0;

    if (way.form == DFP_GRAPH_LISTED) {
        const bool is_listed = *lane < DFP_GRAPH_LISTED_PATHS;

        cable = (uint8_t)((uint64_t)way.cables >> 8 * (is_listed ? *lane : DFP_GRAPH_LISTED_PATHS - 1));
        *lane -= first_path_on(way.cables, cable);
        if (DFP_LIKELY(is_listed))
            return cable;
    } else if (way.form == DFP_GRAPH_EVEN) {
        const uint32_t each = (uint32_t)way.cables >> 16;

        cable = (uint16_t)way.cables + *lane / each;
        *lane %= each;
        return cable;
    }
    uint32_t place = *lane; /* So that the caller's can stay in a register. */

    cable = scan_cables(graph, router, target, cable, &place);
    *lane = place;
    return cable;
}

/* Where a packet is on its way to the router `last`, as a route has it. */
typedef struct {
    uint32_t router, via, lane, next_lane, stage;
    bool fell;
} position;

/* Moves on to the next router, and returns the port that leads there. The path must not have ended. */
DFP_INLINE uint32_t step(const dfp_graph_topology *graph, uint32_t last, position *at)
{
    const dfp_graph_router *router = &graph->routers.items[at->router];
    const dfp_graph_end *ends = graph->ends + router->first_end;
    const uint32_t cable = first_cable(graph, at->router, at->via ? at->via - 1 : last, &at->lane);
    const uint32_t next = ends[cable].router;

    at->stage += at->fell & (next > at->router);
    at->fell = next < at->router;
    at->router = next;
    return (uint32_t)router->endpoints + cable;
}

/* Turns to the second leg where the first ends, and tells whether the path has ended. */
DFP_INLINE bool has_arrived(uint32_t last, position *at)
{
    if (at->via == at->router + 1) {
        at->via = 0;
        at->lane = at->next_lane;
    }
    return !at->via && at->router == last;
}

DFP_INLINE void store(dfp_route *route, const position *at)
{
    dfp_route_store(route, at->via | (at->fell ? FELL : 0), at->lane, at->next_lane, at->stage, 0);
}

dfp_hop dfp_graph_follow(const void *self, uint32_t router, uint32_t destination, dfp_route *route)
{
    const dfp_graph_topology *graph = self;
    const uint32_t last = graph->router_of[destination];
    position at = {router, route->via & ~FELL, route->lane, route->next_lane, route->stage, route->via & FELL};

    if (has_arrived(last, &at))
        return (dfp_hop){(uint16_t)(destination - graph->routers.items[router].first_endpoint), (uint16_t)at.stage};
    const uint32_t port = step(graph, last, &at);

    store(route, &at);
    return (dfp_hop){(uint16_t)port, (uint16_t)at.stage};
}

uint32_t dfp_graph_hops(const void *self, uint32_t router, uint32_t destination, dfp_route route)
{
    const dfp_graph_topology *graph = self;
    const uint32_t via = route.via & ~FELL;
    const uint32_t last = graph->router_of[destination];

    return via ? (uint32_t)dfp_graph_way_to(graph, router, via - 1).hops + dfp_graph_way_to(graph, via - 1, last).hops
               : dfp_graph_way_to(graph, router, last).hops;
}

void dfp_graph_prefetch(const void *self, uint32_t router, uint32_t destination, dfp_route route)
{
    const dfp_graph_topology *graph = self;
    const uint32_t via = (route.via & ~FELL) - 1;
    const uint64_t target =
        dfp_select((via < graph->shape.routers) & (via != router), via, graph->router_of[destination]);

    __builtin_prefetch(dfp_graph_ways_from(graph, router) + graph->routers.items[target].first_edge);
}

void dfp_graph_next_hops(const void *self, uint32_t router, uint32_t destination, dfp_port_set *ports)
{
    const dfp_graph_topology *graph = self;
    const dfp_graph_router *at = &graph->routers.items[router];
    const uint32_t edge = graph->routers.items[graph->router_of[destination]].first_edge;
    const dfp_graph_way way = dfp_graph_ways_from(graph, router)[edge];
    const uint32_t first_port = (uint32_t)at->endpoints;
    uint32_t cable = 0;

    if (!way.hops) {
        dfp_port_set_range(ports, destination - at->first_endpoint, 1);
        return;
    }
    if (way.form == DFP_GRAPH_EVEN) {
        dfp_port_set_range(ports, first_port + (uint16_t)way.cables, way.paths / ((uint32_t)way.cables >> 16));
        return;
    }
    if (way.form == DFP_GRAPH_LISTED) {
        for (uint32_t path = 0; path < DFP_GRAPH_LISTED_PATHS; path++) {
            const uint32_t listed = (uint8_t)((uint64_t)way.cables >> 8 * path);

            ports->list[ports->count] = (uint16_t)(first_port + listed);
            ports->count += listed >= cable;
            cable = listed + 1;
        }
        if (way.paths <= DFP_GRAPH_LISTED_PATHS)
            return;
    }
    for (; cable < at[1].first_end - at->first_end; cable++)
        if (paths_through(graph, graph->ends[at->first_end + cable], edge, way.hops))
            ports->list[ports->count++] = (uint16_t)(first_port + cable);
}

typedef struct {
    uint32_t first, count;
} edge_routers;

/* Those that a detour with an end at this router may not lead through: its group's, or itself. */
static edge_routers barred_by(const dfp_graph_topology *graph, dfp_path_kind kind, uint32_t router)
{
    const dfp_graph_router *routers = graph->routers.items;
    const uint32_t own[2] = {router, router + 1};
    const uint32_t *bounds = kind == DFP_VIA_GROUP ? graph->unit_starts + routers[router].group : own;

    return (edge_routers){routers[bounds[0]].first_edge, routers[bounds[1]].first_edge - routers[bounds[0]].first_edge};
}

/* Every intermediate router has the same number of choices, so that all choices are equally likely. They stand for
 * evenly spaced paths on each leg, from an offset that differs among detours. */
static bool draw_detour(const dfp_graph_topology *graph, dfp_path_kind kind, uint32_t router, uint32_t last,
                        uint64_t draw, position *at, uint64_t *choices)
{
    const edge_routers low = barred_by(graph, kind, router < last ? router : last);
    edge_routers high = barred_by(graph, kind, router < last ? last : router);

    if (high.first < low.first + low.count) /* Both ends are in one group. */
        high.count = 0;
    const uint32_t vias = graph->shape.edge_routers - low.count - high.count;
    const uint32_t each = (uint32_t)dfp_min(graph->most_paths, MOST_PATHS_A_VIA);

    if (router == last || !vias)
        return false;
    uint32_t edge = dfp_draw_below(&draw, vias);

    edge += edge >= low.first ? low.count : 0;
    edge += edge >= high.first ? high.count : 0;
    const uint32_t via = graph->router_of[graph->router_starts[edge]];
    const uint64_t offset = dfp_hash_pair((uint64_t)router << 32 | last, via);
    const uint64_t spacing = dfp_draw_below(&draw, each) * (UINT64_MAX / each);
    uint64_t out = offset + spacing, back = dfp_hash(offset) + spacing;

    at->via = via + 1;
    at->lane = dfp_draw_below(&out, dfp_graph_way_to(graph, router, via).paths);
    at->next_lane = dfp_draw_below(&back, dfp_graph_way_to(graph, via, last).paths);
    *choices = (uint64_t)vias * each;
    return true;
}

bool dfp_graph_path(const void *self, dfp_path_kind kind, uint32_t router, uint32_t destination, uint64_t draw,
                    dfp_path *path)
{
    const dfp_graph_topology *graph = self;
    const dfp_graph_router *routers = graph->routers.items;
    const uint32_t last = graph->router_of[destination];
    position at = {router};

    if (kind == DFP_MINIMAL) {
        path->choices = dfp_graph_way_to(graph, router, last).paths;
        at.lane = dfp_draw_below(&draw, (uint32_t)path->choices);
    } else if (!draw_detour(graph, kind, router, last, draw, &at, &path->choices)) {
        return false;
    }
    store(&path->route, &at);
    uint32_t from = router;
    uint32_t port = router == last ? destination - routers[router].first_endpoint : step(graph, last, &at);

    store(&path->onward, &at);
    path->exit_router = router;
    path->exit_port = path->first_port = (uint16_t)port;
    while (routers[at.router].group == routers[router].group) {
        if (has_arrived(last, &at))
            return true;
        from = at.router;
        port = step(graph, last, &at);
    }
    path->exit_router = from;
    path->exit_port = (uint16_t)port;
    return true;
}
