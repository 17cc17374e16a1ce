#include "components/model.h"

#include <stdio.h>

#include "components/faults/codes.h"
#include "components/faults/faults.h"
#include "components/nic/nic.h"
#include "components/qos/qos.h"
#include "components/router/router.h"
#include "components/setup/routes.h"
#include "components/setup/setup.h"
#include "components/trains/plan.h"
#include "core/params/quantity.h"

/* With one unit nothing bounds the window; this keeps a detected end close to the event that caused it. */
#define LONE_UNIT_LOOKAHEAD_PS (100 * DFP_PS_PER_NS)
#define LONGEST_JOB_PS (100000 * DFP_PS_PER_S)
/* Keeps a port's bytes over all its VCs within 32 bits. */
#define MAX_PORT_BYTES (INT64_C(1) << 29)

/* The least automatic depths. The first is assumed. The second is calibrated: with half of it, the chance queues of a
 * Dragonfly of 5,256 endpoints look as long as a full buffer, and UGAL carries a third of what Valiant does. */
enum { LEAST_OWN_PACKETS = 32, LEAST_EQUAL_PACKETS = 64 };
enum { AUTO_SAMPLES = 100, MOST_OPEN_SAMPLES = 1000000 };

static dfp_short_text link_key(const dfp_model *model, uint32_t type, const char *key)
{
    dfp_short_text name;

    snprintf(name.chars, sizeof name.chars, "link.%s.%s", model->topology->link_classes[model->types[type].link_class],
             key);
    return name;
}

static int64_t usable_rate(const dfp_link_settings *link)
{
    return link->efficiency > 0 ? (int64_t)((double)link->bits_per_second * link->efficiency + 0.5)
                                : link->bits_per_second;
}

static dfp_link_type whole_class(const dfp_shape *shape, uint32_t index)
{
    return (dfp_link_type){DFP_UNSET,
                           DFP_UNSET,
                           shape->links[index],
                           (uint8_t)index,
                           shape->inner_classes >> index & 1,
                           shape->crossing_classes >> index & 1};
}

/* Gives each type the settings of its class, and then what it has of its own. */
static void list_link_types(dfp_model *model)
{
    const dfp_shape *shape = &model->shape;

    model->class_count = 0;
    while (model->topology->link_classes[model->class_count])
        model->class_count++;
    model->type_count = shape->link_types ? shape->link_type_count : model->class_count;
    for (uint32_t i = model->type_count; i--;) {
        const dfp_link_type type = model->types[i] = shape->link_types ? shape->link_types[i] : whole_class(shape, i);
        dfp_link_settings *link = &model->links[i];

        *link = model->links[type.link_class];
        link->bits_per_second = dfp_given_or(type.bits_per_second, link->bits_per_second);
        link->latency_ps = dfp_given_or(type.latency_ps, link->latency_ps);
    }
}

static bool prepare_nics(dfp_model *model, dfp_error *error)
{
    dfp_u128 all_bits_per_second = 0;
    int64_t routing_bytes = 0;

    if (!dfp_routings_find_header(model, &routing_bytes, error))
        return false;
    model->nic.header_bytes += routing_bytes;
    for (uint32_t i = 0; i < model->type_count; i++)
        if (model->types[i].link_class == DFP_HOST_CLASS) {
            all_bits_per_second += (dfp_u128)usable_rate(&model->links[i]) * model->types[i].links;
            model->has_unequal_endpoints |=
                model->links[i].bits_per_second != model->links[DFP_HOST_CLASS].bits_per_second;
        }
    model->endpoint_bits_per_second = (int64_t)(all_bits_per_second / model->shape.links[DFP_HOST_CLASS]) *
                                      model->shape.nic_ports / model->shape.endpoints_per_nic;
    model->endpoint_bytes_per_ps = (double)model->endpoint_bits_per_second / (8.0 * DFP_PS_PER_S);
    model->nic.drain_bits_per_second = model->endpoint_bits_per_second;
    model->packet_bytes = (uint32_t)(model->nic.payload_bytes + model->nic.header_bytes);
    model->control_bytes = dfp_packet_wire_bytes(model, 0);
    if (!model->nic.model->prepare || model->nic.model->prepare(model->nic.self, model, error))
        return true;
    if (routing_bytes && strcmp(error->key, "nic.header_size") == 0)
        dfp_error_blame(error, "routing.header_size", "the %s NIC has headers of its own; set this to 0B",
                        model->nic.model->element.name);
    return false;
}

