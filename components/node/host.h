/* A host is the side of a node that faces one NIC: it runs jobs' ranks, and passes their messages to the transport.
 * Private to components/.
 *
 * hosts.c builds the hosts and takes their control events, rank.c serves the workloads, send.c and receive.c pass
 * messages, rendezvous.c holds that protocol and gets, costs.c says what processors and their interface take, memory.c
 * what copies within a node take, and noise.c how computing is delayed. gpu.c sends the messages of GPUs. */
#pragma once

#include "components/nic/nic.h"
#include "components/node/hosts.h"
#include "components/node/match_list.h"
#include "components/node_type.h"

typedef struct dfp_host dfp_host;
typedef uint16_t dfp_traits; /* Some of the DFP_TRAIT bits. */

/* One message, as its receiver sees it, or its sender until a rendezvous is granted. */
typedef struct dfp_message {
    dfp_match_entry entry;      /* While it is among its receiver's unexpected messages. */
    struct dfp_message *behind; /* The same sender's next message, while that waits for this one to be announced. */
    dfp_rank *rank;             /* The one on this side. */
    uint32_t peer, peer_endpoint;
    uint32_t id;        /* With the sender's endpoint, its identity. */
    uint32_t processor; /* Of the receive that it matched. */
    uint64_t tag, token;
    int64_t bytes, sent_ps;
    int64_t packets_left; /* To arrive. */
    dfp_traits traits;
    bool announced; /* Some packet of it has arrived. */
    bool held_back; /* An earlier message of the same sender has not been announced. */
    bool matched;
    bool unexpected; /* It was announced before its receive was posted. */
} dfp_message;

enum {
    DFP_TRAIT_PUT = 1, /* It needs no receive. */
    DFP_TRAIT_PROTOCOL = 2,
    DFP_TRAIT_RENDEZVOUS = 4,
    DFP_TRAIT_ONE_SIDED = 8, /* It has none of MPI's overheads. */
    DFP_TRAIT_TO_ENGINE = 16,
    DFP_TRAIT_FROM_ENGINE = 32,
    DFP_TRAIT_ASKS = 64,     /* For as many bytes as its tag says: a get, where the NIC has none of its own. */
    DFP_TRAIT_ANSWERS = 128, /* The data of a get. */
    DFP_TRAIT_SHARED = 256,  /* By DFP_PATH_SHARED_MEMORY. It never reaches the transport, which keeps eight bits. */
    /* These decide a transfer's class and routing mode; see choices.h. */
    DFP_TRAIT_COLLECTIVE = 512,
    DFP_TRAIT_LARGE = 1024,
    DFP_TRAIT_UNBIASED = 2048,
};

/* Whether a packet of that kind, of a message with those traits, is a control packet. */
static inline bool dfp_is_control(dfp_packet_kind kind, dfp_traits traits)
{
    return kind == DFP_KIND_EMPTY ? traits & DFP_TRAIT_PROTOCOL : kind != DFP_KIND_DATA && kind != DFP_KIND_GOT;
}

typedef struct {
    dfp_match_entry entry;
    uint64_t token;
    uint32_t processor;
} dfp_receive;

/* A message that a receive with a wildcard has taken. */
typedef struct {
    uint64_t token, tag;
    uint32_t peer;
    bool any_peer, any_tag;
} dfp_wild_match;

typedef struct dfp_processor {
    struct dfp_processor *next;
    int64_t busy_until_ps;
    uint32_t number;
} dfp_processor;

/* From one GPU to another of its node. */
typedef struct {
    int64_t free_ps, landed_ps; /* The second is of the last message, which no later one overtakes. */
} dfp_gpu_link;

struct dfp_rank {
    dfp_host *host;
    dfp_network *network;     /* The host's. */
    dfp_transport *transport; /* Its endpoint's. */
    const dfp_node_type *type;
    uint32_t number, endpoint;
    uint32_t node_endpoint; /* The first of its node's `node_nics`. */
    uint16_t job;
    uint8_t node_nics;
    bool finished;
    uint32_t processor;              /* The one in use. */
    bool is_gpu;                     /* Its job's `gpus`, kept here since every message asks. */
    int64_t busy_until_ps;           /* Of processor 0. */
    dfp_processor *other_processors; /* Those that have worked, the latest first. */
    int64_t marked_ps;
    int64_t fetched_ps; /* When its NIC has read the last message that was not inline. No later one overtakes that. */
    dfp_random random;
    dfp_match_list posted, unexpected;
    void *state;

