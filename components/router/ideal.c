/* The ideal router: its switch is never the bottleneck.
 *
 * A packet with downstream credit is committed at once, so a hop costs two events and no timer. Otherwise it waits, in
 * the output buffer if that has room, else at the head of its input VC, blocking those behind it. */
#include "components/network/codec.h"
#include "components/network/fifo.h"
#include "components/qos/qos.h"
#include "components/router/router.h"

enum { NO_CHANNEL = UINT16_MAX, NO_VC = DFP_MAX_VCS };

enum { FIRST_COME, OLDEST, BY_TOPOLOGY };

typedef struct {
    int order;

    bool by_age;
    bool reserves_credit; /* A routing may take a hop only because it is open, and then nobody must take its credit. */
} ideal;

static const dfp_param params[] = {
    {"service_order", DFP_CHOICE, offsetof(ideal, order), "auto",
     "Which waiting packet goes first: the one that came first, or the one that was due at its source first. With "
     "auto: oldest on a torus, a mesh or a graph with long paths, else first-come.",
     .choices = "first-come|oldest|auto"},
    {0},
};

static bool prepare(void *self, const dfp_model *model, dfp_text *notices, dfp_error *error)
{
    ideal *config = self;

    (void)notices, (void)error;
    config->by_age = config->order == OLDEST || (config->order == BY_TOPOLOGY && model->shape.favours_age);
    for (uint32_t i = 0; i < dfp_traffic_class_count(model); i++)
        config->reserves_credit |= dfp_model_of_class(model, i)->routing->outcomes != NULL;
    return true;
}

static bool serves_by_age(const dfp_model *model)
{
    return ((const ideal *)model->router.self)->by_age;
}

/* One port and VC, in both its roles. A router gets these when a packet first has to wait. */
typedef struct {
    dfp_fifo input;        /* Its head is routed, and stands in the line for `wanted`. */
    uint16_t wanted;       /* An output channel, or none while the routing holds the head. */
    uint16_t next_in_line; /* An input channel. */
    /* Those who wait for this output, in turn: the buffered packets, then the line of blocked inputs. */
    uint16_t first_in_line, last_in_line;
    dfp_fifo output;
} channel;

/* With traffic classes, each port's turns follow the channels in one block. */
static channel *channels_of(const dfp_model *model, dfp_node *router)
{
    if (DFP_UNLIKELY(!router->queues)) {
        size_t count = dfp_channel(model, router->ports, 0);
        size_t turns_bytes = model->qos ? router->ports * sizeof(dfp_turns) : 0;
        channel *channels = router->queues = dfp_alloc(1, count * sizeof(channel) + turns_bytes);

        for (size_t i = 0; i < count; i++)
            channels[i].first_in_line = NO_CHANNEL;
    }
    return router->queues;
}

static dfp_turns *turns_of(const dfp_model *model, const dfp_node *router, uint32_t port)
{
    return (dfp_turns *)((channel *)router->queues + dfp_channel(model, router->ports, 0)) + port;
}

static dfp_packet *head_of(const dfp_model *model, const dfp_fifo *fifo)
{
    return dfp_fifo_at(fifo, 0, dfp_packet_stride(model));
}

static const dfp_packet *first_waiting(const dfp_model *model, const channel *channels, uint32_t out)
{
    const channel *output = &channels[out];

    return head_of(model, output->output.count ? &output->output : &channels[output->first_in_line].input);
}

static void move_to_output(dfp_network *network, dfp_node *router, const dfp_packet *packet, uint32_t out,
                           int64_t now_ps)
{
    const dfp_model *model = &network->model;
    const dfp_link *in = &router->links[dfp_in_port(model, packet)];
    int64_t tail_ps = packet->time_ps + dfp_link_class_ps(dfp_class_of(model, in), packet->bytes);

    dfp_fifo_push(&((channel *)router->queues)[out].output, packet, dfp_packet_stride(model));
    dfp_router_release(network, router, packet, out >> model->vc_shift, now_ps, dfp_max(tail_ps, now_ps));
}

