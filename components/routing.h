/* The routing slot: which port and VC class a packet takes. */
#pragma once

#include "components/topology.h"

typedef struct dfp_model dfp_model;
typedef struct dfp_job dfp_job;   /* components/job.h */
typedef struct dfp_view dfp_view; /* components/view.h */

/* How much of the traffic a routing sends on detours, for foreseeing loads. */
typedef enum { DFP_DETOURS_NEVER, DFP_DETOURS_ALWAYS, DFP_DETOURS_WHEN_BUSY } dfp_detours;

/* What a routing asks of the routers. */
typedef struct {
    uint32_t vc_classes;
    uint32_t max_hops;   /* A packet that takes more router-to-router links fails the run. */
    bool ignores_source; /* Its `outcomes` are the same for all of a router's endpoints, which shortens the proof. */
    bool keeps_order;    /* Some traffic is ordered, and so keeps to one port of its NIC and one VC of a class. */
    dfp_detours detours;
    dfp_path_kind via;                     /* The kind of its detours. */
    uint32_t minimal_class;                /* The VC class on which its minimal paths start. */
    size_t state_bytes;                    /* Plain data for each router, zero at first. */
    int64_t tick_ps;                       /* The interval of `publish` and `on_tick`; zero for none. */
    bool long_packets;                     /* It uses the packet's `note`. */
    bool watches_commits, watches_credits; /* Switch on `on_commit`, and the three hooks after it. */
    /* In a model with `responses`: the first of the VC classes that it keeps for them, or zero if they share. */
    uint32_t response_class;
    bool
        reads_labels; /* In a model with `long_packets`, dfp_packet_label comes from its NIC, and picks a packet's path.
                       */
    /* Though it has `outcomes`, it reads no queue, and at best loads links as the topology's minimal paths do. */
    bool is_oblivious;
    size_t memo_bytes; /* What it keeps once on each rank, beside its routers' state. Only for the memory estimate. */
    bool learns;       /* What it carries may rise long after the buffers are full, so saturation takes long to show. */
    size_t published_bytes; /* What each router tells the others of its group at every tick; see `publish`. */
    bool times_packets;     /* It depends on single packets or their gaps, so messages must not move in trains. */
    bool routes_again;      /* Switches on `again`. */
    bool restricts_detours; /* It does not draw evenly from the topology's detours, so their bound is not its own. */
    /* Every credit counts as an opening, and `first` may answer DFP_HOLD. It needs credits and FIFO input queues. */
    bool watches_room;
    /* If not zero: the first VC class of an escape ring, which a packet enters only where two have room. A packet in
     * transit that waits for a lower class must take the ring when `again` finds that room. */
    uint32_t ring_class;
    bool asks;        /* Switches on `ask` and the two hooks after it. */
    bool reads_sizes; /* A job's data has in its `note` the bytes that are left of its message, its own included. */
    /* If not zero, its routes are computed for this very network, so no smaller one can stand for it in the proof. That
     * takes about as long as so many `outcomes`. */
    double computed_outcomes;
    bool ignores_faults; /* Routers drop a packet whose next link is down, and do not take it round the fault. */
    bool reads_salts;    /* It hashes a job's `hash_salt`. */
    /* A tick does nothing but publish what follows from the router's queues and credits, and those change only with its
     * packets, credits and timers. So an idle router's ticks may be left out. */
    bool publishes_only_queues;
    /* If the first is not zero, a controller measures the flows over intervals of that length, and `plan_measured`
     * works out routes from each. They apply `install_ps` after its end, or a lookahead if that is longer. */
    int64_t flow_interval_ps, install_ps;
    uint64_t least_flow_bytes; /* The controller need not hear of a flow with fewer in an interval. */
    bool rises_at_turns;       /* Its `outcomes` raise the VC class just where dfp_class_rises says. */
    bool keeps_one_path;       /* All packets of a message take the same, so trains may be few. */
} dfp_routing_needs;

/* As a hop's port: the packet, unchanged, stays at the head of its input, and is routed again when a credit comes or a
 * packet leaves. */
enum { DFP_HOLD = UINT16_MAX - 1 };

