/* The scheduler's inner half, which runs one unit through the buckets of one window. Private to core. */
#pragma once

#include "core/engine/scheduler.h"

/* Runs and empties the ring. */
void dfp_inner_run(dfp_scheduler *scheduler);

/* Makes room for an event that falls in the running bucket. */
void *dfp_inner_post(dfp_scheduler *scheduler, dfp_event_size size, int64_t time_ps, uint32_t slot, uint64_t sequence);

/* Stands in for the handler of a sequenced kind in a sorted bucket. */
void dfp_inner_defer(dfp_scheduler *scheduler, dfp_event *event);

static inline void dfp_inner_mark(dfp_scheduler *scheduler, size_t bucket)
{
    scheduler->occupied[bucket / 64] |= UINT64_C(1) << bucket % 64;
}
