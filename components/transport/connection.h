/* What the transport's files share. */
#pragma once

#include "components/transport/transport.h"

typedef enum {
    DFP_TIMER_PACING,
    DFP_TIMER_FEEDBACK,
    DFP_TIMER_OWN_FEEDBACK,
    /* In an acknowledged transport. */
    DFP_TIMER_RETRANSMISSION,
    DFP_TIMER_DELAYED_ACK,
    DFP_TIMER_HELD_ACK,
} dfp_timer_kind;

/* A connection's rate lets it send again, feedback has been delayed long enough, or a packet may be overdue. */
typedef union {
    struct {
        dfp_sequenced_event head; /* Its value is the kind. */
        dfp_control_packet about;
        bool is_background;
        uint32_t sequence, label; /* Of a held ACK. */
    };
    char bytes[DFP_LONGEST_EVENT_BYTES];
} dfp_transport_timer;

static inline uint32_t dfp_traffic_class_of(const dfp_model *model, dfp_connection_id id)
{
    if (!model->qos || id.job == DFP_NO_JOB)
        return 0;
    return id.chosen_class ? id.chosen_class - 1U : model->jobs[id.job].service_class;
}

/* The `chosen_class` of the connection of a packet that has been sent. */
static inline uint8_t dfp_chosen_class_of(const dfp_model *model, const dfp_packet *packet)
{
    return model->qos && packet->flags & DFP_PACKET_OF_JOB && model->jobs[packet->job].chooses_class
               ? (uint8_t)(dfp_class_of_packet(model, packet) + 1)
               : 0;
}

static inline dfp_map_key dfp_connection_key(const dfp_transport *transport, dfp_connection_id id)
{
    const uint64_t own = transport->merges_connections ? 0 : dfp_connection_in_pair(id);

    return (dfp_map_key){(uint64_t)id.source << 32 | id.destination,
                         own << 8 | dfp_traffic_class_of(&transport->network->model, id)};
}

static inline dfp_map_key dfp_sender_key(const dfp_transport *transport, dfp_sender sender)
{
    return (dfp_map_key){(uint64_t)transport->endpoint << 32 | sender.endpoint, sender.connection};
}

static inline void *dfp_balancer_state(const dfp_model *model, dfp_connection *connection)
{
    return (char *)connection + model->transport->balancer_offset;
}

static inline dfp_packet dfp_blank_packet(dfp_connection_id id)
{
    const bool is_of_job = id.job != DFP_NO_JOB;

    return (dfp_packet){.source = id.source,
                        .destination = id.destination,
                        .flags = is_of_job ? DFP_PACKET_OF_JOB : 0,
                        .job = is_of_job ? id.job : 0};
}

/* Congestion control and load balancing see a packet that leaves. Their labels add up; the balancer's is returned. */
DFP_INLINE uint32_t dfp_connection_account(const dfp_transport *transport, dfp_connection *connection,
                                           dfp_packet *packet, const dfp_departure *departure)
{
    const dfp_model *model = &transport->network->model;
    const dfp_congestion *control = model->congestion;
    const dfp_transport_settings *settings = model->transport;

    if (control->on_send)
        control->on_send(dfp_transport_control(transport), &connection->pacing, packet->bytes);
    if (control->allows)
        packet->fills_window = !control->allows(dfp_transport_control(transport), &connection->pacing);
    if (control->pace)
        connection->ready_ps =
            control->pace(dfp_transport_control(transport), &connection->pacing, packet, departure->now_ps);
    if (!settings->balancer->label)
        return 0;
    const uint32_t label =
        settings->balancer->label(settings->balancer_self, dfp_balancer_state(model, connection), departure);

    packet->note = (packet->note + label) % DFP_MAX_CONNECTIONS;
    return label;
}

static inline void dfp_transport_mark_ready(dfp_transport *transport, uint32_t queue)
{
    transport->ready |= 1U << queue;
    transport->has_new_work = true;
}

static inline uint32_t dfp_queue_of(const dfp_model *model, dfp_connection_id id, bool in_blocks)
{
    if (id.job == DFP_NO_JOB)
        return model->transport->traffic_queue;
    return model->transport->has_engines ? dfp_engine_queue(dfp_traffic_class_of(model, id), in_blocks)
                                         : dfp_traffic_class_of(model, id);
}

static inline bool dfp_send_queue_holds_any(const dfp_send_queue *queue)
{
    return queue->first || queue->controls.count || queue->lost.count;
}