static bool output_has_room(const dfp_model *model, const channel *output, const dfp_packet *packet)
{
    return output->output.bytes + (int32_t)packet->bytes <= model->output_buffer_bytes;
}

/* Behind all that are no younger, and behind a first in line whose credit is reserved. */
static uint16_t *place_by_age(const dfp_model *model, const dfp_node *router, uint32_t out, const dfp_packet *packet)
{
    channel *channels = router->queues;
    uint16_t *place = &channels[out].first_in_line;

    if (*place != NO_CHANNEL && ((const ideal *)model->router.self)->reserves_credit &&
        dfp_port_has_credit(model, router, out >> model->vc_shift, dfp_channel_vc(model, out),
                            head_of(model, &channels[*place].input)->bytes))
        place = &channels[*place].next_in_line;
    while (*place != NO_CHANNEL && head_of(model, &channels[*place].input)->due_ps <= packet->due_ps)
        place = &channels[*place].next_in_line;
    return place;
}

/* Puts an input, whose head is `packet`, into an output's line: last, or by age. */
static void join_line(const dfp_model *model, const dfp_node *router, uint32_t in, uint32_t out,
                      const dfp_packet *packet)
{
    channel *channels = router->queues, *output = &channels[out];
    uint16_t *place = &output->first_in_line;

    if (DFP_UNLIKELY(serves_by_age(model)))
        place = place_by_age(model, router, out, packet);
    else if (*place != NO_CHANNEL)
        place = &channels[output->last_in_line].next_in_line;
    channels[in].next_in_line = *place;
    if (*place == NO_CHANNEL)
        output->last_in_line = (uint16_t)in;
    *place = (uint16_t)in;
}

/* Makes a packet wait for an output. Returns whether it has left its input for the output buffer. */
static bool make_wait(dfp_network *network, dfp_node *router, const dfp_packet *packet, uint32_t port, uint32_t vc,
                      int64_t now_ps)
{
    const dfp_model *model = &network->model;
    uint32_t in = dfp_channel(model, dfp_in_port(model, packet), packet->vc), out = dfp_channel(model, port, vc);
    channel *channels = channels_of(model, router), *output = &channels[out];

    if (!router->waiting_bytes[out] && dfp_port_has_credit(model, router, port, vc, packet->bytes))
        dfp_router_set_timer(network, router, port, now_ps);
    dfp_port_add_waiting(network, router, port, vc, (int32_t)packet->bytes, now_ps);
    if (output->first_in_line == NO_CHANNEL && output_has_room(model, output, packet)) {
        move_to_output(network, router, packet, out, now_ps);
        return true;
    }
    channels[in].wanted = (uint16_t)out;
    join_line(model, router, in, out, packet);
    return false;
}

/* For the packet at the head of an input VC. Returns whether it has left the input. */
DFP_COLD static bool forward(dfp_network *network, dfp_node *router, dfp_packet *packet, dfp_hop hop, int64_t now_ps)
{
    const dfp_model *model = &network->model;

    if (DFP_UNLIKELY(hop.port == DFP_HOLD)) {
        channels_of(model, router)[dfp_channel(model, dfp_in_port(model, packet), packet->vc)].wanted = NO_CHANNEL;
        return false;
    }
    if (DFP_UNLIKELY(hop.port == DFP_NO_PORT)) {
        dfp_router_drop_unrouted(network, router, packet, now_ps);
        return true;
    }
    uint32_t vc = dfp_router_vc_for(model, router, hop, packet);
    const dfp_link *link = &router->links[hop.port];

    /* A set timer means that an older packet of another VC has the next turn. */
    if (DFP_UNLIKELY((link->waiting_vcs && ((link->waiting_vcs >> vc & 1) || link->timer_set)) ||
                     !dfp_port_has_credit(model, router, hop.port, vc, packet->bytes) ||
                     !dfp_port_within_horizon(model, link, now_ps)))
        return make_wait(network, router, packet, hop.port, vc, now_ps);
    if (network->is_plain && !link->waiting_vcs && !(packet->flags & DFP_PACKET_TRACED)) {
        dfp_router_pass_any(network, router, packet, hop.port, vc, now_ps);
        return true;
    }
    int64_t left_ps = dfp_router_commit(network, router, packet, hop.port, vc, now_ps);
    dfp_router_release(network, router, packet, hop.port, now_ps, left_ps);
    return true;
}

