/* Makes, frees and saves the crossbar router's state. In a snapshot, queues keep their numbers, on which the order of
 * its lists depends. */
#include "components/network/codec.h"
#include "components/router/crossbar/crossbar.h"

dfp_crossbar_state *dfp_crossbar_create(const dfp_model *model, const dfp_node *router)
{
    const dfp_crossbar_config *config = model->router.self;
    dfp_crossbar_state *state = DFP_NEW(dfp_crossbar_state, 1);

    state->channels = DFP_NEW(dfp_crossbar_channel, dfp_channel(model, router->ports, 0));
    state->ports = DFP_NEW(dfp_crossbar_port, router->ports);
    state->arrivals = DFP_NEW(dfp_crossbar_arrival, router->ports);
    state->nominating = DFP_NEW(uint32_t, router->ports);
    if (model->qos)
        state->class_arbiters = DFP_NEW(dfp_crossbar_class_arbiter, (size_t)router->ports * DFP_CROSSBAR_PLACES);
    *DFP_PUSH(state->pool) = (dfp_crossbar_queue){.sibling = 0}; /* So that no real queue is number zero. */
    state->timer_ps = DFP_NEVER;
    state->patience_ps = config->pace.full_packet_ps * router->ports * model->routing_vcs;
    for (uint32_t port = 0; port < router->ports; port++) {
        const dfp_link_class *own = dfp_class_of(model, &router->links[port]);

        state->ports[port].buffer_bytes = own->buffer_bytes;
        for (uint32_t type = 0; type < model->type_count; type++)
            state->ports[port].rate_rank += model->classes[type].bits_per_second < own->bits_per_second;
    }
    return state;
}

void dfp_crossbar_release(const dfp_model *model, dfp_node *router)
{
    dfp_crossbar_state *state = router->queues;

    for (size_t i = 0; i < state->pool.count; i++)
        free(state->pool.items[i].packets.slots);
    for (uint32_t i = 0; i < dfp_channel(model, router->ports, 0); i++)
        free(state->channels[i].buffered.slots);
    free(state->channels);
    free(state->ports);
    free(state->arrivals);
    free(state->class_arbiters);
    free(state->pool.items);
    free(state->unrouted.items);
    free(state->granted.items);
    free(state->requested.items);
    free(state->nominating);
    free(state->opened.items);
    free(state);
}

static void code_queue(const dfp_network *network, dfp_codec *codec, dfp_crossbar_queue *queue, size_t channels,
                       size_t queues)
{
    const dfp_model *model = &network->model;

    dfp_code_fifo(network, codec, &queue->packets);
    DFP_CODE_BELOW(codec, queue->stage, DFP_CROSSBAR_GRANTED + 1);
    DFP_CODE_BELOW(codec, queue->in, channels);
    DFP_CODE(codec, queue->out);
    DFP_CODE_BELOW(codec, queue->sibling, queues);
    DFP_CODE_BELOW(codec, queue->next_in_line, queues);
    DFP_CODE(codec, queue->due_ps);
    DFP_CODE(codec, queue->ready_ps);
    queue->in_port = (uint16_t)(queue->in >> model->vc_shift);
    queue->out_port = (uint16_t)(queue->out >> model->vc_shift);
    queue->bytes = queue->packets.count ? dfp_crossbar_head(model, &queue->packets)->bytes : 0;
}

static void code_channel(const dfp_network *network, dfp_codec *codec, dfp_crossbar_channel *channel, size_t queues)
{
    DFP_CODE_BELOW(codec, channel->first_queue, queues);
    DFP_CODE(codec, channel->next_head_ps);
    DFP_CODE_BELOW(codec, channel->first_in_line, queues);
    DFP_CODE(codec, channel->turn);
    DFP_CODE(codec, channel->granted_bytes);
    DFP_CODE_BELOW(codec, channel->promised_to, queues);
    DFP_CODE(codec, channel->next_grant_ps);
    dfp_code_fifo(network, codec, &channel->buffered);
}

static void code_port(dfp_codec *codec, dfp_crossbar_state *state, uint32_t index)
{
    dfp_crossbar_port *port = &state->ports[index];

    DFP_CODE(codec, port->in_free_ps);
    DFP_CODE(codec, port->out_free_ps);
    DFP_CODE(codec, port->buffered_vcs);
    for (size_t place = 0; place < DFP_CROSSBAR_PLACES; place++) {
        DFP_CODE(codec, port->turns[place]);
        if (!state->class_arbiters)
            continue;
        dfp_crossbar_class_arbiter *turns = &state->class_arbiters[(size_t)index * DFP_CROSSBAR_PLACES + place];

        dfp_code_turns(codec, &turns->classes);
        for (size_t i = 0; i < DFP_COUNT(turns->pointers); i++)
            DFP_CODE(codec, turns->pointers[i]);
    }
}

static void code_list(dfp_codec *codec, dfp_crossbar_list *list, size_t limit)
{
    DFP_CODE_LENGTH(codec, *list);
    for (size_t i = 0; i < list->count; i++)
        DFP_CODE_BELOW(codec, list->items[i], limit);
}

void dfp_crossbar_code(const dfp_network *network, dfp_node *router, dfp_codec *codec)
{
    const dfp_model *model = &network->model;
    const uint32_t channels = dfp_channel(model, router->ports, 0);

    if (codec->restores)
        router->queues = dfp_crossbar_create(model, router);
    dfp_crossbar_state *state = router->queues;

    DFP_CODE_LENGTH(codec, state->pool);
    for (size_t i = 0; i < state->pool.count; i++)
        code_queue(network, codec, &state->pool.items[i], channels, state->pool.count);
    for (size_t i = 0; codec->restores && !codec->failed && i < state->pool.count; i++)
        state->ports[state->pool.items[i].in_port].queues += state->pool.items[i].packets.count != 0;
    for (uint32_t port = 0; port < router->ports; port++) {
        code_port(codec, state, port);
        for (uint32_t vc = 0; vc < model->vcs; vc++)
            code_channel(network, codec, &state->channels[dfp_channel(model, port, vc)], state->pool.count);
    }
    DFP_CODE_BELOW(codec, state->first_free, state->pool.count);
    DFP_CODE(codec, state->buffered_packets);
    code_list(codec, &state->unrouted, state->pool.count);
    code_list(codec, &state->granted, state->pool.count);
    code_list(codec, &state->requested, channels);
    DFP_CODE(codec, state->timer_ps);
}
