/* Traffic engineering as in Jupiter (Poutievski et al. 2022). The demand D between two blocks is split over their
 * shortest paths and those with one more hop, so that the busiest trunk carries as little as it can. As a hedge against
 * a wrong forecast, a path of capacity C takes at most D * C / (S * the sum of all C). Traffic within a block, or
 * without a forecast, is split by capacity. */
#include "elements/routing/computed/forecast.h"
#include "elements/routing/computed/path_sets.h"
#include "elements/routing/computed/solver.h"

enum { FORECAST_STUDY, FORECAST_UNIFORM };
enum { MOST_PLANNED_PATHS = 1 << 22, LEAST_AUTO_PATHS = 4 };
#define LEAST_DEMAND 1e-9 /* Anything less is left by rounding. */

typedef struct {
    dfp_path_sets sets;
    double spread;
    int forecast;
} engineering;

static const dfp_param params[] = {
    {"spread", DFP_FRACTION, offsetof(engineering, spread), "0",
     "S: at 1, traffic is split by the paths' capacities, much as by Valiant. At 0, the forecast is trusted."},
    {"forecast", DFP_CHOICE, offsetof(engineering, forecast), "study",
     "Whether the weights are made for the study's patterns and jobs, or for uniform traffic.",
     .choices = "study|uniform"},
    {"paths", DFP_INTEGER, offsetof(engineering, sets.paths), "auto",
     "How many paths each pair of blocks has at most. With auto: 256, or fewer if all pairs together would have more "
     "than 2^22.",
     .min = "1", .max = "256", .word = "auto"},
    DFP_SPLIT_PARAM(offsetof(engineering, sets.split), "flow"),
    {0},
};

static bool is_head(const dfp_path_sets *sets, uint32_t router)
{
    return sets->fabric.endpoints[router] && sets->blocks[router].head == router;
}

/* How often a packet's VC class rises on a path at most. No router of a block is higher than its head. */
static uint32_t rises_on(const dfp_path_sets *sets, const dfp_path_set *set, uint32_t from, uint32_t index)
{
    uint32_t links[UINT8_MAX], rises = 0;
    const uint32_t hops = dfp_path_set_links(sets, set, from, index, links);

    for (uint32_t hop = 1; hop < hops; hop++) {
        const uint32_t router = sets->fabric.links[links[hop - 1]].to, next = sets->fabric.links[links[hop]].to;

        rises += from > router && (hop + 1 == hops ? sets->blocks[next].head : next) > router;
        from = router;
    }
    return rises;
}

/* Since all paths are known, the routing asks for just the VCs that they need. It stops once those are too many. */
static void make_sets(dfp_path_sets *sets, dfp_routing_needs *needs)
{
    needs->vc_classes = 1;
    needs->computed_outcomes = 1;
    needs->memo_bytes = (size_t)sets->fabric.edge_routers * sets->fabric.routers;
    for (uint32_t from = 0; from < sets->fabric.routers && needs->vc_classes <= DFP_MAX_VCS; from++)
        for (uint32_t to = 0; is_head(sets, from) && to < sets->fabric.routers; to++) {
            const dfp_map_key key = dfp_path_set_key(sets, from, to);

            if (!is_head(sets, to) || key.high == key.low)
                continue;
            dfp_path_set *set = dfp_path_set_make(sets, from, (uint32_t)key.low);

            dfp_map_put(&sets->planned, key, set);
            needs->memo_bytes += dfp_path_set_bytes(set->paths);
            for (uint32_t i = 0; i < set->paths.count; i++)
                needs->vc_classes = (uint32_t)dfp_max(needs->vc_classes, 1 + rises_on(sets, set, from, i));
            needs->computed_outcomes +=
                (double)sets->blocks[from].size * sets->blocks[to].size * set->paths.count * set->paths.stride;
        }
}

static bool prepare(void *self, const dfp_model *model, dfp_routing_needs *needs, dfp_text *notices, dfp_error *error)
{
    dfp_path_sets *sets = self;
    const int64_t given = sets->paths;
    int64_t blocks = 0;

    (void)notices;
    sets->paths = dfp_given_or(given, DFP_MOST_SHORT_PATHS);
    sets->max_hops = DFP_UNSET;
    sets->extra_hops = 1;
    sets->by_capacity = true;
    if (!dfp_path_sets_prepare(sets, model, 1, needs, error))
        return false;
    sets->blocks = dfp_blocks_find(&sets->fabric, sets->trunk_rates);
    for (uint32_t router = 0; router < sets->fabric.routers; router++)
        blocks += is_head(sets, router);
    const int64_t most = MOST_PLANNED_PATHS / dfp_max(blocks * blocks, 1);

    if (most < dfp_given_or(given, LEAST_AUTO_PATHS))
        return DFP_REFUSE(error, "routing.paths",
                          "traffic engineering weighs at most 2^22 paths, which is %d for each pair of the %d blocks "
                          "here; sdn routing has no such limit",
                          (int)most, (int)blocks);
    sets->paths = dfp_min(sets->paths, most);
    make_sets(sets, needs);
    return true;
}

