/* Up/down routing. Routers are ranked by their distance from a root, and then by their numbers. No route goes up after
 * it has gone down, so one lane cannot deadlock. Links are balanced as in min-hop. */
#include "core/params/quantity.h"
#include "elements/routing/computed/tables.h"

typedef struct {
    uint32_t link, to;
} step;

typedef struct {
    dfp_tables tables;
    const char *root;

    step *steps;          /* Each router's links: those that lead up, and then the others. */
    uint32_t *first_down; /* By router: where the others start. */
    bool *descends;       /* By router, for the present destination: its routes only go down. */
} updown;

static const dfp_param params[] = {
    {"root", DFP_STRING, offsetof(updown, root), "auto",
     "The router at the top: its number, or its ID or name in braces. With auto: that of endpoint 0, which leaves a "
     "fat tree all its shortest paths.",
     .word = "auto"},
    DFP_TABLE_PARAMS,
    {0},
};

static bool find_root(const char *text, const dfp_model *model, uint32_t *root, dfp_error *error)
{
    const size_t length = strlen(text);
    uint64_t number = 0;

    if (length > 1 && text[0] == '{' && text[length - 1] == '}')
        return dfp_find_router(model, text + 1, length - 2, root, error) ||
               DFP_REFUSE(error, "routing.root", "%s", error->message);
    if (!length || dfp_quantity_scan_whole(text, &number) != length || number >= model->shape.routers)
        return DFP_REFUSE(error, "routing.root",
                          "expected a router's number, from 0 to %u, or its ID or name in braces, not \"%s\"",
                          model->shape.routers - 1, dfp_format_excerpt(text).chars);
    *root = (uint32_t)number;
    return true;
}

static void sort_steps(updown *config, const uint16_t *depths)
{
    const dfp_fabric *fabric = &config->tables.fabric;
    uint32_t count = 0;

    for (uint32_t from = 0; from < fabric->routers; from++)
        for (int down = 0; down < 2; down++) {
            config->first_down[from] = count;
            for (uint32_t link = fabric->first_link[from]; link < fabric->first_link[from + 1]; link++) {
                const uint32_t to = fabric->links[link].to;

                if (down == (depths[from] != depths[to] ? depths[from] < depths[to] : from < to))
                    config->steps[count++] = (step){link, to};
            }
        }
}

static void reach(dfp_ways *ways, uint32_t router, uint32_t distance)
{
    if (ways->distances[router] == DFP_FAR) {
        ways->order[ways->reached++] = router;
        ways->distances[router] = (uint16_t)distance;
    }
}

/* A table cannot tell how a packet has come. So a route goes down only to a router whose own routes go down, and a
 * router goes down wherever that is as short as going up. The root's shortest paths all go down, so all are reached. */
static void find_ways(const void *self, const dfp_fabric *fabric, uint32_t target, dfp_ways *ways)
{
    const updown *config = self;
    uint16_t *distances = ways->distances;
    bool *descends = config->descends;
    uint32_t count = 0;

    memset(distances, 0xff, fabric->routers * sizeof *distances);
    memset(descends, 0, fabric->routers * sizeof *descends);
    ways->reached = 0;
    reach(ways, target, 0);
    descends[target] = true;
    for (uint32_t i = 0; i < ways->reached; i++) {
        const uint32_t router = ways->order[i], distance = distances[router];
        const step *up = config->steps + fabric->first_link[router], *down = config->steps + config->first_down[router];
        const step *end = config->steps + fabric->first_link[router + 1];
        const bool goes_down = descends[router];

        for (const step *way = goes_down ? down : up; way < (goes_down ? end : down); way++) {
            ways->links[count] = way->link;
            count += (distances[way->to] + 1U == distance) & (descends[way->to] >= goes_down);
        }
        ways->first[i + 1] = count;
        for (; goes_down && up < down; up++) {
            reach(ways, up->to, distance + 1);
            descends[up->to] |= distances[up->to] > distance;
        }
        for (; down < end; down++)
            reach(ways, down->to, distance + 1);
    }
}

static bool fill(updown *config, const uint16_t *depths, dfp_error *error)
{
    dfp_tables *tables = &config->tables;

    config->steps = DFP_NEW(step, dfp_fabric_links(&tables->fabric));
    config->first_down = DFP_NEW(uint32_t, tables->fabric.routers);
    config->descends = DFP_NEW(bool, tables->fabric.routers);
    sort_steps(config, depths);
    const bool ok = dfp_tables_lay_out(tables, DFP_TABLE_BUDGET, error) &&
                    dfp_tables_fill(tables, (dfp_table_rule){find_ways, dfp_ways_least_used}, tables->trees, error);

    free(config->steps);
    free(config->first_down);
    free(config->descends);
    return ok;
}

static bool prepare(void *self, const dfp_model *model, dfp_routing_needs *needs, dfp_text *notices, dfp_error *error)
{
    updown *config = self;
    dfp_fabric *fabric = &config->tables.fabric;
    uint32_t root = 0;

    if ((config->root && !find_root(config->root, model, &root, error)) || !dfp_fabric_build(fabric, model, error))
        return false;
    uint32_t *order = DFP_NEW(uint32_t, fabric->routers);
    uint16_t *depths = DFP_NEW(uint16_t, fabric->routers);

    dfp_fabric_search(fabric, config->root ? root : fabric->homes[0].router, depths, order);
    const bool ok = depths[fabric->homes[0].router] == DFP_FAR
                        ? DFP_REFUSE(error, "routing.root", "no links join this router to the endpoints")
                        : fill(config, depths, error);

    free(order);
    free(depths);
    if (ok)
        dfp_tables_declare(&config->tables, model, needs, notices);
    return ok;
}

const dfp_routing dfp_routing_updown = {
    .element = {"routing", "updown", "Tables of routes that never go up after going down, on one VC.", params,
                sizeof(updown)},
    DFP_TABLE_OPERATIONS,
    .prepare = prepare,
};
