/* The crossbar router's switch and its separable input-first allocator.
 *
 * There is no clock: ports are matched whenever some are free. Where packets are of one size and come in step, that is
 * the same as allocating once a cycle. */
#pragma once

#include "components/router/crossbar/bypass.h"

DFP_INLINE dfp_crossbar_port *input_of(const dfp_crossbar *bar, const dfp_crossbar_queue *queue)
{
    return &bar->ports[queue->in_port];
}

DFP_INLINE dfp_crossbar_port *output_of(const dfp_crossbar *bar, const dfp_crossbar_queue *queue)
{
    return &bar->ports[queue->out_port];
}

/* From when nothing but the switch holds a granted head back. */
DFP_INLINE int64_t request_ps(const dfp_crossbar *bar, const dfp_crossbar_queue *queue)
{
    return dfp_max(queue->ready_ps, dfp_crossbar_accepts_ps(bar, queue));
}

DFP_INLINE int64_t ports_free_ps(const dfp_crossbar *bar, const dfp_crossbar_queue *queue)
{
    return dfp_max(input_of(bar, queue)->in_free_ps, output_of(bar, queue)->out_free_ps);
}

/* An input takes turns among outputs, and among its own VCs for one output. */
DFP_INLINE dfp_crossbar_bid bid_at_input(const dfp_crossbar *bar, const dfp_crossbar_queue *queue)
{
    uint32_t vc = dfp_crossbar_vc_of(bar, queue->in);

    return (dfp_crossbar_bid){queue->due_ps, dfp_crossbar_channel_of(bar, queue->out, vc), vc};
}

DFP_INLINE dfp_crossbar_bid bid_at_output(const dfp_crossbar *bar, const dfp_crossbar_queue *queue)
{
    return (dfp_crossbar_bid){queue->due_ps, queue->in_port, dfp_crossbar_vc_of(bar, queue->in)};
}

DFP_INLINE void cross(dfp_crossbar *bar, uint32_t index)
{
    const dfp_crossbar_queue *queue = dfp_crossbar_queue_at(bar, index);
    dfp_crossbar_port *input = input_of(bar, queue), *output = output_of(bar, queue);
    dfp_packet *packet = dfp_crossbar_front(bar, &queue->packets);
    const dfp_crossbar_times times = dfp_crossbar_times_of(bar, queue);
    const int64_t crossed_ps = bar->now_ps + times.switch_ps;
    /* A lone packet's VC allocation is part of router.delay. So its cycle is charged after the crossing, to whoever
     * follows in the same queue or output VC. */
    const int64_t next_ps =
        crossed_ps + (bar->config->vc_allocation == DFP_CROSSBAR_SEPARATE ? bar->config->pace.full_packet_ps : 0);

    input->in_free_ps = output->out_free_ps = crossed_ps;
    dfp_crossbar_move_turn(bar, queue->in_port, DFP_CROSSBAR_AT_INPUT, bid_at_input(bar, queue), packet->bytes);
    dfp_crossbar_move_turn(bar, queue->out_port, DFP_CROSSBAR_AT_OUTPUT, bid_at_output(bar, queue), packet->bytes);
    dfp_crossbar_deliver(bar, queue, packet, dfp_max(crossed_ps, packet->time_ps + times.in_ps));
    dfp_crossbar_note_opening(bar, queue->out_port);
    dfp_crossbar_end_grant(bar, index, next_ps);
    dfp_crossbar_advance(bar, index, next_ps);
}

DFP_INLINE bool waits_for_another_class(const dfp_crossbar *bar, const dfp_crossbar_queue *queue)
{
    for (size_t i = 0; i < bar->state->granted.count; i++) {
        const dfp_crossbar_queue *other = dfp_crossbar_queue_at(bar, bar->state->granted.items[i]);

        if (other->stage == DFP_CROSSBAR_GRANTED && dfp_crossbar_yields(*bar, queue, other) &&
            request_ps(bar, other) <= bar->now_ps)
            return true;
    }
    return false;
}

/* Without a clock, a packet's input and output might never be free at once. So when the longest-granted packet has
 * waited a cycle for every VC of the router, each of its ports is kept for it until the other is free too. */
DFP_INLINE void prevent_starvation(dfp_crossbar *bar, uint32_t index)
{
    const dfp_crossbar_queue *queue = dfp_crossbar_queue_at(bar, index);

    if (DFP_LIKELY(bar->now_ps - queue->ready_ps < bar->state->patience_ps) || request_ps(bar, queue) > bar->now_ps)
        return;
    if (bar->qos && waits_for_another_class(bar, queue))
        return;
    int64_t free_ps = ports_free_ps(bar, queue);
    if (free_ps <= bar->now_ps)
        cross(bar, index);
    else
        input_of(bar, queue)->in_free_ps = output_of(bar, queue)->out_free_ps = free_ps;
}

