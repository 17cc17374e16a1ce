/* First come, first served, and EASY backfilling (Lifka 1995; Mu'alem and Feitelson 2001): the first job that waits
 * gets a reservation, and a later one may start if by the time limits it does not delay that. */
#include "components/batch.h"

#include "core/util/heap.h"

static const dfp_submission *submission_of(const dfp_batch_scheduler *self, uint32_t job)
{
    return &self->model->batch->submissions[job];
}

static bool lists_nodes(const dfp_batch_scheduler *self, uint32_t job)
{
    return !submission_of(self, job)->placement->choose;
}

static uint32_t node_at(const dfp_batch_scheduler *self, uint32_t job, uint32_t index)
{
    return dfp_node_of_endpoint(self->model, self->jobs[job].endpoints[index]);
}

dfp_machine dfp_batch_machine(const dfp_batch_queue *queue, const dfp_model *model, uint32_t type)
{
    dfp_machine machine = dfp_machine_of_type(model, type);

    for (uint32_t node = queue->open_nodes; node < model->node_types->node_count; node++)
        if (!dfp_batch_node_is_open(queue, model->node_types, node) && dfp_machine_is_vacant(&machine, node))
            dfp_machine_take(&machine, node);
    return machine;
}

dfp_batch_scheduler dfp_batch_open(const dfp_model *model, dfp_job *jobs)
{
    const uint32_t count = (uint32_t)model->job_count, nodes = model->node_types->node_count;
    dfp_batch_scheduler self = {model,
                                jobs,
                                -1,
                                .allocations = DFP_NEW(dfp_allocation, count),
                                .job_at = DFP_NEW(uint32_t, count),
                                .next_place = DFP_NEW(uint32_t, count),
                                .holder = DFP_NEW(uint32_t, nodes),
                                .wanted_by = DFP_NEW(uint32_t, nodes)};
    dfp_heap by_submission = {0};

    for (uint32_t job = 0; job < count; job++) {
        const dfp_submission *asked = submission_of(&self, job);

        jobs[job].standing = DFP_JOB_WAITING;
        jobs[job].start_ps = asked->submit_ps;
        self.finite_waiting += dfp_job_is_finite(&jobs[job]);
        dfp_heap_push(&by_submission, (dfp_heap_entry){asked->submit_ps, job, NULL});
        if (!self.machines[asked->node_type].pool)
            self.machines[asked->node_type] = dfp_batch_machine(model->batch, model, asked->node_type);
    }
    for (uint32_t place = 0; place < count; place++) {
        self.job_at[place] = (uint32_t)dfp_heap_pop(&by_submission).tie;
        self.next_place[place] = place + 1;
    }
    free(by_submission.items);
    return self;
}

void dfp_batch_close(dfp_batch_scheduler *self)
{
    for (size_t type = 0; type < DFP_COUNT(self->machines); type++)
        dfp_machine_free(&self->machines[type]);
    free(self->started.items);
    free(self->allocations);
    free(self->job_at);
    free(self->next_place);
    free(self->running.items);
    free(self->holder);
    free(self->wanted_by);
}

int64_t dfp_batch_next_submission_ps(const dfp_batch_scheduler *self)
{
    return self->submitted < self->model->job_count ? submission_of(self, self->job_at[self->submitted])->submit_ps
                                                    : DFP_NEVER;
}

/* Where a job is among the running ones, or belongs. */
static uint32_t *place_among_running(const dfp_batch_scheduler *self, uint32_t job)
{
    const int64_t due_ps = self->allocations[job].due_ps;
    size_t low = 0, high = self->running.count;

    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        const uint32_t other = self->running.items[middle];

        if (self->allocations[other].due_ps != due_ps ? self->allocations[other].due_ps < due_ps : other < job)
            low = middle + 1;
        else
            high = middle;
    }
    return self->running.items + low;
}

static bool backfills(const dfp_batch_scheduler *self)
{
    return self->model->batch->policy == DFP_POLICY_BACKFILL;
}

static void add_running(dfp_batch_scheduler *self, uint32_t job)
{
    dfp_job_list *running = &self->running;

    running->items = dfp_grow(running->items, &running->capacity, running->count + 1, sizeof job);
    uint32_t *place = place_among_running(self, job);

    memmove(place + 1, place, (size_t)(running->items + running->count++ - place) * sizeof job);
    *place = job;
}