/* Drops an input's head, which has left, and forwards those behind it until one blocks. */
static void advance_input(dfp_network *network, dfp_node *router, uint32_t in, int64_t now_ps)
{
    const dfp_model *model = &network->model;
    dfp_fifo *input = &((channel *)router->queues)[in].input;

    for (dfp_fifo_pop(input, dfp_packet_stride(model)); input->count; dfp_fifo_pop(input, dfp_packet_stride(model))) {
        dfp_packet *head = head_of(model, input);

        if (!forward(network, router, head, dfp_router_route(network, router, head, now_ps), now_ps))
            break;
    }
    if (!input->count)
        router->links[in >> model->vc_shift].blocked_vcs &= ~(1U << dfp_channel_vc(model, in));
}

static uint32_t leave_line(channel *channels, uint32_t out)
{
    uint32_t in = channels[out].first_in_line;

    channels[out].first_in_line = channels[in].next_in_line;
    return in;
}

DFP_INLINE void send_first_waiting(dfp_network *network, dfp_node *router, uint32_t port, uint32_t vc, int64_t now_ps)
{
    const dfp_model *model = &network->model;
    uint32_t out = dfp_channel(model, port, vc);
    channel *channels = router->queues, *output = &channels[out];
    bool buffered = output->output.count;
    uint32_t in = buffered ? NO_CHANNEL : leave_line(channels, out);
    dfp_packet *packet =
        buffered ? dfp_fifo_pop(&output->output, dfp_packet_stride(model)) : head_of(model, &channels[in].input);

    dfp_port_add_waiting(network, router, port, vc, -(int32_t)packet->bytes, now_ps);
    int64_t left_ps = dfp_router_commit(network, router, packet, port, vc, now_ps);
    if (!buffered) {
        dfp_router_release(network, router, packet, port, now_ps, left_ps);
        advance_input(network, router, in, now_ps);
        return;
    }
    while (output->first_in_line != NO_CHANNEL) {
        packet = head_of(model, &channels[output->first_in_line].input);
        if (!output_has_room(model, output, packet))
            break;
        in = leave_line(channels, out);
        move_to_output(network, router, packet, out, now_ps);
        advance_input(network, router, in, now_ps);
    }
}

/* Of some VCs of a port, the one whose first packet is the oldest that has credit; else NO_VC. */
DFP_INLINE uint32_t oldest_ready(const dfp_model *model, const dfp_node *router, uint32_t port, uint32_t vcs)
{
    int64_t oldest_ps = DFP_NEVER;
    uint32_t oldest_vc = NO_VC;

    for (; vcs; vcs &= vcs - 1) {
        uint32_t vc = (uint32_t)__builtin_ctz(vcs);

        if (!dfp_port_has_credit(model, router, port, vc, 1))
            continue; /* Spares a look at the packet. */
        const dfp_packet *packet = first_waiting(model, router->queues, dfp_channel(model, port, vc));
        const int64_t since_ps = serves_by_age(model) ? packet->due_ps : packet->time_ps;

        if (since_ps < oldest_ps && dfp_port_has_credit(model, router, port, vc, packet->bytes)) {
            oldest_ps = since_ps;
            oldest_vc = vc;
        }
    }
    return oldest_vc;
}

