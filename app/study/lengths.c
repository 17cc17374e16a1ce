/* All factors in this file but one are assumed. The tests compare the resulting figures with theory and with much
 * longer runs. */
#include "app/study/lengths.h"

#include <math.h>

#include "app/check/walk.h"
#include "components/faults/faults.h"
#include "components/sources/source.h"
#include "components/transport/settings.h"

/* Calibrated: under adversarial traffic on 72 to 1,056 endpoints, q-adaptive settles in about the time that one VC
 * takes to empty, once for each endpoint. */
#define LEARNING_BUFFER_TIMES 1.25

enum {
    SAMPLED_PATHS = 64,
    BASE_CROSSINGS = 4, /* Two round trips. */
    BASE_PACKET_TIMES = 50,
    BASE_MESSAGE_TIMES = 4,
    LONG_BASES = 16,
    LEARNING_BASES = 64,
    LONG_FILLS = 8,
    LIMIT_LONGS = 16,
    CONTROL_INTERVALS = 16,
    LIMIT_CONTROLS = 4,
    LIMIT_START_UPS = 64, /* What gathers during a lookup at a load of x takes x / (1 - x) more to drain. */
    /* So many independent arrivals give the offered load a standard deviation of 1%. */
    MEASURED_ARRIVALS = 10000,
    MOST_MEASURED_PACKETS = 1000000,
    MOST_MEASURED_BASES = 100000,
    MOST_PACKETS_OF_FLOWS = 20000000,
    DRAINED_SLOWDOWN = 16, /* The first drain lets the longest flow take so many times its ideal time. */
};

/* The next of 1, 2, 5, 10, 20, ..., so that lengths are short to read and similar networks get the same. */
static int64_t round_up(double time_ps)
{
    for (int64_t decade = 1; decade < DFP_LONGEST_PERIOD_PS; decade *= 10)
        for (int64_t digit = 1; digit <= 5; digit = digit * digit + 1)
            if ((double)(digit * decade) >= time_ps)
                return digit * decade;
    return DFP_LONGEST_PERIOD_PS;
}

typedef struct {
    const dfp_model *model;
    int64_t time_ps;
} crossing;

static void add_link(void *context, uint32_t router, uint32_t port, uint32_t link_type)
{
    crossing *sum = context;

    (void)router, (void)port;
    sum->time_ps += sum->model->classes[link_type].flight_ps[0] + sum->model->classes[link_type].full_packet_ps;
}

/* The slowest of a fixed sample of minimal paths. */
static int64_t minimal_crossing_ps(const dfp_model *model)
{
    int64_t slowest_ps = 0;

    for (uint64_t i = 1; i <= SAMPLED_PATHS; i++) {
        const uint32_t router = dfp_walk_entry(model, (uint32_t)(dfp_hash(i) % model->shape.endpoints)).node;
        const uint32_t destination = (uint32_t)(dfp_hash(~i) % model->shape.endpoints);
        crossing sum = {model};

        add_link(&sum, router, 0, DFP_HOST_CLASS);
        sum.time_ps *= 2;
        dfp_walk(model, router, destination, dfp_walk_route(model, DFP_MINIMAL, router, destination, 0, 1), add_link,
                 &sum);
        slowest_ps = dfp_max(slowest_ps, sum.time_ps);
    }
    return slowest_ps;
}

static double packets_of(const dfp_model *model, int64_t bytes)
{
    return ceil((double)bytes / (double)model->nic.payload_bytes);
}

/* In packets a picosecond. */
static double traffic_rate(const dfp_model *model)
{
    double links = 0;

    for (uint32_t endpoint = 0; !model->no_traffic && endpoint < model->shape.endpoints; endpoint++)
        links += dfp_source_load(model, endpoint) * dfp_endpoint_weight(model, endpoint);
    return links * model->endpoint_bytes_per_ps / (double)model->nic.payload_bytes;
}

static double job_rate(const dfp_model *model, const dfp_job *job)
{
    if (job->open_loop.load == 0 || job->absent)
        return 0;
    return job->open_loop.load * job->nodes * job->used_nics * model->endpoint_bytes_per_ps *
           packets_of(model, job->open_loop.message_bytes) / (double)job->open_loop.message_bytes;
}

