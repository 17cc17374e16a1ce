/* What a routing may see of its router, and the little that it may change: its own state, stream and counters. */
#pragma once

#include "components/epoch.h"
#include "components/port.h"

/* Use the functions below, and of the fields only `now_ps`. */
struct dfp_view {
    const dfp_epoch *epoch;
    dfp_node *node;
    int64_t now_ps;
    const dfp_model *model; /* With traffic classes, one in which the routing's class is alone. */
};

static inline const dfp_model *dfp_view_model(const dfp_view *view)
{
    return view->model;
}

static inline const dfp_node *dfp_view_router(const dfp_view *view)
{
    return view->node;
}

static inline uint64_t dfp_view_draw(const dfp_view *view)
{
    return dfp_random_next(&view->node->random);
}

/* The routing's `state_bytes` in this router. */
static inline void *dfp_view_state(const dfp_view *view)
{
    return (char *)view->node->routing_state + view->model->routing_offsets.state_bytes;
}

/* What a router of this group, this one included, published at the last tick: the routing's `published_bytes`. Asking
 * for any other router ends the run. */
const void *dfp_view_published(const dfp_view *view, uint32_t router);

/* The states of a group's routers lie in their order. */
static inline const char *dfp_view_block_of(const dfp_view *view, uint32_t router)
{
    return (const char *)view->node->routing_state +
           ((int64_t)router - view->node->id) * (int64_t)view->model->routing_offsets.router_bytes;
}

/* Without the check, for a router that the topology has placed in this group, such as a path's `exit_router`. */
static inline const void *dfp_view_published_within(const dfp_view *view, uint32_t router)
{
    return dfp_view_block_of(view, router) + view->model->routing_offsets.published_bytes;
}

/* Another router's own state as it is now, within the same limits. No real router knows that, so prefer the above. */
const void *dfp_view_state_of(const dfp_view *view, uint32_t router);

static inline const void *dfp_view_state_within(const dfp_view *view, uint32_t router)
{
    return dfp_view_block_of(view, router) + view->model->routing_offsets.state_bytes;
}

/* Whether a packet that took this hop would find credit and nobody waiting before it. */
static inline bool dfp_view_is_open(const dfp_view *view, dfp_hop hop, uint32_t bytes)
{
    const dfp_model *model = dfp_view_model(view);
    uint32_t vc = dfp_port_pick_vc(model, view->node, hop.port, hop.vc_class);

    return !(view->node->links[hop.port].waiting_vcs >> vc & 1) &&
           dfp_port_has_credit(model, view->node, hop.port, vc, bytes);
}

/* The credit that a packet which took this hop would find, after those that wait before it. */
static inline int64_t dfp_view_room(const dfp_view *view, dfp_hop hop)
{
    const dfp_model *model = dfp_view_model(view);

    return dfp_port_room(model, view->node, hop.port, dfp_port_pick_vc(model, view->node, hop.port, hop.vc_class));
}

/* For a routing that `asks`. The message takes as long as a credit on a local link, and never blocks. */
static inline void dfp_view_send(const dfp_view *view, dfp_router_message message)
{
    view->epoch->send(view, message);
}

/* For a routing with a `flow_interval_ps`, once in `first`. Counts the packet, and returns the routes that apply now,
 * or NULL if there are none. */
static inline const void *dfp_view_meet_controller(const dfp_view *view, const dfp_packet *packet)
{
    return view->epoch->meet_controller(view, packet);
}

/* Add to the counter at a position in the element's list, if it is the measuring period. */
static inline void dfp_view_count(const dfp_view *view, size_t counter, uint64_t amount)
{
    dfp_epoch_count(view->epoch, view->model->routing_offsets.counters + counter, amount);
}

static inline void dfp_view_record(const dfp_view *view, size_t histogram, int64_t value)
{
    if (view->epoch->measuring)
        dfp_histogram_add(&view->epoch->counters[view->model->routing_offsets.counters + histogram], value);
}

/* Moves this router's level, zero at first, of the gauge at a position in the element's list. */
static inline void dfp_view_move_gauge(const dfp_view *view, size_t gauge, int64_t change)
{
    dfp_sample *sample = view->epoch->sample;

    sample->gauge_changes[view->model->routing_offsets.gauges + gauge] += (uint64_t)change;
    sample->gauge_moves += change != 0;
}
