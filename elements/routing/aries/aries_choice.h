/* An Aries router's choice among ways, and the settings that it reads. */
#pragma once

#include "components/routing.h"

enum {
    DFP_ARIES_ADAPTIVE_0,
    DFP_ARIES_ADAPTIVE_1,
    DFP_ARIES_ADAPTIVE_2,
    DFP_ARIES_ADAPTIVE_3,
    DFP_ARIES_MIN_HASH,
    DFP_ARIES_NMIN_HASH,
    DFP_ARIES_IN_ORDER,
    DFP_ARIES_MODES
};
enum { DFP_ARIES_MINIMAL_CHOICES, DFP_ARIES_DETOUR_CHOICES, DFP_ARIES_GLOBAL_DETOUR_CHOICES };
enum { DFP_ARIES_ACROSS_GROUP = 2 }; /* The local hops assumed for a leg whose end is not chosen yet. */

typedef struct {
    int mode;
    dfp_buffer_size low_bias, high_bias, bias_per_hop;
    double latency_weight;
    int64_t snapshot_ps;

    struct {
        int64_t bytes, bytes_per_router;
    } biases[DFP_ARIES_MODES]; /* By mode. */
    int64_t local_hop_bytes, blue_hop_bytes;
} dfp_aries_routing;

static inline int64_t dfp_aries_bias_bytes(const dfp_aries_routing *config, int mode, uint32_t hops)
{
    return config->biases[mode].bytes + config->biases[mode].bytes_per_router * (hops + 1);
}

dfp_hop dfp_aries_choose(const void *self, const dfp_view *view, dfp_packet *packet);
