#include "app/run/checkpoint_step.h"

#include "app/check/estimate.h"
#include "app/checkpoint/rows.h"
#include "app/run/record.h"
#include "components/router/controller.h"
#include "components/setup/setup.h"
#include "components/snapshot/snapshot.h"
#include "core/util/clock.h"

/* A cautious write speed, assumed for checkpoints and results until a save has been timed. */
static const double bytes_per_second = 50e6;

/* The position in the journal of the current step's first record of a kind; the journal's length if there is none. */
static size_t find(const dfp_checkpoint_manager *checkpoints, dfp_record_kind kind)
{
    size_t i = 0;

    while (i < checkpoints->journal.count &&
           (checkpoints->journal.items[i].kind != kind || checkpoints->journal.items[i].step != checkpoints->steps - 1))
        i++;
    return i;
}

static void take_out(dfp_records *journal, size_t first, size_t end)
{
    memmove(journal->items + first, journal->items + end, (journal->count - end) * sizeof *journal->items);
    journal->count -= end - first;
}

/* Format 1 stores further figures of a pilot run, which are not needed. */
static void skip_format_1_figures(dfp_codec *codec)
{
    static const dfp_column columns[] = {{"end_ps", DFP_I64}, {"dispersion", DFP_F64}}, backlog = {"backlog", DFP_F64};
    double figures[DFP_MEASURED_PARTS + 1] = {0};

    dfp_code_rows(codec, &DFP_TABLE(columns, double), figures, 1);
    dfp_code_rows(codec, &(dfp_table){&backlog, 1, sizeof(double)}, figures, DFP_COUNT(figures));
}

static void code_result(dfp_codec *codec, dfp_result *result, dfp_job_results *jobs)
{
    static const dfp_column columns[] = {
        DFP_COLUMN(dfp_result, steady, DFP_BOOL, NULL),
        DFP_COLUMN(dfp_result, lacks_rounds, DFP_BOOL, NULL),
        DFP_COLUMN(dfp_result, awaits_control, DFP_BOOL, NULL),
        DFP_COLUMN(dfp_result, packets_under_way, DFP_U64, NULL),
        DFP_COLUMN(dfp_result, lacks_flows, DFP_BOOL, NULL),
        DFP_COLUMN(dfp_result, discarded, DFP_BOOL, NULL),
    };
    const size_t job_count = dfp_code_count(codec, jobs ? jobs->count : 0);

    dfp_code_rows(codec, &dfp_summary_table, result, 1);
    if (dfp_code_since(codec, 2))
        dfp_code_rows(codec, &DFP_TABLE(columns, dfp_result), result, 1);
    else
        skip_format_1_figures(codec);
    if (!job_count || !dfp_code_check(codec, jobs) || !jobs)
        return;
    if (codec->restores)
        *jobs = (dfp_job_results){DFP_NEW(dfp_job_result, job_count), job_count};
    dfp_code_rows(codec, &dfp_job_table, jobs->items, job_count);
    for (size_t i = 0; i < job_count && dfp_code_since(codec, 2); i++) {
        dfp_flow_result *flows = &jobs->items[i].flows;

        if (DFP_CODE_BELOW(codec, flows->bin_count, DFP_MAX_FLOW_BINS + 1))
            dfp_code_rows(codec, &dfp_flow_bin_table, flows->bins, flows->bin_count);
    }
}

bool dfp_step_begin(const dfp_run_options *options, dfp_result *result, bool *recalled, dfp_error *error)
{
    dfp_checkpoint_manager *checkpoints = options->checkpoints;
    bool ok = true;

    checkpoints->steps++;
    const size_t at = find(checkpoints, DFP_RECORD_RESULT);

    *recalled = at < checkpoints->journal.count;
    if (*recalled) {
        uint8_t *payload = NULL;
        dfp_codec codec = dfp_checkpoint_open_record(checkpoints, &checkpoints->journal.items[at], &payload);

        code_result(&codec, result, options->jobs);
        ok = !codec.failed || dfp_checkpoint_damaged(checkpoints->resumed, error);
        free(payload);
    }
    if (*recalled && ok &&
        checkpoints->version < DFP_SNAPSHOT_VERSION) { /* The next checkpoint has the present format. */
        take_out(&checkpoints->journal, at, at + 1);
        dfp_step_journal_result(options, result);
    }
    dfp_comm_broadcast(options->comm, recalled, sizeof *recalled);
    dfp_comm_broadcast(options->comm, result, sizeof *result);
    return dfp_comm_agree(options->comm, ok, error);
}

/* Removes the current step's rows and state from the journal, as for a discarded run. */
static void forget_step(dfp_checkpoint_manager *checkpoints)
{
    dfp_records *journal = &checkpoints->journal;

    while (journal->count && journal->items[journal->count - 1].step == checkpoints->steps - 1)
        checkpoints->journal_bytes -= journal->items[--journal->count].length;
}

void dfp_step_journal_result(const dfp_run_options *options, dfp_result *result)
{
    dfp_codec codec = {0};

    if (dfp_comm_rank(options->comm) != 0)
        return;
    forget_step(options->checkpoints);
    code_result(&codec, result, options->jobs);
    dfp_checkpoint_add_record(options->checkpoints, DFP_RECORD_RESULT, codec.saved.items, codec.saved.count);
    free(codec.saved.items);
}

