/* The central controller of a routing that has a `flow_interval_ps`.
 *
 * First routers count each flow's bytes by interval. Between rounds, the processes share the large flows of the
 * intervals that have ended, and each works out the same routes from them. Those apply for one interval, from at least
 * a lookahead after the end of their own, and so never in the round in which it ended. */
#pragma once

#include "components/network/network.h"

extern const dfp_component dfp_controller_component;

/* What one router has counted of a flow. */
typedef struct {
    int64_t interval;
    dfp_measured_flow flow;
} dfp_flow_report;

/* Gives every process the reports of all, in any order, for the caller to free. */
typedef dfp_flow_report *dfp_report_sharer(const void *context, const dfp_flow_report *mine, size_t count,
                                           size_t *total);

/* Between rounds, on all processes at once. No event is earlier than `next_ps`. */
void dfp_controllers_step(dfp_network *network, int64_t next_ps, dfp_report_sharer *share, const void *context);

/* Saves or restores what has been shared, which is the same on every process. */
void dfp_controllers_code(dfp_network *network, dfp_codec *codec);
