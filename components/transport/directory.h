/* A directory of addresses, as in VL2 (Greenberg et al. 2009). An endpoint looks a peer up when it first has something
 * for it, and keeps the answer for the rest of the run. Until then all that it submits for that peer waits here, before
 * the transport. What a NIC sends in answer to a packet needs no lookup. */
#pragma once

#include "components/transport/transport.h"

extern const dfp_component dfp_directory_component;

/* A transfer that waits for an answer. */
typedef struct {
    dfp_transfer transfer;
    uint64_t line;
} dfp_held_transfer;

/* It takes over dfp_transport_submit by itself. This stands in for dfp_transport_send_control. */
void dfp_directory_send_handshake(dfp_transport *transport, dfp_control_packet handshake, int64_t now_ps);
