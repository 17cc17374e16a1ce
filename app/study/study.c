#include "app/study/study.h"

#include <stdio.h>

#include "app/check/room.h"
#include "app/config/upgrade.h"
#include "app/study/batch.h"
#include "app/study/classes.h"
#include "app/study/elements.h"
#include "app/study/faults.h"
#include "app/study/jobs.h"
#include "app/study/libraries.h"
#include "app/study/nodes.h"
#include "app/study/sections.h"
#include "app/study/sweep_settings.h"
#include "app/study/traffic.h"
#include "components/faults/faults.h"
#include "components/qos/qos.h"
#include "components/router/router.h"
#include "components/setup/routes.h"
#include "components/sources/source.h"
#include "components/trains/plan.h"
#include "components/transport/settings.h"
#include "core/params/names.h"
#include "core/params/quantity.h"

static const dfp_param partition_params[] = {
    {"profile", DFP_PATH, offsetof(dfp_partition_settings, profile), "none",
     "The results of an earlier run of this network. Its measured events in each group replace the expected loads.",
     .word = "none"},
    {"pieces", DFP_INTEGER, offsetof(dfp_partition_settings, pieces), "auto",
     "Cuts each group into this many pieces, which different ranks can simulate; 1 never splits a group. With auto, "
     "busy groups are split if whole ones would leave ranks short of work, and shorter windows cost less than that.",
     .min = "1", .max = "65536", .word = "auto"},
    {0},
};

static const dfp_section topology = {"topology", "The shape of the network.", NULL, "topology", "type", "dragonfly"};
static const dfp_section link = {
    "link", "All links. [link.CLASS] overrides it for one class: host, local or global in a Dragonfly.",
    dfp_link_params};
static const dfp_section router = {"router", "The routers.", dfp_router_params, "router", "model", "ideal"};
static const dfp_section nic = {"nic", "The endpoints' network interfaces.", dfp_nic_params, "nic", "model", "plain"};
static const dfp_section routing = {"routing", "How packets find their way.", NULL, "routing", "algorithm", "minimal"};
static const dfp_section traffic = {
    "traffic", "Open-loop traffic from every endpoint.", dfp_traffic_params, "traffic", "pattern", "uniform"};
static const dfp_section congestion = {
    "congestion", "How NICs hold back packets when their path or their receiver is congested.",
    NULL,         "congestion",
    "control",    "none"};
static const dfp_section transport = {"transport",          "What lies between the NICs and what they send.",
                                      dfp_transport_params, "load_balancing",
                                      "load_balancing",     "single"};
static const dfp_section mpi = {
    "mpi",     "The MPI library, which chooses the algorithm of a collective that has algorithm = auto.",
    NULL,      "library",
    "library", "mpich"};
static const dfp_section run = {"run", "How long to simulate, and what to measure.", dfp_run_params};
static const dfp_section partition = {"partition",      "How groups are placed on ranks. It never changes a result.",
                                      partition_params, "partition",
                                      "method",         "metis"};

const dfp_section *const dfp_sections[] = {&topology,
                                           &link,
                                           &router,
                                           &nic,
                                           &routing,
                                           &traffic,
                                           &dfp_mix_section,
                                           &dfp_phase_section,
                                           &dfp_job_section,
                                           &dfp_queue_section,
                                           &dfp_node_section,
                                           &dfp_node_type_section,
                                           &mpi,
                                           &dfp_gpu_section,
                                           &dfp_class_section,
                                           &dfp_arbitration_section,
                                           &congestion,
                                           &transport,
                                           &dfp_faults_section,
                                           &dfp_fault_section,
                                           &dfp_cost_section,
                                           &run,
                                           &partition,
                                           &dfp_output_section,
                                           &dfp_checkpoint_section,
                                           &dfp_sweep_section,
                                           NULL};

/* Reads sections one after another, and does nothing once one has failed. */
typedef struct {
    dfp_config *config;
    const dfp_registry *registry;
    dfp_error *error;
    bool ok;
} reader;

static dfp_instance read_section(reader *from, const dfp_section *section, void *values)
{
    dfp_instance instance = {0};

    if (from->ok && section->slot)
        from->ok = dfp_config_choose(from->config, section, from->registry, &instance, from->error);
    if (from->ok && section->params)
        from->ok = dfp_config_bind(from->config, section->name, NULL, section->params, NULL, values, from->error);
    return instance;
}

