/* A link that trains of several lengths share. */
#include "components/faults/faults.h"
#include "components/network/job_counts.h"
#include "components/network/port.h"
#include "components/trains/trains.h"

typedef struct {
    int64_t start_ps;
    bool passes;        /* Longer trains hold the clock. */
    int64_t backlog_ps; /* Their queue, as if they were of this level. */
} wire_turn;

/* Takes a wire for `busy_ps`, from `ready_ps` or as soon after as trains of this and lower levels allow. If the turn
 * passes longer trains, they are put back by that time, and the next of its level waits `stretch` times as long. */
static wire_turn take_turn(dfp_train_clock *clock, uint32_t level, int64_t ready_ps, int64_t busy_ps, double stretch)
{
    wire_turn turn = {ready_ps};

    for (uint32_t i = 0; i <= level; i++)
        turn.start_ps = dfp_max(turn.start_ps, clock->free_ps[i]);
    for (uint32_t i = level + 1; i < DFP_TRAIN_LEVELS; i++)
        if (clock->free_ps[i] > turn.start_ps) {
            turn.passes = true;
            turn.backlog_ps += (clock->free_ps[i] - turn.start_ps) >> (i - level);
            clock->free_ps[i] += busy_ps;
        }
    clock->free_ps[level] = turn.start_ps + (turn.passes ? (int64_t)((double)busy_ps * stretch) : busy_ps);
    return turn;
}

int64_t dfp_train_clock_backlog_ps(const dfp_train_clock *clock, int64_t now_ps)
{
    int64_t backlog_ps = 0;

    for (uint32_t i = 0; i < DFP_TRAIN_LEVELS; i++)
        backlog_ps += dfp_max(clock->free_ps[i] - now_ps, 0) >> i;
    return backlog_ps;
}

static double fault_speed(const dfp_model *model, const dfp_node *node, uint32_t port, int64_t time_ps)
{
    return model->faults ? dfp_faults_speed(model->faults, node->id, port, time_ps) : 1;
}

/* To a link's meter, trains of k packets are single packets on a link of a k-th of the rate. */
double dfp_trains_speed_of(const dfp_network *network, uint32_t unit, const dfp_link *link, int64_t time_ps)
{
    const dfp_node *node = network->units[unit].nodes;

    for (uint32_t count = network->units[unit].routers + network->units[unit].nics; count > 1; count -= count / 2)
        if (node[count / 2].links <= link)
            node += count / 2;
    const uint32_t port = (uint32_t)(link - node->links);
    const dfp_train_node *own = dfp_train_node_at(network, unit, node);
    const double speed = fault_speed(&network->model, node, port, time_ps);

    return (speed > 0 ? speed : 1) / (own && !own->nic ? 1 << own->ports[port].top_level : 1);
}

/* Packets that reach one port at one time would have no order. Returns by how much this one must be later. */
static int64_t claim_arrival(dfp_train_port *port, int64_t arrival_ps, int64_t earliest_ps)
{
    int64_t later_ps = 0;

    while (port->arrivals_ps.count && *DFP_FRONT(port->arrivals_ps) < earliest_ps)
        DFP_DROP_FRONT(port->arrivals_ps);
    size_t place = port->arrivals_ps.count;

    while (place > port->arrivals_ps.first && port->arrivals_ps.items[place - 1] >= arrival_ps)
        place--;
    for (; place < port->arrivals_ps.count && port->arrivals_ps.items[place] == arrival_ps + later_ps; place++)
        later_ps++;
    (void)DFP_PUSH(port->arrivals_ps);
    int64_t *at = &port->arrivals_ps.items[place];

    memmove(at + 1, at, (port->arrivals_ps.count - 1 - place) * sizeof *at);
    *at = arrival_ps + later_ps;
    return later_ps;
}

/* A wide train stands for several packets in a queue. But one that has a wire to itself is no queue, and a single
 * packet would wait only for the rest of one of its packets. */
static int64_t narrowed_ps(const dfp_train_port *port, const dfp_link_class *link, int64_t backlog_ps)
{
    const int64_t first_ps = dfp_min(backlog_ps, link->full_packet_ps << port->top_width);

    return backlog_ps - first_ps + (first_ps >> port->top_width);
}

/* Trains of its own level hold it back on the wire instead. */
static int64_t scaled_wait_ps(dfp_train_wait wait, uint32_t level)
{
    return wait.level > level ? wait.scaled_ps << level : 0;
}

