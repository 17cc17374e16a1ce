/* The Cray XC (Alverson, Froese, Kaplan and Roweth 2012): a Dragonfly whose groups are grids. Green links join the
 * routers of a chassis, black links the routers of a column, and blue links the groups. This header is for routings
 * that need more of its structure than the topology slot shows.
 *
 * A router's ports are its NICs' tiles, NIC by NIC; then green, by the peer's column; then black, by the peer's
 * chassis; then blue. Within a group, a router's number is chassis * columns + column.
 *
 * The last group may lack its last chassis. Its routers keep their numbers and ports, and the black ports that would
 * lead to those chassis have no link. */
#pragma once

#include "components/topology.h"
#include "core/util/divider.h"
#include "elements/topology/wiring/wiring.h"

enum { DFP_XC_GREEN_CLASS = 1, DFP_XC_BLACK_CLASS = 2, DFP_XC_BLUE_CLASS = 3 };
enum { DFP_XC_MAX_BLUE_PORTS = 64, DFP_XC_MAX_SPREAD = 64 };

/* A route's `via` has three parts. The lowest is its intermediate router plus one, or zero if it has none (left). */
#define DFP_XC_VIA_ROUTER ((UINT32_C(1) << 17) - 1)
#define DFP_XC_VIA_ANY_ROUTER (UINT32_C(1) << 17) /* Any router of that one's group will do. */
enum { DFP_XC_VIA_SPREAD_SHIFT = 18 };            /* A number below `spread`, which picks among parallel ports. */

/* A blue link, seen from one end. Routers are counted within their groups. */
typedef struct {
    uint16_t router, port, far_router, far_group;
} dfp_xc_link;

typedef struct {
    const dfp_xc_link *items;
    uint32_t count;
} dfp_xc_links;

/* Consecutive ports that lead to the same neighbour. */
typedef struct {
    uint32_t first, count;
} dfp_xc_ports;

typedef struct {
    uint32_t group, chassis, column;
} dfp_xc_place;

/* Where a blue port leads. The port is zero if it has no cable. */
typedef struct {
    uint16_t group, router, port;
} dfp_xc_end;

enum { DFP_XC_GROUP_BINS = 16 };

/* A router's blue ports, at a glance. Bit i of a set stands for port first_blue_port + i. */
typedef struct {
    uint64_t cabled;
    uint64_t by_group[DFP_XC_GROUP_BINS]; /* By the group that they lead to, modulo the number of bins. */
} dfp_xc_site;

typedef struct {
    struct {
        int64_t groups, lanes, chassis, columns, green_links, black_links, blue_ports, cable_links;
        int64_t nics, nic_endpoints, nic_ports;
        dfp_wiring_keys wiring;
        int64_t last_chassis; /* Not positive if the last group is like the others. */
    } given;

    uint32_t groups, chassis, columns, group_routers;
    uint32_t green_links, black_links, blue_ports; /* To each peer; to each peer; in all. */
    uint32_t nics, nic_endpoints, nic_ports;       /* Of a router; of a NIC; of a NIC. */
    uint32_t first_green_port, first_black_port, first_blue_port;
    uint32_t fewest_lanes,
        most_lanes; /* Blue links between two groups: never none, and equal unless read from a file. */
    dfp_divider by_group_routers, by_router_endpoints, by_nic_endpoints;

    /* The least common multiple of green_links, black_links and nic_ports, and each number below it modulo those. */
    uint32_t spread;
    struct {
        uint8_t green, black, tile;
    } picks[DFP_XC_MAX_SPREAD];

    dfp_xc_end *ends;     /* By router * blue_ports + port - first_blue_port. */
    dfp_xc_place *places; /* By router. */
    dfp_xc_site *sites;   /* Likewise. */
    dfp_xc_link *links;   /* By own group, far group, router and port; so each link is here twice. */
    uint32_t *first_link; /* By own group * groups + far group, and one more. */

    dfp_router_port *dead; /* One end of each green or black link that the wiring file lacks. */
    uint32_t dead_count;
    dfp_aries_name *names; /* By router, if the wiring file has them. */

    uint32_t last_chassis, last_routers, routers; /* Of the last group; likewise; of all groups. */
    uint32_t *group_starts;                       /* For the shape, if the last group is partial. */
} dfp_cray_xc;

extern const dfp_topology dfp_topology_cray_xc;

static inline uint32_t dfp_xc_router_of(const dfp_cray_xc *net, uint32_t endpoint)
{
    return dfp_divide(endpoint, &net->by_router_endpoints);
}

static inline uint32_t dfp_xc_group_of(const dfp_cray_xc *net, uint32_t router)
{
    return dfp_divide(router, &net->by_group_routers);
}

static inline uint32_t dfp_xc_routers_in(const dfp_cray_xc *net, uint32_t group)
{
    return group + 1 == net->groups ? net->last_routers : net->group_routers;
}

