#include "components/network/split.h"

#include "components/node_type.h"
#include "components/qos/qos.h"

const dfp_routing *dfp_split_obstacle(const dfp_model *model)
{
    for (uint32_t i = 0; i < dfp_traffic_class_count(model); i++) {
        const dfp_model *own = dfp_model_of_class(model, i);

        if ((own->needs.state_bytes || own->needs.tick_ps) && !own->routing->allows_split)
            return own->routing;
    }
    return NULL;
}

/* The lowest and the highest router to which a NIC is cabled. */
typedef struct {
    uint32_t low, high;
} router_span;

static router_span routers_of(const dfp_model *model, uint32_t nic)
{
    router_span span = {UINT32_MAX, 0};

    for (uint32_t port = 0, ports = model->topology->ports(model->topology_self, nic); port < ports; port++) {
        const dfp_peer peer = model->topology->peer(model->topology_self, nic, port);

        if (peer.connected)
            span = (router_span){(uint32_t)dfp_min(span.low, peer.node), (uint32_t)dfp_max(span.high, peer.node)};
    }
    return span;
}

/* A cut must leave a first few of the group's NICs on one side, and the rest on the other. */
static void find_cuts(const dfp_model *model, dfp_extent group, bool *possible)
{
    uint32_t *lowest_from = DFP_NEW(uint32_t, group.nics + 1), first_free = group.first_router + 1;

    lowest_from[group.nics] = group.first_router + group.routers - 1;
    for (uint32_t i = group.nics; i--;)
        lowest_from[i] = (uint32_t)dfp_min(lowest_from[i + 1], routers_of(model, group.first_nic + i).low);
    for (uint32_t before = 0; before <= group.nics; before++) {
        if (before)
            first_free = (uint32_t)dfp_max(first_free, routers_of(model, group.first_nic + before - 1).high + 1);
        if ((int64_t)before * model->shape.endpoints_per_nic % model->node_types->nics == 0)
            for (uint32_t router = first_free; router <= lowest_from[before]; router++)
                possible[router] = true;
    }
    free(lowest_from);
}

bool *dfp_split_possible_cuts(const dfp_model *model)
{
    bool *possible = DFP_NEW(bool, model->shape.routers);

    for (uint32_t group = 0; !dfp_split_obstacle(model) && group < model->shape.units; group++)
        find_cuts(model, model->topology->extent(model->topology_self, group), possible);
    return possible;
}

uint32_t dfp_split_most_pieces(const dfp_model *model)
{
    const dfp_shape *shape = &model->shape;

    if (dfp_split_obstacle(model))
        return shape->units;
    /* Usually nothing ties two routers together, which saves a look at every NIC. */
    if (shape->nic_ports == 1 && shape->rails <= 1 && shape->endpoints_per_nic % model->node_types->nics == 0)
        return shape->routers;
    bool *possible = dfp_split_possible_cuts(model);
    uint32_t pieces = shape->units;

    for (uint32_t router = 0; router < shape->routers; router++)
        pieces += possible[router];
    free(possible);
    return pieces;
}

/* Takes the routers before `end`, and their NICs, off the front of `rest`. */
static dfp_extent take_front(const dfp_model *model, dfp_extent *rest, uint32_t end)
{
    dfp_extent front = {rest->first_router, end - rest->first_router, rest->first_nic, 0};

    while (front.nics < rest->nics && routers_of(model, front.first_nic + front.nics).low < end)
        front.nics++;
    *rest = (dfp_extent){end, rest->routers - front.routers, rest->first_nic + front.nics, rest->nics - front.nics};
    return front;
}

/* The least delay of a link from a piece to a later router. Wiring is symmetric, so that covers each cut link. */
static int64_t least_onward_ps(const dfp_model *model, dfp_extent piece)
{
    const uint32_t end = piece.first_router + piece.routers;
    int64_t least_ps = DFP_NEVER;

    for (uint32_t router = piece.first_router; router < end; router++)
        for (uint32_t port = 0, ports = model->topology->ports(model->topology_self, router); port < ports; port++) {
            const dfp_peer peer = model->topology->peer(model->topology_self, router, port);

            if (!peer.connected || peer.node < end || peer.node >= model->shape.routers)
                continue;
            const dfp_link_class *link = &model->classes[dfp_port_link_type(model, router, port)];

            least_ps = dfp_min(least_ps, dfp_min(link->flight_ps[0], link->credit_ps));
        }
    return least_ps;
}

/* Windows end at each multiple of their own length, of the lookahead and of the routing's tick. This counts those of
 * the last two that the first does not bring, as if they never fell together. */
static double windows_per_ps(const dfp_model *model, int64_t window_ps)
{
    const int64_t periods_ps[] = {model->lookahead_ps, model->needs.tick_ps};
    double rate = 1 / (double)window_ps;

    for (size_t i = 0; i < DFP_COUNT(periods_ps); i++)
        if (periods_ps[i] % window_ps)
            rate += 1 / (double)periods_ps[i];
    return rate;
}

/* A shorter window that divides one of those periods may make fewer windows in all. */
static int64_t best_window_ps(const dfp_model *model, int64_t longest_ps)
{
    const int64_t periods_ps[] = {model->lookahead_ps, model->needs.tick_ps};
    int64_t best_ps = longest_ps;

    for (size_t i = 0; i < DFP_COUNT(periods_ps) && periods_ps[i]; i++) {
        const int64_t part_ps = periods_ps[i] / ((periods_ps[i] + longest_ps - 1) / longest_ps);

        if (windows_per_ps(model, part_ps) < windows_per_ps(model, best_ps))
            best_ps = part_ps;
    }
    return best_ps;
}

dfp_split dfp_split_at(const dfp_model *model, const bool *cuts)
{
    dfp_split split = {.window_ps = model->lookahead_ps};
    int64_t least_ps = model->job_count ? model->envelope_ps : model->lookahead_ps;

    for (uint32_t group = 0; group < model->shape.units; group++) {
        dfp_extent rest = model->topology->extent(model->topology_self, group);

        for (uint32_t router = rest.first_router + 1; cuts && router < rest.first_router + rest.routers; router++)
            if (cuts[router]) {
                const dfp_extent front = take_front(model, &rest, router);

                *DFP_PUSH(split.pieces) = (dfp_piece){front, group};
                least_ps = dfp_min(least_ps, least_onward_ps(model, front));
            }
        *DFP_PUSH(split.pieces) = (dfp_piece){rest, group};
    }
    if (!dfp_split_is_whole(&split, model))
        split.window_ps = best_window_ps(model, least_ps);
    return split;
}

void dfp_split_free(dfp_split *split)
{
    free(split->pieces.items);
    *split = (dfp_split){0};
}

double dfp_split_windows_per_ps(const dfp_split *split, const dfp_model *model)
{
    return dfp_split_is_whole(split, model) ? 1 / (double)model->lookahead_ps : windows_per_ps(model, split->window_ps);
}