enum { DFP_THIS_ROUTER = UINT16_MAX };

/* Between two routers of a group. Only `port` means anything to the simulator. */
typedef struct {
    uint16_t port;                /* The local port by which it leaves, or has come; or DFP_THIS_ROUTER. */
    uint16_t in_port, about_port; /* Two ports of any router. */
    uint16_t kind;
    int64_t value;
} dfp_router_message;

/* Where a router's own state starts, after what it publishes. */
static inline size_t dfp_routing_state_offset(const dfp_routing_needs *needs)
{
    return needs->state_bytes ? (needs->published_bytes + 7) / 8 * 8 : needs->published_bytes;
}

static inline size_t dfp_routing_router_bytes(const dfp_routing_needs *needs)
{
    return dfp_routing_state_offset(needs) + needs->state_bytes;
}

/* One thing that a routing might do with a packet, which is shown as it would leave. With `only_if_open` the routing
 * takes the hop only when dfp_view_is_open, so the packet never waits for it. */
typedef void (*dfp_outcome_visitor)(void *context, const dfp_packet *packet, dfp_hop hop, bool only_if_open);

/* A route on this VC class leaves a router by a port, and the router at the far end by `next_port`. */
typedef void (*dfp_turn_visitor)(void *context, uint32_t vc_class, dfp_router_port from, uint32_t next_port);

/* A packet waits for one VC, and another VC has opened: its credit has come, or its queue has gone. */
typedef struct {
    uint32_t awaited_port, awaited_vc, port;
} dfp_opening;

/* What one endpoint has sent to another in an interval, headers and control packets included. */
typedef struct {
    uint32_t source, destination;
    uint64_t bytes;
} dfp_measured_flow;

