/* Deadlock-free single-source shortest-path routing (Domke, Hoefler and Nagel 2011). Each destination in turn gets the
 * tree of the lightest paths, and each link gains in weight the routes that it gains. The routes are then dealt to
 * lanes.
 *
 * The paper starts each link with a weight so large that no path takes an extra hop. Here only shortest paths are
 * weighed, which needs no heap. */
#include "elements/routing/computed/layers.h"

enum { GROWTH = 16 };

typedef struct {
    dfp_tables tables;
    int64_t most_lanes;
} dfsssp;

static const dfp_param params[] = {
    {"max_lanes", DFP_INTEGER, offsetof(dfsssp, most_lanes), "8",
     "The most lanes (VC classes) that the routes may need. InfiniBand switches usually have 8.", .min = "1",
     .max = "16"},
    DFP_TABLE_PARAMS,
    {0},
};

static void choose_lightest(const dfp_fabric *fabric, const dfp_ways *ways, uint32_t endpoints, uint64_t *loads,
                            uint32_t *chosen)
{
    uint64_t *weights = DFP_NEW(uint64_t, fabric->routers); /* Of each router's path. */
    uint32_t *senders = DFP_NEW(uint32_t, fabric->routers); /* Whose routes pass each router. */

    for (uint32_t i = 1; i < ways->reached; i++) {
        const uint32_t router = ways->order[i];

        weights[router] = UINT64_MAX;
        for (uint32_t way = ways->first[i]; way < ways->first[i + 1]; way++) {
            const uint32_t link = ways->links[way];
            const uint64_t weight = loads[link] + weights[fabric->links[link].to];

            if (weight < weights[router]) {
                weights[router] = weight;
                chosen[router] = link;
            }
        }
    }
    for (uint32_t i = ways->reached; --i;) {
        const uint32_t router = ways->order[i], sending = senders[router] + fabric->endpoints[router];

        loads[chosen[router]] += (uint64_t)sending * endpoints;
        senders[fabric->links[chosen[router]].to] += sending;
    }
    free(weights);
    free(senders);
}

static bool fill_and_layer(dfsssp *config, uint32_t trees, dfp_error *error)
{
    dfp_tables *tables = &config->tables;

    if (!dfp_tables_fill(tables, (dfp_table_rule){dfp_ways_shortest, choose_lightest}, trees, error))
        return false;
    if (dfp_tables_layer(tables, dfp_tables_can_move_routes(tables) ? (uint32_t)config->most_lanes : 1))
        return true;
    if (dfp_tables_can_move_routes(tables))
        return DFP_REFUSE(error, "routing.max_lanes",
                          "dfsssp routing needs more than %d lane%s here to be free of deadlock; updown needs one, and "
                          "ecmp takes shortest paths with VCs that change on the way",
                          (int)config->most_lanes, dfp_plural((uint64_t)config->most_lanes));
    return DFP_REFUSE(error, tables->trees_wanted == DFP_UNSET ? "routing.algorithm" : "routing.trees",
                      "the network is too large for dfsssp routing, which breaks cycles only among 2^23 pairs of a "
                      "router and a tree; here are %u routers and %u trees. updown and ecmp have no such limit",
                      tables->fabric.routers, tables->trees);
}

/* Where no cycle can be broken, the first trees mostly show one, which spares the work for the others. */
static bool compute(dfsssp *config, size_t budget, dfp_error *error)
{
    dfp_tables *tables = &config->tables;

    if (!dfp_tables_lay_out(tables, budget, error))
        return false;
    for (uint32_t parts = dfp_tables_can_move_routes(tables) ? 1 : GROWTH * GROWTH; parts; parts /= GROWTH)
        if (!fill_and_layer(config, tables->trees / parts, error))
            return false;
    return true;
}

static bool prepare(void *self, const dfp_model *model, dfp_routing_needs *needs, dfp_text *notices, dfp_error *error)
{
    dfsssp *config = self;
    dfp_tables *tables = &config->tables;

    if (!dfp_fabric_build(&tables->fabric, model, error))
        return false;
    if (dfp_fabric_turns(&tables->fabric) > DFP_MOST_LAYERED_TURNS)
        return DFP_REFUSE(error, "routing.algorithm",
                          "the network is too large for dfsssp routing, which takes 2^27 pairs of a router's links; "
                          "here are %zu. updown and ecmp have no such limit",
                          dfp_fabric_turns(&tables->fabric));
    if (!compute(config, DFP_MOST_LAYERED_ENTRIES, error))
        return false;
    /* Routes without cycles, such as a fat tree's, need no layering, and so can have the whole budget. More trees may
     * still close a cycle, and then the fewer must do. */
    if (tables->lanes == 1 && tables->trees_wanted == DFP_UNSET && tables->trees < model->shape.endpoints &&
        !compute(config, DFP_TABLE_BUDGET, &(dfp_error){0}) && !compute(config, DFP_MOST_LAYERED_ENTRIES, error))
        return false;
    dfp_tables_declare(tables, model, needs, notices);
    return true;
}

const dfp_routing dfp_routing_dfsssp = {
    .element = {"routing", "dfsssp", "Tables of shortest paths, balanced over the network, on lanes without cycles.",
                params, sizeof(dfsssp)},
    DFP_TABLE_OPERATIONS,
    .prepare = prepare,
};