void dfp_batch_release(dfp_batch_scheduler *self, uint32_t job)
{
    const dfp_node_types *types = self->model->node_types;

    self->jobs[job].standing = DFP_JOB_ENDED;
    for (uint32_t i = 0; i < self->jobs[job].nodes; i++) {
        const uint32_t node = node_at(self, job, i);

        for (uint32_t type = 0; self->holder[node] && type < types->count; type++)
            if (self->machines[type].pool && dfp_node_has_type(types, node, type))
                dfp_machine_give_back(&self->machines[type], node);
        self->holder[node] = 0;
    }
    if (!backfills(self))
        return;
    uint32_t *place = place_among_running(self, job);

    memmove(place, place + 1, (size_t)(self->running.items + --self->running.count - place) * sizeof job);
}

static uint32_t vacancies_for(const dfp_batch_scheduler *self, uint32_t job)
{
    return dfp_machine_vacancies(&self->machines[submission_of(self, job)->node_type]);
}

static bool fits(const dfp_batch_scheduler *self, uint32_t job)
{
    if (!lists_nodes(self, job))
        return self->jobs[job].nodes <= vacancies_for(self, job);
    for (uint32_t i = 0; i < self->jobs[job].nodes; i++)
        if (self->holder[node_at(self, job, i)])
            return false;
    return true;
}

static void hold(dfp_batch_scheduler *self, uint32_t job, uint32_t node)
{
    const dfp_node_types *types = self->model->node_types;

    self->allocations[job].nodes_of_type[dfp_type_position(types, node)] += !self->holder[node];
    self->holder[node] = job + 1;
    for (dfp_machine *machine = self->machines; machine < self->machines + types->count; machine++)
        if (machine->pool && dfp_machine_is_vacant(machine, node))
            dfp_machine_take(machine, node);
}

static int64_t due_if_started(const dfp_batch_scheduler *self, uint32_t job)
{
    const int64_t limit_ps = submission_of(self, job)->limit_ps;

    return limit_ps != DFP_UNSET && dfp_job_frees_nodes(&self->jobs[job]) ? self->decided_ps + limit_ps : DFP_NEVER;
}

/* Starts the job at the place that `link` names, and takes that out of the list. */
static void start(dfp_batch_scheduler *self, uint32_t *link)
{
    const uint32_t index = self->job_at[*link];
    const dfp_submission *asked = submission_of(self, index);
    dfp_job *job = &self->jobs[index];

    *link = self->next_place[*link];
    if (asked->placement->choose) {
        dfp_random random = dfp_random_stream(asked->placement_seed, DFP_STREAM_PLACEMENT, index);

        asked->placement->choose(asked->placement_self, &self->machines[asked->node_type], &random, job->nodes,
                                 job->endpoints);
        for (uint32_t i = 0; i < job->nodes; i++)
            job->endpoints[i] *= job->nics;
    }
    for (uint32_t i = 0; i < job->nodes; i++)
        hold(self, index, node_at(self, index, i));
    job->standing = DFP_JOB_PLACED;
    job->start_ps = self->decided_ps;
    self->finite_waiting -= dfp_job_is_finite(job);
    self->allocations[index].due_ps = due_if_started(self, index);
    if (backfills(self))
        add_running(self, index);
    *DFP_PUSH(self->started) = index;
}

/* When the first job that waits can start by the time limits, and how many nodes it will then leave over. */
typedef struct {
    uint32_t job;
    int64_t start_ps;
    uint32_t spare_nodes;
} reservation;

static bool type_includes(const dfp_node_types *types, uint32_t asked, uint32_t type)
{
    return asked ? type == asked : !types->items[type].is_service;
}

/* A job that has overrun its limit is expected to end at any moment. */
static int64_t expected_end_ps(const dfp_batch_scheduler *self, uint32_t job)
{
    return dfp_max(self->allocations[job].due_ps, self->decided_ps);
}

static reservation reserve_listed(dfp_batch_scheduler *self, uint32_t job)
{
    reservation made = {job};

    for (uint32_t i = 0; i < self->jobs[job].nodes; i++) {
        const uint32_t node = node_at(self, job, i);

        self->wanted_by[node] = job + 1;
        if (self->holder[node])
            made.start_ps = dfp_max(made.start_ps, expected_end_ps(self, self->holder[node] - 1));
    }
    return made;
}

