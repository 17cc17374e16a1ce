/* Min-hop, OpenSM's default engine. For each destination in turn, a router takes the one of its links on a shortest
 * path that has the fewest destinations so far. It has one lane, and so can deadlock wherever such paths form a cycle.
 */
#include "elements/routing/computed/tables.h"

static const dfp_param params[] = {DFP_TABLE_PARAMS, {0}};

static bool prepare(void *self, const dfp_model *model, dfp_routing_needs *needs, dfp_text *notices, dfp_error *error)
{
    dfp_tables *tables = self;

    if (!dfp_fabric_build(&tables->fabric, model, error) || !dfp_tables_lay_out(tables, DFP_TABLE_BUDGET, error) ||
        !dfp_tables_fill(tables, (dfp_table_rule){dfp_ways_shortest, dfp_ways_least_used}, tables->trees, error))
        return false;
    dfp_tables_declare(tables, model, needs, notices);
    return true;
}

const dfp_routing dfp_routing_minhop = {
    .element = {"routing", "minhop", "Tables of shortest paths, balanced at each router, on one VC. It may deadlock.",
                params, sizeof(dfp_tables)},
    DFP_TABLE_OPERATIONS,
    .prepare = prepare,
};
