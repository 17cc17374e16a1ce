/* One process's part of the simulated network. */
#pragma once

#include "components/network/component.h"
#include "components/rule.h"
#include "components/stats/stats.h"
#include "components/stats/trace.h"
#include "core/parcel.h"

/* The components' own states. */
typedef struct dfp_port_states dfp_port_states; /* components/network/flow_control.h */
typedef struct dfp_job_counts dfp_job_counts;   /* components/network/job_counts.h */
typedef struct dfp_meters dfp_meters;           /* components/network/meters.c */
typedef struct dfp_escape dfp_escape;           /* components/faults/escape.h */
typedef struct dfp_errors dfp_errors;           /* components/faults/errors.c */
typedef struct dfp_transports dfp_transports;   /* components/transport/transport.h */
typedef struct dfp_reordering dfp_reordering;   /* components/transport/reordering.c */
typedef struct dfp_throttling dfp_throttling;   /* components/router/throttling.c */
typedef struct dfp_controllers dfp_controllers; /* components/router/controller.c */
typedef struct dfp_hosts dfp_hosts;             /* components/node/host.h */
typedef struct dfp_aware dfp_aware;             /* components/node/aware.c */
typedef struct dfp_stall dfp_stall;             /* components/verify/starvation.h */

/* Commits a packet, as dfp_port_send does. */
typedef dfp_packet *dfp_link_sender(dfp_network *network, dfp_node *node, uint32_t port, uint32_t vc,
                                    const dfp_packet *packet, uint32_t bytes, int64_t now_ps, int64_t departure_ps,
                                    int64_t wire_ps);

/* What components/trains/ does in place of others. */
typedef struct {
    /* Returns the credit for a train's input buffer. */
    void (*release)(dfp_network *network, dfp_node *router, const dfp_packet *train, int64_t now_ps, int64_t left_ps);
    void (*tick)(dfp_network *network, uint32_t unit, int64_t tick_ps);
} dfp_train_hooks;

/* The pieces of the split groups of which this process has a part. */
typedef struct {
    dfp_unit_list units; /* In rising order, those of other processes among them. */
    dfp_parcel *parcels; /* By unit. */
    /* Sends the local ones' parcels, and fills in the others'. It may be NULL if all are local. */
    void (*share)(void *context, dfp_parcel *parcels);
    void *context;
    int64_t next_tick_ps;
} dfp_siblings;

static inline void dfp_siblings_share(const dfp_siblings *siblings)
{
    if (siblings->share)
        siblings->share(siblings->context, siblings->parcels);
}

/* What a router needs of a link type for dfp_router_pass, in one cache line. The arrays are by usual size. */
typedef struct {
    int64_t wire_ps[DFP_USUAL_SIZES];
    int64_t
        arrival_ps[DFP_USUAL_SIZES]; /* From the tail's departure to the event at the far end. It may be negative. */
    int64_t credit_ps;
    dfp_vc_counts *vcs;
    size_t link_class;
    int32_t buffer_bytes;
    uint8_t hops; /* What a packet counts for it. */
} dfp_passage;

struct dfp_network {
    dfp_scheduler scheduler; /* First, so that a handler finds the network at the same address. */
    dfp_node *nodes;         /* Of the running unit. */
    /* With `meters`: the running unit's first link, and its meter. */
    const dfp_link *running_links;
    struct dfp_meter *running_meters;
    dfp_model model; /* A copy, which saves the hot path a pointer. */
    dfp_unit *units; /* The pieces of network/split.h; those of other processes have no nodes. */
    uint32_t unit_count;
    uint32_t *first_unit; /* By group, with one more entry for the end. */

    /* Chosen at set-up, so that a feature that is off costs nothing. */
    dfp_routing_rule rule;
    dfp_handler take_at_input; /* Of a router, once the packet has no answer to wait for. */
    uint32_t max_hops;
    bool observes_commits, observes_releases; /* Routers take the slow way for every packet. */
    bool sees_all_credits;                    /* The routing needs them even where no packet waits. */
    /* Neither, and no link has faults, a horizon, or a choice of VCs; see dfp_router_pass. */
    bool is_plain;
    /* Every link trims, and nothing reads what routers have sent, so they neither count that nor get it back. Apart
     * from marking, the network is then as plain as above. */
    bool spares_credits;
    bool follows_transfers; /* Some job's packets tell the size of their message, or count as a backlog until they
                               leave. */
    dfp_passage passages[DFP_MAX_LINK_TYPES];
    int64_t mixed_sizes_ps; /* Until then, the credits of any one VC are all of one size. */
    /* Takes the place of dfp_port_send on a link that `has_faults`. */
    dfp_link_sender *send_on_faulty_link;
    /* The share of its rate at which such a link of a unit sends, which is 1 while it is down. */
    double (*speed_of_faulty_link)(const dfp_network *network, uint32_t unit, const dfp_link *link, int64_t time_ps);

    uint64_t trace_salt;
    dfp_trace trace;
    dfp_stats stats;

    /* Each is NULL unless its component is used. */
    dfp_port_states *ports;
    dfp_job_counts *job_counts;
    dfp_meters *meters;
    dfp_escape *escape;
    dfp_errors *errors;
    dfp_transports *transports;
    dfp_reordering *reordering;
    dfp_throttling *throttling;
    dfp_hosts *hosts;
    dfp_aware *aware;
    dfp_stall *stall;
    dfp_train_hooks *trains;
    dfp_controllers *controllers;
    size_t first_drop_counter;

    /* By VC: the model as the routing that hears of that VC sees it, or NULL if none does. */
    const dfp_model *routing_models[DFP_MAX_VCS];
    dfp_event_table events;
    DFP_ARRAY(const dfp_component *) components; /* Those that are used. */
    void *storage;

    dfp_siblings siblings;
    int64_t window_ps, round_end_ps;
};

static inline dfp_network *dfp_network_of(dfp_scheduler *scheduler)
{
    return (dfp_network *)scheduler;
}

static inline dfp_view dfp_network_view(const dfp_network *network, const dfp_model *model, dfp_node *router,
                                        int64_t now_ps)
{
    return (dfp_view){&network->stats.epoch, router, now_ps, model};
}

static inline dfp_network *dfp_network_of_view(const dfp_view *view)
{
    return (dfp_network *)(void *)((char *)view->epoch - offsetof(dfp_network, stats.epoch));
}

typedef struct {
    uint32_t unit;
    uint16_t component;
} dfp_address;

/* Of a link's far end, or of an endpoint's NIC, on whichever process. */
dfp_address dfp_network_locate(const dfp_network *network, uint32_t group, uint32_t node);
dfp_address dfp_network_address(const dfp_network *network, uint32_t endpoint);

static inline bool dfp_network_is_split(const dfp_network *network)
{
    return network->unit_count > network->model.shape.units;
}

/* window.c. A round lasts from one multiple of the lookahead to the next. It is one window if groups are whole, and may
 * be several otherwise. Whatever can change a result must be decided only between rounds. */

/* Opens the scheduler's next window, on all processes at once; see dfp_scheduler_open. It sets `round_end_ps`. */
void dfp_network_open_window(dfp_network *network, int64_t next_ps, int64_t stop_ps);
/* Moves the scheduler's clock to the end of a round that has no events left. */
void dfp_network_end_round(dfp_network *network);
/* Gives a local unit's routers the last tick up to `now_ps`. */
void dfp_network_tick_unit(dfp_network *network, dfp_unit *unit, int64_t now_ps);
