/* The jobs' part of the readable summary. Copies of one section share their lines. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "app/results/job_result.h"
#include "core/params/quantity.h"

#define MEAN(copies, field) dfp_jobs_mean(copies, offsetof(dfp_job_result, field))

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
static void flush(FILE *out, dfp_text *line)
{
    if (line->length)
        fprintf(out, "            %s\n", line->chars + 2);
    free(line->chars);
    *line = (dfp_text){0};
}

static void print_outline(FILE *out, dfp_job_results copies)
{
    const dfp_job_result *job = copies.items;

    fprintf(out, "job         %.*s: %s", (int)strcspn(job->name, "."), job->name, job->workload);
    if (copies.count > 1)
        fprintf(out, ", %zu copies, the first", copies.count);
    fprintf(out, " with %u rank%s on %u node%s in %u group%s", job->ranks, job->ranks > 1 ? "s" : "", job->nodes,
            job->nodes > 1 ? "s" : "", job->groups, job->groups > 1 ? "s" : "");
    if (job->start_ns > 0)
        fprintf(out, ", from %s", format_ns(job->start_ns).chars);
    fputc('\n', out);
}

static void print_times(FILE *out, dfp_job_results copies)
{
    double slowest_ns = NAN;
    dfp_text line = {0};

    for (size_t i = 0; copies.count > 1 && !isnan(MEAN(copies, completion_ns)) && i < copies.count; i++)
        slowest_ns = fmax(slowest_ns, copies.items[i].completion_ns);
    for (size_t i = 0; i < copies.count && !line.length; i++)
        if (copies.items[i].unfinished || copies.items[i].saturated)
            dfp_text_add(&line, "; %s", copies.items[i].unfinished ? "has not finished" : "SATURATED");
    add_time(&line, copies.count > 1 ? "; took on average " : "; took ", MEAN(copies, completion_ns));
    add_time(&line, ", the slowest ", slowest_ns);
    if (isnan(copies.items->completion_ns))
        add_time(&line, "; a round ", MEAN(copies, round_ns));
    if (!isnan(MEAN(copies, slowdown)))
        dfp_text_add(&line, "; slowdown %.3f", MEAN(copies, slowdown));
    add_time(&line, "; an iteration ", MEAN(copies, iteration_ns));
    add_time(&line, ", 99% ", MEAN(copies, iteration_p99_ns));
    add_time(&line, "; latency ", MEAN(copies, latency_ns));
    if (!isnan(MEAN(copies, bandwidth_GBps)))
        dfp_text_add(&line, "; %.4g GB/s", MEAN(copies, bandwidth_GBps));
    flush(out, &line);
}

static void print_messages(FILE *out, dfp_job_results copies)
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
    add_time(&line, "; mean ", MEAN(copies, message_latency_mean_ns));
    add_time(&line, ", 99% ", MEAN(copies, message_latency_p99_ns));
    add_time(&line, ", most ", most_ns);
    flush(out, &line);
}

void dfp_jobs_print(FILE *out, const dfp_job_results *jobs)
{
    for (size_t first = 0; first < jobs->count;) {
        dfp_job_results copies = dfp_jobs_copies(jobs, first);

        print_outline(out, copies);
        print_times(out, copies);
        print_messages(out, copies);
        first += copies.count;
    }
}