/* Whether `job` has gone ahead of `first`, and has overrun its limit. Its nodes are then not counted on as spare, or a
 * chain of such jobs could keep `first` waiting for good. */
static bool overstays(const dfp_batch_scheduler *self, uint32_t job, uint32_t first)
{
    const int64_t own_ps = submission_of(self, job)->submit_ps, first_ps = submission_of(self, first)->submit_ps;

    return self->allocations[job].due_ps <= self->decided_ps && (own_ps != first_ps ? own_ps > first_ps : job > first);
}

static reservation reserve_any(const dfp_batch_scheduler *self, uint32_t job)
{
    const dfp_node_types *types = self->model->node_types;
    const uint32_t needed = self->jobs[job].nodes;
    uint32_t available = vacancies_for(self, job), overstayed = 0;
    int64_t start_ps = DFP_NEVER;

    for (size_t i = 0; i < self->running.count; i++) {
        const uint32_t other = self->running.items[i];
        const int64_t end_ps = expected_end_ps(self, other);

        if (end_ps == DFP_NEVER || (available >= needed && end_ps > start_ps))
            break;
        start_ps = end_ps;
        for (uint32_t type = 0; type < types->count; type++)
            if (type_includes(types, submission_of(self, job)->node_type, type)) {
                available += self->allocations[other].nodes_of_type[type];
                overstayed += overstays(self, other, job) ? self->allocations[other].nodes_of_type[type] : 0;
            }
    }
    if (available < needed)
        return (reservation){job, DFP_NEVER};
    return (reservation){job, start_ps, available - (uint32_t)dfp_min(needed + overstayed, available)};
}

/* The most nodes that `job` may take of those that could serve `first`. */
static uint32_t most_contested(const dfp_batch_scheduler *self, uint32_t first, uint32_t job)
{
    const dfp_node_types *types = self->model->node_types;
    const uint32_t theirs = submission_of(self, first)->node_type, own = submission_of(self, job)->node_type;
    uint32_t count = 0;

    if (!lists_nodes(self, job)) {
        const bool may_meet = lists_nodes(self, first) || dfp_node_types_meet(types, theirs, own);

        return may_meet ? self->jobs[job].nodes : 0;
    }
    for (uint32_t i = 0; i < self->jobs[job].nodes; i++)
        count += lists_nodes(self, first) ? self->wanted_by[node_at(self, job, i)] == first + 1
                                          : dfp_node_has_type(types, node_at(self, job, i), theirs);
    return count;
}

/* A job that never frees its nodes is not let ahead, since it could shut out for good one that it has passed. */
static void backfill(dfp_batch_scheduler *self)
{
    const uint32_t first = self->job_at[self->first_place];
    reservation reserved = lists_nodes(self, first) ? reserve_listed(self, first) : reserve_any(self, first);
    uint32_t *link = &self->next_place[self->first_place];

    for (int64_t left = self->model->batch->backfill_depth; left && *link < self->submitted; left--) {
        const uint32_t job = self->job_at[*link];

        if (dfp_job_frees_nodes(&self->jobs[job]) && fits(self, job)) {
            const bool ends_in_time = reserved.start_ps != DFP_NEVER && due_if_started(self, job) <= reserved.start_ps;
            const uint32_t contested = ends_in_time ? 0 : most_contested(self, first, job);

            if (contested <= reserved.spare_nodes) {
                reserved.spare_nodes -= contested;
                start(self, link);
                continue;
            }
        }
        link = &self->next_place[*link];
    }
}

void dfp_batch_decide(dfp_batch_scheduler *self, int64_t now_ps)
{
    self->decided_ps = now_ps;
    while (dfp_batch_next_submission_ps(self) <= now_ps)
        self->submitted++;
    while (self->first_place < self->submitted && fits(self, self->job_at[self->first_place]))
        start(self, &self->first_place);
    if (self->first_place < self->submitted && backfills(self))
        backfill(self);
}

void dfp_batch_advance(dfp_batch_scheduler *self, int64_t until_ps)
{
    while (dfp_batch_next_submission_ps(self) < until_ps)
        dfp_batch_decide(self, dfp_batch_next_submission_ps(self));
}
