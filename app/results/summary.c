#include "app/results/summary.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "app/results/fault_report.h"
#include "components/faults/faults.h"
#include "components/network/drop.h"
#include "components/qos/qos.h"
#include "components/sources/source.h"
#include "core/params/quantity.h"

#define JOB_MEAN(copies, field) dfp_jobs_mean(copies, offsetof(dfp_job_result, field))

static dfp_short_text format_ns(double ns)
{
    return dfp_format_time((int64_t)(ns * DFP_PS_PER_NS + 0.5));
}

/* Adds to a line of figures, unless there is no such figure. */
static void add_time(dfp_text *line, const char *before, double ns)
{
    if (!isnan(ns))
        dfp_text_add(line, "%s%s", before, format_ns(ns).chars);
}

/* Each part of a line starts with two characters that separate it from the one before. */
static void flush_line(FILE *out, dfp_text *line)
{
    if (line->length)
        fprintf(out, "            %s\n", line->chars + 2);
    free(line->chars);
    *line = (dfp_text){0};
}

static void print_job_outline(FILE *out, dfp_job_results copies)
{
    const dfp_job_result *job = copies.items;

    fprintf(out, "job         %.*s: %s", (int)strcspn(job->name, "."), job->name, job->workload);
    if (*job->algorithm)
        fprintf(out, " (%s)", job->algorithm);
    if (copies.count > 1)
        fprintf(out, ", %zu copies, the first", copies.count);
    fprintf(out, " with %u rank%s on %u node%s", job->ranks, dfp_plural(job->ranks), job->nodes,
            dfp_plural(job->nodes));
    if (job->groups)
        fprintf(out, " in %u group%s", job->groups, dfp_plural(job->groups));
    if (job->start_ns > 0 && (copies.count == 1 || isnan(job->submit_ns)))
        fprintf(out, ", from %s", format_ns(job->start_ns).chars);
    fputc('\n', out);
}

static void print_job_times(FILE *out, dfp_job_results copies)
{
    double slowest_ns = NAN;
    dfp_text line = {0};

    for (size_t i = 0; copies.count > 1 && !isnan(JOB_MEAN(copies, completion_ns)) && i < copies.count; i++)
        slowest_ns = fmax(slowest_ns, copies.items[i].completion_ns);
    for (size_t i = 0; i < copies.count && !line.length; i++)
        if (copies.items[i].unfinished || copies.items[i].saturated)
            dfp_text_add(&line, "; %s", copies.items[i].unfinished ? "has not finished" : "SATURATED");
    if (JOB_MEAN(copies, wait_ns) > 0)
        add_time(&line, copies.count > 1 ? "; waited on average " : "; waited ", JOB_MEAN(copies, wait_ns));
    add_time(&line, copies.count > 1 ? "; took on average " : "; took ", JOB_MEAN(copies, completion_ns));
    add_time(&line, ", the slowest ", slowest_ns);
    if (isnan(copies.items->completion_ns))
        add_time(&line, "; a round ", JOB_MEAN(copies, round_ns));
    if (!isnan(JOB_MEAN(copies, slowdown)))
        dfp_text_add(&line, "; slowdown %.3f", JOB_MEAN(copies, slowdown));
    add_time(&line, "; an iteration ", JOB_MEAN(copies, iteration_ns));
    add_time(&line, ", 99% ", JOB_MEAN(copies, iteration_p99_ns));
    add_time(&line, "; latency ", JOB_MEAN(copies, latency_ns));
    if (!isnan(JOB_MEAN(copies, bandwidth_GBps)))
        dfp_text_add(&line, "; %.4g GB/s", JOB_MEAN(copies, bandwidth_GBps));
    if (!isnan(JOB_MEAN(copies, bus_bandwidth_GBps)))
        dfp_text_add(&line, ", bus bandwidth %.4g GB/s", JOB_MEAN(copies, bus_bandwidth_GBps));
    flush_line(out, &line);
}