/* Commits what waits for a port whose timer has gone off. The arbiter picks the class, and age decides within it. */
DFP_COLD static void serve_classes(dfp_network *network, dfp_node *router, uint32_t port, int64_t now_ps)
{
    const dfp_model *model = &network->model;
    const dfp_services *qos = model->qos;
    dfp_link *link = &router->links[port];
    dfp_turns *turns = turns_of(model, router, port);
    uint32_t ready = 0, vcs[DFP_MAX_TRAFFIC_CLASSES];

    /* The timer counts as set meanwhile, or the packet behind one that leaves would slip past the arbiter. */
    for (;; ready = 0) {
        for (uint32_t i = 0; i < qos->count; i++) {
            vcs[i] = oldest_ready(model, router, port, link->waiting_vcs & qos->items[i].vcs);
            ready |= (uint32_t)(vcs[i] != NO_VC) << i;
        }
        if (!ready || !dfp_port_within_horizon(model, link, now_ps))
            break;
        uint32_t traffic_class = dfp_qos_pick(qos, turns, ready), vc = vcs[traffic_class];

        dfp_qos_charge(qos, turns, traffic_class,
                       first_waiting(model, router->queues, dfp_channel(model, port, vc))->bytes);
        send_first_waiting(network, router, port, vc, now_ps);
    }
    link->timer_set = false;
    if (ready)
        dfp_router_set_timer(network, router, port, now_ps);
}

/* Commits what waits for a port, oldest first, as far as credits and the horizon allow. */
DFP_COLD static void serve(dfp_network *network, dfp_node *router, uint32_t port, int64_t now_ps)
{
    const dfp_model *model = &network->model;
    const dfp_link *link = &router->links[port];

    for (;;) {
        uint32_t vc = oldest_ready(model, router, port, link->waiting_vcs);

        if (vc == NO_VC)
            return;
        if (!dfp_port_within_horizon(model, link, now_ps)) {
            dfp_router_set_timer(network, router, port, now_ps);
            return;
        }
        send_first_waiting(network, router, port, vc, now_ps);
    }
}

/* Takes a blocked input out of its output's line, wherever it stands. */
static void step_out_of_line(channel *channels, uint32_t in)
{
    channel *output = &channels[channels[in].wanted];
    uint16_t *place = &output->first_in_line, before = NO_CHANNEL;

    for (; *place != in; place = &channels[*place].next_in_line)
        before = *place;
    *place = channels[in].next_in_line;
    if (*place == NO_CHANNEL)
        output->last_in_line = before;
}

/* Returns whether the input's head has taken the port. */
static bool offer_to_input(dfp_network *network, dfp_node *router, uint32_t in, uint32_t port, int64_t now_ps)
{
    const dfp_model *model = &network->model;
    channel *channels = router->queues;
    dfp_packet *head = head_of(model, &channels[in].input);
    const uint32_t out = channels[in].wanted;
    dfp_hop hop;

    if (out == NO_CHANNEL || !dfp_router_offer(network, router, head, out, port, now_ps, &hop))
        return false;
    step_out_of_line(channels, in);
    dfp_port_add_waiting(network, router, out >> model->vc_shift, dfp_channel_vc(model, out), -(int32_t)head->bytes,
                         now_ps);
    /* A smaller packet behind it may have credit, or the VC may be open now. */
    if (dfp_port_has_credit(model, router, out >> model->vc_shift, dfp_channel_vc(model, out), 1))
        dfp_router_set_timer(network, router, out >> model->vc_shift, now_ps);
    if (forward(network, router, head, hop, now_ps))
        advance_input(network, router, in, now_ps);
    return true;
}