/* Moves a connection to the front, from behind `before`, which is NULL if it is there already. */
static inline void dfp_send_queue_promote(dfp_send_queue *queue, dfp_connection *before, dfp_connection *connection)
{
    if (!before)
        return;
    before->next = connection->next;
    queue->last = queue->last == connection ? before : queue->last;
    connection->next = queue->first;
    queue->first = connection;
}

/* At the end of a run: an open-loop packet that is still held back counts as due, like those that were never made. */
static inline void dfp_transfer_count_unsent(dfp_network *network, const dfp_transfer *transfer)
{
    if (transfer->id.job == DFP_NO_JOB && transfer->due_ps < network->model.measure_end_ps)
        dfp_stats_count_unsent(&network->stats, &network->model, transfer->due_ps);
}

/* send.c */
/* What dfp_transport_submit does, by whether the transport `keeps_state`. */
dfp_submitter dfp_submit_with_state, dfp_submit_without_state;
/* Finds or makes a connection, which must then be scheduled. */
dfp_connection *dfp_connection_open(dfp_transport *transport, dfp_map_key key);
/* Appends a copy of a transfer. */
void dfp_connection_append(dfp_transport *transport, dfp_connection *connection, const dfp_transfer *transfer);
/* After any change: queues a connection that may send, sets the timer of one that its rate holds back, and forgets one
 * that has nothing left to do. One whose window is full waits for an acknowledgement. */
void dfp_connection_schedule(dfp_transport *transport, dfp_connection *connection, int64_t now_ps);
/* Puts one that has a transfer at the back of its send queue. */
void dfp_connection_enqueue(dfp_transport *transport, dfp_connection *connection);

/* queues.c */
void dfp_transport_retransmit(dfp_transport *transport, const dfp_packet *lost);
/* Takes a connection out of its send queue. */
void dfp_connection_dequeue(dfp_transport *transport, dfp_connection *connection);
/* Makes room for a whole packet, which goes ahead of the connections that share that one's send queue. */
dfp_packet *dfp_transport_queue_whole(dfp_transport *transport, dfp_connection_id id);
/* The first posts a timer of which all but the head is filled in. */
void dfp_transport_post_timer(dfp_transport *transport, uint32_t unit, dfp_timer_kind kind, int64_t time_ps,
                              dfp_transport_timer *timer);
void dfp_transport_set_timer(dfp_transport *transport, uint32_t unit, dfp_timer_kind kind, int64_t time_ps,
                             dfp_control_packet about, bool is_background);

/* Feedback has 40 bits for its value and its connection. The connection's low byte has a place of its own, and any
 * higher ones take half of the value's. */
static inline void dfp_feedback_fill(dfp_packet *packet, const dfp_control_packet *feedback)
{
    packet->payload = (uint8_t)feedback->id.number;
    packet->fills_window = feedback->echoes_mark;
    packet->has_long_connection = feedback->id.number > UINT8_MAX;
    packet->message = packet->has_long_connection
                          ? (uint32_t)dfp_min(feedback->value, UINT16_MAX) << 16 | feedback->id.number >> 8
                          : feedback->value;
}

static inline uint32_t dfp_feedback_value(const dfp_packet *packet)
{
    return packet->has_long_connection ? packet->message >> 16 : packet->message;
}

static inline uint32_t dfp_feedback_connection(const dfp_packet *packet)
{
    return (packet->has_long_connection ? (packet->message & UINT16_MAX) << 8 : 0) | packet->payload;
}

static inline void dfp_code_connection_id(const dfp_model *model, dfp_codec *codec, dfp_connection_id *id)
{
    DFP_CODE_BELOW(codec, id->source, model->shape.endpoints);
    DFP_CODE_BELOW(codec, id->destination, model->shape.endpoints);
    DFP_CODE_BELOW(codec, id->number, DFP_MAX_CONNECTIONS);
    DFP_CODE(codec, id->job);
    dfp_code_check(codec, id->job == DFP_NO_JOB ? model->transport->carries_traffic : id->job < model->job_count);
    if (id->job < model->job_count && model->jobs[id->job].chooses_class)
        DFP_CODE_BELOW(codec, id->chosen_class, model->qos->count + 1);
}

/* snapshot.c */
void dfp_transport_code_unit(dfp_network *network, uint32_t unit, dfp_codec *codec);
void dfp_transport_code_timer(const dfp_network *network, uint32_t unit, dfp_codec *codec, dfp_event *event);
void dfp_code_control_packet(const dfp_model *model, dfp_codec *codec, dfp_control_packet *control);
/* False if it cannot be one of that transport's. */
bool dfp_code_transfer(const dfp_transport *transport, uint32_t unit, dfp_codec *codec, dfp_transfer *transfer);
void dfp_code_senders(dfp_codec *codec, dfp_transport *transport);
