/* The crossbar router's short ways, for a packet that crosses as it arrives and for a granted head that has no rival.
 * They leave the same state behind as the other stages would.
 *
 * An arrival contends if it is alone at its input, and nothing but the output's arbiter can hold it back. Where only
 * contenders wait for an output, the arbiter's choice among them is known as they are routed. That one, the leader,
 * crosses from its event, and all other arrivals are queued. */
#pragma once

#include "components/router/crossbar/inputs.h"
#include "components/router/crossbar/outputs.h"

enum { LEADER_BITS = 64 };

/* What has come of one time's arrivals. */
typedef struct {
    uint64_t leaders; /* A bit for each, by its place among the arrivals. An arrival past the last bit never leads. */
    size_t losers;    /* How many have lost to a leader. They are sure to be granted, and cannot cross now. */
} dfp_crossbar_contests;

DFP_INLINE bool may_bypass(const dfp_crossbar *bar)
{
    return bar->config->may_bypass && bar->network->is_plain;
}

/* Notes a packet that has come to an idle input VC, or returns false. */
DFP_INLINE bool dfp_crossbar_hold(dfp_crossbar *bar, dfp_packet *packet)
{
    const uint32_t in_port = dfp_in_port(bar->model, packet), in = dfp_crossbar_channel_of(bar, in_port, packet->vc);
    const dfp_crossbar_channel *input = &bar->channels[in];

    if (!may_bypass(bar) || input->first_queue || input->next_head_ps > bar->now_ps)
        return false;
    dfp_crossbar_arrival *arrival = &bar->state->arrivals[bar->state->arrival_count++];

    arrival->packet = packet;
    arrival->in_port = (uint16_t)in_port;
    arrival->in = (uint16_t)in;
    return true;
}

/* Of a usual packet that starts to cross now. */
DFP_INLINE int64_t crossed_ps_of(const dfp_crossbar *bar, const dfp_packet *packet)
{
    return bar->now_ps + bar->config->pace.usual_ps[packet->bytes != bar->model->packet_bytes];
}

/* NULL if the port has none. */
DFP_INLINE const dfp_crossbar_arrival *leader_at(const dfp_crossbar *bar, uint64_t leaders, uint32_t port)
{
    const uint64_t bit = bar->ports[port].leader_bit & leaders;
    const dfp_crossbar_arrival *leader = bit ? &bar->state->arrivals[__builtin_ctzll(bit)] : NULL;

    return leader && leader->out_port == port ? leader : NULL; /* The bit may be left from an earlier timer. */
}

/* Apart from its credit. Onto a faster link it would wait for its tail, and only a usual packet can pass. */
DFP_INLINE bool contends(const dfp_crossbar *bar, const dfp_crossbar_arrival *arrival, const dfp_crossbar_port *output)
{
    const dfp_crossbar_port *input = &bar->ports[arrival->in_port];

    return DFP_LIKELY(!input->queues) && DFP_LIKELY(input->in_free_ps <= bar->now_ps) &&
           DFP_LIKELY(output->out_free_ps <= bar->now_ps) && DFP_LIKELY(input->rate_rank >= output->rate_rank) &&
           DFP_LIKELY(dfp_packet_is_usual(bar->model, arrival->packet));
}

DFP_INLINE dfp_crossbar_bid bid_of_arrival(const dfp_crossbar_arrival *arrival)
{
    return (dfp_crossbar_bid){arrival->packet->due_ps, arrival->in_port};
}

/* Sets an arrival against its output's leader, if there is one, and returns the leaders. It `follows` if another waits
 * for its VC, and so stands in line. The order of a longer line than one is left to the stages. */
DFP_INLINE uint64_t challenge(dfp_crossbar *bar, uint64_t leaders, const dfp_crossbar_arrival *arrival, uint64_t bit,
                              bool is_contender, bool follows)
{
    const dfp_crossbar_arrival *leader = leader_at(bar, leaders, arrival->out_port);
    dfp_crossbar_port *output = &bar->ports[arrival->out_port];

    if (!leader)
        return leaders;
    leaders ^= output->leader_bit;
    if (!is_contender || (output->has_follower & follows))
        return leaders;
    const bool wins =
        dfp_crossbar_beats(bar, bid_of_arrival(arrival), bid_of_arrival(leader), output->turns[DFP_CROSSBAR_AT_OUTPUT]);

    output->has_follower |= follows;
    output->leader_bit = dfp_select(wins, bit, output->leader_bit);
    return leaders | output->leader_bit;
}

