/* A link: one direction's serialisation, latency, credits and counters. It lives in its sender and runs inside the
 * sender's events. */
#pragma once

#include "components/packet.h"

/* Nearly all packets are full ones, or carry no data. The times of these two sizes are worked out beforehand. */
enum { DFP_FULL_SIZE, DFP_CONTROL_SIZE, DFP_USUAL_SIZES };

/* What the links of one type share; see dfp_link_type. */
typedef struct {
    union {
        int64_t full_packet_ps; /* To serialise a packet of `full_packet_bytes`. */
        int64_t usual_ps[DFP_USUAL_SIZES];
    };
    union {
        uint32_t full_packet_bytes;
        uint32_t usual_bytes[DFP_USUAL_SIZES];
    };
    int64_t flight_ps[2]; /* From the head's departure to the event at a router; from the tail's to that at a NIC. */
    int64_t credit_ps;    /* From the freeing of a buffer until the sender knows. */
    int32_t buffer_bytes; /* Per VC, at the receiving end. */
    int64_t latency_ps;
    int64_t bits_per_second;
    double bytes_per_ps;
} dfp_link_class;

typedef struct {
    _Alignas(64) int64_t free_ps; /* When the last committed tail has left. */
    int64_t bytes, busy_ps;       /* Over the measuring period. */
    int64_t stalled_ps;           /* Likewise: idle while packets waited for it. */
    int64_t waiting_since_ps;
    uint32_t waiting_vcs;  /* A bit for each VC on which packets wait to be committed. */
    int32_t waiting_bytes; /* Their size, over all VCs. */
    uint32_t blocked_vcs;  /* A bit for each VC of this port's input in which packets are queued. */

    /* The far end, which both this link's packets and the credits for the opposite link go to. */
    uint32_t peer_unit; /* The scheduler's, which may be only a piece of a group. */
    uint16_t peer_component, peer_packet_slot, peer_credit_slot;
    union {
        uint8_t link_type;
        uint8_t link_class; /* Only where no link has a rate or latency of its own; see dfp_link_class_number. */
    };
    bool to_nic : 1, connected : 1, timer_set : 1;
    bool has_faults : 1; /* At some time of the run; or it may carry trains, or its NIC may refuse packets. */
    bool is_metered : 1; /* See network/meters.h. */
    bool is_special : 1; /* Either of those, so that sending on any other link takes one test. */
} dfp_link;

_Static_assert(sizeof(dfp_link) == 64, "a link is one cache line");

/* Rounded up to a whole picosecond. */
__attribute__((const)) int64_t dfp_serialisation_ps(int64_t bytes, int64_t bits_per_second);

/* A class with only its rate, and what follows from that. */
dfp_link_class dfp_link_class_at(int64_t bits_per_second, uint32_t full_bytes, uint32_t control_bytes);

static inline int64_t dfp_link_class_ps(const dfp_link_class *link_class, uint32_t bytes)
{
    const size_t size = bytes != link_class->full_packet_bytes;

    return DFP_LIKELY(bytes == link_class->usual_bytes[size])
               ? link_class->usual_ps[size]
               : dfp_serialisation_ps(bytes, link_class->bits_per_second);
}
