/* Trains: long messages at a coarse resolution; see components/train.h and docs/model/resolution.md.
 *
 * Trains of k packets behave as single packets would in a network that is k times slower. So they take the ordinary
 * routers, queues and credits, and only their wire time and the delay of their feedback are k times longer. A shorter
 * train or a single packet would wait k times too long behind them. It passes instead, takes none of their
 * credit, and is delayed by their queue on its own scale of time.
 *
 * wire.c shares a link among trains of all lengths, routers.c lets packets pass, and nics.c sends and receives. */
#pragma once

#include "components/network/port.h"
#include "components/trains/plan.h"
#include "components/transport/transport.h"

/* For each level, when a wire is free. */
typedef struct {
    int64_t free_ps[DFP_TRAIN_LEVELS];
} dfp_train_clock;

typedef struct {
    dfp_train_clock wire;
    DFP_QUEUE(int64_t) arrivals_ps;          /* At the far end, of the packets that have yet to leave, in order. */
    uint8_t top_level, top_width, top_class; /* Of the last packet that passed none. */
    bool is_listed;                          /* In its node's `train_ports`. */
} dfp_train_port;

/* That of the last train that stood in one of a router's queues. */
typedef struct {
    int64_t scaled_ps; /* As if it were a single packet. */
    uint8_t level;
} dfp_train_wait;

/* One port and VC. */
typedef struct {
    dfp_train_wait input_wait, output_wait; /* Until it left its input; and from when it was at the head of that. */
    int64_t behind_ps;                      /* How long the input's last train to be routed stood behind others. */
    int32_t
        passed_bytes[DFP_TRAIN_LEVELS]; /* By level: of the packets that passed, whose credits will come back unused. */
    int32_t at_input;                   /* Trains. */
    int32_t used_bytes;                 /* At a NIC, whose trains have credits of their own. */
} dfp_train_channel;

typedef struct {
    dfp_sender sender;
    int64_t until_ps;
} dfp_train_sender;

typedef struct {
    int64_t timer_ps, stalled_since_ps; /* DFP_NEVER if there is no timer, or it lacks no credit. */
    bool is_running;                    /* It will try to send before this event ends. */

    dfp_turns arbiter;
    dfp_connection *first, *last; /* Those whose next packet is a train. */
    DFP_ARRAY(dfp_packet) acks;   /* Trains of them, by the time from which they may leave. */
    DFP_ARRAY(dfp_train_sender) senders;
    dfp_pacing ledgers[DFP_TRAIN_LEVELS]; /* Congestion control's, each on its level's scale of time. */
} dfp_train_nic;

/* A node has this from its first train on. */
typedef struct {
    dfp_train_port *ports;
    dfp_train_channel *channels;
    dfp_train_nic *nic;
    DFP_ARRAY(uint32_t) train_ports; /* Those that have sent a train, in any order. */
    /* In a router: the trains that have come, and for which the next node has not returned the credit. */
    uint32_t held[DFP_TRAIN_LEVELS];
    uint32_t held_levels; /* A bit for each of those counts that is not zero. */
    int64_t ticked_ps;    /* While it holds any: its last tick, or when the first came. */
} dfp_train_node;

/* A counter of the routing's whose unit is packets. */
typedef struct {
    size_t index;
    dfp_u128 before; /* The train in hand was routed. */
} dfp_train_counter;

/* What is kept of a local unit. */
typedef struct {
    dfp_train_node **nodes; /* By component. */
    /* A bit for each router that may publish something new at the next tick. None is saved: all start as set. */
    uint64_t *stirred;
} dfp_train_unit;

/* One process's. */
typedef struct {
    dfp_train_hooks hooks; /* First, so that the network's pointer to them finds all this. */
    uint16_t credit_slot, timer_slot;
    dfp_routing_rule inner_rule;
    dfp_handler on_router_timer; /* The router model's. */
    /* By traffic class, and that of the trains which it passes: by how much they slow a stream of its packets. */
    double stretch[DFP_MAX_TRAFFIC_CLASSES][DFP_MAX_TRAFFIC_CLASSES];
    int64_t hop_ps; /* From one router to the next, on average. */
    /* What the faults' component has put in the network, or NULL. */
    dfp_link_sender *send_on_faulty_link;

    /* Of the packet in hand. */
    bool is_passing;
    int64_t left_ps;

    dfp_network *network;
    int64_t *kept_free_ps; /* Scratch, in the order of `train_ports`. */
    DFP_ARRAY(dfp_train_counter) counters;
    dfp_train_unit units[];
} dfp_trains;

