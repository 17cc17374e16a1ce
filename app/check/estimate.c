#include "app/check/estimate.h"

#include <math.h>

#include "app/check/job_memory.h"
#include "app/check/walk.h"
#include "components/network/meters.h"
#include "components/network/port.h"
#include "components/nic/nic.h"
#include "components/router/router.h"
#include "components/transport/directory.h"

/* Measured: the program with its libraries, and the queue heads that a router keeps for a port and VC. */
#define PROGRAM_BYTES 12e6
/* Measured: the part of HDF5 that is paged in, and the buffers of the tables. */
#define STORE_BYTES 7e6
enum { QUEUE_HEAD_BYTES = 56, SAMPLES = 1024 };
/* A lookup under way: its state, its event, and the first block of its array. */
enum { LOOKUP_BYTES = 64 + DFP_LONGEST_EVENT_BYTES + 8 * sizeof(dfp_held_transfer) };

/* One packet's way through an idle network. */
typedef struct {
    const dfp_model *model;
    double end_ps;                     /* Of the run. */
    double time_ps;                    /* Since the packet was due. */
    double hops[DFP_MAX_LINK_CLASSES]; /* Its two host links too. */
    double event_ps; /* Summed over its events: for how long a packet can be due and still cause it. */
} journey;

/* What an average endpoint does at the configured load. */
typedef struct {
    double packets_per_ps, longest_ps;
    double hops[DFP_MAX_LINK_CLASSES], event_ps; /* Means over its packets' journeys. */
} flow;

/* A link causes two events: the arrival, and the credit. */
static void cross(void *context, uint32_t router, uint32_t port, uint32_t link_type)
{
    journey *way = context;
    const dfp_link_class *link = &way->model->classes[link_type];

    (void)router, (void)port;
    way->hops[way->model->types[link_type].link_class]++;
    way->time_ps += (double)link->flight_ps[0];
    way->event_ps += fmax(way->end_ps - way->time_ps, 0) +
                     fmax(way->end_ps - way->time_ps - (double)(link->full_packet_ps + link->credit_ps), 0);
}

static journey travel(const dfp_model *model, dfp_path_kind kind, uint32_t source, uint32_t destination, uint64_t draw,
                      double end_ps)
{
    uint32_t router = dfp_walk_entry(model, source).node;
    journey way = {model, end_ps, .event_ps = end_ps}; /* The source's timer. */
    dfp_path path;

    model->topology->path(model->topology_self, dfp_walk_kind(model, kind, router, destination), router, destination,
                          draw, &path);
    cross(&way, 0, 0, DFP_HOST_CLASS);
    dfp_walk(model, router, destination, path.route, cross, &way);
    cross(&way, 0, 0, DFP_HOST_CLASS);
    return way;
}

static uint32_t draw_destination(const dfp_spans *spans, double load, dfp_random *random)
{
    double left = load * (double)dfp_random_next(random) * 0x1p-64;
    size_t i = 0;

    while (i + 1 < spans->count && (left -= spans->items[i].share) >= 0)
        i++;
    return spans->items[i].first + dfp_random_below(random, spans->items[i].count);
}

/* From evenly spaced sources, each with one destination and one path. */
static flow sample_flow(const dfp_model *model, double detour_share, double end_ps)
{
    const uint64_t endpoints = model->shape.endpoints;
    dfp_random random = dfp_random_stream(0, 0, 0);
    dfp_spans spans = {0};
    flow mean = {0};
    double total = 0;

    for (uint64_t i = 0; i < SAMPLES; i++) {
        uint32_t source = (uint32_t)((i * endpoints + dfp_random_below(&random, (uint32_t)endpoints)) / SAMPLES);
        double load = dfp_source_load(model, source) * dfp_endpoint_weight(model, source);

        spans.count = 0;
        dfp_source_offers(model, source, &spans);
        if (!spans.count || load <= 0)
            continue;
        uint32_t destination = draw_destination(&spans, load, &random);
        bool detours = dfp_draw_hits(dfp_random_next(&random), dfp_chance(detour_share));
        journey way = travel(model, detours ? model->needs.via : DFP_MINIMAL, source, destination,
                             dfp_random_next(&random), end_ps);

        total += load;
        mean.longest_ps = fmax(mean.longest_ps, way.time_ps);
        mean.event_ps += (way.event_ps - mean.event_ps) * load / total;
        for (uint32_t link_class = 0; link_class < model->class_count; link_class++)
            mean.hops[link_class] += (way.hops[link_class] - mean.hops[link_class]) * load / total;
    }
    free(spans.items);
    mean.packets_per_ps = total / SAMPLES * model->endpoint_bytes_per_ps / (double)model->nic.payload_bytes;
    /* A response is taken to cost what its request did. */
    mean.packets_per_ps *= 1 + model->responses;
    return mean;
}

