/* A Cray XC's sizes and blue links, from its keys or from a wiring file. */
#include "elements/topology/cray_xc/cray_xc.h"
#include "core/memory.h"

enum { XC_CHASSIS = 6, XC_COLUMNS = 16, XC_GREEN = 1, XC_BLACK = 3, XC_BLUE = 10, XC_CABLE = 4, XC_NICS = 2 };
enum { MAX_PORTS = 1 << 14, MAX_GROUP_ROUTERS = 1024 };

/* A file that does not say has zero. */
static bool settle(const char *key, int64_t given, uint32_t in_file, uint32_t usual, uint32_t *size, dfp_error *error)
{
    *size = in_file ? in_file : (uint32_t)dfp_given_or(given, usual);
    return dfp_given_or(given, *size) == *size ||
           DFP_REFUSE(error, key, "the wiring file has %u, not %lld", in_file, (long long)given);
}

static void drop_unless_needed(const char *key, int64_t given, uint32_t peers, uint32_t *links, dfp_text *notices)
{
    if (peers)
        return;
    *links = 1;
    if (given != DFP_UNSET)
        dfp_notice(notices, "%s: has no effect, since no router has such a peer", key);
}

static bool settle_group(dfp_cray_xc *net, const dfp_wiring *file, dfp_text *notices, dfp_error *error)
{
    static const char green_key[] = "topology.green_links_per_peer", black_key[] = "topology.black_links_per_peer";

    net->nic_endpoints = (uint32_t)net->given.nic_endpoints;
    net->nic_ports = (uint32_t)net->given.nic_ports;
    if (file->endpoints_per_router % net->nic_endpoints)
        return DFP_REFUSE(error, "topology.endpoints_per_nic", "must divide the wiring file's %u endpoints a router",
                          file->endpoints_per_router);
    if (!settle("topology.chassis_per_group", net->given.chassis, file->chassis_per_group, XC_CHASSIS, &net->chassis,
                error) ||
        !settle("topology.routers_per_chassis", net->given.columns, file->routers_per_chassis, XC_COLUMNS,
                &net->columns, error) ||
        !settle(green_key, net->given.green_links, file->green_links, XC_GREEN, &net->green_links, error) ||
        !settle(black_key, net->given.black_links, file->black_links, XC_BLACK, &net->black_links, error) ||
        !settle("topology.blue_ports_per_router", net->given.blue_ports, file->blue_ports, XC_BLUE, &net->blue_ports,
                error) ||
        !settle("topology.nics_per_router", net->given.nics, file->endpoints_per_router / net->nic_endpoints, XC_NICS,
                &net->nics, error))
        return false;
    drop_unless_needed(green_key, net->given.green_links, net->columns - 1, &net->green_links, notices);
    drop_unless_needed(black_key, net->given.black_links, net->chassis - 1, &net->black_links, notices);
    return true;
}

static bool settle_last_group(dfp_cray_xc *net, const dfp_wiring *file, dfp_error *error)
{
    static const char key[] = "topology.last_group_chassis";
    const int64_t chassis = net->given.last_chassis > 0 ? net->given.last_chassis : net->chassis;

    if (chassis > net->chassis)
        return DFP_REFUSE(error, key, "a group has %u chassis, so the last cannot have %lld", net->chassis,
                          (long long)chassis);
    if (chassis < net->chassis && file->groups)
        return DFP_REFUSE(error, key, "the wiring file's groups all have %u chassis, not %lld", net->chassis,
                          (long long)chassis);
    net->last_chassis = (uint32_t)chassis;
    net->last_routers = net->last_chassis * net->columns;
    return true;
}

static bool is_within(uint64_t count, uint32_t limit, const char *what, dfp_error *error)
{
    return count <= limit || DFP_REFUSE(error, "topology", "%llu %s are too many to index; the limit is %u",
                                        (unsigned long long)count, what, limit);
}

static bool number_ports(dfp_cray_xc *net, dfp_error *error)
{
    uint64_t green = (uint64_t)net->nics * net->nic_ports;
    uint64_t black = green + (uint64_t)(net->columns - 1) * net->green_links;
    uint64_t blue = black + (uint64_t)(net->chassis - 1) * net->black_links;

    if (!is_within((uint64_t)net->chassis * net->columns, MAX_GROUP_ROUTERS, "routers in a group", error) ||
        !is_within(net->blue_ports, DFP_XC_MAX_BLUE_PORTS, "blue ports on a router", error) ||
        !is_within(blue + net->blue_ports, MAX_PORTS, "ports on a router", error))
        return false;
    net->first_green_port = (uint32_t)green;
    net->first_black_port = (uint32_t)black;
    net->first_blue_port = (uint32_t)blue;
    net->group_routers = net->chassis * net->columns;
    net->by_group_routers = dfp_divider_of(net->group_routers);
    net->by_router_endpoints = dfp_divider_of(net->nics * net->nic_endpoints);
    net->by_nic_endpoints = dfp_divider_of(net->nic_endpoints);
    return true;
}

