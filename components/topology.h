/* The topology slot: which nodes there are, how they are wired, and the paths among them. */
#pragma once

#include "components/packet.h"
#include "core/element.h"

enum { DFP_MAX_LINK_CLASSES = 8, DFP_MAX_LINK_TYPES = 256, DFP_HOST_CLASS = 0, DFP_MAX_VCS = 32, DFP_MAX_PLANES = 32 };
#define DFP_MAX_NODES INT32_MAX

/* The links of one class that have the same rate and latency. Type i below the number of classes is the commonest of
 * class i, so that types and classes are the same thing unless links have values of their own. */
typedef struct {
    int64_t bits_per_second, latency_ps; /* Each is DFP_UNSET where the keys of the class give it. */
    uint64_t links;                      /* Counting each direction. */
    uint8_t link_class;
    bool is_inner, is_crossing; /* Whether some lie inside a unit, and some between two. */
} dfp_link_type;

/* Nodes are numbered routers first, then NICs. Endpoints count up NIC by NIC, router by router (but see `rails`) and
 * group by group. A router may have no endpoints, and a unit no NICs; such units come after all the others. */
typedef struct {
    uint32_t endpoints, routers, nics;
    uint32_t groups; /* What traffic patterns and placements call a group. Each has endpoints. */
    uint32_t units;  /* What the partitioner places. A unit need not be a group. */
    uint32_t endpoints_per_nic, endpoints_per_router; /* The second: the most that one has. */
    uint32_t router_ports, nic_ports;                 /* The most that one has. */
    uint32_t unit_nodes;                              /* The most in one unit. */
    uint64_t links[DFP_MAX_LINK_CLASSES];             /* Per class, counting each direction. */
    uint32_t inner_classes, crossing_classes; /* Bit masks: classes with links inside units, and between them. */
    uint32_t dead_cables;                     /* Among the links, those that have failed before the start. */
    /* Consecutive endpoints are dealt in turn to this many routers, until those are full. Zero counts as one. */
    uint32_t rails;
    /* Copies of the network that meet only at the NICs. Router r lies in plane r % planes, to which that port of each
     * NIC leads. What counts the routers with endpoints counts those of one plane. Zero counts as one. */
    uint32_t planes;
    /* Paths run along rows of routers, at each of which more traffic joins. A router that is fair to its inputs then
     * starves the far sources, so routers serve the oldest packet unless they are told otherwise. */
    bool favours_age;

    /* The first endpoint of each group, and of each of the `edge_routers` that have endpoints, with one more entry for
     * the end. The topology's instance owns them. Each is NULL if all hold equally many, as they must with rails. */
    const uint32_t *group_starts, *router_starts;
    uint32_t edge_routers; /* It is set only with `router_starts`; ask dfp_shape_edge_routers. */
    /* Where the routers form a grid: its sides, the first running fastest, and then a zero. The instance owns them. */
    const uint32_t *dimensions;

    /* Only for a topology that has `link_type`. Its instance owns them. They then say which links cross units, and
     * `crossing_classes` only which count as global. */
    const dfp_link_type *link_types;
    uint32_t link_type_count;
    size_t table_bytes; /* What the topology keeps on each rank, if that is much. */
} dfp_shape;

/* Whether some units have no NICs, and only join the groups. */
static inline bool dfp_shape_has_relays(const dfp_shape *shape)
{
    return shape->units > shape->groups;
}

/* What messages call a unit. */
static inline const char *dfp_shape_unit_name(const dfp_shape *shape)
{
    return shape->units == shape->groups ? "group" : "unit";
}

static inline uint32_t dfp_shape_rails(const dfp_shape *shape)
{
    return shape->rails ? shape->rails : 1;
}

static inline uint32_t dfp_shape_planes(const dfp_shape *shape)
{
    return shape->planes ? shape->planes : 1;
}

