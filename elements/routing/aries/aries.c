/* Aries routing (Alverson, Froese, Kaplan and Roweth 2012): its keys and modes. */
#include "core/params/quantity.h"
#include "elements/routing/aries/aries_choice.h"
#include "elements/routing/aries/aries_load.h"
#include "elements/routing/aries/aries_rules.h"

#define MODES "adaptive_0|adaptive_1|adaptive_2|adaptive_3|min_hash|nmin_hash|in_order"

static const dfp_param params[] = {
    {"mode", DFP_CHOICE, offsetof(dfp_aries_routing, mode), "adaptive_0",
     "For open-loop traffic, and jobs without a routing_mode. The adaptive modes have no bias towards minimal paths, a "
     "growing, a low and a high one. The others ignore load: min_hash and nmin_hash spread packets over minimal paths "
     "or detours, and in_order keeps one minimal path for each pair of endpoints.",
     .choices = MODES},
    {"low_bias", DFP_BUFFER_SIZE, offsetof(dfp_aries_routing, low_bias), "4packets",
     "Added to a detour's cost in adaptive_2. The default is assumed: the real value is not public."},
    {"high_bias", DFP_BUFFER_SIZE, offsetof(dfp_aries_routing, high_bias), "16packets",
     "Added to a detour's cost in adaptive_3. The default is assumed: the real value is not public."},
    {"bias_per_hop", DFP_BUFFER_SIZE, offsetof(dfp_aries_routing, bias_per_hop), "4packets",
     "Added to a detour's cost in adaptive_1, for each router that the packet has reached. The default is assumed: the "
     "real value is not public."},
    {"latency_weight", DFP_REAL, offsetof(dfp_aries_routing, latency_weight), "0.5",
     "Each link of a candidate costs this many times the bytes that it carries in the time of a hop. With 0 only load "
     "counts. The default is assumed.",
     .max = "1000"},
    {"snapshot_interval", DFP_TIME, offsetof(dfp_aries_routing, snapshot_ps), "auto",
     "How often a router reports its load to its neighbours in the group. With auto: the time in which a credit "
     "crosses a green link, or the shortest delay inside a group if that is longer.",
     .min = "1ps", .max = "1s", .word = "auto"},
    {0},
};

static const dfp_counter counters[] = {
    [DFP_ARIES_MINIMAL_CHOICES] = {"minimal_choices", "packets",
                                   "Packets that reached their last router by a minimal path."},
    [DFP_ARIES_DETOUR_CHOICES] = {"detour_choices", "packets", "Packets that reached it by a detour."},
    [DFP_ARIES_GLOBAL_DETOUR_CHOICES] = {"global_detour_choices", "packets", "Packets sent into a third group."},
    {0},
};

static int64_t hop_bytes(const dfp_aries_routing *config, const dfp_link_class *link_class)
{
    return (int64_t)(config->latency_weight * (double)link_class->flight_ps[0] * link_class->bytes_per_ps);
}

/* `job` is NULL for open-loop traffic. */
static int mode_of(const dfp_aries_routing *config, const dfp_job *job)
{
    return job && job->routing_mode ? (int)job->routing_mode - 1 : config->mode;
}

static bool keeps_order(const void *self, const dfp_job *job)
{
    return mode_of(self, job) == DFP_ARIES_IN_ORDER;
}

