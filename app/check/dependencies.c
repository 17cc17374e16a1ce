#include "app/check/dependencies.h"

#include <stdio.h>

#include "app/check/walk.h"
#include "components/router/router.h"

#define NO_CHANNEL UINT32_MAX
#define MOST_GRAPH_BITS 2e9
#define MOST_CHANNEL_NUMBERS 2e8

enum { MEMORY_SLOTS = 1 << 12, SHARED_MEMORY_SLOTS = 1 << 16 };
enum { EARLY_DESTINATIONS = 4096 };
enum { OUTCOME_COST = 4 }; /* An outcome takes about as long as this many hops of a path. */

/* A packet at the head of an input buffer. Packets from NICs hold no channel: nothing in the network waits for their
 * buffer, but a request that waits for its response to leave. */
typedef struct {
    dfp_packet packet;
    uint32_t router, held;
} position;

/* All that tells positions apart. */
typedef struct {
    uint64_t words[3];
} position_key;

/* Where packets start. The second source, of the same router, stands in when the first is the destination. */
typedef struct {
    uint32_t sources[2];
    dfp_peer entries[2];
} entrance;

typedef struct {
    dfp_dependencies *graph;
    DFP_ARRAY(entrance) entrances;
    double hops_left;
    position at;
    bool can_wait; /* The position has shown a hop that is taken even when it is not open. */
    DFP_ARRAY(position) pending;
    position_key *memory; /* Recent positions. Forgetting one costs only time. */
    size_t memory_slots;
    uint64_t *answer_rows; /* By router: the channels that a response from its NICs can wait for. */
    bool *takes_requests;  /* By channel: it delivers requests. */
} explorer;

static bool blame(explorer *walk, const char *deed)
{
    snprintf(walk->graph->fault, sizeof walk->graph->fault, "at router %u, a packet from endpoint %u for %u %s",
             walk->at.router, walk->at.packet.source, walk->at.packet.destination, deed);
    return false;
}

static bool goes_on(const explorer *walk)
{
    return walk->hops_left > 0 && !walk->graph->fault[0];
}

/* Whether a NIC's responses can be stuck behind this packet, which has just left it. */
static bool delays_responses(const dfp_model *model, const dfp_packet *packet)
{
    const dfp_vc_range requests = model->vc_ranges[model->injection_class];

    return packet->flags & DFP_PACKET_RESPONSE ||
           requests.first + requests.count > model->vc_ranges[model->needs.response_class].first;
}

/* Of a channel or a column. Where VCs are paused together, a link's first class stands for all. */
static uint32_t merged(const dfp_dependencies *graph, uint32_t channel)
{
    return graph->merges_vcs ? channel - channel % graph->model->needs.vc_classes : channel;
}

/* NULL for a channel of a port that its router lacks. */
static uint64_t *row_of(const dfp_dependencies *graph, uint32_t channel)
{
    const size_t *first = graph->first_row + channel / graph->width, row = first[0] + channel % graph->width;

    return row < first[1] ? graph->rows + row * graph->row_words : NULL;
}

static void depend_on(explorer *walk, uint32_t wanted)
{
    const dfp_dependencies *graph = walk->graph;
    const position *at = &walk->at;
    const uint32_t column = merged(graph, wanted);
    const uint64_t bit = UINT64_C(1) << column % 64;

    if (at->held != NO_CHANNEL)
        row_of(graph, merged(graph, at->held))[column / 64] |= bit;
    else if (graph->model->needs.response_class && delays_responses(graph->model, &at->packet))
        walk->answer_rows[at->router * graph->row_words + column / 64] |= bit;
}

/* A NIC takes every packet at once, unless responses have VCs of their own: then it holds a request's buffer. */
static void deliver(explorer *walk, const dfp_peer *nic, uint32_t column, bool waits)
{
    const dfp_model *model = walk->graph->model;
    const position *at = &walk->at;

    if (nic->node != dfp_nic_of(model, at->packet.destination))
        blame(walk, "is delivered to another endpoint");
    if (!model->needs.response_class)
        return;
    if (waits)
        depend_on(walk, column);
    if (!(at->packet.flags & DFP_PACKET_RESPONSE))
        walk->takes_requests[at->router * walk->graph->width + column] = true;
}