    /* Most events need none of these. */
    int64_t *memory; /* Its node's: until when each memory domain is busy, and then the link between sockets. */
    int64_t working_set_bytes;
    int64_t sending_until_ps, receiving_until_ps; /* Under node.rank_bandwidth. They are also of a GPU's links. */
    dfp_gpu_link *gpu_links;                      /* In a job of GPUs: by the peer's number modulo `most_on_node`. */
    uint64_t computations;                        /* Numbers the draws of noise. */
    bool saves_memory;                            /* It is the first rank on its node. */
};

static inline bool dfp_rank_shares_node(const dfp_rank *rank, uint32_t endpoint)
{
    return endpoint - rank->node_endpoint < rank->node_nics;
}

static inline bool dfp_rank_is_beside(const dfp_rank *rank, uint32_t peer)
{
    return dfp_rank_shares_node(rank, dfp_job_endpoint(&rank->network->model.jobs[rank->job], peer));
}

typedef DFP_ARRAY(dfp_wild_match) dfp_wild_matches;

/* What the hosts of one unit look up. A unit runs alone for a window, so these stay in cache where a whole process's
 * would not. */
typedef struct {
    dfp_map incoming;    /* Messages until their last packet arrives, by identity. */
    dfp_map ungranted;   /* Rendezvous messages at their senders, by identity. */
    dfp_map unannounced; /* By receiver and sender: the latest message that cannot be matched yet. */
} dfp_host_maps;

struct dfp_host {
    dfp_network *network;
    dfp_node *node;
    dfp_host_maps *maps;
    const dfp_rank *first_rank; /* Often the only one, and so worth fetching early. */
    /* The message whose packets are arriving, and its identity; or NULL. All but its last only have to be counted. */
    dfp_message *arriving;
    dfp_map_key arriving_key;
    uint32_t unit;
    uint32_t counter; /* Of its control events, and so of its messages. */
};

typedef struct {
    dfp_job_totals totals;
    dfp_rank **ranks; /* By number; NULL for those of other processes. NULL itself if all are. */
    dfp_rank *local_ranks;
    size_t local_count;
    char *states;
    dfp_gpu_link *gpu_links;
    dfp_map processors; /* Its ranks' `other_processors`, by rank and number. It owns them. */
    dfp_map posted_index, unexpected_index;
    dfp_wild_matches *wild_matches; /* By local rank, in this round; NULL unless its workload has `name_receive`. */
    void *share;
    uint32_t reported;          /* To rank 0 of a job that repeats: how many have finished this round. */
    bool is_finite, is_endless; /* The job's, kept here since every event asks. */
    bool frees_nodes;           /* A batch queue waits for its end. */
} dfp_job_state;

typedef struct {
    dfp_rank *rank;
    uint64_t token;
} dfp_completion;

typedef struct dfp_holding dfp_holding; /* components/node/snapshot.h */

struct dfp_hosts {
    int64_t now_ps;
    int64_t active;       /* Of the finite jobs together. */
    dfp_job_state **jobs; /* Those that are absent, waiting or ended all have `idle`. */
    DFP_ARRAY(dfp_host *) all;
    DFP_ARRAY(dfp_completion) completions; /* For the workloads to hear of, before the running event ends. */
    dfp_host_maps *maps;                   /* By unit. */
    dfp_map memories;                      /* Each node's, by its first endpoint. It owns them. */
    dfp_free_list free_messages, free_receives;
    DFP_ARRAY(dfp_holding) inventory; /* For the snapshot at `inventory_ps`. */
    int64_t inventory_ps;
    uint16_t control_slot;
    bool keeps_rows; /* Those of dfp_rank_record. */
    dfp_finished_parts finished;
    dfp_job_state *idle;
    dfp_rank no_rank; /* The `first_rank` of a host whose own has gone. */
};

typedef enum {
    DFP_CONTROL_START,
    DFP_CONTROL_FINISHED, /* To rank 0. */
    DFP_CONTROL_SIGNAL,
    DFP_CONTROL_DONE,
    DFP_CONTROL_LAUNCH,   /* The send overhead has been spent. */
    DFP_CONTROL_ENVELOPE, /* What a message's first packet would say. It never trails that packet. */
    DFP_CONTROL_COPIED,   /* In place of packets within a node, or after them. Its `peer` is the sender's endpoint. */
    DFP_CONTROL_LEFT,     /* A send's last packet has. */
    DFP_CONTROL_GRANT,    /* These three are steps of rendezvous.c, for which the host had to work first. */
    DFP_CONTROL_GRANTED,
    DFP_CONTROL_PULL,
    DFP_CONTROL_WORKED,    /* The processor has done its part of a copy from `peer`, which it began at `sent_ps`. */
    DFP_CONTROL_SEND_PART, /* These two go on with a transfer under node.rank_bandwidth. `sent_ps` is its number. */
    DFP_CONTROL_GET_PART,
    DFP_CONTROL_LANDED, /* These two are of gpu.c: an envelope with all its data, and a launch for another rank. */
    DFP_CONTROL_CARRY,
} dfp_control_kind;