/* Does as wait_for, and enters the arrival in the contest for its output. Returns the leaders. */
DFP_INLINE uint64_t enter_contest(dfp_crossbar *bar, uint64_t leaders, dfp_crossbar_arrival *arrival, uint64_t bit,
                                  dfp_hop hop)
{
    const uint32_t out = dfp_crossbar_channel_of(bar, hop.port, hop.vc_class);
    const int32_t bytes = (int32_t)arrival->packet->bytes;
    dfp_crossbar_port *output = &bar->ports[hop.port];
    dfp_link *link = &bar->links[hop.port];
    int32_t *waiting_bytes = &bar->router->waiting_bytes[out];
    const int32_t credit_bytes = output->buffer_bytes - bar->router->used_bytes[out];
    const bool is_contender = contends(bar, arrival, output);

    arrival->out = (uint16_t)out;
    arrival->out_port = hop.port;
    arrival->out_vc = hop.vc_class;
    if (!link->waiting_vcs) {
        link->waiting_since_ps = bar->now_ps;
        link->waiting_vcs = 1U << hop.vc_class;
        link->waiting_bytes = *waiting_bytes = bytes;
        bar->router->waiting_ports++;
        arrival->open = bytes <= credit_bytes;
        if (DFP_LIKELY(is_contender && arrival->open)) {
            output->leader_bit = bit;
            output->has_follower = false;
            leaders |= bit;
        }
    } else {
        const bool follows = *waiting_bytes;
        const bool has_credit = *waiting_bytes + dfp_max(bytes, bar->model->packet_bytes) <= credit_bytes;

        dfp_port_count_stall(bar->network, link, bar->now_ps);
        link->waiting_vcs |= 1U << hop.vc_class;
        link->waiting_bytes += bytes;
        *waiting_bytes += bytes;
        arrival->open = !follows & (bytes <= credit_bytes);
        leaders = challenge(bar, leaders, arrival, bit, is_contender && has_credit, follows);
    }
    if (DFP_UNLIKELY(link->is_metered))
        dfp_meter_see_queue(bar->network, link, bar->now_ps);
    return leaders;
}

DFP_INLINE void queue_arrival(dfp_crossbar *bar, dfp_crossbar_contests *contests, const dfp_crossbar_arrival *arrival)
{
    const dfp_crossbar_arrival *leader = leader_at(bar, contests->leaders, arrival->out_port);
    const uint32_t index = open_queue(bar, arrival->in);

    dfp_fifo_push(&dfp_crossbar_queue_at(bar, index)->packets, arrival->packet, bar->stride);
    present_head(bar, index, arrival->packet, (dfp_crossbar_way){arrival->out, arrival->open});
    if (!leader)
        return;
    const int64_t crossed_ps = crossed_ps_of(bar, leader->packet);

    if (bar->config->iterations == 1) /* It has lost the last round, and sits the crossing out. */
        bar->ports[arrival->in_port].in_free_ps = crossed_ps;
    dfp_crossbar_wake(bar, crossed_ps);
    contests->losers++;
}

/* The first place from this one on that is not a leader's. */
DFP_INLINE uint32_t skip_leaders(uint64_t leaders, uint32_t place)
{
    const uint64_t others = place < LEADER_BITS ? ~leaders >> place : 1;

    return others ? place + (uint32_t)__builtin_ctzll(others) : LEADER_BITS;
}

