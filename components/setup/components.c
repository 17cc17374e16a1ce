/* The list of components. */
#include "components/faults/errors.h"
#include "components/faults/escape.h"
#include "components/network/job_counts.h"
#include "components/nic/nic.h"
#include "components/node/aware.h"
#include "components/node/hosts.h"
#include "components/router/controller.h"
#include "components/router/messages.h"
#include "components/router/throttling.h"
#include "components/setup/setup.h"
#include "components/trains/trains.h"
#include "components/transport/directory.h"
#include "components/transport/reordering.h"
#include "components/verify/starvation.h"

/* They are opened in this order, so each may build on those before it. */
static const dfp_component *const components[] = {
    &dfp_flow_control_component,    &dfp_drop_component,       &dfp_job_counts_component, &dfp_router_component,
    &dfp_router_messages_component, &dfp_faults_component,     &dfp_errors_component,     &dfp_transport_component,
    &dfp_directory_component,       &dfp_reordering_component, &dfp_nic_component,        &dfp_hosts_component,
    &dfp_aware_component,           &dfp_throttling_component, &dfp_stall_component,      &dfp_meters_component,
    &dfp_trains_component,          &dfp_controller_component,
};

const dfp_component *dfp_component_at(const dfp_model *model, size_t index)
{
    for (size_t i = 0; i < DFP_COUNT(components); i++)
        if ((!components[i]->is_used || components[i]->is_used(model)) && !index--)
            return components[i];
    return NULL;
}

uint64_t dfp_lay_out_events(const dfp_model *model, dfp_event_table *table)
{
    const dfp_component *component = NULL;
    uint64_t taken = 0;

    table->count = 0;
    for (dfp_event_order order = 0; order < DFP_ORDERS; order++)
        for (size_t i = 0; (component = dfp_component_at(model, i)); i++)
            for (const dfp_event_type *const *type = component->events; type && *type; type++) {
                const uint32_t count = (*type)->order == order ? (*type)->slots(model) : 0;

                if (count)
                    table->items[table->count++] = (dfp_slot_range){*type, (uint32_t)taken, count};
                taken += count;
            }
    return taken;
}
