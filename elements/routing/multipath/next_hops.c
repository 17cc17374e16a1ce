#include "elements/routing/multipath/next_hops.h"

#include "components/faults/faults.h"

/* Capacities are shares of what a healthy network of its fastest links has, in units of 1 / WHOLE. They round up, so
 * only a dead way has none. A whole group's sum fits 32 bits. */
enum { WHOLE = 1 << 16 };
enum { MOST_KNOWN = 1 << 22 };

_Static_assert((uint64_t)WHOLE *DFP_MAX_LANES <= UINT32_MAX, "a group's weights must fit");

/* Another router's capacity to a destination, which holds until the next link-state update. */
typedef struct {
    uint64_t pair; /* Plus one, so that zero is none. */
    uint32_t epoch, capacity;
} known_capacity;

/* The routers of a rank share it. It saves time and changes no result. */
typedef struct dfp_capacity_memo {
    int64_t from_ps, until_ps; /* The link state of these times is the same. */
    uint32_t epoch;
    known_capacity known[];
} memo;

/* Zero if all links between routers have the same rate, or the topology gives links none of their own. */
static int64_t fastest_of_unequal(const dfp_model *model)
{
    int64_t fastest = 0, slowest = INT64_MAX;

    for (uint32_t i = 0; model->topology->link_type && i < model->type_count; i++)
        if (dfp_type_joins_routers(model, i)) {
            fastest = dfp_max(fastest, model->classes[i].bits_per_second);
            slowest = dfp_min(slowest, model->classes[i].bits_per_second);
        }
    return slowest < fastest ? fastest : 0;
}

void dfp_multipath_prepare(dfp_multipath *routing, const dfp_model *model, dfp_routing_needs *needs)
{
    const dfp_shape *shape = &model->shape;
    const int64_t targets = model->topology->next_hops ? dfp_shape_edge_routers(shape) : shape->endpoints;

    routing->fastest_bits_per_second = routing->weighted ? fastest_of_unequal(model) : 0;
    bool needs_memo = routing->fastest_bits_per_second;

    for (size_t i = 0; model->faults && i < model->faults->set_count; i++)
        needs_memo |= routing->weighted || model->faults->sets[i].speed == 0;
    needs->vc_classes = dfp_next_hop_classes(model->topology, model->topology_self);
    needs->max_hops = model->topology->longest(model->topology_self, DFP_MINIMAL);
    needs->via = DFP_MINIMAL;
    needs->ignores_source = true;
    needs->rises_at_turns = model->topology->rises_at_turns;
    /* Elsewhere, even choices at each router can load the links more evenly than the topology's own paths do. */
    needs->is_oblivious = dfp_clos_of(model) || model->shape.planes > 1;
    needs->memo_bytes =
        needs_memo ? sizeof(memo) + (size_t)dfp_min(targets * shape->routers, MOST_KNOWN) * sizeof(known_capacity) : 0;
    routing->clos = dfp_clos_of(model);
    /* The proof prepares a copy of an instance, so an earlier memo is the original's, and is not freed here. */
    routing->memo = needs_memo ? dfp_alloc(1, needs->memo_bytes) : NULL;
}

void dfp_multipath_release(void *self)
{
    free(((dfp_multipath *)self)->memo);
}

static void find_from_paths(const dfp_model *model, uint32_t router, uint32_t destination, dfp_port_set *ports)
{
    const void *net = model->topology_self;
    uint32_t fewest = UINT32_MAX;
    dfp_path path;

    model->topology->path(net, DFP_MINIMAL, router, destination, 0, &path);
    const uint64_t choices = path.choices, step = UINT64_MAX / choices;

    for (uint64_t i = 0; i < choices; i++) {
        model->topology->path(net, DFP_MINIMAL, router, destination, i * step + step / 2, &path);
        if (dfp_port_set_admits(ports, model->topology->hops(net, router, destination, path.route), &fewest))
            dfp_port_set_add(ports, path.first_port);
    }
}

static uint32_t neighbour(const dfp_model *model, uint32_t node, uint32_t port)
{
    return model->topology->peer(model->topology_self, node, port).node;
}