/* A packet that passes a router's queues waits as the last train in them did, on its own scale of time. */
static int64_t queue_wait_ps(const dfp_model *model, const dfp_train_node *own, const dfp_node *router,
                             const dfp_packet *packet, uint32_t out)
{
    const uint32_t level = dfp_packet_level(packet);
    const dfp_train_channel *input = dfp_train_input_of(model, own, packet);

    return (input->at_input > (level > 0) ? scaled_wait_ps(input->input_wait, level) : 0) +
           (router->waiting_bytes[out] ? scaled_wait_ps(own->channels[out].output_wait, level) : 0);
}

/* It leaves out the time behind others at the input, which a packet from another input would not spend. */
static dfp_train_wait output_wait_of(const dfp_model *model, const dfp_train_node *own, const dfp_packet *train,
                                     int64_t now_ps)
{
    const int64_t wait_ps = now_ps - train->time_ps - dfp_train_input_of(model, own, train)->behind_ps;

    return (dfp_train_wait){dfp_max(wait_ps, 0) >> dfp_packet_level(train), (uint8_t)dfp_packet_level(train)};
}

typedef struct {
    dfp_node *node;
    uint32_t port, vc;
    int64_t now_ps, departure_ps, wire_ps;
} crossing;

/* Counts all its packets, and takes the credit of one. */
static void count(dfp_network *network, const crossing *way, const dfp_packet *packet, bool passes)
{
    const dfp_model *model = &network->model;
    const uint32_t others = (1U << dfp_packet_level(packet)) - 1, unit = network->scheduler.unit;
    dfp_link *link = &way->node->links[way->port];

    if (link->is_metered) {
        dfp_meter *meter = dfp_meter_of(network, link);
        const int64_t wait_ps = dfp_max((passes ? way->departure_ps : link->free_ps) - way->now_ps, 0);
        const double queue_bytes = (double)wait_ps / (others + 1) * dfp_class_of(model, link)->bytes_per_ps;

        meter->busy_ps += way->wire_ps;
        meter->queue_byte_ps += (dfp_u128)(uint64_t)wait_ps * packet->bytes;
        meter->most_bytes = meter->most_bytes > queue_bytes ? meter->most_bytes : (float)queue_bytes;
    }
    dfp_port_occupy(network, way->node, way->port, way->vc, packet->bytes * (others + 1), way->now_ps,
                    way->departure_ps, way->wire_ps);
    way->node->used_bytes[dfp_channel(model, way->port, way->vc)] -= (int32_t)(packet->bytes * others);
    if (!network->stats.epoch.measuring)
        return;
    network->passages[link->link_type].vcs[way->vc].packets += dfp_packet_count(packet) - 1;
    if (others && network->job_counts->link_bytes)
        dfp_job_link_counts(network, unit, packet->job)[link - network->units[unit].nodes->links] +=
            (int64_t)packet->bytes * others;
}

static dfp_packet *share(dfp_network *network, dfp_train_node *own, crossing *way, const dfp_packet *packet)
{
    dfp_trains *trains = dfp_trains_of(network);
    const dfp_model *model = &network->model;
    const uint32_t level = dfp_packet_level(packet), out = dfp_channel(model, way->port, way->vc);
    const uint8_t traffic_class = model->qos ? model->qos->of_vc[way->vc] : 0;
    dfp_link *link = &way->node->links[way->port];
    dfp_train_port *port = &own->ports[way->port];
    const int64_t usual_ps = way->wire_ps << level;
    const double speed = fault_speed(model, way->node, way->port, dfp_max(way->now_ps, port->wire.free_ps[level]));
    int64_t ready_ps = way->now_ps;

    if (level)
        dfp_train_node_list_port(own, way->port);
    if (!own->nic) {
        const dfp_link_class *in = dfp_class_of(model, &way->node->links[dfp_in_port(model, packet)]);

        ready_ps = dfp_max(ready_ps, packet->time_ps + (dfp_link_class_ps(in, packet->bytes) << level) - usual_ps);
    }
    way->wire_ps = speed < 1 ? (int64_t)((double)usual_ps / speed + 0.5) : usual_ps;
    /* Within a class a router's link is first come first served, and the backlog is all that a stream pays. */
    const double stretch =
        !own->nic && traffic_class == port->top_class ? 1 : trains->stretch[traffic_class][port->top_class];
    const wire_turn turn = take_turn(&port->wire, level, ready_ps, way->wire_ps, stretch);

    way->departure_ps =
        turn.start_ps + (level ? turn.backlog_ps : narrowed_ps(port, dfp_class_of(model, link), turn.backlog_ps));
    if (trains->is_passing)
        way->departure_ps += queue_wait_ps(model, own, way->node, packet, out);
    else if (level && !own->nic)
        own->channels[out].output_wait = output_wait_of(model, own, packet, way->now_ps);
    way->departure_ps +=
        claim_arrival(port, way->departure_ps + way->wire_ps - (link->to_nic ? 0 : usual_ps), way->now_ps);
    trains->left_ps = way->departure_ps + way->wire_ps;
    if (!turn.passes) {
        port->top_level = (uint8_t)level;
        port->top_width = (uint8_t)dfp_packet_width(packet);
        port->top_class = traffic_class;
    }
    count(network, way, packet, turn.passes);
    /* It leaves late, and a credit that it held meanwhile would keep the queue from an idle wire. */
    if (trains->is_passing) {
        way->node->used_bytes[out] -= (int32_t)packet->bytes;
        own->channels[out].passed_bytes[level] += (int32_t)packet->bytes;
    }
    /* A NIC's own queues have only single packets, which need not wait for trains. */
    link->free_ps = port->wire.free_ps[0];
    for (uint32_t i = 1; !own->nic && i < DFP_TRAIN_LEVELS; i++)
        link->free_ps = dfp_max(link->free_ps, port->wire.free_ps[i]);
    return dfp_port_post(network, link, way->vc, packet, packet->bytes, trains->left_ps - usual_ps, usual_ps);
}

