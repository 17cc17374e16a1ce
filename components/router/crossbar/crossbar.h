/* What the files of the crossbar router share. docs/model/network.md states the model.
 *
 * The packet at the head of an input queue is routed, stands in the line of its output VC until it is granted space
 * there, and then contends for the switch. Arrivals and credits only note what happened; the router decides in a timer,
 * which runs after all other events of its time and so sees them together.
 *
 * The stages are in inputs.h, grants.h, outputs.h, bypass.h, switch.h and offers.h, which only crossbar.c includes: a
 * packet takes a dozen small steps through them, and calls would cost more than the steps. */
#pragma once

#include "components/network/fifo.h"
#include "components/qos/qos.h"
#include "components/router/router.h"

enum { DFP_CROSSBAR_ROUND_ROBIN, DFP_CROSSBAR_OLDEST, DFP_CROSSBAR_BY_TOPOLOGY };
enum { DFP_CROSSBAR_FIFO, DFP_CROSSBAR_VOQ };
enum { DFP_CROSSBAR_COMBINED, DFP_CROSSBAR_SEPARATE };

typedef struct {
    double speedup;
    int arbitration, queues, vc_allocation;
    int64_t iterations;

    bool by_age;
    bool makes_offers;   /* To the packets of a routing that `routes_again`. */
    bool may_bypass;     /* In a network that `is_plain`. */
    dfp_link_class pace; /* The rate of a port of the switch. A full packet's time at that rate is a cycle. */
} dfp_crossbar_config;

typedef enum {
    DFP_CROSSBAR_UNROUTED,
    DFP_CROSSBAR_IN_LINE,
    DFP_CROSSBAR_GRANTED, /* It has space beyond the switch, so it never again waits for credit at its input. */
} dfp_crossbar_stage;

/* The packets of one input VC, or those of them that are bound for one output VC. It exists while it has any. Queues
 * are named by their position in the router's pool, and zero names none. */
typedef struct {
    dfp_fifo packets;
    dfp_crossbar_stage stage; /* Of the head, as is the rest. */
    uint16_t in, out;         /* Channels. */
    uint16_t in_port, out_port;
    uint32_t bytes;
    uint32_t sibling; /* The next queue of its input VC, or the next free one. */
    uint32_t next_in_line;
    int64_t due_ps;   /* The packet's age. */
    int64_t ready_ps; /* Once granted: the earliest that it may cross. */
} dfp_crossbar_queue;

/* One port and VC, in both its roles. */
typedef struct {
    uint32_t first_queue;
    int64_t next_head_ps; /* Until then a FIFO is taken up with its last packet. */

    uint32_t first_in_line; /* The line has no order; the arbiter gives it one. */
    uint32_t turn;
    int32_t granted_bytes;
    uint32_t promised_to; /* The queue whose head found this VC open. */
    int64_t next_grant_ps;
    dfp_fifo buffered; /* Have crossed, and wait for credit or for the link. */
} dfp_crossbar_channel;

/* A port's arbiters: on the two sides of the switch, and between the output buffers and the link. */
typedef enum {
    DFP_CROSSBAR_AT_INPUT,
    DFP_CROSSBAR_AT_OUTPUT,
    DFP_CROSSBAR_AT_LINK,
    DFP_CROSSBAR_PLACES
} dfp_crossbar_place;

/* One arbiter's, with traffic classes. If they shared one turn, a class could keep moving it past another's position.
 */
typedef struct {
    dfp_turns classes;
    uint32_t pointers[DFP_MAX_TRAFFIC_CLASSES];
} dfp_crossbar_class_arbiter;

typedef struct {
    int64_t in_free_ps, out_free_ps; /* Of its two sides of the switch. */
    uint32_t turns[DFP_CROSSBAR_PLACES];
    uint32_t buffered_vcs;
    uint32_t queues;          /* Of its input. */
    uint32_t nominee, winner; /* Within one round of allocation: its choice as an input, and as an output. */

    /* For bypass.h. */
    int32_t buffer_bytes; /* Its link's. */
    uint64_t leader_bit;  /* Of the arrival that last led the contest for its output. */
    uint32_t rate_rank;   /* How many link types are slower than its own. */
    bool has_follower;    /* One in that contest did not find its VC open. */
} dfp_crossbar_port;

