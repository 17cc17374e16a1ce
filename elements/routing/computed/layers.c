#include "elements/routing/computed/layers.h"

enum { TREES_AT_ONCE = 32 };
enum { UNSEEN, ON_TRAIL, CLEAR }; /* No cycle can be reached from a link that is clear. */

/* The dependency graph of one lane. A link has a dependency for each link of the router that it leads to. */
typedef struct {
    dfp_tables *tables;
    const dfp_fabric *fabric;
    uint32_t lane;
    bool may_move;
    size_t *first;    /* By link, and one more: where its dependencies start. */
    uint32_t *routes; /* By dependency: how many of the lane's routes make it. */

    /* A depth-first search. By link: its state, and the dependency that it has come to. */
    uint8_t *states;
    uint16_t *cursors;
    uint32_t *trail;
    uint32_t *pending; /* Routers. */
} layer;

static bool starts_on_lane(const layer *graph, uint32_t router, uint32_t tree)
{
    return graph->fabric->endpoints[router] &&
           *dfp_tables_entry(graph->tables, router, tree) >> DFP_LANE_SHIFT == graph->lane;
}

/* Adds one to, or takes one from, each dependency of a route. */
static void count_route(const layer *graph, uint32_t router, uint32_t tree, int change)
{
    const dfp_fabric *fabric = graph->fabric;

    for (uint32_t link = dfp_tables_link(graph->tables, router, tree);
         !dfp_tables_end_at(graph->tables, router = fabric->links[link].to, tree);) {
        const uint32_t next = dfp_tables_link(graph->tables, router, tree);

        graph->routes[graph->first[link] + next - fabric->first_link[router]] += (uint32_t)change;
        link = next;
    }
}

/* Returns whether the lane has any routes. */
static bool count_routes(const layer *graph)
{
    bool has_any = false;

    memset(graph->routes, 0, graph->first[dfp_fabric_links(graph->fabric)] * sizeof *graph->routes);
    for (uint32_t router = 0; router < graph->fabric->routers; router++)
        for (uint32_t tree = 0; graph->fabric->endpoints[router] && tree < graph->tables->filled; tree++)
            if (starts_on_lane(graph, router, tree) && !dfp_tables_end_at(graph->tables, router, tree)) {
                count_route(graph, router, tree, 1);
                has_any = true;
            }
    return has_any;
}

/* Moves the lane's routes in a tree that start at a router, or pass it. */
static void move_branch(const layer *graph, uint32_t top, uint32_t tree)
{
    const dfp_fabric *fabric = graph->fabric;
    uint32_t count = 0;

    for (graph->pending[count++] = top; count;) {
        const uint32_t router = graph->pending[--count];

        if (starts_on_lane(graph, router, tree)) {
            count_route(graph, router, tree, -1);
            *dfp_tables_entry(graph->tables, router, tree) += 1U << DFP_LANE_SHIFT;
        }
        for (uint32_t link = fabric->first_link[router]; link < fabric->first_link[router + 1]; link++) {
            const dfp_fabric_link *out = &fabric->links[link];

            if (dfp_tables_link(graph->tables, out->to, tree) == out->back &&
                !dfp_tables_end_at(graph->tables, out->to, tree))
                graph->pending[count++] = out->to;
        }
    }
}

/* Of the dependency that the search has come to at a link. */
static uint32_t routes_at(const layer *graph, uint32_t link)
{
    return graph->routes[graph->first[link] + graph->cursors[link]];
}

/* Two routers' rows of the tables, and a link of each. */
typedef struct {
    const uint16_t *rows[2];
    uint16_t links[2];
} turn;

static bool takes_turn(const turn *wanted, size_t tree)
{
    return !(((wanted->rows[0][tree] ^ wanted->links[0]) | (wanted->rows[1][tree] ^ wanted->links[1])) &
             ((1U << DFP_LANE_SHIFT) - 1));
}

/* The first tree from this one on that takes the turn. There is one. Runs of a fixed length compile to vector code. */
static uint32_t find_tree(const turn *wanted, size_t tree, size_t trees)
{
    for (; tree + TREES_AT_ONCE <= trees; tree += TREES_AT_ONCE) {
        uint16_t found = 0;

        for (size_t i = 0; i < TREES_AT_ONCE; i++)
            found += takes_turn(wanted, tree + i);
        if (found)
            break;
    }
    while (!takes_turn(wanted, tree))
        tree++;
    return (uint32_t)tree;
}