/* A clock begins with the routers before which groups are cut. Restoring returns those cuts, by router. */
static bool *code_cuts(const dfp_run_state *run, dfp_codec *codec)
{
    const dfp_model *model = &run->study->model;
    const dfp_piece *pieces = run->split.pieces.items;
    bool *cuts = DFP_NEW(bool, model->shape.routers), *possible = NULL;
    size_t left = dfp_code_since(codec, 2) ? dfp_code_count(codec, run->split.pieces.count - model->shape.units) : 0;

    for (size_t piece = 1; left && !codec->failed; piece++) {
        if (!codec->restores && pieces[piece].group != pieces[piece - 1].group)
            continue;
        uint32_t router = codec->restores ? 0 : pieces[piece].extent.first_router;

        DFP_CODE_BELOW(codec, router, model->shape.routers);
        if (codec->restores) {
            possible = possible ? possible : dfp_split_possible_cuts(model);
            cuts[router] = dfp_code_check(codec, possible[router]);
        }
        left--;
    }
    free(possible);
    return cuts;
}

bool *dfp_step_saved_cuts(const dfp_run_state *run)
{
    const dfp_checkpoint_manager *checkpoints = run->options.checkpoints;
    const size_t at = find(checkpoints, DFP_RECORD_CLOCK);
    uint8_t *payload = NULL;

    if (at == checkpoints->journal.count)
        return NULL;
    dfp_codec codec = dfp_checkpoint_open_record(checkpoints, &checkpoints->journal.items[at], &payload);
    bool *cuts = code_cuts(run, &codec); /* If they are damaged, restoring says so. */

    free(payload);
    return cuts;
}

static void code_clock(dfp_run_state *run, dfp_codec *codec)
{
    int64_t start_ps = run->network->scheduler.start_ps, until_ps = run->network->scheduler.until_ps;

    free(code_cuts(run, codec));
    if (dfp_code_since(codec, 2))
        DFP_CODE(codec, run->extra_windows);
    DFP_CODE(codec, start_ps);
    DFP_CODE(codec, until_ps);
    DFP_CODE(codec, run->stop_ps);
    DFP_CODE(codec, run->rounds);
    DFP_CODE(codec, run->next_search);
    DFP_CODE_BELOW(codec, run->earlier_us, INT64_MAX / 2);
    if (run->batch)
        dfp_batch_run_code(run->batch, run->network, run->is_root, codec);
    if (run->network->controllers)
        dfp_controllers_code(run->network, codec);
    if (codec->restores && dfp_code_check(codec, 0 <= start_ps && start_ps <= until_ps && until_ps <= run->stop_ps &&
                                                     run->stop_ps <= run->study->model.stop_ps))
        dfp_network_rewind(run->network, start_ps, until_ps);
}

/* Sends the bytes that rank `owner` has encoded to the root, which adds them to the draft, or to the journal if `draft`
 * is NULL. */
static void put(const dfp_run_state *run, dfp_draft *draft, dfp_record_kind kind, uint32_t owner, dfp_codec *codec)
{
    dfp_checkpoint_manager *checkpoints = run->options.checkpoints;
    size_t length = 0;
    void *payload = dfp_comm_fetch(run->options.comm, owner, codec->saved.items, codec->saved.count, 1, &length);

    if (run->is_root && draft)
        dfp_draft_add(draft, (dfp_record){.kind = kind, .step = checkpoints->steps - 1, .length = length}, payload);
    else if (run->is_root)
        dfp_checkpoint_add_record(checkpoints, kind, payload, length);
    free(payload);
    codec->saved.count = 0;
}

static void put_state(dfp_run_state *run, dfp_draft *draft)
{
    const uint32_t me = dfp_comm_rank(run->options.comm);
    const uint64_t earlier_us = run->earlier_us;
    dfp_codec codec = {0};

    run->earlier_us += (uint64_t)((dfp_wall_seconds() - run->started) * 1e6);
    code_clock(run, &codec);
    run->earlier_us = earlier_us;
    put(run, draft, DFP_RECORD_CLOCK, 0, &codec);
    for (uint32_t unit = 0; unit < run->network->unit_count; unit++) {
        if (run->rank_of_unit[unit] == me)
            dfp_snapshot_unit(run->network, unit, &codec);
        put(run, draft, DFP_RECORD_UNIT, run->rank_of_unit[unit], &codec);
    }
    for (uint32_t rank = 0; rank < dfp_comm_size(run->options.comm); rank++) {
        if (rank == me)
            dfp_snapshot_counts(run->network, &codec);
        put(run, draft, DFP_RECORD_COUNTS, rank, &codec);
    }
    free(codec.saved.items);
}