typedef DFP_ARRAY(uint32_t) dfp_crossbar_list;

typedef struct {
    uint16_t out; /* A channel; or one of the two below, for a packet that is held or has been dropped. */
    bool open;    /* It has credit and nobody waits for it; always so if the routing saw the hop open. */
} dfp_crossbar_way;

enum { DFP_CROSSBAR_HELD = UINT16_MAX - 1, DFP_CROSSBAR_NO_CHANNEL = UINT16_MAX };

/* A packet that has just come to an idle input VC. It stays in its event until the router's timer of the same time. */
typedef struct {
    dfp_packet *packet;
    uint16_t in, out; /* Channels. */
    uint16_t in_port, out_port, out_vc;
    bool open; /* As in dfp_crossbar_way. */
} dfp_crossbar_arrival;

/* A router's `queues`, made when its first packet comes. */
typedef struct {
    dfp_crossbar_channel *channels;
    dfp_crossbar_port *ports;
    dfp_crossbar_class_arbiter *class_arbiters; /* By port and place; NULL without traffic classes. */
    DFP_ARRAY(dfp_crossbar_queue) pool;
    uint32_t first_free;
    uint32_t buffered_packets;
    dfp_crossbar_list unrouted, granted; /* Queues, by how long they have been so. */
    dfp_crossbar_list requested;         /* Output channels that have a line. */
    uint32_t *nominating;                /* Within one round of allocation: input ports. Room for all. */
    dfp_crossbar_list opened;            /* Until the timer of the same time: ports that may have opened. */
    dfp_crossbar_arrival *arrivals;      /* Room for one from each port. */
    uint32_t arrival_count;
    int64_t timer_ps;
    int64_t patience_ps; /* After so long, a granted head is starving. */
} dfp_crossbar_state;

dfp_crossbar_state *dfp_crossbar_create(const dfp_model *model, const dfp_node *router);
void dfp_crossbar_release(const dfp_model *model, dfp_node *router);
void dfp_crossbar_code(const dfp_network *network, dfp_node *router, dfp_codec *codec);

/* One router during one event. The stages are inline, and other functions take it by value, so that its address is
 * never known and the compiler need not read it again after each store. */
typedef struct {
    dfp_network *network;
    const dfp_model *model;
    const dfp_crossbar_config *config;
    dfp_node *router;
    dfp_crossbar_state *state;
    int64_t now_ps;
    int64_t wake_ps; /* The earliest time for which work has been found. */

    /* Copies, which spare each use a chain of loads. */
    dfp_crossbar_queue *queues;
    dfp_crossbar_channel *channels;
    dfp_crossbar_port *ports;
    dfp_link *links;
    const dfp_services *qos;
    size_t stride;
    uint32_t vc_shift;
} dfp_crossbar;

static inline void dfp_crossbar_wake(dfp_crossbar *bar, int64_t time_ps)
{
    bar->wake_ps = dfp_min(bar->wake_ps, time_ps);
}

static inline void dfp_crossbar_note_opening(dfp_crossbar *bar, uint32_t port)
{
    if (DFP_UNLIKELY(bar->config->makes_offers))
        *DFP_PUSH(bar->state->opened) = port;
}

/* Valid until the next arrival. */
static inline dfp_crossbar_queue *dfp_crossbar_queue_at(const dfp_crossbar *bar, uint32_t index)
{
    return &bar->queues[index];
}

static inline dfp_packet *dfp_crossbar_head(const dfp_model *model, const dfp_fifo *fifo)
{
    return dfp_fifo_at(fifo, 0, dfp_packet_stride(model));
}

static inline dfp_packet *dfp_crossbar_front(const dfp_crossbar *bar, const dfp_fifo *fifo)
{
    return dfp_fifo_at(fifo, 0, bar->stride);
}