/* Records a hop from the current position. If it leads to another router, moves `next` there and returns true. */
static bool take_hop(explorer *walk, dfp_hop hop, bool waits, position *next)
{
    dfp_dependencies *graph = walk->graph;
    const dfp_model *model = graph->model;
    const position *at = &walk->at;
    size_t link = (size_t)at->router * model->shape.router_ports + hop.port;

    if (hop.port >= model->shape.router_ports || !graph->peers[link].connected)
        return blame(walk, "is sent to a port without a link");
    if (hop.vc_class >= model->needs.vc_classes)
        return blame(walk, "is sent on a VC class that the routing did not ask for");
    const dfp_peer *peer = &graph->peers[link];
    const uint32_t column = hop.port * model->needs.vc_classes + hop.vc_class;
    if (peer->node >= model->shape.routers) {
        deliver(walk, peer, column, waits);
        return false;
    }
    if (at->packet.hops >= model->needs.max_hops || at->packet.hops == UINT8_MAX)
        return blame(walk, "takes more hops than the routing declares");

    if (waits)
        depend_on(walk, column);
    next->held = at->router * graph->width + column;
    next->router = peer->node;
    next->packet.hops = (uint8_t)(next->packet.hops + 1);
    next->packet.vc = model->vc_ranges[hop.vc_class].first;
    next->packet.slot = (uint16_t)(model->slots.router_packet + peer->port);
    return true;
}

static void explore_paths(explorer *walk, const position *start, dfp_path_kind kind, uint64_t choices)
{
    const dfp_model *model = walk->graph->model;
    const uint32_t destination = start->packet.destination;
    position *at = &walk->at;

    for (uint64_t i = 0; i < choices && goes_on(walk); i++) {
        dfp_route route = dfp_walk_route(model, kind, start->router, destination, i, choices);

        *at = *start;
        while (take_hop(walk, model->topology->follow(model->topology_self, at->router, destination, &route), true, at))
            walk->hops_left--;
    }
}

/* For a routing that picks one of the topology's paths at the first router. */
static void explore_by_needs(explorer *walk, const position *start)
{
    const dfp_model *model = walk->graph->model;
    const uint32_t router = start->router, destination = start->packet.destination;
    uint64_t detours =
        model->needs.detours == DFP_DETOURS_NEVER ? 0 : dfp_walk_choices(model, model->needs.via, router, destination);

    explore_paths(walk, start, model->needs.via, detours);
    if (!detours || model->needs.detours != DFP_DETOURS_ALWAYS)
        explore_paths(walk, start, DFP_MINIMAL, dfp_walk_choices(model, DFP_MINIMAL, router, destination));
}

static bool is_new(explorer *walk, const position *at)
{
    const dfp_packet *packet = &at->packet;
    const dfp_route route = packet->route;
    /* No key is all zeros, like an empty slot, because the packet has made a hop. */
    const uint64_t source = walk->graph->model->needs.ignores_source ? 0 : packet->source;
    position_key key = {{source << 32 | packet->destination, (uint64_t)at->held << 32 | route.via,
                         (uint64_t)route.lane << 44 | (uint64_t)route.next_lane << 32 | (uint64_t)route.stage << 24 |
                             (uint64_t)packet->hops << 16 | (uint64_t)packet->flags << 8 | packet->mark}};
    position_key *slot = &walk->memory[dfp_hash_pair(key.words[1], key.words[2]) & (walk->memory_slots - 1)];
    bool is_known = memcmp(slot, &key, sizeof key) == 0;

    *slot = key;
    return !is_known;
}

/* A hop that is taken only if open adds no dependency, but the packet then holds that channel, and whatever it waits
 * for from there does. PFC reserves nothing, so there it is a hop like any other. */