/* A control event's value is its job, the traits' low byte, their higher bits, and the kind. */
static inline uint32_t dfp_control_value(uint16_t job, dfp_traits traits, dfp_control_kind kind)
{
    return (uint32_t)job << 16 | (uint32_t)(traits & UINT8_MAX) << 8 | (uint32_t)(traits >> 8) << 4 | kind;
}

static inline dfp_traits dfp_control_traits(uint32_t value)
{
    return (dfp_traits)((value >> 8 & UINT8_MAX) | (value & 0xf0) << 4);
}

static inline dfp_control_kind dfp_control_kind_of(uint32_t value)
{
    return (dfp_control_kind)(value & 0xf);
}

/* Whatever reaches a rank without being a packet. */
typedef struct {
    dfp_sequenced_event head; /* Filled in by dfp_control_post, which keeps the job, kind and traits in its value. */
    uint32_t to, peer;
    uint64_t tag, token;
    int64_t bytes, sent_ps;
} dfp_control;

extern const dfp_event_type dfp_control_event;

/* The endpoint that posted it, unless it is a start. */
static inline uint32_t dfp_control_source(const dfp_control *control)
{
    return (uint32_t)(control->head.sequence >> 32) & INT32_MAX;
}

_Static_assert(sizeof(dfp_control) == DFP_LONGEST_EVENT_BYTES, "a control event is the longest event");

/* NULL unless ranks run on the NIC's endpoints. */
static inline dfp_host *dfp_host_of(const dfp_node *nic)
{
    const dfp_transport *transport = ((const dfp_nic *)nic->queues)->endpoints->transport;

    return transport ? transport->client : NULL;
}

static inline dfp_hosts *dfp_hosts_of(const dfp_rank *rank)
{
    return rank->network->hosts;
}

static inline dfp_job_state *dfp_job_state_of(const dfp_rank *rank)
{
    return dfp_hosts_of(rank)->jobs[rank->job];
}

static inline void dfp_rank_count_finished(const dfp_rank *rank)
{
    dfp_job_state *state = dfp_job_state_of(rank);

    if (!--state->totals.unfinished && state->frees_nodes)
        *DFP_PUSH(dfp_hosts_of(rank)->finished) = (dfp_finished_part){rank->job, (uint32_t)state->local_count};
}

/* In a large job nearly all that an event touches has left the cache. Asking for it early lets the misses overlap. */
DFP_INLINE void dfp_prefetch(const void *start, size_t bytes)
{
    for (size_t offset = 0; offset < bytes; offset += 64)
        __builtin_prefetch((const char *)start + offset);
    __builtin_prefetch((const char *)start + bytes - 1);
}

DFP_INLINE void dfp_rank_prefetch(const dfp_rank *rank)
{
    dfp_prefetch(rank, offsetof(dfp_rank, memory));
    dfp_prefetch(rank->host, sizeof(dfp_host));
    dfp_prefetch(&rank->transport->network,
                 sizeof(dfp_transport) - offsetof(dfp_transport, network) + 2 * sizeof(void *));
    __builtin_prefetch(rank->state);
}

/* hosts_end.c */

void dfp_hosts_free(dfp_network *network);

/* rank.c */

/* Posts to rank `control.to` of the same job, and returns the sender's number for the event. With DFP_SOONEST, after
 * the least delay that the scheduler allows. */
#define DFP_SOONEST INT64_C(-1)
uint32_t dfp_control_post(dfp_rank *from, dfp_control_kind kind, dfp_traits traits, int64_t time_ps,
                          dfp_control control);
/* Counts something that gets under way, or ends, and needs no receive to go on. */
void dfp_hosts_add_active(dfp_network *network, uint16_t job, int64_t change);

