#include "app/cli/check_report.h"

#include <inttypes.h>
#include <math.h>

#include "app/results/fault_report.h"
#include "app/results/job_result.h"
#include "app/results/summary.h"
#include "components/faults/faults.h"
#include "components/network/split.h"
#include "components/qos/qos.h"
#include "components/router/router.h"
#include "components/sources/source.h"

#define COLUMN(field, type) DFP_COLUMN(dfp_findings, field, type, NULL)

static const dfp_column columns[] = {
    COLUMN(runs, DFP_U64),
    COLUMN(endpoints, DFP_U64),
    COLUMN(routers, DFP_U64),
    COLUMN(groups, DFP_U64),
    COLUMN(units, DFP_U64),
    COLUMN(most_pieces, DFP_U64),
    DFP_FACT_COLUMNS(dfp_findings),
    COLUMN(best_cut_GBps, DFP_F64),
    COLUMN(virtual_channels, DFP_U64),
    COLUMN(lookahead_ns, DFP_F64),
    COLUMN(memory_estimate_bytes, DFP_U64),
    COLUMN(memory_full_buffers_bytes, DFP_U64),
};

static const char *const verdicts[] = {
    [DFP_PROOF_ACYCLIC] = "acyclic", [DFP_PROOF_ESCAPE_PATH] = "escape_path",
    [DFP_PROOF_CYCLE] = "cycle",     [DFP_PROOF_FAULT] = "fault",
    [DFP_PROOF_NONE] = "none",
};

static void write_value(dfp_json *json, const char *key, dfp_column_type type, const void *value)
{
    dfp_json_row(json, &(dfp_table){&(dfp_column){key, type}, 1}, value);
}

static void write_null(dfp_json *json, const char *key)
{
    dfp_json_real(json, key, NAN);
}

static void write_proof(dfp_json *json, const dfp_proof *proof)
{
    if (proof->verdict == DFP_PROOF_NONE)
        write_null(json, "deadlock_free");
    else
        write_value(json, "deadlock_free", DFP_BOOL, &(bool){dfp_proof_holds(proof)});
    dfp_json_open(json, "proof");
    dfp_json_text(json, "verdict", verdicts[proof->verdict]);
    write_value(json, "on_smaller_network", DFP_BOOL, &proof->on_smaller_network);
    write_value(json, "routers", DFP_U32, &proof->shape.routers);
    write_value(json, "dependencies", DFP_U64, &proof->dependencies);
    dfp_json_text(json, "detail", proof->detail);
    dfp_json_close(json);
}

static void write_bound(dfp_json *json, const dfp_model *model, const dfp_bound *bound)
{
    dfp_json_real(json, "throughput_bound", bound->load);
    if (isfinite(bound->load))
        dfp_json_text(json, "bottleneck", model->topology->link_classes[bound->bottleneck]);
    else
        write_null(json, "bottleneck");
    dfp_json_open(json, "bound_by_class");
    for (uint32_t i = 0; i < model->class_count; i++)
        dfp_json_real(json, model->topology->link_classes[i], isnan(bound->load) ? NAN : bound->class_loads[i]);
    dfp_json_close(json);
}

static void write_cost(dfp_json *json, const dfp_run_cost *cost)
{
    if (isnan(cost->events))
        write_null(json, "events_estimate");
    else
        write_value(json, "events_estimate", DFP_U64,
                    &(uint64_t){cost->events < 0x1p64 ? (uint64_t)cost->events : UINT64_MAX});
    dfp_json_real(json, "simulated_estimate_ns", round(cost->simulated_ps / DFP_PS_PER_NS));
    dfp_json_real(json, "projected_seconds", round(cost->seconds * 1000) / 1000);
}

