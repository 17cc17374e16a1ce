/* The exact load on every link of a Dragonfly under oblivious routing, in time proportional to routers times groups.
 *
 * A leg's local link before the global one depends only on the source router and the next group, and the one after it
 * only on the previous group and the destination router. So no pair of routers in different groups need be looked at.
 */
#include "core/memory.h"
#include "elements/topology/dragonfly/dragonfly.h"

typedef struct {
    const dfp_dragonfly *net;
    dfp_path_kind kind; /* Of the paths between groups. */
    dfp_demand *demand;
    double *loads;
    double *row;      /* Scratch, by router. */
    double *received; /* By router: all that comes from other groups. */
    double *between;  /* By source group and destination group. */
} tally;

static double *port_load(const tally *sums, uint32_t group, uint32_t router, uint32_t port)
{
    const dfp_dragonfly *net = sums->net;

    return &sums->loads[(size_t)(group * net->a + router) * (net->first_global_port + net->h) + port];
}

static void add_local(const tally *sums, uint32_t group, uint32_t from, uint32_t to, double load)
{
    if (from != to)
        *port_load(sums, group, from, dfp_dragonfly_local_port(sums->net, from, to)) += load;
}

static void find_offers(const tally *sums, uint32_t first_router, uint32_t routers, dfp_bins bins)
{
    sums->demand->offers(sums->demand, first_router * sums->net->p, routers * sums->net->p, bins, sums->row);
}

