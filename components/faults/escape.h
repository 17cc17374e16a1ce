/* What one rank keeps while it runs a network with faults. escape.c leads packets round them, and links.c deals with
 * those that are sent into one, or that their NIC refuses. */
#pragma once

#include "components/faults/reach.h"
#include "components/network/network.h"

/* The first packet that was lost and can never arrive. All zeros is none. */
typedef struct {
    int64_t time_ps;
    uint32_t source, destination;
    uint32_t job;      /* Or DFP_NO_JOB. */
    bool is_connected; /* There is a path, but it takes more escape VCs than there are, or the routing keeps its own. */
} dfp_unreachable_pair;

struct dfp_escape {
    dfp_routing_rule inner; /* The routing that it wraps. */
    dfp_reach reach;        /* As routers know it. */
    dfp_reach actual;       /* As it is. */
    dfp_reach lasting;      /* With only the failures that never end. */
    dfp_unreachable_pair unreachable;
    bool may_cut_off; /* NICs then look at each packet's destination. */
    uint16_t loss_slot, refusal_slot;
};

extern const dfp_component dfp_faults_component;

/* Puts escape routing round the network's routing. */
void dfp_escape_wrap(dfp_network *network);

/* Notes a packet that is being dropped, if it could never arrive. */
void dfp_escape_check_reach(dfp_escape *escape, const dfp_model *model, const dfp_packet *packet, bool has_no_route,
                            int64_t now_ps);

/* Whether one is earlier than another, in an order that no partition changes. */
bool dfp_unreachable_pair_precedes(const dfp_unreachable_pair *one, const dfp_unreachable_pair *other);