/* Of `count` rising entries, the last that is not above the endpoint. */
static inline uint32_t dfp_find_start(const uint32_t *starts, uint32_t count, uint32_t endpoint)
{
    uint32_t low = 0;

    for (; count > 1; count -= count / 2)
        low += starts[low + count / 2] <= endpoint ? count / 2 : 0;
    return low;
}

static inline uint32_t dfp_shape_group_of(const dfp_shape *shape, uint32_t endpoint)
{
    return shape->group_starts ? dfp_find_start(shape->group_starts, shape->groups, endpoint)
                               : endpoint / (shape->endpoints / shape->groups);
}

/* The lowest endpoint of a group. For the group after the last, it is the number of endpoints. */
static inline uint32_t dfp_shape_group_start(const dfp_shape *shape, uint32_t group)
{
    return shape->group_starts ? shape->group_starts[group] : group * (shape->endpoints / shape->groups);
}

/* The number of routers that have endpoints. */
static inline uint32_t dfp_shape_edge_routers(const dfp_shape *shape)
{
    return shape->router_starts ? shape->edge_routers : shape->endpoints / shape->endpoints_per_router;
}

/* Which of the routers with endpoints an endpoint hangs from, counting only those. */
static inline uint32_t dfp_shape_router_of(const dfp_shape *shape, uint32_t endpoint)
{
    const uint32_t rails = dfp_shape_rails(shape);

    return shape->router_starts ? dfp_find_start(shape->router_starts, shape->edge_routers, endpoint)
                                : endpoint / (shape->endpoints_per_router * rails) * rails + endpoint % rails;
}

/* The lowest endpoint of a router that is counted in that way. After the last, it is the number of endpoints. */
static inline uint32_t dfp_shape_first_endpoint(const dfp_shape *shape, uint32_t router)
{
    const uint32_t rails = dfp_shape_rails(shape);

    return shape->router_starts ? shape->router_starts[router]
                                : router / rails * rails * shape->endpoints_per_router + router % rails;
}

/* How many of a group's routers have endpoints. */
static inline uint32_t dfp_shape_group_routers(const dfp_shape *shape, uint32_t group)
{
    return dfp_shape_router_of(shape, dfp_shape_group_start(shape, group + 1) - 1) + 1 -
           dfp_shape_router_of(shape, dfp_shape_group_start(shape, group));
}

/* The ports of all routers and NICs, for estimates of memory. Where routers differ in size, those that have links. */
static inline double dfp_shape_ports(const dfp_shape *shape)
{
    double linked = 0;

    for (size_t i = 0; i < DFP_MAX_LINK_CLASSES; i++)
        linked += (double)shape->links[i];
    return shape->router_starts ? linked
                                : (double)shape->routers * shape->router_ports + (double)shape->nics * shape->nic_ports;
}

typedef struct {
    uint32_t router, port;
} dfp_router_port;

typedef struct {
    uint32_t first_router, routers;
    uint32_t first_nic, nics; /* As node numbers. */
} dfp_extent;

/* The far end of a port's link. Wiring is symmetric. */
typedef struct {
    bool connected;
    uint8_t link_class;
    uint16_t port;
    uint32_t node, unit;
} dfp_peer;

/* A way out of a router. The router turns the class into one of the VCs that are shared out to it. */
typedef struct {
    uint16_t port, vc_class;
} dfp_hop;

/* Some of a router's ports, in rising order: `count` consecutive ones from `first`, or the start of `list`. */
typedef struct {
    uint32_t first, count;
    bool is_list;
    uint16_t list[DFP_MAX_LANES];
} dfp_port_set;

/* Makes the set a range. With a count of zero it is empty, and ports can be added. */
static inline void dfp_port_set_range(dfp_port_set *ports, uint32_t first, uint32_t count)
{
    ports->first = first;
    ports->count = count;
    ports->is_list = !count;
}