static void on_outcome(void *context, const dfp_packet *packet, dfp_hop hop, bool only_if_open)
{
    explorer *walk = context;
    position next = {.packet = *packet};
    const bool waits = !only_if_open || dfp_model_has_flow_control(walk->graph->model, DFP_FLOW_PFC);

    walk->hops_left -= OUTCOME_COST;
    walk->can_wait |= !only_if_open;
    walk->graph->has_open_hops |= !waits;
    if (take_hop(walk, hop, waits, &next) && is_new(walk, &next))
        *DFP_PUSH(walk->pending) = next;
}

static void explore_outcomes(explorer *walk, const position *start)
{
    const dfp_model *model = walk->graph->model;

    *DFP_PUSH(walk->pending) = *start;
    while (walk->pending.count && goes_on(walk)) {
        walk->at = walk->pending.items[--walk->pending.count];
        walk->can_wait = false;
        model->routing->outcomes(model->routing_self, model, walk->at.router,
                                 (uint32_t)(walk->at.packet.slot - model->slots.router_packet), &walk->at.packet,
                                 on_outcome, walk);
        if (!walk->can_wait)
            blame(walk, "has no hop to wait for when none is open");
    }
}

static void explore_from(explorer *walk, uint32_t source, dfp_peer entry, uint32_t destination)
{
    const dfp_model *model = walk->graph->model;
    position start = {{.source = source, .destination = destination}, entry.node, NO_CHANNEL};

    start.packet.bytes = model->packet_bytes;
    start.packet.slot = (uint16_t)(model->slots.router_packet + entry.port);
    if (!model->routing->outcomes) {
        explore_by_needs(walk, &start);
        return;
    }
    explore_outcomes(walk, &start);
    if (model->needs.response_class) {
        start.packet.flags = DFP_PACKET_RESPONSE;
        start.packet.vc = model->vc_ranges[model->needs.response_class].first;
        explore_outcomes(walk, &start);
    }
}

/* The topology's paths depend on the source's router alone; a routing's own rule may read the source. */
static void list_entrances(explorer *walk)
{
    const dfp_model *model = walk->graph->model;
    const bool by_router = !model->routing->outcomes || model->needs.ignores_source;

    for (uint32_t source = 0; source < model->shape.endpoints; source++) {
        uint32_t nic = dfp_nic_of(model, source);

        for (uint32_t port = 0; port < model->topology->ports(model->topology_self, nic); port++) {
            const dfp_peer entry = model->topology->peer(model->topology_self, nic, port);
            entrance *last = walk->entrances.count ? &walk->entrances.items[walk->entrances.count - 1] : NULL;

            if (!entry.connected)
                continue;
            if (!by_router || !last || last->entries[0].node != entry.node) {
                *DFP_PUSH(walk->entrances) = (entrance){{source, source}, {entry, entry}};
            } else if (last->sources[1] == last->sources[0]) {
                last->sources[1] = source;
                last->entries[1] = entry;
            }
        }
    }
}

static void explore_to(explorer *walk, uint32_t destination)
{
    const dfp_model *model = walk->graph->model;
    const dfp_routing *routing = model->routing;

    if (routing->repeats_earlier && routing->repeats_earlier(model->routing_self, destination))
        return;
    for (size_t i = 0; i < walk->entrances.count && goes_on(walk); i++) {
        const entrance *from = &walk->entrances.items[i];
        const bool stands_in = routing->outcomes && from->sources[0] == destination;

        if (!stands_in || from->sources[1] != destination)
            explore_from(walk, from->sources[stands_in], from->entries[stands_in], destination);
    }
}

/* A delivered request waits for whatever the responses from its router can. */
static void await_responses(const explorer *walk)
{
    const dfp_dependencies *graph = walk->graph;

    for (uint32_t channel = 0; channel < graph->model->shape.routers * graph->width; channel++)
        if (walk->takes_requests[channel])
            memcpy(row_of(graph, channel), walk->answer_rows + channel / graph->width * graph->row_words,
                   graph->row_words * sizeof *graph->rows);
}

