/* Drives a run from window to window. */
#include <math.h>

#include "app/run/checkpoint_step.h"
#include "app/run/gather_jobs.h"
#include "app/run/interrupt.h"
#include "app/run/liveness.h"
#include "app/run/partitioning.h"
#include "app/run/record.h"
#include "components/faults/errors.h"
#include "components/faults/escape.h"
#include "components/node/hosts.h"
#include "components/router/controller.h"
#include "components/setup/setup.h"
#include "components/transport/transport.h"
#include "components/verify/audit.h"
#include "core/util/clock.h"

/* Flags that a rank sends to all others at the end of a window. */
enum {
    WANTS_TO_WRITE = 1,
    WANTS_TO_STOP = 2,
    CANNOT_DELIVER = 4,
    WANTS_TO_SAVE = 8,
    OUT_OF_TIME = 16,
    WANTS_TO_SHOW = 32,
    HAS_FINISHED_RANKS = 64
};

/* A search for deadlock reads every waiting packet, so searches thin out, to one in this many rounds. */
enum { FIRST_SEARCH_ROUNDS = 64, MOST_SEARCH_ROUNDS = 1 << 14 };

static void share(void *sharing, dfp_parcel *parcels)
{
    dfp_sharing_swap(sharing, parcels);
}

/* Collective. */
static void connect_pieces(dfp_run_state *run)
{
    dfp_network *network = run->network;
    uint32_t *group_of_unit = DFP_NEW(uint32_t, network->unit_count);

    for (uint32_t unit = 0; unit < network->unit_count; unit++)
        group_of_unit[unit] = network->units[unit].group;
    run->sharing = dfp_sharing_create(run->options.comm, network->unit_count, group_of_unit, run->rank_of_unit);
    network->siblings.share = share;
    network->siblings.context = run->sharing;
    free(group_of_unit);
}

static bool build_network(dfp_run_state *run, dfp_error *error)
{
    dfp_model model = run->study->model;
    bool *local = DFP_NEW(bool, run->split.pieces.count);

    for (uint32_t unit = 0; unit < run->split.pieces.count; unit++)
        local[unit] = run->rank_of_unit[unit] == dfp_comm_rank(run->options.comm);
    model.recording.meters_links = run->streams;
    if (!run->streams)
        model.recording.message_chance = 0;
    if (!run->streams && !run->survey)
        model.recording.trace_chance = 0;
    if (model.batch) {
        run->batch = dfp_batch_run_create(&run->study->model);
        model.jobs = run->batch->jobs;
    }
    run->network = dfp_network_create_split(&model, &run->split, local);
    free(local);
    if (dfp_network_is_split(run->network))
        connect_pieces(run);
    return (!model.job_count || dfp_hosts_open(run->network, run->streams, error)) &&
           (!run->batch || dfp_batch_run_try_inputs(run->batch, run->options.comm, error));
}

static bool store_is_ok(const dfp_run_state *run, dfp_error *error)
{
    return dfp_comm_agree(run->options.comm, !run->options.store || dfp_store_check(run->options.store, error), error);
}

static bool run_unit_timed(dfp_run_state *run)
{
    dfp_scheduler *scheduler = &run->network->scheduler;

    if (scheduler->due_done == scheduler->due.count)
        return false;
    uint32_t unit = scheduler->due.items[scheduler->due_done];
    uint64_t events_before = scheduler->agendas[unit].events_run;
    double started = dfp_wall_seconds();

    dfp_scheduler_run_unit(scheduler);
    *DFP_PUSH(run->window_costs) = (dfp_window_cost){
        scheduler->start_ps, unit, scheduler->agendas[unit].events_run - events_before, dfp_wall_seconds() - started};
    return true;
}

/* Whether to save or stop, by the root's clock. A step runs at least one window, so that it always advances. */
static uint32_t checkpoint_requests(dfp_run_state *run, bool ran)
{
    if (!run->options.checkpoints || !run->is_root || !ran)
        return 0;
    return (dfp_step_is_out_of_time(run) ? OUT_OF_TIME : 0U) |
           (dfp_checkpoint_is_due(run->options.checkpoints) ? WANTS_TO_SAVE : 0U);
}