static inline uint32_t dfp_xc_chassis_in(const dfp_cray_xc *net, uint32_t group)
{
    return group + 1 == net->groups ? net->last_chassis : net->chassis;
}

/* Of a router that is counted within its group. */
static inline dfp_xc_place dfp_xc_place_in(const dfp_cray_xc *net, uint32_t group, uint32_t local)
{
    return (dfp_xc_place){group, net->places[local].chassis, net->places[local].column};
}

static inline dfp_xc_place dfp_xc_place_of(const dfp_cray_xc *net, uint32_t router)
{
    return net->places[router];
}

static inline uint32_t dfp_xc_router_at(const dfp_cray_xc *net, dfp_xc_place place)
{
    return place.group * net->group_routers + place.chassis * net->columns + place.column;
}

/* From one column to another. If they are the same the answer has no meaning; likewise for chassis below. */
static inline dfp_xc_ports dfp_xc_green_ports(const dfp_cray_xc *net, uint32_t from, uint32_t to)
{
    return (dfp_xc_ports){net->first_green_port + (to - (to > from)) * net->green_links, net->green_links};
}

static inline dfp_xc_ports dfp_xc_black_ports(const dfp_cray_xc *net, uint32_t from, uint32_t to)
{
    return (dfp_xc_ports){net->first_black_port + (to - (to > from)) * net->black_links, net->black_links};
}

/* The ports of an endpoint's router that lead to its NIC. */
static inline dfp_xc_ports dfp_xc_tiles(const dfp_cray_xc *net, uint32_t endpoint)
{
    uint32_t nic = dfp_divide(endpoint, &net->by_nic_endpoints) - dfp_xc_router_of(net, endpoint) * net->nics;

    return (dfp_xc_ports){nic * net->nic_ports, net->nic_ports};
}

static inline uint32_t dfp_xc_class_of(const dfp_cray_xc *net, uint32_t port)
{
    return (uint32_t)(port >= net->first_green_port) + (port >= net->first_black_port) + (port >= net->first_blue_port);
}

/* Where each of a router's `blue_ports` ports leads, from first_blue_port on. */
static inline const dfp_xc_end *dfp_xc_blue_ends(const dfp_cray_xc *net, uint32_t router)
{
    return net->ends + (size_t)router * net->blue_ports;
}

/* A router's own links to a group: bit i stands for port first_blue_port + i. */
static inline uint64_t dfp_xc_blue_ports_to(const dfp_cray_xc *net, uint32_t router, uint32_t group)
{
    const dfp_xc_end *ends = dfp_xc_blue_ends(net, router);
    uint64_t ports = net->sites[router].by_group[group % DFP_XC_GROUP_BINS];

    for (uint64_t rest = net->groups > DFP_XC_GROUP_BINS ? ports : 0; rest; rest &= rest - 1)
        if (ends[__builtin_ctzll(rest)].group != group)
            ports ^= rest & -rest;
    return ports;
}

/* The blue links from one group to another, by rising router. A route's `lane` is a position in this list. */
static inline dfp_xc_links dfp_xc_links_between(const dfp_cray_xc *net, uint32_t from, uint32_t to)
{
    const uint32_t *first = &net->first_link[from * net->groups + to];

    return (dfp_xc_links){net->links + first[0], first[1] - first[0]};
}

/* The links between two routers of a group: none to two. */
static inline uint32_t dfp_xc_distance(dfp_xc_place from, dfp_xc_place to)
{
    return (uint32_t)(from.column != to.column) + (from.chassis != to.chassis);
}

/* The topology's path functions. `follow` and `hops` take any intermediate router, in whichever group: `lane` is the
 * blue link towards it and `next_lane` the one from it, each unused if that leg stays in a group. */
uint32_t dfp_xc_vc_classes(const void *self, dfp_path_kind kind, dfp_text *notices);
uint32_t dfp_xc_longest(const void *self, dfp_path_kind kind);
bool dfp_xc_path(const void *self, dfp_path_kind kind, uint32_t router, uint32_t destination, uint64_t draw,
                 dfp_path *path);
dfp_hop dfp_xc_follow(const void *self, uint32_t router, uint32_t destination, dfp_route *route);
uint32_t dfp_xc_hops(const void *self, uint32_t router, uint32_t destination, dfp_route route);
void dfp_xc_next_hops(const void *self, uint32_t router, uint32_t destination, dfp_port_set *ports);

/* Settles the sizes from the keys or the wiring file, and fills in the tables of blue links. */
bool dfp_xc_wire(dfp_cray_xc *net, dfp_text *notices, dfp_error *error);

void dfp_xc_link_loads(const void *self, dfp_path_kind kind, dfp_demand *demand, double *loads);
