#include "components/stats/stats.h"

size_t dfp_stats_add_counters(dfp_stats *stats, const dfp_counter *counters)
{
    const size_t first = stats->counters.count;

    for (; counters && counters->name; counters++)
        *DFP_PUSH(stats->counters) = *counters;
    stats->epoch.counters = dfp_realloc(stats->epoch.counters, stats->counters.count + 1, sizeof(dfp_histogram));
    memset(stats->epoch.counters + first, 0, (stats->counters.count - first) * sizeof(dfp_histogram));
    return first;
}

void dfp_stats_init(dfp_stats *stats, const dfp_model *model)
{
    const dfp_counter *gauges = model->routing->element.gauges;

    dfp_stats_add_counters(stats, model->routing->element.counters);
    while (gauges && gauges[stats->gauge_count].name)
        stats->gauge_count++;
    if (stats->gauge_count > DFP_MAX_GAUGES)
        dfp_panic("%s routing declares more than %d gauges", model->routing->element.name, DFP_MAX_GAUGES);
    *DFP_PUSH(stats->open) = (dfp_sample){0};
    dfp_stats_enter_epoch(stats, model, 0);
}

void dfp_stats_free(dfp_stats *stats)
{
    free(stats->counters.items);
    free(stats->epoch.counters);
    free(stats->open.items);
    free(stats->finished.items);
}

uint32_t dfp_part_of(const dfp_model *model, int64_t time_ps)
{
    if (time_ps < model->measure_start_ps)
        return DFP_WARMUP_PART;
    if (time_ps >= model->measure_end_ps)
        return DFP_DRAIN_PART;
    return 1 + (uint32_t)((time_ps - model->measure_start_ps) * DFP_MEASURED_PARTS / model->run.measure_ps);
}

uint32_t dfp_stats_count_wait(dfp_stats *stats, const dfp_model *model, int64_t due_ps)
{
    const uint32_t part = dfp_part_of(model, due_ps);

    stats->totals.waiting[part]++;
    stats->totals.waiting[stats->epoch.part]--;
    return part;
}

void dfp_stats_count_unsent(dfp_stats *stats, const dfp_model *model, int64_t due_ps)
{
    const uint32_t part = dfp_part_of(model, due_ps);

    stats->totals.due[part]++;
    stats->totals.waiting[part]++;
}

static int64_t part_start_ps(const dfp_model *model, uint32_t part)
{
    if (part == DFP_WARMUP_PART || part == DFP_PARTS)
        return part == DFP_PARTS ? DFP_NEVER : 0;
    return model->measure_start_ps + ((part - 1) * model->run.measure_ps + DFP_MEASURED_PARTS - 1) / DFP_MEASURED_PARTS;
}

/* May move the open samples, the epoch's among them. */
static dfp_sample *open_sample(dfp_stats *stats, int64_t index)
{
    int64_t first = stats->open.items[0].index;

    while (first + (int64_t)stats->open.count <= index) {
        dfp_sample blank = {.index = first + (int64_t)stats->open.count};

        *DFP_PUSH(stats->open) = blank;
    }
    return &stats->open.items[index - first];
}

void dfp_stats_enter_epoch(dfp_stats *stats, const dfp_model *model, int64_t now_ps)
{
    int64_t interval_ps = model->recording.sample_interval_ps, index = now_ps / interval_ps;
    uint32_t part = dfp_part_of(model, now_ps);

    stats->epoch = (dfp_epoch){
        .send = stats->epoch.send,
        .meet_controller = stats->epoch.meet_controller,
        .end_ps = dfp_min((index + 1) * interval_ps, part_start_ps(model, part + 1)),
        .part_start_ps = part_start_ps(model, part),
        .measuring = dfp_part_is_measured(part) ? -1 : 0,
        .part = part,
        .sample = open_sample(stats, index),
        .counters = stats->epoch.counters,
    };
}

static bool has_activity(const dfp_sample *sample)
{
    bool active = sample->injected || sample->delivered || sample->dropped || sample->gauge_moves;

    for (size_t i = 0; i < DFP_MAX_LINK_CLASSES; i++)
        active |= sample->busy_ps[i] != 0;
    return active;
}

void dfp_stats_finish_samples(dfp_stats *stats, const dfp_model *model, int64_t time_ps)
{
    int64_t first_open = time_ps / model->recording.sample_interval_ps;
    dfp_samples *open = &stats->open;
    size_t done = stats->open_done;

    for (; done < open->count && open->items[done].index < first_open; done++)
        if (has_activity(&open->items[done]))
            *DFP_PUSH(stats->finished) = open->items[done];
    stats->open_done = done;
    /* A slow link is committed many samples ahead, and moving them all in every window would outweigh the run. */
    if (2 * done < open->count)
        return;
    stats->open_done = 0;
    open->count -= done;
    memmove(open->items, open->items + done, open->count * sizeof *open->items);
    if (!open->count)
        *DFP_PUSH(*open) = (dfp_sample){.index = first_open};
}

/* Of a transmission's bytes, how many have left by a time. */
static int64_t bytes_by(int64_t time_ps, uint32_t bytes, int64_t from_ps, int64_t to_ps)
{
    if (time_ps <= from_ps || time_ps >= to_ps)
        return time_ps <= from_ps ? 0 : bytes;
    return (int64_t)((dfp_u128)bytes * (uint64_t)(time_ps - from_ps) / (uint64_t)(to_ps - from_ps));
}

