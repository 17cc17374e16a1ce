#include "app/check/bound.h"

#include <math.h>
#include <string.h>

#include "app/check/walk.h"
#include "components/faults/faults.h"
#include "components/qos/qos.h"
#include "components/sources/source.h"

/* Each is some seconds of work: hops walked one by one, and the sums of a topology's own method. */
#define MOST_WALKED_HOPS 5e8
#define MOST_SUMS 6e8
/* Sums of many shares differ by rounding; links that close are equally busy. */
#define ROUNDING 1e-9

typedef struct {
    dfp_demand demand;
    dfp_model model;
    double scale; /* Brings its offers to a load of 1. */
    dfp_spans spans;
    dfp_sources sources; /* The model's. */
} traffic_demand;

/* A span may cover all bins, so it enters as two steps of a density, and corrections for the bins at its ends. */
static void add_span(dfp_span span, double scale, dfp_bins bins, double *steps, double *loads)
{
    int64_t first = dfp_max((int64_t)span.first - bins.first, 0);
    int64_t end = dfp_min((int64_t)span.first + span.count - bins.first, (int64_t)bins.width * bins.count);

    if (!bins.width || first >= end)
        return;
    int64_t first_bin = first / bins.width, last_bin = (end - 1) / bins.width;
    double each = scale * span.share / span.count;

    steps[first_bin] += each;
    steps[last_bin] -= each;
    loads[first_bin] -= each * (double)(first - first_bin * bins.width);
    loads[last_bin] += each * (double)(end - last_bin * bins.width);
}

/* With bins that repeat, a span is some whole rounds, the end of one more, and the start of another. */
static void add_folded_span(dfp_span span, double scale, dfp_bins bins, double *steps, double *loads)
{
    const uint32_t round = bins.width * bins.count, first = span.first % round;
    const uint32_t rounds = span.count / round, rest = span.count % round;
    const uint32_t before_end = (uint32_t)dfp_min(rest, round - first);
    const double each = span.share / span.count;

    add_span((dfp_span){0, round, each * round * rounds}, scale, bins, steps, loads);
    add_span((dfp_span){first, before_end, each * before_end}, scale, bins, steps, loads);
    add_span((dfp_span){0, rest - before_end, each * (rest - before_end)}, scale, bins, steps, loads);
}

static void offers(dfp_demand *demand, uint32_t first_source, uint32_t sources, dfp_bins bins, double *loads)
{
    traffic_demand *traffic = (traffic_demand *)demand;
    double *steps = DFP_NEW(double, bins.count), density = 0;

    memset(loads, 0, bins.count * sizeof *loads);
    for (uint32_t source = first_source; source < first_source + sources; source++) {
        traffic->spans.count = 0;
        dfp_source_offers(&traffic->model, source, &traffic->spans);
        for (size_t i = 0; i < traffic->spans.count; i++)
            (bins.repeat ? add_folded_span : add_span)(traffic->spans.items[i], traffic->scale, bins, steps, loads);
    }
    for (uint32_t bin = 0; bin < bins.count; bin++) {
        density += steps[bin];
        loads[bin] += density * bins.width;
    }
    free(steps);
}

/* Traffic without a load is taken at the full one. */
static void make_demand(const dfp_model *model, traffic_demand *traffic)
{
    *traffic = (traffic_demand){{offers}, *model, .sources = *model->sources};
    traffic->model.sources = &traffic->sources;
    if (dfp_sources_full_load(model) == 0) {
        traffic->sources.later_phase_count = 0;
        traffic->sources.first_phase.end_ps = DFP_NEVER;
        traffic->sources.first_phase.load = 1;
    }
    traffic->scale = 1 / dfp_sources_full_load(&traffic->model);
}

typedef struct {
    double *loads, load;
    size_t router_ports;
} walker;

static void add_load(void *context, uint32_t router, uint32_t port, uint32_t link_type)
{
    walker *walk = context;

    (void)link_type;
    walk->loads[router * walk->router_ports + port] += walk->load;
}

static void walk_fixed_route(const dfp_model *model, uint32_t router, uint32_t destination, walker walk)
{
    dfp_router_port links[UINT8_MAX];

    for (uint32_t hop = model->routing->fixed_route(model->routing_self, router, destination, links); hop--;)
        walk.loads[links[hop].router * walk.router_ports + links[hop].port] += walk.load;
}

/* Spreads the walker's load evenly over the paths. */
static void walk_paths(const dfp_model *model, dfp_path_kind wanted, uint32_t router, uint32_t to, walker walk)
{
    const dfp_path_kind kind = dfp_walk_kind(model, wanted, router, to);
    const uint64_t choices = dfp_walk_choices(model, kind, router, to);

    walk.load /= (double)choices;
    for (uint64_t i = 0; i < choices; i++)
        dfp_walk(model, router, to, dfp_walk_route(model, kind, router, to, i, choices), add_load, &walk);
}

