/* Detects a run that can never finish, and explains why. The functions are collective, may be called only between
 * windows, and fail with DFP_STUCK. */
#pragma once

#include "app/run/run_state.h"

/* Looks for a deadlock in the network, and for stuck or starved jobs. `next_ps` is the next event's time on any rank.
 */
bool dfp_nothing_is_stuck(const dfp_run_state *run, int64_t now_ps, int64_t next_ps, dfp_error *error);

/* Fails if a packet was dropped because its destination is unreachable for good, if a connection has passed its retry
 * limit, or if a link with errors keeps losing a packet. */
bool dfp_all_can_deliver(const dfp_run_state *run, dfp_error *error);
