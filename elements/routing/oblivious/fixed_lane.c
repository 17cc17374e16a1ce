/* Minimal routings of a Dragonfly in which a packet keeps one VC class from end to end, as on InfiniBand. The class is
 * the packet's mark. They avoid cycles by which class, and which global link, each pair of routers may use. */
#include "elements/routing/hop_by_hop.h"
#include "elements/routing/paths.h"

/* What a packet may take: one of `count` consecutive links to its destination's group, on a class. */
typedef struct {
    uint32_t first, count;
    uint8_t vc_class;
} allowance;

typedef struct fixed_lane {
    bool local_vc;                      /* D3R's key. */
    bool uses_hamming, scatters_groups; /* Those of two-colour routing. */
    allowance (*allow)(const struct fixed_lane *config, const dfp_dragonfly *net, uint32_t router,
                       uint32_t destination);
} fixed_lane;

static const dfp_param d3r_params[] = {
    {"local_vc", DFP_FLAG, offsetof(fixed_lane, local_vc), "false", "Whether traffic inside a group has a third VC."},
    {0},
};

static const dfp_param colour_params[] = {
    {"hamming", DFP_FLAG, offsetof(fixed_lane, uses_hamming), "true",
     "Where every router has a link to every other group, go local and then global in two hops, without colours."},
    {"scatter_groups", DFP_FLAG, offsetof(fixed_lane, scatters_groups), "false",
     "Whether the groups are ranked in a scattered order instead of by their numbers, which loads local links more "
     "evenly."},
    {0},
};

/* D3R (Maglione-Mathey et al. 2018). On one class packets go only to higher groups, and on the other only to lower
 * ones. As in a forwarding table, the destination picks among parallel links. */
static allowance by_group_order(const fixed_lane *config, const dfp_dragonfly *net, uint32_t router,
                                uint32_t destination)
{
    const uint32_t from = dfp_dragonfly_group_of(net, router);
    const uint32_t to = dfp_dragonfly_group_of(net, dfp_dragonfly_router_of(net, destination));

    if (from == to)
        return (allowance){0, 1, config->local_vc ? 2 : 1};
    return (allowance){destination % net->lanes, 1, from > to};
}

/* Camarero et al. 2014. The first half of a group's routers have one colour, and so have both ends of the first half of
 * the links between two groups. After a global link down, a local hop always changes colour, and a local hop that
 * changes colour leads only to a global link down. So waits cannot turn up again. */
static allowance by_colour(const fixed_lane *config, const dfp_dragonfly *net, uint32_t router, uint32_t destination)
{
    const uint32_t last = dfp_dragonfly_router_of(net, destination), half = net->lanes / 2;
    const uint32_t from = dfp_dragonfly_group_of(net, router), to = dfp_dragonfly_group_of(net, last);
    const bool own = 2 * (router - from * net->a) >= net->a, other = 2 * (last - to * net->a) >= net->a;
    /* Any order is free of deadlock. In the scattered one, each router has about the same share of links down. */
    const uint64_t spacing = config->scatters_groups ? DFP_GOLDEN : 1;
    const bool goes_down = from * spacing > to * spacing;

    return from == to ? (allowance){0, 1} : (allowance){(own != (own == other && goes_down)) * half, half};
}

/* In a Hamming graph, the links that end at the destination's router, so that no local hop follows a global one. */
static allowance by_last_router(const fixed_lane *config, const dfp_dragonfly *net, uint32_t router,
                                uint32_t destination)
{
    const uint32_t each = net->lanes / net->a;

    (void)config, (void)router;
    return (allowance){dfp_dragonfly_router_of(net, destination) % net->a * each, each ? each : 1};
}

static bool prepare_any(const dfp_model *model, uint32_t vc_classes, dfp_routing_needs *needs, dfp_error *error)
{
    needs->vc_classes = vc_classes;
    needs->max_hops = model->topology->longest(model->topology_self, DFP_MINIMAL);
    needs->via = DFP_MINIMAL;
    needs->ignores_source = true;
    return dfp_require_dragonfly(model, error);
}

