/* Foresees a job's calls from the schedules' own estimates, for a sample of them. */
#include <math.h>

#include "elements/workload/streams/calls.h"

/* Assumed: enough to see every order of size, and every kind of place, within some milliseconds. */
enum { MOST_SAMPLED_KINDS = 64, MOST_SAMPLED_RANKS = 256 };

/* Calls of one kind differ only in their groups or roots, and are taken to run side by side. */
typedef struct {
    const dfp_call **calls;
    size_t count;
} kind;

typedef struct {
    const dfp_call **sorted;
    DFP_ARRAY(kind) kinds;
} census;

static int compare_kinds(const dfp_call *a, const dfp_call *b)
{
    if (a->name.bytes != b->name.bytes)
        return DFP_COMPARE(a->name.bytes, b->name.bytes);
    if (a->name.collective != b->name.collective)
        return DFP_COMPARE(a->name.collective, b->name.collective);
    return DFP_COMPARE(a->plan->stages[0].members, b->plan->stages[0].members);
}

static int by_kind(const void *left, const void *right)
{
    const dfp_call *a = *(const dfp_call *const *)left, *b = *(const dfp_call *const *)right;

    return compare_kinds(a, b) ? compare_kinds(a, b) : DFP_COMPARE(a->number, b->number);
}

static census take_census(const dfp_calls *calls)
{
    census self = {DFP_NEW(const dfp_call *, calls->calls.count)};

    for (size_t i = 0; i < calls->calls.count; i++)
        self.sorted[i] = calls->calls.items[i];
    qsort((void *)self.sorted, calls->calls.count, sizeof *self.sorted, by_kind);
    for (size_t i = 0; i < calls->calls.count; i++) {
        if (!i || compare_kinds(self.sorted[i - 1], self.sorted[i]))
            *DFP_PUSH(self.kinds) = (kind){&self.sorted[i]};
        self.kinds.items[self.kinds.count - 1].count++;
    }
    return self;
}

static void free_census(census *self)
{
    free((void *)self->sorted);
    free(self->kinds.items);
}

static dfp_job job_of(const dfp_calls *calls, const dfp_call *call)
{
    dfp_job part = calls->groups.items[call->name.group].part;

    part.plan = call->plan;
    return part;
}

/* Passes a call's outline on to the job's, in the job's ranks, and leaves the stage open. */
typedef struct {
    dfp_outline outline;
    dfp_outline *whole;
    const uint32_t *members;
    double weight, times;
} relay;

static void begin_chain(dfp_outline *outline, double weight)
{
    const relay *self = (const relay *)outline;

    self->whole->begin_chain(self->whole, weight * self->weight);
}

static void add_step(dfp_outline *outline, const dfp_outline_step *step)
{
    const relay *self = (const relay *)outline;
    dfp_outline_message messages[DFP_MAX_TRANSFERS];
    dfp_outline_step passed = *step;

    for (size_t i = 0; i < step->count; i++) {
        messages[i] = step->messages[i];
        messages[i].from = self->members[messages[i].from];
        messages[i].to = self->members[messages[i].to];
    }
    passed.messages = messages;
    passed.times *= self->times;
    self->whole->add_step(self->whole, &passed);
}

static void outline_kind(const dfp_calls *calls, kind alike, double repeats, const dfp_model *model, dfp_random *random,
                         dfp_outline *outline)
{
    const uint64_t most = MOST_SAMPLED_RANKS / alike.calls[0]->plan->stages[0].members + 1;
    uint64_t drawn = 0, length = 0;

    for (uint64_t i = 0; (length = dfp_outline_draw(alike.count, most, i, random, &drawn)); i++) {
        const dfp_call *call = alike.calls[drawn];
        const dfp_job part = job_of(calls, call);
        relay self = {{outline->of_background, begin_chain, add_step, dfp_outline_ignore_stage},
                      outline,
                      calls->groups.items[call->name.group].members,
                      (double)length,
                      call->times * repeats};

        dfp_driver_outline(NULL, &part, model, &self.outline);
    }
    outline->end_stage(outline);
}

void dfp_calls_outline(const dfp_calls *calls, const dfp_model *model, dfp_outline *outline)
{
    census all = take_census(calls);
    dfp_random random = dfp_random_stream(0, 0, 0);
    uint64_t drawn = 0, length = 0;

    for (uint64_t i = 0; (length = dfp_outline_draw(all.kinds.count, MOST_SAMPLED_KINDS, i, &random, &drawn)); i++)
        outline_kind(calls, all.kinds.items[drawn], (double)length, model, &random, outline);
    free_census(&all);
}

/* Each stream of every rank is taken to run the kind of call that needs most. */
void dfp_calls_demand(const dfp_calls *calls, const dfp_job *job, const dfp_model *model, double streams,
                      dfp_job_demand *demand)
{
    census all = take_census(calls);
    dfp_random random = dfp_random_stream(0, 0, 0);
    dfp_job_demand most = {0}; /* For one rank. */
    uint64_t drawn = 0;

    for (uint64_t i = 0; dfp_outline_draw(all.kinds.count, MOST_SAMPLED_KINDS, i, &random, &drawn); i++) {
        const dfp_job part = job_of(calls, all.kinds.items[drawn].calls[0]);
        dfp_job_demand own = {0};

        dfp_driver_demand(NULL, &part, model, &own);
        most.most.sends = fmax(most.most.sends, own.most.sends / part.ranks);
        most.most.receives = fmax(most.most.receives, own.most.receives / part.ranks);
        most.envelopes = fmax(most.envelopes, own.envelopes / part.ranks);
        most.pairs = fmax(most.pairs, own.pairs / part.ranks);
    }
    demand->most.sends += streams * job->ranks * most.most.sends;
    demand->most.receives += streams * job->ranks * most.most.receives;
    demand->incoming += 2 * streams * job->ranks * most.most.sends;
    demand->envelopes += streams * job->ranks * most.envelopes;
    for (size_t i = 0; i < calls->groups.count; i++) {
        const double members = calls->groups.items[i].part.ranks;

        demand->pairs += members * fmin(most.pairs, members - 1);
        demand->share_bytes += (double)sizeof(dfp_rank_group) + 2 * members * (double)sizeof(uint32_t);
    }
    for (size_t i = 0; i < calls->calls.count; i++) {
        const dfp_planned_stage *planned = calls->calls.items[i]->plan->stages;

        demand->share_bytes +=
            (double)(sizeof(dfp_call) + 2 * sizeof(dfp_map_entry) + planned->plan_offset + planned->plan_stride);
    }
    free_census(&all);
}