static bool make_room(dfp_cray_xc *net, dfp_error *error)
{
    uint64_t routers = (uint64_t)(net->groups - 1) * net->group_routers + net->last_routers;

    if (!is_within(routers, DFP_XC_VIA_ROUTER, "routers", error) ||
        !is_within(routers * (net->nics * net->nic_endpoints + 1), DFP_MAX_NODES, "endpoints and routers", error))
        return false;
    net->routers = (uint32_t)routers;
    net->ends = DFP_NEW(dfp_xc_end, routers * net->blue_ports);
    net->sites = DFP_NEW(dfp_xc_site, routers);
    net->places = DFP_NEW(dfp_xc_place, routers);
    for (uint32_t router = 0; router < routers; router++)
        net->places[router] = (dfp_xc_place){router / net->group_routers, router % net->group_routers / net->columns,
                                             router % net->columns};
    return true;
}

/* Takes a router's first free blue port, and returns its position among them. */
static uint32_t free_port(const dfp_cray_xc *net, uint32_t router)
{
    uint32_t i = 0;

    while (i < net->blue_ports && dfp_xc_blue_ends(net, router)[i].port)
        i++;
    if (i == net->blue_ports)
        dfp_panic("router %u has no free blue port", router);
    return i;
}

static void connect_routers(dfp_cray_xc *net, uint32_t one, uint32_t other)
{
    const uint32_t routers[] = {one, other}, ports[] = {free_port(net, one), free_port(net, other)};

    for (int near = 0; near < 2; near++) {
        uint32_t far = routers[!near], group = dfp_xc_group_of(net, far);

        net->ends[(size_t)routers[near] * net->blue_ports + ports[near]] =
            (dfp_xc_end){(uint16_t)group, (uint16_t)(far - group * net->group_routers),
                         (uint16_t)(net->first_blue_port + ports[!near])};
        net->sites[routers[near]].cabled |= UINT64_C(1) << ports[near];
        net->sites[routers[near]].by_group[group % DFP_XC_GROUP_BINS] |= UINT64_C(1) << ports[near];
    }
}

typedef struct {
    uint32_t width, per_pair;
} cabling;

/* Where a link to another group starts, as in the dumps of real machines. A group deals its cables to its chassis in
 * turn, peer by peer. Each chassis deals them along its slots, half a cable to a router; or a link, if halves would
 * leave ports over. */
static uint32_t router_of_link(const dfp_cray_xc *net, cabling cables, uint32_t group, uint32_t far_group,
                               uint32_t lane)
{
    uint32_t share = cables.width % 2 == 0 && net->blue_ports % (cables.width / 2) == 0 ? cables.width / 2 : 1;
    uint32_t cable = (far_group - (far_group > group)) * cables.per_pair + lane / cables.width;
    uint32_t chassis = dfp_xc_chassis_in(net, group), in_chassis = cable / chassis * cables.width + lane % cables.width;

    return dfp_xc_router_at(net, (dfp_xc_place){group, cable % chassis, in_chassis / share % net->columns});
}

static bool count_cables(dfp_cray_xc *net, cabling *cables, dfp_text *notices, dfp_error *error)
{
    static const char key[] = "topology.links_per_group_pair";
    const int64_t width = dfp_given_or(net->given.cable_links, XC_CABLE), lanes = net->given.lanes;
    /* Every group has equally many cables, so the smallest limits them. */
    const int64_t room = net->last_chassis * ((int64_t)net->columns * net->blue_ports / width);
    const char *whose = net->last_chassis < net->chassis ? ", since the last group has fewer chassis" : "";
    const int64_t groups =
        dfp_given_or(net->given.groups, dfp_max(room / dfp_max(dfp_given_or(lanes, 0) / width, 1), room > 0) + 1);

    if (groups > room + 1)
        return DFP_REFUSE(error, "topology.groups", "groups with room for %lld cables can be at most %lld, not %lld%s",
                          (long long)room, (long long)room + 1, (long long)groups, whose);
    if (groups == 1 && *whose)
        return DFP_REFUSE(error, "topology.last_group_chassis",
                          "there is only one group; give its size as chassis_per_group");
    net->groups = (uint32_t)groups;
    if (groups == 1) {
        if (lanes != DFP_UNSET)
            dfp_notice(notices, "%s: has no effect with one group", key);
        return true;
    }
    const int64_t fit = room / (groups - 1) * width;

    if (dfp_given_or(lanes, fit) > fit)
        return DFP_REFUSE(error, key, "with %lld groups, at most %lld fit%s", (long long)groups, (long long)fit, whose);
    if (dfp_given_or(lanes, fit) % width)
        return DFP_REFUSE(error, key, "links come in cables of %lld, and %lld is not a multiple of that",
                          (long long)width, (long long)lanes);
    *cables = (cabling){(uint32_t)width, (uint32_t)(dfp_given_or(lanes, fit) / width)};
    return true;
}

