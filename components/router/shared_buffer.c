/* An Ethernet switch: output queues in one shared memory, with dynamic thresholds (Choudhury and Hahne, 1998). The
 * threshold bounds what an input holds if its link has PFC, and an output's queue for packets from a lossy link. A link
 * with credits is bounded by those.
 *
 * Where links trim, each output has a second queue, for headers. A model without them has handlers of its own, and pays
 * nothing. */
#include "components/router/shared_buffer.h"

#include "components/faults/faults.h"
#include "components/network/codec.h"
#include "core/params/quantity.h"

enum { NO_VC = DFP_MAX_VCS };
enum { MARK_BY_PORT, MARK_BY_CLASS };

typedef struct {
    int64_t memory_bytes, threshold_bytes;
    double alpha;
    int marked_queues;
    int64_t trim_bytes;
    bool trims;
} shared_config;

#define FIELD(name) offsetof(shared_config, name)

static const dfp_param params[] = {
    {"shared_buffer", DFP_SIZE, FIELD(memory_bytes), "16MiB",
     "The memory that all ports share. The headroom for what arrives after a pause is besides it.", .min = "1B",
     .max = "1GiB"},
    {"pause_alpha", DFP_REAL, FIELD(alpha), "0.125",
     "An input is paused when it holds more than this many times the memory that is free. After a lossy link, a packet "
     "is dropped if its output would.",
     .min = "0.001", .max = "1000"},
    {"pause_threshold", DFP_SIZE, FIELD(threshold_bytes), "none", "It is also paused when it holds more than this.",
     .max = "1GiB", .word = "none"},
    {"trim_threshold", DFP_SIZE, FIELD(trim_bytes), "auto",
     "After a link that trims, a packet is also cut to its header if its output's queue would hold more than this. "
     "Headers have a queue of twice the size. With auto: what a host link carries in a base round trip, and at least "
     "eight packets.",
     .min = "1B", .max = "256MiB", .word = "auto"},
    {"ecn_queues", DFP_CHOICE, FIELD(marked_queues), "per-class",
     "Which of its port's queues count for a packet's mark: all, or those of its own traffic class. The first is the "
     "per-port ECN of switches that mark by a port's whole occupancy, where one class's congestion slows the flows of "
     "the others.",
     .choices = "per-port|per-class"},
    {0},
};

static int64_t memory_bytes(const void *self)
{
    return ((const shared_config *)self)->memory_bytes;
}

static int64_t trim_bytes(const dfp_model *model)
{
    const int64_t given = ((const shared_config *)model->router.self)->trim_bytes;

    return given != DFP_UNSET ? given : dfp_bandwidth_delay_bytes(model);
}

/* A lone queue stops where the dynamic threshold meets it. Under PFC that holds for each input, and those of one router
 * on the path may fill its memory. */
static int64_t longest_queue_bytes(const dfp_model *model)
{
    const shared_config *config = model->router.self;
    const int64_t dynamic = (int64_t)(config->alpha / (1 + config->alpha) * (double)config->memory_bytes);
    const int64_t bytes = dfp_min(dynamic, dfp_given_or(config->threshold_bytes, dynamic));

    if (dfp_model_has_flow_control(model, DFP_FLOW_PFC))
        return bytes + dfp_min(bytes * model->shape.router_ports, config->memory_bytes) / (model->needs.max_hops + 1);
    return dfp_model_has_flow_control(model, DFP_FLOW_TRIM) ? dfp_min(bytes, trim_bytes(model)) : bytes;
}

static bool prepare(void *self, const dfp_model *model, dfp_text *notices, dfp_error *error)
{
    shared_config *config = self;

    for (const dfp_param *param = params; param->name && dfp_model_has_only_credits(model); param++)
        if (param->offset < FIELD(marked_queues) && dfp_param_is_changed(param, config, sizeof *config))
            dfp_notice(notices, "router.%s: has no effect without link.flow_control = pfc or lossy", param->name);
    config->trims = dfp_model_has_flow_control(model, DFP_FLOW_TRIM);
    if (!config->trims && config->trim_bytes != DFP_UNSET)
        dfp_notice(notices, "router.trim_threshold: has no effect without link.flow_control = trim");
    if (config->trims)
        config->trim_bytes = trim_bytes(model);
    if (config->memory_bytes < model->packet_bytes)
        return DFP_REFUSE(error, "router.shared_buffer", "cannot hold a packet of %s",
                          dfp_format_size(model->packet_bytes).chars);
    if (model->output_buffer_bytes)
        return DFP_REFUSE(error, "router.output_buffer", "this router's output queues are in its shared_buffer");
    return true;
}