static void remove_dependency(const layer *graph, uint32_t link)
{
    const dfp_fabric *fabric = graph->fabric;
    const uint32_t middle = fabric->links[link].to, before = fabric->links[fabric->links[link].back].to;
    const turn wanted = {{dfp_tables_entry(graph->tables, before, 0), dfp_tables_entry(graph->tables, middle, 0)},
                         {(uint16_t)(link - fabric->first_link[before]), graph->cursors[link]}};

    for (uint32_t tree = 0; routes_at(graph, link); tree++) {
        tree = find_tree(&wanted, tree, graph->tables->trees);
        if (!dfp_tables_end_at(graph->tables, before, tree) && !dfp_tables_end_at(graph->tables, middle, tree))
            move_branch(graph, before, tree);
    }
}

/* The top of the trail depends on `start`, which is on it. Breaks that cycle, unless earlier moves have, and returns
 * the length of the trail that is left. The links that leave it keep their cursors, since all before are clear. */
static uint32_t break_cycle(const layer *graph, uint32_t start, uint32_t depth)
{
    uint32_t weakest = depth - 1;

    for (uint32_t place = depth - 1; graph->trail[place] != start;)
        if (routes_at(graph, graph->trail[--place]) < routes_at(graph, graph->trail[weakest]))
            weakest = place;
    remove_dependency(graph, graph->trail[weakest]);
    while (depth > weakest + 1)
        graph->states[graph->trail[--depth]] = UNSEEN;
    return depth;
}

/* False if it meets a cycle, and routes may not move. */
static bool clear_from(const layer *graph, uint32_t root)
{
    const dfp_fabric *fabric = graph->fabric;
    uint32_t depth = 1;

    graph->states[graph->trail[0] = root] = ON_TRAIL;
    while (depth) {
        const uint32_t link = graph->trail[depth - 1], router = fabric->links[link].to;
        const uint32_t next = fabric->first_link[router] + graph->cursors[link];

        if (next == fabric->first_link[router + 1])
            graph->states[graph->trail[--depth]] = CLEAR;
        else if (!routes_at(graph, link) || graph->states[next] == CLEAR)
            graph->cursors[link]++;
        else if (graph->states[next] == UNSEEN)
            graph->states[graph->trail[depth++] = next] = ON_TRAIL;
        else if (graph->may_move)
            depth = break_cycle(graph, next, depth);
        else
            return false;
    }
    return true;
}

static bool clear_lane(const layer *graph)
{
    const uint32_t links = dfp_fabric_links(graph->fabric);

    memset(graph->states, UNSEEN, links * sizeof *graph->states);
    memset(graph->cursors, 0, links * sizeof *graph->cursors);
    for (uint32_t root = 0; root < links; root++)
        if (graph->states[root] == UNSEEN && !clear_from(graph, root))
            return false;
    return true;
}

static bool clear_lanes(layer *graph, uint32_t most_lanes)
{
    for (; count_routes(graph); graph->lane++) {
        graph->tables->lanes = graph->lane + 1;
        graph->may_move = graph->lane + 1 < most_lanes;
        if (!clear_lane(graph))
            return false;
    }
    return true;
}

static size_t turns_after(const dfp_fabric *fabric, uint32_t link)
{
    const uint32_t *first = fabric->first_link + fabric->links[link].to;

    return first[1] - first[0];
}

size_t dfp_fabric_turns(const dfp_fabric *fabric)
{
    size_t turns = 0;

    for (uint32_t link = 0; link < dfp_fabric_links(fabric); link++)
        turns += turns_after(fabric, link);
    return turns;
}

bool dfp_tables_layer(dfp_tables *tables, uint32_t most_lanes)
{
    const dfp_fabric *fabric = &tables->fabric;
    const uint32_t links = dfp_fabric_links(fabric);
    layer graph = {tables,
                   fabric,
                   .first = DFP_NEW(size_t, links + 1),
                   .routes = DFP_NEW(uint32_t, dfp_fabric_turns(fabric)),
                   .states = DFP_NEW(uint8_t, links),
                   .cursors = DFP_NEW(uint16_t, links),
                   .trail = DFP_NEW(uint32_t, links),
                   .pending = DFP_NEW(uint32_t, fabric->routers)};

    for (uint32_t link = 0; link < links; link++)
        graph.first[link + 1] = graph.first[link] + turns_after(fabric, link);
    const bool ok = clear_lanes(&graph, most_lanes);

    free(graph.first);
    free(graph.routes);
    free(graph.states);
    free(graph.cursors);
    free(graph.trail);
    free(graph.pending);
    return ok;
}