static void derive_link_timing(dfp_model *model, uint32_t index)
{
    const dfp_link_settings *given = &model->links[index];
    dfp_link_class *link_class = &model->classes[index];
    const int64_t latency_ps = given->latency_ps + dfp_fec_latency_ps(given);

    *link_class = dfp_link_class_at(usable_rate(given), model->packet_bytes, model->control_bytes);
    link_class->flight_ps[0] = latency_ps + model->router.delay_ps;
    link_class->flight_ps[1] = link_class->latency_ps = latency_ps;
    link_class->credit_ps = latency_ps + model->router.credit_delay_ps;
}

static bool derive_windows(dfp_model *model, dfp_error *error)
{
    model->lookahead_ps = model->shape.units > 1 ? DFP_MAX_LOOKAHEAD_PS : LONE_UNIT_LOOKAHEAD_PS;
    model->inner_ps = model->envelope_ps = DFP_NEVER;
    for (uint32_t i = 0; i < model->type_count; i++) {
        int64_t least_ps = dfp_min(model->classes[i].flight_ps[0], model->classes[i].credit_ps);
        const bool is_own = model->types[i].latency_ps != DFP_UNSET;

        if (model->types[i].links && least_ps == 0)
            return DFP_REFUSE(error, is_own ? "topology" : link_key(model, i, "latency").chars,
                              "%sis zero, and so is router.%s; one component cannot affect another in no time, so give "
                              "either at least 1ps",
                              is_own ? "the latency of some links " : "",
                              model->router.delay_ps ? "credit_delay" : "delay");
        if (model->types[i].link_class == DFP_HOST_CLASS) {
            const dfp_link_class *host = &model->classes[i];

            model->inner_ps = dfp_min(model->inner_ps, host->latency_ps + host->full_packet_ps);
            model->envelope_ps = dfp_min(model->envelope_ps, host->flight_ps[0] + host->flight_ps[1]);
        }
        if (model->types[i].is_crossing)
            model->lookahead_ps = dfp_min(model->lookahead_ps, least_ps);
        if (model->types[i].is_inner)
            model->inner_ps = dfp_min(model->inner_ps, least_ps);
    }
    model->envelope_ps = dfp_min(model->envelope_ps, model->lookahead_ps);
    return true;
}

/* A routing whose keys switch publishing off may keep its `publish`. */
static const char *mistake_in(const dfp_routing *routing, const dfp_routing_needs *needs)
{
    if (!needs->vc_classes)
        return "`vc_classes` at zero; dfp_paths_prepare sets it";
    if (needs->published_bytes && !routing->publish)
        return "`published_bytes` set, but it has no `publish`";
    if (needs->published_bytes && needs->tick_ps <= 0)
        return "`published_bytes` set and `tick_ps` not, so `publish` is never called";
    if (needs->tick_ps && !needs->published_bytes && !routing->on_tick)
        return "`tick_ps` set, which needs `on_tick`, or `publish` and `published_bytes`";
    if (needs->watches_commits && !routing->on_commit)
        return "`watches_commits` set, but it has no `on_commit`";
    if ((needs->routes_again && !routing->again) ||
        ((needs->watches_room || needs->ring_class) && !needs->routes_again))
        return "`routes_again`, `watches_room` or `ring_class` set, which needs `routes_again` and `again`";
    if (needs->asks && !(routing->ask && routing->on_message && routing->on_answer))
        return "`asks` set, which needs `ask`, `on_message` and `on_answer`";
    return needs->keeps_order && !routing->keeps_order ? "`keeps_order` set, but it has no such function" : NULL;
}

static bool check_needs(const dfp_model *model, dfp_error *error)
{
    for (uint32_t i = 0; i < dfp_traffic_class_count(model); i++) {
        const dfp_model *own = dfp_model_of_class(model, i);
        const char *mistake = mistake_in(own->routing, &own->needs);

        if (mistake)
            return DFP_FAIL(error, DFP_BAD_INPUT, "the routing %s broke a rule: its `prepare` left %s",
                            own->routing->element.name, mistake);
    }
    return true;
}