void dfp_next_hops_find(const dfp_model *model, uint32_t router, uint32_t destination, dfp_port_set *ports)
{
    dfp_port_set_range(ports, 0, 0);
    if (model->topology->next_hops)
        model->topology->next_hops(model->topology_self, router, destination, ports);
    else
        find_from_paths(model, router, destination, ports);
}

/* Advances the packet's route over a port. */
static dfp_hop take(const dfp_model *model, uint32_t router, uint32_t port, dfp_packet *packet)
{
    if (model->topology->is_up_down)
        return (dfp_hop){(uint16_t)port, 0};
    const dfp_route route = packet->hops ? packet->route : (dfp_route){0};
    const uint32_t stage =
        route.stage + dfp_class_rises(&model->shape, route.via, router, neighbour(model, router, port));

    dfp_route_store(&packet->route, router, 0, 0, stage, 0);
    return (dfp_hop){(uint16_t)port, (uint16_t)stage};
}

dfp_hop dfp_multipath_route_anywhere(dfp_next_hop_rule choose, const dfp_multipath *routing, const dfp_view *view,
                                     dfp_packet *packet)
{
    const dfp_model *model = dfp_view_model(view);
    const uint32_t router = dfp_view_router(view)->id;
    dfp_next_hops group;

    group.routing = routing;
    group.view = view;
    group.destination = packet->destination;
    dfp_next_hops_find(model, router, packet->destination, &group.ports);
    return take(model, router, dfp_port_set_at(&group.ports, group.ports.count > 1 ? choose(&group, packet) : 0),
                packet);
}

void dfp_multipath_outcomes(const void *self, const dfp_model *model, uint32_t router, uint32_t in_port,
                            const dfp_packet *packet, dfp_outcome_visitor visit, void *context)
{
    dfp_port_set ports;

    (void)self, (void)in_port;
    dfp_next_hops_find(model, router, packet->destination, &ports);
    for (uint32_t i = 0; i < ports.count; i++) {
        dfp_packet leaving = *packet;
        const dfp_hop hop = take(model, router, dfp_port_set_at(&ports, i), &leaving);

        visit(context, &leaving, hop, false);
    }
}

static uint32_t divide_up(uint64_t amount, uint32_t parts)
{
    return parts ? (uint32_t)((amount + parts - 1) / parts) : 0;
}

static uint32_t speed_of(const dfp_next_hops *group, uint32_t router, uint32_t port)
{
    const dfp_view *view = group->view;
    const dfp_model *model = dfp_view_model(view);
    double speed = 1;

    if (model->faults)
        speed = dfp_faults_speed(
            model->faults, router, port,
            router == dfp_view_router(view)->id ? view->now_ps : dfp_faults_link_state_ps(model->faults, view->now_ps));
    if (group->routing->fastest_bits_per_second)
        speed *= (double)model->classes[dfp_port_link_type(model, router, port)].bits_per_second /
                 (double)group->routing->fastest_bits_per_second;
    return speed > 0 ? (uint32_t)dfp_max((int64_t)(speed * WHOLE), 1) : 0;
}

/* Unlike dfp_faults_epoch, it counts the times at which links only change their speed. */
static void find_epoch(const dfp_faults *faults, int64_t link_state_ps, memo *kept)
{
    *kept = (memo){0, DFP_NEVER};
    for (size_t i = 0; faults && i < 2 * faults->set_count; i++) {
        const int64_t change_ps = i % 2 ? faults->sets[i / 2].until_ps : faults->sets[i / 2].at_ps;

        if (change_ps <= link_state_ps) {
            kept->from_ps = dfp_max(kept->from_ps, change_ps);
            kept->epoch++;
        } else {
            kept->until_ps = dfp_min(kept->until_ps, change_ps);
        }
    }
}

/* One question about a group. */
typedef struct {
    const dfp_next_hops *group;
    const dfp_model *model;
    uint32_t last;       /* The destination's router. */
    uint64_t first_pair; /* The memo's key for router 0 and this destination. */
} query;

static query query_of(const dfp_next_hops *group)
{
    const dfp_model *model = dfp_view_model(group->view);
    const int64_t link_state_ps = model->faults ? dfp_faults_link_state_ps(model->faults, group->view->now_ps) : 0;
    /* A topology's own paths may tell the endpoints of one router apart. */
    const uint64_t target =
        model->topology->next_hops ? dfp_shape_router_of(&model->shape, group->destination) : group->destination;
    memo *kept = group->routing->memo;

    if (link_state_ps < kept->from_ps || link_state_ps >= kept->until_ps)
        find_epoch(model->faults, link_state_ps, kept);
    return (query){group, model, neighbour(model, dfp_nic_of(model, group->destination), 0),
                   target * model->shape.routers};
}