typedef struct {
    dfp_element element; /* Slot "routing". */
    /* The model is complete but for what follows from `needs`: VCs, buffers and slots. */
    bool (*prepare)(void *self, const dfp_model *model, dfp_routing_needs *needs, dfp_text *notices, dfp_error *error);
    /* Optional. Derives what follows from the buffers, once they are sized. It may be called more than once. */
    void (*fit_buffers)(void *self, const dfp_model *model);
    /* Optional. Warns of settings that make no sense in the complete model, such as a bias beyond its buffers. */
    void (*review)(const void *self, const dfp_model *model, dfp_text *notices);

    /* Called once a router, when the packet reaches the head of its input VC: `first` at the packet's first router and
     * `next` at the others. They may change the packet's route, mark, note and DFP_PACKET_NONMINIMAL. Without `next`,
     * the packet follows its route. */
    dfp_hop (*first)(const void *self, const dfp_view *view, dfp_packet *packet);
    dfp_hop (*next)(const void *self, const dfp_view *view, dfp_packet *packet);

    /* For the proof of freedom from deadlock: shows everything that `first` or `next` could do with this packet,
     * whatever the queues and the draws. Its `note` is left out. A routing that takes one of the topology's paths at
     * the first router, as its `needs` describe, and has no `next`, leaves this NULL. */
    void (*outcomes)(const void *self, const dfp_model *model, uint32_t router, uint32_t in_port,
                     const dfp_packet *packet, dfp_outcome_visitor visit, void *context);

    /* The hooks are optional. This one fills a router's state before the run. */
    void (*on_start)(const void *self, const dfp_view *view);
    /* The packet is about to be committed to an output. */
    void (*on_commit)(const void *self, const dfp_view *view, dfp_packet *packet, uint32_t port, uint32_t vc,
                      int64_t departure_ps);
    /* The credit for the packet's input buffer is about to be returned; `port` is its output. */
    void (*on_release)(const void *self, const dfp_view *view, const dfp_packet *packet, uint32_t port,
                       dfp_credit_note *note);
    /* A credit has come back to an output. Calls for one VC at one time come in any order, and must commute. */
    void (*on_credit)(const void *self, const dfp_view *view, uint32_t port, uint32_t vc, uint32_t bytes);
    /* The far router's `on_release` attached these values to a credit. */
    void (*on_note)(const void *self, const dfp_view *view, uint32_t port, const int64_t values[2]);
    /* Sees every router of a unit as it stood before the tick at view->now_ps. Of several ticks between two events of
     * a unit, only the last is called. */
    void (*on_tick)(const void *self, const dfp_view *view);

    /* Optional. What a job's `routing_mode` may be, as "first|second". All modes share the VCs and the `outcomes`.
     * A routing that has adaptive_0 and adaptive_3 takes a packet's mode from dfp_packet_mode. */
    const char *modes;
    /* With `needs.keeps_order`: whether a job's packets, or with NULL the open-loop ones, must not pass each other. */
    bool (*keeps_order)(const void *self, const dfp_job *job);
    /* Writes a router's `published_bytes` at each tick, before `on_tick`. They keep what it leaves unchanged. It must
     * not read what other routers publish. */
    void (*publish)(const void *self, const dfp_view *view, void *published);
    /* Offers an opening to a packet that waits at the head of its input VC, as `first` or `next` left it. To take it,
     * change the packet, set `hop` and return true. The hop must be open, and among the `outcomes` of the packet as it
     * came. Routers that queue packets by their output make no offers. */
    bool (*again)(const void *self, const dfp_view *view, dfp_packet *packet, dfp_opening opening, dfp_hop *hop);
    /* A routing with state or ticks keeps each group on one rank, unless it promises two things by setting this. It
     * reads another router only by what that publishes. And a tick changes nothing that the next would not also set, so
     * it makes no difference how many are called between two events of a router. */
    bool allows_split;

    /* Sees a packet as it comes to its first router. If it returns true, the packet joins its input queue only when an
     * answer to dfp_view_send could have come back, and just before that is shown to `on_answer`. */
    bool (*ask)(const void *self, const dfp_view *view, dfp_packet *packet);
    void (*on_message)(const void *self, const dfp_view *view, dfp_router_message message);
    void (*on_answer)(const void *self, const dfp_view *view, dfp_packet *packet);
    /* Sees a packet that a fault keeps from taking the `port` just chosen for it. The routing will not see it again. */
    void (*on_reroute)(const void *self, const dfp_view *view, const dfp_packet *packet, uint32_t port);
    /* A routing's own way round faults, which is tried where no minimal path works. Like a topology's `follow`, it
     * gives the port at any `router`, as far as the viewing one knows, or DFP_NO_PORT. The route starts as zeros, and
     * its stage must stay as it is. The second hook hears whether the way was open and within the escape VCs. */
    uint32_t (*go_round)(const void *self, const dfp_view *view, const dfp_packet *packet, uint32_t router,
                         dfp_route *route);
    void (*on_way_round)(const void *self, const dfp_view *view, bool is_open);

    /* Optional, and shortens the proof: whether the routes to this endpoint are those to a lower one of its router. */
    bool (*repeats_earlier)(const void *self, uint32_t destination);
    /* Optional, and called before `prepare`, when only the model's shape is known. Sets what the routing adds to the
     * header of every packet. */
    bool (*find_header)(void *self, const dfp_model *model, int64_t *bytes, dfp_error *error);
    /* Optional. Works out routes for the study's traffic and jobs, once those are placed. The routing must work without
     * it too. */
    void (*plan)(void *self, const dfp_model *whole, dfp_text *notices);
    /* With `needs.flow_interval_ps`. Returns the routes for an interval's flows, which dfp_view_meet_controller then
     * gives to `first`. A flow may come in several parts, and the routes must not depend on their order. */
    void *(*plan_measured)(const void *self, const dfp_model *whole, const dfp_measured_flow *flows, size_t count);
    void (*free_routes)(void *routes);

    /* These two are optional, for a routing that has one route from a router to an endpoint, on one VC class. The first
     * lists the route's router-to-router links and returns their number, which gives the routing a throughput bound. */
    uint32_t (*fixed_route)(const void *self, uint32_t router, uint32_t destination, dfp_router_port links[UINT8_MAX]);
    /* Shows the turns of all routes between endpoints. The proof then needs no `outcomes`, and has no limit of size. */
    void (*fixed_turns)(const void *self, dfp_turn_visitor visit, void *context);
} dfp_routing;
