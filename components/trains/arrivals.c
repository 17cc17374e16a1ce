/* Receiving trains: their counts, their ACKs, and congestion control on their scale of time. */
#include "components/nic/steps.h"
#include "components/trains/trains.h"
#include "components/transport/connection.h"

/* The NIC counts one of its packets, and this the others. */
static void count(dfp_network *network, dfp_endpoint *endpoint, const dfp_packet *train)
{
    dfp_stats *stats = &network->stats;
    dfp_sample *sample = stats->epoch.sample;
    const uint64_t others = dfp_packet_count(train) - 1, measured = others & (uint64_t)stats->epoch.measuring;
    const uint64_t latency_ps = (uint64_t)(train->time_ps - train->due_ps);
    const uint64_t nonminimal = train->flags & DFP_PACKET_NONMINIMAL ? others : 0;

    stats->totals.delivered += others;
    sample->delivered += others;
    stats->totals.longest_train = dfp_max(stats->totals.longest_train, dfp_packet_count(train));
    if (train->is_control) {
        dfp_nic_count_control(stats, endpoint, train);
        sample->bare += others;
        return;
    }
    dfp_nic_count_delivery(network, endpoint, train);
    stats->totals.arrived[stats->epoch.part] += others;
    sample->nonminimal += nonminimal;
    sample->hops += train->hops * others;
    sample->latency_ps += (dfp_u128)latency_ps * others;
    endpoint->packets_received += measured;
    endpoint->latency_ps += (dfp_u128)latency_ps * measured;
    if (train->flags & DFP_PACKET_MEASURED) {
        dfp_histogram_add_copies(&stats->totals.latency_ps, (int64_t)latency_ps, others);
        stats->totals.measured_hops += train->hops * others;
        stats->totals.measured_nonminimal += nonminimal;
        stats->outstanding -= (int64_t)others;
    }
}

/* Behind all that may leave no later. */
static void queue_ack(const dfp_model *model, dfp_train_nic *nic, dfp_packet ack, const dfp_packet *train,
                      int64_t ready_ps)
{
    dfp_packet *place = DFP_PUSH(nic->acks);

    ack.time_ps = ready_ps;
    ack.bytes <<= dfp_packet_width(train);
    dfp_packet_mark_train(model, &ack, dfp_packet_order(train), 0);
    for (; place > nic->acks.items && place[-1].time_ps > ready_ps; place--)
        *place = place[-1];
    *place = ack;
}

/* The transport remembers a sender of single packets for one or two periods. One of trains is remembered for one and a
 * half on its scale of time. Messages start with single packets, so their senders are the first to be known. */
static uint32_t count_senders(const dfp_model *model, dfp_train_nic *nic, const dfp_senders *singles,
                              dfp_connection_id back, const dfp_packet *train)
{
    const dfp_sender sender = {back.destination, dfp_connection_in_pair(back)};
    const int64_t memory_ps = model->congestion_memory_ps * 3 / 2 << dfp_packet_level(train);
    size_t kept = 0;

    for (const dfp_train_sender *one = nic->senders.items; one < nic->senders.items + nic->senders.count; one++)
        if (one->until_ps > train->time_ps &&
            (one->sender.endpoint != sender.endpoint || one->sender.connection != sender.connection))
            nic->senders.items[kept++] = *one;
    nic->senders.count = kept;
    *DFP_PUSH(nic->senders) = (dfp_train_sender){sender, train->time_ps + memory_ps};
    if (singles->period * model->congestion_memory_ps + memory_ps <= train->time_ps)
        return (uint32_t)nic->senders.count;
    return (uint32_t)dfp_max((int64_t)nic->senders.count,
                             dfp_max(singles->count_before, (int64_t)singles->heard.count));
}

/* Congestion control sees one packet, in a time that runs as many times slower as the train has packets. The ACKs are a
 * train too. They are held for the path's own delays, once for each packet but the first, as credits are. */
static void acknowledge(dfp_network *network, dfp_train_nic *nic, const dfp_transport *transport,
                        const dfp_packet *train)
{
    const dfp_model *model = &network->model;
    const dfp_congestion *control = model->congestion;
    const dfp_link_class *host = &model->classes[dfp_endpoint_link_type(model, train->destination)];
    const uint32_t level = dfp_packet_level(train);
    const int64_t path_ps = host->flight_ps[0] + host->flight_ps[1] + train->hops * dfp_trains_of(network)->hop_ps;
    dfp_control_packet feedback = {dfp_transport_way_back(transport, train), 0, DFP_KIND_NOTICE};
    const uint32_t senders = count_senders(model, nic, &transport->senders, feedback.id, train);
    int64_t ready_ps = train->time_ps + 2 * path_ps * ((1 << level) - 1);
    dfp_packet seen = *train;

    if (!control->on_data(dfp_transport_control(transport), senders, &feedback.value))
        return;
    seen.time_ps = train->time_ps >> level;
    seen.due_ps = seen.time_ps - (train->time_ps - train->due_ps);
    if (control->hold_ps)
        ready_ps += control->hold_ps(dfp_transport_control(transport), model, &nic->ledgers[level], senders, &seen,
                                     &feedback.value)
                    << level;
    dfp_epoch_count(&network->stats.epoch, network->transports->first_counter + DFP_COUNT_ACKS,
                    dfp_packet_count(train));
    queue_ack(model, nic, dfp_transport_control_packet(transport, &feedback), train, ready_ps);
}

static void receive(dfp_network *network, dfp_node *node, const dfp_packet *train)
{
    const dfp_model *model = &network->model;
    dfp_endpoint *endpoint = dfp_nic_addressee(network, node->queues, train);
    dfp_train_nic *nic = dfp_train_node_open(network, network->scheduler.unit, node)->nic;
    const int64_t now_ps = train->time_ps;

    count(network, endpoint, train);
    nic->is_running = true;
    dfp_trains_return_credit(network, node, train->slot - model->slots.nic_packet, train, now_ps);
    if (train->kind == DFP_KIND_NOTICE) {
        dfp_transport_on_packet(endpoint->transport, train, now_ps);
    } else {
        if (model->congestion->on_data)
            acknowledge(network, nic, endpoint->transport, train);
        network->transports->client.on_packet(endpoint->transport->client, train, now_ps);
        dfp_transport_flush(endpoint->transport, now_ps);
    }
    dfp_trains_send_all(network, node, now_ps);
}

void dfp_trains_on_nic_packet(dfp_scheduler *scheduler, dfp_event *event)
{
    dfp_network *network = dfp_network_of(scheduler);

    dfp_packet *packet = (dfp_packet *)event;

    if (!(packet->flags & DFP_PACKET_TRAIN)) {
        network->model.nic.model->on_packet(scheduler, event);
        return;
    }
    /* Its latency is to be that of its packets, which wait and are serialised one at a time. */
    packet->due_ps = packet->time_ps - ((packet->time_ps - packet->due_ps) >> dfp_packet_level(packet));
    receive(network, &network->nodes[event->component], packet);
}