static bool wire_by_rule(dfp_cray_xc *net, dfp_text *notices, dfp_error *error)
{
    cabling cables = {0};

    if (!count_cables(net, &cables, notices, error) || !make_room(net, error))
        return false;
    for (uint32_t low = 0; low < net->groups; low++)
        for (uint32_t high = low + 1; high < net->groups; high++)
            for (uint32_t lane = 0; lane < cables.per_pair * cables.width; lane++)
                connect_routers(net, router_of_link(net, cables, low, high, lane),
                                router_of_link(net, cables, high, low, lane));
    return true;
}

/* Of parallel links, the first ones are the dead. */
static void list_dead(dfp_cray_xc *net, const dfp_wiring *file)
{
    net->dead_count = (uint32_t)file->dead.count;
    net->dead = DFP_NEW(dfp_router_port, file->dead.count + 1);
    for (uint32_t i = 0, repeat = 0; i < net->dead_count; i++) {
        const dfp_wiring_link *link = &file->dead.items[i];
        const dfp_xc_place from = dfp_xc_place_of(net, link->low), to = dfp_xc_place_of(net, link->high);
        const dfp_xc_ports ports = from.chassis == to.chassis ? dfp_xc_green_ports(net, from.column, to.column)
                                                              : dfp_xc_black_ports(net, from.chassis, to.chassis);

        repeat = i && link[-1].low == link->low && link[-1].high == link->high ? repeat + 1 : 0;
        net->dead[i] = (dfp_router_port){link->low, ports.first + repeat};
    }
}

static bool wire_as_read(dfp_cray_xc *net, const dfp_wiring *file, dfp_text *notices, dfp_error *error)
{
    if (!settle("topology.groups", net->given.groups, file->groups, 0, &net->groups, error) || !make_room(net, error))
        return false;
    if (net->given.cable_links != DFP_UNSET)
        dfp_notice(notices, "topology.links_per_cable: has no effect with a wiring file");
    if (!file->endpoints_per_router && net->given.nics == DFP_UNSET)
        dfp_notice(notices, "topology.nics_per_router: the wiring file has no endpoints, so each router gets %u",
                   net->nics * net->nic_endpoints);
    for (size_t i = 0; i < file->link_count; i++)
        connect_routers(net, file->links[i].low, file->links[i].high);
    list_dead(net, file);
    return true;
}

/* A counting sort. Each pair's count becomes its end, and filling from the back leaves its start. */
static void list_links(dfp_cray_xc *net)
{
    const size_t pairs = (size_t)net->groups * net->groups;
    uint32_t *first = net->first_link = DFP_NEW(uint32_t, pairs + 1);

    for (uint32_t router = 0; router < net->routers; router++)
        for (uint32_t group = dfp_xc_group_of(net, router), i = 0; i < net->blue_ports; i++) {
            dfp_xc_end end = dfp_xc_blue_ends(net, router)[i];

            first[group * net->groups + end.group] += end.port != 0;
        }
    for (size_t pair = 1; pair <= pairs; pair++)
        first[pair] += first[pair - 1];
    net->links = DFP_NEW(dfp_xc_link, first[pairs] + 1);
    for (uint32_t router = net->routers; router--;)
        for (uint32_t group = dfp_xc_group_of(net, router), i = net->blue_ports; i--;) {
            dfp_xc_end end = dfp_xc_blue_ends(net, router)[i];

            if (end.port)
                net->links[--first[group * net->groups + end.group]] =
                    (dfp_xc_link){(uint16_t)(router - group * net->group_routers), (uint16_t)(net->first_blue_port + i),
                                  end.router, end.group};
        }
}

static bool count_lanes(dfp_cray_xc *net, dfp_error *error)
{
    net->fewest_lanes = net->most_lanes = net->groups > 1 ? dfp_xc_links_between(net, 0, 1).count : 1;
    for (uint32_t low = 0; low < net->groups; low++)
        for (uint32_t high = low + 1; high < net->groups; high++) {
            uint32_t lanes = dfp_xc_links_between(net, low, high).count;

            if (!lanes)
                return DFP_REFUSE(error, "topology.wiring", "no link joins groups %u and %u", low, high);
            if (dfp_given_or(net->given.lanes, lanes) != lanes)
                return DFP_REFUSE(error, "topology.links_per_group_pair",
                                  "the wiring file has %u between groups %u and %u, not %lld", lanes, low, high,
                                  (long long)net->given.lanes);
            net->fewest_lanes = (uint32_t)dfp_min(net->fewest_lanes, lanes);
            net->most_lanes = (uint32_t)dfp_max(net->most_lanes, lanes);
        }
    return is_within(net->most_lanes, DFP_MAX_LANES, "links between two groups", error);
}

bool dfp_xc_wire(dfp_cray_xc *net, dfp_text *notices, dfp_error *error)
{
    dfp_wiring file = {0};
    bool is_wired = dfp_wiring_read(&net->given.wiring, &file, notices, error) &&
                    settle_group(net, &file, notices, error) && number_ports(net, error) &&
                    settle_last_group(net, &file, error) &&
                    (file.groups ? wire_as_read(net, &file, notices, error) : wire_by_rule(net, notices, error));

    net->names = file.names.items;
    free(file.links);
    free(file.dead.items);
    if (!is_wired)
        return false;
    list_links(net);
    return count_lanes(net, error);
}