static void foresee(const engineering *config, const dfp_model *whole, dfp_forecast *forecast)
{
    if (config->forecast == FORECAST_UNIFORM) {
        for (uint32_t source = 0; source < whole->shape.endpoints; source++)
            *DFP_PUSH(*forecast) = (dfp_foreseen){source, 0, whole->shape.endpoints, 1.0 / whole->shape.endpoints};
        return;
    }
    for (size_t phase = 0; phase < dfp_forecast_phase_count(whole); phase++)
        dfp_forecast_phase(forecast, whole, config, phase);
    dfp_forecast_jobs(forecast, whole, config);
}

/* Sets `demands`, by head, to what one block sends there. A span enters as two steps of a density. */
static void sum_demands(const dfp_path_sets *sets, const dfp_forecast *forecast, uint32_t from, uint32_t endpoints,
                        double *demands)
{
    const dfp_fabric *fabric = &sets->fabric;
    double *steps = DFP_NEW(double, endpoints + 1), density = 0;

    memset(demands, 0, fabric->routers * sizeof *demands);
    for (size_t i = 0; i < forecast->count; i++) {
        const dfp_foreseen *span = &forecast->items[i];

        if (sets->blocks[fabric->homes[span->source].router].head == from) {
            steps[span->first] += span->rate;
            steps[span->first + span->count] -= span->rate;
        }
    }
    for (uint32_t endpoint = 0; endpoint < endpoints; endpoint++) {
        density += steps[endpoint];
        demands[sets->blocks[fabric->homes[endpoint].router].head] += density;
    }
    free(steps);
}

/* For the solver, the trunks between a neighbour and all the routers of a block are one, whose number follows those of
 * the links. */
static double *list_capacities(const dfp_path_sets *sets)
{
    const dfp_fabric *fabric = &sets->fabric;
    const uint32_t count = dfp_fabric_links(fabric);
    double *capacities = DFP_NEW(double, 2 * (size_t)count);

    for (uint32_t link = 0; link < count; link++) {
        const dfp_fabric_link *own = &fabric->links[link];

        capacities[link] = sets->trunk_rates[link];
        capacities[count + link] =
            sets->trunk_rates[link] * sets->blocks[own->to].size * sets->blocks[fabric->links[own->back].to].size;
    }
    return capacities;
}

/* It starts from the set's usual weights, which any spread allows. */
static void add_flow(const engineering *config, const dfp_path_set *set, uint32_t from, uint32_t to, double demand,
                     dfp_solver *solver)
{
    const dfp_path_sets *sets = &config->sets;
    uint32_t links[UINT8_MAX];

    for (uint32_t i = 0; i < set->paths.count; i++) {
        const double rate = demand * (set->ends[i] - (i ? set->ends[i - 1] : 0)) / 0x1p31;
        const uint32_t hops = dfp_path_set_links(sets, set, from, i, links);

        for (uint32_t hop = 0; hop < hops; hop++)
            if ((hop == 0 && sets->blocks[from].size > 1) || (hop + 1 == hops && sets->blocks[to].size > 1))
                links[hop] += dfp_fabric_links(&sets->fabric);
        dfp_solver_add_path(solver, links, hops, rate, config->spread > 0 ? rate / config->spread : 2 * demand);
    }
    dfp_solver_end_flow(solver);
}

static void plan(void *self, const dfp_model *whole, dfp_text *notices)
{
    engineering *config = self;
    dfp_path_sets *sets = &config->sets;
    const dfp_fabric *fabric = &sets->fabric;
    double *demands = DFP_NEW(double, fabric->routers), *capacities = list_capacities(sets);
    double weights[DFP_MOST_SHORT_PATHS];
    DFP_ARRAY(dfp_path_set *) planned = {0};
    dfp_forecast forecast = {0};
    dfp_solver solver = {0};

    foresee(config, whole, &forecast);
    if (!forecast.count)
        dfp_notice(notices,
                   "routing.forecast: nothing is known of this traffic beforehand, so it is split by capacity");
    for (uint32_t from = 0; from < fabric->routers; from++) {
        if (!is_head(sets, from))
            continue;
        sum_demands(sets, &forecast, from, whole->shape.endpoints, demands);
        for (uint32_t to = 0; to < fabric->routers; to++)
            if (to != from && demands[to] > LEAST_DEMAND) {
                dfp_path_set *set = *DFP_PUSH(planned) = dfp_map_get(&sets->planned, (dfp_map_key){from, to});

                add_flow(config, set, from, to, demands[to], &solver);
            }
    }
    dfp_solver_run(&solver, capacities, 2 * (size_t)dfp_fabric_links(fabric), 1);
    for (size_t flow = 0, path = 0; flow < planned.count; flow++) {
        dfp_path_set *set = planned.items[flow];

        for (uint32_t i = 0; i < set->paths.count; i++)
            weights[i] = solver.paths.items[path++].rate;
        dfp_shares_set(set->ends, weights, set->paths.count);
    }
    dfp_solver_free(&solver);
    free(planned.items);
    free(forecast.items);
    free(capacities);
    free(demands);
}

const dfp_routing dfp_routing_traffic_engineering = {
    .element = {"routing", "traffic-engineering",
                "Flows hash over direct and one-hop-longer paths, with weights made for a forecast.", params,
                sizeof(engineering)},
    DFP_PATH_SET_OPERATIONS,
    .prepare = prepare,
    .plan = plan,
};