/* One router during one event. */
typedef struct {
    dfp_network *network;
    const dfp_model *model;
    const shared_config *config;
    dfp_node *router;
    dfp_shared_state *state;
    int64_t now_ps;
    bool trims, spares_credits; /* Constants in each handler. */
} shared;

dfp_shared_state *dfp_shared_create(const dfp_model *model, dfp_node *router)
{
    dfp_shared_state *state = router->queues = dfp_alloc(1, sizeof *state + router->ports * sizeof *state->arbiters);

    state->outputs = DFP_NEW(dfp_fifo, dfp_channel(model, router->ports, 0));
    if (((const shared_config *)model->router.self)->trims) {
        state->headers = DFP_NEW(dfp_fifo, dfp_channel(model, router->ports, 0));
        state->passed = DFP_NEW(uint32_t, dfp_channel(model, router->ports, 0));
    }
    return state;
}

DFP_INLINE shared enter(dfp_scheduler *scheduler, const dfp_event *event, bool trims, bool spares_credits)
{
    dfp_network *network = dfp_network_of(scheduler);
    const dfp_model *model = &network->model;
    dfp_node *router = &network->nodes[event->component];

    return (shared){network,
                    model,
                    model->router.self,
                    router,
                    router->queues ? router->queues : dfp_shared_create(model, router),
                    event->time_ps,
                    trims,
                    spares_credits};
}

static int64_t threshold_bytes(const shared *at)
{
    const int64_t dynamic = (int64_t)(at->config->alpha * (double)(at->config->memory_bytes - at->state->held_bytes));

    return at->config->threshold_bytes == DFP_UNSET ? dynamic : dfp_min(dynamic, at->config->threshold_bytes);
}

/* A port that trims has thresholds in proportion to its rate. So its queue counts for more while a fault slows it. */
static int64_t weighed(const dfp_model *model, const dfp_node *router, uint32_t port, int64_t bytes, int64_t now_ps)
{
    if (DFP_LIKELY(!router->links[port].has_faults) || !((const shared_config *)model->router.self)->trims)
        return bytes;
    const double speed = dfp_faults_speed(model->faults, router->id, port, now_ps);

    return speed > 0 ? (int64_t)((double)bytes / speed) : bytes;
}

static int64_t queued_bytes(const dfp_model *model, const dfp_node *router, uint32_t port, uint32_t vc, int64_t now_ps)
{
    int64_t bytes = 0;

    if (!model->qos || ((const shared_config *)model->router.self)->marked_queues == MARK_BY_PORT)
        return weighed(model, router, port, router->links[port].waiting_bytes, now_ps);
    for (uint32_t vcs = dfp_vcs_of_class(model, vc); vcs; vcs &= vcs - 1)
        bytes += router->waiting_bytes[dfp_channel(model, port, (uint32_t)__builtin_ctz(vcs))];
    return weighed(model, router, port, bytes, now_ps);
}

DFP_INLINE int flow_control_of(const shared *at, const dfp_packet *packet)
{
    if (at->spares_credits)
        return DFP_FLOW_TRIM;
    return at->model->links[at->router->links[dfp_in_port(at->model, packet)].link_type].flow_control;
}

static void transmit(const shared *at, dfp_packet *packet, uint32_t port, uint32_t vc)
{
    const int64_t left_ps = dfp_router_commit(at->network, at->router, packet, port, vc, at->now_ps);

    dfp_router_count_stay(at->network, &at->router->links[dfp_in_port(at->model, packet)], packet, left_ps);
    if (flow_control_of(at, packet) == DFP_FLOW_CREDITS)
        dfp_router_return_credit(at->network, at->router, packet, port, packet->bytes, at->now_ps, left_ps);
}

