/* The crossbar router beyond its switch: packets are committed to the link, or wait in the output buffer. */
#pragma once

#include "components/router/crossbar/crossbar.h"

/* Does as dfp_port_add_waiting, for a packet that leaves a link whose stall has been counted. Whether others go on
 * waiting is hard to foresee, so there is no branch. */
DFP_INLINE void dfp_crossbar_end_wait(const dfp_crossbar *bar, uint32_t port, uint32_t vc, uint32_t bytes)
{
    dfp_link *link = &bar->links[port];
    const uint32_t is_last = !(bar->router->waiting_bytes[dfp_crossbar_channel_of(bar, port, vc)] -= (int32_t)bytes);

    link->waiting_bytes -= (int32_t)bytes;
    link->waiting_vcs ^= is_last << vc;
    bar->router->waiting_ports -= !link->waiting_vcs;
}

DFP_INLINE void stop_waiting(const dfp_crossbar *bar, uint32_t port, uint32_t vc, uint32_t bytes)
{
    dfp_port_count_stall(bar->network, &bar->links[port], bar->now_ps);
    dfp_crossbar_end_wait(bar, port, vc, bytes);
}

/* When the link comes within the horizon. */
DFP_INLINE int64_t link_open_ps(const dfp_crossbar *bar, uint32_t port)
{
    return bar->links[port].free_ps - bar->model->horizon_ps;
}

DFP_INLINE void commit(dfp_crossbar *bar, dfp_packet *packet, uint32_t port, uint32_t vc)
{
    stop_waiting(bar, port, vc, packet->bytes);
    dfp_router_commit(bar->network, bar->router, packet, port, vc, bar->now_ps);
}

/* From when an output can take this granted packet, if no other goes first. */
DFP_INLINE int64_t dfp_crossbar_accepts_ps(const dfp_crossbar *bar, const dfp_crossbar_queue *queue)
{
    if (bar->network->is_plain ||
        bar->channels[queue->out].buffered.bytes + (int32_t)queue->bytes <= bar->model->output_buffer_bytes)
        return bar->now_ps;
    /* Its grant was for credit, which those in the buffer then have too: only the link holds them back. */
    return link_open_ps(bar, queue->out_port);
}

/* Commits or buffers a packet that crosses now, and frees its input buffer from `freed_ps`. */
DFP_INLINE void dfp_crossbar_deliver(dfp_crossbar *bar, const dfp_crossbar_queue *queue, dfp_packet *packet,
                                     int64_t freed_ps)
{
    const uint32_t out = queue->out, port = queue->out_port, vc = dfp_crossbar_vc_of(bar, out);
    const dfp_link *in = &bar->links[queue->in_port];
    dfp_fifo *buffered = &bar->channels[out].buffered;
    const bool may_leave = !buffered->count && dfp_port_has_credit(bar->model, bar->router, port, vc, packet->bytes);

    if (DFP_LIKELY(bar->network->is_plain && may_leave && dfp_packet_is_usual(bar->model, packet))) {
        stop_waiting(bar, port, vc, packet->bytes);
        dfp_router_pass(bar->network, bar->router, in, packet, port, vc, bar->now_ps, freed_ps);
        return;
    }
    if (may_leave && link_open_ps(bar, port) <= bar->now_ps) {
        commit(bar, packet, port, vc);
    } else {
        if (may_leave)
            dfp_crossbar_wake(bar, link_open_ps(bar, port));
        dfp_fifo_push(buffered, packet, bar->stride);
        bar->ports[port].buffered_vcs |= 1U << vc;
        bar->state->buffered_packets++;
    }
    dfp_router_release(bar->network, bar->router, packet, port, bar->now_ps, freed_ps);
}

/* Finds the VC whose buffered packet has credit and the next turn on the link. */
DFP_INLINE bool pick_buffered(const dfp_crossbar *bar, uint32_t port, uint32_t *picked)
{
    const dfp_model *model = bar->model;
    const dfp_crossbar_port *output = &bar->ports[port];
    dfp_crossbar_bid best = {0};
    bool found = false;

    for (uint32_t vcs = output->buffered_vcs; vcs; vcs &= vcs - 1) {
        uint32_t vc = (uint32_t)__builtin_ctz(vcs);
        const dfp_packet *packet =
            dfp_crossbar_front(bar, &bar->channels[dfp_crossbar_channel_of(bar, port, vc)].buffered);
        dfp_crossbar_bid bid = {packet->due_ps, vc, vc};

        if (dfp_port_has_credit(model, bar->router, port, vc, packet->bytes) &&
            (!found || dfp_crossbar_beats_at(bar, port, DFP_CROSSBAR_AT_LINK, bid, best))) {
            best = bid;
            found = true;
        }
    }
    *picked = best.position;
    return found;
}

DFP_INLINE void drain_port(dfp_crossbar *bar, uint32_t port)
{
    dfp_crossbar_port *output = &bar->ports[port];
    uint32_t vc = 0;

    while (pick_buffered(bar, port, &vc)) {
        dfp_fifo *buffered = &bar->channels[dfp_crossbar_channel_of(bar, port, vc)].buffered;

        if (link_open_ps(bar, port) > bar->now_ps) {
            dfp_crossbar_wake(bar, link_open_ps(bar, port));
            return;
        }
        dfp_packet *packet = dfp_fifo_pop(buffered, bar->stride);

        dfp_crossbar_move_turn(bar, port, DFP_CROSSBAR_AT_LINK, (dfp_crossbar_bid){packet->due_ps, vc, vc},
                               packet->bytes);
        commit(bar, packet, port, vc);
        dfp_crossbar_note_opening(bar, port);
        bar->state->buffered_packets--;
        if (!buffered->count)
            output->buffered_vcs &= ~(1U << vc);
    }
}

/* Commits buffered packets, as far as credits and the horizon allow. */
DFP_INLINE void dfp_crossbar_drain(dfp_crossbar *bar)
{
    for (uint32_t port = 0; bar->state->buffered_packets && port < bar->router->ports; port++)
        if (bar->ports[port].buffered_vcs)
            drain_port(bar, port);
}
