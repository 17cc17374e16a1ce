/* D-mod-k on a Clos: the destination's number picks the path. Faults can move it to any next hop. */
#include "elements/routing/multipath/next_hops.h"

static bool prepare(void *self, const dfp_model *model, dfp_routing_needs *needs, dfp_text *notices, dfp_error *error)
{
    (void)notices;
    if (model->shape.planes > 1)
        return DFP_REFUSE(error, "routing.algorithm", "dmodk needs topology.planes = 1; use ecmp or source");
    if (!dfp_clos_of(model))
        return DFP_REFUSE(error, "routing.algorithm", "dmodk needs topology.type = leaf_spine or fat_tree, not %s",
                          model->topology->element.name);
    dfp_multipath_prepare(self, model, needs);
    needs->keeps_one_path = true;
    return true;
}

/* The destination's position is read as digits, one for each level's parents, and what is left of it at a level picks
 * among parallel links. A packet comes down the links by which the destination would go up to itself. */
DFP_INLINE uint32_t by_destination(const dfp_next_hops *group, const dfp_packet *packet)
{
    const dfp_clos *net = group->routing->clos;
    const uint32_t router = dfp_view_router(group->view)->id;
    const bool descends = dfp_clos_is_below(net, router, packet->destination);
    const uint32_t lower_level = dfp_clos_level(net, router) - descends;
    const dfp_clos_tier *tier = &net->tiers[lower_level];
    const uint32_t digits = dfp_clos_position(net, packet->destination) /
                            (lower_level == DFP_CLOS_LEAF ? 1 : net->tiers[DFP_CLOS_LEAF].parents);
    const uint32_t lane = digits / tier->parents % tier->up_lanes;
    const uint32_t member = descends ? lane : digits % tier->parents * tier->up_lanes + lane;

    return dfp_next_hops_is_live(group, member)
               ? member
               : dfp_next_hops_pick(group, dfp_hash_pair(lower_level, packet->destination));
}

static dfp_hop route(const void *self, const dfp_view *view, dfp_packet *packet)
{
    return dfp_multipath_route(by_destination, self, view, packet);
}

const dfp_routing dfp_routing_dmodk = {
    .element = {"routing", "dmodk", "On a Clos: the destination's number picks the path.", NULL, sizeof(dfp_multipath),
                .release = dfp_multipath_release},
    .prepare = prepare,
    .first = route,
    .next = route,
    .outcomes = dfp_multipath_outcomes,
};
