/* The Aries NIC's keys and state. aries.c takes its events, and send.c makes its packets. */
#pragma once

#include "components/nic/steps.h"

/* The two engines that turn transfers into requests: fast memory access, and block transfer. */
enum { DFP_ARIES_FMA, DFP_ARIES_BTE, DFP_ARIES_ENGINES };
/* Responses to gets wait for memory, and must not hold up the others. */
enum { DFP_ARIES_ACKS, DFP_ARIES_READS, DFP_ARIES_ANSWERS };
/* A NIC's injection queues. The engines', that of open-loop traffic and that of feedback are its transport's. */
enum {
    DFP_ARIES_FIRST_ANSWER,
    DFP_ARIES_LOST_RESPONSES = DFP_ARIES_ANSWERS,
    DFP_ARIES_FIRST_ENGINE,
    DFP_ARIES_OPEN_LOOP = DFP_ARIES_FIRST_ENGINE + DFP_ARIES_ENGINES,
    DFP_ARIES_LOST_REQUESTS,
    DFP_ARIES_FEEDBACK,
    DFP_ARIES_QUEUES
};

typedef struct {
    int64_t flit_bytes, request_flits, response_flits;
    int64_t cycle_ps, cycle_bytes, bare_ps;
    int64_t dma_bits_per_second;
    int64_t most_outstanding;
    struct {
        int64_t bits_per_second, gap_ps;
        int64_t full_packet_ps; /* Derived. */
    } engines[DFP_ARIES_ENGINES];
    /* Derived, for each size of payload. */
    uint32_t data_flits[UINT8_MAX + 1];
    int64_t pipeline_ps[UINT8_MAX + 1];
} dfp_aries_nic;

/* One endpoint's NIC. */
typedef struct {
    int64_t sender_free_ps, receiver_free_ps, engine_free_ps[DFP_ARIES_ENGINES];
    uint32_t outstanding;                           /* Requests without a response. */
    uint32_t turn;                                  /* The queue that is asked first. */
    uint32_t non_empty;                             /* A bit for each queue that has a packet. */
    int64_t first_ack_ps;                           /* When the first of the ACKs may go, if there are any. */
    dfp_packet_queue unanswered[DFP_ARIES_ANSWERS]; /* Requests, with the time from which a response may go. */
    dfp_packet_queue lost[2];                       /* Requests and responses that are to be sent again. */
    /* In a model that `chooses_modes`. */
    dfp_nic_counters counters;
    bool is_stalled;
    int64_t stalled_since_ps;
} dfp_aries_endpoint;

/* Must follow every change in the length of a queue below. */
static inline void dfp_aries_note_length(dfp_aries_endpoint *state, uint32_t queue, size_t count)
{
    state->non_empty = (state->non_empty & ~(1U << queue)) | (uint32_t)(count != 0) << queue;
}

/* The same for a queue of unanswered requests, once its first one has its time. */
static inline void dfp_aries_note_unanswered(dfp_aries_endpoint *state, uint32_t line)
{
    dfp_aries_note_length(state, DFP_ARIES_FIRST_ANSWER + line, state->unanswered[line].count);
    if (line == DFP_ARIES_ACKS && state->unanswered[line].count)
        state->first_ack_ps = DFP_FRONT(state->unanswered[line])->time_ps;
}

static inline uint32_t dfp_aries_lost_queue(bool response)
{
    return response ? DFP_ARIES_LOST_RESPONSES : DFP_ARIES_LOST_REQUESTS;
}

/* On the wire, in whole flits. */
static inline uint32_t dfp_aries_wire_bytes(const dfp_aries_nic *config, int64_t header_flits, int64_t payload_bytes)
{
    return (uint32_t)((header_flits + config->data_flits[payload_bytes]) * config->flit_bytes);
}

/* What a packet takes of the sending or the receiving pipeline. */
static inline int64_t dfp_aries_pipeline_ps(const dfp_aries_nic *config, int64_t payload_bytes)
{
    return config->pipeline_ps[payload_bytes];
}

/* A request to get names a payload, and carries none. Nor does feedback. */
static inline int64_t dfp_aries_carried_bytes(const dfp_packet *packet)
{
    return packet->kind == DFP_KIND_GET || packet->kind == DFP_KIND_NOTICE ? 0 : packet->payload;
}

/* Only where responses have VCs of their own may a request wait in its buffer for one to leave. */
static inline bool dfp_aries_holds_credit(const dfp_model *model, const dfp_packet *request)
{
    return dfp_model_of_vc(model, request->vc)->needs.response_class;
}

/* Saves or restores the packets that wait for a response, or to be retransmitted. */
void dfp_aries_code_packets(const dfp_network *network, dfp_aries_endpoint *state, dfp_codec *codec);

void dfp_aries_try_inject(dfp_network *network, dfp_node *node, int64_t now_ps);
