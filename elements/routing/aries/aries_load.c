#include "elements/routing/aries/aries_load.h"

#include "elements/topology/cray_xc/cray_xc.h"

typedef struct {
    int64_t bytes, links; /* Of the connected ports. */
    int32_t outstanding;  /* Not zero if any has a packet or a credit outstanding. */
} load_sum;

DFP_INLINE void add_loads(load_sum *sum, const dfp_view *view, uint32_t first, uint32_t end, uint32_t colour,
                          bool is_plain)
{
    for (uint32_t port = first; port < end; port++) {
        const dfp_link *link = &dfp_view_router(view)->links[port];
        const int32_t used_bytes = dfp_aries_used_bytes(view, port, is_plain);
        const int32_t outstanding = link->waiting_bytes + used_bytes;

        sum->links += link->connected;
        sum->outstanding |= outstanding;
        sum->bytes += dfp_aries_port_load(view, port, colour, used_bytes) & -(int64_t)(outstanding != 0);
    }
}

static int32_t mean_of(load_sum sum)
{
    return sum.links ? (int32_t)(sum.bytes / sum.links) : 0;
}

/* Returns whether anything is outstanding. */
DFP_INLINE bool report_loads(const dfp_view *view, dfp_aries_report *report, bool is_plain)
{
    const dfp_cray_xc *net = dfp_view_model(view)->topology_self;
    const uint64_t cabled = net->sites[dfp_view_router(view)->id].cabled;
    const uint32_t blue_end = net->first_blue_port + (cabled ? 64 - (uint32_t)__builtin_clzll(cabled) : 0);
    load_sum local = {0}, blue = {0};

    add_loads(&local, view, net->first_green_port, net->first_black_port, DFP_XC_GREEN_CLASS, is_plain);
    add_loads(&local, view, net->first_black_port, net->first_blue_port, DFP_XC_BLACK_CLASS, is_plain);
    add_loads(&blue, view, net->first_blue_port, blue_end, DFP_XC_BLUE_CLASS, is_plain);
    *report = (dfp_aries_report){mean_of(local), mean_of(blue)};
    return local.outstanding || blue.outstanding;
}

void dfp_aries_publish(const void *self, const dfp_view *view, void *published)
{
    dfp_aries_state *state = dfp_view_state(view);

    (void)self;
    if (state->is_awake)
        state->is_awake = dfp_aries_is_plain(dfp_view_model(view)) ? report_loads(view, published, true)
                                                                   : report_loads(view, published, false);
}