/* The channel that one waits for, if that is a single one of its own class; else NO_CHANNEL. */
static uint32_t sole_successor(const dfp_dependencies *graph, uint32_t channel)
{
    const uint32_t classes = graph->model->needs.vc_classes;
    const uint64_t *row = row_of(graph, channel);
    uint32_t found = NO_CHANNEL;

    for (uint32_t column = 0; row && column < graph->width; column++)
        if (row[column / 64] >> column % 64 & 1) {
            if (found != NO_CHANNEL || column % classes != channel % classes)
                return NO_CHANNEL;
            found = dfp_dependencies_peer(graph, channel)->node * graph->width + column;
        }
    return found;
}

/* Bubble flow control (Carrión et al. 1997): a ring that packets enter only where two have room never fills. So the
 * waits along it are dropped, provided that it neither branches nor merges. With a dateline it needs no such excuse. */
static void excuse_ring(const dfp_dependencies *graph)
{
    const dfp_routing_needs *needs = &graph->model->needs;
    const uint32_t channels = graph->model->shape.routers * graph->width;
    bool *is_awaited = DFP_NEW(bool, channels), merges = false;

    for (uint32_t channel = needs->ring_class; channel < channels; channel += needs->vc_classes) {
        const uint32_t next = sole_successor(graph, channel);

        if (next != NO_CHANNEL) {
            merges |= is_awaited[next];
            is_awaited[next] = true;
        }
    }
    bool branches = false;

    for (uint32_t channel = needs->ring_class; channel < channels; channel += needs->vc_classes)
        for (size_t word = 0; row_of(graph, channel) && word < graph->row_words; word++)
            branches |= row_of(graph, channel)[word] && sole_successor(graph, channel) == NO_CHANNEL;
    for (uint32_t channel = needs->ring_class; channel < channels && !merges && !branches; channel += needs->vc_classes)
        if (row_of(graph, channel))
            memset(row_of(graph, channel), 0, graph->row_words * sizeof *graph->rows);
    free(is_awaited);
}

/* Computed routes that have a cycle mostly show one early, which spares a large network the rest. */
static bool has_early_cycle(const dfp_dependencies *graph)
{
    const dfp_channels cycle =
        graph->model->needs.computed_outcomes > 0 ? dfp_dependencies_cycle(graph) : (dfp_channels){0};

    free(cycle.items);
    return cycle.count;
}

static void explore(explorer *walk)
{
    const dfp_dependencies *graph = walk->graph;
    const dfp_model *model = graph->model;

    walk->memory_slots = model->needs.ignores_source ? SHARED_MEMORY_SLOTS : MEMORY_SLOTS;
    walk->memory = DFP_NEW(position_key, walk->memory_slots);
    walk->answer_rows = DFP_NEW(uint64_t, model->shape.routers * graph->row_words);
    walk->takes_requests = DFP_NEW(bool, (size_t)model->shape.routers * graph->width);
    list_entrances(walk);
    for (uint32_t destination = 0; destination < model->shape.endpoints && goes_on(walk); destination++) {
        explore_to(walk, destination);
        if (destination == EARLY_DESTINATIONS && has_early_cycle(graph))
            break;
    }
    await_responses(walk);
    if (model->needs.ring_class && model->needs.ring_class + 1 == model->needs.vc_classes)
        excuse_ring(graph);
    free(walk->entrances.items);
    free(walk->pending.items);
    free(walk->memory);
    free(walk->answer_rows);
    free(walk->takes_requests);
}