static bool share_out_vcs(dfp_model *model, dfp_error *error)
{
    uint32_t classes = model->needs.vc_classes;

    if (model->needs.max_hops > UINT8_MAX)
        return DFP_REFUSE(error, "routing.algorithm", "%s routing takes up to %u hops here; the limit is %d",
                          model->routing->element.name, model->needs.max_hops, UINT8_MAX);
    if (classes > DFP_MAX_VCS)
        return DFP_REFUSE(error, "routing.algorithm",
                          "%s routing needs at least %u VCs here to be free of deadlock, and the limit is %d; updown "
                          "routing needs one",
                          model->routing->element.name, classes, DFP_MAX_VCS);
    model->vcs = model->router.virtual_channels == DFP_UNSET ? classes : (uint32_t)model->router.virtual_channels;
    if (model->vcs < classes)
        return DFP_REFUSE(error, "router.virtual_channels", "%s routing needs %u here to be free of deadlock, not %u",
                          model->routing->element.name, classes, model->vcs);
    model->routing_vcs = model->vcs;
    while (1U << model->vc_shift < model->vcs)
        model->vc_shift++;
    model->shares_vcs = model->vcs > classes;
    for (uint32_t i = 0; i < classes; i++) {
        uint32_t first = i * model->vcs / classes;

        model->vc_ranges[i] = (dfp_vc_range){(uint8_t)first, (uint8_t)((i + 1) * model->vcs / classes - first)};
    }
    /* No router waits for a host link's buffer, so no choice of VC there can close a cycle. */
    if (model->nic.injection_vcs == DFP_INJECT_ON_ALL) {
        if (model->needs.response_class)
            return DFP_REFUSE(error, "nic.injection_vcs",
                              "all would put requests on the VCs that are kept for responses");
        model->vc_ranges[classes] = (dfp_vc_range){0, (uint8_t)model->vcs};
        model->injection_class = classes;
        model->shares_vcs = true;
    }
    return true;
}

static bool check_buffer(const dfp_model *model, const char *key, int64_t bytes, dfp_error *error)
{
    if (bytes < model->packet_bytes)
        return DFP_REFUSE(error, key,
                          "a VC's buffer of %s cannot hold a packet of %s (nic.packet_size plus nic.header_size)",
                          dfp_format_size(bytes).chars, dfp_format_size(model->packet_bytes).chars);
    if (bytes > MAX_PORT_BYTES / model->vcs)
        return DFP_REFUSE(error, key, "the buffers of a port's %u VCs may hold %s together at most", model->vcs,
                          dfp_format_size(MAX_PORT_BYTES).chars);
    return true;
}

static int64_t round_trip_ps_of(const dfp_link_class *link_class)
{
    return link_class->flight_ps[0] + link_class->full_packet_ps + link_class->credit_ps;
}

static int64_t round_trip_packets_of(const dfp_link_class *link_class)
{
    return (round_trip_ps_of(link_class) + link_class->full_packet_ps - 1) / link_class->full_packet_ps;
}

/* An adaptive routing compares the queues of different links. A full shallow buffer would look shorter than the credits
 * that a long link has in flight, so the links between routers get one depth. No routing chooses among host links. */
static int64_t auto_buffer_bytes(const dfp_model *model, uint32_t index)
{
    const bool equal =
        model->types[index].link_class != DFP_HOST_CLASS && model->router.auto_buffers == DFP_EQUAL_BUFFERS;
    int64_t packets =
        dfp_max(2 * round_trip_packets_of(&model->classes[index]), equal ? LEAST_EQUAL_PACKETS : LEAST_OWN_PACKETS);

    for (uint32_t i = 0; equal && i < model->type_count; i++)
        if (dfp_type_joins_routers(model, i))
            packets = dfp_max(packets, 2 * round_trip_packets_of(&model->classes[i]));
    return model->packet_bytes * dfp_min(packets, MAX_PORT_BYTES / model->vcs / model->packet_bytes);
}