/* Runs the units of the open window, if there is one, and returns the combined status of all ranks. */
static dfp_window_status run_window(dfp_run_state *run, dfp_exchange *exchange, bool is_open)
{
    dfp_network *network = run->network;
    bool must_finish = run->options.checkpoints != NULL; /* Only whole windows can be saved. */
    bool timed = run->streams && run->study->output.window_profile;

    while ((must_finish || !dfp_interrupted()) &&
           (timed ? run_unit_timed(run) : dfp_scheduler_run_unit(&network->scheduler)))
        dfp_exchange_poll(exchange);
    if (!run->streams)
        network->stats.finished.count = 0;
    if (run->survey)
        dfp_survey_take(run->survey, &network->trace);

    return dfp_exchange_finish(
        exchange,
        (dfp_window_status){
            .outstanding = network->model.ends_with_jobs ? dfp_hosts_active(network) : network->stats.outstanding,
            .progress = network->stats.totals.delivered,
            .flags = checkpoint_requests(run, is_open) | (dfp_streams_are_full(run) ? WANTS_TO_WRITE : 0) |
                     (dfp_interrupted() ? WANTS_TO_STOP : 0) |
                     (dfp_progress_is_due(run->options.progress) ? WANTS_TO_SHOW : 0) |
                     (run->batch && dfp_hosts_finished(network)->count ? HAS_FINISHED_RANKS : 0) |
                     (network->errors && dfp_errors_hopeless(network)->time_ps ? CANNOT_DELIVER : 0) |
                     (network->escape && network->escape->unreachable.time_ps ? CANNOT_DELIVER : 0) |
                     (network->transports && network->transports->broken.time_ps ? CANNOT_DELIVER : 0),
        });
}

/* Runs the open window and the others of its round. A request that a rank makes in one it makes in the next too, so
 * only a stop without a checkpoint needs to be heeded at once. */
static dfp_window_status run_round(dfp_run_state *run, dfp_exchange *exchange, bool is_open)
{
    dfp_window_status status = run_window(run, exchange, is_open);

    for (; status.next_ps < run->network->round_end_ps; run->extra_windows++) {
        if (status.flags & WANTS_TO_STOP && !run->options.checkpoints)
            return status;
        dfp_network_open_window(run->network, status.next_ps, run->stop_ps);
        status = run_window(run, exchange, true);
    }
    dfp_network_end_round(run->network);
    return status;
}

/* Returns the time at which the run ends, or DFP_NEVER while it must go on. Jobs with nothing in flight have either
 * finished or are stuck. */
static int64_t detected_end_ps(const dfp_model *model, const dfp_window_status *status, int64_t now_ps)
{
    if (model->ends_with_jobs)
        return status->outstanding && status->next_ps != DFP_NEVER ? DFP_NEVER : now_ps;
    /* An open-loop source is outstanding until its last measured packet, but a job cannot tell which that is. */
    const bool jobs_may_send = model->job_count && status->next_ps < model->measure_end_ps;

    return status->outstanding || jobs_may_send ? DFP_NEVER : dfp_max(now_ps, model->measure_end_ps);
}

/* Saves a checkpoint if `flags` or checkpoint.stop_at ask for one. Fails with DFP_STOPPED if they also ask to stop. */
static bool checkpoint_if_asked(dfp_run_state *run, uint32_t flags, dfp_result *result, dfp_error *error)
{
    dfp_checkpoint_manager *checkpoints = run->options.checkpoints;
    const int64_t now_ps = run->network->scheduler.until_ps, stop_at_ps = checkpoints->settings.stop_at_ps;
    const char *reason = flags & WANTS_TO_STOP ? "a signal" : flags & OUT_OF_TIME ? "checkpoint.wall_limit" : NULL;
    const char *stage = run->options.progress->stage;

    if (!reason && !run->options.is_auxiliary && stop_at_ps != DFP_UNSET && now_ps >= stop_at_ps)
        reason = "checkpoint.stop_at";
    if (!reason && !(flags & WANTS_TO_SAVE))
        return true;
    const double started = dfp_wall_seconds();
    const bool saved = dfp_step_save(run, error);

    result->output_seconds += dfp_wall_seconds() - started;
    if (!saved && reason)
        return DFP_FAIL(error, DFP_FAILED, "stopped by %s, but %s; any earlier checkpoint is unharmed", reason,
                        error->message);
    if (!saved && run->is_root) {
        dfp_progress_clear(run->options.progress);
        fprintf(stderr, "dfpdes: warning: %s; the run goes on, and any earlier checkpoint is unharmed\n",
                error->message);
    }
    checkpoints->stopped = reason != NULL;
    return !reason || DFP_FAIL(error, DFP_STOPPED, "stopped by %s at %s of simulated time%s%s", reason,
                               dfp_format_time(now_ps).chars, stage ? ", while " : "", stage ? stage : "");
}

