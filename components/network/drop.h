/* The one way in which a packet leaves the network without being delivered, and the one in which it loses its data. */
#pragma once

#include "components/network/network.h"
#include "components/network/sequence.h"

typedef enum {
    DFP_DROP_LINK_DOWN,
    DFP_DROP_NO_ROUTE,
    DFP_DROP_BUFFER_FULL,
    DFP_DROP_BIT_ERRORS,
    DFP_DROP_SILENTLY,
    DFP_DROP_UNREACHABLE
} dfp_drop_reason;

extern const dfp_component dfp_drop_component;

static inline bool dfp_may_drop(const dfp_model *model)
{
    return model->faults || dfp_model_is_lossy(model);
}

/* The endpoint whose timeout a lost packet causes: its sender, or for an acknowledgement that is not retransmitted, the
 * one that waits for it. */
static inline uint32_t dfp_timeout_endpoint(const dfp_packet *lost)
{
    const bool is_traffic_feedback = lost->kind == DFP_KIND_NOTICE && !(lost->flags & DFP_PACKET_OF_JOB);

    return lost->kind == DFP_KIND_ACK || is_traffic_feedback ? lost->destination : lost->source;
}

/* Counts the packet as dropped at a port, and starts the timeout of the NIC that waits to hear of it, if one does. An
 * acknowledged transport is told nothing. The packet's credit is the caller's to return. */
void dfp_drop(dfp_network *network, const dfp_link *port, const dfp_packet *packet, dfp_drop_reason reason,
              int64_t now_ps);
/* The same, with a timeout that is longer by `delay_ps`. */
void dfp_drop_late(dfp_network *network, const dfp_link *port, const dfp_packet *packet, dfp_drop_reason reason,
                   int64_t now_ps, int64_t delay_ps);
/* Cuts an acknowledged transport's packet to its header at a port. It goes on as a control packet. */
void dfp_trim(dfp_network *network, const dfp_link *port, dfp_packet *packet, bool is_last_hop, int64_t now_ps);