bool dfp_step_save(dfp_run_state *run, dfp_error *error)
{
    dfp_checkpoint_manager *checkpoints = run->options.checkpoints;
    const double started = dfp_wall_seconds();
    dfp_draft draft = {0};

    if (run->streams)
        dfp_record_streams(run);
    if (run->is_root)
        dfp_checkpoint_draft(checkpoints, &draft);
    put_state(run, &draft);
    const bool ok = dfp_comm_agree(run->options.comm, !run->is_root || dfp_draft_publish(&draft, error), error);

    checkpoints->last_saved = run->last_asked = dfp_wall_seconds();
    if (ok && checkpoints->last_saved - started > checkpoints->save_seconds)
        checkpoints->save_seconds = checkpoints->last_saved - started;
    return ok;
}

void dfp_step_journal_end(dfp_run_state *run)
{
    dfp_record_streams(run);
    put_state(run, NULL);
}

/* The root reads the journal's record at *next, and broadcasts it. The returned codec has failed if the record is
 * missing or of another kind. Only the root reads, since the ranks need not share a file system. */
static dfp_codec take(const dfp_run_state *run, size_t *next, dfp_record_kind kind, uint8_t **payload)
{
    const dfp_checkpoint_manager *checkpoints = run->options.checkpoints;
    const dfp_record *record = *next < checkpoints->journal.count ? &checkpoints->journal.items[*next] : NULL;

    *payload = record && record->kind == kind ? dfp_record_read(record) : NULL;
    uint64_t length = *payload ? record->length : UINT64_MAX;

    dfp_comm_broadcast(run->options.comm, &length, sizeof length);
    if (length == UINT64_MAX)
        return (dfp_codec){.restores = true, .failed = true};
    if (!run->is_root)
        *payload = DFP_NEW(uint8_t, length + 1);
    dfp_comm_broadcast(run->options.comm, *payload, length);
    ++*next;
    return dfp_codec_reading(*payload, length, checkpoints->version);
}

static bool was_used_up(const dfp_codec *codec)
{
    return !codec->failed && codec->at == codec->end;
}

/* Every rank takes every record, even after a failure of its own, so that they stay in step. */
static bool restore_state(dfp_run_state *run, size_t *next)
{
    const dfp_records *journal = &run->options.checkpoints->journal;
    uint8_t *payload = NULL;
    dfp_codec codec = take(run, next, DFP_RECORD_CLOCK, &payload);

    code_clock(run, &codec);
    bool ok = was_used_up(&codec);

    free(payload);
    for (uint32_t unit = 0; unit < run->network->unit_count; unit++) {
        codec = take(run, next, DFP_RECORD_UNIT, &payload);
        if (ok && run->rank_of_unit[unit] == dfp_comm_rank(run->options.comm)) {
            dfp_snapshot_unit(run->network, unit, &codec);
            ok = was_used_up(&codec);
        }
        free(payload);
    }
    const size_t first_counts = *next;

    for (; ok && *next < journal->count && journal->items[*next].kind == DFP_RECORD_COUNTS; ++*next) {
        codec = dfp_checkpoint_open_record(run->options.checkpoints, &journal->items[*next], &payload);
        dfp_snapshot_counts(run->network, &codec);
        ok = was_used_up(&codec);
        free(payload);
    }
    return ok && (!run->is_root || *next > first_counts);
}

bool dfp_step_restore(dfp_run_state *run, dfp_error *error)
{
    dfp_checkpoint_manager *checkpoints = run->options.checkpoints;
    dfp_records *journal = &checkpoints->journal;
    const size_t first = find(checkpoints, DFP_RECORD_CLOCK);
    size_t next = first;
    bool holds_state = first < journal->count;

    dfp_comm_broadcast(run->options.comm, &holds_state, sizeof holds_state);
    if (!holds_state)
        return true;
    if (!dfp_comm_agree(run->options.comm,
                        restore_state(run, &next) || dfp_checkpoint_damaged(checkpoints->resumed, error), error))
        return false;
    if (run->is_root)
        take_out(journal, first, next);
    run->replays = true;
    if (run->streams)
        dfp_record_streams(run);
    run->replays = false;
    return dfp_comm_agree(run->options.comm, !run->replay_failed || dfp_checkpoint_damaged(checkpoints->resumed, error),
                          error);
}

bool dfp_step_is_out_of_time(dfp_run_state *run)
{
    const dfp_checkpoint_manager *checkpoints = run->options.checkpoints;

    if (checkpoints->settings.wall_limit_ps == DFP_UNSET)
        return false;
    if (!run->state_bytes)
        run->state_bytes = (double)dfp_estimate_memory(&run->study->model, run->streams).full_bytes;
    const double now = dfp_wall_seconds(), windows = 1 + (double)run->extra_windows / (double)(run->rounds + 1);
    const double round_seconds = windows * (now - run->last_asked);
    /* Stopping takes the time to save a checkpoint, and then to write the partial results. */
    const double stop_seconds =
        checkpoints->save_seconds > 0
            ? 3 * checkpoints->save_seconds + (double)checkpoints->journal_bytes / bytes_per_second
            : (run->state_bytes + 2 * (double)checkpoints->journal_bytes) / bytes_per_second;

    run->last_asked = now;
    return dfp_checkpoint_is_out_of_time(checkpoints, 2 * round_seconds + stop_seconds);
}
