/* Routing by a central controller, after Faizian, Mollah, Tong, Yuan and Lang 2017. The controller gives each large
 * flow some of the topology's minimal paths and detours, with weights that minimise the load of the busiest link. All
 * other traffic is routed by UGAL. Both take the same kinds of path, and so share their VCs and their proof.
 * The controller knows the flows from the study, or else measures them. */
#include "elements/routing/computed/fabric.h"
#include "elements/routing/computed/forecast.h"
#include "elements/routing/computed/shares.h"
#include "elements/routing/computed/solver.h"
#include "elements/routing/weighing.h"

enum { MOST_PATHS = 256, MOST_PLANNED_PATHS = 1 << 22 };
/* Of the solver's usual limit on work, since a run has many intervals. */
#define INTERVAL_WORK_SHARE (1.0 / 16)

typedef struct {
    uint32_t destination;
    size_t first_path;
    int64_t from_ps; /* When its routes have been installed. */
} planned_flow;

typedef struct {
    uint64_t draw;
    dfp_path_kind kind;
} planned_path;

/* The routes for one phase of the traffic, or from one interval. They stay until those of the next are installed. */
typedef struct {
    int64_t from_ps;
    uint32_t *first_flow; /* By source, and one more. */
    DFP_ARRAY(planned_flow) flows;
    DFP_ARRAY(planned_path) paths;
    uint32_t *ends; /* By path; see dfp_shares_set. */
} phase_plan;

typedef struct {
    dfp_weighing weighing;
    int64_t minimal_paths, detour_paths, delay_ps, interval_ps;
    double large_flow;
    int split;

    DFP_ARRAY(phase_plan) plans;
} sdn;

static const dfp_param params[] = {
    DFP_LARGE_FLOW_PARAM(offsetof(sdn, large_flow)),
    {"minimal_paths", DFP_INTEGER, offsetof(sdn, minimal_paths), "16",
     "How many minimal paths a planned flow has at most.", .min = "1", .max = "128"},
    {"detour_paths", DFP_INTEGER, offsetof(sdn, detour_paths), "16", "How many detours a planned flow has at most.",
     .max = "128"},
    {"delay", DFP_TIME, offsetof(sdn, delay_ps), "100us",
     "From the start of a phase or a job until its routes apply. Those of what starts at 0s apply at once. With an "
     "interval: from its end until its routes apply, and at least the lookahead.",
     .max = "100000s"},
    {"interval", DFP_TIME, offsetof(sdn, interval_ps), "none",
     "If given, the controller is told nothing, and learns the flows from their bytes in each such interval. A flow is "
     "then large if it has filled large_flow of a host link.",
     .min = "100ns", .max = "100000s", .word = "none"},
    DFP_SPLIT_PARAM(offsetof(sdn, split), "packet"),
    DFP_WEIGHING_PARAMS(sdn),
    {0},
};

enum { PLANNED_CHOICES = DFP_WEIGHING_COUNTER_COUNT };

static const dfp_counter counters[] = {
    DFP_WEIGHING_COUNTERS,
    [PLANNED_CHOICES] = {"planned_choices", "packets", "Of both kinds, the packets whose path the controller gave."},
    {0},
};

/* What an endpoint can send in an interval. */
static double interval_bytes(const sdn *config, const dfp_model *model)
{
    return model->endpoint_bytes_per_ps * (double)config->interval_ps;
}

static bool prepare(void *self, const dfp_model *model, dfp_routing_needs *needs, dfp_text *notices, dfp_error *error)
{
    sdn *config = self;

    /* The proof prepares a copy of an instance, so earlier plans are the original's. */
    memset(&config->plans, 0, sizeof config->plans);
    needs->reads_labels = needs->keeps_one_path = config->split == DFP_SPLIT_BY_FLOW;
    if (!dfp_weighing_prepare(&config->weighing, model, needs, notices, error))
        return false;
    if (config->interval_ps != DFP_UNSET) {
        needs->flow_interval_ps = config->interval_ps;
        needs->install_ps = config->delay_ps;
        needs->least_flow_bytes = (uint64_t)(config->large_flow * interval_bytes(config, model));
        needs->times_packets = true;
    }
    return true;
}

static void clear_plan(phase_plan *plan)
{
    free(plan->first_flow);
    free(plan->flows.items);
    free(plan->paths.items);
    free(plan->ends);
}