void dfp_stats_count_part(dfp_stats *stats, const dfp_model *model, dfp_link *link, uint32_t vc, uint32_t bytes,
                          int64_t from_ps, int64_t to_ps)
{
    dfp_vc_counts *counts = &stats->totals.vcs[model->types[link->link_type].link_class][vc];

    counts->packets += (uint64_t)(1 & stats->epoch.measuring);
    counts->bytes += (uint64_t)(bytes & stats->epoch.measuring);
    link->busy_ps += dfp_measured_ps(model, from_ps, to_ps);
    link->bytes += bytes_by(model->measure_end_ps, bytes, from_ps, to_ps) -
                   bytes_by(model->measure_start_ps, bytes, from_ps, to_ps);
}

/* Opens the samples that a transmission reaches. Returns its end, or that of the run's last sample if it is earlier. */
DFP_COLD static int64_t open_samples(dfp_stats *stats, const dfp_model *model, int64_t to_ps)
{
    const int64_t interval_ps = model->recording.sample_interval_ps, present = stats->epoch.sample->index;
    const int64_t last = (dfp_min(to_ps, model->stop_ps) - 1) / interval_ps;

    open_sample(stats, dfp_max(last, present));
    stats->epoch.sample = open_sample(stats, present);
    stats->open_until_ps = dfp_max(stats->open_until_ps, (last + 1) * interval_ps);
    return dfp_min(to_ps, (last + 1) * interval_ps);
}

void dfp_stats_spread(dfp_stats *stats, const dfp_model *model, size_t link_class, int64_t from_ps, int64_t to_ps)
{
    if (DFP_UNLIKELY(to_ps > stats->open_until_ps) && (to_ps = open_samples(stats, model, to_ps)) <= from_ps)
        return;
    const int64_t interval_ps = model->recording.sample_interval_ps;
    dfp_sample *sample = stats->epoch.sample;
    int64_t end_ps = (sample->index + 1) * interval_ps;

    /* Most departures are near, and need no 64-bit division. */
    if (DFP_UNLIKELY(from_ps - end_ps > 2 * interval_ps)) {
        sample += (from_ps - end_ps) / interval_ps;
        end_ps = (sample->index + 1) * interval_ps;
    }
    for (; end_ps < to_ps; end_ps += interval_ps, sample++) {
        sample->busy_ps[link_class] += (uint64_t)(dfp_max(end_ps, from_ps) - from_ps);
        from_ps = dfp_max(end_ps, from_ps);
    }
    sample->busy_ps[link_class] += (uint64_t)(to_ps - from_ps);
}

void dfp_totals_merge(dfp_totals *into, const dfp_totals *from)
{
    into->injected += from->injected;
    into->delivered += from->delivered;
    into->dropped += from->dropped;
    into->resent += from->resent;
    into->trimmed += from->trimmed;
    into->resent_bytes += from->resent_bytes;
    into->timeouts += from->timeouts;
    into->duplicates += from->duplicates;
    into->out_of_window += from->out_of_window;
    into->most_held = dfp_max(into->most_held, from->most_held);
    into->digest += from->digest;
    into->measured_hops += from->measured_hops;
    into->measured_nonminimal += from->measured_nonminimal;
    into->measured_lost += from->measured_lost;
    into->echoes += from->echoes;
    into->measured_sequenced += from->measured_sequenced;
    into->measured_reordered += from->measured_reordered;
    into->due_unfilled_bytes += from->due_unfilled_bytes;
    into->arrived_unfilled_bytes += from->arrived_unfilled_bytes;
    into->deferred_bytes += from->deferred_bytes;
    into->in_flight += from->in_flight;
    into->credit_balance += from->credit_balance;
    into->events += from->events;
    into->longest_train = dfp_max(into->longest_train, from->longest_train);
    for (size_t part = 0; part < DFP_PARTS; part++) {
        into->due[part] += from->due[part];
        into->arrived[part] += from->arrived[part];
        into->lost[part] += from->lost[part];
        into->shed[part] += from->shed[part];
        into->waiting[part] += from->waiting[part];
        into->deferred[part] += from->deferred[part];
    }
    for (size_t i = 0; i < DFP_MAX_LINK_CLASSES; i++)
        for (size_t vc = 0; vc < DFP_MAX_VCS; vc++) {
            into->vcs[i][vc].occupancy_byte_ps += from->vcs[i][vc].occupancy_byte_ps;
            into->vcs[i][vc].packets += from->vcs[i][vc].packets;
            into->vcs[i][vc].bytes += from->vcs[i][vc].bytes;
        }
    dfp_histogram_merge(&into->latency_ps, &from->latency_ps);
}

void dfp_sample_merge(dfp_sample *into, const dfp_sample *from)
{
    into->injected += from->injected;
    into->delivered += from->delivered;
    into->dropped += from->dropped;
    into->bare += from->bare;
    into->nonminimal += from->nonminimal;
    into->hops += from->hops;
    into->unfilled_bytes += from->unfilled_bytes;
    into->latency_ps += from->latency_ps;
    for (size_t i = 0; i < DFP_MAX_LINK_CLASSES; i++)
        into->busy_ps[i] += from->busy_ps[i];
    for (size_t i = 0; i < DFP_MAX_GAUGES; i++)
        into->gauge_changes[i] += from->gauge_changes[i];
    into->gauge_moves += from->gauge_moves;
}