static bool prepare_d3r(void *self, const dfp_model *model, dfp_routing_needs *needs, dfp_text *notices,
                        dfp_error *error)
{
    fixed_lane *config = self;

    (void)notices;
    config->allow = by_group_order;
    needs->is_oblivious = true;
    return prepare_any(model, config->local_vc ? 3 : 2, needs, error);
}

static bool prepare_colours(void *self, const dfp_model *model, dfp_routing_needs *needs, dfp_text *notices,
                            dfp_error *error)
{
    fixed_lane *config = self;

    if (!prepare_any(model, 1, needs, error))
        return false;
    const dfp_dragonfly *net = dfp_dragonfly_of(model);
    const uint32_t bundles = net->lanes / net->bundle;

    if (net->bundle > 1 && net->bundle_ends == DFP_ENDS_SPREAD)
        return DFP_REFUSE(error, "routing.algorithm",
                          "two-colour routing needs links that join equal colours, so topology.bundle_ends = together");
    config->allow = config->uses_hamming && bundles % net->a == 0 ? by_last_router : by_colour;
    if (config->allow != by_colour && config->scatters_groups)
        dfp_notice(notices, "routing.scatter_groups: has no effect on a Hamming graph, unless hamming = false");
    if (config->allow == by_colour && bundles && (net->a % 2 || bundles % 2))
        return DFP_REFUSE(error, "routing.algorithm",
                          "two-colour routing needs even numbers of routers in a group and of %s between two groups, "
                          "not %u and %u; fewer topology.groups leave room for more links",
                          net->bundle > 1 ? "bundles" : "links", net->a, bundles);
    return true;
}

static dfp_hop go_on(const dfp_model *model, uint32_t router, dfp_packet *packet)
{
    return (dfp_hop){dfp_dragonfly_follow(dfp_dragonfly_of(model), router, packet->destination, &packet->route).port,
                     packet->mark};
}

static dfp_hop start(const dfp_model *model, uint32_t router, dfp_packet *packet, allowance allowed, uint32_t choice)
{
    dfp_route_store(&packet->route, DFP_VIA_NOWHERE, allowed.first + choice, 0, 0, 0);
    packet->mark = allowed.vc_class;
    return go_on(model, router, packet);
}

static dfp_hop first(const void *self, const dfp_view *view, dfp_packet *packet)
{
    const fixed_lane *config = self;
    const dfp_model *model = dfp_view_model(view);
    const uint32_t router = dfp_view_router(view)->id;
    const allowance allowed = config->allow(config, dfp_dragonfly_of(model), router, packet->destination);

    return start(model, router, packet, allowed,
                 allowed.count > 1 ? dfp_draw_below(&(uint64_t){dfp_view_draw(view)}, allowed.count) : 0);
}

static dfp_hop next(const void *self, const dfp_view *view, dfp_packet *packet)
{
    (void)self;
    return go_on(dfp_view_model(view), dfp_view_router(view)->id, packet);
}

static void outcomes(const void *self, const dfp_model *model, uint32_t router, uint32_t in_port,
                     const dfp_packet *packet, dfp_outcome_visitor visit, void *context)
{
    const fixed_lane *config = self;
    const allowance allowed = config->allow(config, dfp_dragonfly_of(model), router, packet->destination);

    (void)in_port;
    for (uint32_t choice = 0; choice < (packet->hops ? 1 : allowed.count); choice++) {
        dfp_packet leaving = *packet;
        const dfp_hop hop =
            packet->hops ? go_on(model, router, &leaving) : start(model, router, &leaving, allowed, choice);

        visit(context, &leaving, hop, false);
    }
}

#define HOOKS .first = first, .next = next, .outcomes = outcomes

const dfp_routing dfp_routing_d3r = {
    .element = {"routing", "d3r", "Minimal, on one VC to higher groups and on another to lower ones.", d3r_params,
                sizeof(fixed_lane)},
    .prepare = prepare_d3r,
    HOOKS,
};

const dfp_routing dfp_routing_two_colour = {
    .element = {"routing", "two-colour", "Minimal on a single VC, where two groups have two links or more.",
                colour_params, sizeof(fixed_lane)},
    .prepare = prepare_colours,
    HOOKS,
};
