/* Breadth-first searches from 64 targets at a time, each of which has one bit of a word. One pass over a router's
 * cables then serves all the targets that are equally far from it. */
#include "elements/topology/graph/graph_table.h"

#include "core/params/quantity.h"

enum { TARGETS = 64 };

/* What the searches keep for a router. */
typedef struct {
    uint64_t reached;
    uint64_t at_distance[2]; /* By the distance's lowest bit: the targets at the present one, and at the one before. */
    /* By target: the most rises of the VC class on the way, by whether a packet has come from a higher-numbered router.
     */
    uint8_t rises[TARGETS][2];
    uint16_t paths[TARGETS]; /* They repeat those of the table in less of the cache. */
} router_state;

typedef struct {
    dfp_graph_topology *graph;
    uint32_t first_edge; /* The first target's. */
    router_state *states;
    uint16_t *levels[2]; /* Likewise by distance: the routers that have a target there. */
} search;

/* The sum of one router's cables that lead nearer to one target. */
typedef struct {
    uint64_t list;
    uint32_t paths;
    uint16_t last_cable;
    uint8_t rises[2]; /* The most beyond a higher-numbered neighbour, plus one; and beyond a lower-numbered one. */
} tally;

static dfp_graph_way *ways_from(const search *from, uint32_t router)
{
    return dfp_graph_ways_from(from->graph, router) + from->first_edge;
}

/* Adds each of a router's cables to the sums of the targets to which it leads nearer. */
static void add_cables(const search *from, uint32_t router, uint32_t distance, tally *sums)
{
    const dfp_graph_router *at = &from->graph->routers.items[router];
    const dfp_graph_end *ends = from->graph->ends + at->first_end;
    const uint64_t targets = from->states[router].at_distance[distance & 1];

    for (uint32_t cable = 0, cables = at[1].first_end - at->first_end; cable < cables; cable++) {
        const router_state *beyond = &from->states[ends[cable].router];
        const bool falls = ends[cable].router < router;
        const uint64_t repeated = dfp_graph_repeated((uint8_t)cable);

        for (uint64_t left = targets & beyond->at_distance[~distance & 1]; left; left &= left - 1) {
            const int target = __builtin_ctzll(left);
            tally *sum = &sums[target];

            sum->list ^= (sum->list ^ repeated) & UINT64_MAX << 8 * dfp_min(sum->paths, DFP_GRAPH_LISTED_PATHS);
            sum->paths += beyond->paths[target];
            sum->last_cable = (uint16_t)cable;
            sum->rises[falls] = (uint8_t)dfp_max(sum->rises[falls], beyond->rises[target][falls] + !falls);
        }
    }
}

/* The paths to a target that start on a cable of a router at a distance from it. */
static uint32_t paths_on(const search *from, uint32_t router, uint32_t cable, uint32_t distance, int target)
{
    const dfp_graph_topology *graph = from->graph;
    const router_state *beyond = &from->states[graph->ends[graph->routers.items[router].first_end + cable].router];

    return beyond->at_distance[~distance & 1] >> target & 1 ? beyond->paths[target] : 0;
}

static dfp_graph_way way_of(const search *from, uint32_t router, uint32_t distance, int target, const tally *sum)
{
    const bool fits_list = sum->last_cable <= UINT8_MAX;

    if (sum->paths >= DFP_MAX_LANES)
        return (dfp_graph_way){DFP_MAX_LANES, DFP_GRAPH_UNLISTED, distance};
    if (sum->paths > DFP_GRAPH_LISTED_PATHS || !fits_list) {
        const uint32_t each = paths_on(from, router, sum->last_cable, distance, target);
        uint32_t first = sum->last_cable, found = each;

        for (; first && paths_on(from, router, first - 1, distance, target) == each; first--)
            found += each;
        if (found == sum->paths)
            return (dfp_graph_way){sum->paths, DFP_GRAPH_EVEN, distance, first | each << 16};
    }
    return (dfp_graph_way){sum->paths, fits_list ? DFP_GRAPH_LISTED : DFP_GRAPH_UNLISTED, distance, sum->list};
}

/* Works out a router's ways to the targets at a distance, from those of its nearer neighbours. */
static void find_ways(const search *from, uint32_t router, uint32_t distance)
{
    dfp_graph_topology *graph = from->graph;
    router_state *state = &from->states[router];
    const uint64_t targets = state->at_distance[distance & 1];
    dfp_graph_way *ways = ways_from(from, router);
    int64_t most_paths = graph->most_paths, most_rises = graph->most_rises;
    tally sums[TARGETS];

    for (uint64_t left = targets; left; left &= left - 1) {
        sums[__builtin_ctzll(left)] = (tally){0};
        __builtin_prefetch(ways + __builtin_ctzll(left), 1);
    }
    add_cables(from, router, distance, sums);
    for (uint64_t left = targets; left; left &= left - 1) {
        const int target = __builtin_ctzll(left);
        const tally *sum = &sums[target];

        ways[target] = way_of(from, router, distance, target, sum);
        state->paths[target] = (uint16_t)dfp_min(sum->paths, DFP_MAX_LANES);
        state->rises[target][0] = (uint8_t)dfp_max(sum->rises[0] - 1, sum->rises[1]);
        state->rises[target][1] = (uint8_t)dfp_max(sum->rises[0], sum->rises[1]);
        most_paths = dfp_max(most_paths, state->paths[target]);
        most_rises = dfp_max(most_rises, state->rises[target][0]);
    }
    if (graph->routers.items[router].endpoints) {
        graph->diameter = (uint32_t)dfp_max(graph->diameter, distance);
        graph->most_paths = (uint32_t)most_paths;
        graph->most_rises = (uint32_t)most_rises;
    }
}