static void write_bill(dfp_json *json, const dfp_bill *bill)
{
    static const char *const names[DFP_PART_KINDS] = {"routers", "nics", "copper", "fibre"};

    dfp_json_real(json, "cost", bill->cost);
    dfp_json_real(json, "power_W", bill->power_W);
    dfp_json_open(json, "parts");
    for (size_t i = 0; i < DFP_PART_KINDS; i++) {
        dfp_json_open(json, names[i]);
        write_value(json, "count", DFP_U64, &bill->parts[i].count);
        dfp_json_real(json, "cost", bill->parts[i].cost);
        dfp_json_real(json, "power_W", bill->parts[i].power_W);
        if (i >= DFP_PART_COPPER)
            dfp_json_real(json, "length_m", bill->parts[i].length_m);
        dfp_json_close(json);
    }
    dfp_json_close(json);
}

void dfp_findings_json(dfp_json *json, const dfp_model *model, const dfp_findings *findings)
{
    dfp_job_results jobs = dfp_jobs_outline(model);

    dfp_json_row(json, &DFP_TABLE(columns, dfp_findings), findings);
    write_bill(json, &findings->bill);
    write_cost(json, &findings->cost);
    dfp_jobs_json(json, &jobs, &dfp_job_outline_table);
    free(jobs.items);
    dfp_json_open(json, "links_by_class");
    for (uint32_t i = 0; i < model->class_count; i++)
        write_value(json, model->topology->link_classes[i], DFP_U64, &(uint64_t){model->shape.links[i] / 2});
    dfp_json_close(json);
    dfp_faults_json(json, model);
    write_proof(json, &findings->proof);
    if (dfp_routing_has_bound(model))
        write_bound(json, model, &findings->bound);
}

dfp_short_text dfp_format_amount(double amount, const char *unit)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    size_t prefix = 0;
    dfp_short_text text;

    for (; amount >= 999.5 && prefix + 1 < DFP_COUNT(prefixes); prefix++)
        amount /= 1000;
    snprintf(text.chars, sizeof text.chars, "%.3g%s%s%s", amount, prefix || *unit ? " " : "", prefixes[prefix], unit);
    return text;
}

dfp_short_text dfp_format_projection(double seconds)
{
    const double minute = 60, hour = 3600, unit = seconds < 1.5 * minute ? 1 : seconds < 1.5 * hour ? minute : hour;
    const char *name = unit == hour ? "h" : unit == minute ? "min" : "s";
    dfp_short_text text;

    snprintf(text.chars, sizeof text.chars, seconds / unit < 99 ? "%.2g %s" : "%.3g %s", seconds / unit, name);
    return text;
}

static int64_t to_two_digits(int64_t value)
{
    int64_t unit = 1;

    while (value / unit >= 100)
        unit *= 10;
    return (value + unit / 2) / unit * unit;
}

void dfp_findings_print_lengthening(FILE *out)
{
    fputs("lengths     that is for the first attempt; near saturation, automatic lengths grow 3 to 200 times\n", out);
}

static void print_cost(FILE *out, const dfp_model *model, const dfp_findings *findings)
{
    const dfp_run_cost *cost = &findings->cost;

    if (isnan(cost->events))
        fprintf(out, "simulation  events and time are not known, since %s; ", cost->obstacle);
    else
        fprintf(out, "simulation  about %s events; ", dfp_format_amount(cost->events, "").chars);
    fprintf(out, "%s unsaturated, up to %s with full buffers\n",
            dfp_format_amount((double)findings->memory_estimate_bytes, "B").chars,
            dfp_format_amount((double)findings->memory_full_buffers_bytes, "B").chars);
    if (isnan(cost->events))
        return;
    fprintf(out, "time        projected: %s on one core", dfp_format_projection(cost->seconds).chars);
    if (model->ends_with_jobs && !isnan(cost->simulated_ps))
        fprintf(out, ", for roughly %s of simulated time",
                dfp_format_time(to_two_digits((int64_t)cost->simulated_ps)).chars);
    fputc('\n', out);
    if (findings->may_lengthen)
        dfp_findings_print_lengthening(out);
}