static bool prepare(void *self, const dfp_model *model, dfp_routing_needs *needs, dfp_text *notices, dfp_error *error)
{
    dfp_aries_routing *config = self;
    const dfp_link_class *green = &model->classes[DFP_XC_GREEN_CLASS];

    (void)notices;
    if (model->topology != &dfp_topology_cray_xc)
        return DFP_REFUSE(error, "routing.algorithm", "aries routing needs topology.type = cray_xc, not %s",
                          model->topology->element.name);
    config->biases[DFP_ARIES_ADAPTIVE_2].bytes = dfp_buffer_bytes(config->low_bias, model->packet_bytes);
    config->biases[DFP_ARIES_ADAPTIVE_3].bytes = dfp_buffer_bytes(config->high_bias, model->packet_bytes);
    config->biases[DFP_ARIES_ADAPTIVE_1].bytes_per_router = dfp_buffer_bytes(config->bias_per_hop, model->packet_bytes);
    config->local_hop_bytes = hop_bytes(config, green);
    config->blue_hop_bytes = hop_bytes(config, &model->classes[DFP_XC_BLUE_CLASS]);
    *needs = (dfp_routing_needs){
        .vc_classes = DFP_ARIES_CLASSES * (model->responses ? 2 : 1),
        .response_class = model->responses ? DFP_ARIES_CLASSES : 0,
        .max_hops = DFP_ARIES_MOST_HOPS,
        .detours = DFP_DETOURS_WHEN_BUSY,
        .via = DFP_VIA_ROUTER,
        .ignores_source = true,
        .state_bytes = sizeof(dfp_aries_state),
        .published_bytes = sizeof(dfp_aries_report),
        .tick_ps = config->snapshot_ps != DFP_UNSET ? config->snapshot_ps : dfp_max(green->credit_ps, model->inner_ps),
        .keeps_order = keeps_order(self, NULL),
    };
    for (size_t i = 0; i < model->job_count; i++)
        needs->keeps_order |= keeps_order(self, &model->jobs[i]);
    return true;
}

/* Warns if a busy link of a class cannot show the load at which an idle detour wins, though a packet waits for it at
 * every input of the router. */
static void review_threshold(const dfp_model *model, uint32_t index, int64_t threshold_bytes, dfp_text *notices)
{
    const dfp_link_class *link_class = &model->classes[index];
    const int64_t queue_bytes = dfp_max(link_class->buffer_bytes - dfp_aries_in_flight_bytes(link_class, false, 0), 0) +
                                model->output_buffer_bytes + (int64_t)model->shape.router_ports * model->packet_bytes;

    if (dfp_link_has_credits(model, index) && model->shape.links[index] && queue_bytes < threshold_bytes)
        dfp_notice(notices,
                   "routing: a detour round a %s link needs a load of %s, and one VC's queue ends at %s, so detours "
                   "will be rare; raise link.%s.buffer, or lower the bias or latency_weight",
                   model->topology->link_classes[index], dfp_format_size(threshold_bytes).chars,
                   dfp_format_size(queue_bytes).chars, model->topology->link_classes[index]);
}

static void review_mode(const dfp_aries_routing *config, const dfp_model *model, int mode, dfp_text *notices)
{
    const int64_t bias_bytes = dfp_aries_bias_bytes(config, mode, 0);

    if (mode >= DFP_ARIES_MIN_HASH)
        return;
    review_threshold(model, DFP_XC_GREEN_CLASS, bias_bytes + config->local_hop_bytes, notices);
    if (model->shape.groups > 2)
        review_threshold(model, DFP_XC_BLUE_CLASS,
                         bias_bytes + config->blue_hop_bytes + DFP_ARIES_ACROSS_GROUP * config->local_hop_bytes,
                         notices);
}

static void review(const void *self, const dfp_model *model, dfp_text *notices)
{
    if (!model->no_traffic)
        review_mode(self, model, mode_of(self, NULL), notices);
    for (size_t i = 0; i < model->job_count; i++)
        review_mode(self, model, mode_of(self, &model->jobs[i]), notices);
}

static dfp_hop first(const void *self, const dfp_view *view, dfp_packet *packet)
{
    const uint32_t mode =
        packet->flags & DFP_PACKET_OF_JOB ? dfp_packet_mode(&dfp_view_model(view)->jobs[packet->job], packet) : 0;

    packet->mark = (uint8_t)(mode ? (int)mode - 1 : mode_of(self, NULL));
    return dfp_aries_choose(self, view, packet);
}

const dfp_routing dfp_routing_aries = {
    .element = {"routing", "aries",
                "The Cray XC's: at each router, the least loaded of two minimal and two non-minimal ways.", params,
                sizeof(dfp_aries_routing), .counters = counters},
    .prepare = prepare,
    .review = review,
    .modes = MODES,
    .keeps_order = keeps_order,
    .first = first,
    .next = dfp_aries_choose,
    .outcomes = dfp_aries_outcomes,
    .publish = dfp_aries_publish,
    .allows_split = true,
};
