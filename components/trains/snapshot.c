/* Trains in a snapshot. The transport's connections have been coded before. */
#include "components/network/codec.h"
#include "components/trains/trains.h"

static void code_clock(dfp_codec *codec, dfp_train_clock *clock)
{
    for (size_t level = 0; level < DFP_TRAIN_LEVELS; level++)
        DFP_CODE_BELOW(codec, clock->free_ps[level], DFP_NEVER);
}

static void code_wait(dfp_codec *codec, dfp_train_wait *wait)
{
    DFP_CODE_BELOW(codec, wait->level, DFP_TRAIN_LEVELS);
    DFP_CODE_BELOW(codec, wait->scaled_ps, DFP_NEVER >> wait->level);
}

static void code_port(const dfp_model *model, dfp_codec *codec, dfp_train_node *own, uint32_t index)
{
    dfp_train_port *port = &own->ports[index];

    code_clock(codec, &port->wire);
    for (size_t level = 1; level < DFP_TRAIN_LEVELS; level++)
        if (port->wire.free_ps[level])
            dfp_train_node_list_port(own, index);
    DFP_CODE_QUEUE_LENGTH(codec, port->arrivals_ps);
    for (size_t i = port->arrivals_ps.first; i < port->arrivals_ps.count; i++)
        DFP_CODE_BELOW(codec, port->arrivals_ps.items[i], DFP_NEVER);
    DFP_CODE_BELOW(codec, port->top_level, DFP_TRAIN_LEVELS);
    DFP_CODE_BELOW(codec, port->top_width, DFP_TRAIN_WIDTHS);
    DFP_CODE_BELOW(codec, port->top_class, dfp_traffic_class_count(model));
    for (uint32_t vc = 0; vc < model->vcs; vc++) {
        dfp_train_channel *channel = &own->channels[dfp_channel(model, index, vc)];

        code_wait(codec, &channel->input_wait);
        code_wait(codec, &channel->output_wait);
        DFP_CODE_BELOW(codec, channel->behind_ps, DFP_NEVER);
        for (size_t level = 0; level < DFP_TRAIN_LEVELS; level++)
            DFP_CODE(codec, channel->passed_bytes[level]);
        DFP_CODE(codec, channel->at_input);
        DFP_CODE(codec, channel->used_bytes);
    }
}

static bool may_queue(const dfp_model *model, const dfp_node *node, const dfp_connection *connection)
{
    const dfp_transfer *next = connection->first;

    return next && next->order && next->bytes >> next->order >= model->nic.payload_bytes && !connection->is_queued &&
           next->id.job != DFP_NO_JOB && dfp_nic_of(model, next->id.source) == node->id;
}

static void code_connections(dfp_network *network, uint32_t unit, dfp_codec *codec, const dfp_node *node,
                             dfp_train_nic *nic)
{
    for (const dfp_connection *saved = nic->first; dfp_code_more(codec, saved); saved = saved ? saved->next : NULL) {
        dfp_map_key key = saved ? saved->key : (dfp_map_key){0};

        DFP_CODE(codec, key.high);
        DFP_CODE(codec, key.low);
        dfp_connection *named = dfp_map_get(&network->transports->units[unit].connections, key);

        if (codec->restores && dfp_code_check(codec, named && may_queue(&network->model, node, named)))
            dfp_trains_append(nic, named);
    }
}

static void code_ack(const dfp_network *network, dfp_codec *codec, const dfp_node *node, dfp_packet *ack)
{
    DFP_CODE_BELOW(codec, ack->time_ps, DFP_NEVER);
    DFP_CODE(codec, ack->bytes);
    dfp_code_packet_event(network, 0, codec, &ack->event);
    dfp_code_check(codec, dfp_nic_of(&network->model, ack->source) == node->id && ack->job < network->model.job_count);
}

static void code_nic(dfp_network *network, uint32_t unit, dfp_codec *codec, const dfp_node *node, dfp_train_nic *nic)
{
    DFP_CODE(codec, nic->timer_ps);
    DFP_CODE(codec, nic->stalled_since_ps);
    dfp_code_turns(codec, &nic->arbiter);
    code_connections(network, unit, codec, node, nic);
    DFP_CODE_LENGTH(codec, nic->acks);
    for (size_t i = 0; i < nic->acks.count; i++)
        code_ack(network, codec, node, &nic->acks.items[i]);
    DFP_CODE_LENGTH(codec, nic->senders);
    for (size_t i = 0; i < nic->senders.count; i++) {
        DFP_CODE(codec, nic->senders.items[i].sender.endpoint);
        DFP_CODE(codec, nic->senders.items[i].sender.connection);
        DFP_CODE(codec, nic->senders.items[i].until_ps);
    }
    for (size_t level = 0; level < DFP_TRAIN_LEVELS; level++)
        for (size_t i = 0; i < DFP_WINDOW_VALUES; i++)
            DFP_CODE(codec, nic->ledgers[level].values[i]);
}

void dfp_trains_code_unit(dfp_network *network, uint32_t unit, dfp_codec *codec)
{
    for (const dfp_node *node = network->units[unit].nodes; node < dfp_unit_end(&network->units[unit]); node++) {
        if (!dfp_code_more(codec, dfp_train_node_at(network, unit, node)))
            continue;
        dfp_train_node *own = dfp_train_node_open(network, unit, node);

        for (uint32_t port = 0; port < node->ports; port++)
            code_port(&network->model, codec, own, port);
        for (uint32_t level = 0; level < DFP_TRAIN_LEVELS; level++)
            own->held_levels |= (uint32_t)(DFP_CODE(codec, own->held[level]) != 0) << level;
        DFP_CODE(codec, own->ticked_ps);
        if (own->nic)
            code_nic(network, unit, codec, node, own->nic);
    }
}

void dfp_trains_code_sums(dfp_network *network, dfp_codec *codec)
{
    dfp_code_latest(codec, &network->stats.totals.longest_train);
}
