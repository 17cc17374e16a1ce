#include "elements/routing/computed/tables.h"

#include "core/params/quantity.h"

#define MOST_ENTRIES 0x1p29

void dfp_ways_shortest(const void *self, const dfp_fabric *fabric, uint32_t target, dfp_ways *ways)
{
    const uint16_t *distances = ways->distances;
    uint32_t count = 0;

    (void)self;
    ways->reached = dfp_fabric_search(fabric, target, ways->distances, ways->order);
    for (uint32_t i = 0; i < ways->reached; i++) {
        const uint32_t router = ways->order[i], end = fabric->first_link[router + 1];

        for (uint32_t link = fabric->first_link[router]; link < end; link++) {
            ways->links[count] = link;
            count += distances[fabric->links[link].to] < distances[router];
        }
        ways->first[i + 1] = count;
    }
}

void dfp_ways_least_used(const dfp_fabric *fabric, const dfp_ways *ways, uint32_t endpoints, uint64_t *loads,
                         uint32_t *chosen)
{
    (void)fabric;
    for (uint32_t i = 1; i < ways->reached; i++) {
        const uint32_t *own = ways->links + ways->first[i], count = ways->first[i + 1] - ways->first[i];
        uint64_t least = UINT64_MAX; /* A load, and below it the way's position. */

        for (uint32_t way = 0; way < count; way++) {
            const uint64_t key = loads[own[way]] * DFP_MAX_LANES + way;

            least = key < least ? key : least;
        }
        const uint32_t best = own[least % DFP_MAX_LANES];

        loads[best] += endpoints;
        chosen[ways->order[i]] = best;
    }
}

/* Routers that break ties alike send all of a tree's traffic down one link. That is ideal for one endpoint, and a
 * bottleneck for several, so for shared trees each router has its ways in an order of its own. */
static void shuffle_ways(dfp_ways *ways)
{
    for (uint32_t i = 1; i < ways->reached; i++) {
        uint32_t *own = ways->links + ways->first[i];
        uint64_t draw = dfp_hash_pair(ways->order[0], ways->order[i]);

        for (uint32_t left = ways->first[i + 1] - ways->first[i]; left > 1; left--) {
            const uint32_t drawn = dfp_draw_below(&draw, left), link = own[drawn];

            own[drawn] = own[left - 1];
            own[left - 1] = link;
            if (left % 4 == 0)
                draw = dfp_hash(draw + left);
        }
    }
}

static size_t entries_with(const dfp_fabric *fabric, uint32_t most_trees)
{
    size_t trees = 0;

    for (uint32_t router = 0; router < fabric->routers; router++)
        trees += (size_t)dfp_min(fabric->endpoints[router], most_trees);
    return trees * fabric->routers;
}

bool dfp_tables_lay_out(dfp_tables *tables, size_t budget, dfp_error *error)
{
    const dfp_fabric *fabric = &tables->fabric;
    uint32_t most = 1;

    for (uint32_t router = 0; router < fabric->routers; router++)
        most = (uint32_t)dfp_max(most, fabric->endpoints[router]);
    most = (uint32_t)dfp_min(most, dfp_given_or(tables->trees_wanted, most));
    while (tables->trees_wanted == DFP_UNSET && most > 1 && entries_with(fabric, most) > budget)
        most--;
    if ((double)entries_with(fabric, most) > MOST_ENTRIES)
        return DFP_REFUSE(error, "routing.trees", "the tables would take %s, and the limit is 1 GiB",
                          dfp_format_size((int64_t)(entries_with(fabric, most) * sizeof *tables->entries)).chars);
    free(tables->first_tree);
    free(tables->entries);
    tables->first_tree = DFP_NEW(uint32_t, fabric->routers + 1);
    for (uint32_t router = 0; router < fabric->routers; router++)
        tables->first_tree[router + 1] =
            tables->first_tree[router] + (uint32_t)dfp_min(fabric->endpoints[router], most);
    tables->most_trees = most;
    tables->trees = tables->first_tree[fabric->routers];
    const size_t bytes = entries_with(fabric, most) * sizeof *tables->entries;

    tables->entries = memset(dfp_alloc_block(bytes), 0, bytes);
    return true;
}