static void release(void *self)
{
    sdn *config = self;

    for (size_t i = 0; i < config->plans.count; i++)
        clear_plan(&config->plans.items[i]);
    free(config->plans.items);
}

static int64_t installed_ps(const sdn *config, int64_t start_ps)
{
    return start_ps ? start_ps + config->delay_ps : 0;
}

/* Lists a route's links between routers, each as router * router_ports + port, and returns their number. */
static uint32_t links_of(const dfp_model *model, uint32_t router, uint32_t destination, dfp_route route,
                         uint32_t links[UINT8_MAX])
{
    for (uint32_t hops = 0;; hops++) {
        const uint32_t port = model->topology->follow(model->topology_self, router, destination, &route).port;
        const uint32_t next = model->topology->peer(model->topology_self, router, port).node;

        if (next >= model->shape.routers)
            return hops;
        links[hops] = router * model->shape.router_ports + port;
        router = next;
    }
}

/* Adds an evenly spaced sample of a flow's paths of a kind. The minimal ones share its rate at first. */
static void add_paths(const dfp_model *model, const dfp_foreseen *flow, dfp_path_kind kind, uint64_t wanted,
                      phase_plan *plan, dfp_solver *solver)
{
    const uint32_t router = model->topology->peer(model->topology_self, dfp_nic_of(model, flow->source), 0).node;
    dfp_random random = {dfp_hash_pair((uint64_t)flow->source << 32 | flow->first, kind)};
    uint32_t links[UINT8_MAX];
    dfp_path path;

    if (!model->topology->path(model->topology_self, kind, router, flow->first, 0, &path))
        return;
    const uint64_t choices = path.choices, count = choices < wanted ? choices : wanted;

    for (uint64_t i = 0; i < count; i++) {
        const uint64_t first = i * choices / count, span = (i + 1) * choices / count - first;
        const uint64_t draw = dfp_draw_for(first + dfp_random_next(&random) % span, choices);

        model->topology->path(model->topology_self, kind, router, flow->first, draw, &path);
        *DFP_PUSH(plan->paths) = (planned_path){draw, kind};
        dfp_solver_add_path(solver, links, links_of(model, router, flow->first, path.route, links),
                            kind == DFP_MINIMAL ? flow->rate / (double)count : 0, 2 * flow->rate);
    }
}

/* By link, as in links_of. The caller frees them. */
static double *capacities_of(const dfp_model *whole)
{
    const size_t ports = whole->shape.router_ports;
    double *capacities = DFP_NEW(double, whole->shape.routers *ports);

    for (uint32_t router = 0; router < whole->shape.routers; router++)
        for (uint32_t port = 0; port < whole->topology->ports(whole->topology_self, router); port++)
            if (whole->topology->peer(whole->topology_self, router, port).connected)
                capacities[router * ports + port] = dfp_port_capacity(whole, router, port);
    return capacities;
}

/* Leaves only the large flows in the forecast. */
static void plan_flows(const sdn *config, const dfp_model *whole, dfp_forecast *large, double work_share,
                       phase_plan *plan, dfp_text *notices)
{
    double weights[MOST_PATHS], *capacities = capacities_of(whole);
    dfp_solver solver = {0};

    dfp_forecast_keep_large(large, config->large_flow,
                            MOST_PLANNED_PATHS / (size_t)(config->minimal_paths + config->detour_paths), notices);
    plan->first_flow = DFP_NEW(uint32_t, whole->shape.endpoints + 1);
    for (size_t i = 0; i < large->count; i++) {
        const dfp_foreseen *flow = &large->items[i];

        plan->first_flow[flow->source + 1]++;
        *DFP_PUSH(plan->flows) = (planned_flow){flow->first, plan->paths.count, installed_ps(config, flow->start_ps)};
        add_paths(whole, flow, DFP_MINIMAL, (uint64_t)config->minimal_paths, plan, &solver);
        add_paths(whole, flow, (dfp_path_kind)config->weighing.via, (uint64_t)config->detour_paths, plan, &solver);
        dfp_solver_end_flow(&solver);
    }
    for (uint32_t source = 0; source < whole->shape.endpoints; source++)
        plan->first_flow[source + 1] += plan->first_flow[source];
    dfp_solver_run(&solver, capacities, (size_t)whole->shape.routers * whole->shape.router_ports, work_share);
    plan->ends = DFP_NEW(uint32_t, plan->paths.count);
    for (size_t flow = 0; flow < plan->flows.count; flow++) {
        const size_t first = plan->flows.items[flow].first_path, count = solver.flows.items[flow] - first;

        for (size_t i = 0; i < count; i++)
            weights[i] = solver.paths.items[first + i].rate;
        dfp_shares_set(plan->ends + first, weights, (uint32_t)count);
    }
    dfp_solver_free(&solver);
    free(capacities);
}

