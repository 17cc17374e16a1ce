/* The channel dependency graph. A channel is a router-to-router link and a VC class. One depends on another if a packet
 * in its buffer can wait for that one. Where responses have VCs of their own, links to NICs are channels too: a request
 * there waits until its response has left, which is taken to enter at the same router. */
#pragma once

#include "components/model.h"

typedef struct {
    const dfp_model *model;
    uint32_t width;     /* Channels a router. A channel's number is router * width + port * vc_classes + class. */
    size_t row_words;   /* A channel's row has a bit for each channel of the router that it leads to. */
    uint64_t *rows;     /* Router by router, for the channels of the ports that each has. */
    size_t *first_row;  /* By router, and one more. */
    dfp_peer *peers;    /* By router * router_ports + port. */
    bool has_open_hops; /* Some hops are taken only if open, and are no dependencies. */
    bool merges_vcs;    /* A link's classes are paused together, and only the first has dependencies. */
    char fault[200];    /* What the routing did that no routing may, or empty. */
} dfp_dependencies;

typedef DFP_ARRAY(uint32_t) dfp_channels;

/* Follows all that the routing can do between all endpoints, or up to its first fault. False if that is more than
 * `most_hops`. Free the graph either way. */
bool dfp_dependencies_build(dfp_dependencies *graph, const dfp_model *model, double most_hops);
/* For a routing whose VC class rises as dfp_class_rises says: the dependencies of every turn at every router, among
 * which are those of all its paths. False if the routers are too large. */
bool dfp_dependencies_build_turns(dfp_dependencies *graph, const dfp_model *model);
void dfp_dependencies_free(dfp_dependencies *graph);

uint64_t dfp_dependencies_count(const dfp_dependencies *graph);
/* Channels of which each depends on the next, and the last on the first; none if there is no cycle. The caller frees
 * the items. */
dfp_channels dfp_dependencies_cycle(const dfp_dependencies *graph);

static inline const dfp_peer *dfp_dependencies_peer(const dfp_dependencies *graph, uint32_t channel)
{
    return &graph->peers[channel / graph->model->needs.vc_classes];
}
