/* Where Aries routing lets a packet go, whatever the load.
 *
 * A packet's VC class rises after each blue link and where it turns, and on one class green comes before black and
 * black before blue. So it takes channels in a strict order, and no cycle of waiting can form. It turns at most once in
 * a group, and never in a group that it started in and must leave, which keeps it to 4 classes and 10 hops. */
#pragma once

#include "components/model.h"
#include "elements/topology/cray_xc/cray_xc.h"

enum { DFP_ARIES_CLASSES = 4, DFP_ARIES_MOST_HOPS = 10 };

/* The low bits of a packet's mark are its mode. */
enum {
    DFP_ARIES_MODE_BITS = 7,
    DFP_ARIES_PLANNED = 8,   /* Its last hop led towards the router in its route's `via`, to leave the group there, */
    DFP_ARIES_SIDEWAYS = 16, /* and for a third group. */
    DFP_ARIES_TURNED = 32,   /* It may not turn, or not again, in this group. */
};

/* A packet at a router. What follows from these is worked out where it is needed, since most hops need little of it. */
typedef struct {
    const dfp_cray_xc *net;
    const dfp_packet *packet;
    const dfp_xc_place *here, *target;
    uint32_t router;
    uint32_t came_by; /* Green or black; or the host's class if the packet has just entered the group. */
} dfp_aries_position;

typedef enum {
    DFP_ARIES_ONWARD,   /* To the destination's router, or to one with a link to its group. */
    DFP_ARIES_TO_THIRD, /* To a router with a link to a third group. */
    DFP_ARIES_STRAY,    /* To any router of the group. */
} dfp_aries_aim;

/* One hop with its reason. */
typedef struct {
    uint32_t port;
    uint32_t goal; /* The router aimed at, within the group. */
    dfp_aries_aim aim;
} dfp_aries_move;

/* `in_colour` is the class of the link by which the packet came. */
DFP_INLINE dfp_aries_position dfp_aries_locate(const dfp_cray_xc *net, uint32_t router, uint32_t in_colour,
                                               const dfp_packet *packet)
{
    return (dfp_aries_position){
        .net = net,
        .packet = packet,
        .here = &net->places[router],
        .target = &net->places[dfp_xc_router_of(net, packet->destination)],
        .router = router,
        .came_by = in_colour * (in_colour != DFP_XC_BLUE_CLASS),
    };
}

static inline uint32_t dfp_aries_local(const dfp_cray_xc *net, dfp_xc_place place)
{
    return place.chassis * net->columns + place.column;
}

static inline bool dfp_aries_is_in_last_group(const dfp_aries_position *at)
{
    return at->here->group == at->target->group;
}

/* It started in this group, and is for another. */
static inline bool dfp_aries_is_outbound(const dfp_aries_position *at)
{
    return !at->packet->route.stage && !dfp_aries_is_in_last_group(at);
}

static inline bool dfp_aries_may_turn(const dfp_aries_position *at)
{
    return !dfp_aries_is_outbound(at) && !(at->packet->mark & DFP_ARIES_TURNED);
}

/* It can take a green or black hop that leads anywhere, and turn afterwards. */
static inline bool dfp_aries_may_stray(const dfp_aries_position *at)
{
    return dfp_aries_may_turn(at) && at->came_by != DFP_XC_BLACK_CLASS;
}

/* Its last hop was one. */
static inline bool dfp_aries_has_strayed(const dfp_aries_position *at)
{
    return dfp_aries_may_turn(at) && at->came_by != DFP_HOST_CLASS && !(at->packet->mark & DFP_ARIES_PLANNED);
}

/* Whether the packet can get to a router of its group without turning. */
static inline bool dfp_aries_is_ahead(const dfp_aries_position *at, dfp_xc_place goal)
{
    return at->came_by == DFP_HOST_CLASS || (goal.column == at->here->column &&
                                             (at->came_by == DFP_XC_GREEN_CLASS || goal.chassis == at->here->chassis));
}

/* Whether it may make for a router in order to leave the group there. */
static inline bool dfp_aries_may_exit_at(const dfp_aries_position *at, dfp_xc_place goal)
{
    return dfp_aries_is_ahead(at, goal) || dfp_aries_has_strayed(at);
}

/* The first neighbour on the way to another router of the group. */
static inline dfp_xc_place dfp_aries_step(const dfp_aries_position *at, dfp_xc_place goal)
{
    return (dfp_xc_place){goal.group, goal.column == at->here->column ? goal.chassis : at->here->chassis, goal.column};
}

static inline dfp_xc_ports dfp_aries_ports_to(const dfp_aries_position *at, dfp_xc_place neighbour)
{
    return neighbour.column != at->here->column ? dfp_xc_green_ports(at->net, at->here->column, neighbour.column)
                                                : dfp_xc_black_ports(at->net, at->here->chassis, neighbour.chassis);
}

/* The router's blue ports to the destination's group, or else those to others, as bits from its first blue port. */
static inline uint64_t dfp_aries_blue_ports(const dfp_aries_position *at, dfp_aries_aim aim)
{
    const uint64_t direct = dfp_xc_blue_ports_to(at->net, at->router, at->target->group);

    return aim == DFP_ARIES_ONWARD ? direct : at->net->sites[at->router].cabled & ~direct;
}

static inline dfp_hop dfp_aries_hop(const dfp_model *model, const dfp_packet *packet, uint32_t port)
{
    const uint32_t is_response = (packet->flags & DFP_PACKET_RESPONSE) / DFP_PACKET_RESPONSE;

    return (dfp_hop){(uint16_t)port, (uint16_t)(is_response * model->needs.response_class + packet->route.stage)};
}

/* Makes a move to another router, by a link of this colour. */
DFP_INLINE dfp_hop dfp_aries_take(const dfp_model *model, const dfp_aries_position *at, dfp_packet *packet,
                                  dfp_aries_move move, uint32_t colour)
{
    const bool turns = colour <= at->came_by, leaves = colour == DFP_XC_BLUE_CLASS;
    const uint32_t stage = packet->route.stage + turns + leaves;
    const uint32_t plan =
        move.aim == DFP_ARIES_STRAY ? 0 : DFP_ARIES_PLANNED | (move.aim == DFP_ARIES_TO_THIRD ? DFP_ARIES_SIDEWAYS : 0);
    const uint32_t if_it_stays = (uint32_t)leaves - 1; /* A mask. */
    const bool has_turned = turns | (stage == DFP_ARIES_CLASSES - 1);
    dfp_hop hop = dfp_aries_hop(model, packet, move.port);

    if (move.aim == DFP_ARIES_STRAY || (move.aim == DFP_ARIES_TO_THIRD && leaves))
        packet->flags |= DFP_PACKET_NONMINIMAL;
    packet->mark = (uint8_t)((packet->mark & DFP_ARIES_MODE_BITS) | has_turned * DFP_ARIES_TURNED |
                             (((packet->mark & DFP_ARIES_TURNED) | plan) & if_it_stays));
    dfp_route_store(&packet->route, plan ? move.goal & if_it_stays : 0, 0, 0, stage, 0);
    hop.vc_class += turns;
    return hop;
}

/* Every move that the rules allow, in any mode. */
void dfp_aries_outcomes(const void *self, const dfp_model *model, uint32_t router, uint32_t in_port,
                        const dfp_packet *packet, dfp_outcome_visitor visit, void *context);
