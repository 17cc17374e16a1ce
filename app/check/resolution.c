#include "app/check/resolution.h"

#include <math.h>

#include "app/check/run_cost.h"
#include "components/trains/plan.h"

static const double long_seconds = 30, least_speed_up = 4;

/* A model that can have trains has no open-loop traffic, and so needs no bounds on its load. */
static double seconds_of(const dfp_model *model)
{
    return dfp_run_cost_of(model, NAN, NAN).seconds;
}

void dfp_suggest_resolution(const dfp_model *model, size_t runs, dfp_text *notices)
{
    dfp_model coarse = *model;

    coarse.trains = dfp_trains_plan(model);
    if (model->run.resolution != DFP_RESOLUTION_EXACT || !dfp_model_has_trains(&coarse) || model->recording.reordering)
        return;
    const double exact_seconds = seconds_of(model);

    if (!(exact_seconds * (double)runs >= long_seconds))
        return;
    dfp_text unsaid = {0};

    dfp_trains_fit_jobs(&coarse, &unsaid);
    free(unsaid.chars);
    const double speed_up = exact_seconds / seconds_of(&coarse);

    if (speed_up >= least_speed_up)
        dfp_notice(notices,
                   "this is a long study of long messages: run.resolution = auto is projected to be %.0f times as "
                   "fast, with approximate times",
                   speed_up);
}