static void print_job_step(FILE *out, dfp_job_results copies)
{
    dfp_text line = {0};

    add_time(&line, "; a step ", JOB_MEAN(copies, step_ns));
    add_time(&line, ": computing ", JOB_MEAN(copies, compute_ns));
    add_time(&line, ", bubble ", JOB_MEAN(copies, bubble_ns));
    add_time(&line, ", exposed communication ", JOB_MEAN(copies, exposed_ns));
    if (!isnan(JOB_MEAN(copies, gpu_tflops)))
        dfp_text_add(&line, "; %.4g TFLOP/s a GPU", JOB_MEAN(copies, gpu_tflops));
    flush_line(out, &line);
    add_time(&line, "; exposed: tensor ", JOB_MEAN(copies, exposed_tensor_ns));
    add_time(&line, ", pipeline ", JOB_MEAN(copies, exposed_pipeline_ns));
    add_time(&line, ", data ", JOB_MEAN(copies, exposed_data_ns));
    add_time(&line, ", expert ", JOB_MEAN(copies, exposed_expert_ns));
    flush_line(out, &line);
}

static void print_job_messages(FILE *out, dfp_job_results copies)
{
    uint64_t messages = 0, bytes = 0;
    double most_ns = NAN;
    dfp_text line = {0};

    for (size_t i = 0; i < copies.count; i++) {
        messages += copies.items[i].messages;
        bytes += copies.items[i].bytes;
        most_ns = fmax(most_ns, copies.items[i].message_latency_max_ns);
    }
    if (messages)
        dfp_text_add(&line, "; %" PRIu64 " message%s, %s", messages, messages > 1 ? "s" : "",
                     dfp_format_size((int64_t)bytes).chars);
    else if (bytes)
        dfp_text_add(&line, "; %s", dfp_format_size((int64_t)bytes).chars);
    add_time(&line, "; mean ", JOB_MEAN(copies, message_latency_mean_ns));
    add_time(&line, ", 99% ", JOB_MEAN(copies, message_latency_p99_ns));
    add_time(&line, ", most ", most_ns);
    flush_line(out, &line);
}

/* Copies of one section share their lines. */
void dfp_summary_print_jobs(FILE *out, const dfp_model *model, const dfp_job_results *jobs)
{
    for (size_t first = 0, printed = 0; first < jobs->count; printed++) {
        dfp_job_results copies = dfp_jobs_copies(jobs, first);

        if (model->batch && printed == DFP_MOST_QUEUED_JOBS_PRINTED) {
            fprintf(out, "job         and %zu more, which --json lists\n", jobs->count - first);
            break;
        }
        print_job_outline(out, copies);
        print_job_times(out, copies);
        print_job_step(out, copies);
        print_job_messages(out, copies);
        if (copies.count == 1)
            dfp_flow_result_print(out, &copies.items->flows);
        first += copies.count;
    }
}

static void print_latency(FILE *out, const dfp_result *result)
{
    if (!dfp_result_has_latency(result)) {
        fprintf(out, "latency     none: %s\n",
                result->saturated           ? "past saturation it grows with the length of the run"
                : result->packets_under_way ? "measured packets were still under way at the end"
                                            : "no measured packet arrived");
        return;
    }
    fprintf(out, "latency     %smean %.1f ns, median %.1f, 99%% %.1f, most %.1f\n",
            result->latency_is_lower_bound ? "lower bounds: " : "", result->latency_mean_ns, result->latency_p50_ns,
            result->latency_p99_ns, result->latency_max_ns);
    fprintf(out, "paths       %s%.2f hops, %.1f%% detours", result->latency_is_lower_bound ? "lower bounds: " : "",
            result->hops_mean, 100 * result->nonminimal_fraction);
    if (!isnan(result->reordered_fraction))
        fprintf(out, ", %.3g%% reordered", 100 * result->reordered_fraction);
    fputc('\n', out);
}