/* The mean size of the message that a byte is in. Where sizes vary, it sets the variance and the time to settle. */
static int64_t burst_bytes(const dfp_job *job)
{
    return job->flow_bins ? (int64_t)job->flow_bins->weighted_mean_bytes : job->open_loop.message_bytes;
}

/* The rates of independent sources add up, and so do their variances. */
static void set_arrivals(dfp_time_scales *scales, const dfp_model *model)
{
    double rate = traffic_rate(model), variance = rate * dfp_phases_dispersion(model);

    for (const dfp_job *job = model->jobs; job < model->jobs + model->job_count; job++) {
        rate += job_rate(model, job);
        variance += job_rate(model, job) * packets_of(model, dfp_max(burst_bytes(job), 1));
    }
    scales->offered_rate = rate;
    scales->dispersion = rate > 0 ? variance / rate : 1;
}

static void set_flows(dfp_time_scales *scales, const dfp_model *model)
{
    scales->service_ps = (double)scales->packet_ps;
    for (const dfp_job *job = model->jobs; job < model->jobs + model->job_count; job++) {
        const dfp_flow_bins *bins = job->flow_bins;
        const double rate = job_rate(model, job);

        if (!bins || rate == 0)
            continue;
        const double sample_ps = MEASURED_ARRIVALS * packets_of(model, job->open_loop.message_bytes) / rate;

        scales->service_ps = fmax(scales->service_ps, bins->weighted_mean_bytes / model->endpoint_bytes_per_ps);
        scales->longest_flow_ps =
            fmax(scales->longest_flow_ps, (double)bins->most_bytes[bins->count - 1] / model->endpoint_bytes_per_ps);
        scales->flow_sample_ps =
            fmax(scales->flow_sample_ps, fmin(sample_ps, MOST_PACKETS_OF_FLOWS / scales->offered_rate));
    }
}

/* How long new traffic waits for a directory's answer, and then for the routes of a controller that measures it. */
static int64_t start_up_ps(const dfp_model *model)
{
    return model->transport->lookup_ps + model->needs.flow_interval_ps + model->needs.install_ps;
}

dfp_time_scales dfp_time_scales_of(const dfp_model *model)
{
    const double path_ps = (double)minimal_crossing_ps(model) * (model->needs.detours == DFP_DETOURS_NEVER ? 1 : 2);
    double packet_ps = 0, buffer_ps = 0, message_ps = 0;

    for (uint32_t i = 0; i < model->type_count; i++)
        if (model->types[i].links) {
            packet_ps = fmax(packet_ps, (double)model->classes[i].full_packet_ps);
            buffer_ps = fmax(buffer_ps, model->classes[i].buffer_bytes / model->classes[i].bytes_per_ps);
        }
    for (const dfp_job *job = model->jobs; job < model->jobs + model->job_count; job++)
        if (job_rate(model, job) > 0)
            message_ps = fmax(message_ps, (double)burst_bytes(job) / model->endpoint_bytes_per_ps);
    const double base_ps = fmax(fmax(DFP_LEAST_AUTO_PS, BASE_CROSSINGS * path_ps),
                                fmax(BASE_PACKET_TIMES * packet_ps, BASE_MESSAGE_TIMES * message_ps));
    const double fill_ps = buffer_ps * (model->needs.max_hops + 1);
    const double bases = model->needs.learns ? LEARNING_BASES : LONG_BASES;
    dfp_time_scales scales = {(int64_t)packet_ps, (int64_t)fmin(path_ps + message_ps, DFP_LONGEST_PERIOD_PS),
                              round_up(base_ps)};

    set_arrivals(&scales, model);
    set_flows(&scales, model);
    scales.long_ps = (int64_t)fmin(fmax(bases * (double)scales.base_ps, LONG_FILLS * fill_ps), DFP_LONGEST_PERIOD_PS);
    if (model->needs.learns) {
        const double learning_ps = LEARNING_BUFFER_TIMES * buffer_ps * model->shape.endpoints;
        const double whole_bases_ps = ceil(learning_ps / (double)scales.base_ps) * (double)scales.base_ps;

        scales.long_ps = dfp_max(scales.long_ps, (int64_t)fmin(whole_bases_ps, DFP_LONGEST_PERIOD_PS));
    }
    const int64_t interval_ps =
        model->congestion->interval_ps ? model->congestion->interval_ps(model->congestion_self) : 0;

    scales.control_ps = dfp_max(scales.long_ps, round_up(CONTROL_INTERVALS * (double)interval_ps));
    const int64_t limit_ps =
        dfp_max(dfp_max(LIMIT_LONGS * scales.long_ps, LIMIT_CONTROLS * scales.control_ps),
                LIMIT_START_UPS * dfp_min(start_up_ps(model), DFP_LONGEST_PERIOD_PS / LIMIT_START_UPS));

    scales.limit_ps = dfp_given_or(model->run.warmup_limit_ps, dfp_min(limit_ps, DFP_LONGEST_PERIOD_PS));
    return scales;
}

