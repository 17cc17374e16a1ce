#include "app/run/batch.h"

#include "app/checkpoint/rows.h"
#include "app/run/gather_jobs.h"
#include "app/study/batch.h"
#include "components/node/hosts.h"

dfp_batch_run *dfp_batch_run_create(const dfp_model *model)
{
    dfp_batch_run *self = DFP_NEW(dfp_batch_run, 1);
    size_t nodes = 0;

    for (size_t i = 0; i < model->job_count; i++)
        nodes += model->jobs[i].nodes;
    *self = (dfp_batch_run){*model, DFP_NEW(dfp_job, model->job_count), DFP_NEW(uint32_t, nodes),
                            .finished_ranks = DFP_NEW(uint32_t, model->job_count)};
    for (size_t i = 0, at = 0; i < model->job_count; at += model->jobs[i++].nodes) {
        self->jobs[i] = model->jobs[i];
        self->jobs[i].endpoints =
            memcpy(self->endpoints + at, model->jobs[i].endpoints, model->jobs[i].nodes * sizeof *self->endpoints);
    }
    self->scheduler = dfp_batch_open(&self->model, self->jobs);
    return self;
}

static void drop_plan(dfp_batch_run *self, size_t job)
{
    dfp_batch_drop_plan(&self->jobs[job], &self->model.jobs[job]);
}

void dfp_batch_run_free(dfp_batch_run *self)
{
    if (!self)
        return;
    for (size_t job = 0; job < self->model.job_count; job++)
        drop_plan(self, job);
    dfp_batch_close(&self->scheduler);
    free(self->jobs);
    free(self->endpoints);
    free(self->finished_ranks);
    free(self->draining.items);
    free(self->releases.items);
    free(self->results);
    free(self);
}

bool dfp_batch_run_try_inputs(const dfp_batch_run *self, const dfp_comm *comm, dfp_error *error)
{
    const dfp_job *first = self->model.jobs;
    bool ok = true;

    for (const dfp_job *job = first; ok && job < first + self->model.job_count; job++) {
        if (!job->workload->open || (job > first && job[-1].self == job->self) || dfp_comm_rank(comm) >= job->ranks)
            continue;
        bool *local = DFP_NEW(bool, job->ranks);
        void *share = NULL;

        for (uint32_t rank = dfp_comm_rank(comm); rank < job->ranks; rank += dfp_comm_size(comm))
            local[rank] = true;
        ok = job->workload->open(job->self, job, local, &share, error);
        if (share && job->workload->close)
            job->workload->close(share);
        free(local);
    }
    return ok;
}