static bool size_buffer(dfp_model *model, uint32_t index, dfp_text *notices, dfp_error *error)
{
    const dfp_link_settings *given = &model->links[index];
    dfp_link_class *link_class = &model->classes[index];
    bool per_port = given->buffer_per_port.amount != DFP_UNSET;
    dfp_short_text key = link_key(model, index, per_port ? "buffer_per_port" : "buffer");
    int64_t round_trip_ps = round_trip_ps_of(link_class), round_trip_packets = round_trip_packets_of(link_class);
    const int64_t auto_bytes = auto_buffer_bytes(model, index);
    int64_t bytes = auto_bytes;

    if (per_port && given->buffer.amount != DFP_UNSET)
        return DFP_REFUSE(error, key.chars,
                          "these links have a buffer size per VC too; give one, or set buffer = auto");
    if (per_port)
        bytes = dfp_buffer_bytes(given->buffer_per_port, model->packet_bytes) / model->routing_vcs;
    else if (given->buffer.amount != DFP_UNSET)
        bytes = dfp_buffer_bytes(given->buffer, model->packet_bytes);
    if (!check_buffer(model, key.chars, bytes, error))
        return false;
    model->links[index].limit_bytes = bytes;
    /* A sender without credits has an allowance that never holds it up; see network/flow_control.h. */
    link_class->buffer_bytes = (int32_t)(dfp_link_has_credits(model, index) ? bytes : auto_bytes);

    int64_t packets = bytes / model->packet_bytes;
    if (model->types[index].links && dfp_link_has_credits(model, index) && packets < round_trip_packets)
        dfp_notice(notices,
                   "%s: a credit's round trip of %s takes %lld packets and a VC holds %lld, so one VC can use "
                   "only %.3g%% of such a link",
                   key.chars, dfp_format_time(round_trip_ps).chars, (long long)round_trip_packets, (long long)packets,
                   100.0 * (double)(packets * link_class->full_packet_ps) / (double)round_trip_ps);
    return true;
}

static bool size_buffers(dfp_model *model, dfp_text *notices, dfp_error *error)
{
    int64_t output_bytes = dfp_buffer_bytes(model->router.output_buffer, model->packet_bytes);

    for (uint32_t i = 0; i < model->type_count; i++)
        if (!size_buffer(model, i, notices, error))
            return false;
    model->output_buffer_bytes = (int32_t)output_bytes;
    return !output_bytes || check_buffer(model, "router.output_buffer", output_bytes, error);
}

/* For the model of one traffic class, once the buffers are sized. */
static bool suits_routing(const dfp_model *own, dfp_error *error)
{
    const dfp_router_model *router = own->router.model;
    const char *name = own->routing->element.name;
    const uint32_t ring = own->needs.ring_class;

    if (own->needs.watches_room &&
        !(dfp_model_has_only_credits(own) && router->makes_offers && router->makes_offers(own->router.self)))
        return DFP_REFUSE(error, "routing.algorithm",
                          "%s routing needs links with credits, and routers whose packets wait in FIFO input queues",
                          name);
    if (own->needs.asks && own->links[DFP_HOST_CLASS].flow_control != DFP_FLOW_CREDITS)
        return DFP_REFUSE(
            error, "routing.algorithm",
            "%s routing keeps packets in their first router's input buffer, and so needs host links with credits",
            name);
    if (ring && ring + 1 == own->needs.vc_classes && own->vc_ranges[ring].count > 1)
        return DFP_REFUSE(
            error, "router.virtual_channels",
            "the escape ring of %s routing must have one VC; leave this at auto, and raise routing.ordinary_vcs", name);
    for (uint32_t i = 0; ring && i < own->type_count; i++)
        if (dfp_type_joins_routers(own, i) && own->classes[i].buffer_bytes < 2 * (int64_t)own->packet_bytes)
            return DFP_REFUSE(error, link_key(own, i, "buffer").chars,
                              "the escape ring of %s routing needs room for two packets", name);
    return true;
}

static bool suits_routings(const dfp_model *model, dfp_error *error)
{
    for (uint32_t i = 0; i < dfp_traffic_class_count(model); i++)
        if (!suits_routing(dfp_model_of_class(model, i), error))
            return false;
    return true;
}

static bool lay_out_slots(dfp_model *model, dfp_error *error)
{
    dfp_event_table table;
    const uint64_t ports = model->shape.router_ports, taken = dfp_lay_out_events(model, &table);

    model->slots = (dfp_slots){
        dfp_events_first_slot(&table, &dfp_router_credit_event), dfp_events_first_slot(&table, &dfp_nic_credit_event),
        dfp_events_first_slot(&table, &dfp_router_packet_event), dfp_events_first_slot(&table, &dfp_nic_packet_event),
        dfp_events_first_slot(&table, &dfp_router_timer_event),  dfp_events_first_slot(&table, &dfp_nic_timer_event),
        dfp_events_first_slot(&table, &dfp_timeout_event),
    };
    if (taken > DFP_MAX_SLOTS || (ports << model->vc_shift) * model->packet_bytes > MAX_PORT_BYTES)
        return DFP_REFUSE(error, "topology",
                          "a router of %llu ports with %u VCs each, for packets of %s, is too large to index",
                          (unsigned long long)ports, model->vcs, dfp_format_size(model->packet_bytes).chars);
    if (model->shape.unit_nodes > DFP_MAX_COMPONENTS)
        return DFP_REFUSE(error, "topology", "a %s of %u routers and NICs is too large to index; the limit is %d",
                          dfp_shape_unit_name(&model->shape), model->shape.unit_nodes, DFP_MAX_COMPONENTS);
    return true;
}