static void print_traffic(FILE *out, const dfp_model *model, const dfp_result *result)
{
    fprintf(out, "load        offered %.4f, accepted %.4f: %s\n", result->offered_load, result->accepted_load,
            result->partial              ? "so far"
            : result->saturation_unknown ? "the run is too short to tell whether that is saturation"
            : result->saturated          ? "SATURATED"
                                         : "not saturated");
    print_latency(out, result);
    fprintf(out, "packets     %" PRIu64 " measured", result->packets_measured);
    if (result->packets_overdue)
        fprintf(out, "; %" PRIu64 " more had not arrived by the end", result->packets_overdue);
    fputc('\n', out);
    if (model->nic.acknowledges)
        fprintf(out,
                "losses      %" PRIu64 " packets dropped, %" PRIu64 " trimmed and %" PRIu64 " resent, with %" PRIu64
                " timeouts, in the whole run\n"
                "receivers   discarded %" PRIu64 " duplicates and %" PRIu64
                " packets out of window, and held up to %" PRIu64 " out of order\n",
                result->packets_dropped, result->packets_trimmed, result->packets_resent, result->timeouts,
                result->packets_duplicate, result->packets_out_of_window, result->packets_held_max);
    else if (dfp_may_drop(model))
        fprintf(out, "losses      %" PRIu64 " packets dropped and %" PRIu64 " resent, in the whole run\n",
                result->packets_dropped, result->packets_resent);
    if (model->marks_packets || dfp_model_has_flow_control(model, DFP_FLOW_PFC))
        fprintf(out, "congestion  %" PRIu64 " PFC pauses and %" PRIu64 " ECN marks\n", result->pauses, result->marks);
    if (result->source_load_max > 0) {
        const char *name = dfp_node_name(model, dfp_nic_of(model, (uint32_t)result->slowest_source));

        fprintf(out, "sources     %" PRIu64 " sent %.4f to %.4f, fairness %.3f; the slowest is endpoint %" PRIu64,
                result->sources, result->source_load_min, result->source_load_max, result->fairness,
                result->slowest_source);
        if (name)
            fprintf(out, " \"%s\"", dfp_format_excerpt(name).chars);
        fputc('\n', out);
    }
    for (uint32_t i = 0; i < model->class_count; i++)
        if (model->shape.links[i])
            fprintf(out, "%-11s %-6s %5.1f%% busy, the busiest %5.1f%%; %4.1f%% stalled\n", i ? "" : "links",
                    model->topology->link_classes[i], 100 * result->utilisation[i].mean,
                    100 * result->utilisation[i].most, 100 * result->utilisation[i].stalled);
}

static bool is_split(const dfp_study *study, const dfp_result *result)
{
    return result->pieces > study->model.shape.units;
}

static const char *unit_name(const dfp_study *study, const dfp_result *result)
{
    return is_split(study, result) ? "piece" : dfp_shape_unit_name(&study->model.shape);
}

static void explain_waiting(FILE *out, const dfp_study *study, const dfp_result *result)
{
    /* A profile cannot help if one is in use already, or if each rank has too few units to rebalance. */
    const bool can_rebalance = !study->partition.profile && result->pieces > 2 * result->ranks;

    fprintf(out, "            ranks waited %.0f%% of the time: ", 100 * result->wait_share);
    if (result->partition.idle_ranks)
        fprintf(out, "%u have no %s; use fewer\n", result->partition.idle_ranks, unit_name(study, result));
    else if (result->cpu_share < 0.7)
        fprintf(out, "they had a core only %.0f%% of it; use no more ranks than free cores\n", 100 * result->cpu_share);
    else if (result->measured_imbalance > 1.5 && can_rebalance)
        fprintf(out, "the busiest has %.1f times the mean work; try partition.profile\n", result->measured_imbalance);
    else if (result->measured_imbalance > 1.5)
        fprintf(out, "the busiest has %.1f times the mean work; raise partition.pieces, or use fewer ranks\n",
                result->measured_imbalance);
    else
        fprintf(out, "a window holds only %.0f events a rank; use fewer ranks\n",
                (double)result->events / (double)(result->ranks * (result->windows ? result->windows : 1)));
}

static void print_ranks(FILE *out, const dfp_study *study, const dfp_result *result)
{
    const dfp_shape *shape = &study->model.shape;
    const double speed_up = (double)result->ranks / result->partition.imbalance;

    fprintf(out,
            "ranks       %" PRIu64
            " by %s: balance %.3f, %.1f%% of the traffic between %ss cut, speed-up at most %.1f\n",
            result->ranks, study->partitioner->element.name, result->partition.imbalance,
            100 * result->partition.cut_fraction, unit_name(study, result), speed_up);
    if (is_split(study, result))
        fprintf(out, "            %u %s%s in %" PRIu64 " pieces\n", shape->units, dfp_shape_unit_name(shape),
                dfp_plural(shape->units), result->pieces);
    if (result->wait_share > 0.5)
        explain_waiting(out, study, result);
}

