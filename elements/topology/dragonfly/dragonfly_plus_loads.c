/* What each link of a Dragonfly+ carries under steady traffic, from sums over groups and not path by path. */
#include "core/memory.h"
#include "elements/topology/dragonfly/dragonfly_plus.h"

typedef struct {
    const dfp_dragonfly_plus *net;
    dfp_path_kind kind;
    dfp_demand *demand;
    double *loads;
    double *row;     /* By leaf of the network, or by group. */
    uint32_t leaves; /* In the network. */
} tally;

static double *port_load(const tally *sums, uint32_t group, uint32_t here, uint32_t port)
{
    const dfp_dragonfly_plus *net = sums->net;

    return &sums->loads[((size_t)group * net->group_routers + here) * net->router_ports + port];
}

static double *up_load(const tally *sums, uint32_t group, uint32_t leaf, uint32_t spine)
{
    return port_load(sums, group, leaf, sums->net->p + spine);
}

static double *spine_load(const tally *sums, uint32_t group, uint32_t spine, uint32_t port)
{
    return port_load(sums, group, sums->net->leaves + spine, port);
}

static double sum_of(const double *values, uint32_t count)
{
    double sum = 0;

    for (uint32_t i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

static void load_inside(const tally *sums, uint32_t group)
{
    const dfp_dragonfly_plus *net = sums->net;
    const uint32_t first = group * net->leaves * net->p;
    double *arriving = DFP_NEW(double, net->leaves);

    for (uint32_t from = 0; from < net->leaves; from++) {
        sums->demand->offers(sums->demand, first + from * net->p, net->p, (dfp_bins){first, net->p, net->leaves},
                             sums->row);
        sums->row[from] = 0;
        const double leaving = sum_of(sums->row, net->leaves);

        for (uint32_t to = 0; to < net->leaves; to++)
            arriving[to] += sums->row[to];
        for (uint32_t spine = 0; spine < net->spines; spine++)
            *up_load(sums, group, from, spine) += leaving / net->spines;
    }
    for (uint32_t spine = 0; spine < net->spines; spine++)
        for (uint32_t to = 0; to < net->leaves; to++)
            *spine_load(sums, group, spine, to) += arriving[to] / net->spines;
    free(arriving);
}

/* From a group's leaves up to its spines, and for detours over their first global link too. */
static void load_departures(const tally *sums, uint32_t group)
{
    const dfp_dragonfly_plus *net = sums->net;
    const uint32_t groups = net->top.groups, lanes = net->top.lanes;
    double *to_group = sums->row;

    for (uint32_t from = 0; from < net->leaves; from++) {
        sums->demand->offers(sums->demand, (group * net->leaves + from) * net->p, net->p,
                             (dfp_bins){0, net->leaves * net->p, groups}, to_group);
        to_group[group] = 0;
        const double leaving = sum_of(to_group, groups);

        for (uint32_t next = 0; next < groups; next++)
            for (uint32_t lane = 0; next != group && lane < lanes; lane++) {
                dfp_gateway out = dfp_dragonfly_plus_gateway(net, group, next, lane);
                double load = sums->kind == DFP_MINIMAL ? to_group[next] : (leaving - to_group[next]) / (groups - 2);

                *up_load(sums, group, from, out.router) += load / lanes;
                if (sums->kind != DFP_MINIMAL)
                    *spine_load(sums, group, out.router, out.port) += load / lanes;
            }
    }
}

/* Over a last global link and down, with a share of some traffic to each leaf there. Returns what the link carries. */
static double load_arrival(const tally *sums, uint32_t group, uint32_t last, uint32_t lane, const double *to_leaf,
                           double share)
{
    const dfp_dragonfly_plus *net = sums->net;
    const dfp_gateway out = dfp_dragonfly_plus_gateway(net, group, last, lane);
    double *down = spine_load(sums, last, dfp_dragonfly_plus_gateway(net, last, group, lane).router, 0);
    const double crossing = share * sum_of(to_leaf, net->leaves);

    for (uint32_t leaf = 0; leaf < net->leaves; leaf++)
        down[leaf] += share * to_leaf[leaf];
    *spine_load(sums, group, out.router, out.port) += crossing;
    return crossing;
}

/* Sets the row to what a group sends to each leaf outside it. */
static void find_offers(const tally *sums, uint32_t group)
{
    const dfp_dragonfly_plus *net = sums->net;
    const uint32_t endpoints = net->leaves * net->p;

    sums->demand->offers(sums->demand, group * endpoints, endpoints, (dfp_bins){0, net->p, sums->leaves}, sums->row);
    memset(sums->row + (size_t)group * net->leaves, 0, net->leaves * sizeof *sums->row);
}

static void load_minimal_arrivals(const tally *sums, uint32_t group)
{
    const dfp_dragonfly_plus *net = sums->net;

    find_offers(sums, group);
    for (uint32_t last = 0; last < net->top.groups; last++)
        for (uint32_t lane = 0; last != group && lane < net->top.lanes; lane++)
            load_arrival(sums, group, last, lane, sums->row + (size_t)last * net->leaves, 1.0 / net->top.lanes);
}

/* The detours in an intermediate group. */
typedef struct {
    double *entering;  /* By spine and destination leaf. */
    uint32_t *entries; /* By source group and lane: the spine whose sums hold its traffic, plus one; or zero. */
    double *pooled;    /* By leaf of one last group: what turns at this group's leaves. */
    double *down, *up; /* By spine: the same, over all last groups. */
} transit;

/* From one intermediate group to the next few links change their spine, so the sums are mended and not made anew. */
static void enter(const tally *sums, const transit *through, uint32_t via)
{
    const dfp_dragonfly_plus *net = sums->net;
    const double share = 1 / ((double)(net->top.groups - 2) * net->top.lanes);

    for (uint32_t source = 0; source < net->top.groups; source++)
        for (uint32_t lane = 0; lane < net->top.lanes; lane++) {
            uint32_t *held = &through->entries[source * net->top.lanes + lane];
            uint32_t entry = source == via ? 0 : dfp_dragonfly_plus_gateway(net, via, source, lane).router + 1U;

            if (entry == *held)
                continue;
            find_offers(sums, source);
            for (size_t leaf = 0; *held && leaf < sums->leaves; leaf++)
                through->entering[(size_t)(*held - 1) * sums->leaves + leaf] -= share * sums->row[leaf];
            for (size_t leaf = 0; entry && leaf < sums->leaves; leaf++)
                through->entering[(size_t)(entry - 1) * sums->leaves + leaf] += share * sums->row[leaf];
            *held = entry;
        }
}

static void load_second_legs(const tally *sums, const transit *through, uint32_t via, uint32_t last)
{
    const dfp_dragonfly_plus *net = sums->net;
    const uint32_t lanes = net->top.lanes;

    memset(through->pooled, 0, net->leaves * sizeof *through->pooled);
    for (uint32_t spine = 0; spine < net->spines; spine++) {
        const double *to_leaf = through->entering + (size_t)spine * sums->leaves + (size_t)last * net->leaves;
        dfp_lanes own =
            sums->kind == DFP_VIA_GROUP ? dfp_dragonfly_plus_lanes_at(net, via, last, spine) : (dfp_lanes){0};

        /* A drawn lane is folded onto the spine's own. */
        for (uint32_t i = 0; i < own.count; i++) {
            uint32_t draws = lanes / own.count + (i < lanes % own.count);

            load_arrival(sums, via, last, own.first + i, to_leaf, (double)draws / lanes);
        }
        for (uint32_t leaf = 0; !own.count && leaf < net->leaves; leaf++) {
            through->pooled[leaf] += to_leaf[leaf];
            through->down[spine] += to_leaf[leaf];
        }
    }
    for (uint32_t lane = 0; lane < lanes; lane++)
        through->up[dfp_dragonfly_plus_gateway(net, via, last, lane).router] +=
            load_arrival(sums, via, last, lane, through->pooled, 1.0 / lanes);
}

static void load_transits(const tally *sums)
{
    const dfp_dragonfly_plus *net = sums->net;
    const transit through = {DFP_NEW(double, (size_t)net->spines * sums->leaves),
                             DFP_NEW(uint32_t, (size_t)net->top.groups * net->top.lanes), DFP_NEW(double, net->leaves),
                             DFP_NEW(double, net->spines), DFP_NEW(double, net->spines)};

    for (uint32_t via = 0; via < net->top.groups; via++) {
        enter(sums, &through, via);
        for (uint32_t last = 0; last < net->top.groups; last++)
            if (last != via)
                load_second_legs(sums, &through, via, last);
        for (uint32_t spine = 0; spine < net->spines; spine++) {
            for (uint32_t leaf = 0; leaf < net->leaves; leaf++) {
                *spine_load(sums, via, spine, leaf) += through.down[spine] / net->leaves;
                *up_load(sums, via, leaf, spine) += through.up[spine] / net->leaves;
            }
            through.down[spine] = through.up[spine] = 0;
        }
    }
    free(through.entering);
    free(through.entries);
    free(through.pooled);
    free(through.down);
    free(through.up);
}

void dfp_dragonfly_plus_link_loads(const void *self, dfp_path_kind kind, dfp_demand *demand, double *loads)
{
    const dfp_dragonfly_plus *net = self;
    const uint32_t groups = net->top.groups, leaves = groups * net->leaves;
    tally sums = {net, groups > 2 ? kind : DFP_MINIMAL, demand, NULL, DFP_NEW(double, leaves), leaves};

    sums.loads = loads;
    for (uint32_t group = 0; group < groups; group++) {
        load_inside(&sums, group);
        load_departures(&sums, group);
        if (sums.kind == DFP_MINIMAL)
            load_minimal_arrivals(&sums, group);
    }
    if (sums.kind != DFP_MINIMAL)
        load_transits(&sums);
    free(sums.row);
}