/* Collective. Valid on the root. */
static dfp_run_position position_of(dfp_run_state *run, uint64_t packets)
{
    const dfp_model *model = &run->study->model;
    dfp_run_position at = {run->network->scheduler.until_ps, model->measure_end_ps, run->stop_ps, packets,
                           model->ends_with_jobs};

    if (model->ends_with_jobs && at.now_ps > 0)
        at.jobs_done = dfp_job_progress_measure(&run->job_progress, model, run->network, run->options.comm, packets);
    return at;
}

/* Collective. The first window's exchange tells where a restored run begins. */
static void show_progress(dfp_run_state *run, const dfp_window_status *status, bool is_first)
{
    const dfp_run_position at = position_of(run, status->progress);

    (is_first ? dfp_progress_begin_run : dfp_progress_show)(run->options.progress, &at);
}

static bool step_queue(dfp_run_state *run, dfp_window_status *status, dfp_error *error)
{
    if (dfp_batch_run_step(run->batch, run->network, run->options.comm, status->flags & HAS_FINISHED_RANKS, status,
                           error))
        return true;
    dfp_config_locate(run->study->config, error);
    return false;
}

static dfp_flow_report *share_reports(const void *comm, const dfp_flow_report *mine, size_t count, size_t *total)
{
    return dfp_comm_gather_all(comm, mine, count, sizeof *mine, total);
}

static bool simulate(dfp_run_state *run, dfp_exchange *exchange, dfp_result *result, dfp_error *error)
{
    const dfp_model *model = &run->study->model;
    const dfp_checkpoint_manager *checkpoints = run->options.checkpoints;
    dfp_window_status status;
    bool ok = true;

    for (const uint64_t first = run->rounds;; run->rounds++) {
        status = run_round(run, exchange, run->rounds > first);
        int64_t now_ps = run->network->scheduler.until_ps;

        if (status.flags & WANTS_TO_STOP && !checkpoints)
            ok = DFP_FAIL(error, DFP_STOPPED, "interrupted at %s of simulated time", dfp_format_time(now_ps).chars);
        if (ok && status.flags & CANNOT_DELIVER)
            ok = dfp_all_can_deliver(run, error);
        if (ok && run->batch)
            ok = step_queue(run, &status, error);
        if (ok && status.flags & WANTS_TO_WRITE) {
            double started = dfp_wall_seconds();

            dfp_record_streams(run);
            ok = store_is_ok(run, error);
            result->output_seconds += dfp_wall_seconds() - started;
        }
        if (ok && run->rounds == run->next_search) {
            ok = dfp_nothing_is_stuck(run, now_ps, status.next_ps, error);
            run->next_search += (uint64_t)dfp_min((int64_t)run->next_search, MOST_SEARCH_ROUNDS);
        }
        run->stop_ps = dfp_min(run->stop_ps, detected_end_ps(model, &status, now_ps));
        if (!ok || status.next_ps >= run->stop_ps)
            break;
        if (run->network->controllers)
            dfp_controllers_step(run->network, status.next_ps, share_reports, run->options.comm);
        if (checkpoints && !checkpoint_if_asked(run, status.flags, result, error))
            return false;
        if (status.flags & WANTS_TO_SHOW || run->rounds == first)
            show_progress(run, &status, run->rounds == first);
        dfp_network_open_window(run->network, status.next_ps, run->stop_ps);
    }
    if (ok && model->ends_with_jobs && run->stop_ps == model->stop_ps)
        return DFP_FAIL(error, DFP_BAD_INPUT, "the jobs do not end within the limit of %s of simulated time",
                        dfp_format_time(run->stop_ps).chars);
    return ok && dfp_nothing_is_stuck(run, run->stop_ps, status.next_ps, error);
}

static void discard(const dfp_run_state *run)
{
    if (run->options.store) {
        dfp_store_remove(run->options.store, dfp_run_path(run, "runs", "").chars);
        dfp_store_remove(run->options.store, dfp_run_path(run, "host", "").chars);
    }
}