void dfp_model_end_at(dfp_model *model, int64_t end_ps)
{
    model->run.measure_ps = model->measure_end_ps = end_ps;
}

void dfp_model_set_periods(dfp_model *model, int64_t warmup_ps, int64_t measure_ps, int64_t drain_ps)
{
    model->run.warmup_ps = model->measure_start_ps = warmup_ps;
    model->run.measure_ps = measure_ps;
    model->run.drain_ps = drain_ps;
    model->measure_end_ps = warmup_ps + measure_ps;
    model->stop_ps = model->measure_end_ps + drain_ps;
}

static void derive_periods(dfp_model *model)
{
    for (size_t i = 0; i < model->job_count; i++)
        model->ends_with_jobs |= dfp_job_is_finite(&model->jobs[i]);
    if (model->ends_with_jobs) {
        model->run = (dfp_run_settings){.measure_ps = LONGEST_JOB_PS,
                                        .seed = model->run.seed,
                                        .resolution = model->run.resolution,
                                        .trains_per_message = model->run.trains_per_message,
                                        .slowdown = model->run.slowdown,
                                        .is_transient = true};
        if (model->recording.sample_interval_ps == DFP_UNSET)
            model->recording.sample_interval_ps = dfp_max(DFP_PS_PER_US, model->lookahead_ps);
    }
    dfp_model_set_periods(model, model->run.warmup_ps, model->run.measure_ps, model->run.drain_ps);
    model->recording.trace_chance = dfp_chance(model->recording.trace_share);
    model->recording.watches_packets = model->recording.trace_chance || model->recording.reordering;
    model->recording.message_chance = dfp_chance(model->recording.message_share);
    if (model->recording.sample_interval_ps == DFP_UNSET)
        model->recording.sample_interval_ps = dfp_max(model->measure_end_ps / AUTO_SAMPLES, model->lookahead_ps);
}

/* How far ahead of the present a link can be committed: by all that its buffers hold, or the horizon and a packet. */
static int64_t furthest_commitment_ps(const dfp_model *model)
{
    int64_t furthest_ps = 0;

    for (uint32_t i = 0; i < model->type_count; i++) {
        const dfp_link_class *link_class = &model->classes[i];
        int64_t buffers_ps =
            dfp_serialisation_ps((int64_t)link_class->buffer_bytes * model->vcs, link_class->bits_per_second);

        if (model->types[i].links)
            furthest_ps = dfp_max(furthest_ps, dfp_min(buffers_ps, model->horizon_ps) + link_class->full_packet_ps);
    }
    return dfp_min(furthest_ps, model->stop_ps);
}

/* Every sample up to the furthest commitment is held in memory. */
static bool bound_open_samples(dfp_model *model, bool interval_is_given, dfp_error *error)
{
    int64_t furthest_ps = furthest_commitment_ps(model), step_ps = MOST_OPEN_SAMPLES * DFP_PS_PER_NS;
    int64_t least_ps = (furthest_ps + step_ps - 1) / step_ps * DFP_PS_PER_NS;

    if (interval_is_given && model->recording.sample_interval_ps < least_ps)
        return DFP_REFUSE(error, "output.sample_interval",
                          "a link can be busy %s ahead, and at most %d samples are held open; give at least %s",
                          dfp_format_time(furthest_ps).chars, MOST_OPEN_SAMPLES,
                          dfp_format_exact(least_ps, DFP_AS_TIME).chars);
    model->recording.sample_interval_ps = dfp_max(model->recording.sample_interval_ps, least_ps);
    return true;
}

static void choose_flow_control(dfp_model *model)
{
    for (uint32_t i = 0; i < model->type_count; i++)
        model->links[i].flow_control = dfp_flow_control_of(model, i);
    model->horizon_ps = dfp_router_may_commit_ahead(model) ? dfp_given_or(model->router.horizon_ps, DFP_NEVER) : 0;
}

static bool check_pauses(const dfp_model *model, dfp_text *notices, dfp_error *error)
{
    if (!dfp_pauses_whole_classes(model))
        return true;
    if (model->needs.response_class)
        return DFP_REFUSE(error, "router.priorities",
                          "per-class would pause responses with the requests that wait for them; use per-vc");
    if (model->needs.vc_classes > dfp_traffic_class_count(model) || (model->faults && model->faults->escape_classes))
        dfp_notice(
            notices,
            "router.priorities: per-class pauses together the VCs that keep paths apart, so the network may deadlock");
    return true;
}