static void print_cable_type(FILE *out, const dfp_model *model, uint32_t i)
{
    fprintf(out, "%-11s %-6s %9" PRIu64 " of %s and %s", i ? "" : "cables",
            model->topology->link_classes[model->types[i].link_class], model->types[i].links / 2,
            dfp_format_rate(model->links[i].bits_per_second).chars,
            dfp_format_time(model->classes[i].latency_ps).chars);
    if (dfp_link_has_credits(model, i) || !dfp_router_shares_memory(model))
        fprintf(out, ", %s a VC", dfp_format_size(model->links[i].limit_bytes).chars);
    if (!dfp_link_has_credits(model, i))
        fputs(model->links[i].flow_control == DFP_FLOW_LOSSY  ? ", lossy"
              : model->links[i].flow_control == DFP_FLOW_TRIM ? ", with trimming"
              : dfp_pauses_whole_classes(model)               ? ", with PFC for each traffic class"
                                                              : ", with PFC for each VC",
              out);
    fputc('\n', out);
}

static void print_cables(FILE *out, const dfp_model *model)
{
    enum { MOST_LINES_A_CLASS = 6 };

    for (uint32_t link_class = 0; link_class < model->class_count; link_class++) {
        uint64_t left = model->shape.links[link_class];

        for (uint32_t i = 0, lines = 0; i < model->type_count && lines < MOST_LINES_A_CLASS; i++)
            if (model->types[i].links && model->types[i].link_class == link_class) {
                print_cable_type(out, model, i);
                left -= model->types[i].links;
                lines++;
            }
        if (left)
            fprintf(out, "%-11s %-6s %9" PRIu64 " of other rates or latencies\n", "",
                    model->topology->link_classes[link_class], left / 2);
    }
    if (dfp_router_shares_memory(model) && !dfp_model_has_only_credits(model))
        fprintf(out, "buffers     %s shared in each router\n",
                dfp_format_size(model->router.model->memory_bytes(model->router.self)).chars);
}

static void print_bill(FILE *out, const dfp_model *model, const dfp_bill *bill)
{
    static const char *const names[DFP_PART_KINDS] = {"router", "NIC", "copper cable", "optical cable"};

    fprintf(out, "cost        %s and %s, or %.0f and %.3g W an endpoint\n", dfp_format_amount(bill->cost, "").chars,
            dfp_format_amount(bill->power_W, "W").chars, bill->cost / model->shape.endpoints,
            bill->power_W / model->shape.endpoints);
    for (size_t i = 0; i < DFP_PART_KINDS; i++) {
        const dfp_parts *parts = &bill->parts[i];

        if (!parts->count)
            continue;
        fprintf(out, "            %7s for %" PRIu64 " %s%s", dfp_format_amount(parts->cost, "").chars, parts->count,
                names[i], dfp_plural(parts->count));
        if (i >= DFP_PART_COPPER)
            fprintf(out, " of %s on average", dfp_format_amount(parts->length_m / (double)parts->count, "m").chars);
        fputc('\n', out);
    }
}

static void print_network(FILE *out, const dfp_model *model, const dfp_findings *findings)
{
    const dfp_facts *facts = &findings->facts;

    fprintf(out, "network     %s: %u endpoints, %u router%s, %u group%s; diameter %" PRIu64 "; lookahead %s\n",
            model->topology->element.name, model->shape.endpoints, model->shape.routers,
            dfp_plural(model->shape.routers), model->shape.groups, dfp_plural(model->shape.groups), facts->diameter,
            dfp_format_time(model->lookahead_ps).chars);
    print_cables(out, model);
    if (isnan(facts->bisection_bandwidth_GBps) && isnan(findings->best_cut_GBps) && !facts->global_links)
        return;
    if (isnan(facts->bisection_bandwidth_GBps) && !facts->global_links) {
        fprintf(out, "bandwidth   the best cut found by a search is %s, both directions together\n",
                dfp_format_amount(findings->best_cut_GBps * 1e9, "B/s").chars);
        return;
    }
    fprintf(out, "bandwidth   global %s", dfp_format_amount(facts->global_bandwidth_GBps * 1e9, "B/s").chars);
    if (!isnan(facts->bisection_bandwidth_GBps))
        fprintf(out, ", bisection %s", dfp_format_amount(facts->bisection_bandwidth_GBps * 1e9, "B/s").chars);
    fputs(", both directions together\n", out);
    if (!isnan(findings->best_cut_GBps))
        fprintf(out, "            the best cut found by a search is %s; a narrower one may exist\n",
                dfp_format_amount(findings->best_cut_GBps * 1e9, "B/s").chars);
}

