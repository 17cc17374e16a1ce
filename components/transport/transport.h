/* The transport, which lies between every NIC model and what it has to send.
 *
 * Ranks and open-loop sources submit transfers. Each joins its connection, and the connections that congestion control
 * lets send take turns in a send queue, a packet each. The NIC takes the next packet of a queue when it has a link for
 * it, and shows the transport every packet that arrives. send.c has the sender's queues, feedback.c the
 * feedback of congestion control and the timers, recovery.h the acknowledged transport, and transport.c the component.
 */
#pragma once

#include "components/network/fifo.h"
#include "components/network/network.h"
#include "components/qos/qos.h"
#include "components/transport/settings.h"
#include "core/util/free_list.h"
#include "core/util/map.h"

/* An endless put starts with the most bytes that a message may have. No run could send half of them. */
#define DFP_ENDLESS_BYTES (INT64_MAX - 1)

/* For the bytes of a message, of what is left of it, or of an event that serves it. */
static inline bool dfp_is_endless(int64_t bytes)
{
    return bytes > DFP_ENDLESS_BYTES / 2;
}

/* The two ends of a connection. `number` is below DFP_MAX_CONNECTIONS, and tells apart a job's between two endpoints.
 */
typedef struct {
    uint32_t source, destination, number;
    uint16_t job;         /* DFP_NO_JOB for open-loop traffic. */
    uint8_t chosen_class; /* In a job that `chooses_class`: the traffic class plus one. Otherwise zero. */
} dfp_connection_id;

/* 40 bits that tell apart all connections between two endpoints. */
static inline uint64_t dfp_connection_in_pair(dfp_connection_id id)
{
    return (uint64_t)id.job * DFP_MAX_CONNECTIONS + id.number;
}

/* Something to send. It is cut into packets only as they leave. */
typedef struct dfp_transfer {
    struct dfp_transfer *next;
    dfp_connection_id id;
    int64_t bytes; /* That are left. */
    union {
        uint64_t token; /* The submitter's own, as are `rank` and `traits`. */
        int64_t due_ps; /* Of an open-loop packet. */
    };
    uint32_t rank;
    uint32_t message; /* What its packets, and their responses, carry in that field. */
    uint8_t traits;
    uint8_t kind;         /* Of its packets: data, empty, request, grant or get. */
    uint8_t routing_mode; /* Chosen for it alone, in the form of a job's; or zero. Its packets have it as their note. */
    bool is_control;
    bool is_part;      /* Its submitter has more of the same message to come, and is not told when it has left. */
    bool in_blocks;    /* The NIC reads or writes memory itself. */
    uint8_t order;     /* Of its next train, or zero for single packets; see components/train.h. */
    bool has_feedback; /* Some has come while it was its connection's first. */
} dfp_transfer;

/* The transfers that one endpoint has to send in order. */
typedef struct dfp_connection {
    struct dfp_connection *next; /* In its send queue. */
    dfp_transfer *first, *last;
    dfp_map_key key;
    bool is_queued;
    bool is_paced; /* It waits for a timer, at `ready_ps`. */
    int64_t ready_ps;
    dfp_pacing pacing; /* Only in a transport that `keeps_state`. More may follow; see `connection_bytes`. */
} dfp_connection;

/* An acknowledgement, a CNP or a handshake that waits to be sent. */
typedef struct {
    dfp_connection_id id;
    uint32_t value;
    uint8_t kind;
    bool echoes_mark;
} dfp_control_packet;

/* Control packets go first, then retransmissions, then the connections. */
typedef struct {
    dfp_connection *first, *last;
    DFP_QUEUE(dfp_control_packet) controls;
    dfp_packet_queue lost;  /* In an acknowledged transport, whose connections retransmit: its ACKs and NACKs. */
    uint32_t control_bytes; /* Sent ahead of the data that waits. */
} dfp_send_queue;

typedef struct {
    uint32_t endpoint;
    uint64_t connection; /* As from dfp_connection_in_pair, with the `chosen_class` above that. */
} dfp_sender;

/* The connections that a NIC has heard from lately. */
typedef struct {
    int64_t period;
    uint32_t count_before;
    DFP_ARRAY(dfp_sender) heard; /* In this period. */
    dfp_pacing ledger;
} dfp_senders;

typedef struct dfp_transport dfp_transport;
typedef struct dfp_directory dfp_directory; /* directory.c */