extern const dfp_component dfp_trains_component;

static inline dfp_trains *dfp_trains_of(const dfp_network *network)
{
    return (dfp_trains *)network->trains;
}

/* NULL until the node has seen a train. */
static inline dfp_train_node *dfp_train_node_at(const dfp_network *network, uint32_t unit, const dfp_node *node)
{
    return dfp_trains_of(network)->units[unit].nodes[node->component];
}

/* Notes an event at a router. */
static inline void dfp_trains_stir(dfp_trains *trains, uint32_t unit, uint32_t component)
{
    trains->units[unit].stirred[component / 64] |= UINT64_C(1) << component % 64;
}

/* node.c. The same, made if need be. */
dfp_train_node *dfp_train_node_open(dfp_network *network, uint32_t unit, const dfp_node *node);
void dfp_train_node_close(const dfp_node *node, dfp_train_node *own);

static inline void dfp_train_node_list_port(dfp_train_node *own, uint32_t port)
{
    if (!own->ports[port].is_listed)
        *DFP_PUSH(own->train_ports) = port;
    own->ports[port].is_listed = true;
}

static inline dfp_train_channel *dfp_train_input_of(const dfp_model *model, const dfp_train_node *own,
                                                    const dfp_packet *packet)
{
    return &own->channels[dfp_channel(model, dfp_in_port(model, packet), packet->vc)];
}

/* A train's credit is an event of its own, whose value has the level above the bytes. */
static inline uint32_t dfp_train_credit_bytes(const dfp_event *credit)
{
    return credit->value & ((1U << DFP_TRAIN_LEVEL_SHIFT) - 1);
}

/* wire.c */
/* A wire's backlog, as if every train were one packet. */
int64_t dfp_train_clock_backlog_ps(const dfp_train_clock *clock, int64_t now_ps);
dfp_link_sender dfp_trains_send;
double dfp_trains_speed_of(const dfp_network *network, uint32_t unit, const dfp_link *link, int64_t time_ps);
/* Returns the credit of a train whose buffer at a node's port is free from `freed_ps`. */
void dfp_trains_return_credit(dfp_network *network, const dfp_node *node, uint32_t port, const dfp_packet *train,
                              int64_t freed_ps);

/* routers.c */
void dfp_trains_wrap_routing(dfp_network *network);
void dfp_trains_tick(dfp_network *network, uint32_t unit, int64_t tick_ps);
void dfp_trains_on_router_timer(dfp_scheduler *scheduler, dfp_event *event);
void dfp_trains_on_router_packet(dfp_scheduler *scheduler, dfp_event *event);
void dfp_trains_on_router_credit(dfp_network *network, const dfp_event *credit);
void dfp_trains_on_single_credit(dfp_scheduler *scheduler, dfp_event *credit);
void dfp_trains_release(dfp_network *network, dfp_node *router, const dfp_packet *train, int64_t now_ps,
                        int64_t left_ps);

/* nics.c */
void dfp_trains_enqueue(dfp_transport *transport, dfp_connection *connection, int64_t now_ps);
void dfp_trains_append(dfp_train_nic *nic, dfp_connection *connection);
void dfp_trains_on_nic_credit(dfp_network *network, const dfp_event *credit);
void dfp_trains_on_timer(dfp_scheduler *scheduler, dfp_event *event);
void dfp_trains_send_all(dfp_network *network, dfp_node *node, int64_t now_ps);

/* arrivals.c */
void dfp_trains_on_nic_packet(dfp_scheduler *scheduler, dfp_event *event);

/* snapshot.c */
void dfp_trains_code_unit(dfp_network *network, uint32_t unit, dfp_codec *codec);
void dfp_trains_code_sums(dfp_network *network, dfp_codec *codec);
