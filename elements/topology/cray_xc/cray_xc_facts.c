/* A Cray XC's bisection, and a small one of the same shape. */
#include "core/memory.h"
#include "elements/topology/cray_xc/cray_xc.h"

/* The first half of the routers is the first groups, or the first half of every group. A group that is cut gives up its
 * routers chassis by chassis, or column by column. */
typedef struct {
    bool through_groups, by_columns;
} halving;

/* How many of a group's routers are in the first half. */
static uint32_t share_of(const dfp_cray_xc *net, halving cut, uint32_t group)
{
    const int64_t size = net->group_routers;

    if (cut.through_groups)
        return (uint32_t)(size + group % 2) / 2;
    return (uint32_t)dfp_min(dfp_max(net->groups * size / 2 - group * size, 0), size);
}

/* The weight between the first `taken` routers of a grid, counted line by line, and its others. */
static double cut_grid(uint32_t taken, uint32_t lines, uint32_t length, double along, double across)
{
    const uint32_t whole = taken / length, rest = taken % length;
    const double left = lines - whole;

    return along * rest * (length - rest) +
           across * (rest * (whole + 1.0) * (left - 1) + (double)(length - rest) * whole * left);
}

static double weigh(const dfp_cray_xc *net, halving cut, const double *weights)
{
    const double green = weights[DFP_XC_GREEN_CLASS] * net->green_links;
    const double black = weights[DFP_XC_BLACK_CLASS] * net->black_links;
    const uint32_t routers = net->groups * net->group_routers;
    bool *is_first = DFP_NEW(bool, routers);
    uint64_t blue_links = 0;
    double local = 0;

    for (uint32_t group = 0; group < net->groups; group++) {
        uint32_t share = share_of(net, cut, group);

        local += cut.by_columns ? cut_grid(share, net->columns, net->chassis, black, green)
                                : cut_grid(share, net->chassis, net->columns, green, black);
        for (uint32_t i = 0; i < share; i++)
            is_first[group * net->group_routers +
                     (cut.by_columns ? i % net->chassis * net->columns + i / net->chassis : i)] = true;
    }
    for (uint32_t router = 0; router < routers; router++)
        for (uint32_t i = 0; is_first[router] && i < net->blue_ports; i++) {
            dfp_xc_end end = dfp_xc_blue_ends(net, router)[i];

            blue_links += end.port && !is_first[end.group * net->group_routers + end.router];
        }
    free(is_first);
    return local + weights[DFP_XC_BLUE_CLASS] * (double)blue_links;
}

double dfp_xc_bisection(const void *self, const double *weights)
{
    static const halving cuts[] = {{false, false}, {false, true}, {true, false}, {true, true}};
    double least = 0;

    for (size_t i = 0; i < DFP_COUNT(cuts); i++) {
        double weight = weigh(self, cuts[i], weights);

        if (i == 0 || weight < least)
            least = weight;
    }
    return least;
}

/* A grid of 2 by 3, or a line of 4, has every turn and a choice of detours inside a group; four groups give a choice
 * between them. What is parallel stays so. */
void dfp_xc_shrink(const void *self, void *smaller)
{
    enum { LINE = 4, CHASSIS = 2, COLUMNS = 3, GROUPS = 4, PARALLEL = 2 };
    const dfp_cray_xc *net = self;
    dfp_cray_xc *small = smaller;

    small->given.wiring = (dfp_wiring_keys){.record_bytes = DFP_UNSET, .group_size = DFP_UNSET};
    small->given.groups = dfp_min(net->groups, GROUPS);
    small->given.chassis = dfp_min(net->chassis, net->columns > 1 ? CHASSIS : LINE);
    small->given.columns = dfp_min(net->columns, net->chassis > 1 ? COLUMNS : LINE);
    small->given.lanes = dfp_min(net->most_lanes, PARALLEL);
    small->given.green_links = dfp_min(net->green_links, PARALLEL);
    small->given.black_links = dfp_min(net->black_links, PARALLEL);
    small->given.cable_links = small->given.nics = small->given.nic_endpoints = small->given.nic_ports = 1;

    int64_t links = (small->given.groups - 1) * small->given.lanes,
            routers = small->given.chassis * small->given.columns;
    small->given.blue_ports = dfp_max((links + routers - 1) / routers, 1);
}
