/* Shorter trains pass longer ones without credit, and so escape the backpressure that would hold their job up. Windows
 * keep the buffers from filling. Without them, the jobs that send long messages must have trains of one length. */
#include "components/outline.h"
#include "components/trains/plan.h"
#include "components/transport/settings.h"

typedef struct {
    dfp_outline outline;
    const dfp_job *job;
    int64_t longest_bytes;
} listener;

static void add_step(dfp_outline *outline, const dfp_outline_step *step)
{
    listener *self = (listener *)outline;

    for (const dfp_outline_message *one = step->messages; one < step->messages + step->count; one++)
        if (one->from / self->job->ranks_per_node != one->to / self->job->ranks_per_node)
            self->longest_bytes = dfp_max(self->longest_bytes, one->bytes);
}

/* Between nodes, as far as the workload foresees. */
static int64_t longest_message_bytes(const dfp_model *model, const dfp_job *job)
{
    listener self = {{false, dfp_outline_ignore_chain, add_step, dfp_outline_ignore_stage}, job};

    if (job->workload->outline)
        job->workload->outline(job->self, job, model, &self.outline);
    return self.longest_bytes;
}

void dfp_trains_fit_jobs(dfp_model *model, dfp_text *notices)
{
    if (!dfp_model_has_trains(model) || model->job_count < 2 || model->congestion->allows ||
        model->run.trains_per_message != DFP_UNSET)
        return;
    /* Calibrated: a message of up to half a buffer is mostly just delayed by the queues, as a passing one is. */
    const int64_t passing_bytes =
        dfp_max(dfp_trains_deepest_buffer_bytes(model), model->classes[DFP_HOST_CLASS].buffer_bytes) / 2;
    const dfp_job *shortest = NULL;
    uint32_t least = DFP_TRAIN_LEVELS, most = 0;

    for (const dfp_job *job = model->jobs; job < model->jobs + model->job_count; job++) {
        if (!(model->trains.classes >> job->service_class & 1) || (job > model->jobs && job->self == job[-1].self))
            continue;
        const int64_t bytes = longest_message_bytes(model, job);
        const uint32_t order = dfp_train_order_of(model, job, bytes);

        most = (uint32_t)dfp_max(most, order);
        if (bytes > passing_bytes && order < least) {
            least = order;
            shortest = job;
        }
    }
    if (!shortest || least == most)
        return;
    model->trains.top_order = least;
    dfp_notice(notices,
               "run.resolution: auto keeps %s, because the shorter messages of %s would escape the other jobs' "
               "backpressure; giving run.trains_per_message lifts this",
               least ? "all trains short" : "single packets", shortest->section);
}