DFP_INLINE void send(const shared *at, dfp_packet *packet, uint32_t port, uint32_t vc)
{
    const dfp_link *out = &at->router->links[port];

    if (!at->spares_credits) {
        transmit(at, packet, port, vc);
    } else if (DFP_LIKELY(dfp_packet_is_usual(at->model, packet) &&
                          out->to_nic == !at->network->passages[out->link_type].hops)) {
        if (out->waiting_bytes > at->model->router.mark_min_bytes)
            dfp_marking_apply(at->network, at->router, packet, port, vc, at->now_ps);
        dfp_router_forward(at->network, at->router, &at->router->links[dfp_in_port(at->model, packet)], packet, port,
                           vc, at->now_ps, DFP_UNSET, false);
    } else {
        transmit(at, packet, port, vc);
        at->router->used_bytes[dfp_channel(at->model, port, vc)] = 0;
    }
}

DFP_INLINE bool is_header(const shared *at, const dfp_packet *packet)
{
    return at->trims && at->model->long_packets && packet->kind == DFP_KIND_NOTICE;
}

DFP_INLINE void enqueue(const shared *at, const dfp_packet *packet, uint32_t port, uint32_t vc)
{
    dfp_fifo *queues = is_header(at, packet) ? at->state->headers : at->state->outputs;

    dfp_fifo_push(&queues[dfp_channel(at->model, port, vc)], packet, dfp_packet_stride(at->model));
    dfp_port_add_waiting(at->network, at->router, port, vc, (int32_t)packet->bytes, at->now_ps);
    at->state->held_bytes += packet->bytes;
    if (flow_control_of(at, packet) == DFP_FLOW_PFC)
        dfp_ingress_fill(at->network, at->router, packet, threshold_bytes(at));
}

/* Returns the packet, which has been taken out of a queue. */
DFP_INLINE dfp_packet *count_out(const shared *at, dfp_packet *packet, uint32_t port, uint32_t vc)
{
    dfp_port_add_waiting(at->network, at->router, port, vc, -(int32_t)packet->bytes, at->now_ps);
    at->state->held_bytes -= packet->bytes;
    if (flow_control_of(at, packet) == DFP_FLOW_PFC)
        dfp_ingress_drain(at->network, at->router, dfp_channel(at->model, dfp_in_port(at->model, packet), packet->vc),
                          packet->bytes, threshold_bytes(at), at->now_ps);
    return packet;
}

/* An empty queue takes a packet whatever its threshold, if the memory has room. */
DFP_INLINE bool has_room(const shared *at, const dfp_packet *packet, uint32_t port, uint32_t vc)
{
    const int64_t queued = at->state->outputs[dfp_channel(at->model, port, vc)].bytes;

    return at->state->held_bytes + packet->bytes <= at->config->memory_bytes &&
           (!queued || queued + packet->bytes <= threshold_bytes(at));
}

static void drop(const shared *at, const dfp_packet *packet, dfp_drop_reason reason)
{
    dfp_drop(at->network, &at->router->links[dfp_in_port(at->model, packet)], packet, reason, at->now_ps);
}

DFP_INLINE void enqueue_header(const shared *at, const dfp_packet *packet, uint32_t port, uint32_t vc)
{
    const int64_t queued = at->state->headers[dfp_channel(at->model, port, vc)].bytes;

    if (queued && queued + packet->bytes > 2 * at->config->trim_bytes)
        drop(at, packet, DFP_DROP_BUFFER_FULL);
    else
        enqueue(at, packet, port, vc);
}

static bool may_be_trimmed(const shared *at, const dfp_packet *packet)
{
    return flow_control_of(at, packet) == DFP_FLOW_TRIM && dfp_packet_is_acknowledged(at->model, packet);
}

/* As in NDP (Handley et al., SIGCOMM 2017), the newcomer and the queue's last packet are trimmed at even odds, so that
 * no sender loses every time by its phase. */
