/* Trains in routers. The longest that a router has are in the router model's queues. All shorter ones and single
 * packets pass those queues, and need no credit. */
#include "components/router/router.h"
#include "components/trains/trains.h"

/* A routing reads a link's backlog from when it is free. While it looks, that is as if trains were single packets. */
static bool show_backlogs(const dfp_trains *trains, const dfp_train_node *own, dfp_node *router, int64_t now_ps)
{
    if (!own || !own->held_levels)
        return false;
    for (size_t i = 0; i < own->train_ports.count; i++) {
        const uint32_t port = own->train_ports.items[i];
        dfp_link *link = &router->links[port];

        trains->kept_free_ps[i] = link->free_ps;
        link->free_ps = link->free_ps > now_ps ? now_ps + dfp_train_clock_backlog_ps(&own->ports[port].wire, now_ps)
                                               : now_ps - ((now_ps - link->free_ps) >> own->ports[port].top_level);
    }
    return true;
}

static void hide_backlogs(const dfp_trains *trains, const dfp_train_node *own, dfp_node *router)
{
    for (size_t i = 0; i < own->train_ports.count; i++)
        router->links[own->train_ports.items[i]].free_ps = trains->kept_free_ps[i];
}

/* These two stand round each question to the routing. What it counts for a train, it counts for each of its packets. */
static bool begin_routing(const dfp_trains *trains, const dfp_view *view)
{
    const dfp_network *network = trains->network;

    for (size_t i = 0; i < trains->counters.count; i++)
        trains->counters.items[i].before = view->epoch->counters[trains->counters.items[i].index].sum;
    return show_backlogs(trains, dfp_train_node_at(network, network->scheduler.unit, view->node), view->node,
                         view->now_ps);
}

static void end_routing(const dfp_trains *trains, const dfp_view *view, const dfp_packet *packet, bool shows)
{
    for (size_t i = 0; i < trains->counters.count; i++) {
        dfp_histogram *count = &view->epoch->counters[trains->counters.items[i].index];

        count->sum += (count->sum - trains->counters.items[i].before) * (dfp_packet_count(packet) - 1);
    }
    if (shows)
        hide_backlogs(trains, dfp_train_node_at(trains->network, trains->network->scheduler.unit, view->node),
                      view->node);
}

/* A router routes a train when it has come to the head of its queue. */
static void note_head(const dfp_trains *trains, const dfp_view *view, const dfp_packet *packet)
{
    if (packet->flags & DFP_PACKET_TRAIN && !trains->is_passing)
        dfp_train_input_of(view->model, dfp_train_node_at(trains->network, trains->network->scheduler.unit, view->node),
                           packet)
            ->behind_ps = view->now_ps - packet->time_ps;
}

/* For the later hops of a routing that has no `next`. */
static dfp_hop follow(const void *self, const dfp_view *view, dfp_packet *packet)
{
    const dfp_trains *trains = self;

    note_head(trains, view, packet);
    return dfp_route_by(&trains->inner_rule, view->model, view->epoch, view->node, packet, view->now_ps);
}

static dfp_hop route(const void *self, const dfp_view *view, dfp_packet *packet)
{
    const dfp_trains *trains = self;

    note_head(trains, view, packet);
    const bool shows = begin_routing(trains, view);
    const dfp_hop hop = dfp_route_by(&trains->inner_rule, view->model, view->epoch, view->node, packet, view->now_ps);

    end_routing(trains, view, packet, shows);
    return hop;
}

static bool route_again(const void *self, const dfp_view *view, dfp_packet *packet, dfp_opening opening, dfp_hop *hop)
{
    const dfp_trains *trains = self;
    const bool shows = begin_routing(trains, view);
    const bool takes = trains->inner_rule.again(trains->inner_rule.self, view, packet, opening, hop);

    end_routing(trains, view, packet, shows);
    return takes;
}

void dfp_trains_wrap_routing(dfp_network *network)
{
    dfp_trains *trains = dfp_trains_of(network);
    const dfp_counter *counters = network->model.routing->element.counters;

    for (size_t i = 0; counters && counters[i].name; i++)
        if (!counters[i].histogram && counters[i].units && strcmp(counters[i].units, "packets") == 0)
            *DFP_PUSH(trains->counters) = (dfp_train_counter){i};
    trains->inner_rule = network->rule;
    network->rule = (dfp_routing_rule){route, network->rule.next ? route : follow,
                                       network->rule.again ? route_again : NULL, trains};
}

/* What a router publishes is as stale, on the scale of its longest trains, as it is among single packets. Ticks
 * without events may be left out, so this one stands for the last that was due on that scale. */
static void tick_router(dfp_network *network, dfp_train_node *own, dfp_node *router, int64_t tick_ps)
{
    if (own && own->held_levels) {
        const int64_t before_ps = own->ticked_ps;

        own->ticked_ps = tick_ps;
        tick_ps -= tick_ps % (network->model.needs.tick_ps << (31 - __builtin_clz(own->held_levels)));
        if (tick_ps <= before_ps)
            return;
    }
    const bool shows = show_backlogs(dfp_trains_of(network), own, router, tick_ps);

    dfp_view_tick(&(dfp_view){&network->stats.epoch, router, tick_ps, &network->model});
    if (shows)
        hide_backlogs(dfp_trains_of(network), own, router);
}

/* Whether the router, which has just had a tick, will publish the same until its next event. */
static bool is_at_rest(const dfp_model *model, const dfp_train_node *own, const dfp_node *router, int64_t tick_ps)
{
    if (!model->needs.publishes_only_queues || (own && own->held_levels))
        return false;
    for (uint32_t port = 0; port < router->ports; port++)
        if (router->links[port].free_ps > tick_ps)
            return false;
    return true;
}

