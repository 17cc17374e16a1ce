/* The three loads that an Aries router knows, all in bytes. */
#pragma once

#include "components/view.h"

enum { DFP_ARIES_HARDWARE_VCS = 8 };

/* What a router tells its neighbours: the mean load of its green and black links, and that of its blue ones. */
typedef struct {
    int32_t local_bytes, blue_bytes;
} dfp_aries_report;

typedef struct {
    uint32_t is_awake; /* It has routed a packet since it was last seen empty. Ticks skip the others. */
} dfp_aries_state;

/* What a link carries in a time, and nothing in a negative one. Clamping the result leaves the compiler no reason to
 * branch round the arithmetic, and no predictor can learn which links are idle. */
static inline int64_t dfp_aries_bytes_in(const dfp_link_class *link_class, int64_t time_ps)
{
    return dfp_max((int64_t)((double)time_ps * link_class->bytes_per_ps), 0);
}

/* The most that a link can have unanswered with no queue at its far end, if it is committed so far ahead. */
static inline int64_t dfp_aries_in_flight_bytes(const dfp_link_class *link_class, bool to_nic, int64_t ahead_ps)
{
    return dfp_aries_bytes_in(link_class, ahead_ps + link_class->flight_ps[to_nic] + link_class->credit_ps);
}

/* Whether a port's credits are those of the hardware's VCs and no others. The functions below take the answer as
 * `is_plain`, so that a caller which knows it has no tests left in them. */
static inline bool dfp_aries_is_plain(const dfp_model *model)
{
    return model->vcs == DFP_ARIES_HARDWARE_VCS && !model->faults;
}

/* The far buffers' space that credits have not given back. VCs are added four at a time, which is safe: there are at
 * least so many, and a port's unused places up to a power of two hold zero. */
DFP_INLINE int32_t dfp_aries_used_bytes(const dfp_view *view, uint32_t port, bool is_plain)
{
    const dfp_model *model = dfp_view_model(view);
    const dfp_node *router = dfp_view_router(view);
    const int32_t *used =
        router->used_bytes + (is_plain ? (size_t)port * DFP_ARIES_HARDWARE_VCS : dfp_channel(model, port, 0));
    const int32_t *end = used + model->vcs;
    int32_t bytes = 0;

    if (is_plain)
        return used[0] + used[1] + used[2] + used[3] + used[4] + used[5] + used[6] + used[7];
    if (DFP_UNLIKELY(model->faults))
        return (int32_t)(dfp_port_load_bytes(model, router, port) - router->links[port].waiting_bytes);
    do {
        bytes += used[0] + used[1] + used[2] + used[3];
        __asm__("" : "+r"(bytes)); /* Vectors would cost more than they save in one or two rounds. */
    } while ((used += 4) < end);
    return bytes;
}

/* The near end's load is what has yet to leave by a port. The far end's is the buffer space that credits have not given
 * back, less the most that the link could have carried within a credit's round trip. An XC's links have no rates of
 * their own, so the port's `colour` is its link's type. */
DFP_INLINE int64_t dfp_aries_port_load(const dfp_view *view, uint32_t port, uint32_t colour, int32_t used_bytes)
{
    const dfp_link *link = &dfp_view_router(view)->links[port];
    const dfp_link_class *link_class = &dfp_view_model(view)->classes[colour];
    const int64_t ahead_ps = link->free_ps - view->now_ps;
    const int64_t near_bytes = link->waiting_bytes + dfp_aries_bytes_in(link_class, ahead_ps);
    const int64_t far_bytes = used_bytes - dfp_aries_in_flight_bytes(link_class, colour == DFP_HOST_CLASS, ahead_ps);

    return near_bytes + dfp_max(far_bytes, 0);
}

/* The downstream load: the last report of a router of this group. */
static inline dfp_aries_report dfp_aries_report_of(const dfp_view *view, uint32_t router)
{
    return *(const dfp_aries_report *)dfp_view_published_within(view, router);
}

void dfp_aries_publish(const void *self, const dfp_view *view, void *published);