/* A unit runs alone for a window, so its tables stay in cache where a whole process's would not. */
typedef struct {
    dfp_map connections, heard;
    dfp_map receiving, parked; /* In an acknowledged transport: the receivers, and the senders that are forgotten. */
    uint32_t first_endpoint, endpoints;
    dfp_transport **by_endpoint; /* NULL where none has been opened. */
} dfp_transport_unit;

/* One NIC's. What every message needs comes last, next to the queues. */
struct dfp_transport {
    dfp_senders senders;
    dfp_turns arbiter; /* The NIC's, among the traffic classes. */
    uint32_t endpoint; /* Its first. */
    uint32_t timers;   /* How many it has set. */
    uint32_t backlog;  /* Of open-loop packets. */
    dfp_network *network;
    dfp_node *node;
    dfp_transport_unit *tables;
    void *client;              /* The ranks' side of this NIC; NULL without ranks. */
    dfp_connection *last_idle; /* Kept, so that congestion control remembers the latest peer. */
    uint32_t ready;            /* A bit for each queue that has a packet to send. */
    bool has_new_work;         /* Since the NIC last tried to inject. */
    bool jobs_went_last;       /* The NIC's: jobs and open-loop traffic take turns. */
    bool merges_connections;   /* Those to one peer in one class, in a run that comes from a checkpoint of format 1. */
    dfp_send_queue queues[];
};

/* Congestion control's instance for this NIC. */
static inline const void *dfp_transport_control(const dfp_transport *transport)
{
    return transport->network->model.transport->controls[transport->node->links->link_type];
}

/* What the transport tells the ranks' side. */
typedef struct {
    /* A job's last packet of a transfer has been committed, and will have left at `left_ps`. */
    void (*on_sent)(dfp_network *network, const dfp_transfer *transfer, int64_t now_ps, int64_t left_ps);
    /* A job's packet has arrived, and the NIC has dealt with it by `taken_ps`. */
    void (*on_packet)(void *client, const dfp_packet *packet, int64_t taken_ps);
    /* The number of the connection of a job's data that has come to the running unit, before `on_packet`. */
    uint32_t (*connection_of)(const dfp_network *network, const dfp_packet *packet);
} dfp_transport_client;

/* The first connection to pass its retry limit. All zeros is none. */
typedef struct {
    int64_t time_ps;
    dfp_connection_id id;
} dfp_broken_connection;

/* Whether one is earlier than another, in an order that no partition changes. */
bool dfp_broken_connection_precedes(const dfp_broken_connection *one, const dfp_broken_connection *other);

typedef void dfp_submitter(dfp_transport *transport, const dfp_transfer *transfer, uint64_t line, int64_t now_ps);

/* One process's. */
struct dfp_transports {
    dfp_transport_client client;
    dfp_submitter *submit;
    dfp_directory *directory;                                                 /* NULL without one. */
    void (*try_inject)(dfp_network *network, dfp_node *node, int64_t now_ps); /* The NIC model's. */
    /* With trains: takes a connection whose next packet is one, in place of a send queue. */
    void (*enqueue_train)(dfp_transport *transport, dfp_connection *connection, int64_t now_ps);
    /* Where routers throttle: may raise the `ready_ps` of a connection that has a packet to send. */
    void (*throttle)(dfp_transport *transport, dfp_connection *connection, int64_t now_ps);
    dfp_free_list free_transfers, free_connections;
    dfp_broken_connection broken;
    size_t first_counter;
    uint16_t timer_slot;
    bool has_one_queue; /* A NIC has one endpoint, and sends jobs' packets in one class, by one port and VC. */
    dfp_transport_unit units[];
};

enum { DFP_COUNT_ACKS, DFP_COUNT_ECHOES };

extern const dfp_component dfp_transport_component;
extern const dfp_event_type dfp_transport_timer_event;

/* transport.c. That of a local endpoint, made if need be. */
dfp_transport *dfp_transport_open(dfp_network *network, uint32_t endpoint);

/* NULL unless the endpoint is of that unit, and has one. */
static inline dfp_transport *dfp_transport_at(const dfp_network *network, uint32_t unit, uint32_t endpoint)
{
    const dfp_transport_unit *tables = &network->transports->units[unit];

    return tables->by_endpoint && endpoint - tables->first_endpoint < tables->endpoints
               ? tables->by_endpoint[endpoint - tables->first_endpoint]
               : NULL;
}