static dfp_short_text link_section(const dfp_model *model, size_t link_class)
{
    dfp_short_text section;

    snprintf(section.chars, sizeof section.chars, "link.%s", model->topology->link_classes[link_class]);
    return section;
}

static void read_links(reader *from, dfp_model *model)
{
    for (size_t i = 0; from->ok && model->topology->link_classes[i]; i++)
        from->ok = dfp_config_bind(from->config, link_section(model, i).chars, link.name, link.params,
                                   model->topology->link_presets[i], &model->links[i], from->error);
}

/* Puts a key back to its default, `word`, and adds its name to the list if it had another value. */
static void reset_key(dfp_config *config, const char *section, const char *key, const char *word, dfp_text *names)
{
    dfp_setting *given = dfp_settings_find(dfp_config_settings(config), section, key);

    if (!given || dfp_name_equal(given->value, word))
        return;
    given->value = word;
    dfp_text_add(names, "%s%s.%s", names->length ? ", " : "", section, key);
}

static void reset_buffers(dfp_config *config, const char *section, dfp_text *names)
{
    reset_key(config, section, "buffer", "auto", names);
    reset_key(config, section, "buffer_per_port", "none", names);
}

/* A shared memory has no use for the buffers of links without credits, and only input buffers with credits allow a
 * horizon. Binding again keeps those keys out of the stored text. */
static void drop_credit_keys(reader *from, dfp_model *model, dfp_text *notices)
{
    const bool shares_memory = dfp_router_shares_memory(model);
    bool any_has_credits = false;
    dfp_text names = {0};

    for (size_t i = 0; model->topology->link_classes[i]; i++) {
        const bool has_credits = dfp_flow_control_of(model, i) == DFP_FLOW_CREDITS;

        any_has_credits |= has_credits;
        if (shares_memory && !has_credits)
            reset_buffers(from->config, link_section(model, i).chars, &names);
    }
    if (shares_memory && !any_has_credits)
        reset_buffers(from->config, link.name, &names);
    if (!dfp_router_may_commit_ahead(model))
        reset_key(from->config, router.name, "horizon", "unbounded", &names);
    if (!names.length)
        return;
    dfp_notice(notices, "%s: no effect with router.model = %s and this link.flow_control", names.chars,
               model->router.model->element.name);
    free(names.chars);
    read_links(from, model);
    from->ok =
        from->ok && dfp_config_bind(from->config, router.name, NULL, router.params, NULL, &model->router, from->error);
}

/* The lengths follow from the complete model, and completing it takes some. */
static bool set_provisional_lengths(dfp_study *study, dfp_error *error)
{
    dfp_run_settings *settings = &study->model.run;

    study->lengths = (dfp_lengths){settings->warmup_ps, settings->measure_ps, settings->drain_ps};
    settings->warmup_ps = dfp_given_or(settings->warmup_ps, DFP_LEAST_AUTO_PS);
    settings->measure_ps = dfp_given_or(settings->measure_ps, DFP_LEAST_AUTO_PS);
    settings->drain_ps = dfp_given_or(settings->drain_ps, DFP_LEAST_AUTO_PS);
    if (study->model.sources->later_phase_count && settings->find_saturation)
        return DFP_REFUSE(error, "run.find_saturation",
                          "the search needs a steady state, and traffic with phases has none");
    return true;
}

static bool find_shape(dfp_model *model, dfp_text *notices, dfp_error *error)
{
    if (!dfp_model_find_shape(model, notices, error))
        return false;
    dfp_elements_check_graph(model);
    return true;
}

static void set_first_lengths(dfp_study *study)
{
    if (study->model.ends_with_jobs) {
        study->lengths = (dfp_lengths){0};
        return;
    }
    const dfp_time_scales scales = dfp_time_scales_of(&study->model);
    const dfp_lengths first = dfp_first_lengths(&study->model, &scales, study->lengths);

    dfp_model_set_periods(&study->model, first.warmup_ps, first.measure_ps, first.drain_ps);
}