static void plan(void *self, const dfp_model *whole, dfp_text *notices)
{
    sdn *config = self;
    dfp_forecast large = {0};
    size_t flows = 0;

    if (config->interval_ps != DFP_UNSET)
        return;
    for (size_t phase = 0; phase < dfp_forecast_phase_count(whole); phase++) {
        phase_plan *own = DFP_PUSH(config->plans);

        *own = (phase_plan){installed_ps(config, dfp_forecast_phase_start_ps(whole, phase))};
        large.count = 0;
        dfp_forecast_phase(&large, whole, self, phase);
        dfp_forecast_jobs(&large, whole, self);
        plan_flows(config, whole, &large, 1 / (double)dfp_forecast_phase_count(whole), own, notices);
        flows += large.count;
    }
    if (!flows)
        dfp_notice(notices, "routing.large_flow: the controller knows of no flow this large, so UGAL routes them all");
    free(large.items);
}

static void *plan_measured(const void *self, const dfp_model *whole, const dfp_measured_flow *flows, size_t count)
{
    phase_plan *own = DFP_NEW(phase_plan, 1);
    dfp_forecast large = {0};
    dfp_text unheard = {0};

    for (size_t i = 0; i < count; i++)
        *DFP_PUSH(large) = (dfp_foreseen){flows[i].source, flows[i].destination, 1,
                                          (double)flows[i].bytes / interval_bytes(self, whole)};
    plan_flows(self, whole, &large, INTERVAL_WORK_SHARE, own, &unheard);
    free(unheard.chars);
    free(large.items);
    return own;
}

static void free_routes(void *routes)
{
    clear_plan(routes);
    free(routes);
}

static dfp_hop take_planned(const sdn *config, const phase_plan *own, const planned_flow *flow, const dfp_view *view,
                            dfp_packet *packet)
{
    const dfp_model *model = dfp_view_model(view);
    uint64_t key = dfp_split_key(config->split, view, packet);
    const planned_path *picked =
        &own->paths.items[flow->first_path + dfp_shares_pick(own->ends + flow->first_path, &key)];
    dfp_path path;

    model->topology->path(model->topology_self, picked->kind, dfp_view_router(view)->id, packet->destination,
                          picked->draw, &path);
    if (picked->kind == DFP_MINIMAL)
        path.route.stage = model->needs.minimal_class;
    dfp_view_count(view, PLANNED_CHOICES, 1);
    return dfp_weighing_take(view, packet, &path, picked->kind != DFP_MINIMAL);
}

static const phase_plan *installed_plan(const sdn *config, int64_t now_ps)
{
    size_t installed = config->plans.count;

    while (installed && config->plans.items[installed - 1].from_ps > now_ps)
        installed--;
    return installed ? &config->plans.items[installed - 1] : NULL;
}

static dfp_hop first(const void *self, const dfp_view *view, dfp_packet *packet)
{
    const sdn *config = self;
    const phase_plan *own = config->interval_ps == DFP_UNSET ? installed_plan(config, view->now_ps)
                                                             : dfp_view_meet_controller(view, packet);

    if (own) {
        for (uint32_t i = own->first_flow[packet->source]; i < own->first_flow[packet->source + 1]; i++)
            if (own->flows.items[i].destination == packet->destination && own->flows.items[i].from_ps <= view->now_ps)
                return take_planned(config, own, &own->flows.items[i], view, packet);
    }
    return dfp_weighing_choose(&config->weighing, view, packet, config->weighing.bias_bytes, false);
}

const dfp_routing dfp_routing_sdn = {
    .element = {"routing", "sdn", "A controller splits the large flows over their paths, and UGAL routes the rest.",
                params, sizeof(sdn), .counters = counters, .release = release},
    .prepare = prepare,
    .fit_buffers = dfp_weighing_fit_buffers,
    .review = dfp_weighing_review,
    .plan = plan,
    .plan_measured = plan_measured,
    .free_routes = free_routes,
    .first = first,
    .on_commit = dfp_weighing_on_commit,
    .allows_split = true,
};
