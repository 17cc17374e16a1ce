/* Each router draws two minimal and two non-minimal candidates from what aries_rules.h still allows a packet, and takes
 * the cheapest. A candidate costs the load of its first link, the downstream load for each later link, a price for each
 * link's latency, and the mode's bias if it is not minimal.
 *
 * The steps are inlined, so that each kind of hop compiles to a straight path with its colour and aim as constants. */
#include "elements/routing/aries/aries_choice.h"
#include "elements/routing/aries/aries_load.h"
#include "elements/routing/aries/aries_rules.h"

enum { CANDIDATES = 2 };

/* One router's choice for one packet. */
typedef struct {
    const dfp_aries_routing *config;
    const dfp_view *view;
    dfp_aries_position at;
    dfp_random random;
    bool sees_load;
    bool is_plain;      /* It sees load, in a model that dfp_aries_is_plain. */
    int64_t bias_bytes; /* On the candidates that are being offered. */
    dfp_aries_move best;
    int64_t best_cost;
} choice;

typedef struct {
    uint32_t port;
    int64_t load;
} way_out;

DFP_INLINE way_out sense(const choice *c, uint32_t port, uint32_t colour)
{
    if (!c->sees_load)
        return (way_out){port, 0};
    return (way_out){port,
                     dfp_aries_port_load(c->view, port, colour, dfp_aries_used_bytes(c->view, port, c->is_plain))};
}

/* `a` if the condition holds, else `b`. No predictor can learn which way is cheaper, and next to a minimum on the same
 * condition the compiler makes a branch even of dfp_select. */
DFP_INLINE uint32_t pick(bool condition, uint32_t a, uint32_t b)
{
    return b ^ ((a ^ b) & -(uint32_t)condition);
}

/* Among equals, each is as likely as the others. */
DFP_INLINE way_out least_loaded(choice *c, dfp_xc_ports ports, uint32_t colour)
{
    if (ports.count == 1)
        return sense(c, ports.first, colour);
    uint32_t lane = dfp_random_below(&c->random, ports.count);
    way_out best = sense(c, ports.first + lane, colour);

    for (uint32_t i = 1; i < ports.count && best.load; i++) {
        lane = (uint32_t)dfp_select(lane + 1 < ports.count, lane + 1, 0);
        const way_out other = sense(c, ports.first + lane, colour);

        best.port = pick(other.load < best.load, other.port, best.port);
        best.load = dfp_min(other.load, best.load);
    }
    return best;
}

/* Takes a random port out of a set of blue ones, which must not be empty. */
DFP_INLINE uint32_t draw_blue_port(choice *c, uint64_t *ports)
{
    uint64_t rest = *ports;
    uint32_t count = 1;

    for (uint64_t left = rest & (rest - 1); left; left &= left - 1)
        count++;
    if (count > 1)
        for (uint32_t skip = dfp_random_below(&c->random, count), i = 1; i < count; i++)
            rest &= rest - (i <= skip);
    *ports &= ~(rest & -rest);
    return c->at.net->first_blue_port + (uint32_t)__builtin_ctzll(rest);
}

DFP_INLINE int64_t latency_cost(const choice *c, uint32_t local_hops, uint32_t blue_hops)
{
    return local_hops * c->config->local_hop_bytes + blue_hops * c->config->blue_hop_bytes;
}

/* For the hops after the first, which are taken to be as loaded as the links of the router that reports. */
DFP_INLINE int64_t downstream_cost(const choice *c, uint32_t reporter, uint32_t local_hops, uint32_t blue_hops)
{
    if (!c->sees_load)
        return 0;
    const dfp_aries_report report = dfp_aries_report_of(c->view, reporter);

    return (int64_t)local_hops * report.local_bytes + (int64_t)blue_hops * report.blue_bytes;
}

DFP_INLINE void offer(choice *c, dfp_aries_move move, int64_t cost)
{
    if (cost == INT64_MAX) /* Tells the compiler that the first offer wins. */
        __builtin_unreachable();
    const bool wins = cost < c->best_cost;

    c->best = (dfp_aries_move){pick(wins, move.port, c->best.port), pick(wins, move.goal, c->best.goal),
                               pick(wins, move.aim, c->best.aim)};
    c->best_cost = dfp_min(cost, c->best_cost);
}

/* A third group has to be crossed. Nothing is known of its local links' load. */
DFP_INLINE int64_t crossing_cost(const choice *c, dfp_aries_aim aim)
{
    return aim == DFP_ARIES_TO_THIRD ? latency_cost(c, DFP_ARIES_ACROSS_GROUP, 0) : 0;
}