static void note_late_events(const dfp_model *model, dfp_text *notices)
{
    for (size_t i = 0; i < model->sources->later_phase_count; i++)
        if (model->sources->later_phases[i].start_ps >= model->measure_end_ps)
            dfp_notice(notices,
                       "%s.start: the measuring period ends first, at %s, so the run may never reach this phase",
                       model->sources->later_phases[i].section, dfp_format_time(model->measure_end_ps).chars);
    for (size_t i = 0; model->faults && i < model->faults->set_count; i++)
        if (model->faults->sets[i].at_ps >= model->stop_ps)
            dfp_notice(notices, "%s.at: the run has ended by then", model->faults->sets[i].section);
}

static void note_idle_settings(const dfp_model *model, dfp_text *notices)
{
    bool has_fec = false, has_fec_latency = false;

    for (const dfp_job *job = model->jobs; job < model->jobs + model->job_count; job++)
        if (job->hash_salt && !dfp_model_of_class(model, job->service_class)->needs.reads_salts)
            dfp_notice(notices, "%s.hash_salt is used only by the routings ecmp and weighted_ecmp", job->section);
    for (uint32_t i = 0; i < model->type_count; i++) {
        has_fec |= model->links[i].fec != DFP_FEC_NONE;
        has_fec_latency |= model->links[i].fec_latency_ps > 0;
    }
    if (has_fec_latency && !has_fec)
        dfp_notice(notices, "link.fec_latency has no effect without link.fec");
}

/* Files hold keys for many uses, but whoever overrides or sweeps one expects a difference. */
static void note_if_idle(dfp_config *config, const dfp_section *section, const char *key, const char *needed,
                         dfp_text *notices)
{
    const dfp_setting *given = dfp_settings_find(dfp_config_settings(config), section->name, key);

    if (given && given->place.layer >= DFP_LAYER_CASE)
        dfp_notice(notices, "%s.%s: has no effect without %s", section->name, key, needed);
}

/* A stored configuration spells out every key of every class, which says nothing of what its author expects. */
static bool has_all_link_keys(dfp_config *config, const char *section)
{
    for (const dfp_param *param = link.params; param->name; param++)
        if (!dfp_settings_find(dfp_config_settings(config), section, param->name))
            return false;
    return true;
}

/* Nor does a preset, if a file that includes it changes the topology. */
static void note_idle_links(const dfp_model *model, dfp_config *config, dfp_text *notices)
{
    const dfp_setting *shaped = dfp_settings_find(dfp_config_settings(config), topology.name, "");

    while (shaped && shaped->place.layer >= DFP_LAYER_CASE)
        shaped = shaped->below;
    for (uint32_t i = 0; i < model->class_count; i++) {
        const dfp_short_text section = link_section(model, i);
        bool is_meant = false;

        for (const dfp_param *param = link.params; param->name; param++) {
            const dfp_setting *key = dfp_settings_find(dfp_config_settings(config), section.chars, param->name);

            is_meant |= key && (!shaped || key->place.layer >= shaped->place.layer);
        }
        if (!model->shape.links[i] && is_meant && !has_all_link_keys(config, section.chars))
            dfp_notice(notices, "[%s] has no effect, since this %s has no links of that class", section.chars,
                       model->topology->element.name);
    }
}

/* Whether a link of a class takes its rate, or else its latency, from the keys. */
static bool takes_key(const dfp_model *model, uint32_t link_class, bool of_rate)
{
    for (const dfp_link_type *type = model->types; type < model->types + model->type_count; type++)
        if (type->links && type->link_class == link_class &&
            (of_rate ? type->bits_per_second : type->latency_ps) == DFP_UNSET)
            return true;
    return false;
}

/* A link's own rate or latency wins over the keys. */
static void note_overruled_key(const dfp_model *model, dfp_config *config, const char *key, dfp_text *notices)
{
    static const char format[] = "%s.%s: has no effect, since the topology gives each of these links its own";
    dfp_settings *settings = dfp_config_settings(config);
    bool is_taken = false, is_overruled = false;

    for (uint32_t i = 0; i < model->class_count; i++) {
        const dfp_short_text section = link_section(model, i);
        const dfp_setting *given = dfp_settings_find(settings, section.chars, key);
        const bool overruled = model->shape.links[i] && !takes_key(model, i, dfp_name_equal(key, "bandwidth"));

        if (given && overruled && (given->place.layer >= DFP_LAYER_CASE || !has_all_link_keys(config, section.chars)))
            dfp_notice(notices, format, section.chars, key);
        is_overruled |= !given && overruled;
        is_taken |= !given && !overruled && model->shape.links[i];
    }
    if (is_overruled && !is_taken && dfp_settings_find(settings, link.name, key))
        dfp_notice(notices, format, link.name, key);
}

