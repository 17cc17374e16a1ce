/* Wall time, for reporting what a run cost. No result may depend on it. */
#pragma once

#include <time.h>

static inline double dfp_wall_seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