/* Each class has its longest-granted packet, since one of a low priority may rightly wait for ever. */
DFP_INLINE void prevent_starvation_by_class(dfp_crossbar *bar)
{
    uint32_t seen = 0;

    for (size_t i = 0, count = bar->state->granted.count; i < count; i++) {
        uint32_t index = bar->state->granted.items[i];
        uint32_t traffic_class = dfp_crossbar_class_of(bar, dfp_crossbar_queue_at(bar, index));

        if (!(seen >> traffic_class & 1))
            prevent_starvation(bar, index);
        seen |= 1U << traffic_class;
    }
}

typedef struct {
    size_t inputs;   /* How many are `nominating`. */
    int64_t next_ps; /* When the first of the heads that could not be nominated may cross. */
} allocation_round;

/* Each free input picks one of its heads whose output is free. */
DFP_INLINE void nominate(dfp_crossbar *bar, allocation_round *round, uint32_t index)
{
    const dfp_crossbar_queue *queue = dfp_crossbar_queue_at(bar, index);
    dfp_crossbar_port *input = input_of(bar, queue);

    if (!input->nominee)
        bar->state->nominating[round->inputs++] = queue->in_port;
    if (!input->nominee || dfp_crossbar_beats_at(bar, queue->in_port, DFP_CROSSBAR_AT_INPUT, bid_at_input(bar, queue),
                                                 bid_at_input(bar, dfp_crossbar_queue_at(bar, input->nominee))))
        input->nominee = index;
}

/* Goes through the granted heads, and drops those that have crossed. If it `starts_round`, those that may cross now do
 * so or are nominated. */
DFP_INLINE allocation_round review(dfp_crossbar *bar, bool starts_round)
{
    uint32_t *granted = bar->state->granted.items, *kept = granted;
    allocation_round round = {0, DFP_NEVER};

    for (const uint32_t *next = granted, *end = next + bar->state->granted.count; next < end; next++) {
        const uint32_t index = *next;
        const dfp_crossbar_queue *queue = dfp_crossbar_queue_at(bar, index);

        if (queue->stage != DFP_CROSSBAR_GRANTED)
            continue;
        const int64_t start_ps = dfp_max(ports_free_ps(bar, queue), request_ps(bar, queue));

        if (!starts_round || start_ps > bar->now_ps) {
            round.next_ps = dfp_min(round.next_ps, start_ps);
        } else if (dfp_crossbar_send_alone(bar, index)) {
            continue;
        } else {
            nominate(bar, &round, index);
        }
        *kept++ = index;
    }
    bar->state->granted.count = (size_t)(kept - granted);
    return round;
}

/* Each output picks one of the nominees for it. */
DFP_INLINE void elect(dfp_crossbar *bar, size_t inputs)
{
    const dfp_crossbar_state *state = bar->state;

    for (size_t i = 0; i < inputs; i++) {
        uint32_t nominee = bar->ports[state->nominating[i]].nominee;
        const dfp_crossbar_queue *queue = dfp_crossbar_queue_at(bar, nominee);
        dfp_crossbar_port *output = output_of(bar, queue);

        if (!output->winner ||
            dfp_crossbar_beats_at(bar, queue->out_port, DFP_CROSSBAR_AT_OUTPUT, bid_at_output(bar, queue),
                                  bid_at_output(bar, dfp_crossbar_queue_at(bar, output->winner))))
            output->winner = nominee;
    }
}

/* Sends the winners across. Returns whether any input lost. */
DFP_INLINE bool settle(dfp_crossbar *bar, size_t inputs, bool last_round)
{
    const dfp_crossbar_state *state = bar->state;
    bool any_lost = false;

    for (size_t i = 0; i < inputs; i++) {
        dfp_crossbar_port *input = &bar->ports[state->nominating[i]];
        dfp_crossbar_port *output = output_of(bar, dfp_crossbar_queue_at(bar, input->nominee));

        if (output->winner) {
            cross(bar, output->winner);
            output->winner = 0;
        }
        input->nominee = 0;
        if (input->in_free_ps > bar->now_ps)
            continue;
        any_lost = true;
        /* It sits the winner's crossing out, or any event meanwhile would give it a further round. */
        if (last_round)
            input->in_free_ps = output->out_free_ps;
    }
    return any_lost;
}

/* Matches free inputs to free outputs, and sends the matched packets across. */
DFP_INLINE void dfp_crossbar_allocate(dfp_crossbar *bar)
{
    dfp_crossbar_list *granted = &bar->state->granted;

    if (DFP_UNLIKELY(bar->qos))
        prevent_starvation_by_class(bar);
    else
        prevent_starvation(bar, granted->items[0]);
    for (int64_t rounds_left = bar->config->iterations; rounds_left--;) {
        const allocation_round round = review(bar, true);

        if (!round.inputs) {
            dfp_crossbar_wake(bar, round.next_ps);
            return;
        }
        elect(bar, round.inputs);
        if (!settle(bar, round.inputs, !rounds_left))
            break;
    }
    dfp_crossbar_wake(bar, review(bar, false).next_ps);
}
