/* The events of a run, with its traffic and its jobs, and the time that those would take. */
#pragma once

#include "components/model.h"

/* All are NaN if some job's workload has no outline. An outline does not show how many of a directory's lookups come
 * one after another, so what depends on that is NaN too. */
typedef struct {
    double events;
    double simulated_ps;
    double seconds; /* On one core of the computer that the costs were fitted on, with the runs that it needs beside
                       itself. */
    const char *obstacle; /* Why the events are NaN, for a message; or NULL. */
} dfp_run_cost;

/* A search for saturation makes about this many runs. */
enum { DFP_SEARCH_RUNS = 9 };

/* The bounds are as for dfp_estimate_events. */
dfp_run_cost dfp_run_cost_of(const dfp_model *model, double minimal_bound, double detour_bound);