/* How many endpoints a source is expected to have sent to by the end of the measuring period. */
static double partners_of(const dfp_model *model, uint32_t source, dfp_spans *spans)
{
    const double packets_at_full_load =
        model->endpoint_bytes_per_ps / (double)model->nic.payload_bytes * (double)model->measure_end_ps;
    double partners = 0;

    spans->count = 0;
    dfp_source_offers(model, source, spans);
    for (size_t i = 0; i < spans->count; i++) {
        const dfp_span span = spans->items[i];

        partners -= span.count * expm1(-packets_at_full_load * span.share / span.count);
    }
    return fmin(partners, model->shape.endpoints);
}

/* The pairs of endpoints between which open-loop packets go. A run that ends with its jobs has no known length. */
static double traffic_pairs(const dfp_model *model)
{
    const uint64_t endpoints = model->shape.endpoints, samples = (uint64_t)dfp_min((int64_t)endpoints, SAMPLES);
    dfp_spans spans = {0};
    double pairs = 0;

    for (uint64_t i = 0; !model->no_traffic && !model->ends_with_jobs && i < samples; i++)
        pairs += partners_of(model, (uint32_t)(i * endpoints / samples), &spans) * (double)endpoints / (double)samples;
    free(spans.items);
    return pairs;
}

/* For reordering and for a directory, each unit with NICs has a map of pairs, which doubles when it is half full. */
static double pair_map_bytes(const dfp_model *model, double job_pairs)
{
    const int users = model->recording.reordering + (model->transport->lookup_ps > 0);

    if (!users)
        return 0;
    const double pairs = job_pairs + traffic_pairs(model),
                 maps = dfp_walk_entry(model, model->shape.endpoints - 1).unit + 1;

    return users * maps * exp2(ceil(log2(2 * pairs / maps))) * (double)sizeof(dfp_map_entry);
}

/* The open-loop packets that fall due during one lookup, in arrays that may be half empty. They then wait in the
 * transport. */
static double lookup_bytes(const dfp_model *model, const flow *mean)
{
    const double packets =
        mean->packets_per_ps * model->shape.endpoints * (double)dfp_min(model->transport->lookup_ps, model->stop_ps);

    return packets > 0 ? packets * (2 * sizeof(dfp_held_transfer) + sizeof(dfp_transfer)) +
                             fmin(packets, traffic_pairs(model)) * LOOKUP_BYTES
                       : 0;
}

/* A controller counts every pair that sends in an interval, which at worst has a pair for each packet. Its maps are
 * at least a quarter full. */
static double controller_bytes(const dfp_model *model, double pairs)
{
    const double packets = model->shape.endpoints * model->endpoint_bytes_per_ps / model->packet_bytes *
                           (double)dfp_min(model->needs.flow_interval_ps + model->lookahead_ps, model->stop_ps);

    return fmin(packets, pairs * model->shape.nic_ports) * 4 * (double)sizeof(dfp_map_entry);
}

double dfp_estimate_bare_bytes(const dfp_shape *shape)
{
    return dfp_shape_ports(shape) * (double)sizeof(dfp_link) + shape->routers * (double)sizeof(dfp_node) +
           shape->nics * (double)(sizeof(dfp_node) + sizeof(dfp_event));
}

static double rank_bytes(const dfp_model *model)
{
    return PROGRAM_BYTES + (double)model->shape.table_bytes + (double)model->needs.memo_bytes;
}

static double fixed_bytes(const dfp_model *model)
{
    const dfp_shape *shape = &model->shape;

    return rank_bytes(model) + dfp_estimate_bare_bytes(shape) +
           dfp_shape_ports(shape) * (double)(2 * sizeof(int32_t) << model->vc_shift) +
           shape->routers * (double)dfp_routing_router_bytes(&model->needs) +
           shape->nics * (double)dfp_nic_bytes(model);
}

/* By Little's law: packets and credits are events for as long as they are on a link. */
static double in_flight_bytes(const dfp_model *model, const flow *mean, uint32_t index)
{
    const dfp_link_class *link = &model->classes[index];
    double round_trip_ps = (double)(link->flight_ps[0] + link->full_packet_ps + link->credit_ps);
    double credits = (double)model->vcs * link->buffer_bytes / model->packet_bytes;
    const uint32_t link_class = model->types[index].link_class;
    const double links = (double)model->types[index].links;
    const double hops = links > 0 ? mean->hops[link_class] * (links / (double)model->shape.links[link_class]) : 0;
    double most_per_link = fmin(1 / (double)link->full_packet_ps, credits / round_trip_ps);
    double packets_per_ps = fmin(mean->packets_per_ps * model->shape.endpoints * hops, links * most_per_link);
    int64_t packet_ps = dfp_min(link->flight_ps[0] + link->full_packet_ps, model->stop_ps);
    int64_t credit_ps = dfp_min(link->credit_ps + link->full_packet_ps, model->stop_ps - packet_ps);

    return packets_per_ps *
           ((double)packet_ps * (double)dfp_packet_stride(model) + (double)credit_ps * sizeof(dfp_event));
}

