#include "elements/routing/aries/aries_rules.h"

typedef struct {
    const dfp_model *model;
    dfp_aries_position at;
    dfp_outcome_visitor visit;
    void *context;
} display;

static void show(const display *to, dfp_aries_move move)
{
    dfp_packet leaving = *to->at.packet;
    dfp_hop hop = dfp_aries_take(to->model, &to->at, &leaving, move, dfp_xc_class_of(to->at.net, move.port));

    to->visit(to->context, &leaving, hop, false);
}

static void show_way(const display *to, dfp_xc_place goal, dfp_aries_aim aim)
{
    const dfp_xc_ports ports = dfp_aries_ports_to(&to->at, dfp_aries_step(&to->at, goal));

    for (uint32_t i = 0; i < ports.count; i++)
        show(to, (dfp_aries_move){ports.first + i, dfp_aries_local(to->at.net, goal), aim});
}

static void show_exits(const display *to, uint32_t group, dfp_aries_aim aim)
{
    const dfp_aries_position *at = &to->at;
    const dfp_xc_links links = dfp_xc_links_between(at->net, at->here->group, group);

    for (const dfp_xc_link *link = links.items; link < links.items + links.count; link++) {
        dfp_xc_place goal = dfp_xc_place_in(at->net, at->here->group, link->router);

        if (link->router == dfp_aries_local(at->net, *at->here))
            show(to, (dfp_aries_move){link->port, link->router, aim});
        else if (dfp_aries_may_exit_at(at, goal) && (link == links.items || link[-1].router != link->router))
            show_way(to, goal, aim);
    }
}

static void show_strays(const display *to)
{
    const dfp_aries_position *at = &to->at;

    for (uint32_t local = 0; local < dfp_xc_routers_in(at->net, at->here->group); local++) {
        dfp_xc_place neighbour = dfp_xc_place_in(at->net, at->here->group, local);

        if (dfp_xc_distance(*at->here, neighbour) == 1 && dfp_aries_is_ahead(at, neighbour))
            show_way(to, neighbour, DFP_ARIES_STRAY);
    }
}

void dfp_aries_outcomes(const void *self, const dfp_model *model, uint32_t router, uint32_t in_port,
                        const dfp_packet *packet, dfp_outcome_visitor visit, void *context)
{
    const dfp_cray_xc *net = model->topology_self;
    const display to = {model, dfp_aries_locate(net, router, dfp_xc_class_of(net, in_port), packet), visit, context};
    const dfp_aries_position *at = &to.at;

    (void)self;
    if (router == dfp_xc_router_of(net, packet->destination)) {
        const dfp_xc_ports tiles = dfp_xc_tiles(net, packet->destination);

        for (uint32_t i = 0; i < tiles.count; i++)
            visit(context, packet, dfp_aries_hop(model, packet, tiles.first + i), false);
        return;
    }
    if (dfp_aries_is_in_last_group(at))
        show_way(&to, *at->target, DFP_ARIES_ONWARD);
    else
        show_exits(&to, at->target->group, DFP_ARIES_ONWARD);
    for (uint32_t group = 0; dfp_aries_is_outbound(at) && group < net->groups; group++)
        if (group != at->target->group)
            show_exits(&to, group, DFP_ARIES_TO_THIRD);
    if (dfp_aries_may_stray(at))
        show_strays(&to);
}