static void note_idle_keys(const dfp_study *study, dfp_config *config, dfp_text *notices)
{
    static const char *const of_messages[] = {
        "send_overhead",       "receive_overhead",    "rendezvous_size",     "connections",      "local_latency",
        "local_bandwidth",     "rendezvous_overhead", "completion_overhead", "put_overhead",     "host_latency",
        "read_latency",        "inline_size",         "put_inline_size",     "inline_bandwidth", "copy_bandwidth",
        "copy_while_arriving", "get_bandwidth",       "collective_delay"};
    static const char *const of_acks[] = {"ack_every", "retry_limit"};
    static const char *const of_placing[] = {"policy", "placement", "nodes"};
    static const char *const of_marking[] = {"ecn_min", "ecn_max", "ecn_probability"};
    const dfp_model *model = &study->model;

    for (size_t i = 0; !study->model.job_count && i < DFP_COUNT(of_messages); i++)
        note_if_idle(config, &nic, of_messages[i], "a [job.NAME]", notices);
    for (const dfp_param *param = dfp_node_params; !model->job_count && param->name; param++)
        note_if_idle(config, &dfp_node_section, param->name, "a [job.NAME]", notices);
    if (!model->job_count)
        note_if_idle(config, &mpi, mpi.selector, "a [job.NAME]", notices);
    for (size_t i = 0; !model->job_count && i < DFP_COUNT(of_placing); i++)
        note_if_idle(config, &dfp_queue_section, of_placing[i], "a [job.NAME]", notices);
    if (!model->batch)
        note_if_idle(config, &dfp_queue_section, "slowdown_bound", "a batch queue", notices);
    if (!model->batch || model->batch->policy != DFP_POLICY_BACKFILL)
        note_if_idle(config, &dfp_queue_section, "backfill_depth", "queue.policy = backfill", notices);
    note_idle_links(&study->model, config, notices);
    note_overruled_key(model, config, "bandwidth", notices);
    note_overruled_key(model, config, "latency", notices);
    for (size_t i = 0; !model->marks_packets && i < DFP_COUNT(of_marking); i++)
        note_if_idle(config, &router, of_marking[i], "congestion control that answers ECN marks", notices);
    if (!dfp_model_has_flow_control(model, DFP_FLOW_PFC))
        note_if_idle(config, &router, "priorities", "link.flow_control = pfc", notices);
    if (!model->transport->carries_traffic)
        note_if_idle(config, &transport, "injection_queue", "congestion control on open-loop traffic", notices);
    for (size_t i = 0; !model->nic.acknowledges && i < DFP_COUNT(of_acks); i++)
        note_if_idle(config, &transport, of_acks[i], "an acknowledged transport", notices);
    if (model->nic.acknowledges && model->congestion->on_data)
        note_if_idle(config, &transport, "ack_every", "congestion control that lets ACKs be coalesced", notices);
    if (!dfp_may_drop(model) && !model->nic.acknowledges)
        note_if_idle(config, &transport, "retransmit_timeout", "faults or lossy links", notices);
    if (!dfp_study_finds_warmup(study))
        note_if_idle(config, &run, "warmup_limit", "run.warmup = auto", notices);
    if (!study->model.run.find_saturation)
        note_if_idle(config, &run, "saturation_step", "run.find_saturation", notices);
}

static void *alloc_in_config(void *config, size_t count, size_t size)
{
    return dfp_config_alloc(config, count, size);
}

bool dfp_study_read(dfp_study *study, dfp_config *config, const dfp_registry *registry, dfp_text *notices,
                    dfp_error *error)
{
    return dfp_study_read_on(0, study, config, registry, notices, error);
}