/* With trains there may be a tick for every event, so routers at rest are left out. */
void dfp_trains_tick(dfp_network *network, uint32_t unit, int64_t tick_ps)
{
    const dfp_train_unit *kept = &dfp_trains_of(network)->units[unit];

    for (uint32_t word = 0; word <= network->units[unit].routers / 64; word++)
        for (uint64_t left = kept->stirred[word]; left; left &= left - 1) {
            const uint32_t bit = (uint32_t)__builtin_ctzll(left), component = word * 64 + bit;
            dfp_node *router = &network->units[unit].nodes[component];

            tick_router(network, kept->nodes[component], router, tick_ps);
            if (is_at_rest(&network->model, kept->nodes[component], router, tick_ps))
                kept->stirred[word] &= ~(UINT64_C(1) << bit);
        }
}

void dfp_trains_on_router_timer(dfp_scheduler *scheduler, dfp_event *event)
{
    dfp_trains *trains = dfp_trains_of(dfp_network_of(scheduler));

    dfp_trains_stir(trains, scheduler->unit, event->component);
    trains->on_router_timer(scheduler, event);
}

static void pass(dfp_network *network, dfp_node *router, dfp_packet *packet)
{
    dfp_trains *trains = dfp_trains_of(network);
    const int64_t now_ps = packet->time_ps;

    trains->is_passing = true;
    const dfp_hop hop = dfp_router_route(network, router, packet, now_ps);

    if (hop.port == DFP_NO_PORT) {
        dfp_router_drop_unrouted(network, router, packet, now_ps);
    } else {
        dfp_router_commit(network, router, packet, hop.port, dfp_router_vc_for(&network->model, router, hop, packet),
                          now_ps);
        dfp_router_release(network, router, packet, hop.port, now_ps, trains->left_ps);
    }
    trains->is_passing = false;
}

void dfp_trains_on_router_packet(dfp_scheduler *scheduler, dfp_event *event)
{
    dfp_network *network = dfp_network_of(scheduler);
    dfp_node *router = &network->nodes[event->component];
    dfp_packet *packet = (dfp_packet *)event;
    const uint32_t level = dfp_packet_level(packet);
    dfp_train_node *own = level ? dfp_train_node_open(network, scheduler->unit, router)
                                : dfp_train_node_at(network, scheduler->unit, router);

    dfp_trains_stir(dfp_trains_of(network), scheduler->unit, event->component);
    if (level) {
        own->ticked_ps = own->held_levels ? own->ticked_ps : packet->time_ps;
        own->held[level]++;
        own->held_levels |= 1U << level;
        dfp_train_input_of(&network->model, own, packet)->at_input++;
    }
    if (own && own->held_levels >> (level + 1))
        pass(network, router, packet);
    else
        network->model.router.model->on_packet(scheduler, event);
}

/* The router model gets what is left once the packets that passed it have had theirs. */
static void hand_on_credit(dfp_network *network, dfp_train_node *own, uint32_t level, dfp_event *credit)
{
    if (own) {
        int32_t *passed = &own->channels[dfp_router_credit_channel(&network->model, credit)].passed_bytes[level];
        const int32_t unused = (int32_t)dfp_min(*passed, credit->value);

        *passed -= unused;
        credit->value -= (uint32_t)unused;
    }
    dfp_trains_stir(dfp_trains_of(network), network->scheduler.unit, credit->component);
    network->model.router.model->on_credit(&network->scheduler, credit);
}

void dfp_trains_on_router_credit(dfp_network *network, const dfp_event *credit)
{
    const uint32_t level = credit->value >> DFP_TRAIN_LEVEL_SHIFT;
    dfp_train_node *own = dfp_train_node_open(network, network->scheduler.unit, &network->nodes[credit->component]);
    dfp_event plain = {
        credit->time_ps, credit->component,
        (uint16_t)(credit->slot - dfp_trains_of(network)->credit_slot + network->model.slots.router_credit),
        dfp_train_credit_bytes(credit)};

    if (!--own->held[level])
        own->held_levels &= ~(1U << level);
    hand_on_credit(network, own, level, &plain);
}

void dfp_trains_on_single_credit(dfp_scheduler *scheduler, dfp_event *credit)
{
    dfp_network *network = dfp_network_of(scheduler);

    hand_on_credit(network, dfp_train_node_at(network, scheduler->unit, &network->nodes[credit->component]), 0, credit);
}

/* The router model knows only of one packet's time on the link by which the train came. */
void dfp_trains_release(dfp_network *network, dfp_node *router, const dfp_packet *train, int64_t now_ps,
                        int64_t left_ps)
{
    const dfp_model *model = &network->model;
    const uint32_t port = dfp_in_port(model, train), level = dfp_packet_level(train);
    const dfp_link *in = &router->links[port];
    const int64_t tail_ps = train->time_ps + (dfp_link_class_ps(dfp_class_of(model, in), train->bytes) << level);
    const int64_t freed_ps = dfp_max(left_ps, tail_ps);
    dfp_train_channel *input =
        dfp_train_input_of(model, dfp_train_node_at(network, network->scheduler.unit, router), train);
    const int64_t uncounted_ps =
        dfp_measured_ps(model, left_ps, freed_ps + model->router.delay_ps * ((1 << level) - 1));

    network->passages[in->link_type].vcs[train->vc].occupancy_byte_ps +=
        (dfp_u128)(uint64_t)uncounted_ps * train->bytes;
    input->at_input--;
    if (!dfp_trains_of(network)->is_passing)
        input->input_wait = (dfp_train_wait){(now_ps - train->time_ps) >> level, (uint8_t)level};
    dfp_trains_return_credit(network, router, port, train, freed_ps);
}