/* Fills the trees of the router from which the ways were found. */
static void fill_trees(dfp_tables *tables, dfp_table_rule rule, dfp_ways *ways, uint64_t *loads, uint32_t *chosen)
{
    const dfp_fabric *fabric = &tables->fabric;
    const uint32_t target = ways->order[0], endpoints = fabric->endpoints[target];
    const uint32_t first = tables->first_tree[target], trees = tables->first_tree[target + 1] - first;

    if (trees < endpoints || tables->scatters)
        shuffle_ways(ways);
    for (uint32_t tree = 0; tree < trees; tree++)
        rule.choose(fabric, ways, (endpoints - tree + trees - 1) / trees, loads,
                    chosen + (size_t)tree * fabric->routers);
    for (uint32_t router = 0; router < fabric->routers; router++)
        for (uint32_t tree = 0; router != target && ways->distances[router] != DFP_FAR && tree < trees; tree++)
            *dfp_tables_entry(tables, router, first + tree) =
                (uint16_t)(chosen[(size_t)tree * fabric->routers + router] - fabric->first_link[router]);
    for (uint32_t router = 0; router < fabric->routers; router++)
        if (fabric->endpoints[router])
            tables->longest = (uint32_t)dfp_max(tables->longest, ways->distances[router]);
    tables->filled = first + trees;
}

bool dfp_tables_fill(dfp_tables *tables, dfp_table_rule rule, uint32_t trees, dfp_error *error)
{
    const dfp_fabric *fabric = &tables->fabric;
    const size_t routers = fabric->routers, links = dfp_fabric_links(fabric);
    dfp_ways ways = {0, DFP_NEW(uint32_t, routers), DFP_NEW(uint16_t, routers), DFP_NEW(uint32_t, routers + 1),
                     DFP_NEW(uint32_t, links + 1)};
    uint64_t *loads = DFP_NEW(uint64_t, links);
    uint32_t *chosen = DFP_NEW(uint32_t, routers * tables->most_trees);

    tables->lanes = 1;
    tables->longest = tables->filled = 0;
    for (uint32_t target = 0; tables->filled < trees && tables->longest <= UINT8_MAX; target++)
        if (fabric->endpoints[target]) {
            rule.find_ways(tables, fabric, target, &ways);
            fill_trees(tables, rule, &ways, loads, chosen);
        }
    free(ways.order);
    free(ways.distances);
    free(ways.first);
    free(ways.links);
    free(loads);
    free(chosen);
    return tables->longest <= UINT8_MAX ||
           DFP_REFUSE(error, "routing.algorithm",
                      "a route has %u hops here, and the limit is %d; minimal routing takes shorter ones",
                      tables->longest, UINT8_MAX);
}

void dfp_tables_declare(const dfp_tables *tables, const dfp_model *model, dfp_routing_needs *needs, dfp_text *notices)
{
    const dfp_fabric *fabric = &tables->fabric;

    needs->vc_classes = tables->lanes;
    needs->max_hops = tables->longest;
    needs->via = DFP_MINIMAL;
    needs->ignores_source = true;
    needs->memo_bytes = (size_t)tables->trees * fabric->routers * sizeof *tables->entries;
    needs->computed_outcomes = (double)tables->trees * fabric->routers;
    if (tables->trees_wanted == DFP_UNSET && tables->trees < model->shape.endpoints)
        dfp_notice(notices,
                   "routing.trees: to bound the tables, a router's up to %u endpoints share %u tree%s of routes, which "
                   "balances the links less finely",
                   model->shape.endpoints_per_router, tables->most_trees, dfp_plural(tables->most_trees));
}