static void print_proof(FILE *out, const dfp_proof *proof)
{
    static const char *const headlines[] = {
        [DFP_PROOF_CYCLE] = "POSSIBLE: each of these channels can wait for the next, and the last for the first",
        [DFP_PROOF_FAULT] = "THE ROUTING IS BROKEN",
        [DFP_PROOF_NONE] = "NOT PROVED",
    };

    if (dfp_proof_holds(proof))
        fprintf(out, "deadlock    impossible: no cycle among %" PRIu64 " channel dependencies\n", proof->dependencies);
    else
        fprintf(out, "deadlock    %s\n", headlines[proof->verdict]);
    for (const char *line = proof->detail; *line; line += *line == '\n') {
        int length = (int)strcspn(line, "\n");

        fprintf(out, "              %.*s\n", length, line);
        line += length;
    }
    if (proof->verdict == DFP_PROOF_ESCAPE_PATH)
        fputs("            the proof rests on an escape path: other hops are taken only when they are open\n", out);
    if (proof->on_smaller_network)
        fprintf(out, "            shown on a smaller network of the same shape: %u router%s in %u group%s\n",
                proof->shape.routers, dfp_plural(proof->shape.routers), proof->shape.groups,
                dfp_plural(proof->shape.groups));
}

static void print_bound(FILE *out, const dfp_model *model, const dfp_bound *bound)
{
    if (model->no_traffic)
        return;
    if (!dfp_routing_has_bound(model)) {
        const dfp_model *own = dfp_model_of_traffic(model);
        const char *varies = own->routing->modes ? "this routing's paths depend on the queues or on its mode"
                                                 : "this routing's paths depend on the queues";

        fprintf(out, "throughput  no bound: %s\n",
                own->needs.detours == DFP_DETOURS_WHEN_BUSY ? varies
                : own->needs.computed_outcomes > 0
                    ? "this routing computes its own paths, whose loads are not worked out here"
                : own->needs.restricts_detours
                    ? "this routing favours some detours over others"
                    : "this routing chooses hop by hop, and its shares of the paths are not known here");
        return;
    }
    if (model->faults) {
        fputs("throughput  no bound: faults change the paths or the rates\n", out);
        return;
    }
    if (!isfinite(bound->load)) {
        fprintf(out, "throughput  no bound: %s\n",
                isnan(bound->load) ? "the network is too large to work out every link's load" : "nothing is sent");
        return;
    }
    fprintf(out, "throughput  %sthe first %s link is full at load %.4g%s\n",
            model->job_count ? "without the jobs, " : "", model->topology->link_classes[bound->bottleneck], bound->load,
            dfp_sources_full_load(model) > bound->load * (1 + 1e-9)
                ? "; the offered load is above that, so queues will grow"
                : "");
    for (uint32_t i = 0; i < model->class_count; i++)
        if (i != bound->bottleneck && isfinite(bound->class_loads[i]))
            fprintf(out, "            the first %s link would be at %.4g\n", model->topology->link_classes[i],
                    bound->class_loads[i]);
    if (model->responses)
        fputs("            responses and the NICs' own limits are not counted, and lower these loads\n", out);
}