/* Adds a port to a list, unless it is there already or the list is full. */
static inline void dfp_port_set_add(dfp_port_set *ports, uint32_t port)
{
    uint32_t place = ports->count;

    while (place && ports->list[place - 1] > port)
        place--;
    if (ports->count == DFP_MAX_LANES || (place && ports->list[place - 1] == port))
        return;
    for (uint32_t i = ports->count++; i > place; i--)
        ports->list[i] = ports->list[i - 1];
    ports->list[place] = (uint16_t)port;
}

/* For a list of the ports with the fewest hops so far: whether a port with `hops` belongs in it. A new least number
 * empties the list. */
static inline bool dfp_port_set_admits(dfp_port_set *ports, uint32_t hops, uint32_t *fewest)
{
    if (hops < *fewest) {
        ports->count = 0;
        *fewest = hops;
    }
    return hops == *fewest;
}

static inline uint32_t dfp_port_set_at(const dfp_port_set *ports, uint32_t index)
{
    return ports->is_list ? ports->list[index] : ports->first + index;
}

/* Whether a packet that passes these three nodes comes from a higher-numbered router and leaves for a higher-numbered
 * one. Every cycle of links has such a turn, at its lowest router. So if the VC class rises there, no cycle of waits
 * can close, whatever the paths are. A path of n links has at most n / 2 such turns. */
static inline bool dfp_class_rises(const dfp_shape *shape, uint32_t before, uint32_t router, uint32_t after)
{
    return before > router && after > router && before < shape->routers && after < shape->routers;
}

typedef enum { DFP_VIA_GROUP, DFP_VIA_ROUTER, DFP_MINIMAL } dfp_path_kind;

/* One candidate path from a router to an endpoint. */
typedef struct {
    dfp_route route;      /* Ready for `follow` at the first router, and on stage 0. */
    uint64_t choices;     /* This path's probability is 1 / choices. */
    uint32_t exit_router; /* With exit_port: its first link out of the unit, or its first link if it stays inside. */
    uint16_t exit_port;
    uint16_t first_port;
    dfp_route onward; /* What `follow` leaves of the route at the first router. */
} dfp_path;

/* Whether a minimal path can turn into a detour at its `exit_router`: never; within a detour's own hops and VC classes,
 * having come there on the first; or with one more hop, which needs a class of its own below the detour's. */
typedef enum { DFP_LATE_DETOURS_NONE, DFP_LATE_DETOURS_FREE, DFP_LATE_DETOURS_COST_A_HOP } dfp_late_detours;

/* `count` runs of `width` consecutive endpoints each, from `first` on. */
typedef struct {
    uint32_t first, width, count;
    bool repeat; /* Later endpoints fill the same bins again, round after round. `first` is then zero. */
} dfp_bins;

/* Steady traffic. `offers` sets `loads`, one for each bin, to what some consecutive endpoints together send there. */
typedef struct dfp_demand {
    void (*offers)(struct dfp_demand *demand, uint32_t first_source, uint32_t sources, dfp_bins bins, double *loads);
} dfp_demand;