/* Routes the held packets, and queues all but the leaders. */
DFP_INLINE dfp_crossbar_contests dfp_crossbar_take_arrivals(dfp_crossbar *bar)
{
    dfp_crossbar_arrival *arrivals = bar->state->arrivals;
    const uint32_t count = bar->state->arrival_count;
    uint64_t leaders = 0, bit = 1;

    if (!count)
        return (dfp_crossbar_contests){0};
    bar->state->arrival_count = 0;
    for (dfp_crossbar_arrival *arrival = arrivals; arrival < arrivals + count; arrival++, bit <<= 1)
        leaders = enter_contest(bar, leaders, arrival, bit,
                                dfp_router_route(bar->network, bar->router, arrival->packet, bar->now_ps));
    dfp_crossbar_contests contests = {leaders};

    for (uint32_t place = skip_leaders(leaders, 0); place < count; place = skip_leaders(leaders, place + 1))
        queue_arrival(bar, &contests, &arrivals[place]);
    return contests;
}

/* Takes a packet across the switch and onto its link. It can pass, and no longer counts as waiting. */
DFP_INLINE void pass_through(dfp_crossbar *bar, const dfp_crossbar_arrival *crossing)
{
    const dfp_packet *packet = crossing->packet;
    const uint32_t in_port = crossing->in_port, port = crossing->out_port, out = crossing->out;
    dfp_crossbar_port *input = &bar->ports[in_port], *output = &bar->ports[port];
    const dfp_link *from = &bar->links[in_port];
    const size_t size = packet->bytes != bar->model->packet_bytes;
    const int64_t crossed_ps = crossed_ps_of(bar, packet);
    const int64_t tail_ps = packet->time_ps + bar->network->passages[from->link_type].wire_ps[size];

    input->in_free_ps = output->out_free_ps = crossed_ps;
    input->turns[DFP_CROSSBAR_AT_INPUT] = dfp_crossbar_channel_of(bar, out, packet->vc) + 1;
    output->turns[DFP_CROSSBAR_AT_OUTPUT] = in_port + 1;
    bar->channels[crossing->in].next_head_ps = bar->channels[out].next_grant_ps = crossed_ps;
    dfp_router_pass(bar->network, bar->router, from, packet, port, crossing->out_vc, bar->now_ps,
                    dfp_max(crossed_ps, tail_ps));
}

/* Sends the leaders across, once their rivals have been granted. */
DFP_INLINE void dfp_crossbar_send_leaders(dfp_crossbar *bar, uint64_t leaders)
{
    for (const dfp_crossbar_arrival *arrivals = bar->state->arrivals; leaders; leaders &= leaders - 1) {
        const dfp_crossbar_arrival *leader = &arrivals[__builtin_ctzll(leaders)];
        dfp_crossbar_channel *output = &bar->channels[leader->out];

        /* If it found its VC open, a rival that holds a grant there came after it, and has moved the turn last. */
        output->turn =
            (uint32_t)dfp_select(output->granted_bytes & -(int32_t)leader->open, output->turn, leader->in + 1U);
        dfp_crossbar_end_wait(bar, leader->out_port, leader->out_vc, leader->packet->bytes);
        pass_through(bar, leader);
    }
}

/* Sends a granted head across that may cross now, if nothing else waits at its ports or behind it; or returns false. */
DFP_INLINE bool dfp_crossbar_send_alone(dfp_crossbar *bar, uint32_t index)
{
    dfp_crossbar_queue *queue = dfp_crossbar_queue_at(bar, index);
    dfp_link *link = &bar->links[queue->out_port];

    if (!may_bypass(bar) || bar->ports[queue->in_port].queues != 1 || link->waiting_bytes != (int32_t)queue->bytes ||
        queue->packets.count != 1)
        return false;
    const dfp_crossbar_arrival head = {
        dfp_crossbar_front(bar, &queue->packets),     queue->in, queue->out, queue->in_port, queue->out_port,
        (uint16_t)dfp_crossbar_vc_of(bar, queue->out)};

    if (!dfp_router_can_pass(bar->network, bar->router, head.packet, head.out_port, head.out_vc))
        return false;
    bar->channels[head.out].granted_bytes = 0;
    bar->channels[head.out].promised_to = 0;
    queue->packets = (dfp_fifo){.slots = queue->packets.slots, .capacity = queue->packets.capacity};
    queue->stage = DFP_CROSSBAR_UNROUTED;
    close_queue(bar, index);
    dfp_port_count_stall(bar->network, link, bar->now_ps);
    dfp_port_clear_waiting(bar->router, head.out_port, head.out);
    pass_through(bar, &head);
    return true;
}
