/* Where what happens now is counted. It is all that an element sees of the statistics. */
#pragma once

#include "components/routing.h"
#include "core/histogram.h"

enum { DFP_MAX_GAUGES = 8 };

/* One interval of the time series. */
typedef struct {
    int64_t index;
    uint64_t injected, delivered, dropped, nonminimal, hops;
    uint64_t bare;           /* Of those delivered: control packets, which count toward no mean. */
    uint64_t unfilled_bytes; /* By how much the payload delivered falls short of full packets. */
    dfp_u128 latency_ps;
    dfp_u128 busy_ps[DFP_MAX_LINK_CLASSES];
    /* Changes and not levels, so that a router at rest costs nothing. They are signed, and wrap. */
    uint64_t gauge_changes[DFP_MAX_GAUGES];
    uint64_t gauge_moves; /* Changes may cancel on one rank and not on two; this count cannot. */
} dfp_sample;

/* A stretch of time in which neither the part of the run nor the sample changes. */
typedef struct {
    int64_t end_ps, part_start_ps;
    int64_t measuring; /* All ones in the measuring period, else zero: a mask for what is added. */
    uint32_t part;
    dfp_sample *sample;
    dfp_histogram *counters; /* The routing's, then the components'. One that is no histogram uses only `sum`. */
    void (*send)(const dfp_view *view, dfp_router_message message);                 /* For a routing that `asks`. */
    const void *(*meet_controller)(const dfp_view *view, const dfp_packet *packet); /* For one that has a controller. */
} dfp_epoch;

static inline void dfp_epoch_count(const dfp_epoch *epoch, size_t counter, uint64_t amount)
{
    epoch->counters[counter].sum += amount & (uint64_t)epoch->measuring;
}