/* What a packet may find ahead of it at each router of its path. At one of them, all inputs may be full of packets for
 * its output. */
static int64_t longest_queue_bytes(const dfp_model *model)
{
    int64_t bytes = 0;

    if (model->router.model->longest_queue_bytes)
        return model->router.model->longest_queue_bytes(model);
    for (uint32_t i = 0; i < model->type_count; i++)
        if (model->types[i].links)
            bytes = dfp_max(bytes, model->links[i].limit_bytes);
    /* Headers have as much room again, and a trimmed packet is in no hurry for its timeout. */
    if (dfp_model_has_flow_control(model, DFP_FLOW_TRIM))
        bytes *= 2 * (int64_t)model->vcs;
    return bytes + bytes * model->shape.router_ports / (model->needs.max_hops + 1);
}

static bool prepare_recovery(dfp_model *model, dfp_error *error)
{
    if (!model->nic.acknowledges)
        return dfp_transport_check_assumed(model, error);
    if (!model->nic.model->on_acknowledged_packet)
        return DFP_REFUSE(error, "nic.model",
                          "the %s NIC answers every packet itself, and so has no acknowledged transport for %s; use "
                          "plain",
                          model->nic.model->element.name, dfp_transport_need_for_acks(model));
    return dfp_transport_prepare_recovery(model, longest_queue_bytes(model), error);
}

bool dfp_model_find_shape(dfp_model *model, dfp_text *notices, dfp_error *error)
{
    if (!model->topology->prepare(model->topology_self, &model->shape, notices, error))
        return false;
    if (model->shape.planes > 1)
        model->topology = model->topology->in_planes;
    return model->shape.endpoints >= 2 || DFP_REFUSE(error, "topology", "a network needs at least two endpoints");
}

bool dfp_model_prepare(dfp_model *model, dfp_text *notices, dfp_error *error)
{
    return dfp_model_find_shape(model, notices, error) && dfp_model_complete(model, notices, error);
}

bool dfp_model_complete(dfp_model *model, dfp_text *notices, dfp_error *error)
{
    bool interval_is_given = model->recording.sample_interval_ps != DFP_UNSET;

    model->nic.timeout_ps = dfp_given_or(model->transport->timeout_ps, model->faults->resend_ps);
    dfp_faults_settle(model);
    if (model->router.credit_delay_ps == DFP_UNSET)
        model->router.credit_delay_ps = model->router.delay_ps;
    list_link_types(model);
    if (!prepare_nics(model, error))
        return false;
    for (uint32_t i = 0; i < model->type_count; i++)
        derive_link_timing(model, i);
    choose_flow_control(model);
    dfp_transport_derive(model);
    model->marks_packets = dfp_router_shares_memory(model) || model->transport->reads_marks;
    if (!derive_windows(model, error))
        return false;
    derive_periods(model);
    if (!dfp_sources_prepare(model, notices, error) ||
        !model->routing->prepare(model->routing_self, model, &model->needs, notices, error) ||
        !check_needs(model, error))
        return false;
    model->routing_offsets.state_bytes = dfp_routing_state_offset(&model->needs);
    model->routing_offsets.router_bytes = (dfp_routing_router_bytes(&model->needs) + 15) / 16 * 16;
    model->long_packets = model->needs.long_packets || model->job_count || model->nic.awaits_traffic;
    if (!share_out_vcs(model, error) || (model->faults && !dfp_faults_add_vcs(model, error)) ||
        !size_buffers(model, notices, error) || !bound_open_samples(model, interval_is_given, error))
        return false;
    if (model->routing->fit_buffers)
        model->routing->fit_buffers(model->routing_self, model);
    if (model->routing->review)
        model->routing->review(model->routing_self, model, notices);
    if (!check_pauses(model, notices, error) || !dfp_marking_prepare(model, error) || !prepare_recovery(model, error) ||
        !dfp_transport_prepare_elements(model, notices, error) || !dfp_trains_prepare(model, notices, error) ||
        !lay_out_slots(model, error))
        return false;
    if (model->qos)
        dfp_qos_complete(model, notices);
    return suits_routings(model, error) &&
           (!model->router.model->prepare || model->router.model->prepare(model->router.self, model, notices, error));
}
