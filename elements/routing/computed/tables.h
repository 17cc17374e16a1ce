/* Forwarding tables, as a subnet manager writes them. A tree gives every router one link towards a destination router,
 * and a lane: the VC class that a packet which starts there keeps to its end.
 *
 * A destination router has a tree for each of its endpoints while the tables fit their budget. Beyond that it has
 * fewer, which its endpoints take in turn. */
#pragma once

#include "elements/routing/computed/fabric.h"

/* An entry holds the link's position among its router's, and the lane above that. */
enum { DFP_LANE_SHIFT = 12, DFP_MOST_TABLE_LANES = 16 };
enum { DFP_TABLE_BUDGET = 1 << 27 }; /* In entries. */

/* The first member of the instance of a routing by tables. */
typedef struct {
    int64_t trees_wanted;
    bool scatters;

    dfp_fabric fabric;
    uint32_t trees, most_trees; /* In all, and for one router. */
    uint32_t filled;            /* The first so many trees have their routes. */
    uint32_t *first_tree;       /* By router, and one more. */
    uint16_t *entries;          /* By router * trees + tree. */
    uint32_t lanes, longest;
} dfp_tables;

#define DFP_TABLE_PARAMS                                                                                               \
    {"trees",                                                                                                          \
     DFP_INTEGER,                                                                                                      \
     offsetof(dfp_tables, trees_wanted),                                                                               \
     "auto",                                                                                                           \
     "The most trees of routes that lead to one router, which its endpoints take in turn. With auto: one for "         \
     "each endpoint, or as many as the tables' budget allows.",                                                        \
     .min = "1",                                                                                                       \
     .max = "65535",                                                                                                   \
     .word = "auto"},                                                                                                  \
    {                                                                                                                  \
        "scatter_ports", DFP_FLAG, offsetof(dfp_tables, scatters), "false",                                            \
            "Whether links that tie are taken in a random order, as with OpenSM's option, or in the order of their "   \
            "routers."                                                                                                 \
    }

/* The links that each router may take towards one destination router. Each leads one step nearer. */
typedef struct {
    uint32_t reached;
    uint32_t *order;     /* The routers, nearest first, from the destination on. */
    uint16_t *distances; /* By router. */
    uint32_t *first;     /* By position in `order`, and one more: where the router's own start in `links`. */
    uint32_t *links;
} dfp_ways;

/* What tells one algorithm from another. */
typedef struct {
    void (*find_ways)(const void *self, const dfp_fabric *fabric, uint32_t target, dfp_ways *ways);
    /* Sets `chosen`, by router, to one of its ways, for a tree that serves so many endpoints. `loads`, by link, is zero
     * before the first tree. Of ways that tie, the first is taken. */
    void (*choose)(const dfp_fabric *fabric, const dfp_ways *ways, uint32_t endpoints, uint64_t *loads,
                   uint32_t *chosen);
} dfp_table_rule;

/* A rule's usual steps: all shortest paths; and the link with the fewest destinations so far. */
void dfp_ways_shortest(const void *self, const dfp_fabric *fabric, uint32_t target, dfp_ways *ways);
void dfp_ways_least_used(const dfp_fabric *fabric, const dfp_ways *ways, uint32_t endpoints, uint64_t *loads,
                         uint32_t *chosen);

/* Makes empty tables for a built fabric, in place of any others. Without the key `trees`, they have at most `budget`
 * entries, or else one tree for each router. */
bool dfp_tables_lay_out(dfp_tables *tables, size_t budget, dfp_error *error);
/* Fills at least the first so many trees, or fills them anew, with every route on lane 0. */
bool dfp_tables_fill(dfp_tables *tables, dfp_table_rule rule, uint32_t trees, dfp_error *error);
/* The last step of `prepare`. */
void dfp_tables_declare(const dfp_tables *tables, const dfp_model *model, dfp_routing_needs *needs, dfp_text *notices);

static inline uint16_t *dfp_tables_entry(const dfp_tables *tables, uint32_t router, uint32_t tree)
{
    return &tables->entries[(size_t)router * tables->trees + tree];
}

static inline uint32_t dfp_tables_link(const dfp_tables *tables, uint32_t router, uint32_t tree)
{
    return tables->fabric.first_link[router] + *dfp_tables_entry(tables, router, tree) % (1U << DFP_LANE_SHIFT);
}

static inline bool dfp_tables_end_at(const dfp_tables *tables, uint32_t router, uint32_t tree)
{
    return tree >= tables->first_tree[router] && tree < tables->first_tree[router + 1];
}

/* The tree that leads to an endpoint. */
static inline uint32_t dfp_tables_tree(const dfp_tables *tables, uint32_t destination)
{
    const dfp_home *home = &tables->fabric.homes[destination];

    return tables->first_tree[home->router] + home->place % tables->most_trees;
}

/* It goes after `.element` in a dfp_routing. */
#define DFP_TABLE_OPERATIONS                                                                                           \
    .element.release = dfp_tables_release, .first = dfp_tables_route, .next = dfp_tables_route,                        \
    .outcomes = dfp_tables_outcomes, .fixed_route = dfp_tables_list_route, .fixed_turns = dfp_tables_turns,            \
    .allows_split = true

void dfp_tables_release(void *self);
dfp_hop dfp_tables_route(const void *self, const dfp_view *view, dfp_packet *packet);
void dfp_tables_outcomes(const void *self, const dfp_model *model, uint32_t router, uint32_t in_port,
                         const dfp_packet *packet, dfp_outcome_visitor visit, void *context);
uint32_t dfp_tables_list_route(const void *self, uint32_t router, uint32_t destination,
                               dfp_router_port links[UINT8_MAX]);
void dfp_tables_turns(const void *self, dfp_turn_visitor visit, void *context);
