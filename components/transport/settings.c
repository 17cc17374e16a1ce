#include "components/transport/settings.h"

#include <string.h>

#include "components/faults/faults.h"
#include "components/network/drop.h"
#include "components/transport/recovery.h"

enum { USUAL_ACK_PACKETS = 4 }; /* As in htsim, whose receivers answer every 16 KiB. */

const dfp_param dfp_transport_params[] = {
    {"open_loop", DFP_FLAG, offsetof(dfp_transport_settings, open_loop), "true",
     "Whether congestion control and load balancing act on the packets of [traffic], as they do on jobs' messages."},
    {"injection_queue", DFP_INTEGER, offsetof(dfp_transport_settings, injection_packets), "64",
     "How many of those packets congestion control may hold back in a NIC, while later ones pass them. When that many "
     "wait, the source waits too.",
     .min = "1", .max = "1000000"},
    {"reliability", DFP_CHOICE, offsetof(dfp_transport_settings, reliability), "auto",
     "How a lost packet is recovered. With assumed, its sender knows of the loss without any ACK. The next two number "
     "the packets and send ACKs; a sender then repeats everything from the lost packet on, or only that. With auto: "
     "selective_repeat if switches trim, reorder_window is set, or congestion control or load balancing needs ACKs; "
     "else assumed.",
     .choices = "auto|assumed|go_back_n|selective_repeat"},
    {"retransmit_timeout", DFP_TIME, offsetof(dfp_transport_settings, timeout_ps), "auto",
     "With ACKs, the least time from sending a packet until it counts as lost; with auto, two round trips and twice "
     "the time of a full queue at each router, and without faults or lossy links none before a connection's first "
     "NACK. "
     "Without ACKs, the time from the loss of a job's packet until its NIC "
     "retransmits it, and at least the lookahead; with auto, faults.resend_delay.",
     .max = "100000s", .word = "auto"},
    {"reorder_window", DFP_INTEGER, offsetof(dfp_transport_settings, reorder_packets), "auto",
     "A receiver accepts packets up to so many ahead of the first that it lacks. It discards others, and sends a NACK. "
     "With auto: 0 under go_back_n, and no limit under selective_repeat.",
     .max = "32768", .word = "auto"},
    {"ack_every", DFP_INTEGER, offsetof(dfp_transport_settings, ack_packets), "auto",
     "A receiver sends an ACK after so many packets at the latest. With auto: 4, or 1 for a load balancer that learns "
     "from ACKs.",
     .min = "1", .max = "256", .word = "auto"},
    {"retry_limit", DFP_INTEGER, offsetof(dfp_transport_settings, retry_limit), "15",
     "A connection that has sent again after so many timeouts in a row, and times out once more, ends the run.",
     .max = "1000000"},
    {"lookup_delay", DFP_TIME, offsetof(dfp_transport_settings, lookup_ps), "0s",
     "How long an endpoint waits for a directory, as in VL2, before its first packet to each peer. With 0s there is "
     "none.",
     .max = "1000s"},
    {0},
};

const char *dfp_transport_need_for_acks(const dfp_model *model)
{
    const dfp_transport_settings *settings = model->transport;

    return model->congestion->needs_acks                      ? "this congestion.control"
           : settings->balancer->needs_acks                   ? "this transport.load_balancing"
           : dfp_model_has_flow_control(model, DFP_FLOW_TRIM) ? "link.flow_control = trim"
           : settings->is_asked_for                           ? "this transport.reliability"
           : settings->reorder_packets != DFP_UNSET           ? "transport.reorder_window"
                                                              : NULL;
}

