#include "app/results/fault_report.h"

#include <inttypes.h>
#include <math.h>

#include "components/faults/reach.h"

typedef struct {
    uint32_t from, to;
    uint16_t port;
    uint8_t link_class;
    bool to_nic;
    int64_t at_ps, until_ps;
    double speed, bit_error_rate, silent_loss;
    int64_t flap_period_ps, flap_down_ps;
    char section[80];
} fault_row;

/* A cable that both fails and slows down counts as failed, and one that errs counts for that besides. */
typedef struct {
    uint64_t failed_links, slowed_links, erring_links, escape_vcs, cut_off_endpoints;
} fault_counts;

static dfp_peer far_end(const dfp_model *model, const dfp_faulty_port *end)
{
    return model->topology->peer(model->topology_self, end->node, end->port);
}

/* Every cable has a router at its lower end, so those ends come before this one. */
static const dfp_faulty_port *first_nic_end(const dfp_model *model)
{
    return model->faults->ports + model->faults->first_port[model->shape.routers];
}

/* Appends the endpoints that are permanently unreachable to `names`. */
static fault_counts count_faults(const dfp_model *model, bool by_name, dfp_text *names)
{
    const dfp_faults *faults = model->faults;
    fault_counts counts = {.escape_vcs = model->vcs - faults->first_escape_vc};
    dfp_reach lasting = {DFP_DOWN_FOR_GOOD};

    for (const dfp_faulty_port *end = faults->ports; end < first_nic_end(model); end++) {
        const bool is_repeat = end > faults->ports && end[-1].node == end->node && end[-1].port == end->port;

        if (is_repeat || far_end(model, end).node < end->node)
            continue;
        double speed = 1;
        bool errs = false;

        for (const dfp_faulty_port *same = end;
             same < first_nic_end(model) && same->node == end->node && same->port == end->port; same++) {
            speed = fmin(speed, faults->sets[same->set].speed);
            errs |= dfp_fault_set_errs(&faults->sets[same->set]);
        }
        counts.failed_links += speed == 0;
        counts.slowed_links += speed > 0 && speed < 1;
        counts.erring_links +=
            errs && model->links[dfp_port_link_type(model, end->node, end->port)].bit_error_rate == 0;
    }
    for (uint32_t type = 0; type < model->type_count; type++)
        if (model->links[type].bit_error_rate > 0)
            counts.erring_links += model->types[type].links / 2;
    counts.cut_off_endpoints = dfp_reach_name_unreachable(&lasting, model, model->stop_ps - 1, by_name, names);
    dfp_reach_free(&lasting);
    return counts;
}

void dfp_faults_print(FILE *out, const dfp_model *model)
{
    dfp_text names = {0};

    if (!model->faults)
        return;
    const fault_counts counts = count_faults(model, true, &names);

    fprintf(out, "faults      cables: %" PRIu64 " failed, %" PRIu64 " slowed", counts.failed_links,
            counts.slowed_links);
    if (counts.erring_links)
        fprintf(out, ", %" PRIu64 " with errors", counts.erring_links);
    if (counts.escape_vcs)
        fprintf(out, "; %" PRIu64 " of the VCs are for going round them", counts.escape_vcs);
    fputc('\n', out);
    if (counts.cut_off_endpoints)
        fprintf(out, "            %" PRIu64 " endpoint%s UNREACHABLE for good: %s\n", counts.cut_off_endpoints,
                counts.cut_off_endpoints == 1 ? " is" : "s are", dfp_text_chars(&names));
    free(names.chars);
}

void dfp_faults_json(dfp_json *json, const dfp_model *model)
{
    static const dfp_column columns[] = {
        DFP_COLUMN(fault_counts, failed_links, DFP_U64, NULL),
        DFP_COLUMN(fault_counts, slowed_links, DFP_U64, NULL),
        DFP_COLUMN(fault_counts, erring_links, DFP_U64, NULL),
        DFP_COLUMN(fault_counts, escape_vcs, DFP_U64, NULL),
        DFP_COLUMN(fault_counts, cut_off_endpoints, DFP_U64, NULL),
    };
    dfp_text names = {0};

    if (!model->faults)
        return;
    const fault_counts counts = count_faults(model, false, &names);

    dfp_json_open(json, "faults");
    dfp_json_row(json, &DFP_TABLE(columns, fault_counts), &counts);
    dfp_json_text(json, "cut_off", dfp_text_chars(&names));
    dfp_json_close(json);
    free(names.chars);
}

void dfp_faults_record(dfp_store *store, const char *path, const dfp_model *model)
{
    const dfp_column columns[] = {
        DFP_COLUMN(fault_row, from, DFP_U32, NULL),
        DFP_COLUMN(fault_row, to, DFP_U32, NULL),
        DFP_COLUMN(fault_row, to_nic, DFP_BOOL, NULL),
        DFP_COLUMN(fault_row, port, DFP_U16, NULL),
        {"class", DFP_LABEL, offsetof(fault_row, link_class), .labels = model->topology->link_classes},
        DFP_COLUMN(fault_row, at_ps, DFP_I64, "ps"),
        DFP_COLUMN(fault_row, until_ps, DFP_I64, "ps"),
        DFP_COLUMN(fault_row, speed, DFP_F64, NULL),
        DFP_COLUMN(fault_row, bit_error_rate, DFP_F64, NULL),
        DFP_COLUMN(fault_row, silent_loss, DFP_F64, NULL),
        DFP_COLUMN(fault_row, flap_period_ps, DFP_I64, "ps"),
        DFP_COLUMN(fault_row, flap_down_ps, DFP_I64, "ps"),
        {"section", DFP_CHARS, offsetof(fault_row, section), .length = sizeof((fault_row *)0)->section},
    };
    DFP_ARRAY(fault_row) rows = {0};

    if (!model->faults)
        return;
    for (const dfp_faulty_port *end = model->faults->ports; end < first_nic_end(model); end++) {
        const dfp_fault_set *set = &model->faults->sets[end->set];
        const dfp_peer far = far_end(model, end);
        const bool to_nic = far.node >= model->shape.routers;

        if (far.node < end->node)
            continue;
        fault_row *row = DFP_PUSH(rows);

        *row = (fault_row){
            .from = end->node,
            .to = far.node - (to_nic ? model->shape.routers : 0),
            .port = end->port,
            .link_class = far.link_class,
            .to_nic = to_nic,
            .at_ps = set->at_ps,
            .until_ps = set->until_ps == DFP_NEVER ? INT64_MAX : set->until_ps,
            .speed = set->speed,
            .bit_error_rate = set->bit_error_rate,
            .silent_loss = set->loss,
            .flap_period_ps = dfp_max(set->flap_period_ps, 0),
            .flap_down_ps = dfp_max(set->flap_down_ps, 0),
        };
        snprintf(row->section, sizeof row->section, "%s", set->section);
    }
    dfp_store_append(store, path, &DFP_TABLE(columns, fault_row), rows.items, rows.count);
    free(rows.items);
}
