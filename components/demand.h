/* What a job keeps in memory at a time, as its workload foresees it. Only the memory estimate uses it. */
#pragma once

#include "core/base.h"

/* Each is summed over the job's ranks. */
typedef struct {
    double sends;    /* Started and not yet done; puts and gets too. */
    double receives; /* Posted and not yet matched. */
} dfp_requests;

typedef struct {
    dfp_requests usual; /* What it has at some time in any run. */
    dfp_requests most;
    double incoming;  /* The most messages that have been started, and that their receivers are not done with. */
    double envelopes; /* How many of those and of the receives can differ in their ranks or tag. */
    double pairs;     /* Its connections: usually the ordered pairs of ranks between which it ever sends. */
    /* If some rank keeps sending puts, and only the network holds it back: their size. Else zero. */
    int64_t stream_bytes;
    double share_bytes;     /* What `open` loads, over all ranks. */
    double transient_bytes; /* The most that it takes beside that, while it reads a file or later. */
} dfp_job_demand;