void dfp_transport_derive(dfp_model *model)
{
    const dfp_congestion *control = model->congestion;
    dfp_transport_settings *settings = model->transport;
    const bool acks_show_marks = control->reads_marks || settings->balancer->reads_marks;

    settings->is_asked_for = settings->reliability > DFP_RELIABILITY_ASSUMED;
    if (settings->reliability == DFP_RELIABILITY_AUTO)
        settings->reliability = dfp_transport_need_for_acks(model) ? DFP_SELECTIVE_REPEAT : DFP_RELIABILITY_ASSUMED;
    model->nic.acknowledges = settings->reliability != DFP_RELIABILITY_ASSUMED;
    model->label_bits = model->nic.acknowledges ? UINT64_MAX >> 16 : UINT64_MAX;
    model->router.marks_by_delay =
        (acks_show_marks && !control->on_mark) || dfp_model_has_flow_control(model, DFP_FLOW_TRIM);
    settings->reads_marks = control->on_mark || acks_show_marks;
    settings->keeps_state = control->allows || control->pace || control->on_send || control->on_data ||
                            control->on_mark || settings->balancer->label || model->nic.acknowledges;
    settings->picks_planes = model->shape.planes > 1 && settings->balancer->pick_plane;
    settings->carries_traffic =
        (settings->keeps_state || settings->lookup_ps) && settings->open_loop && !model->no_traffic;
    settings->traffic_queue = settings->has_engines ? DFP_QUEUE_TRAFFIC : dfp_traffic_class_count(model);
    settings->queues = settings->has_engines ? DFP_ENGINE_QUEUES * dfp_traffic_class_count(model)
                                             : settings->traffic_queue + settings->carries_traffic;
    model->nic.awaits_traffic = model->responses || settings->carries_traffic;
}

bool dfp_transport_check_assumed(const dfp_model *model, dfp_error *error)
{
    const char *need = dfp_transport_need_for_acks(model);

    return !need || DFP_REFUSE(error, "transport.reliability",
                               "is assumed, but %s needs ACKs; use selective_repeat or go_back_n", need);
}

/* Assumed, and like htsim's: each queue on the way may be full, and may drain at half its link's rate. */
static int64_t usual_timeout_ps(const dfp_model *model, int64_t queue_bytes)
{
    int64_t drain_ps = 0;

    for (uint32_t i = 0; i < model->type_count; i++)
        if (model->types[i].links)
            drain_ps = dfp_max(drain_ps, dfp_serialisation_ps(queue_bytes, model->classes[i].bits_per_second));
    return 2 * (dfp_base_round_trip_ps(model) + (model->needs.max_hops + 1) * drain_ps);
}

bool dfp_transport_prepare_recovery(dfp_model *model, int64_t queue_bytes, dfp_error *error)
{
    dfp_transport_settings *settings = model->transport;
    const char *need = dfp_transport_need_for_acks(model);

    for (uint32_t i = 0; i < dfp_traffic_class_count(model); i++) {
        const dfp_model *own = dfp_model_of_class(model, i);

        if (own->needs.long_packets || own->needs.reads_sizes)
            return DFP_REFUSE(error, "routing.algorithm",
                              "%s routing fills the part of a packet's header where %s needs a sequence number",
                              (model->qos ? model->qos->items[i].routing : model->routing)->element.name, need);
    }
    if (settings->carries_traffic && model->faults && model->faults->cut_off == DFP_CUT_OFF_DROPS)
        return DFP_REFUSE(error, "faults.cut_off",
                          "with %s, no packet is given up; use transport.open_loop = false to drop open-loop ones",
                          need);
    if (!settings->timeout_ps)
        return DFP_REFUSE(error, "transport.retransmit_timeout", "is zero, which leaves no time for an ACK");
    settings->waits_for_nack = settings->timeout_ps == DFP_UNSET && !dfp_may_drop(model);
    model->nic.timeout_ps = dfp_given_or(settings->timeout_ps, usual_timeout_ps(model, queue_bytes));
    settings->reorder_packets =
        dfp_given_or(settings->reorder_packets, settings->reliability == DFP_GO_BACK_N ? 0 : DFP_MOST_UNACKNOWLEDGED);
    settings->ack_packets =
        model->congestion->on_data
            ? 1
            : dfp_given_or(settings->ack_packets,
                           settings->balancer->on_ack || settings->balancer->on_outcome ? 1 : USUAL_ACK_PACKETS);
    return true;
}

