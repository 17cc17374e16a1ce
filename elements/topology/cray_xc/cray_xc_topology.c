/* The Cray XC as a topology: its keys, nodes and ports, its bisection, and a small one of the same shape. */
#include "elements/topology/cray_xc/cray_xc.h"

#include "core/memory.h"

#define SIZE(name, field, most, doc)                                                                                   \
    {                                                                                                                  \
        name, DFP_INTEGER, offsetof(dfp_cray_xc, given.field), "auto", doc, .min = "1", .max = (most), .word = "auto"  \
    }

static const dfp_param params[] = {
    SIZE("groups", groups, NULL,
         "With auto: the wiring file's, or the most that can be joined, which is 241 XC groups."),
    SIZE("links_per_group_pair", lanes, NULL,
         "Blue links, in whole cables. With auto: the wiring file's, or as many as fit."),
    DFP_WIRING_PARAMS(offsetof(dfp_cray_xc, given.wiring)),
    SIZE("chassis_per_group", chassis, "1024", "With auto: the wiring file's, or 6."),
    SIZE("last_group_chassis", last_chassis, "1024",
         "Fewer chassis in the last group, for a machine that is built in phases. With auto: chassis_per_group."),
    SIZE("routers_per_chassis", columns, "1024", "With auto: the wiring file's, or 16."),
    SIZE("green_links_per_peer", green_links, "64",
         "Between two routers of a chassis. With auto: the wiring file's, or 1."),
    SIZE("black_links_per_peer", black_links, "64",
         "Between the routers in the same slot of two chassis. With auto: the wiring file's, or 3."),
    SIZE("blue_ports_per_router", blue_ports, "64", "For links to other groups. With auto: the wiring file's, or 10."),
    SIZE("links_per_cable", cable_links, "64", "Blue links are laid this many at a time. With auto: 4."),
    SIZE("nics_per_router", nics, "64", "Each stands for an Aries NIC pair. With auto: the wiring file's, or 2."),
    {"endpoints_per_nic", DFP_INTEGER, offsetof(dfp_cray_xc, given.nic_endpoints), "2",
     "The nodes that share a NIC's ports.", .min = "1", .max = "64"},
    {"ports_per_nic", DFP_INTEGER, offsetof(dfp_cray_xc, given.nic_ports), "4",
     "Host links between a NIC and its router: the processor tiles.", .min = "1", .max = "64"},
    {0},
};

/* Finds how many numbers it takes to pick evenly among each kind of parallel ports. */
static bool find_spread(dfp_cray_xc *net, dfp_error *error)
{
    for (uint32_t i = 0; i < DFP_XC_MAX_SPREAD; i++) {
        net->picks[i].green = (uint8_t)(i % net->green_links);
        net->picks[i].black = (uint8_t)(i % net->black_links);
        net->picks[i].tile = (uint8_t)(i % net->nic_ports);
        net->spread = i + 1;
        if (net->spread % net->green_links + net->spread % net->black_links + net->spread % net->nic_ports == 0)
            return true;
    }
    return DFP_REFUSE(error, "topology",
                      "packets cannot be spread evenly over %u green links, %u black links and %u NIC ports: these "
                      "must have a common multiple of at most %d",
                      net->green_links, net->black_links, net->nic_ports, DFP_XC_MAX_SPREAD);
}

static void list_group_starts(dfp_cray_xc *net)
{
    net->group_starts = DFP_NEW(uint32_t, net->groups + 1);
    for (uint32_t group = 0; group < net->groups; group++)
        net->group_starts[group + 1] =
            net->group_starts[group] + dfp_xc_routers_in(net, group) * net->nics * net->nic_endpoints;
}

static bool prepare(void *self, dfp_shape *shape, dfp_text *notices, dfp_error *error)
{
    dfp_cray_xc *net = self;

    if (!dfp_xc_wire(net, notices, error) || !find_spread(net, error))
        return false;
    const uint32_t routers = net->routers, nics = routers * net->nics;
    const uint64_t idle_black_ports =
        (uint64_t)net->last_routers * (net->chassis - net->last_chassis) * net->black_links;

    if (net->last_chassis < net->chassis)
        list_group_starts(net);
    *shape = (dfp_shape){
        .endpoints = nics * net->nic_endpoints,
        .routers = routers,
        .nics = nics,
        .groups = net->groups,
        .units = net->groups,
        .endpoints_per_nic = net->nic_endpoints,
        .endpoints_per_router = net->nics * net->nic_endpoints,
        .router_ports = net->first_blue_port + net->blue_ports,
        .nic_ports = net->nic_ports,
        .unit_nodes = net->group_routers * (net->nics + 1),
        .links = {2 * (uint64_t)nics * net->nic_ports,
                  (uint64_t)routers * (net->first_black_port - net->first_green_port),
                  (uint64_t)routers * (net->first_blue_port - net->first_black_port) - idle_black_ports,
                  net->first_link[(size_t)net->groups * net->groups]},
        .inner_classes = 1U << DFP_HOST_CLASS | (net->columns > 1 ? 1U << DFP_XC_GREEN_CLASS : 0) |
                         (net->chassis > 1 ? 1U << DFP_XC_BLACK_CLASS : 0),
        .crossing_classes = net->groups > 1 ? 1U << DFP_XC_BLUE_CLASS : 0,
        .dead_cables = net->dead_count,
        .group_starts = net->group_starts,
    };
    return true;
}