static double foresee_hops(const dfp_model *model)
{
    const dfp_shape *shape = &model->shape;
    double sources = model->routing->outcomes ? OUTCOME_COST * (double)shape->endpoints : shape->routers;

    if (model->needs.computed_outcomes > 0)
        return OUTCOME_COST * model->needs.computed_outcomes;
    /* With no smaller network to fall back on, it is worth a try unless a few hops from each router are too many. */
    if (model->needs.ignores_source && !model->topology->shrink)
        return OUTCOME_COST * (double)shape->endpoints * (shape->endpoints + 4.0 * shape->routers);
    /* Such a routing lets all sources share their positions: about one for each channel, with a hop to each port. */
    if (model->needs.ignores_source)
        return OUTCOME_COST * (double)shape->endpoints * shape->routers * shape->router_ports * shape->router_ports;
    return sources * shape->endpoints *
           dfp_walk_work(model, model->needs.detours == DFP_DETOURS_NEVER ? DFP_MINIMAL : model->needs.via);
}

/* Makes a graph without dependencies, if there is room and the work is not too much. */
static bool start_graph(dfp_dependencies *graph, const dfp_model *model, bool is_affordable)
{
    const size_t routers = model->shape.routers, ports = model->shape.router_ports;
    const uint32_t width = model->shape.router_ports * model->needs.vc_classes;

    *graph = (dfp_dependencies){model, width, (width + 63) / 64, .merges_vcs = dfp_pauses_whole_classes(model)};
    if (!is_affordable || (double)routers * width > MOST_CHANNEL_NUMBERS)
        return false;
    size_t *first_row = graph->first_row = DFP_NEW(size_t, routers + 1);

    for (uint32_t router = 0; router < routers; router++)
        first_row[router + 1] =
            first_row[router] + (size_t)model->topology->ports(model->topology_self, router) * model->needs.vc_classes;
    if ((double)first_row[routers] * width > MOST_GRAPH_BITS)
        return false;
    graph->rows = DFP_NEW(uint64_t, first_row[routers] * graph->row_words);
    graph->peers = DFP_NEW(dfp_peer, routers * ports);
    for (uint32_t router = 0; router < routers; router++)
        for (uint32_t port = 0; port < model->topology->ports(model->topology_self, router); port++)
            graph->peers[router * ports + port] = model->topology->peer(model->topology_self, router, port);
    return true;
}

static void add_turns(const dfp_dependencies *graph, uint32_t channel)
{
    const dfp_model *model = graph->model;
    const uint32_t classes = model->needs.vc_classes;
    const dfp_peer *at = dfp_dependencies_peer(graph, channel);

    for (uint32_t port = 0; at->connected && at->node < model->shape.routers && port < model->shape.router_ports;
         port++) {
        const dfp_peer *next = &graph->peers[(size_t)at->node * model->shape.router_ports + port];
        const uint32_t vc_class =
            channel % classes + dfp_class_rises(&model->shape, channel / graph->width, at->node, next->node);
        const uint32_t column = port * classes + vc_class;

        if (next->connected && next->node < model->shape.routers && vc_class < classes)
            row_of(graph, channel)[column / 64] |= UINT64_C(1) << column % 64;
    }
}

bool dfp_dependencies_build_turns(dfp_dependencies *graph, const dfp_model *model)
{
    if (!start_graph(graph, model, true))
        return false;
    for (uint32_t channel = 0; channel < model->shape.routers * graph->width; channel++)
        add_turns(graph, channel);
    return true;
}

static void add_fixed_turn(void *context, uint32_t lane, dfp_router_port from, uint32_t next_port)
{
    const dfp_dependencies *graph = context;
    const uint32_t classes = graph->model->needs.vc_classes, vc_class = graph->merges_vcs ? 0 : lane;
    const size_t row = graph->first_row[from.router] + (size_t)from.port * classes + vc_class;
    const uint32_t column = next_port * classes + vc_class;

    graph->rows[row * graph->row_words + column / 64] |= UINT64_C(1) << column % 64;
}

/* Reading tables costs less than filling them did, so it needs no limit. */
static bool build_from_fixed_turns(dfp_dependencies *graph, const dfp_model *model)
{
    if (!start_graph(graph, model, true))
        return false;
    model->routing->fixed_turns(model->routing_self, add_fixed_turn, graph);
    return true;
}