static void walk_all_paths(const dfp_model *model, dfp_path_kind wanted, dfp_demand *demand, walker walk)
{
    const dfp_shape *shape = &model->shape;
    double *offered = DFP_NEW(double, shape->endpoints);

    for (uint32_t source = 0, end = 0; source < shape->endpoints; source = end) {
        const uint32_t router = dfp_walk_entry(model, source).node;

        while (end < shape->endpoints && dfp_walk_entry(model, end).node == router)
            end++;
        demand->offers(demand, source, end - source, (dfp_bins){0, 1, shape->endpoints}, offered);
        for (uint32_t to = 0; to < shape->endpoints; to++) {
            walk.load = offered[to];
            if (walk.load > 0 && model->routing->fixed_route)
                walk_fixed_route(model, router, to, walk);
            else if (walk.load > 0)
                walk_paths(model, wanted, router, to, walk);
        }
    }
    free(offered);
}

static bool is_walked(const dfp_model *model, dfp_path_kind kind)
{
    const dfp_topology *topology = model->topology;

    return model->routing->fixed_route || !topology->link_loads ||
           (topology->link_loads_work && isnan(topology->link_loads_work(model->topology_self, kind)));
}

static bool takes_too_long(const dfp_model *model, dfp_path_kind kind)
{
    const dfp_shape *shape = &model->shape;
    const double routers = shape->routers;

    if (model->routing->fixed_route)
        return (double)dfp_shape_edge_routers(shape) * shape->endpoints * (model->needs.max_hops + 1) >
               MOST_WALKED_HOPS;
    if (is_walked(model, kind))
        return routers * shape->endpoints * dfp_walk_work(model, kind) > MOST_WALKED_HOPS;
    if (model->topology->link_loads_work)
        return model->topology->link_loads_work(model->topology_self, kind) > MOST_SUMS;
    return routers * (shape->groups + shape->router_ports) > MOST_SUMS;
}

double *dfp_link_loads(const dfp_model *model, dfp_path_kind kind)
{
    const dfp_shape *shape = &model->shape;

    if (takes_too_long(model, kind))
        return NULL;
    double *loads = DFP_NEW(double, (size_t)shape->routers * shape->router_ports);
    traffic_demand traffic;

    make_demand(model, &traffic);

    if (!is_walked(model, kind))
        model->topology->link_loads(model->topology_self, kind, &traffic.demand, loads);
    else
        walk_all_paths(model, kind, &traffic.demand, (walker){.loads = loads, .router_ports = shape->router_ports});
    free(traffic.spans.items);
    return loads;
}

/* A link's time for a packet, over that of the commonest of its class. */
static double slowness(const dfp_model *model, uint32_t type)
{
    return (double)model->classes[type].full_packet_ps /
           (double)model->classes[model->types[type].link_class].full_packet_ps;
}

/* Into or out of a NIC, whose ports share its traffic. */
static double busiest_host_link(const dfp_model *model)
{
    const dfp_shape *shape = &model->shape;
    traffic_demand traffic;

    make_demand(model, &traffic);
    double *received = DFP_NEW(double, shape->nics), most = 0;

    offers(&traffic.demand, 0, shape->endpoints, (dfp_bins){0, shape->endpoints_per_nic, shape->nics}, received);
    for (uint32_t nic = 0; nic < shape->nics; nic++) {
        double sent = 0;

        offers(&traffic.demand, nic * shape->endpoints_per_nic, shape->endpoints_per_nic,
               (dfp_bins){0, shape->endpoints, 1}, &sent);
        most = fmax(most, fmax(sent, received[nic]) / shape->nic_ports *
                              slowness(model, dfp_endpoint_link_type(model, nic * shape->endpoints_per_nic)));
    }
    free(received);
    free(traffic.spans.items);
    return most;
}

bool dfp_routing_is_oblivious(const dfp_model *model)
{
    model = dfp_model_of_traffic(model);
    return model->needs.is_oblivious ||
           (model->needs.detours != DFP_DETOURS_WHEN_BUSY && !model->needs.restricts_detours && !model->routing->next &&
            !model->routing->outcomes);
}

bool dfp_routing_has_bound(const dfp_model *model)
{
    return dfp_routing_is_oblivious(model) || dfp_model_of_traffic(model)->routing->fixed_route;
}

dfp_bound dfp_bound_of(const dfp_model *model, dfp_path_kind kind)
{
    const double packets_per_ps = model->endpoint_bytes_per_ps / (double)model->nic.payload_bytes;
    double *loads = dfp_link_loads(model, kind), most[DFP_MAX_LINK_CLASSES] = {0};
    dfp_bound bound = {.load = loads ? INFINITY : NAN};

    if (!loads)
        return bound;
    most[DFP_HOST_CLASS] = busiest_host_link(model);
    for (uint32_t router = 0; router < model->shape.routers; router++)
        for (uint32_t port = 0; port < model->shape.router_ports; port++) {
            double load = loads[(size_t)router * model->shape.router_ports + port];

            if (load > ROUNDING) {
                const uint32_t type = dfp_port_link_type(model, router, port),
                               link_class = model->types[type].link_class;

                most[link_class] = fmax(most[link_class], load * slowness(model, type));
            }
        }
    for (uint32_t i = 0; i < model->class_count; i++) {
        double load = 1 / (most[i] * packets_per_ps * (double)model->classes[i].full_packet_ps);

        bound.class_loads[i] = load;
        if (load < bound.load * (1 - ROUNDING)) {
            bound.load = load;
            bound.bottleneck = i;
        }
    }
    free(loads);
    return bound;
}