/* Offers a way whose first hop is by one of some ports, which lead to the router `neighbour`. */
DFP_INLINE void offer_step(choice *c, dfp_xc_ports ports, uint32_t colour, uint32_t neighbour, dfp_aries_move move,
                           uint32_t local_hops, uint32_t blue_hops)
{
    const int64_t cost = c->bias_bytes + latency_cost(c, 1 + local_hops, blue_hops) + crossing_cost(c, move.aim) +
                         downstream_cost(c, neighbour, local_hops, blue_hops);

    if (cost >= c->best_cost)
        return;
    const way_out way = least_loaded(c, ports, colour);

    move.port = way.port;
    offer(c, move, cost + way.load);
}

/* Offers the way to another router of the group, beyond which lie so many more hops in this group, and blue ones. */
DFP_INLINE void offer_way(choice *c, dfp_xc_place goal, dfp_aries_aim aim, uint32_t local_hops, uint32_t blue_hops)
{
    const dfp_cray_xc *net = c->at.net;
    const dfp_xc_place here = *c->at.here;
    const dfp_aries_move move = {.goal = dfp_aries_local(net, goal), .aim = aim};

    if (goal.column == here.column)
        offer_step(c, dfp_xc_black_ports(net, here.chassis, goal.chassis), DFP_XC_BLACK_CLASS,
                   c->at.router + (goal.chassis - here.chassis) * net->columns, move, local_hops, blue_hops);
    else
        offer_step(c, dfp_xc_green_ports(net, here.column, goal.column), DFP_XC_GREEN_CLASS,
                   c->at.router + goal.column - here.column, move, local_hops + (goal.chassis != here.chassis),
                   blue_hops);
}

/* Offers up to `most` of a set of the router's own blue links. No report crosses one, so its own stands in. */
DFP_INLINE void offer_blue(choice *c, uint64_t ports, dfp_aries_aim aim, uint32_t most)
{
    const uint32_t blue_hops = aim == DFP_ARIES_TO_THIRD;
    const int64_t cost = c->bias_bytes + latency_cost(c, 0, 1 + blue_hops) + crossing_cost(c, aim) +
                         downstream_cost(c, c->at.router, 0, blue_hops);

    for (; ports && most && cost < c->best_cost; most--) {
        const way_out way = sense(c, draw_blue_port(c, &ports), DFP_XC_BLUE_CLASS);

        offer(c, (dfp_aries_move){.port = way.port, .aim = aim}, cost + way.load);
    }
}

/* The router of a random link out of the group: to the destination's group, or to any other. */
DFP_INLINE uint32_t draw_exit(choice *c, dfp_aries_aim aim)
{
    const dfp_cray_xc *net = c->at.net;
    const uint32_t group = c->at.here->group;
    const dfp_xc_links direct = dfp_xc_links_between(net, group, c->at.target->group);

    if (aim == DFP_ARIES_ONWARD)
        return direct.items[dfp_random_below(&c->random, direct.count)].router;
    const dfp_xc_links first = dfp_xc_links_between(net, group, 0);
    const dfp_xc_links last = dfp_xc_links_between(net, group, net->groups - 1);
    const uint32_t count = (uint32_t)(last.items - first.items) + last.count - direct.count;
    const dfp_xc_link *link = first.items + dfp_random_below(&c->random, count);

    return link[link < direct.items ? 0 : direct.count].router;
}

DFP_INLINE void offer_exit(choice *c, uint32_t local, dfp_aries_aim aim)
{
    const dfp_xc_place goal = dfp_xc_place_in(c->at.net, c->at.here->group, local);

    if (local != dfp_aries_local(c->at.net, *c->at.here) && dfp_aries_may_exit_at(&c->at, goal))
        offer_way(c, goal, aim, 0, aim == DFP_ARIES_TO_THIRD ? 2 : 1);
}

static bool has_plan(const dfp_packet *packet, dfp_aries_aim aim)
{
    return (packet->mark & (DFP_ARIES_PLANNED | DFP_ARIES_SIDEWAYS)) ==
           (DFP_ARIES_PLANNED | (aim == DFP_ARIES_TO_THIRD ? DFP_ARIES_SIDEWAYS : 0));
}

/* Whether the packet has come to the router that it was making for, or can go no further in this group. */
DFP_INLINE bool is_at_exit(const choice *c, const dfp_packet *packet, dfp_aries_aim aim)
{
    return (c->at.came_by == DFP_XC_BLACK_CLASS && !dfp_aries_has_strayed(&c->at)) ||
           (has_plan(packet, aim) && packet->route.via == dfp_aries_local(c->at.net, *c->at.here));
}

