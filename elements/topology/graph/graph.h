/* Any connected graph as a topology. Its `prepare` lists the routers and the cables and calls dfp_graph_build, and
 * DFP_GRAPH_OPERATIONS gives it everything else. examples/ring.c shows how.
 *
 * Routers are numbered in the order of listing. A router's ports are its endpoints, each with a NIC of its own, and
 * then its cables in the order of listing. Each group is a unit. */
#pragma once

#include "components/topology.h"
#include "core/memory.h"

/* The tables take eight bytes for each pair of a router and a router with endpoints. */
enum { DFP_GRAPH_MAX_ROUTERS = 1 << 14, DFP_GRAPH_MAX_CABLES = 1 << 20, DFP_GRAPH_MAX_PORTS = DFP_MAX_LANES };

typedef struct {
    int64_t group, endpoints;
    /* How many endpoints, ends of cables and routers with endpoints come before its own. */
    uint32_t first_endpoint, first_end, first_edge;
} dfp_graph_router;

typedef struct {
    int64_t routers[2], link_class;
} dfp_graph_cable;

/* The far end of a cable. */
typedef struct {
    uint16_t router, port;
    uint8_t link_class;
} dfp_graph_end;

typedef struct dfp_graph_way dfp_graph_way; /* graph_table.h */

/* The first member of the topology's instance. An edge router is one with endpoints, and is counted among those. */
typedef struct {
    DFP_ARRAY(dfp_graph_router) routers; /* Building adds one more for the end. */
    DFP_ARRAY(dfp_graph_cable) cables;
    const char *const *labels; /* Optional: by router, what errors call it. */

    dfp_shape shape;
    uint32_t *group_starts, *router_starts;
    uint32_t *unit_starts; /* The first router of each unit, and one more entry. */
    uint16_t *router_of;   /* By endpoint. */
    dfp_graph_end *ends;   /* By router and port, without the endpoints' ports. */

    dfp_graph_way *ways;                       /* By router * edge routers + edge router. */
    uint32_t diameter, most_paths, most_rises; /* Among the shortest paths between edge routers. */
} dfp_graph_topology;

/* Lists the next router, and returns its number. Routers come group by group from group 0 on, and groups without
 * endpoints come last. A router may have no endpoints. */
uint32_t dfp_graph_add_router(dfp_graph_topology *graph, int64_t group, int64_t endpoints);
/* The class is a position in the topology's `link_classes`, after "host". Two routers may share several cables. */
void dfp_graph_add_cable(dfp_graph_topology *graph, int64_t one, int64_t other, int64_t link_class);
/* Checks what was listed, and works out the shape and the shortest paths. It is called once. */
bool dfp_graph_build(dfp_graph_topology *graph, const char *const *link_classes, dfp_shape *shape, dfp_error *error);

/* It goes after `.element` in a dfp_topology. An instance that owns more than its graph sets `.element.release` itself,
 * calls dfp_graph_release from there, and takes DFP_GRAPH_QUERIES. */
#define DFP_GRAPH_OPERATIONS .element.release = dfp_graph_release, DFP_GRAPH_QUERIES
#define DFP_GRAPH_QUERIES                                                                                              \
    .extent = dfp_graph_extent, .ports = dfp_graph_ports, .peer = dfp_graph_peer, .vc_classes = dfp_graph_vc_classes,  \
    .longest = dfp_graph_longest, .path = dfp_graph_path, .follow = dfp_graph_follow, .hops = dfp_graph_hops,          \
    .next_hops = dfp_graph_next_hops, .most_rises = dfp_graph_most_rises, .link_loads = dfp_graph_link_loads,          \
    .link_loads_work = dfp_graph_link_loads_work, .prefetch = dfp_graph_prefetch, .rises_at_turns = true

void dfp_graph_release(void *self);
dfp_extent dfp_graph_extent(const void *self, uint32_t unit);
uint32_t dfp_graph_ports(const void *self, uint32_t node);
dfp_peer dfp_graph_peer(const void *self, uint32_t node, uint32_t port);

uint32_t dfp_graph_vc_classes(const void *self, dfp_path_kind kind, dfp_text *notices);
uint32_t dfp_graph_longest(const void *self, dfp_path_kind kind);
bool dfp_graph_path(const void *self, dfp_path_kind kind, uint32_t router, uint32_t destination, uint64_t draw,
                    dfp_path *path);
dfp_hop dfp_graph_follow(const void *self, uint32_t router, uint32_t destination, dfp_route *route);
uint32_t dfp_graph_hops(const void *self, uint32_t router, uint32_t destination, dfp_route route);
void dfp_graph_prefetch(const void *self, uint32_t router, uint32_t destination, dfp_route route);
void dfp_graph_next_hops(const void *self, uint32_t router, uint32_t destination, dfp_port_set *ports);
uint32_t dfp_graph_most_rises(const void *self);
void dfp_graph_link_loads(const void *self, dfp_path_kind kind, dfp_demand *demand, double *loads);
double dfp_graph_link_loads_work(const void *self, dfp_path_kind kind);