typedef struct dfp_topology {
    dfp_element element; /* Slot "topology". */
    /* The names of its link classes, "host" first, ending with NULL; and for each, defaults of its own or NULL. */
    const char *const *link_classes;
    const dfp_preset *const *link_presets;

    bool (*prepare)(void *self, dfp_shape *shape, dfp_text *notices, dfp_error *error);
    dfp_extent (*extent)(const void *self, uint32_t unit);
    uint32_t (*ports)(const void *self, uint32_t node);
    dfp_peer (*peer)(const void *self, uint32_t node, uint32_t port);

    /* How many VC classes keep paths of a kind free of deadlock, with a notice where the network is too small for
     * such paths. A minimal path may share a network with detours if its stage starts at the difference of the two
     * counts, on the classes of a detour's last leg. */
    uint32_t (*vc_classes)(const void *self, dfp_path_kind kind, dfp_text *notices);
    /* The most router-to-router links on a path of a kind. */
    uint32_t (*longest)(const void *self, dfp_path_kind kind);
    /* Picks a path by dfp_draw_below on `draw`; so stepping `draw` by 2^64 / choices visits every path. False if
     * there is none of that kind; a minimal one always exists. */
    bool (*path)(const void *self, dfp_path_kind kind, uint32_t router, uint32_t destination, uint64_t draw,
                 dfp_path *path);
    /* The next hop, which also advances the route. */
    dfp_hop (*follow)(const void *self, uint32_t router, uint32_t destination, dfp_route *route);
    /* The router-to-router links that are left on a route. */
    uint32_t (*hops)(const void *self, uint32_t router, uint32_t destination, dfp_route route);
    /* Optional, with large `table_bytes`: starts to fetch what a packet's next hop will read. The route may be any. */
    void (*prefetch)(const void *self, uint32_t router, uint32_t destination, dfp_route route);
    /* Optional, for progressive routing, which draws detours from exit routers too. */
    dfp_late_detours (*late_detours)(const void *self);

    /* The rest is optional, and serves to describe a network without simulating it. */

    /* The least sum of weights, given by link class, over the cables that a known halving of the routers cuts. */
    double (*bisection)(const void *self, const double *weights);
    /* Fills in the keys of a zeroed instance: a network of a few dozen routers with every kind of path of this one. */
    void (*shrink)(const void *self, void *smaller);
    /* Adds to `loads`, by router * router_ports + port, what each router-to-router link carries when all traffic takes
     * paths of a kind, or minimal ones where there are none. It equals a walk along every path, and is quicker. */
    void (*link_loads)(const void *self, dfp_path_kind kind, dfp_demand *demand, double *loads);

    /* One end of each of the shape's `dead_cables`. Only a topology that can have some needs it. */
    dfp_router_port (*dead_cable)(const void *self, uint32_t index);
    /* About how many sums `link_loads` makes, if not one for each router and group. Where they are too many, it is not
     * called. With NaN, the paths are walked instead. */
    double (*link_loads_work)(const void *self, dfp_path_kind kind);

    /* What the machine itself calls a router or a NIC, in UTF-8; or NULL. The instance owns the text. */
    const char *(*node_name)(const void *self, uint32_t node);
    /* A word that only this router has, if its name may not be one; or NULL. */
    const char *(*router_id)(const void *self, uint32_t router);
    /* For links with rates or latencies of their own: a connected port's position in the shape's `link_types`. It is
     * the same at both ends. */
    uint32_t (*link_type)(const void *self, uint32_t node, uint32_t port);
    /* In metres, for a connected port; NaN if it is not known. */
    double (*cable_length)(const void *self, uint32_t node, uint32_t port);

    /* These three are optional too, and serve the routings that choose a next hop at each router. */

    /* Fills an empty set with the ports that lie on a shortest path; in the Dragonfly family, on a shortest one with at
     * most one global link. Up to the destination's router, they are the same for all its endpoints. Without this hook,
     * they are the first ports of the minimal paths that have the fewest hops. */
    void (*next_hops)(const void *self, uint32_t router, uint32_t destination, dfp_port_set *ports);
    /* The most turns at which dfp_class_rises on such a path between two endpoints, if less than half of `longest`. */
    uint32_t (*most_rises)(const void *self);
    /* No such path goes up after going down, so one VC class is free of deadlock. */
    bool is_up_down;

    /* Takes this one's place if `prepare` gives the shape several planes. */
    const struct dfp_topology *in_planes;

    /* Its `follow` raises the VC class just where dfp_class_rises says, and its `next_hops` are those of all shortest
     * paths. The proof can then cover every turn where the paths are too many. */
    bool rises_at_turns;
} dfp_topology;

/* The VC classes that keep any choice among next hops free of deadlock. */
static inline uint32_t dfp_next_hop_classes(const dfp_topology *topology, const void *self)
{
    if (topology->is_up_down)
        return 1;
    return 1 + (topology->most_rises ? topology->most_rises(self) : topology->longest(self, DFP_MINIMAL) / 2);
}