/* Two ways out of the group: this router's own links if it has any, the exit that the packet is making for, and random
 * ones for the rest. Parallel links to the destination's group count as one candidate. A packet that `is_there`, at its
 * exit, has only the first kind. */
DFP_INLINE void offer_exits(choice *c, const dfp_packet *packet, dfp_aries_aim aim, bool is_there)
{
    const uint64_t own = dfp_aries_blue_ports(&c->at, aim);
    uint32_t offered = own != 0;

    if (own)
        offer_blue(c, own, aim, aim == DFP_ARIES_ONWARD ? DFP_XC_MAX_BLUE_PORTS : is_there ? CANDIDATES : 1);
    if (is_there)
        return;
    if (has_plan(packet, aim)) {
        offer_exit(c, packet->route.via, aim);
        offered++;
    }
    for (; offered < CANDIDATES; offered++)
        offer_exit(c, draw_exit(c, aim), aim);
}

/* The local hops that a stray hop is taken to leave, at least: a detour never counts as short as the minimal path. */
DFP_INLINE uint32_t least_after_stray(const dfp_aries_position *at)
{
    return dfp_aries_is_in_last_group(at) ? dfp_xc_distance(*at->here, *at->target) : DFP_ARIES_ACROSS_GROUP;
}

/* A hop towards a random router of those ahead. The next router draws again, or ends the detour. */
DFP_INLINE void offer_stray(choice *c)
{
    const dfp_aries_position *at = &c->at;
    const uint32_t routers = dfp_xc_routers_in(at->net, at->here->group);
    dfp_xc_place root = dfp_xc_place_in(at->net, at->here->group, dfp_random_below(&c->random, routers));

    if (at->came_by == DFP_XC_GREEN_CLASS)
        root.column = at->here->column;
    const dfp_xc_place neighbour = dfp_aries_step(at, root);
    if (!dfp_xc_distance(*at->here, neighbour))
        return;
    if (!dfp_aries_is_in_last_group(at))
        offer_way(c, neighbour, DFP_ARIES_STRAY, DFP_ARIES_ACROSS_GROUP, 1);
    else if (dfp_xc_distance(neighbour, dfp_aries_step(at, *at->target)))
        offer_way(c, neighbour, DFP_ARIES_STRAY,
                  (uint32_t)dfp_max(dfp_xc_distance(neighbour, *at->target), least_after_stray(at)), 0);
}

DFP_INLINE bool may_go_sideways(const choice *c)
{
    return dfp_aries_is_outbound(&c->at) && c->at.net->groups > 2;
}

/* Whether an idle detour would win. None is drawn otherwise. */
DFP_INLINE bool detour_may_win(const choice *c)
{
    if (may_go_sideways(c))
        return c->best_cost > c->bias_bytes + latency_cost(c, DFP_ARIES_ACROSS_GROUP, 2);
    return dfp_aries_may_stray(&c->at) &&
           c->best_cost >
               c->bias_bytes + latency_cost(c, 1 + least_after_stray(&c->at), !dfp_aries_is_in_last_group(&c->at));
}

DFP_INLINE void offer_detours(choice *c, const dfp_packet *packet)
{
    if (may_go_sideways(c))
        offer_exits(c, packet, DFP_ARIES_TO_THIRD, is_at_exit(c, packet, DFP_ARIES_TO_THIRD));
    else
        for (int i = 0; i < CANDIDATES && detour_may_win(c); i++)
            offer_stray(c);
}

/* Valiant's routing: out by a random link of the group, and on to a random router there. */
DFP_INLINE void force_detour(choice *c, const dfp_packet *packet)
{
    const dfp_aries_position *at = &c->at;
    const bool is_back = dfp_aries_is_in_last_group(at) && packet->route.stage > 1;

    if (may_go_sideways(c)) {
        uint32_t local = packet->hops ? packet->route.via : draw_exit(c, DFP_ARIES_TO_THIRD);

        if (local == dfp_aries_local(at->net, *at->here))
            offer_blue(c, dfp_aries_blue_ports(at, DFP_ARIES_TO_THIRD), DFP_ARIES_TO_THIRD, 1);
        else
            offer_exit(c, local, DFP_ARIES_TO_THIRD);
    } else if (dfp_aries_may_stray(at) && !is_back) {
        offer_stray(c);
    }
}

/* The counter stands for the header's fields that differ between packets, such as the address. */
static uint64_t hash_header(const dfp_packet *packet, int mode, uint32_t router)
{
    return dfp_hash_pair((uint64_t)packet->source << 32 | packet->destination,
                         (uint64_t)router << 32 | (mode == DFP_ARIES_IN_ORDER ? 0 : packet->counter));
}

