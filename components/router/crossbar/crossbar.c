/* The crossbar router: input queues, and a switch of finite speed between them and the outputs. This file has its keys
 * and its events. */
#include "components/router/crossbar/offers.h"
#include "components/router/crossbar/switch.h"

static const dfp_param params[] = {
    {"speedup", DFP_REAL, offsetof(dfp_crossbar_config, speedup), "2",
     "The rate of each port of the switch, as a multiple of the fastest link's.", .min = "1", .max = "1000"},
    {"arbitration", DFP_CHOICE, offsetof(dfp_crossbar_config, arbitration), "auto",
     "Who wins an arbitration: each in turn, or the packet that was due at its source first. With auto: oldest on a "
     "torus, a mesh or a graph with long paths, else round-robin.",
     .choices = "round-robin|oldest|auto"},
    {"queues", DFP_CHOICE, offsetof(dfp_crossbar_config, queues), "fifo",
     "An input VC is one FIFO, or has a virtual output queue for each output VC within the same space.",
     .choices = "fifo|voq"},
    {"vc_allocation", DFP_CHOICE, offsetof(dfp_crossbar_config, vc_allocation), "combined",
     "With separate, a packet takes a cycle of the switch to win its output VC, and holds it alone until it has "
     "crossed. One VC then carries at most half the switch's rate.",
     .choices = "combined|separate"},
    {"iterations", DFP_INTEGER, offsetof(dfp_crossbar_config, iterations), "1",
     "Rounds of the separable input-first allocator. In each further one, inputs that lost try another output.",
     .min = "1", .max = "64"},
    {0},
};

static bool makes_offers(const void *self)
{
    return ((const dfp_crossbar_config *)self)->queues == DFP_CROSSBAR_FIFO;
}

static bool prepare(void *self, const dfp_model *model, dfp_text *notices, dfp_error *error)
{
    dfp_crossbar_config *config = self;
    int64_t fastest = 0;

    (void)error;
    config->by_age = config->arbitration == DFP_CROSSBAR_OLDEST ||
                     (config->arbitration == DFP_CROSSBAR_BY_TOPOLOGY && model->shape.favours_age);
    for (uint32_t i = 0; i < model->type_count; i++)
        if (model->types[i].links)
            fastest = dfp_max(fastest, model->classes[i].bits_per_second);
    config->makes_offers = makes_offers(config) && model->needs.routes_again;
    config->may_bypass = config->queues == DFP_CROSSBAR_FIFO && config->vc_allocation == DFP_CROSSBAR_COMBINED &&
                         !model->qos && !config->makes_offers;
    config->pace =
        dfp_link_class_at((int64_t)((double)fastest * config->speedup), model->packet_bytes, model->control_bytes);
    if (config->vc_allocation == DFP_CROSSBAR_SEPARATE && config->speedup < 2)
        dfp_notice(notices,
                   "router.speedup: with vc_allocation = separate a packet holds its VC for two cycles, so one VC can "
                   "use only %.3g%% of the fastest link",
                   50 * config->speedup);
    if (config->iterations > 1 && config->queues == DFP_CROSSBAR_FIFO && model->routing_vcs == 1)
        dfp_notice(notices, "router.iterations: has no effect, as an input with one FIFO has no second choice");
    return true;
}

DFP_INLINE dfp_crossbar enter(dfp_scheduler *scheduler, const dfp_event *event)
{
    dfp_network *network = dfp_network_of(scheduler);
    const dfp_model *model = &network->model;
    dfp_node *router = &network->nodes[event->component];

    if (DFP_UNLIKELY(!router->queues))
        router->queues = dfp_crossbar_create(model, router);
    dfp_crossbar_state *state = router->queues;

    return (dfp_crossbar){
        .network = network,
        .model = model,
        .config = model->router.self,
        .router = router,
        .state = state,
        .now_ps = event->time_ps,
        .wake_ps = DFP_NEVER,
        .queues = state->pool.items,
        .channels = state->channels,
        .ports = state->ports,
        .links = router->links,
        .qos = model->qos,
        .stride = dfp_packet_stride(model),
        .vc_shift = model->vc_shift,
    };
}

/* Sets the router's one timer, unless it is set for no later. */
DFP_INLINE void leave(const dfp_crossbar *bar)
{
    dfp_scheduler *scheduler = &bar->network->scheduler;

    if (bar->wake_ps >= bar->state->timer_ps)
        return;
    bar->state->timer_ps = bar->wake_ps;
    dfp_post_short(scheduler, scheduler->unit,
                   (dfp_event){bar->wake_ps, bar->router->component, bar->model->slots.router_timer});
}

DFP_COLD static void queue_packet(dfp_scheduler *scheduler, dfp_event *event)
{
    dfp_crossbar bar = enter(scheduler, event);

    dfp_crossbar_receive(&bar, (dfp_packet *)event);
    leave(&bar);
}

DFP_COLD static void wake_now(dfp_scheduler *scheduler, dfp_event *event)
{
    dfp_crossbar bar = enter(scheduler, event);

    dfp_crossbar_wake(&bar, bar.now_ps);
    leave(&bar);
}

