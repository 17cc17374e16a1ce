/* The lengths of a run's warm-up, measuring period and drain, where the study leaves them to `auto`. */
#pragma once

#include "components/model.h"

typedef struct {
    int64_t warmup_ps, measure_ps, drain_ps;
} dfp_lengths;

/* How long things take in a network under its traffic. */
typedef struct {
    int64_t packet_ps;   /* On the slowest link. */
    int64_t crossing_ps; /* The latency of the routing's longest path on an idle network, with that of a message. */
    int64_t base_ps;     /* What an unsaturated network usually needs to reach its steady state. */
    int64_t long_ps;     /* After this long, the buffers of an overloaded path have filled many times over, and a
                          * routing that learns has done so. */
    double dispersion;   /* An upper bound on the variance of a count of generated packets, divided by its mean. */
    int64_t limit_ps;    /* run.warmup_limit, or what its `auto` stands for. */
    double offered_rate; /* The packets that the open-loop sources and jobs together offer in a picosecond. */
    int64_t control_ps;  /* What replaces `long_ps` once congestion control has heard of ECN marks. */
    double service_ps;   /* Of one of the things that queue: a packet, or a long flow. */
    /* Zero without flows: the longest one's time on a host link, and the time in which enough of them start. */
    double longest_flow_ps, flow_sample_ps;
} dfp_time_scales;

/* Stands in for `auto` while a model is prepared, and is the least that `auto` chooses. */
#define DFP_LEAST_AUTO_PS (5 * DFP_PS_PER_US)
#define DFP_LONGEST_PERIOD_PS (100000 * DFP_PS_PER_S)

/* All of these take a complete model whose jobs are placed. */
dfp_time_scales dfp_time_scales_of(const dfp_model *model);

/* The last time in (after_ps, until_ps] at which a phase starts, or a fault begins or ends; zero if there is none. */
int64_t dfp_last_change_ps(const dfp_model *model, int64_t after_ps, int64_t until_ps);

/* How much of the warm-up comes after the last job has started, and the last fault in it has begun or ended. The time
 * that a directory or a measuring controller then needs is taken off, so it may be negative. */
int64_t dfp_settling_ps(const dfp_model *model);

/* The lengths of the first attempt: `given`, with each DFP_UNSET in it replaced. */
dfp_lengths dfp_first_lengths(const dfp_model *model, const dfp_time_scales *scales, dfp_lengths given);