/* The packets a picosecond that can leave some consecutive routers for the others. */
static double exit_capacity(const dfp_model *model, dfp_extent inside)
{
    double packets_per_ps = 0;

    for (uint32_t router = inside.first_router; router < inside.first_router + inside.routers; router++)
        for (uint32_t port = 0; port < model->topology->ports(model->topology_self, router); port++) {
            const dfp_peer peer = model->topology->peer(model->topology_self, router, port);

            if (peer.connected && peer.node < model->shape.routers && peer.node - inside.first_router >= inside.routers)
                packets_per_ps += 1 / (double)model->classes[dfp_port_link_type(model, router, port)].full_packet_ps;
        }
    return packets_per_ps;
}

/* Routers that hold the endpoints from `first` to before `end`, and no others. If those are a group that fills one
 * unit, the unit's routers without endpoints are inside the cut too. */
static dfp_extent routers_around(const dfp_model *model, uint32_t first, uint32_t end, bool is_group)
{
    const dfp_peer entry = dfp_walk_entry(model, first);
    const dfp_extent unit = model->topology->extent(model->topology_self, entry.unit);

    if (is_group && unit.first_nic == dfp_nic_of(model, first) && unit.first_nic + unit.nics == dfp_nic_of(model, end))
        return unit;
    return (dfp_extent){entry.node, dfp_walk_entry(model, end - 1).node + 1 - entry.node};
}

/* The load at which the links out of, or into, a router or a group are full. No choice of paths gets round these. */
static double cut_limit(const dfp_model *model, bool of_groups)
{
    const dfp_shape *shape = &model->shape;
    uint32_t (*start_of)(const dfp_shape *, uint32_t) = of_groups ? dfp_shape_group_start : dfp_shape_first_endpoint;
    const uint32_t count = of_groups ? shape->groups : dfp_shape_edge_routers(shape);
    /* Bins are equal, so an irregular network has one for each endpoint. */
    const bool is_regular = !shape->group_starts && !shape->router_starts;
    const uint32_t bin_count = is_regular ? count : shape->endpoints, bin_width = is_regular ? start_of(shape, 1) : 1;
    const double packets_per_ps = model->endpoint_bytes_per_ps / (double)model->nic.payload_bytes;
    double *bins = DFP_NEW(double, bin_count), limit = INFINITY;
    traffic_demand traffic;

    make_demand(model, &traffic);

    offers(&traffic.demand, 0, shape->endpoints, (dfp_bins){0, bin_width, bin_count}, bins);
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t first = start_of(shape, i), end = start_of(shape, i + 1), width = end - first;
        double sent = 0, inside = 0, received = 0;

        for (uint32_t bin = is_regular ? i : first; bin < (is_regular ? i + 1 : end); bin++)
            received += bins[bin];
        offers(&traffic.demand, first, width, (dfp_bins){0, shape->endpoints, 1}, &sent);
        offers(&traffic.demand, first, width, (dfp_bins){first, width, 1}, &inside);
        const double crossing = fmax(sent, received) - inside;

        if (crossing > ROUNDING * width)
            limit = fmin(limit, exit_capacity(model, routers_around(model, first, end, of_groups)) /
                                    (crossing * packets_per_ps));
    }
    free(bins);
    free(traffic.spans.items);
    return limit;
}

double dfp_load_limit(const dfp_model *model)
{
    const size_t phases = model->sources->later_phase_count;
    bool has_failures = false;

    for (size_t i = 0; model->faults && i < model->faults->set_count; i++)
        has_failures |= model->faults->sets[i].at_ps < model->measure_end_ps && model->faults->sets[i].speed == 0;
    if (model->no_traffic || (phases && model->sources->later_phases[phases - 1].start_ps > model->measure_start_ps) ||
        dfp_links_err(model) || (has_failures && model->faults->cut_off == DFP_CUT_OFF_DROPS))
        return INFINITY;
    const dfp_model *own = dfp_model_of_traffic(model);
    double limit = (double)own->nic.payload_bytes / (busiest_host_link(own) * own->endpoint_bytes_per_ps *
                                                     (double)own->classes[DFP_HOST_CLASS].full_packet_ps);

    if (dfp_shape_rails(&own->shape) == 1 && dfp_shape_planes(&own->shape) == 1)
        limit = fmin(limit, fmin(cut_limit(own, false), cut_limit(own, true)));
    if (dfp_routing_has_bound(model) && !has_failures)
        limit = fmin(limit,
                     dfp_bound_of(own, own->needs.detours == DFP_DETOURS_ALWAYS ? own->needs.via : DFP_MINIMAL).load);
    return limit * (1 + ROUNDING);
}
