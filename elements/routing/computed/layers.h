/* Deals the routes of forwarding tables to lanes, so that no lane's channel dependency graph has a cycle. A route leads
 * from a router with endpoints along one tree. */
#pragma once

#include "elements/routing/computed/tables.h"

enum { DFP_MOST_LAYERED_ENTRIES = 1 << 23, DFP_MOST_LAYERED_TURNS = 1 << 27 };

/* The pairs of a link and one of the router that it leads to. Layering takes four bytes for each. */
size_t dfp_fabric_turns(const dfp_fabric *fabric);

/* Whether the tables are small enough for breaking their cycles. */
static inline bool dfp_tables_can_move_routes(const dfp_tables *tables)
{
    return (size_t)tables->trees * tables->fabric.routers <= DFP_MOST_LAYERED_ENTRIES;
}

/* All routes start on lane 0. While a lane has a cycle, the routes that make the cycle's least used dependency move to
 * the next lane (Domke, Hoefler and Nagel 2011). False if the last lane has one. */
bool dfp_tables_layer(dfp_tables *tables, uint32_t most_lanes);