/* At the run's end: counts the messages of open-loop jobs that were due, and that their ranks have not started. */
void dfp_hosts_count_unstarted(dfp_network *network, int64_t end_ps);
void dfp_rank_start(dfp_rank *rank);
/* Zero for a processor that has never worked. */
int64_t dfp_rank_busy_until_ps(const dfp_rank *rank, uint32_t processor);
/* Makes one of its other processors, at that place in their list. NULL if it has that one already. */
dfp_processor *dfp_rank_add_processor(dfp_rank *rank, dfp_processor **place, uint32_t number);
/* When the processor will have spent this time, after all that it has been given. */
int64_t dfp_rank_spend(dfp_rank *rank, uint32_t processor, int64_t duration_ps);
/* When some work is done; now if there is none, however busy the processor is. */
int64_t dfp_rank_after(dfp_rank *rank, uint32_t processor, int64_t work_ps);

/* send.c and receive.c. In a control, `peer` is the rank at the other end. */
void dfp_message_launch(dfp_rank *sender, dfp_traits traits, const dfp_control *send);
void dfp_message_expect(dfp_rank *receiver, dfp_traits traits, const dfp_control *envelope);
/* A packet of a kind has arrived at a host from an endpoint; with `whole`, all of the message's data. */
void dfp_message_arrive(dfp_host *host, dfp_packet_kind kind, uint32_t source, uint32_t destination, uint32_t id,
                        bool whole);

/* Counts a packet at once, and lets the rank see its message when the last one has reached memory. */
void dfp_message_land(dfp_host *host, const dfp_packet *packet, int64_t taken_ps);
/* Does the same for most packets of a long message, without a lookup. It returns false for any other. */
bool dfp_message_count_packet(dfp_host *host, const dfp_packet *packet);
dfp_message *dfp_message_new(dfp_rank *rank, dfp_traits traits, const dfp_control *control, uint32_t peer_endpoint,
                             uint32_t id);
void dfp_message_check_peer(const dfp_rank *rank, uint32_t peer, int64_t bytes);
/* Spends the sender's costs, then launches. */
void dfp_message_start(dfp_rank *sender, dfp_traits traits, const dfp_control *send);
/* Hands the data of the launched message `id` to the transport, or to the node's copying. */
void dfp_message_send_data(dfp_rank *sender, dfp_traits traits, uint32_t id, const dfp_control *send);
/* A request or a grant for the message of that number and those traits. */
void dfp_message_send_handshake(dfp_rank *rank, uint32_t peer, uint32_t id, dfp_packet_kind kind, dfp_traits traits);
/* Submits a transfer of that kind to a peer. A put's `tag` may pick its connection. */
void dfp_message_submit(dfp_rank *rank, dfp_packet_kind kind, dfp_traits traits, uint32_t id, const dfp_control *what);
/* Submits a message's data to the NIC of another rank on the sender's node. */
void dfp_message_submit_for(dfp_rank *carrier, const dfp_rank *sender, dfp_traits traits, uint32_t id,
                            const dfp_control *what);
/* Submits the part of such a transfer that is due now, and posts the event for the next. */
void dfp_message_submit_part(dfp_rank *rank, dfp_control_kind step, dfp_traits traits, const dfp_control *rest);
/* The connection that a transfer takes, and that of a packet which has come to the running unit. */
uint32_t dfp_message_connection_of(const dfp_network *network, const dfp_packet *packet);
uint32_t dfp_message_connection(const dfp_rank *rank, uint32_t sender, uint32_t receiver, dfp_traits traits,
                                uint64_t tag);

/* Whether each pair of a job's ranks has a connection of its own. */
static inline bool dfp_ranks_connect(const dfp_model *model, const dfp_job *job)
{
    return job->ranks_per_node > 1 && model->nic.connections == DFP_CONNECT_PER_RANK;
}

/* In place of a packet from `source`, or after it. */
static inline void dfp_message_post_arrival(dfp_rank *from, uint32_t to, dfp_packet_kind kind, uint32_t source,
                                            uint32_t id, int64_t time_ps)
{
    dfp_control_post(from, DFP_CONTROL_COPIED, (dfp_traits)kind, time_ps,
                     (dfp_control){.to = to, .peer = source, .token = id});
}

static inline dfp_map_key dfp_message_identity(uint32_t source, uint32_t id)
{
    return (dfp_map_key){source, id};
}

/* An incoming message's key in `unannounced`. */
static inline dfp_map_key dfp_message_pair(const dfp_message *incoming)
{
    return (dfp_map_key){(uint64_t)incoming->rank->job << 32 | incoming->rank->number, incoming->peer};
}

static inline void dfp_message_free(dfp_message *message)
{
    dfp_free_list_give(&dfp_hosts_of(message->rank)->free_messages, message);
}

static inline bool dfp_message_is_local(const dfp_message *message)
{
    return dfp_rank_shares_node(message->rank, message->peer_endpoint);
}