/* Offers a port to the blocked inputs while it has an open VC. Higher ports go first, so transit precedes injection. */
DFP_COLD static void offer(dfp_network *network, dfp_node *router, uint32_t port, int64_t now_ps)
{
    const dfp_model *model = &network->model;

    if (!router->waiting_ports || !dfp_router_has_open_vc(model, router, port))
        return;
    for (uint32_t in_port = router->ports; in_port--;)
        for (uint32_t vcs = router->links[in_port].blocked_vcs; vcs; vcs &= vcs - 1)
            if (offer_to_input(network, router, dfp_channel(model, in_port, (uint32_t)__builtin_ctz(vcs)), port,
                               now_ps) &&
                !dfp_router_has_open_vc(model, router, port))
                return;
}

/* Asks the routing again about the heads that it holds, from a random port on. */
DFP_COLD static void route_held(dfp_network *network, dfp_node *router, int64_t now_ps)
{
    const dfp_model *model = &network->model;
    channel *channels = router->queues;
    const uint32_t first = channels ? dfp_random_below(&router->random, router->ports) : 0;

    for (uint32_t i = first; channels && i < first + router->ports; i++) {
        const uint32_t port = i < router->ports ? i : i - router->ports;

        for (uint32_t vcs = router->links[port].blocked_vcs; vcs; vcs &= vcs - 1) {
            const uint32_t in = dfp_channel(model, port, (uint32_t)__builtin_ctz(vcs));
            dfp_packet *head = head_of(model, &channels[in].input);

            if (channels[in].wanted == NO_CHANNEL &&
                forward(network, router, head, dfp_router_route(network, router, head, now_ps), now_ps))
                advance_input(network, router, in, now_ps);
        }
    }
}

DFP_COLD static void queue_at_input(dfp_network *network, dfp_node *router, const dfp_packet *packet)
{
    const dfp_model *model = &network->model;
    uint32_t in_port = dfp_in_port(model, packet);

    dfp_fifo_push(&((channel *)router->queues)[dfp_channel(model, in_port, packet->vc)].input, packet,
                  dfp_packet_stride(model));
    router->links[in_port].blocked_vcs |= 1U << packet->vc;
}

static void on_packet(dfp_scheduler *scheduler, dfp_event *event)
{
    dfp_network *network = dfp_network_of(scheduler);
    dfp_node *router = &network->nodes[event->component];
    dfp_packet *packet = (dfp_packet *)event;
    const dfp_link *in = &router->links[dfp_in_port(&network->model, packet)];

    if (DFP_LIKELY(!(in->blocked_vcs >> packet->vc & 1))) {
        const dfp_hop hop = dfp_router_route(network, router, packet, packet->time_ps);

        if (DFP_LIKELY(network->is_plain && !router->links[hop.port].waiting_vcs &&
                       dfp_router_can_pass(network, router, packet, hop.port, hop.vc_class))) {
            dfp_router_pass(network, router, in, packet, hop.port, hop.vc_class, packet->time_ps, DFP_UNSET);
            return;
        }
        if (forward(network, router, packet, hop, packet->time_ps))
            return;
    }
    queue_at_input(network, router, packet);
}

DFP_COLD static void use_credit(dfp_network *network, dfp_node *router, const dfp_event *credit)
{
    const uint32_t out = dfp_router_credit_channel(&network->model, credit);

    if (network->model.needs.watches_credits)
        dfp_router_observe_credit(network, router, credit);
    /* A port is offered to waiting packets in its timer, when all credits of that time have been taken in. */
    if (DFP_UNLIKELY(network->model.needs.routes_again)) {
        if (router->waiting_bytes[out] || ((router->waiting_ports || network->model.needs.watches_room) &&
                                           dfp_router_credit_makes_room(&network->model, router, credit)))
            dfp_router_set_timer(network, router, out >> network->model.vc_shift, credit->time_ps);
        return;
    }
    if (!router->waiting_bytes[out])
        return;
    /* Credits of one time come in any order, which shows if their sizes differ. So then all are taken in first. Until a
     * job starts only one traffic class has packets, and there is nothing to arbitrate. */
    if (credit->time_ps >= network->mixed_sizes_ps)
        dfp_router_set_timer(network, router, out >> network->model.vc_shift, credit->time_ps);
    else
        serve(network, router, out >> network->model.vc_shift, credit->time_ps);
}