static void release(void *self)
{
    dfp_cray_xc *net = self;

    free(net->ends);
    free(net->places);
    free(net->sites);
    free(net->links);
    free(net->first_link);
    free(net->dead);
    free(net->names);
    free(net->group_starts);
}

static dfp_router_port dead_cable(const void *self, uint32_t index)
{
    return ((const dfp_cray_xc *)self)->dead[index];
}

static const char *node_name(const void *self, uint32_t node)
{
    const dfp_cray_xc *net = self;

    return net->names && node < net->routers ? net->names[node].chars : NULL;
}

static dfp_extent extent(const void *self, uint32_t unit)
{
    const dfp_cray_xc *net = self;
    const uint32_t first = unit * net->group_routers, routers = dfp_xc_routers_in(net, unit);

    return (dfp_extent){first, routers, net->routers + first * net->nics, routers * net->nics};
}

static uint32_t ports(const void *self, uint32_t node)
{
    const dfp_cray_xc *net = self;

    return node < net->routers ? net->first_blue_port + net->blue_ports : net->nic_ports;
}

/* Along a chassis or a column: moves `position` to where a port leads, and returns the port that leads back. */
static uint32_t step_along(uint32_t *position, uint32_t port, uint32_t first_port, uint32_t parallel)
{
    uint32_t from = *position, peer = (port - first_port) / parallel;

    *position = peer + (peer >= from);
    return first_port + (from - (from > *position)) * parallel + (port - first_port) % parallel;
}

static dfp_peer peer(const void *self, uint32_t node, uint32_t port)
{
    const dfp_cray_xc *net = self;
    const uint32_t routers = net->routers;

    if (node >= routers) {
        uint32_t endpoint = (node - routers) * net->nic_endpoints, router = dfp_xc_router_of(net, endpoint);

        return (dfp_peer){true, DFP_HOST_CLASS, (uint16_t)(dfp_xc_tiles(net, endpoint).first + port), router,
                          dfp_xc_group_of(net, router)};
    }
    const uint8_t link_class = (uint8_t)dfp_xc_class_of(net, port);
    dfp_xc_place place = dfp_xc_place_of(net, node);

    if (link_class == DFP_HOST_CLASS)
        return (dfp_peer){true, link_class, (uint16_t)(port % net->nic_ports),
                          routers + node * net->nics + port / net->nic_ports, place.group};
    if (link_class == DFP_XC_BLUE_CLASS) {
        dfp_xc_end end = dfp_xc_blue_ends(net, node)[port - net->first_blue_port];

        return end.port ? (dfp_peer){true, link_class, end.port, end.group * net->group_routers + end.router, end.group}
                        : (dfp_peer){.connected = false};
    }
    uint32_t back = link_class == DFP_XC_GREEN_CLASS
                        ? step_along(&place.column, port, net->first_green_port, net->green_links)
                        : step_along(&place.chassis, port, net->first_black_port, net->black_links);
    if (place.chassis >= dfp_xc_chassis_in(net, place.group))
        return (dfp_peer){.connected = false};
    return (dfp_peer){true, link_class, (uint16_t)back, dfp_xc_router_at(net, place), place.group};
}

/* The first half of the routers is the first groups, or the first half of every group. A group that is cut gives up its
 * routers chassis by chassis, or column by column. A partial group may be cut in place of a full one. */
typedef struct {
    bool through_groups, by_columns, through_last;
} halving;