static void note_change(int64_t time_ps, int64_t after_ps, int64_t until_ps, int64_t *last_ps)
{
    if (after_ps < time_ps && time_ps <= until_ps)
        *last_ps = dfp_max(*last_ps, time_ps);
}

static void note_faults(const dfp_model *model, int64_t after_ps, int64_t until_ps, int64_t *last_ps)
{
    for (size_t i = 0; model->faults && i < model->faults->set_count; i++) {
        note_change(model->faults->sets[i].at_ps, after_ps, until_ps, last_ps);
        note_change(model->faults->sets[i].until_ps, after_ps, until_ps, last_ps);
    }
}

int64_t dfp_last_change_ps(const dfp_model *model, int64_t after_ps, int64_t until_ps)
{
    int64_t last_ps = 0;

    for (size_t i = 0; i < model->sources->later_phase_count; i++)
        note_change(model->sources->later_phases[i].start_ps, after_ps, until_ps, &last_ps);
    note_faults(model, after_ps, until_ps, &last_ps);
    return last_ps;
}

/* The latest start of a job or a fault, and the start-up that follows it. One that starts after the limit does not
 * lengthen the run. */
static int64_t latest_start_ps(const dfp_model *model, int64_t limit_ps)
{
    int64_t latest_ps = 0;

    for (const dfp_job *job = model->jobs; job < model->jobs + model->job_count; job++)
        if (job->start_ps <= limit_ps)
            latest_ps = dfp_max(latest_ps, job->start_ps);
    note_faults(model, 0, limit_ps, &latest_ps);
    return latest_ps + start_up_ps(model);
}

int64_t dfp_settling_ps(const dfp_model *model)
{
    return model->measure_start_ps - latest_start_ps(model, model->measure_start_ps);
}

static int64_t auto_measure_ps(const dfp_model *model, const dfp_time_scales *scales, int64_t warmup_ps)
{
    const double rate = scales->offered_rate;
    const double packets = fmin(MEASURED_ARRIVALS * scales->dispersion, MOST_MEASURED_PACKETS);
    const double sample_ps = rate > 0 ? fmin(packets / rate, MOST_MEASURED_BASES * (double)scales->base_ps) : 0;
    const int64_t change_ps = dfp_last_change_ps(model, warmup_ps - 1, scales->limit_ps);
    int64_t measure_ps = scales->base_ps + (change_ps ? change_ps - warmup_ps : 0);

    /* Phases change the load, so the rate of one period says nothing of a longer one. */
    if (!model->sources->later_phase_count)
        measure_ps = dfp_max(measure_ps, round_up(fmax(sample_ps, scales->flow_sample_ps)));
    return dfp_min(measure_ps, DFP_LONGEST_PERIOD_PS);
}

dfp_lengths dfp_first_lengths(const dfp_model *model, const dfp_time_scales *scales, dfp_lengths given)
{
    const int64_t limit_ps = scales->limit_ps;
    const int64_t warmup_ps =
        dfp_given_or(given.warmup_ps, dfp_min(latest_start_ps(model, limit_ps) + scales->base_ps, limit_ps));
    const int64_t drain_ps = dfp_max(scales->base_ps, round_up(DRAINED_SLOWDOWN * scales->longest_flow_ps));

    return (dfp_lengths){warmup_ps, dfp_given_or(given.measure_ps, auto_measure_ps(model, scales, warmup_ps)),
                         dfp_given_or(given.drain_ps, drain_ps + model->transport->lookup_ps)};
}