/* Makes the level at a distance from the `count` routers of the one before, and returns its size. */
static size_t advance(const search *from, size_t count, uint32_t distance)
{
    const dfp_graph_topology *graph = from->graph;
    const uint32_t now = distance & 1, before = !now;
    size_t found = 0;

    for (size_t i = 0; i < count; i++) {
        const uint32_t router = from->levels[before][i];
        const dfp_graph_router *at = &graph->routers.items[router];
        const uint64_t targets = from->states[router].at_distance[before];

        for (uint32_t end = at->first_end; end < at[1].first_end; end++) {
            router_state *next = &from->states[graph->ends[end].router];
            const uint64_t fresh = targets & ~next->reached;

            from->levels[now][found] = graph->ends[end].router;
            found += (fresh != 0) & !next->at_distance[now];
            next->at_distance[now] |= fresh;
            next->reached |= fresh;
        }
    }
    return found;
}

static uint32_t router_of_edge(const dfp_graph_topology *graph, uint32_t edge)
{
    return graph->router_of[graph->router_starts[edge]];
}

static bool refuse_distance(const search *from, uint32_t router, uint32_t distance, dfp_error *error)
{
    const dfp_graph_topology *graph = from->graph;
    const uint64_t targets = from->states[router].at_distance[distance & 1];
    const uint32_t target = router_of_edge(graph, from->first_edge + (uint32_t)__builtin_ctzll(targets));

    if (graph->labels)
        return DFP_REFUSE(error, "topology.file", "the routers \"%s\" and \"%s\" are %u hops apart; the limit is %d",
                          dfp_format_excerpt(graph->labels[target]).chars,
                          dfp_format_excerpt(graph->labels[router]).chars, distance, DFP_GRAPH_MOST_HOPS);
    return DFP_REFUSE(error, "topology", "routers %u and %u are %u hops apart; the limit is %d", target, router,
                      distance, DFP_GRAPH_MOST_HOPS);
}

static bool run_search(const search *from, dfp_error *error)
{
    const dfp_graph_topology *graph = from->graph;
    size_t count = (size_t)dfp_min(graph->shape.edge_routers - from->first_edge, TARGETS);

    memset(from->states, 0, graph->shape.routers * sizeof *from->states);
    for (uint32_t target = 0; target < count; target++) {
        const uint32_t router = router_of_edge(graph, from->first_edge + target);

        from->levels[0][target] = (uint16_t)router;
        from->states[router].reached = from->states[router].at_distance[0] = UINT64_C(1) << target;
        from->states[router].paths[target] = 1;
        ways_from(from, router)[target] = (dfp_graph_way){.paths = 1};
    }
    for (uint32_t distance = 1; count; distance++) {
        const size_t found = advance(from, count, distance);
        const uint32_t now = distance & 1;

        if (found && distance > DFP_GRAPH_MOST_HOPS)
            return refuse_distance(from, from->levels[now][0], distance, error);
        for (size_t i = 0; i < found; i++)
            find_ways(from, from->levels[now][i], distance);
        for (size_t i = 0; i < count; i++)
            from->states[from->levels[!now][i]].at_distance[!now] = 0;
        count = found;
    }
    for (uint32_t router = 0; router < graph->shape.routers; router++)
        if (!(from->states[router].reached & 1))
            return DFP_REFUSE(error, "topology",
                              "the network is not connected: no cables lead from router %u to router %u",
                              router_of_edge(graph, from->first_edge), router);
    return true;
}

bool dfp_graph_find_paths(dfp_graph_topology *graph, dfp_error *error)
{
    const size_t routers = graph->shape.routers;
    /* `advance` writes one place beyond a level's end. */
    search from = {
        graph, 0, DFP_NEW(router_state, routers), {DFP_NEW(uint16_t, routers + 1), DFP_NEW(uint16_t, routers + 1)}};
    bool ok = true;

    graph->ways = dfp_alloc_block(routers * graph->shape.edge_routers * sizeof *graph->ways);
    graph->most_paths = 1;
    for (; ok && from.first_edge < graph->shape.edge_routers; from.first_edge += TARGETS)
        ok = run_search(&from, error);
    free(from.states);
    free(from.levels[0]);
    free(from.levels[1]);
    return ok;
}
