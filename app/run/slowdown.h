/* A run together with what its jobs need afterwards: their runs alone, and their table. */
#pragma once

#include "app/run/run.h"

/* As dfp_run. `options->jobs` must be given. */
bool dfp_jobs_run(const dfp_study *study, const dfp_run_options *options, dfp_result *result, dfp_text *notices,
                  dfp_error *error);