/* Submitting. dfp_transport_flush must follow before the event ends. */

/* An engine without congestion control serves the transfers of one `line` in order, whatever their connections. */
static inline void dfp_transport_submit(dfp_transport *transport, const dfp_transfer *transfer, uint64_t line,
                                        int64_t now_ps)
{
    transport->network->transports->submit(transport, transfer, line, now_ps);
}

/* Whether handshakes too must be submitted like that. Otherwise they go by the next function. */
static inline bool dfp_transport_submits_handshakes(const dfp_model *model)
{
    return model->transport->keeps_state ? model->nic.acknowledges : model->transport->has_engines;
}
void dfp_transport_send_control(dfp_transport *transport, dfp_control_packet control);

/* Lets the NIC inject, if it has been given something. */
static inline void dfp_transport_flush(dfp_transport *transport, int64_t now_ps)
{
    if (transport->has_new_work)
        transport->network->transports->try_inject(transport->network, transport->node, now_ps);
}

/* The next packet. */

typedef struct {
    dfp_packet packet; /* All but its time and identity, and with `due_ps` only if it is open-loop data. */
    bool is_lost;      /* It is a lost one instead, which is to be copied. */
    int64_t payload_bytes;
    dfp_transfer *ended; /* The transfer of which it is the last, or NULL; give that to dfp_transport_end. */
} dfp_outgoing;

/* For a queue that is `ready`, and a link that takes the packet now. */
void dfp_transport_take(dfp_transport *transport, uint32_t index, int64_t now_ps, dfp_outgoing *out);
/* The next train of a connection, which the caller has taken out of its own queue. */
void dfp_transport_take_train(dfp_transport *transport, dfp_connection *connection, int64_t now_ps, dfp_outgoing *out);
/* The packet that carries an acknowledgement, a CNP or a handshake. */
dfp_packet dfp_transport_control_packet(const dfp_transport *transport, const dfp_control_packet *control);
void dfp_transport_end(dfp_transport *transport, dfp_transfer *ended, int64_t now_ps, int64_t left_ps);

/* Whether a packet from that endpoint, of that job or of DFP_NO_JOB, could leave now. */
typedef bool (*dfp_port_test)(void *context, uint32_t source, uint16_t job);
/* Makes the first packet that passes the test the queue's next, and returns whether there is one. */
bool dfp_transport_bring_forward(dfp_transport *transport, uint32_t index, dfp_port_test can_leave, void *context);
/* The same where labels pick planes, which also says on which it leaves. That port has credit, but may be busy. */
bool dfp_transport_find_plane(dfp_transport *transport, uint32_t index, dfp_plane_sets ports, uint32_t *plane);
/* The job of a ready queue's next packet. */
uint16_t dfp_transport_next_job(const dfp_transport *transport, uint32_t index);

/* Arrivals and timeouts. */

/* For any packet but a NIC's own requests and responses. The NIC has dealt with it by `taken_ps`. */
void dfp_transport_on_packet(dfp_transport *transport, const dfp_packet *packet, int64_t taken_ps);
/* In its place, in an acknowledged transport: answers a packet, and returns whether it brings something new. The
 * second function must follow, and hands such a packet on. */
bool dfp_transport_accepts(dfp_transport *transport, const dfp_packet *packet);
static inline void dfp_transport_deliver(dfp_transport *transport, const dfp_packet *packet, bool is_new)
{
    if (is_new && packet->flags & DFP_PACKET_OF_JOB)
        transport->network->transports->client.on_packet(transport->client, packet, packet->time_ps);
    dfp_transport_flush(transport, packet->time_ps);
}
/* Queues a job's packet for retransmission, or frees an open-loop packet's place in its window. */
void dfp_transport_on_timeout(dfp_transport *transport, const dfp_packet *lost);

/* The connection that leads back to a packet's source. */
dfp_connection_id dfp_transport_way_back(const dfp_transport *transport, const dfp_packet *packet);
/* The number of the connection of a packet that has come to the running unit. */
uint32_t dfp_connection_number_of(const dfp_network *network, const dfp_packet *packet);

static inline uint16_t dfp_job_of_packet(const dfp_packet *packet)
{
    return packet->flags & DFP_PACKET_OF_JOB ? packet->job : DFP_NO_JOB;
}