bool dfp_dependencies_build(dfp_dependencies *graph, const dfp_model *model, double most_hops)
{
    if (model->routing->fixed_turns)
        return build_from_fixed_turns(graph, model);
    /* The work for computed routes is foreseen only roughly, and a proof that is nearly done may finish. */
    explorer walk = {.graph = graph, .hops_left = model->needs.computed_outcomes > 0 ? 3 * most_hops : most_hops};

    if (!start_graph(graph, model, foresee_hops(model) <= most_hops))
        return false;
    explore(&walk);
    return walk.hops_left > 0;
}

void dfp_dependencies_free(dfp_dependencies *graph)
{
    free(graph->rows);
    free(graph->first_row);
    free(graph->peers);
}

uint64_t dfp_dependencies_count(const dfp_dependencies *graph)
{
    uint64_t count = 0;

    for (size_t i = 0; i < graph->first_row[graph->model->shape.routers] * graph->row_words; i++)
        count += (uint64_t)__builtin_popcountll(graph->rows[i]);
    return count;
}

/* The next channel that `channel` depends on, from `*column` on, which moves past it. */
static uint32_t next_dependency(const dfp_dependencies *graph, uint32_t channel, uint32_t *column)
{
    const uint64_t *row = row_of(graph, channel);
    const uint32_t peer = dfp_dependencies_peer(graph, channel)->node;
    const uint32_t router = peer < graph->model->shape.routers ? peer : channel / graph->width;

    for (; row && *column < graph->width; ++*column)
        if (row[*column / 64] >> *column % 64 & 1)
            return router * graph->width + (*column)++;
    return NO_CHANNEL;
}

/* A depth-first search; the channel at which it first runs into its own trail. */
static uint32_t find_channel_on_cycle(const dfp_dependencies *graph, uint32_t channels)
{
    uint32_t *columns = DFP_NEW(uint32_t, channels), *trail = DFP_NEW(uint32_t, channels), found = NO_CHANNEL;
    bool *on_trail = DFP_NEW(bool, channels);

    for (uint32_t root = 0; root < channels && found == NO_CHANNEL; root++) {
        uint32_t depth = 1;

        if (!row_of(graph, root))
            continue;
        on_trail[trail[0] = root] = true;
        while (depth && found == NO_CHANNEL) {
            uint32_t top = trail[depth - 1], next = next_dependency(graph, top, &columns[top]);

            if (next == NO_CHANNEL)
                on_trail[trail[--depth]] = false;
            else if (on_trail[next])
                found = next;
            else
                on_trail[trail[depth++] = next] = true;
        }
    }
    free(columns);
    free(trail);
    free(on_trail);
    return found;
}

/* The search's own cycle can be thousands of channels long, so a breadth-first one finds the shortest through it. */
dfp_channels dfp_dependencies_cycle(const dfp_dependencies *graph)
{
    const uint32_t channels = graph->model->shape.routers * graph->width;
    const uint32_t start = find_channel_on_cycle(graph, channels);
    dfp_channels cycle = {0};

    if (start == NO_CHANNEL)
        return cycle;
    uint32_t *queue = DFP_NEW(uint32_t, channels + 1), *before = DFP_NEW(uint32_t, channels), length = 0;
    uint32_t *steps = DFP_NEW(uint32_t, channels); /* From the start; zero until reached. */

    queue[length++] = start;
    for (uint32_t i = 0; !steps[start]; i++)
        for (uint32_t column = 0, next; (next = next_dependency(graph, queue[i], &column)) != NO_CHANNEL;)
            if (!steps[next]) {
                steps[next] = steps[queue[i]] + 1;
                before[next] = queue[i];
                queue[length++] = next;
            }
    cycle = (dfp_channels){DFP_NEW(uint32_t, steps[start]), steps[start], steps[start]};
    for (uint32_t i = steps[start], channel = start; i--;)
        cycle.items[i] = channel = before[channel];
    free(queue);
    free(before);
    free(steps);
    return cycle;
}