static void on_credit(dfp_scheduler *scheduler, dfp_event *event)
{
    dfp_network *network = dfp_network_of(scheduler);
    dfp_node *router = &network->nodes[event->component];

    router->used_bytes[dfp_router_credit_channel(&network->model, event)] -= (int32_t)event->value;
    if (DFP_UNLIKELY(router->waiting_ports || network->sees_all_credits))
        use_credit(network, router, event);
}

static void on_timer(dfp_scheduler *scheduler, dfp_event *event)
{
    dfp_network *network = dfp_network_of(scheduler);
    dfp_node *router = &network->nodes[event->component];
    uint32_t port = (uint32_t)(event->slot - network->model.slots.router_timer);

    if (network->model.qos) {
        serve_classes(network, router, port, event->time_ps);
    } else {
        router->links[port].timer_set = false;
        serve(network, router, port, event->time_ps);
    }
    if (DFP_LIKELY(!network->model.needs.routes_again))
        return;
    offer(network, router, port, event->time_ps);
    if (network->model.needs.watches_room)
        route_held(network, router, event->time_ps);
}

static void visit_held(const dfp_model *model, const dfp_node *router, dfp_held_visitor visit, void *context)
{
    const channel *channels = router->queues;

    for (uint32_t index = 0; index < dfp_channel(model, router->ports, 0); index++)
        for (int at_input = 0; at_input < 2; at_input++) {
            const dfp_fifo *fifo = at_input ? &channels[index].input : &channels[index].output;
            const uint32_t out = at_input ? channels[index].wanted : index;
            dfp_held_packet held = {NULL, at_input};

            if (fifo->count && out != NO_CHANNEL)
                held = (dfp_held_packet){NULL, at_input, out >> model->vc_shift, dfp_channel_vc(model, out),
                                         first_waiting(model, channels, out)->bytes};
            for (uint32_t i = 0; i < fifo->count; i++) {
                held.packet = dfp_fifo_at(fifo, i, dfp_packet_stride(model));
                visit(context, router, &held);
            }
        }
}

static void release(const dfp_model *model, dfp_node *router)
{
    channel *channels = router->queues;

    for (uint32_t i = 0; i < dfp_channel(model, router->ports, 0); i++) {
        free(channels[i].input.slots);
        free(channels[i].output.slots);
    }
    free(channels);
}

static void code(const dfp_network *network, dfp_node *router, dfp_codec *codec)
{
    const dfp_model *model = &network->model;
    channel *channels = channels_of(model, router);

    for (uint32_t port = 0; port < router->ports; port++) {
        for (channel *own = &channels[dfp_channel(model, port, 0)], *end = own + model->vcs; own < end; own++) {
            dfp_code_fifo(network, codec, &own->input);
            dfp_code_fifo(network, codec, &own->output);
            DFP_CODE(codec, own->wanted);
            DFP_CODE(codec, own->next_in_line);
            DFP_CODE(codec, own->first_in_line);
            DFP_CODE(codec, own->last_in_line);
        }
        if (model->qos)
            dfp_code_turns(codec, turns_of(model, router, port));
    }
}

static bool always(const void *self)
{
    (void)self;
    return true;
}

const dfp_router_model dfp_router_ideal = {
    .element = {"router", "ideal", "A router whose switch is never the bottleneck.", params, sizeof(ideal)},
    .prepare = prepare,
    .on_packet = on_packet,
    .on_credit = on_credit,
    .on_timer = on_timer,
    .visit_held = visit_held,
    .release = release,
    .makes_offers = always,
    .code = code,
    .suits_trains = always,
};