static double sum_of(const double *values, uint32_t count)
{
    double sum = 0;

    for (uint32_t i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

/* Traffic that stays in its group. It is taken off `received`, which starts as everything. */
static void load_inside(const tally *sums, uint32_t group, bool detours)
{
    const dfp_dragonfly *net = sums->net;
    double *to_router = sums->row, *arriving = DFP_NEW(double, net->a);

    for (uint32_t from = 0; from < net->a; from++) {
        find_offers(sums, group * net->a + from, 1, (dfp_bins){group * net->a * net->p, net->p, net->a});
        double leaving = sum_of(to_router, net->a) - to_router[from];

        for (uint32_t to = 0; to < net->a; to++) {
            /* A link is on the detours from its start to all others, and on those from all others to its end. */
            add_local(sums, group, from, to, detours ? (leaving - 2 * to_router[to]) / (net->a - 2) : to_router[to]);
            arriving[to] += to == from ? 0 : to_router[to];
            sums->received[group * net->a + to] -= to_router[to];
        }
    }
    for (uint32_t from = 0; detours && from < net->a; from++)
        for (uint32_t to = 0; to < net->a; to++)
            add_local(sums, group, from, to, arriving[to] / (net->a - 2));
    free(arriving);
}

/* Of a router's traffic with other groups, what one lane to or from a certain group carries. */
static double lane_load(const tally *sums, double with_that_group, double with_all)
{
    const dfp_dragonfly *net = sums->net;

    return sums->kind == DFP_MINIMAL ? with_that_group / net->lanes
                                     : (with_all - with_that_group) / ((double)(net->groups - 2) * net->lanes);
}

/* From the sources of a group over their first global link, and on to an intermediate router if there is one. */
static void load_first_legs(const tally *sums, uint32_t group)
{
    const dfp_dragonfly *net = sums->net;
    double *to_group = sums->row, *between = sums->between + (size_t)group * net->groups;

    for (uint32_t from = 0; from < net->a; from++) {
        find_offers(sums, group * net->a + from, 1, (dfp_bins){0, net->a * net->p, net->groups});
        to_group[group] = 0;
        double leaving = sum_of(to_group, net->groups);

        for (uint32_t next = 0; next < net->groups; next++) {
            between[next] += to_group[next];
            for (uint32_t lane = 0; next != group && lane < net->lanes; lane++)
                add_local(sums, group, from, dfp_dragonfly_gateway(net, group, next, lane).router,
                          lane_load(sums, to_group[next], leaving));
        }
    }
    double leaving = sum_of(between, net->groups);
    for (uint32_t next = 0; next < net->groups; next++)
        for (uint32_t lane = 0; next != group && lane < net->lanes; lane++) {
            dfp_gateway out = dfp_dragonfly_gateway(net, group, next, lane);
            double load = lane_load(sums, between[next], leaving);

            *port_load(sums, group, out.router, out.port) += load;
            for (uint32_t via = 0; sums->kind == DFP_VIA_ROUTER && via < net->a; via++)
                add_local(sums, next, dfp_dragonfly_gateway(net, next, group, lane).router, via, load / net->a);
        }
}

/* From a group to the destinations in all others; for detours, from the intermediate router on. */
static void load_last_legs(const tally *sums, uint32_t group)
{
    const dfp_dragonfly *net = sums->net;

    find_offers(sums, group * net->a, net->a, (dfp_bins){0, net->p, net->groups * net->a});
    for (uint32_t last = 0; last < net->groups; last++)
        for (uint32_t lane = 0; last != group && lane < net->lanes; lane++) {
            dfp_gateway out = dfp_dragonfly_gateway(net, group, last, lane);
            uint32_t entry = dfp_dragonfly_gateway(net, last, group, lane).router;
            double crossing = 0;

            for (uint32_t to = 0; to < net->a; to++) {
                double load = lane_load(sums, sums->row[last * net->a + to], sums->received[last * net->a + to]);

                add_local(sums, last, entry, to, load);
                crossing += load;
            }
            if (sums->kind != DFP_MINIMAL)
                *port_load(sums, group, out.router, out.port) += crossing;
            for (uint32_t via = 0; sums->kind == DFP_VIA_ROUTER && via < net->a; via++)
                add_local(sums, group, via, out.router, crossing / net->a);
        }
}

/* Adds `sign` times a source group's traffic to what enters at a router. Router `a` stands for none. */
static void move_entry(const tally *sums, double *entering, uint32_t router, uint32_t source, double sign)
{
    size_t groups = sums->net->groups;

    for (size_t last = 0; router < sums->net->a && last < groups; last++)
        entering[router * groups + last] += sign * sums->between[source * groups + last];
}

/* The one local link inside an intermediate group. From one such group to the next few links change their router, so
 * the sums by entry router are mended rather than made anew. */
static void load_transits(const tally *sums)
{
    const dfp_dragonfly *net = sums->net;
    const double share = 1 / ((double)(net->groups - 2) * net->lanes * net->lanes);
    double *entering = DFP_NEW(double, (size_t)net->a * net->groups); /* By entry router and destination group. */
    uint32_t *entries = DFP_NEW(uint32_t, (size_t)net->groups * net->lanes);

    for (uint32_t link = 0; link < net->groups * net->lanes; link++)
        entries[link] = net->a;
    for (uint32_t via = 0; via < net->groups; via++) {
        for (uint32_t link = 0; link < net->groups * net->lanes; link++) {
            uint32_t source = link % net->groups;
            uint32_t entry =
                source == via ? net->a : dfp_dragonfly_gateway(net, via, source, link / net->groups).router;

            if (entry == entries[link])
                continue;
            move_entry(sums, entering, entries[link], source, -1);
            move_entry(sums, entering, entry, source, 1);
            entries[link] = entry;
        }
        for (uint32_t entry = 0; entry < net->a; entry++)
            for (uint32_t last = 0; last < net->groups; last++)
                for (uint32_t lane = 0; last != via && lane < net->lanes; lane++)
                    add_local(sums, via, entry, dfp_dragonfly_gateway(net, via, last, lane).router,
                              share * entering[(size_t)entry * net->groups + last]);
    }
    free(entering);
    free(entries);
}

void dfp_dragonfly_link_loads(const void *self, dfp_path_kind kind, dfp_demand *demand, double *loads)
{
    const dfp_dragonfly *net = self;
    const uint32_t routers = net->groups * net->a;
    tally sums = {
        .net = net,
        .kind = net->groups > 2 ? kind : DFP_MINIMAL,
        .demand = demand,
        .row = DFP_NEW(double, routers),
        .received = DFP_NEW(double, routers),
        .between = DFP_NEW(double, (size_t)net->groups * net->groups),
    };

    sums.loads = loads;
    demand->offers(demand, 0, routers * net->p, (dfp_bins){0, net->p, routers}, sums.received);
    for (uint32_t group = 0; group < net->groups; group++)
        load_inside(&sums, group, kind != DFP_MINIMAL && net->a > 2);
    for (uint32_t group = 0; group < net->groups; group++) {
        load_first_legs(&sums, group);
        load_last_legs(&sums, group);
    }
    if (sums.kind == DFP_VIA_GROUP)
        load_transits(&sums);
    free(sums.row);
    free(sums.received);
    free(sums.between);
}
