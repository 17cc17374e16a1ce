/* Lays a process's units out in memory, wires them, and opens the components on them. */
#include "components/network/meters.h"
#include "components/nic/nic.h"
#include "components/setup/setup.h"

/* Hands out consecutive pieces of one block, so that a unit's state lies together. With no block it only measures. */
typedef struct {
    char *block;
    size_t used;
} arena;

static void *carve(arena *from, size_t count, size_t size)
{
    void *piece = from->block ? from->block + from->used : NULL;

    from->used += (count * size + 63) / 64 * 64;
    return piece;
}

static void wire(const dfp_network *network, dfp_node *node)
{
    const dfp_model *model = &network->model;

    for (uint32_t port = 0; port < node->ports; port++) {
        dfp_peer peer = model->topology->peer(model->topology_self, node->id, port);

        if (!peer.connected)
            continue;
        const dfp_address to = dfp_network_locate(network, peer.unit, peer.node);
        bool to_nic = peer.node >= model->shape.routers;

        node->links[port] = (dfp_link){
            .peer_unit = to.unit,
            .peer_component = to.component,
            .peer_packet_slot = (uint16_t)((to_nic ? model->slots.nic_packet : model->slots.router_packet) + peer.port),
            .peer_credit_slot = (uint16_t)((to_nic ? model->slots.nic_credit : model->slots.router_credit) +
                                           (peer.port << model->vc_shift)),
            .link_type = (uint8_t)dfp_port_link_type(model, node->id, port),
            .connected = true,
            .to_nic = to_nic,
        };
    }
}

static void lay_out_unit(dfp_network *network, dfp_unit *unit, arena *from)
{
    const dfp_model *model = &network->model;
    size_t count = unit->routers + unit->nics, ports = 0;

    for (uint32_t i = 0; i < count; i++)
        ports += model->topology->ports(model->topology_self, dfp_unit_node(unit, i));
    unit->nodes = carve(from, count, sizeof(dfp_node));
    dfp_link *links = carve(from, ports, sizeof(dfp_link));
    int32_t *used_bytes = carve(from, ports << model->vc_shift, sizeof(int32_t));
    int32_t *waiting_bytes = carve(from, ports << model->vc_shift, sizeof(int32_t));
    char *nics = carve(from, unit->nics, dfp_nic_bytes(model));

    if (!from->block)
        return;
    for (size_t i = 0, first_port = 0; i < count; first_port += unit->nodes[i++].ports) {
        uint32_t id = dfp_unit_node(unit, (uint32_t)i);

        unit->nodes[i] = (dfp_node){
            .links = links + first_port,
            .used_bytes = used_bytes + (first_port << model->vc_shift),
            .waiting_bytes = waiting_bytes + (first_port << model->vc_shift),
            .queues = i < unit->routers ? NULL : nics + (i - unit->routers) * dfp_nic_bytes(model),
            .routing_state = i < unit->routers ? unit->routing_states + i * model->routing_offsets.router_bytes : NULL,
            .random = dfp_random_stream((uint64_t)model->run.seed, DFP_STREAM_ROUTER, id),
            .id = id,
            .component = (uint16_t)i,
            .ports = (uint16_t)model->topology->ports(model->topology_self, id),
        };
        wire(network, &unit->nodes[i]);
    }
}

static bool has_part_of(const dfp_network *network, const bool *local, uint32_t group)
{
    return memchr(local + network->first_unit[group], true,
                  network->first_unit[group + 1] - network->first_unit[group]);
}

/* A process with any piece of a group has room for the routing states of all its routers. */
static void lay_out_states(dfp_network *network, uint32_t group, arena *from)
{
    const dfp_model *model = &network->model;
    const dfp_extent whole = model->topology->extent(model->topology_self, group);
    char *states = carve(from, whole.routers, model->routing_offsets.router_bytes);

    for (uint32_t i = network->first_unit[group]; states && i < network->first_unit[group + 1]; i++)
        network->units[i].routing_states =
            states + (network->units[i].first_router - whole.first_router) * model->routing_offsets.router_bytes;
}