/* rendezvous.c. The last three take the message over. */
void dfp_rendezvous_answer(dfp_message *matched);
void dfp_rendezvous_take_step(dfp_rank *rank, dfp_control_kind step, dfp_traits traits, const dfp_control *control);
void dfp_rendezvous_on_grant(dfp_message *sent);
/* For a rendezvous or a get whose data has arrived. */
void dfp_rendezvous_end(dfp_message *whole);
void dfp_rendezvous_serve_get(dfp_message *asking);

/* The time of some bytes at a rate, which is unlimited unless it is positive. */
static inline int64_t dfp_time_at(int64_t bytes, int64_t bits_per_second)
{
    const int64_t most_ps = DFP_NEVER / 4; /* Not the run's stop, since these times are subtracted from each other. */

    if (bits_per_second <= 0 || !bytes)
        return 0;
    if ((double)bytes * 8 * DFP_PS_PER_S / (double)bits_per_second >= (double)most_ps)
        return most_ps;
    return dfp_serialisation_ps(bytes, bits_per_second);
}

/* memory.c. In each, `peer` is a rank on the same node. */
/* Gives a new rank its node's memory. */
void dfp_memory_join(dfp_rank *rank);
/* For each rank of a job that has its nodes to itself. */
void dfp_memory_leave(dfp_rank *rank);
/* The first spends the sender's costs, and returns when it may launch. The second then returns when the data has left.
 */
int64_t dfp_memory_launch_ps(dfp_rank *sender, dfp_traits traits, int64_t bytes);
int64_t dfp_memory_left_ps(dfp_rank *sender, dfp_traits traits, uint32_t peer, int64_t bytes);
void dfp_memory_receive(const dfp_message *message);
/* The same two for the receiver of a rendezvous. */
int64_t dfp_memory_fetch_ps(const dfp_message *matched);
int64_t dfp_memory_fetched_ps(dfp_rank *receiver, uint32_t peer, int64_t bytes);
void dfp_memory_on_worked(dfp_rank *rank, const dfp_control *copy);

/* flow_times.c */
void dfp_flow_count_arrival(const dfp_message *flow);

/* The rank on the node of one that has the place of another. */
static inline uint32_t dfp_in_place_of(const dfp_job *job, uint32_t one, uint32_t other)
{
    return one - one % job->ranks_per_node + other % job->ranks_per_node;
}

/* gpu.c and gpu_events.c */
void dfp_gpu_send(dfp_rank *rank, dfp_traits traits, dfp_message_path path, const dfp_control *send);
void dfp_gpu_on_landed(dfp_rank *rank, dfp_traits traits, const dfp_control *landing);
void dfp_gpu_carry(dfp_rank *carrier, dfp_traits traits, const dfp_control *launch);
/* Ends a send whose last packet will have left another rank's NIC at `left_ps`. */
void dfp_gpu_on_carried(const dfp_rank *sender, uint32_t endpoint, uint64_t token, int64_t left_ps);

/* costs.c. Those that return a time have spent the processor's part of it. */
bool dfp_costs_in_blocks(const dfp_model *model, dfp_traits traits, int64_t bytes);
int64_t dfp_costs_launch_ps(dfp_rank *sender, dfp_traits traits, int64_t bytes, bool local);
/* Ends a receive whose message is matched and whole. */
void dfp_costs_receive(const dfp_message *message);
/* From a NIC until the message's receiver sees it. */
int64_t dfp_costs_landing_ps(const dfp_model *model, dfp_traits traits);
/* Ends a send whose last packet will have left at `left_ps`, which is later than now. */
void dfp_costs_complete(dfp_rank *sender, dfp_traits traits, uint64_t token, int64_t left_ps);

/* NULL where they are not kept. */
static inline dfp_wild_matches *dfp_wild_matches_of(const dfp_rank *rank)
{
    const dfp_job_state *state = dfp_job_state_of(rank);

    return state->wild_matches ? &state->wild_matches[rank - state->local_ranks] : NULL;
}

/* The time in which a rank's NIC sends what its processor writes into it. */
static inline int64_t dfp_rank_drain_ps(const dfp_rank *rank, int64_t bytes)
{
    const dfp_model *model = &rank->network->model;
    int64_t bits_per_second = model->nic.drain_bits_per_second;

    if (DFP_UNLIKELY(model->has_unequal_endpoints) && bits_per_second == model->endpoint_bits_per_second)
        bits_per_second =
            dfp_endpoint_bits_per_second(model, dfp_job_endpoint(dfp_rank_job(rank), dfp_rank_number(rank)));
    return dfp_time_at(bytes, bits_per_second);
}
