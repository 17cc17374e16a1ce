/* The crossbar router's VC allocation: who gets the space of an output VC.
 *
 * Grants keep this true of each output VC: its granted and buffered packets either all have credit, or all fit in its
 * output buffer. So a granted packet crosses without waiting for another router. */
#pragma once

#include "components/router/crossbar/crossbar.h"

DFP_INLINE void grant_to(dfp_crossbar *bar, uint32_t index)
{
    dfp_crossbar_queue *queue = dfp_crossbar_queue_at(bar, index);
    dfp_crossbar_channel *output = &bar->channels[queue->out];
    const dfp_packet *packet = dfp_crossbar_front(bar, &queue->packets);
    const dfp_crossbar_times times = dfp_crossbar_times_of(bar, queue);
    /* Cut-through: onto a faster link the head must wait, or the tail would leave before it came. */
    const int64_t ready_ps = packet->time_ps + times.in_ps - times.out_ps;

    queue->stage = DFP_CROSSBAR_GRANTED;
    queue->ready_ps = dfp_max(dfp_max(ready_ps, output->next_grant_ps), bar->now_ps);
    output->granted_bytes += (int32_t)queue->bytes;
    output->turn = queue->in + 1U;
    *DFP_PUSH(bar->state->granted) = index;
}

/* Grants a head that found its output VC open, at once and with the VC's credit set aside for it. */
DFP_INLINE void dfp_crossbar_promise(dfp_crossbar *bar, uint32_t index)
{
    bar->channels[dfp_crossbar_queue_at(bar, index)->out].promised_to = index;
    grant_to(bar, index);
}

/* Puts a routed head in the line of its output VC. */
DFP_INLINE void dfp_crossbar_join_line(dfp_crossbar *bar, uint32_t index)
{
    dfp_crossbar_queue *queue = dfp_crossbar_queue_at(bar, index);
    dfp_crossbar_channel *output = &bar->channels[queue->out];

    if (!output->first_in_line)
        *DFP_PUSH(bar->state->requested) = queue->out;
    queue->stage = DFP_CROSSBAR_IN_LINE;
    queue->next_in_line = output->first_in_line;
    output->first_in_line = index;
}

DFP_INLINE dfp_crossbar_bid bid_of(const dfp_crossbar *bar, uint32_t index)
{
    const dfp_crossbar_queue *queue = dfp_crossbar_queue_at(bar, index);

    return (dfp_crossbar_bid){queue->due_ps, queue->in};
}

DFP_INLINE uint32_t take_from_line(dfp_crossbar *bar, dfp_crossbar_channel *output)
{
    uint32_t *best = &output->first_in_line;

    for (uint32_t *place = &dfp_crossbar_queue_at(bar, *best)->next_in_line; *place;
         place = &dfp_crossbar_queue_at(bar, *place)->next_in_line)
        if (dfp_crossbar_beats(bar, bid_of(bar, *place), bid_of(bar, *best), output->turn))
            best = place;
    uint32_t index = *best;
    *best = dfp_crossbar_queue_at(bar, index)->next_in_line;
    return index;
}

/* Asks for a full packet's space whatever the packet's size, or small packets could shut a large one out for ever. */
DFP_INLINE bool has_space(const dfp_crossbar *bar, uint32_t out)
{
    const dfp_model *model = bar->model;
    const dfp_crossbar_channel *output = &bar->channels[out];
    int32_t bytes = output->granted_bytes + output->buffered.bytes + (int32_t)model->packet_bytes;

    /* A packet without credit must not get into the output buffer ahead of one that was promised credit. */
    return (bytes <= model->output_buffer_bytes && !output->promised_to) ||
           dfp_port_has_credit(model, bar->router, dfp_crossbar_port_of(bar, out), dfp_crossbar_vc_of(bar, out),
                               (uint32_t)bytes);
}

/* How much credit must come before the VC's line can move; zero if none need. */
DFP_INLINE uint32_t dfp_crossbar_needed_bytes(const dfp_model *model, const dfp_crossbar_channel *output)
{
    if (output->buffered.bytes + (int32_t)model->packet_bytes <= model->output_buffer_bytes)
        return 0;
    return output->buffered.count ? dfp_crossbar_head(model, &output->buffered)->bytes : model->packet_bytes;
}

DFP_INLINE void serve_line(dfp_crossbar *bar, uint32_t out)
{
    dfp_crossbar_channel *output = &bar->channels[out];
    bool one_at_a_time = bar->config->vc_allocation == DFP_CROSSBAR_SEPARATE;

    while (output->first_in_line && !(one_at_a_time && output->granted_bytes) && has_space(bar, out)) {
        if (one_at_a_time && output->next_grant_ps > bar->now_ps) {
            dfp_crossbar_wake(bar, output->next_grant_ps);
            return;
        }
        grant_to(bar, take_from_line(bar, output));
    }
}

/* Hands out the space of each output VC to its line. */
DFP_INLINE void dfp_crossbar_grant(dfp_crossbar *bar)
{
    dfp_crossbar_list *requested = &bar->state->requested;
    size_t kept = 0;

    for (size_t i = 0; i < requested->count; i++) {
        uint32_t out = requested->items[i];

        serve_line(bar, out);
        if (bar->channels[out].first_in_line)
            requested->items[kept++] = out;
    }
    requested->count = kept;
}

/* Ends the grant of a head that has crossed. */
DFP_INLINE void dfp_crossbar_end_grant(dfp_crossbar *bar, uint32_t index, int64_t next_ps)
{
    const dfp_crossbar_queue *queue = dfp_crossbar_queue_at(bar, index);
    dfp_crossbar_channel *output = &bar->channels[queue->out];

    output->granted_bytes -= (int32_t)queue->bytes;
    output->next_grant_ps = next_ps;
    output->promised_to = (uint32_t)dfp_select(output->promised_to == index, 0, output->promised_to);
    if (output->first_in_line)
        dfp_crossbar_wake(bar, next_ps);
}