static void lay_out(dfp_network *network, const bool *local, arena *from)
{
    for (uint32_t group = 0; group < network->model.shape.units; group++) {
        if (has_part_of(network, local, group))
            lay_out_states(network, group, from);
        for (uint32_t unit = network->first_unit[group]; unit < network->first_unit[group + 1]; unit++)
            if (local[unit])
                lay_out_unit(network, &network->units[unit], from);
    }
}

static void list_units(dfp_network *network, const dfp_split *split, const bool *local)
{
    const dfp_model *model = &network->model;

    network->window_ps = split->window_ps;
    network->unit_count = (uint32_t)split->pieces.count;
    network->units = DFP_NEW(dfp_unit, network->unit_count);
    network->first_unit = DFP_NEW(uint32_t, model->shape.units + 1);
    for (uint32_t unit = 0; unit < network->unit_count; unit++) {
        const dfp_piece *piece = &split->pieces.items[unit];

        network->units[unit] = (dfp_unit){.first_router = piece->extent.first_router,
                                          .routers = piece->extent.routers,
                                          .first_nic = piece->extent.first_nic,
                                          .nics = piece->extent.nics,
                                          .group = piece->group,
                                          .next_tick_ps = model->needs.tick_ps ? 0 : DFP_NEVER};
        network->first_unit[piece->group + 1] = unit + 1;
    }
    for (uint32_t unit = 0; unit < network->unit_count; unit++) {
        const uint32_t group = network->units[unit].group;

        if (network->first_unit[group + 1] - network->first_unit[group] > 1 && has_part_of(network, local, group))
            *DFP_PUSH(network->siblings.units) = unit;
    }
    if (network->siblings.units.count)
        network->siblings.parcels = DFP_NEW(dfp_parcel, network->unit_count);
}

static int64_t on_alarm(dfp_scheduler *scheduler, int64_t now_ps)
{
    dfp_network *network = dfp_network_of(scheduler);
    const dfp_model *model = &network->model;
    dfp_unit *unit = &network->units[scheduler->unit];

    network->nodes = unit->nodes;
    dfp_stats_enter_epoch(&network->stats, model, now_ps);
    if (network->meters)
        dfp_meters_enter(network, scheduler->unit, now_ps);
    if (now_ps >= unit->next_tick_ps)
        dfp_network_tick_unit(network, unit, now_ps);
    return dfp_min(network->stats.epoch.end_ps, unit->next_tick_ps);
}

/* A lookup in a large table would stall each hop. Made together for a bucket, the fetches overlap. */
static void prefetch_routes(dfp_scheduler *scheduler, const dfp_stream *events)
{
    const dfp_network *network = dfp_network_of(scheduler);
    const dfp_model *model = &network->model;
    const uint32_t first_router = network->units[scheduler->unit].first_router;

    for (dfp_chunk *chunk = dfp_stream_first(events); chunk; chunk = chunk->next)
        for (char *at = chunk->events; at < dfp_stream_chunk_end(events, chunk); at += scheduler->long_bytes) {
            const dfp_packet *packet = (const dfp_packet *)(void *)at;

            if (dfp_in_port(model, packet) < model->shape.router_ports)
                model->topology->prefetch(model->topology_self, first_router + packet->component, packet->destination,
                                          packet->route);
        }
}

static bool misses_cache(const dfp_model *model)
{
    enum { CACHED_BYTES = 2 << 20 };

    return model->topology->prefetch && model->shape.table_bytes > CACHED_BYTES && !model->routing->fixed_route;
}

static dfp_handler handler_of(const dfp_model *model, const dfp_event_type *type)
{
    const dfp_component *component = NULL;

    for (size_t i = 0; (component = dfp_component_at(model, i)); i++)
        if (component->take_over && component->take_over(type))
            return component->take_over(type);
    return type->handler ? type->handler : type->choose_handler(model);
}