static void trim(const shared *at, dfp_packet *packet, uint32_t port, uint32_t vc)
{
    const size_t stride = dfp_packet_stride(at->model);
    dfp_fifo *queue = &at->state->outputs[dfp_channel(at->model, port, vc)];
    const dfp_packet *last = queue->count ? dfp_fifo_at(queue, queue->count - 1, stride) : NULL;
    const dfp_link *out = &at->router->links[port];
    dfp_packet evicted;

    if (last && last->bytes >= packet->bytes && may_be_trimmed(at, last) && dfp_random_below(&at->router->random, 2)) {
        evicted = *count_out(at, dfp_fifo_pop_last(queue, stride), port, vc);
        enqueue(at, packet, port, vc);
        packet = &evicted;
    }
    dfp_trim(at->network, out, packet, out->to_nic, at->now_ps);
    enqueue_header(at, packet, port, vc);
}

DFP_INLINE void enqueue_or_trim(const shared *at, dfp_packet *packet, uint32_t port, uint32_t vc)
{
    const int64_t queued = at->state->outputs[dfp_channel(at->model, port, vc)].bytes;

    if (is_header(at, packet))
        enqueue_header(at, packet, port, vc);
    else if (has_room(at, packet, port, vc) && (!queued || weighed(at->model, at->router, port, queued + packet->bytes,
                                                                   at->now_ps) <= at->config->trim_bytes))
        enqueue(at, packet, port, vc);
    else if (may_be_trimmed(at, packet))
        trim(at, packet, port, vc);
    else
        drop(at, packet, DFP_DROP_BUFFER_FULL);
}

DFP_INLINE void take_packet(dfp_scheduler *scheduler, dfp_event *event, bool trims, bool spares_credits)
{
    const shared at = enter(scheduler, event, trims, spares_credits);
    dfp_packet *packet = (dfp_packet *)event;
    const dfp_hop hop = dfp_router_route(at.network, at.router, packet, at.now_ps);

    if (spares_credits ? at.router->links[dfp_in_port(at.model, packet)].to_nic
                       : flow_control_of(&at, packet) != DFP_FLOW_CREDITS || hop.port == DFP_NO_PORT)
        dfp_router_return_credit(at.network, at.router, packet, hop.port, packet->bytes, at.now_ps, at.now_ps);
    if (hop.port == DFP_NO_PORT) {
        drop(&at, packet, DFP_DROP_NO_ROUTE);
        return;
    }
    const uint32_t vc = dfp_router_vc_for(at.model, at.router, hop, packet);
    const dfp_link *out = &at.router->links[hop.port];
    const bool may_send = spares_credits || dfp_port_has_credit(at.model, at.router, hop.port, vc, packet->bytes);

    if (may_send && !out->waiting_vcs && out->free_ps <= at.now_ps) {
        send(&at, packet, hop.port, vc);
    } else if (trims && flow_control_of(&at, packet) == DFP_FLOW_TRIM) {
        enqueue_or_trim(&at, packet, hop.port, vc);
        if (out->waiting_vcs)
            dfp_router_set_timer(at.network, at.router, hop.port, at.now_ps);
    } else if (flow_control_of(&at, packet) == DFP_FLOW_LOSSY && !has_room(&at, packet, hop.port, vc)) {
        drop(&at, packet, DFP_DROP_BUFFER_FULL);
    } else {
        enqueue(&at, packet, hop.port, vc);
        if (may_send || trims)
            dfp_router_set_timer(at.network, at.router, hop.port, at.now_ps);
    }
}

static void on_packet(dfp_scheduler *scheduler, dfp_event *event)
{
    take_packet(scheduler, event, false, false);
}

static void on_trimming_packet(dfp_scheduler *scheduler, dfp_event *event)
{
    if (dfp_network_of(scheduler)->spares_credits)
        take_packet(scheduler, event, true, true);
    else
        take_packet(scheduler, event, true, false);
}

static void on_credit(dfp_scheduler *scheduler, dfp_event *event)
{
    const shared at = enter(scheduler, event, false, false);
    const uint32_t channel = dfp_router_take_credit(at.network, at.router, event);

    if (at.router->waiting_bytes[channel])
        dfp_router_set_timer(at.network, at.router, channel >> at.model->vc_shift, at.now_ps);
}