/* Takes the place of dfp_port_send on every link. */
dfp_packet *dfp_trains_send(dfp_network *network, dfp_node *node, uint32_t port, uint32_t vc, const dfp_packet *packet,
                            uint32_t bytes, int64_t now_ps, int64_t departure_ps, int64_t wire_ps)
{
    dfp_trains *trains = dfp_trains_of(network);
    dfp_train_node *own = dfp_train_node_at(network, network->scheduler.unit, node);
    const dfp_faults *faults = network->model.faults;
    crossing way = {node, port, vc, now_ps, departure_ps, wire_ps};

    /* Links are down for the whole run or never, so a packet that is sent into one ends the run. */
    if (faults && (!own || dfp_faults_is_down(faults, node->id, port, now_ps))) {
        trains->left_ps = now_ps;
        return trains->send_on_faulty_link(network, node, port, vc, packet, bytes, now_ps, departure_ps, wire_ps);
    }
    if (!own) {
        if (node->links[port].is_metered)
            dfp_meter_commit(network, &node->links[port], bytes, now_ps, wire_ps);
        dfp_port_occupy(network, node, port, vc, bytes, now_ps, departure_ps, wire_ps);
        return dfp_port_post(network, &node->links[port], vc, packet, bytes, departure_ps, wire_ps);
    }
    dfp_packet *sent = share(network, own, &way, packet);
    const dfp_link *link = &node->links[port];

    /* A train's age, by which routers may serve it, runs on its own scale of time. Only its flights are not on that. */
    sent->due_ps -=
        dfp_class_of(&network->model, link)->flight_ps[link->to_nic] * ((1 << dfp_packet_level(packet)) - 1);
    if (!own->nic && packet->flags & DFP_PACKET_TRACED)
        network->trace.hops.items[network->trace.hops.count - 1].departure_ps = way.departure_ps;
    return sent;
}

/* The link's own delays are put into the credit's, once for each packet but the first. So trains fill a round trip of
 * credits as single packets do, and their data is not delayed. */
void dfp_trains_return_credit(dfp_network *network, const dfp_node *node, uint32_t port, const dfp_packet *train,
                              int64_t freed_ps)
{
    const dfp_model *model = &network->model;
    const dfp_link *link = &node->links[port];
    const dfp_link_class *kind = dfp_class_of(model, link);
    const int64_t loop_ps = kind->flight_ps[node->id >= model->shape.routers] + kind->credit_ps;
    dfp_event credit = dfp_port_credit(model, link, train->vc, train->bytes, freed_ps);

    credit.time_ps += loop_ps * ((1 << dfp_packet_level(train)) - 1);
    credit.slot +=
        dfp_trains_of(network)->credit_slot - (link->to_nic ? model->slots.nic_credit : model->slots.router_credit);
    credit.value |= dfp_packet_level(train) << DFP_TRAIN_LEVEL_SHIFT;
    dfp_post_short(&network->scheduler, link->peer_unit, credit);
}