static void on_packet(dfp_scheduler *scheduler, dfp_event *event)
{
    if (DFP_LIKELY(dfp_network_of(scheduler)->nodes[event->component].queues)) {
        dfp_crossbar bar = enter(scheduler, event);

        if (DFP_LIKELY(dfp_crossbar_hold(&bar, (dfp_packet *)event))) {
            if (bar.state->timer_ps > bar.now_ps)
                wake_now(scheduler, event);
            return;
        }
    }
    queue_packet(scheduler, event);
}

DFP_COLD static void use_credit(dfp_scheduler *scheduler, dfp_event *event)
{
    dfp_crossbar bar = enter(scheduler, event);
    const dfp_crossbar_channel *output = &bar.channels[dfp_router_credit_channel(bar.model, event)];

    if (bar.model->needs.watches_credits)
        dfp_router_observe_credit(bar.network, bar.router, event);
    if (output->first_in_line || output->buffered.count)
        dfp_crossbar_wake(&bar, bar.now_ps);
    if (bar.config->makes_offers &&
        (bar.state->requested.count || (bar.model->needs.watches_room && bar.state->unrouted.count)) &&
        dfp_router_credit_makes_room(bar.model, bar.router, event)) {
        dfp_crossbar_note_opening(&bar, dfp_crossbar_port_of(&bar, dfp_router_credit_channel(bar.model, event)));
        dfp_crossbar_wake(&bar, bar.now_ps);
    }
    leave(&bar);
}

static void on_credit(dfp_scheduler *scheduler, dfp_event *event)
{
    dfp_network *network = dfp_network_of(scheduler);
    const dfp_node *router = &network->nodes[event->component];
    const uint32_t out = dfp_router_credit_channel(&network->model, event);

    router->used_bytes[out] -= (int32_t)event->value;
    if (DFP_UNLIKELY(router->waiting_bytes[out] ||
                     (network->model.needs.watches_credits | network->model.needs.routes_again)))
        use_credit(scheduler, event);
}

/* Each stage does what it can now, and asks to be woken when time alone will let it do more. */
static void on_timer(dfp_scheduler *scheduler, dfp_event *event)
{
    dfp_crossbar bar = enter(scheduler, event);

    if (bar.state->timer_ps != bar.now_ps)
        return; /* An earlier timer replaced it. */
    bar.state->timer_ps = DFP_NEVER;
    dfp_crossbar_drain(&bar);
    if (DFP_UNLIKELY(bar.state->opened.count))
        dfp_crossbar_make_offers(bar); /* Heads that have waited go before new ones. */
    dfp_crossbar_route_heads(&bar);
    const dfp_crossbar_contests contests = dfp_crossbar_take_arrivals(&bar);

    dfp_crossbar_grant(&bar);
    dfp_crossbar_send_leaders(&bar, contests.leaders);
    if (bar.state->granted.count > contests.losers)
        dfp_crossbar_allocate(&bar);
    if (DFP_UNLIKELY(bar.state->opened.count) && dfp_crossbar_make_offers(bar))
        dfp_crossbar_wake(&bar, bar.now_ps);
    leave(&bar);
}

static void visit_fifo(const dfp_model *model, const dfp_node *router, const dfp_fifo *fifo, dfp_held_packet held,
                       dfp_held_visitor visit, void *context)
{
    for (uint32_t i = 0; i < fifo->count; i++) {
        held.packet = dfp_fifo_at(fifo, i, dfp_packet_stride(model));
        visit(context, router, &held);
    }
}

static void visit_held(const dfp_model *model, const dfp_node *router, dfp_held_visitor visit, void *context)
{
    const dfp_crossbar_state *state = router->queues;

    for (size_t i = 0; i < state->pool.count; i++) {
        const dfp_crossbar_queue *queue = &state->pool.items[i];
        dfp_held_packet held = {NULL, true, queue->out >> model->vc_shift, dfp_channel_vc(model, queue->out)};

        if (queue->stage == DFP_CROSSBAR_IN_LINE)
            held.needed_bytes = dfp_crossbar_needed_bytes(model, &state->channels[queue->out]);
        visit_fifo(model, router, &queue->packets, held, visit, context);
    }
    for (uint32_t out = 0; out < dfp_channel(model, router->ports, 0); out++) {
        const dfp_fifo *buffered = &state->channels[out].buffered;
        dfp_held_packet held = {NULL, false, out >> model->vc_shift, dfp_channel_vc(model, out)};

        if (buffered->count)
            held.needed_bytes = dfp_crossbar_head(model, buffered)->bytes;
        visit_fifo(model, router, buffered, held, visit, context);
    }
}

/* An input FIFO carries 58% of the switch's rate, and half of that with a stage for VC allocation. */
static bool suits_trains(const void *self)
{
    const dfp_crossbar_config *config = self;

    return config->speedup >= (config->vc_allocation == DFP_CROSSBAR_SEPARATE ? 4 : 2);
}

const dfp_router_model dfp_router_crossbar = {
    .element = {"router", "crossbar", "An input-queued router whose switch has a finite speed and an allocator.",
                params, sizeof(dfp_crossbar_config)},
    .prepare = prepare,
    .on_packet = on_packet,
    .on_credit = on_credit,
    .on_timer = on_timer,
    .visit_held = visit_held,
    .release = dfp_crossbar_release,
    .makes_offers = makes_offers,
    .code = dfp_crossbar_code,
    .suits_trains = suits_trains,
};