static void print_ranks(FILE *out, const dfp_model *model, const dfp_findings *findings)
{
    const dfp_routing *obstacle = dfp_split_obstacle(model);
    const char *name = dfp_shape_unit_name(&model->shape);

    fprintf(out, "ranks       at most %" PRIu64 " with whole %ss", findings->units, name);
    if (obstacle)
        fprintf(out, ", which the routing %s needs", obstacle->element.name);
    else if (findings->most_pieces > findings->units)
        fprintf(out, ", and %" PRIu64 " with split ones", findings->most_pieces);
    fputc('\n', out);
}

void dfp_findings_print(FILE *out, const dfp_model *model, const dfp_findings *findings)
{
    dfp_job_results jobs = dfp_jobs_outline(model);
    dfp_text traffic = {0};

    dfp_sources_describe(model, &traffic);
    if (!model->no_traffic)
        dfp_text_add(&traffic, " at load %.4g", dfp_sources_full_load(model));
    print_network(out, model, findings);
    print_bill(out, model, &findings->bill);
    fprintf(out, "study       %s routing on %u VC%s, %s\n", model->routing->element.name, model->vcs,
            dfp_plural(model->vcs), traffic.chars);
    dfp_summary_print_jobs(out, model, &jobs);
    dfp_batch_print(out, model, NULL, &jobs);
    free(jobs.items);
    free(traffic.chars);
    dfp_summary_print_classes(out, model);
    dfp_faults_print(out, model);
    print_proof(out, &findings->proof);
    if (model->faults && model->faults->escape_classes && !dfp_pauses_whole_classes(model))
        fputs("            that covers the routing's own VCs; those that go round faults are safe by their rule\n",
              out);
    print_bound(out, model, &findings->bound);
    print_cost(out, model, findings);
    print_ranks(out, model, findings);
}

#define LINE_FORMAT "%9s  %7s  %8s  %8s  %9s  %8s  %-17s  %-36s  %s\n"

void dfp_findings_print_heading(FILE *out)
{
    fprintf(out, "%5s  " LINE_FORMAT, "run", "endpoints", "cost", "power", "events", "projected", "memory",
            "throughput bound", "deadlock", "values");
}

void dfp_findings_print_line(FILE *out, size_t run, const char *label, const dfp_model *model,
                             const dfp_findings *findings)
{
    static const char *const words[] = {
        [DFP_PROOF_ACYCLIC] = "no",      [DFP_PROOF_ESCAPE_PATH] = "no, by escape path",
        [DFP_PROOF_CYCLE] = "POSSIBLE",  [DFP_PROOF_FAULT] = "BROKEN",
        [DFP_PROOF_NONE] = "NOT PROVED",
    };
    const dfp_proof *proof = &findings->proof;
    dfp_short_text bound = {"-"}, verdict;

    if (dfp_routing_has_bound(model) && isfinite(findings->bound.load))
        snprintf(bound.chars, sizeof bound.chars, "%.4g %s", findings->bound.load,
                 model->topology->link_classes[findings->bound.bottleneck]);
    snprintf(verdict.chars, sizeof verdict.chars, "%s%s", words[proof->verdict],
             proof->on_smaller_network ? " (smaller network)" : "");
    fprintf(out, "%5zu  " LINE_FORMAT, run, dfp_format_exact(model->shape.endpoints, DFP_AS_COUNT).chars,
            dfp_format_amount(findings->bill.cost, "").chars, dfp_format_amount(findings->bill.power_W, "W").chars,
            isnan(findings->cost.events) ? "-" : dfp_format_amount(findings->cost.events, "").chars,
            isnan(findings->cost.events) ? "-" : dfp_format_projection(findings->cost.seconds).chars,
            dfp_format_amount((double)findings->memory_estimate_bytes, "B").chars, bound.chars, verdict.chars, label);
    if (!dfp_proof_holds(proof))
        print_proof(out, proof);
}
