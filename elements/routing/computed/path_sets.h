/* Weighted sets of paths between routers. A pair's set is worked out when a packet first needs it. It depends only on
 * the pair, so it may be forgotten, and each rank finds the same one.
 *
 * The VC class rises as dfp_class_rises says, so no choice of paths can deadlock. */
#pragma once

#include "core/util/map.h"
#include "elements/routing/computed/blocks.h"
#include "elements/routing/computed/distances.h"
#include "elements/routing/computed/shares.h"
#include "elements/routing/computed/short_paths.h"

typedef struct {
    dfp_short_paths paths;
    uint32_t ends[]; /* See dfp_shares_set. The paths' words follow. */
} dfp_path_set;

/* The first member of the instance of a routing by path sets. */
typedef struct {
    int64_t paths, max_hops; /* Of a set. The second may be DFP_UNSET before dfp_path_sets_prepare. */
    int split;

    uint32_t extra_hops; /* The most that a path may have beyond its pair's shortest. */
    bool by_capacity;    /* A path's weight is its narrowest trunk's rate. Else all are equal. */
    bool weighs_links;   /* A trunk's links then share its traffic by their rates, if those can differ. */
    dfp_fabric fabric;
    dfp_distances distances;
    double *trunk_rates; /* By link: its rate and that of those after it in its trunk. */
    uint16_t *found;     /* Scratch for the words of one set. */
    /* By router, or NULL. With blocks, a set leads from a head to another head, or to its own deputy, and serves all
     * their routers. It must then have at most one extra hop, so that it passes none of those. */
    dfp_block *blocks;
    dfp_map planned; /* Sets whose weights the routing may change, by their two routers. */
    dfp_map *recent; /* Others. It saves time and changes no result. */
} dfp_path_sets;

/* Without the key, `max_hops` becomes the topology's longest minimal path plus `spare_hops`. */
bool dfp_path_sets_prepare(dfp_path_sets *sets, const dfp_model *model, uint32_t spare_hops, dfp_routing_needs *needs,
                           dfp_error *error);

/* The routers between which the set for these two leads. */
static inline dfp_map_key dfp_path_set_key(const dfp_path_sets *sets, uint32_t from, uint32_t to)
{
    if (!sets->blocks)
        return (dfp_map_key){from, to};
    const uint32_t head = sets->blocks[from].head;

    return (dfp_map_key){head, sets->blocks[to].head == head ? sets->blocks[to].deputy : sets->blocks[to].head};
}

/* A pair's set with its usual weights, which the caller frees or puts in `planned`. */
dfp_path_set *dfp_path_set_make(const dfp_path_sets *sets, uint32_t from, uint32_t to);
/* What a set of such paths takes, with its share of a map that is a quarter full. */
size_t dfp_path_set_bytes(dfp_short_paths paths);
/* Lists the first link of each of a path's trunks, and returns their number. */
uint32_t dfp_path_set_links(const dfp_path_sets *sets, const dfp_path_set *set, uint32_t from, uint32_t index,
                            uint32_t links[UINT8_MAX]);

/* The hop over a link, for a packet whose route has its VC class in `stage`. It keeps the lowest bit of the `mark`. */
static inline dfp_hop dfp_hop_over(const dfp_fabric_link *link, uint32_t router, dfp_packet *packet)
{
    enum { FELL = 1 }; /* The packet has come from a higher-numbered router. */

    packet->route.stage += packet->mark & FELL && link->to > router;
    packet->mark = (uint8_t)((packet->mark & ~FELL) | (link->to < router));
    return (dfp_hop){link->port, packet->route.stage};
}

/* It goes after `.element` in a dfp_routing. */
#define DFP_PATH_SET_OPERATIONS                                                                                        \
    .element.release = dfp_path_sets_release, .first = dfp_path_sets_route, .next = dfp_path_sets_route,               \
    .outcomes = dfp_path_sets_outcomes, .repeats_earlier = dfp_path_sets_repeat_earlier, .allows_split = true

void dfp_path_sets_release(void *self);
dfp_hop dfp_path_sets_route(const void *self, const dfp_view *view, dfp_packet *packet);
void dfp_path_sets_outcomes(const void *self, const dfp_model *model, uint32_t router, uint32_t in_port,
                            const dfp_packet *packet, dfp_outcome_visitor visit, void *context);
bool dfp_path_sets_repeat_earlier(const void *self, uint32_t destination);
