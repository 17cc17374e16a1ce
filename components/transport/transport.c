/* The transport as a component: opening each NIC's, and ending a run. */
#include "components/transport/recovery.h"

static const dfp_counter counters[] = {
    [DFP_COUNT_ACKS] = {"acks", "packets", "The ACKs and NACKs that receivers sent."},
    [DFP_COUNT_ECHOES] = {"cnps", "packets", "ECN marks that were echoed, in a CNP or in an acknowledgement."},
    {0},
};

dfp_transport *dfp_transport_open(dfp_network *network, uint32_t endpoint)
{
    const dfp_model *model = &network->model;
    const dfp_address at = dfp_network_address(network, endpoint);
    const uint32_t width = model->transport->has_engines ? 1 : model->shape.endpoints_per_nic;
    dfp_transport_unit *tables = &network->transports->units[at.unit];
    dfp_transport *transport = dfp_transport_at(network, at.unit, endpoint);

    if (transport)
        return transport;
    transport = dfp_alloc(1, sizeof *transport + model->transport->queues * sizeof(dfp_send_queue));
    *transport = (dfp_transport){.endpoint = endpoint / width * width,
                                 .network = network,
                                 .node = &network->units[at.unit].nodes[at.component],
                                 .tables = tables};
    if (!tables->by_endpoint)
        tables->by_endpoint = DFP_NEW(dfp_transport *, tables->endpoints);
    for (uint32_t i = 0; i < width; i++)
        tables->by_endpoint[transport->endpoint + i - tables->first_endpoint] = transport;
    return transport;
}

static bool is_used(const dfp_model *model)
{
    return model->job_count || model->transport->carries_traffic;
}

static void open_transports(dfp_network *network, size_t first_counter)
{
    const dfp_shape *shape = &network->model.shape;
    dfp_transports *all = network->transports =
        dfp_alloc(1, sizeof *all + network->unit_count * sizeof(dfp_transport_unit));

    all->submit = network->model.transport->keeps_state ? dfp_submit_with_state : dfp_submit_without_state;
    all->first_counter = first_counter;
    all->timer_slot = dfp_events_first_slot(&network->events, &dfp_transport_timer_event);
    for (uint32_t unit = 0; unit < network->unit_count; unit++) {
        all->units[unit].first_endpoint = (network->units[unit].first_nic - shape->routers) * shape->endpoints_per_nic;
        all->units[unit].endpoints = network->units[unit].nics * shape->endpoints_per_nic;
    }
}

static void count_backlog(dfp_network *network, int64_t end_ps)
{
    const dfp_model *model = &network->model;

    (void)end_ps;
    for (uint32_t unit = 0; model->transport->carries_traffic && unit < network->unit_count; unit++) {
        const dfp_map *connections = &network->transports->units[unit].connections;

        for (size_t i = 0; i < connections->capacity; i++) {
            const dfp_connection *connection = connections->entries[i].value;

            for (const dfp_transfer *one = connection ? connection->first : NULL; one; one = one->next)
                dfp_transfer_count_unsent(network, one);
        }
    }
}

static void close_unit(const dfp_model *model, dfp_transport_unit *tables)
{
    for (size_t i = 0; i < tables->connections.capacity; i++) {
        dfp_connection *connection = tables->connections.entries[i].value;

        for (dfp_transfer *one = connection ? connection->first : NULL, *next = NULL; one; one = next) {
            next = one->next;
            free(one);
        }
        if (connection && model->nic.acknowledges)
            free(dfp_sending_of(model, connection)->ring);
        free(connection);
    }
    for (size_t i = 0; i < tables->receiving.capacity; i++)
        if (tables->receiving.entries[i].value)
            free(((dfp_receiving *)tables->receiving.entries[i].value)->arrived);
    dfp_map_clear(&tables->receiving);
    free(tables->parked.entries);
    /* Backwards, so that a transport of several endpoints is freed when it is last seen. */
    for (uint32_t i = tables->by_endpoint ? tables->endpoints : 0; i--;) {
        dfp_transport *transport = tables->by_endpoint[i];

        if (!transport || transport->endpoint != tables->first_endpoint + i)
            continue;
        for (uint32_t queue = 0; queue < model->transport->queues; queue++) {
            free(transport->queues[queue].controls.items);
            free(transport->queues[queue].lost.items);
        }
        free(transport->senders.heard.items);
        free(transport);
    }
    free(tables->connections.entries);
    free(tables->heard.entries);
    free(tables->by_endpoint);
}

static void close_transports(dfp_network *network)
{
    for (uint32_t unit = 0; unit < network->unit_count; unit++)
        close_unit(&network->model, &network->transports->units[unit]);
    dfp_free_list_free(&network->transports->free_transfers);
    dfp_free_list_free(&network->transports->free_connections);
    free(network->transports);
}

const dfp_component dfp_transport_component = {
    .is_used = is_used,
    .events = (const dfp_event_type *const[]){&dfp_transport_timer_event, NULL},
    .counters = counters,
    .open = open_transports,
    .finish = count_backlog,
    .close = close_transports,
    .code_unit = dfp_transport_code_unit,
};