static int mode_of(const dfp_packet *packet)
{
    return packet->mark & DFP_ARIES_MODE_BITS;
}

/* On an XC, a link's type is its colour. */
DFP_INLINE uint32_t colour_of(const dfp_view *view, uint32_t port)
{
    return dfp_view_router(view)->links[port].link_type;
}

DFP_INLINE choice begin(const void *self, const dfp_view *view, const dfp_packet *packet, bool is_plain)
{
    const dfp_model *model = dfp_view_model(view);
    const uint32_t router = dfp_view_router(view)->id;
    const bool sees_load = is_plain || mode_of(packet) < DFP_ARIES_MIN_HASH;

    return (choice){
        .config = self,
        .view = view,
        .at = dfp_aries_locate(model->topology_self, router, colour_of(view, dfp_in_port(model, packet)), packet),
        .random = {sees_load ? dfp_view_draw(view) : hash_header(packet, mode_of(packet), router)},
        .sees_load = sees_load,
        .is_plain = is_plain,
        .best_cost = INT64_MAX,
    };
}

/* Takes the best move, whose link has this colour. */
DFP_INLINE dfp_hop finish(const choice *c, dfp_packet *packet, uint32_t colour)
{
    const dfp_hop hop = dfp_aries_take(dfp_view_model(c->view), &c->at, packet, c->best, colour);

    if (c->best.aim == DFP_ARIES_TO_THIRD && colour == DFP_XC_BLUE_CLASS)
        dfp_view_count(c->view, DFP_ARIES_GLOBAL_DETOUR_CHOICES, 1);
    ((dfp_aries_state *)dfp_view_state(c->view))->is_awake = true;
    return hop;
}

DFP_COLD static dfp_hop weigh_detours(choice c, dfp_packet *packet)
{
    offer_detours(&c, packet);
    return finish(&c, packet, colour_of(c.view, c.best.port));
}

/* Takes the best minimal way, whose first link has this colour, unless a detour is better. */
DFP_INLINE dfp_hop conclude(choice *c, dfp_packet *packet, uint32_t colour)
{
    if (c->sees_load) {
        c->bias_bytes = dfp_aries_bias_bytes(c->config, mode_of(packet), packet->hops);
        if (DFP_UNLIKELY(detour_may_win(c)))
            return weigh_detours(*c, packet);
    }
    return finish(c, packet, colour);
}

DFP_INLINE dfp_hop deliver(choice *c, const dfp_packet *packet)
{
    const way_out way = least_loaded(c, dfp_xc_tiles(c->at.net, packet->destination), DFP_HOST_CLASS);
    const dfp_hop hop = dfp_aries_hop(dfp_view_model(c->view), packet, way.port);

    dfp_view_count(c->view,
                   packet->flags & DFP_PACKET_NONMINIMAL ? DFP_ARIES_DETOUR_CHOICES : DFP_ARIES_MINIMAL_CHOICES, 1);
    return hop;
}

DFP_INLINE dfp_hop choose(const void *self, const dfp_view *view, dfp_packet *packet, bool is_plain)
{
    choice c = begin(self, view, packet, is_plain);

    if (c.at.here == c.at.target)
        return deliver(&c, packet);
    if (!c.sees_load && mode_of(packet) == DFP_ARIES_NMIN_HASH) {
        force_detour(&c, packet);
        if (c.best_cost < INT64_MAX)
            return finish(&c, packet, colour_of(c.view, c.best.port));
    }
    if (dfp_aries_is_in_last_group(&c.at)) {
        offer_way(&c, *c.at.target, DFP_ARIES_ONWARD, 0, 0);
        return conclude(&c, packet, c.at.here->column == c.at.target->column ? DFP_XC_BLACK_CLASS : DFP_XC_GREEN_CLASS);
    }
    if (is_at_exit(&c, packet, DFP_ARIES_ONWARD)) {
        offer_exits(&c, packet, DFP_ARIES_ONWARD, true);
        return conclude(&c, packet, DFP_XC_BLUE_CLASS);
    }
    offer_exits(&c, packet, DFP_ARIES_ONWARD, false);
    return conclude(&c, packet, colour_of(c.view, c.best.port));
}

DFP_COLD static dfp_hop choose_in_general(const void *self, const dfp_view *view, dfp_packet *packet)
{
    return choose(self, view, packet, false);
}

dfp_hop dfp_aries_choose(const void *self, const dfp_view *view, dfp_packet *packet)
{
    if (DFP_UNLIKELY(mode_of(packet) >= DFP_ARIES_MIN_HASH || !dfp_aries_is_plain(dfp_view_model(view))))
        return choose_in_general(self, view, packet);
    return choose(self, view, packet, true);
}