static void print_resolution(FILE *out, const dfp_model *model, const dfp_result *result)
{
    if (result->longest_train)
        fprintf(out,
                "resolution  auto: long messages moved in trains of up to %" PRIu64
                " packets, so times are approximate\n",
                result->longest_train);
    else if (strcmp(result->resolution, "auto") == 0)
        fputs("resolution  auto: no message moved in trains\n", out);
    else if (model->trains.top_order)
        fprintf(out, "resolution  exact: no message moved in trains, for which it needs %s or more\n",
                dfp_format_size(2 * model->trains.least_trains * model->nic.payload_bytes).chars);
    else if (model->run.resolution == DFP_RESOLUTION_AUTO)
        fputs("resolution  exact: no message moved in trains\n", out);
    else if (model->job_count)
        fputs("resolution  exact\n", out);
    if (result->longest_train && !model->congestion->allows)
        fputs(
            "            without congestion control, trains miss congestion that spreads slowly: check an exact run\n",
            out);
    for (const dfp_job *job = model->jobs; job < model->jobs + model->job_count; job++)
        if (job->is_abridged && (job == model->jobs || job->self != job[-1].self))
            fprintf(out,
                    "            in %s, most collectives within a node took the time measured for the first ones\n",
                    job->section);
}

void dfp_summary_print_classes(FILE *out, const dfp_model *model)
{
    const dfp_services *qos = model->qos;

    if (!qos)
        return;
    const uint32_t routed =
        model->faults ? (uint32_t)((UINT64_C(1) << model->faults->first_escape_vc) - 1) : UINT32_MAX;

    for (const dfp_traffic_class *traffic_class = qos->items; traffic_class < qos->items + qos->count;
         traffic_class++) {
        int first = __builtin_ctz(traffic_class->vcs),
            last = first + __builtin_popcount(traffic_class->vcs & routed) - 1;

        fprintf(out, "%-11s %s: priority %" PRId64 ", weight %" PRId64 ", %s routing on VC%s %d",
                traffic_class == qos->items ? "classes" : "", traffic_class->name, traffic_class->priority,
                traffic_class->weight, traffic_class->routing->element.name, last > first ? "s" : "", first);
        if (last > first)
            fprintf(out, " to %d", last);
        fputc('\n', out);
    }
    fprintf(out, "arbitration %s\n", qos->arbiter->element.name);
}

void dfp_summary_print(FILE *out, const dfp_study *study, const dfp_result *result, const dfp_job_results *jobs)
{
    const dfp_model *model = &study->model;
    dfp_text traffic = {0};

    dfp_sources_describe(model, &traffic);
    fprintf(out, "network     %s: %" PRIu64 " endpoints, %" PRIu64 " router%s, %" PRIu64 " group%s; lookahead %s\n",
            model->topology->element.name, result->endpoints, result->routers, dfp_plural(result->routers),
            result->groups, dfp_plural(result->groups), dfp_format_time(model->lookahead_ps).chars);
    fprintf(out, "study       %s routing on %u VC%s, %s, %s simulated\n", model->routing->element.name, model->vcs,
            dfp_plural(model->vcs), traffic.chars, format_ns(result->end_ns).chars);
    free(traffic.chars);
    print_resolution(out, model, result);
    dfp_summary_print_classes(out, model);
    dfp_faults_print(out, model);
    if (dfp_study_finds_warmup(study))
        fprintf(out, "warm-up     %s%s\n", format_ns(result->warmup_ns).chars,
                result->warmup_too_short ? ", the limit" : "");
    if (!isnan(result->saturation_load))
        fprintf(out, "saturation  %g is the highest load carried, in steps of %g\n", result->saturation_load,
                model->run.saturation_step);
    dfp_summary_print_jobs(out, model, jobs);
    dfp_batch_print(out, model, &result->batch, jobs);
    print_traffic(out, model, result);
    if (result->ranks > 1)
        print_ranks(out, study, result);
    fprintf(out, "cost        %.2f s after %.2f s of set-up, %.2f M packets/s, %.0f MB\n", result->run_seconds,
            result->setup_seconds, (double)result->packets_delivered / result->run_seconds / 1e6,
            (double)result->peak_memory_bytes / 1e6);
    fprintf(out, "digest      %s\n", result->digest);
}

void dfp_summary_flush_warnings(dfp_text *notices, bool is_root)
{
    for (const char *line = dfp_text_chars(notices); is_root && *line; line += strcspn(line, "\n") + 1)
        fprintf(stderr, "dfpdes: note: %.*s\n", (int)strcspn(line, "\n"), line);
    free(notices->chars);
    *notices = (dfp_text){0};
}
