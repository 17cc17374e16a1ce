/* A Clos switch's group of next hops towards an endpoint, and what faults leave of it. The switch knows its own ports
 * at once, and those of others after the faults' notice delay. */
#pragma once

#include "components/view.h"
#include "elements/topology/clos/clos.h"

typedef struct {
    const dfp_view *view;
    const dfp_clos *net;
    uint32_t destination;
    dfp_clos_ports ports; /* Members are counted from the first of these. */
} dfp_next_hops;

static inline dfp_next_hops dfp_next_hops_of(const dfp_view *view, uint32_t destination)
{
    const dfp_clos *net = dfp_view_model(view)->topology_self;

    return (dfp_next_hops){view, net, destination, dfp_clos_next_ports(net, dfp_view_router(view)->id, destination)};
}

/* Whether some shortest path through a member seems to work. */
bool dfp_next_hops_is_live(const dfp_next_hops *group, uint32_t member);

/* Hash-threshold (RFC 2992): the keys are cut into a region for each live member, in order. The regions are equal, or
 * if `weighted` go by the capacity that is left on the way to the destination's leaf. Where no member is live, all
 * count, and the packet is left to the escape VCs. */
uint32_t dfp_next_hops_pick(const dfp_next_hops *group, uint64_t key, bool weighted);

/* The `memo_bytes` that a routing needs for weighted picks in a network with faults. */
size_t dfp_next_hops_memo_bytes(const dfp_clos *net);