void dfp_tables_release(void *self)
{
    dfp_tables *tables = self;

    dfp_fabric_free(&tables->fabric);
    free(tables->first_tree);
    free(tables->entries);
}

/* The route holds the lane in `stage`. */
static dfp_hop forward(const dfp_tables *tables, const dfp_model *model, uint32_t router, dfp_packet *packet)
{
    const dfp_home *home = &tables->fabric.homes[packet->destination];
    const uint32_t tree = dfp_tables_tree(tables, packet->destination);

    if (!packet->hops)
        dfp_route_store(&packet->route, 0, 0, 0, *dfp_tables_entry(tables, router, tree) >> DFP_LANE_SHIFT, 0);
    return (dfp_hop){router == home->router ? dfp_fabric_exit(&tables->fabric, model, packet)
                                            : tables->fabric.links[dfp_tables_link(tables, router, tree)].port,
                     packet->route.stage};
}

dfp_hop dfp_tables_route(const void *self, const dfp_view *view, dfp_packet *packet)
{
    return forward(self, dfp_view_model(view), dfp_view_router(view)->id, packet);
}

void dfp_tables_outcomes(const void *self, const dfp_model *model, uint32_t router, uint32_t in_port,
                         const dfp_packet *packet, dfp_outcome_visitor visit, void *context)
{
    dfp_packet leaving = *packet;
    const dfp_hop hop = forward(self, model, router, &leaving);

    (void)in_port;
    visit(context, &leaving, hop, false);
}

uint32_t dfp_tables_list_route(const void *self, uint32_t router, uint32_t destination,
                               dfp_router_port links[UINT8_MAX])
{
    const dfp_tables *tables = self;
    const uint32_t tree = dfp_tables_tree(tables, destination), last = tables->fabric.homes[destination].router;
    uint32_t hops = 0;

    while (router != last) {
        const dfp_fabric_link *link = &tables->fabric.links[dfp_tables_link(tables, router, tree)];

        links[hops++] = (dfp_router_port){router, link->port};
        router = link->to;
    }
    return hops;
}

/* A router's entry in one tree. The tables keep these far apart, so they are copied together before a tree is walked.
 */
typedef struct {
    uint16_t to, port, lane;
    uint16_t seen; /* A bit for each lane on which a route has passed. */
} branch;

/* Routes that have met on a lane share the rest of their way. */
static void show_tree(const dfp_fabric *fabric, uint32_t target, branch *tree, dfp_turn_visitor visit, void *context)
{
    tree[target].seen = UINT16_MAX;
    for (uint32_t start = 0; start < fabric->routers; start++) {
        const uint32_t lane = tree[start].lane;

        for (uint32_t router = start; fabric->endpoints[start] && !(tree[router].seen >> lane & 1);) {
            const dfp_router_port from = {router, tree[router].port};

            tree[router].seen |= (uint16_t)(1U << lane);
            router = tree[router].to;
            if (router != target)
                visit(context, lane, from, tree[router].port);
        }
    }
}

void dfp_tables_turns(const void *self, dfp_turn_visitor visit, void *context)
{
    const dfp_tables *tables = self;
    const dfp_fabric *fabric = &tables->fabric;
    branch *branches = DFP_NEW(branch, fabric->routers);

    for (uint32_t target = 0; target < fabric->routers; target++)
        for (uint32_t tree = tables->first_tree[target]; tree < tables->first_tree[target + 1]; tree++) {
            for (uint32_t router = 0; router < fabric->routers; router++) {
                const dfp_fabric_link *link = &fabric->links[dfp_tables_link(tables, router, tree)];

                branches[router] =
                    (branch){(uint16_t)link->to, link->port, *dfp_tables_entry(tables, router, tree) >> DFP_LANE_SHIFT};
            }
            show_tree(fabric, target, branches, visit, context);
        }
    free(branches);
}