/* How many of a group's routers are in the first half. */
static uint32_t share_of(const dfp_cray_xc *net, halving cut, uint32_t group)
{
    const int64_t size = dfp_xc_routers_in(net, group), first = (int64_t)group * net->group_routers;

    if (cut.through_groups)
        return (uint32_t)((first + size) / 2 - first / 2);
    const int64_t half = net->routers / 2;
    const int64_t from_last = cut.through_last ? dfp_min(half % net->group_routers, net->last_routers) : 0;

    if (cut.through_last && group + 1 == net->groups)
        return (uint32_t)from_last;
    return (uint32_t)dfp_min(dfp_max(half - from_last - first, 0), size);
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
    const uint32_t routers = net->routers;
    bool *is_first = DFP_NEW(bool, routers);
    uint64_t blue_links = 0;
    double local = 0;

    for (uint32_t group = 0; group < net->groups; group++) {
        const uint32_t share = share_of(net, cut, group), chassis = dfp_xc_chassis_in(net, group);

        local += cut.by_columns ? cut_grid(share, net->columns, chassis, black, green)
                                : cut_grid(share, chassis, net->columns, green, black);
        for (uint32_t i = 0; i < share; i++)
            is_first[group * net->group_routers + (cut.by_columns ? i % chassis * net->columns + i / chassis : i)] =
                true;
    }
    for (uint32_t router = 0; router < routers; router++)
        for (uint32_t i = 0; is_first[router] && i < net->blue_ports; i++) {
            dfp_xc_end end = dfp_xc_blue_ends(net, router)[i];

            blue_links += end.port && !is_first[end.group * net->group_routers + end.router];
        }
    free(is_first);
    return local + weights[DFP_XC_BLUE_CLASS] * (double)blue_links;
}

static double bisection(const void *self, const double *weights)
{
    static const halving cuts[] = {{false, false}, {false, true},        {true, false},
                                   {true, true},   {false, false, true}, {false, true, true}};
    const dfp_cray_xc *net = self;
    double least = 0;

    for (size_t i = 0; i < DFP_COUNT(cuts); i++) {
        if (cuts[i].through_last && net->last_chassis == net->chassis)
            continue;
        double weight = weigh(net, cuts[i], weights);

        if (i == 0 || weight < least)
            least = weight;
    }
    return least;
}

/* A grid of 2 by 3, or a line of 4, has every turn and a choice of detours inside a group; four groups give a choice
 * between them. What is parallel stays so. A partial group stays partial, and keeps black links if it has any. */
static void shrink(const void *self, void *smaller)
{
    enum { LINE = 4, CHASSIS = 2, COLUMNS = 3, GROUPS = 4, PARALLEL = 2 };
    const dfp_cray_xc *net = self;
    const bool is_partial = net->last_chassis < net->chassis;
    dfp_cray_xc *small = smaller;

    small->given.wiring = (dfp_wiring_keys){.record_bytes = DFP_UNSET, .group_size = DFP_UNSET};
    small->given.groups = dfp_min(net->groups, GROUPS);
    small->given.chassis =
        dfp_min(net->chassis, (net->columns > 1 ? CHASSIS : LINE) + (is_partial && net->last_chassis > 1));
    small->given.last_chassis = dfp_min(net->last_chassis, small->given.chassis - is_partial);
    small->given.columns = dfp_min(net->columns, net->chassis > 1 ? COLUMNS : LINE);
    small->given.lanes = dfp_min(net->most_lanes, PARALLEL);
    small->given.green_links = dfp_min(net->green_links, PARALLEL);
    small->given.black_links = dfp_min(net->black_links, PARALLEL);
    small->given.cable_links = small->given.nics = small->given.nic_endpoints = small->given.nic_ports = 1;

    int64_t links = (small->given.groups - 1) * small->given.lanes,
            routers = small->given.last_chassis * small->given.columns;
    small->given.blue_ports = dfp_max((links + routers - 1) / routers, 1);
}

/* The raw rates of Alverson et al.: three lanes of 14 Gb/s on copper and of 12.5 Gb/s on fibre, and a 48-bit flit a
 * cycle at 875 MHz on a tile. Between routers, one flit in ten is framing. */
static const char *const link_classes[] = {"host", "green", "black", "blue", NULL};
static const dfp_preset tile_presets[] = {{"bandwidth", "5.25GB/s"}, {0}};
static const dfp_preset copper_presets[] = {{"bandwidth", "5.25GB/s"}, {"efficiency", "90%"}, {0}};
static const dfp_preset fibre_presets[] = {
    {"bandwidth", "4.6875GB/s"}, {"efficiency", "90%"}, {"latency", "100ns"}, {0}};
static const dfp_preset *const link_presets[] = {tile_presets, copper_presets, copper_presets, fibre_presets};

const dfp_topology dfp_topology_cray_xc = {
    .element = {"topology", "cray_xc", "A Dragonfly whose groups are grids of chassis and slots, as in the Cray XC.",
                params, sizeof(dfp_cray_xc), .release = release},
    .link_classes = link_classes,
    .link_presets = link_presets,
    .prepare = prepare,
    .extent = extent,
    .ports = ports,
    .peer = peer,
    .vc_classes = dfp_xc_vc_classes,
    .longest = dfp_xc_longest,
    .path = dfp_xc_path,
    .follow = dfp_xc_follow,
    .hops = dfp_xc_hops,
    .bisection = bisection,
    .shrink = shrink,
    .link_loads = dfp_xc_link_loads,
    .dead_cable = dead_cable,
    .node_name = node_name,
    .next_hops = dfp_xc_next_hops,
};