DFP_INLINE uint32_t *passed_bytes(const shared *at, uint32_t port, uint32_t vc)
{
    const uint32_t first = at->model->qos ? (uint32_t)__builtin_ctz(dfp_vcs_of_class(at->model, vc)) : 0;

    return &at->state->passed[dfp_channel(at->model, port, first)];
}

/* Headers go first, but for no longer than a full packet takes. Those of a large incast would otherwise fill the link,
 * and no data would ever arrive. */
DFP_INLINE bool headers_go_first(const shared *at, uint32_t port, uint32_t vc)
{
    return *passed_bytes(at, port, vc) < at->model->packet_bytes;
}

DFP_INLINE void count_passing(const shared *at, const dfp_packet *packet, uint32_t port, uint32_t vc)
{
    uint32_t *passed = passed_bytes(at, port, vc);

    if (!is_header(at, packet)) {
        *passed = 0;
        return;
    }
    for (uint32_t vcs = at->router->links[port].waiting_vcs & dfp_vcs_of_class(at->model, vc); vcs; vcs &= vcs - 1)
        if (at->state->outputs[dfp_channel(at->model, port, (uint32_t)__builtin_ctz(vcs))].count) {
            *passed = (uint32_t)dfp_min(*passed + packet->bytes, at->model->packet_bytes);
            return;
        }
}

/* The one from which a VC sends next. */
DFP_INLINE dfp_fifo *queue_of(const shared *at, uint32_t port, uint32_t vc)
{
    const uint32_t channel = dfp_channel(at->model, port, vc);

    return at->trims && at->state->headers[channel].count &&
                   (!at->state->outputs[channel].count || headers_go_first(at, port, vc))
               ? &at->state->headers[channel]
               : &at->state->outputs[channel];
}

DFP_INLINE const dfp_packet *head_of(const shared *at, uint32_t port, uint32_t vc)
{
    return dfp_fifo_at(queue_of(at, port, vc), 0, dfp_packet_stride(at->model));
}

DFP_INLINE bool precedes(const shared *at, uint32_t port, uint32_t vc, uint32_t other_vc)
{
    const dfp_packet *one = head_of(at, port, vc), *other = head_of(at, port, other_vc);

    return is_header(at, one) != is_header(at, other) ? is_header(at, one) == headers_go_first(at, port, vc)
                                                      : one->time_ps < other->time_ps;
}

/* Of some VCs of a port that have packets, the one that is not paused and whose first came earliest; else NO_VC. */
DFP_INLINE uint32_t oldest_unpaused(const shared *at, uint32_t port, uint32_t vcs)
{
    uint32_t oldest = NO_VC;

    for (; vcs; vcs &= vcs - 1) {
        const uint32_t vc = (uint32_t)__builtin_ctz(vcs);

        if (dfp_port_has_credit(at->model, at->router, port, vc, head_of(at, port, vc)->bytes) &&
            (oldest == NO_VC || precedes(at, port, vc, oldest)))
            oldest = vc;
    }
    return oldest;
}

DFP_INLINE uint32_t next_vc(const shared *at, uint32_t port)
{
    const dfp_services *qos = at->model->qos;
    const uint32_t waiting = at->router->links[port].waiting_vcs;
    uint32_t ready = 0, vcs[DFP_MAX_TRAFFIC_CLASSES];

    if (at->spares_credits && at->model->vcs == 1)
        return waiting ? 0 : NO_VC;
    if (!qos)
        return oldest_unpaused(at, port, waiting);
    for (uint32_t i = 0; i < qos->count; i++) {
        vcs[i] = oldest_unpaused(at, port, waiting & qos->items[i].vcs);
        ready |= (uint32_t)(vcs[i] != NO_VC) << i;
    }
    if (!ready)
        return NO_VC;
    const uint32_t traffic_class = dfp_qos_pick(qos, &at->state->arbiters[port], ready);

    dfp_qos_charge(qos, &at->state->arbiters[port], traffic_class, head_of(at, port, vcs[traffic_class])->bytes);
    return vcs[traffic_class];
}