static int by_value(const void *left, const void *right)
{
    return DFP_COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

/* Collective. */
static void hear_of_finished_ranks(dfp_batch_run *self, dfp_network *network, const dfp_comm *comm)
{
    dfp_finished_parts *mine = dfp_hosts_finished(network);
    size_t count = 0;
    dfp_finished_part *all = dfp_comm_gather_all(comm, mine->items, mine->count, sizeof *all, &count);

    mine->count = 0;
    for (size_t i = 0; i < count; i++)
        if ((self->finished_ranks[all[i].job] += all[i].ranks) == self->jobs[all[i].job].ranks)
            *DFP_PUSH(self->draining) = all[i].job;
    if (self->draining.count)
        qsort(self->draining.items, self->draining.count, sizeof(uint32_t), by_value);
    free(all);
}

/* Collective. Takes those out of `draining` that have nothing under way. */
static dfp_job_list find_ended(dfp_batch_run *self, const dfp_network *network, const dfp_comm *comm)
{
    const size_t count = self->draining.count;
    int64_t *active = DFP_NEW(int64_t, count);
    dfp_job_list ended = {0};
    size_t total = 0;

    for (size_t i = 0; i < count; i++)
        active[i] = dfp_hosts_totals(network, self->draining.items[i])->active;
    int64_t *all = dfp_comm_gather(comm, active, count, sizeof *active, &total);

    for (size_t i = count; i < total; i++)
        active[i % count] += all[i];
    dfp_comm_broadcast(comm, active, count * sizeof *active);
    self->draining.count = 0;
    for (size_t i = 0; i < count; i++)
        if (active[i])
            self->draining.items[self->draining.count++] = self->draining.items[i];
        else
            *DFP_PUSH(ended) = self->draining.items[i];
    free(active);
    free(all);
    return ended;
}

/* Collective. */
static void end_jobs(dfp_batch_run *self, dfp_network *network, const dfp_comm *comm)
{
    const int64_t now_ps = network->scheduler.until_ps;
    const dfp_job_list ended = find_ended(self, network, comm);

    if (!ended.count)
        return;
    const dfp_job_results results = dfp_jobs_gather_some(network, comm, ended.items, ended.count);

    if (results.count) {
        self->results = dfp_grow(self->results, &self->result_capacity, self->releases.count + results.count,
                                 sizeof *self->results);
        memcpy(self->results + self->releases.count, results.items, results.count * sizeof *results.items);
    }
    for (size_t i = 0; i < ended.count; i++) {
        dfp_hosts_close_job(network, (uint16_t)ended.items[i]);
        drop_plan(self, ended.items[i]);
        dfp_batch_release(&self->scheduler, ended.items[i]);
        *DFP_PUSH(self->releases) = (dfp_release){now_ps, ended.items[i]};
    }
    dfp_batch_decide(&self->scheduler, now_ps);
    free(results.items);
    free(ended.items);
}

static bool open_started(dfp_batch_run *self, dfp_network *network, dfp_error *error)
{
    dfp_job_list *started = &self->scheduler.started;
    bool ok = true;

    for (size_t i = 0; ok && i < started->count; i++) {
        dfp_job *job = &self->jobs[started->items[i]];

        ok = job->standing == DFP_JOB_ENDED || (dfp_batch_replan(&network->model, job, error) &&
                                                dfp_hosts_open_job(network, (uint16_t)started->items[i], error));
    }
    started->count = 0;
    return ok;
}

static int64_t next_event_ps(const dfp_batch_run *self, int64_t next_ps)
{
    const dfp_job_list *started = &self->scheduler.started;

    return started->count ? dfp_min(next_ps, self->jobs[started->items[0]].start_ps) : next_ps;
}

bool dfp_batch_run_step(dfp_batch_run *self, dfp_network *network, const dfp_comm *comm, bool has_news,
                        dfp_window_status *status, dfp_error *error)
{
    const int64_t round_ps = self->model.lookahead_ps;

    status->outstanding += (int64_t)self->scheduler.finite_waiting;
    if (has_news)
        hear_of_finished_ranks(self, network, comm);
    if (self->draining.count)
        end_jobs(self, network, comm);
    /* No job can end before the round of the next event has, so the submissions until then can be decided now. */
    for (int64_t at_ps; status->outstanding && (at_ps = dfp_batch_next_submission_ps(&self->scheduler)) != DFP_NEVER &&
                        at_ps - at_ps % round_ps <= next_event_ps(self, status->next_ps);)
        dfp_batch_decide(&self->scheduler, at_ps);
    if (!self->scheduler.started.count)
        return true;
    status->next_ps = next_event_ps(self, status->next_ps);
    const bool ok = open_started(self, network, error);

    dfp_scheduler_take_posted(&network->scheduler);
    return dfp_comm_agree(comm, ok, error);
}

/* Makes the scheduler's decisions again. False if no run could have had these ends. */
static bool replay(dfp_batch_run *self, int64_t decided_ps)
{
    const dfp_release *end = self->releases.items + self->releases.count;

    for (const dfp_release *release = self->releases.items; release < end; release++) {
        const dfp_job *job = &self->jobs[release->job];

        dfp_batch_advance(&self->scheduler, release->time_ps);
        if (release->time_ps <= self->scheduler.decided_ps || job->standing != DFP_JOB_PLACED ||
            !dfp_job_frees_nodes(job))
            return false;
        dfp_batch_release(&self->scheduler, release->job);
        if (release + 1 == end || release[1].time_ps != release->time_ps)
            dfp_batch_decide(&self->scheduler, release->time_ps);
    }
    dfp_batch_advance(&self->scheduler, decided_ps + 1);
    return self->scheduler.decided_ps == decided_ps;
}

void dfp_batch_run_code(dfp_batch_run *self, dfp_network *network, bool is_root, dfp_codec *codec)
{
    const int64_t decided_ps = dfp_code_signed(codec, self->scheduler.decided_ps, self->model.stop_ps);

    DFP_CODE_LENGTH(codec, self->releases);
    if (!dfp_code_check(codec, self->releases.count <= self->model.job_count))
        return;
    for (size_t i = 0; i < self->releases.count; i++) {
        DFP_CODE_BELOW(codec, self->releases.items[i].time_ps, self->model.stop_ps + 1);
        DFP_CODE_BELOW(codec, self->releases.items[i].job, self->model.job_count);
    }
    if (codec->restores)
        self->results = DFP_NEW(dfp_job_result, self->result_capacity = self->releases.count + 1);
    if (codec->restores || is_root)
        dfp_code_rows(codec, &dfp_job_table, self->results, self->releases.count);
    if (codec->restores && !codec->failed)
        dfp_code_check(codec, replay(self, decided_ps) && open_started(self, network, &(dfp_error){0}));
}

void dfp_batch_run_add_results(const dfp_batch_run *self, dfp_job_results *jobs)
{
    for (size_t i = 0; i < self->releases.count; i++)
        jobs->items[self->releases.items[i].job] = self->results[i];
}