static inline uint32_t dfp_crossbar_channel_of(const dfp_crossbar *bar, uint32_t port, uint32_t vc)
{
    return port << bar->vc_shift | vc;
}

static inline uint32_t dfp_crossbar_vc_of(const dfp_crossbar *bar, uint32_t channel)
{
    return channel & ((1U << bar->vc_shift) - 1);
}

static inline uint32_t dfp_crossbar_port_of(const dfp_crossbar *bar, uint32_t channel)
{
    return channel >> bar->vc_shift;
}

static inline uint32_t dfp_crossbar_class_of(const dfp_crossbar *bar, const dfp_crossbar_queue *queue)
{
    return bar->qos->of_vc[dfp_crossbar_vc_of(bar, queue->in)];
}

/* How long a packet takes on its input link, on its output link, and in the switch. */
typedef struct {
    int64_t in_ps, out_ps, switch_ps;
} dfp_crossbar_times;

DFP_INLINE dfp_crossbar_times dfp_crossbar_times_of(const dfp_crossbar *bar, const dfp_crossbar_queue *queue)
{
    const dfp_link_class *in = dfp_class_of(bar->model, &bar->links[queue->in_port]);
    const dfp_link_class *out = dfp_class_of(bar->model, &bar->links[queue->out_port]), *pace = &bar->config->pace;

    if (DFP_LIKELY(queue->bytes == bar->model->packet_bytes))
        return (dfp_crossbar_times){in->usual_ps[0], out->usual_ps[0], pace->usual_ps[0]};
    return (dfp_crossbar_times){dfp_link_class_ps(in, queue->bytes), dfp_link_class_ps(out, queue->bytes),
                                dfp_link_class_ps(pace, queue->bytes)};
}

/* A contender before an arbiter. */
typedef struct {
    int64_t due_ps;
    uint32_t position;
    uint32_t vc; /* Tells its traffic class. */
} dfp_crossbar_bid;

/* The rule of every arbiter. Positions take turns from `turn` on; the unsigned difference wraps round to the first. */
static inline bool dfp_crossbar_beats(const dfp_crossbar *bar, dfp_crossbar_bid bid, dfp_crossbar_bid rival,
                                      uint32_t turn)
{
    if (bar->config->by_age && bid.due_ps != rival.due_ps)
        return bid.due_ps < rival.due_ps;
    return bid.position - turn < rival.position - turn;
}

/* classes.c, for a model with traffic classes */
bool dfp_crossbar_beats_by_class(dfp_crossbar bar, uint32_t port, dfp_crossbar_place place, dfp_crossbar_bid bid,
                                 dfp_crossbar_bid rival);
void dfp_crossbar_charge_class(dfp_crossbar bar, uint32_t port, dfp_crossbar_place place, dfp_crossbar_bid winner,
                               uint32_t bytes);
/* Whether `other` shares a port of the switch with `queue`, and its class has the next turn there. */
bool dfp_crossbar_yields(dfp_crossbar bar, const dfp_crossbar_queue *queue, const dfp_crossbar_queue *other);

DFP_INLINE bool dfp_crossbar_beats_at(const dfp_crossbar *bar, uint32_t port, dfp_crossbar_place place,
                                      dfp_crossbar_bid bid, dfp_crossbar_bid rival)
{
    if (DFP_UNLIKELY(bar->qos))
        return dfp_crossbar_beats_by_class(*bar, port, place, bid, rival);
    return dfp_crossbar_beats(bar, bid, rival, bar->ports[port].turns[place]);
}

DFP_INLINE void dfp_crossbar_move_turn(dfp_crossbar *bar, uint32_t port, dfp_crossbar_place place,
                                       dfp_crossbar_bid winner, uint32_t bytes)
{
    if (DFP_UNLIKELY(bar->qos))
        dfp_crossbar_charge_class(*bar, port, place, winner, bytes);
    else
        bar->ports[port].turns[place] = winner.position + 1;
}