DFP_INLINE void send_next(dfp_scheduler *scheduler, dfp_event *event, bool trims, bool spares_credits)
{
    const shared at = enter(scheduler, event, trims, spares_credits);
    const uint32_t port = (uint32_t)(event->slot - at.model->slots.router_timer), vc = next_vc(&at, port);

    at.router->links[port].timer_set = false;
    if (vc == NO_VC)
        return;
    dfp_packet *packet = dfp_fifo_pop(queue_of(&at, port, vc), dfp_packet_stride(at.model));

    if (trims)
        count_passing(&at, packet, port, vc);
    send(&at, count_out(&at, packet, port, vc), port, vc);
    if (at.router->links[port].waiting_vcs)
        dfp_router_set_timer(at.network, at.router, port, at.now_ps);
}

static void on_timer(dfp_scheduler *scheduler, dfp_event *event)
{
    send_next(scheduler, event, false, false);
}

static void on_trimming_timer(dfp_scheduler *scheduler, dfp_event *event)
{
    if (dfp_network_of(scheduler)->spares_credits)
        send_next(scheduler, event, true, true);
    else
        send_next(scheduler, event, true, false);
}

static void visit_queues(const dfp_model *model, const dfp_node *router, const dfp_fifo *queues, dfp_held_visitor visit,
                         void *context)
{
    const dfp_shared_state *state = router->queues;

    for (uint32_t out = 0; queues && out < dfp_channel(model, router->ports, 0); out++)
        for (uint32_t i = 0; i < queues[out].count; i++) {
            const dfp_packet *packet = dfp_fifo_at(&queues[out], i, dfp_packet_stride(model));
            const dfp_fifo *first = state->headers && state->headers[out].count ? &state->headers[out] : &queues[out];
            const uint32_t first_bytes = dfp_fifo_at(first, 0, dfp_packet_stride(model))->bytes;

            visit(context, router,
                  &(dfp_held_packet){packet, true, out >> model->vc_shift, dfp_channel_vc(model, out), first_bytes});
        }
}

static void visit_held(const dfp_model *model, const dfp_node *router, dfp_held_visitor visit, void *context)
{
    const dfp_shared_state *state = router->queues;

    visit_queues(model, router, state->outputs, visit, context);
    visit_queues(model, router, state->headers, visit, context);
}

static void release(const dfp_model *model, dfp_node *router)
{
    dfp_shared_state *state = router->queues;

    for (uint32_t i = 0; i < dfp_channel(model, router->ports, 0); i++) {
        free(state->outputs[i].slots);
        free(state->headers ? state->headers[i].slots : NULL);
    }
    free(state->outputs);
    free(state->headers);
    free(state->passed);
    free(state);
}

static void code(const dfp_network *network, dfp_node *router, dfp_codec *codec)
{
    const dfp_model *model = &network->model;
    dfp_shared_state *state = codec->restores ? dfp_shared_create(model, router) : router->queues;

    DFP_CODE(codec, state->held_bytes);
    for (uint32_t port = 0; port < router->ports; port++) {
        if (model->qos)
            dfp_code_turns(codec, &state->arbiters[port]);
        for (uint32_t vc = 0; vc < model->vcs; vc++)
            dfp_code_fifo(network, codec, &state->outputs[dfp_channel(model, port, vc)]);
        for (uint32_t vc = 0; state->headers && vc < model->vcs; vc++) {
            dfp_code_fifo(network, codec, &state->headers[dfp_channel(model, port, vc)]);
            DFP_CODE(codec, state->passed[dfp_channel(model, port, vc)]);
        }
    }
}

const dfp_router_model dfp_router_shared_buffer = {
    .element = {"router", "shared_buffer",
                "An Ethernet switch: output queues in shared memory, by default with PFC, and always with ECN marks.",
                params, sizeof(shared_config)},
    .prepare = prepare,
    .on_packet = on_packet,
    .on_credit = on_credit,
    .on_timer = on_timer,
    .visit_held = visit_held,
    .release = release,
    .code = code,
    .memory_bytes = memory_bytes,
    .queued_bytes = queued_bytes,
    .longest_queue_bytes = longest_queue_bytes,
    .on_trimming_packet = on_trimming_packet,
    .on_trimming_timer = on_trimming_timer,
};