static void start_scheduler(dfp_network *network, const bool *local)
{
    const dfp_model *model = &network->model;
    dfp_event_kind kinds[DFP_MAX_EVENT_TYPES];

    for (size_t i = 0; i < network->events.count; i++) {
        const dfp_event_type *type = network->events.items[i].type;

        kinds[i] = (dfp_event_kind){handler_of(model, type), network->events.items[i].count, type->is_sequenced};
    }
    const dfp_scheduler_setup setup = {
        .units = network->unit_count,
        .local = local,
        .lookahead_ps = network->window_ps,
        .inner_ps = model->inner_ps,
        .long_bytes = dfp_packet_stride(model),
        .kinds = kinds,
        .kind_count = network->events.count,
        .alarm = on_alarm,
        .preview = misses_cache(model) ? prefetch_routes : NULL,
    };

    dfp_scheduler_init(&network->scheduler, &setup);
}

dfp_network *dfp_network_create_split(const dfp_model *model, const dfp_split *split, const bool *local)
{
    dfp_network *network = DFP_NEW(dfp_network, 1);
    arena sizing = {0};

    network->model = *model;
    network->trace_salt = dfp_random_stream((uint64_t)model->run.seed, DFP_STREAM_TRACE, 0).state;
    list_units(network, split, local);
    lay_out(network, local, &sizing);
    network->storage = memset(dfp_alloc_block(sizing.used), 0, sizing.used);
    lay_out(network, local, &(arena){network->storage, 0});

    dfp_stats_init(&network->stats, model);
    dfp_lay_out_events(model, &network->events);
    start_scheduler(network, local);
    for (const dfp_component *component; (component = dfp_component_at(model, network->components.count));) {
        *DFP_PUSH(network->components) = component;
        component->open(network, dfp_stats_add_counters(&network->stats, component->counters));
    }
    return network;
}

dfp_network *dfp_network_create(const dfp_model *model, const bool *local)
{
    dfp_split whole = dfp_split_at(model, NULL);
    dfp_network *network = dfp_network_create_split(model, &whole, local);

    dfp_split_free(&whole);
    return network;
}

void dfp_network_free(dfp_network *network)
{
    for (size_t i = network->components.count; i--;)
        if (network->components.items[i]->close)
            network->components.items[i]->close(network);
    free(network->components.items);
    dfp_scheduler_free(&network->scheduler);
    free(network->trace.rows.items);
    free(network->trace.messages.items);
    dfp_stats_free(&network->stats);
    free(network->trace.packets.items);
    free(network->trace.hops.items);
    free(network->storage);
    for (size_t i = 0; i < network->siblings.units.count; i++)
        free(network->siblings.parcels[network->siblings.units.items[i]].items);
    free(network->siblings.parcels);
    free(network->siblings.units.items);
    free(network->first_unit);
    free(network->units);
    free(network);
}

void dfp_network_rewind(dfp_network *network, int64_t start_ps, int64_t until_ps)
{
    bool *local = DFP_NEW(bool, network->unit_count);

    for (uint32_t unit = 0; unit < network->unit_count; unit++)
        local[unit] = network->units[unit].nodes;
    dfp_scheduler_free(&network->scheduler);
    start_scheduler(network, local);
    free(local);
    network->scheduler.start_ps = start_ps;
    network->scheduler.until_ps = until_ps;
    network->stats.outstanding = network->stats.open_until_ps = 0;
    network->stats.open.items[0] = (dfp_sample){.index = start_ps / network->model.recording.sample_interval_ps};
    dfp_stats_enter_epoch(&network->stats, &network->model, start_ps);
    memset(network->stats.epoch.counters, 0, network->stats.counters.count * sizeof(dfp_histogram));
    for (size_t i = 0; i < network->components.count; i++)
        if (network->components.items[i]->rewind)
            network->components.items[i]->rewind(network);
}