/* A queue's ring doubles as it grows. */
static double ring_bytes(const dfp_model *model, int32_t buffer_bytes)
{
    uint32_t packets = (uint32_t)buffer_bytes / model->packet_bytes, slots = 4;

    while (slots < packets)
        slots *= 2;
    return packets ? (double)slots * (double)dfp_packet_stride(model) : 0;
}

static double full_buffer_bytes(const dfp_model *model, uint32_t index)
{
    /* NICs queue nothing, and may inject on only some VCs. */
    bool is_host = model->types[index].link_class == DFP_HOST_CLASS;
    double ports = (double)model->types[index].links / (is_host ? 2 : 1);
    /* After an XOFF, a round trip's worth still comes, for which the sender's allowance stands. */
    const bool has_headroom = model->links[index].flow_control == DFP_FLOW_PFC && !dfp_router_shares_memory(model);
    const int32_t input_bytes =
        (int32_t)model->links[index].limit_bytes + (has_headroom ? model->classes[index].buffer_bytes : 0);
    double input_vcs = is_host ? model->vc_ranges[model->injection_class].count : model->vcs;

    return ports * (input_vcs * ring_bytes(model, input_bytes) +
                    model->vcs * ring_bytes(model, model->output_buffer_bytes) + (QUEUE_HEAD_BYTES << model->vc_shift));
}

/* The routers' own memory, in rings that may be half empty. The buffers, two round trips each, stand for the headroom.
 */
static double shared_memory_bytes(const dfp_model *model)
{
    const double packets = (double)model->router.model->memory_bytes(model->router.self) / model->packet_bytes;

    return model->shape.routers * 2 * packets * (double)dfp_packet_stride(model);
}

dfp_memory_estimate dfp_estimate_memory(const dfp_model *model, bool records)
{
    flow mean = sample_flow(model, model->needs.detours == DFP_DETOURS_ALWAYS, 0);
    const dfp_job_memory jobs = dfp_estimate_job_memory(model);
    dfp_memory_estimate estimate = {rank_bytes(model), fixed_bytes(model)};

    for (uint32_t i = 0; i < model->type_count; i++) {
        estimate.unsaturated_bytes += in_flight_bytes(model, &mean, i);
        estimate.full_bytes += full_buffer_bytes(model, i);
    }
    if (records) {
        estimate.unsaturated_bytes += STORE_BYTES + dfp_meters_bytes(model, false);
        if (model->marks_packets || model->faults || !dfp_model_has_only_credits(model))
            estimate.full_bytes += dfp_meters_bytes(model, true) - dfp_meters_bytes(model, false);
    }
    if (dfp_router_shares_memory(model))
        estimate.full_bytes += shared_memory_bytes(model);
    if (model->transport->carries_traffic) {
        const double endpoints = model->shape.endpoints;

        estimate.unsaturated_bytes += endpoints * dfp_estimate_transport_bytes(model) + lookup_bytes(model, &mean);
        estimate.full_bytes += dfp_estimate_controlled_traffic_bytes(
            model, model->ends_with_jobs ? endpoints * endpoints : traffic_pairs(model));
    }
    if (model->needs.flow_interval_ps) {
        const double pairs = traffic_pairs(model), endpoints = model->shape.endpoints;
        const double usual_bytes = controller_bytes(model, pairs + jobs.usual_pairs);
        const bool has_unknown_pairs = model->ends_with_jobs && !model->no_traffic;

        estimate.unsaturated_bytes += usual_bytes;
        estimate.full_bytes +=
            controller_bytes(model, (has_unknown_pairs ? endpoints * endpoints : pairs) + jobs.most_pairs) -
            usual_bytes;
    }
    estimate.full_bytes += estimate.unsaturated_bytes + jobs.most_bytes + pair_map_bytes(model, jobs.most_pairs);
    estimate.unsaturated_bytes += jobs.usual_bytes + pair_map_bytes(model, jobs.usual_pairs);
    return estimate;
}

double dfp_estimate_events(const dfp_model *model, double minimal_bound, double detour_bound)
{
    /* The bound that the routing does not use is NaN, which fmax and fmin pass over. */
    const double load = dfp_sources_full_load(model), carried = fmin(load, fmax(minimal_bound, detour_bound));
    const double slowdown = load > carried ? load / carried : 1;
    double detour_share = model->needs.detours == DFP_DETOURS_ALWAYS;

    /* An adaptive routing is taken to detour only what the minimal paths cannot carry. */
    if (model->needs.detours == DFP_DETOURS_WHEN_BUSY && carried > minimal_bound)
        detour_share = 1 - minimal_bound / carried;
    /* The run goes on until the window in which the last measured packet arrives has ended. */
    double end_ps = (double)model->measure_end_ps * slowdown + sample_flow(model, detour_share, 0).longest_ps +
                    (double)model->lookahead_ps / 2;
    flow mean = sample_flow(model, detour_share, fmin(end_ps, (double)model->stop_ps));

    return mean.packets_per_ps / slowdown * model->shape.endpoints * mean.event_ps;
}