static uint32_t capacity_beyond(const query *asked, uint32_t node);

/* The capacity from a router over its next hops. Each neighbour adds the lesser of what the links to it carry and what
 * it can pass on. If `weights` is not NULL, it gets each member's part. */
static uint32_t capacity_over(const query *asked, uint32_t router, const dfp_port_set *ports, uint32_t *weights)
{
    uint32_t total = 0, after = neighbour(asked->model, router, dfp_port_set_at(ports, 0));

    for (uint32_t first = 0, end = 0; first < ports->count; first = end) {
        const uint32_t next = after;
        uint32_t links = 0;

        do {
            const uint32_t speed = speed_of(asked->group, router, dfp_port_set_at(ports, end));

            if (weights)
                weights[end] = speed;
            links += speed;
        } while (++end < ports->count &&
                 (after = neighbour(asked->model, router, dfp_port_set_at(ports, end))) == next);
        const uint32_t through =
            links ? (uint32_t)dfp_min(links, (int64_t)(end - first) * capacity_beyond(asked, next)) : 0;

        for (uint32_t member = first; weights && member < end; member++)
            weights[member] = divide_up((uint64_t)through * weights[member], links);
        total += through;
        /* Without weights it matters only whether there is any capacity. */
        if (total && !asked->group->routing->weighted)
            break;
    }
    return divide_up(total, ports->count);
}

/* It recurs once for each link of a shortest path, and works out each router once. */
static uint32_t capacity_beyond(const query *asked, uint32_t node)
{
    if (node == asked->last || node >= asked->model->shape.routers)
        return WHOLE;
    memo *kept = asked->group->routing->memo;
    const uint64_t pair = asked->first_pair + node;
    known_capacity *known = &kept->known[pair % MOST_KNOWN];

    if (known->pair != pair + 1 || known->epoch != kept->epoch) {
        dfp_port_set ports;

        dfp_next_hops_find(asked->model, node, asked->group->destination, &ports);
        const uint32_t capacity = capacity_over(asked, node, &ports, NULL);

        *known = (known_capacity){pair + 1, kept->epoch, capacity};
    }
    return known->capacity;
}

static bool leads_there(const query *asked, uint32_t member)
{
    const uint32_t router = dfp_view_router(asked->group->view)->id,
                   port = dfp_port_set_at(&asked->group->ports, member);

    return speed_of(asked->group, router, port) && capacity_beyond(asked, neighbour(asked->model, router, port));
}

bool dfp_next_hops_has_capacity(const dfp_next_hops *group, uint32_t member)
{
    const query asked = query_of(group);

    return leads_there(&asked, member);
}

/* Returns the sum of the weights. */
DFP_INLINE uint32_t weigh(const dfp_next_hops *group, uint32_t *weights)
{
    const query asked = query_of(group);
    const bool weighted = group->routing->weighted;
    uint32_t total = 0;

    memset(weights, 0, group->ports.count * sizeof *weights);
    if (weighted)
        capacity_over(&asked, dfp_view_router(group->view)->id, &group->ports, weights);
    for (uint32_t i = 0; i < group->ports.count; i++) {
        if (!weighted)
            weights[i] = leads_there(&asked, i);
        total += weights[i];
    }
    return total;
}

uint32_t dfp_next_hops_weigh(const dfp_next_hops *group, uint32_t *weights)
{
    const uint32_t total = group->routing->memo ? weigh(group, weights) : 0;

    for (uint32_t i = 0; !total && i < group->ports.count; i++)
        weights[i] = 1;
    return total ? total : group->ports.count;
}

uint32_t dfp_next_hops_pick_live(const dfp_next_hops *group, uint64_t key)
{
    uint32_t weights[DFP_MAX_LANES], member = 0;
    const uint32_t total = weigh(group, weights);

    if (!total)
        return dfp_draw_below(&key, group->ports.count);
    for (uint32_t place = dfp_draw_below(&key, total); place >= weights[member]; member++)
        place -= weights[member];
    return member;
}
