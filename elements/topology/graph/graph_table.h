/* A graph's table of shortest paths, from every router to every router with endpoints. */
#pragma once

#include "elements/topology/graph/graph.h"

enum { DFP_GRAPH_MOST_HOPS = 253, DFP_GRAPH_LISTED_PATHS = 5 };

/* How an entry gives the cables on which its paths start. Paths are numbered cable by cable. */
enum {
    DFP_GRAPH_UNLISTED, /* It does not, and the neighbours' entries tell. */
    DFP_GRAPH_LISTED,   /* A byte for each of the first paths. The last is repeated if there are fewer. */
    DFP_GRAPH_EVEN,     /* 16 bits for the first of some consecutive cables, and 16 for the paths on each of them. */
};

struct dfp_graph_way {
    uint64_t paths : 14; /* Up to DFP_MAX_LANES. */
    uint64_t form : 2;
    uint64_t hops : 8;
    uint64_t cables : 8 * DFP_GRAPH_LISTED_PATHS;
};

/* A router's entries lie together, as it alone reads most of them. They are indexed by the target's `first_edge`. */
static inline dfp_graph_way *dfp_graph_ways_from(const dfp_graph_topology *graph, uint32_t router)
{
    return graph->ways + (size_t)router * graph->shape.edge_routers;
}

static inline dfp_graph_way dfp_graph_way_to(const dfp_graph_topology *graph, uint32_t router, uint32_t target)
{
    return dfp_graph_ways_from(graph, router)[graph->routers.items[target].first_edge];
}

/* A cable's number in each byte of a list. */
static inline uint64_t dfp_graph_repeated(uint32_t cable)
{
    return cable * (((UINT64_C(1) << 8 * DFP_GRAPH_LISTED_PATHS) - 1) / UINT8_MAX);
}

/* Fills in `ways` and the figures that follow from it, for a graph whose cables are laid. */
bool dfp_graph_find_paths(dfp_graph_topology *graph, dfp_error *error);