/* Adds up the ranks' counts on the root, checks them, and writes the tables. */
static bool conclude(dfp_run_state *run, dfp_result *result, dfp_error *error)
{
    const dfp_comm *comm = run->options.comm;
    const dfp_model *model = &run->network->model;
    size_t ranks = 0;

    (result->partial ? dfp_audit_finish_early : dfp_audit_finish)(run->network, run->end_ps);
    dfp_usage my_usage = dfp_usage_survey(run->network);
    dfp_usage *usage = dfp_comm_gather(comm, &my_usage, 1, sizeof my_usage, &ranks);
    dfp_totals *totals = dfp_comm_gather(comm, &run->network->stats.totals, 1, sizeof *totals, &ranks);

    for (size_t rank = 1; rank < ranks; rank++) {
        dfp_usage_merge(usage, &usage[rank]);
        dfp_totals_merge(totals, &totals[rank]);
    }
    dfp_job_results jobs = model->job_count ? dfp_jobs_gather(run->network, comm) : (dfp_job_results){0};

    if (run->is_root) {
        const dfp_bill bill = dfp_bill_of(&run->study->prices, model);

        result->cost = bill.cost;
        result->power_W = bill.power_W;
        if (run->batch)
            dfp_batch_run_add_results(run->batch, &jobs);
        result->batch = dfp_batch_result_of(model, &jobs);
        result->lacks_rounds = dfp_jobs_lack_rounds(&jobs, model);
        result->lacks_flows = dfp_jobs_lack_flows(&jobs);
        result->has_saturated_job = dfp_jobs_any_saturated(&jobs);
        dfp_result_derive(result, model, totals, usage, run->end_ps);
        result->saturation_unknown |=
            dfp_jobs_judge(&jobs, model, result->saturated, result->saturation_unknown) && !result->saturated;
    }
    bool ok = dfp_comm_agree(comm, !run->is_root || dfp_audit_conserved(model, totals, error), error);

    dfp_comm_broadcast(comm, result, sizeof *result);
    result->discarded =
        !result->partial && run->options.keeps && !run->options.keeps(run->options.keeps_context, result);
    if (ok && run->options.jobs && !result->discarded)
        *run->options.jobs = jobs;
    else
        free(jobs.items);
    if (result->discarded) {
        discard(run);
    } else if (ok && run->options.records) {
        double started = dfp_wall_seconds();

        dfp_record_streams(run);
        dfp_record_tables(run, totals, dfp_result_has_latency(result));
        if (run->is_root)
            dfp_store_finish(run->options.store, dfp_run_path(run, "runs", "").chars);
        result->output_seconds += dfp_wall_seconds() - started;
    }
    free(usage);
    free(totals);
    return ok;
}

static void mark_end(dfp_run_state *run, bool finished, dfp_result *result)
{
    const dfp_checkpoint_manager *checkpoints = run->options.checkpoints;
    const bool is_kept = checkpoints && !run->options.is_auxiliary;

    if (finished && is_kept && run->study->model.run.slowdown)
        dfp_step_journal_end(run);
    result->windows = run->rounds + run->extra_windows;
    result->pieces = run->network->unit_count;
    result->partial = is_kept && checkpoints->stopped;
    run->end_ps = finished ? run->stop_ps : dfp_max(run->network->scheduler.until_ps, 1);
}

static bool build_and_run(dfp_run_state *run, double started, dfp_result *result, dfp_error *error)
{
    const dfp_checkpoint_manager *checkpoints = run->options.checkpoints;

    /* Agreeing is also a barrier, so one rank's set-up time does not count as another's waiting. */
    if (!dfp_comm_agree(run->options.comm, build_network(run, error), error) ||
        (checkpoints && !dfp_step_restore(run, error))) {
        dfp_config_locate(run->study->config, error);
        dfp_network_free(run->network);
        return false;
    }
    dfp_exchange *exchange = dfp_exchange_create(run->options.comm, &run->network->scheduler, run->rank_of_unit);

    result->setup_seconds = dfp_wall_seconds() - started;

    run->started = run->last_asked = dfp_wall_seconds();
    clock_t cpu_before = clock();
    bool ok = simulate(run, exchange, result, error);
    double cpu_seconds = (double)(clock() - cpu_before) / CLOCKS_PER_SEC;
    dfp_exchange_costs costs = dfp_exchange_cost(exchange);
    if (run->sharing)
        dfp_sharing_add_costs(run->sharing, &costs);
    result->run_seconds = dfp_wall_seconds() - started - result->setup_seconds;
    dfp_exchange_free(exchange);

    mark_end(run, ok, result);
    bool concluded = (ok || result->partial) && conclude(run, result, error);

    if (concluded && !result->discarded) {
        dfp_record_costs(run, &costs, cpu_seconds, result);
        if (run->options.store)
            dfp_store_finish(run->options.store, dfp_run_path(run, "host", "").chars);
        dfp_comm_broadcast(run->options.comm, result, sizeof *result);
    }
    dfp_network_free(run->network);
    concluded = concluded && store_is_ok(run, error);
    result->partial &= concluded;
    return ok && concluded;
}