bool dfp_transport_takes_any_order(const dfp_model *model)
{
    return model->transport->reliability == DFP_SELECTIVE_REPEAT &&
           model->transport->reorder_packets == DFP_MOST_UNACKNOWLEDGED;
}

static size_t aligned(size_t bytes)
{
    return (bytes + sizeof(int64_t) - 1) / sizeof(int64_t) * sizeof(int64_t);
}

static void lay_out_connections(dfp_model *model)
{
    const dfp_congestion *control = model->congestion;
    dfp_transport_settings *settings = model->transport;
    const size_t control_bytes = control->state_bytes ? control->state_bytes(model->congestion_self) : 0;

    settings->balancer_offset =
        offsetof(dfp_connection, pacing) + aligned((size_t)dfp_max((int64_t)control_bytes, sizeof(dfp_pacing)));
    settings->sending_offset =
        settings->balancer_offset +
        (settings->balancer->state_bytes ? aligned(settings->balancer->state_bytes(settings->balancer_self)) : 0);
    settings->connection_bytes = !settings->keeps_state
                                     ? offsetof(dfp_connection, pacing)
                                     : settings->sending_offset + (model->nic.acknowledges ? sizeof(dfp_sending) : 0);
}

static bool prepare_control(const dfp_model *model, void *self, int64_t *memory_ps, dfp_error *error)
{
    if (model->congestion->prepare)
        model->congestion->prepare(self, model, memory_ps);
    return !model->congestion->accept || model->congestion->accept(self, model, error);
}

/* Each rate of host link gets a copy of the instance, which sees a model in which that rate is the usual one. */
static bool prepare_controls_by_rate(dfp_model *model, dfp_error *error)
{
    const size_t size = model->congestion->element.size;

    for (uint32_t i = model->type_count; i--;) {
        if (model->types[i].link_class != DFP_HOST_CLASS)
            continue;
        dfp_model own = *model;

        own.classes[i] = model->classes[DFP_HOST_CLASS];
        own.classes[DFP_HOST_CLASS] = model->classes[i];
        own.endpoint_bits_per_second = dfp_host_bits_per_second(model, i);
        own.endpoint_bytes_per_ps = (double)own.endpoint_bits_per_second / (8.0 * DFP_PS_PER_S);
        if (i != DFP_HOST_CLASS && size)
            model->transport->controls[i] = memcpy(model->alloc(model->owner, 1, size), model->congestion_self, size);
        if (!prepare_control(&own, model->transport->controls[i], &model->congestion_memory_ps, error))
            return false;
    }
    return true;
}

bool dfp_transport_prepare_elements(dfp_model *model, dfp_text *notices, dfp_error *error)
{
    const dfp_congestion *control = model->congestion;
    const dfp_load_balancer *balancer = model->transport->balancer;

    if (balancer->label && !model->needs.reads_labels)
        return DFP_REFUSE(error, "transport.load_balancing", "a label changes no path under %s routing; use ecmp",
                          model->routing->element.name);
    if (model->transport->lookup_ps && !model->no_traffic && !model->transport->open_loop)
        return DFP_REFUSE(error, "transport.lookup_delay",
                          "cannot delay the packets of [traffic], which transport.open_loop = false takes past the "
                          "transport");
    if (control->review)
        control->review(model->congestion_self, model, notices);
    for (uint32_t i = 0; i < model->type_count; i++)
        model->transport->controls[i] = model->congestion_self;
    if (!(model->has_unequal_endpoints
              ? prepare_controls_by_rate(model, error)
              : prepare_control(model, model->congestion_self, &model->congestion_memory_ps, error)) ||
        (balancer->accept && !balancer->accept(model->transport->balancer_self, model, error)))
        return false;
    lay_out_connections(model);
    return true;
}
