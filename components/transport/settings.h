/* The keys of [transport], and what follows from them and from the NIC model. */
#pragma once

#include "components/model.h"

/* A NIC with engines has these send queues in each traffic class. Any other has one for each class, and then one for
 * open-loop traffic. */
enum { DFP_QUEUE_INLINE, DFP_QUEUE_BLOCKS, DFP_QUEUE_TRAFFIC, DFP_QUEUE_FEEDBACK, DFP_ENGINE_QUEUES };
_Static_assert(DFP_ENGINE_QUEUES *DFP_MAX_TRAFFIC_CLASSES <= 32, "a set of send queues fits 32 bits");

static inline uint32_t dfp_engine_queue(uint32_t traffic_class, uint32_t queue)
{
    return traffic_class * DFP_ENGINE_QUEUES + queue;
}

enum { DFP_RELIABILITY_AUTO, DFP_RELIABILITY_ASSUMED, DFP_GO_BACK_N, DFP_SELECTIVE_REPEAT };

struct dfp_transport_settings {
    /* Given. */
    bool open_loop;
    int64_t injection_packets, timeout_ps, lookup_ps;
    int reliability; /* Preparing the model replaces DFP_RELIABILITY_AUTO, and DFP_UNSET in `reorder_packets`. */
    int64_t reorder_packets, ack_packets, retry_limit;
    const dfp_load_balancer *balancer;
    void *balancer_self;

    /* Set by the NIC model. With `has_engines`, each endpoint has a transport of its own, with the queues above. */
    bool has_engines;
    uint32_t (*wire_bytes)(const dfp_model *model, int64_t payload_bytes); /* NULL for payload plus header. */

    /* Derived. */
    bool keeps_state;     /* Congestion control or load balancing keeps something for each connection. */
    bool carries_traffic; /* Open-loop packets pass through it. */
    bool reads_marks;     /* Some element does. */
    bool is_asked_for;    /* The key `reliability` turned acknowledgements on. */
    bool picks_planes;    /* There are several, and the load balancer chooses among them. */
    bool waits_for_nack;  /* Nothing is lost but what a receiver discards, so no timeout comes before a NACK. */
    uint32_t queues, traffic_queue;
    /* A connection's bytes hold, after congestion control's state, the load balancer's and a dfp_sending. */
    size_t balancer_offset, sending_offset, connection_bytes;
    /* By the type of a NIC's link: congestion control's instance, prepared for that line rate. */
    void *controls[DFP_MAX_LINK_TYPES];
};

extern const dfp_param dfp_transport_params[];

/* What a window needs beyond a bandwidth-delay product to keep its link full: the packets that wait for one ACK, and
 * one more since the round trip may be that of a short packet. */
static inline int64_t dfp_window_slack_bytes(const dfp_model *model)
{
    return (model->transport->ack_packets + 1) * model->packet_bytes;
}

/* Parts of dfp_model_prepare: after the NIC model's `prepare`, and when the model is otherwise complete. */
void dfp_transport_derive(dfp_model *model);
/* One of these two comes between: where delivery is assumed, or where queues hold up to so many bytes. */
bool dfp_transport_check_assumed(const dfp_model *model, dfp_error *error);
bool dfp_transport_prepare_recovery(dfp_model *model, int64_t queue_bytes, dfp_error *error);
/* The setting that asks for an acknowledged transport, for messages; or NULL. */
const char *dfp_transport_need_for_acks(const dfp_model *model);
bool dfp_transport_prepare_elements(dfp_model *model, dfp_text *notices, dfp_error *error);