static bool place_and_run(dfp_run_state *run, double started, dfp_result *result, dfp_text *notices, dfp_error *error)
{
    run->is_root = dfp_comm_rank(run->options.comm) == 0;
    run->end_ps = DFP_NEVER;
    run->stop_ps = run->study->model.stop_ps;
    run->next_search = FIRST_SEARCH_ROUNDS;
    bool *saved_cuts = run->options.checkpoints ? dfp_step_saved_cuts(run) : NULL;
    const bool ok = dfp_place_units(run, saved_cuts, &result->partition, notices, error) &&
                    build_and_run(run, started, result, error);

    if (run->sharing)
        dfp_sharing_free(run->sharing);
    if (run->options.batch)
        *run->options.batch = run->batch;
    else
        dfp_batch_run_free(run->batch);
    dfp_placement_free(run);
    free(saved_cuts);
    free(run->window_costs.items);
    dfp_job_progress_free(&run->job_progress);
    return ok;
}

/* Narrows the study's trace to the packets that a survey finds, whose identities the caller frees. */
static bool narrow_trace(dfp_study *study, const dfp_run_options *options, dfp_survey survey, dfp_error *error)
{
    dfp_trace_filter *filter = &study->model.recording.trace_filter;
    dfp_run_state run = {
        study, {options->comm, .progress = options->progress, .is_auxiliary = true}, .survey = &survey};
    const char *stage = options->progress->stage;
    dfp_text repeated = {0};
    dfp_result result = {0};

    options->progress->stage = "finding the packets to trace";
    const bool ok = place_and_run(&run, dfp_wall_seconds(), &result, &repeated, error);

    options->progress->stage = stage;
    free(repeated.chars);
    free((void *)filter->identities);
    filter->identities = dfp_survey_end(&survey, options->comm, &filter->identity_count);
    return ok;
}

static bool aim_trace(dfp_study *study, const dfp_run_options *options, dfp_error *error)
{
    const dfp_output_settings *output = &study->output;

    return (!output->traced_ports.count || narrow_trace(study, options, (dfp_survey){output->traced_ports}, error)) &&
           (output->trace_slowest == DFP_UNSET ||
            narrow_trace(study, options, (dfp_survey){.slowest = (size_t)output->trace_slowest}, error));
}

bool dfp_run(const dfp_study *study, const dfp_run_options *options, dfp_result *result, dfp_text *notices,
             dfp_error *error)
{
    dfp_study aimed = *study;
    dfp_run_state run = {&aimed, *options,
                         .streams = options->records || (options->checkpoints && !options->is_auxiliary)};
    double started = dfp_wall_seconds();
    bool recalled = false;

    memset(result, 0, sizeof *result);
    if (options->checkpoints && !dfp_step_begin(options, result, &recalled, error))
        return false;
    if (recalled)
        return true;
    bool ok = !run.streams || aim_trace(&aimed, options, error);
    const double aimed_at = dfp_wall_seconds();

    result->trial_seconds =
        options->pilot_seconds + (aimed.model.recording.trace_filter.identities ? aimed_at - started : 0);
    ok = ok && place_and_run(&run, aimed_at, result, notices, error);
    if (ok && options->checkpoints && (options->is_auxiliary || result->discarded))
        dfp_step_journal_result(options, result);
    if (ok && options->store && !result->discarded && !run.has_traced && dfp_output_filters_trace(&study->output))
        dfp_notice(notices, "output: no packet has passed the trace's filters, so none is traced");
    free((void *)aimed.model.recording.trace_filter.identities);
    return ok;
}
