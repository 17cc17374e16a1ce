#include "elements/workload/schedule.h"

#include <string.h>

#include "core/memory.h"
#include "core/params/quantity.h"

enum { AUTO_BARRIER_EVERY = 100, AUTO_BACKLOG = 1024 };

static size_t aligned(size_t bytes)
{
    return (bytes + sizeof(max_align_t) - 1) / sizeof(max_align_t) * sizeof(max_align_t);
}

/* Eager messages wait at their receiver, so a sender that nothing holds back would fill memory, and make
 * every receive a long search. */
static dfp_loop with_barriers(dfp_loop loop, const dfp_stage *stages, size_t count, uint32_t ranks)
{
    bool one_way = false, joined = false;
    int64_t every = AUTO_BARRIER_EVERY;

    for (size_t i = 0; i < count; i++) {
        one_way |= stages[i].programme->coupling == DFP_ONE_WAY;
        joined |= stages[i].programme->coupling == DFP_JOINED;
        if (stages[i].programme->converges && stages[i].programme->converges(stages[i].self))
            every = dfp_min(every, dfp_max(AUTO_BACKLOG / ranks, 1));
    }
    if (loop.barrier_every == DFP_UNSET)
        loop.barrier_every = one_way && !joined ? every : 0;
    return loop;
}

static double computing_ps(dfp_loop loop, const dfp_stage *stages, size_t count)
{
    double each_ps = (double)loop.compute_ps;

    for (size_t i = 0; i < count; i++)
        each_ps += (double)stages[i].loop.iterations * (double)stages[i].loop.compute_ps;
    return each_ps * (double)loop.iterations;
}

static dfp_schedule *lay_out(dfp_loop loop, const dfp_stage *stages, size_t count, uint32_t ranks)
{
    size_t bytes = aligned(sizeof(dfp_schedule) + count * sizeof(dfp_planned_stage));
    dfp_schedule *schedule = dfp_alloc(1, bytes);
    const size_t head_bytes = bytes;

    schedule->loop = with_barriers(loop, stages, count, ranks);
    schedule->count = count;
    for (size_t i = 0; i < count; i++) {
        const dfp_stage *stage = &stages[i];

        schedule->stages[i] =
            (dfp_planned_stage){{stage->programme, stage->self, with_barriers(stage->loop, stage, 1, ranks)}, bytes};
        if (stage->programme->plan_bytes)
            bytes += aligned(stage->programme->plan_bytes(stage->self, ranks));
    }
    schedule = dfp_realloc(schedule, 1, bytes);
    memset((char *)schedule + head_bytes, 0, bytes - head_bytes);
    return schedule;
}

bool dfp_driver_plan_stages(dfp_loop loop, const dfp_stage *stages, size_t count, dfp_job *job, const dfp_model *model,
                            size_t *culprit, dfp_text *notices, dfp_error *error)
{
    dfp_schedule *schedule = lay_out(loop, stages, count, job->ranks);

    job->plan = schedule;
    job->state_bytes = sizeof(dfp_position);
    for (*culprit = 0; *culprit < count; ++*culprit) {
        const dfp_stage *stage = &stages[*culprit];
        void *plan = (char *)schedule + schedule->stages[*culprit].plan_offset;

        if (stage->self->root >= job->ranks)
            return DFP_REFUSE(error, "root", "the job's last rank is %u", job->ranks - 1);
        if (stage->programme->plan && !stage->programme->plan(stage->self, job, model, plan, notices, error))
            return false;
    }
    if (dfp_job_is_finite(job) && computing_ps(loop, stages, count) > (double)model->stop_ps)
        return DFP_REFUSE(error, "iterations", "the computing adds up to more than %s, within which jobs must end",
                          dfp_format_time(model->stop_ps).chars);
    return true;
}

bool dfp_driver_plan(const void *self, dfp_job *job, const dfp_model *model, dfp_text *notices, dfp_error *error)
{
    const dfp_stage only = {(const dfp_programme *)job->workload, self, {.iterations = 1}};
    size_t culprit = 0;

    if (dfp_driver_plan_stages(only.self->loop, &only, 1, job, model, &culprit, notices, error))
        return true;
    return DFP_REFUSE(error, dfp_key_in(job->section, error->key).chars, "%s", error->message);
}