bool dfp_study_read_on(uint32_t ranks, dfp_study *study, dfp_config *config, const dfp_registry *registry,
                       dfp_text *notices, dfp_error *error)
{
    reader from = {config, registry, error, true};
    dfp_model *model = &study->model;
    dfp_job_requests jobs = {0};

    *study = (dfp_study){.config = config};
    model->alloc = alloc_in_config;
    model->owner = config;
    model->sources = dfp_config_alloc(config, 1, sizeof *model->sources);
    model->transport = dfp_config_alloc(config, 1, sizeof *model->transport);
    const bool is_of_format_1 = dfp_upgrade(config, notices);
    dfp_instance chosen = read_section(&from, &topology, NULL);
    model->topology = (const dfp_topology *)chosen.element;
    model->topology_self = chosen.self;
    read_links(&from, model);
    chosen = read_section(&from, &router, &model->router);
    model->router.model = (const dfp_router_model *)chosen.element;
    model->router.self = chosen.self;
    if (from.ok)
        drop_credit_keys(&from, model, notices);
    chosen = read_section(&from, &nic, &model->nic);
    model->nic.model = (const dfp_nic_model *)chosen.element;
    model->nic.self = chosen.self;
    chosen = read_section(&from, &routing, NULL);
    model->routing = (const dfp_routing *)chosen.element;
    model->routing_self = chosen.self;
    chosen = read_section(&from, &traffic, model->sources);
    model->sources->pattern = (const dfp_pattern *)chosen.element;
    model->sources->pattern_self = chosen.self;
    read_section(&from, &dfp_queue_section, &jobs.queue);
    from.ok = from.ok && dfp_study_read_traffic(model, config, registry, error) &&
              dfp_jobs_read(&jobs, model, config, registry, error) &&
              dfp_study_read_classes(model, config, registry, notices, error);
    from.ok = from.ok && dfp_study_read_nodes(model, config, error);
    chosen = read_section(&from, &mpi, NULL);
    model->library = (const dfp_library *)chosen.element;
    model->library_self = chosen.self;
    from.ok = from.ok && dfp_study_read_libraries(&jobs, model, config, registry, error);
    chosen = read_section(&from, &congestion, NULL);
    model->congestion = (const dfp_congestion *)chosen.element;
    model->congestion_self = chosen.self;
    chosen = read_section(&from, &transport, model->transport);
    model->transport->balancer = (const dfp_load_balancer *)chosen.element;
    model->transport->balancer_self = chosen.self;
    from.ok = from.ok && dfp_study_read_faults(model, config, notices, error);
    if (from.ok)
        model->faults->is_of_format_1 = is_of_format_1;
    read_section(&from, &dfp_cost_section, &study->prices);
    read_section(&from, &run, &model->run);
    chosen = read_section(&from, &partition, &study->partition);
    study->partitioner = (const dfp_partitioner *)chosen.element;
    study->partitioner_self = chosen.self;
    read_section(&from, &dfp_output_section, &study->output);
    model->recording = dfp_output_recording(&study->output);
    from.ok = from.ok && dfp_checkpoint_settings_read(&study->checkpoint, config, error);

    if (!from.ok || !dfp_config_finish(config, registry, notices, error))
        return false;
    if (dfp_jobs_prepare(&jobs, notices, error) && dfp_jobs_review_run(model, config, notices, error) &&
        set_provisional_lengths(study, error) && find_shape(model, notices, error) &&
        (!ranks || dfp_room_may_suffice(&model->shape, ranks, error)) && dfp_model_complete(model, notices, error) &&
        dfp_prices_fit(&study->prices, model, error) && dfp_study_place_faults(model, config, notices, error) &&
        dfp_study_place_nodes(model, config, notices, error) && dfp_jobs_place(&jobs, model, config, notices, error) &&
        dfp_output_aim(&study->output, model, config, notices, error)) {
        dfp_model_plan_routes(model, notices);
        dfp_trains_fit_jobs(model, notices);
        set_first_lengths(study);
        note_late_events(model, notices);
        note_idle_settings(model, notices);
        note_idle_keys(study, config, notices);
        return true;
    }
    dfp_config_locate(config, error);
    return false;
}

void dfp_study_describe(const dfp_study *study, dfp_text *text)
{
    /* Beside jobs, the mere presence of [traffic] would turn it on. */
    const char *const skipped[] = {partition.name, dfp_checkpoint_section.name,
                                   study->model.no_traffic ? traffic.name : NULL, NULL};

    dfp_config_resolved(study->config, skipped, text);
}
