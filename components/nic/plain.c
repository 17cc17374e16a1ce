/* The plain NIC: packets go one way, as fast as its links and their credits allow. Its endpoints share one transport.
 */
#include "components/network/sequence.h"
#include "components/nic/steps.h"

static int64_t payload_of(const dfp_model *model, const dfp_packet *packet)
{
    return packet->kind == DFP_KIND_DATA ? packet->bytes - model->nic.header_bytes : 0;
}

typedef struct {
    uint32_t port, vc;
} output;

/* The link is free now. Returns the packet's bytes. */
DFP_INLINE uint32_t inject_from_queue(dfp_transport *transport, uint32_t queue, output to, int64_t now_ps)
{
    dfp_network *network = transport->network;
    dfp_node *node = transport->node;
    dfp_outgoing out;

    dfp_transport_take(transport, queue, now_ps, &out);
    if (DFP_UNLIKELY(out.is_lost)) {
        const dfp_packet copy = dfp_nic_copy_of(&network->model, &out.packet);

        dfp_nic_send(network, node, to.port, to.vc, &copy, &out.packet, payload_of(&network->model, &copy), now_ps);
    } else {
        dfp_nic_send(network, node, to.port, to.vc, &out.packet, NULL, out.payload_bytes, now_ps);
    }
    if (out.ended)
        dfp_transport_end(
            transport, out.ended, now_ps,
            now_ps + dfp_link_class_ps(dfp_class_of(&network->model, &node->links[to.port]), out.packet.bytes));
    return out.packet.bytes;
}

/* What could leave a NIC with a transport or ordered traffic now. */
typedef struct {
    dfp_network *network;
    dfp_node *node;
    dfp_transport *transport;
    int64_t now_ps;
    uint32_t
        ready; /* A bit for each send queue whose next packet can. That of open-loop traffic may stand for `due`. */
    dfp_endpoint *due; /* Where that traffic passes no transport: the endpoint whose packet can leave. */
    bool lacks_credit;
    uint32_t queue;  /* The send queue that `can_leave` is asked about. */
    int64_t wake_ps; /* When a link comes free for one of the others, or a packet falls due. */
    output outputs[DFP_MAX_TRAFFIC_CLASSES + 1]; /* By send queue. */
} candidates;

DFP_INLINE bool find_output(candidates *found, uint32_t traffic_class, uint32_t source, bool is_ordered, output *out)
{
    const dfp_model *model = &found->network->model;
    const dfp_node *node = found->node;
    const uint32_t vc_class = dfp_injection_class(model, traffic_class);

    if (is_ordered) {
        out->port = dfp_nic_ordered_port(model, node, source, vc_class, found->now_ps);
        out->vc = dfp_port_ordered_vc(model, vc_class, source);
    } else {
        out->port = node->ports > 1 ? dfp_nic_best_port(model, node, vc_class, found->now_ps) : 0;
        out->vc = dfp_port_pick_vc(model, node, out->port, vc_class);
    }
    if (!dfp_port_has_credit(model, node, out->port, out->vc, model->packet_bytes)) {
        found->lacks_credit = true;
        return false;
    }
    if (node->links[out->port].free_ps <= found->now_ps)
        return true;
    found->wake_ps = dfp_min(found->wake_ps, node->links[out->port].free_ps);
    return false;
}

/* If it can, notes the output for its send queue. */
static bool can_leave(void *context, uint32_t source, uint16_t index)
{
    candidates *found = context;
    const dfp_model *model = &found->network->model;
    const dfp_job *job = index == DFP_NO_JOB ? NULL : &model->jobs[index];
    const uint32_t traffic_class = job ? found->queue : 0;
    output out;

    if (!find_output(found, traffic_class, source, dfp_class_keeps_order(model, traffic_class, job), &out))
        return false;
    found->outputs[job ? traffic_class : model->transport->traffic_queue] = out;
    return true;
}

static bool find_ordered(candidates *found, uint32_t queue)
{
    found->queue = queue;
    return dfp_transport_bring_forward(found->transport, queue, can_leave, found);
}

/* Where labels pick planes, the transport is shown all ports. If none works, its packets are sent to be lost. */
DFP_COLD static bool find_plane(candidates *found, uint32_t queue)
{
    const dfp_model *model = &found->network->model;
    const dfp_node *node = found->node;
    const uint32_t vc_class = dfp_injection_class(model, queue == model->transport->traffic_queue ? 0 : queue);
    output *out = &found->outputs[queue];
    dfp_plane_sets ports = {0};

    for (uint32_t port = 0; port < node->ports; port++)
        ports.working |= (uint32_t)!dfp_nic_port_is_down(model, node, port, found->now_ps) << port;
    ports.working = ports.working ? ports.working : 1;
    for (uint32_t left = ports.working; left; left &= left - 1) {
        const uint32_t port = (uint32_t)__builtin_ctz(left);

        if (!dfp_port_has_credit(model, node, port, dfp_port_pick_vc(model, node, port, vc_class), model->packet_bytes))
            continue;
        ports.has_credit |= 1U << port;
        if (node->links[port].free_ps <= found->now_ps)
            ports.free |= 1U << port;
        else
            found->wake_ps = dfp_min(found->wake_ps, node->links[port].free_ps);
    }
    if (!dfp_transport_find_plane(found->transport, queue, ports, &out->port)) {
        found->lacks_credit |= ports.has_credit != ports.working;
        return false;
    }
    out->vc = dfp_port_pick_vc(model, node, out->port, vc_class);
    return true;
}

static bool find_by_packet(candidates *found, uint32_t queue)
{
    return found->network->model.transport->picks_planes ? find_plane(found, queue) : find_ordered(found, queue);
}

/* Ordered packets keep to their endpoint's port, so one that must wait lets another endpoint's pass. */
static void find_due_endpoint(candidates *found, dfp_nic *nic)
{
    const dfp_model *model = &found->network->model;
    const uint32_t count = model->shape.endpoints_per_nic;
    dfp_endpoint *endpoint = model->needs.keeps_order ? nic->endpoints : dfp_longest_due(nic->endpoints, count);

    found->due = NULL;
    for (const dfp_endpoint *end = endpoint + (model->needs.keeps_order ? count : 1); endpoint < end; endpoint++) {
        const dfp_source *source = &endpoint->source;

        if (source->due_ps > found->now_ps) {
            found->wake_ps = dfp_min(found->wake_ps, source->due_ps);
        } else if ((!found->due || source->due_ps < found->due->source.due_ps) &&
                   can_leave(found, source->id, DFP_NO_JOB)) {
            found->due = endpoint;
            found->ready |= 1U << model->transport->traffic_queue;
        }
    }
}

/* Returns whether any packet can leave. */
static bool find_candidates(candidates *found, dfp_nic *nic)
{
    const dfp_model *model = &found->network->model;

    found->ready = 0;
    found->lacks_credit = false;
    found->wake_ps = DFP_NEVER;
    if (model->transport->carries_traffic)
        found->wake_ps =
            dfp_nic_submit_traffic(found->network, nic->endpoints, model->shape.endpoints_per_nic, found->now_ps);
    else if (!model->no_traffic)
        find_due_endpoint(found, nic);
    for (uint32_t wanting = found->transport ? found->transport->ready : 0; wanting; wanting &= wanting - 1) {
        const uint32_t queue = (uint32_t)__builtin_ctz(wanting);

        if (DFP_UNLIKELY(model->needs.keeps_order | model->transport->picks_planes)
                ? find_by_packet(found, queue)
                : find_output(found, queue == model->transport->traffic_queue ? 0 : queue, 0, false,
                              &found->outputs[queue]))
            found->ready |= 1U << queue;
    }
    return found->ready;
}

/* The arbiter picks the traffic class. In the first, jobs and open-loop traffic take turns. */
static void inject_next(const candidates *found)
{
    dfp_network *network = found->network;
    dfp_transport *transport = found->transport;
    const dfp_services *qos = transport ? network->model.qos : NULL;
    const uint32_t traffic = network->model.transport->traffic_queue, has_traffic = found->ready >> traffic;
    const uint32_t traffic_class =
        qos ? dfp_qos_pick(qos, &transport->arbiter, (found->ready & ~(1U << traffic)) | has_traffic) : 0;
    const bool is_of_job = transport && found->ready >> traffic_class & 1 &&
                           (traffic_class || !has_traffic || (transport->jobs_went_last = !transport->jobs_went_last));
    const uint32_t queue = is_of_job ? traffic_class : traffic;
    uint32_t bytes = network->model.packet_bytes;

    if (!is_of_job && found->due)
        dfp_nic_inject(network, found->node, found->due, found->outputs[queue].port, found->outputs[queue].vc,
                       found->now_ps);
    else if (transport)
        bytes = inject_from_queue(transport, queue, found->outputs[queue], found->now_ps);
    if (qos)
        dfp_qos_charge(qos, &transport->arbiter, traffic_class, bytes);
}

/* Such a NIC commits nothing ahead, or a long message would hold up every later one. */
DFP_COLD static void inject_by_arbitration(dfp_network *network, dfp_node *node, int64_t now_ps)
{
    dfp_nic *nic = node->queues;
    candidates found;

    found.network = network;
    found.node = node;
    found.transport = nic->endpoints->transport;
    found.now_ps = now_ps;
    found.due = NULL;
    while (find_candidates(&found, nic))
        inject_next(&found);
    if (found.transport)
        found.transport->has_new_work = found.transport->ready;
    if (found.lacks_credit)
        dfp_nic_set_stalled(network, node, true, now_ps);
    dfp_nic_wake_at(network, network->scheduler.unit, node, found.wake_ps);
}

/* What that comes to where the NIC `has_one_queue` and no open-loop traffic, and so nothing to choose. */
DFP_COLD static void inject_in_order(dfp_network *network, dfp_node *node, int64_t now_ps)
{
    const dfp_model *model = &network->model;
    dfp_transport *transport = ((dfp_nic *)node->queues)->endpoints->transport;

    while (transport->ready) {
        if (DFP_UNLIKELY(!dfp_port_has_credit(model, node, 0, model->injection_class, model->packet_bytes))) {
            dfp_nic_set_stalled(network, node, true, now_ps);
            break;
        }
        if (node->links->free_ps > now_ps) {
            dfp_nic_wake_at(network, network->scheduler.unit, node, node->links->free_ps);
            break;
        }
        inject_from_queue(transport, 0, (output){0, model->injection_class}, now_ps);
    }
    transport->has_new_work = transport->ready;
}

static void try_inject(dfp_network *network, dfp_node *node, int64_t now_ps)
{
    const dfp_model *model = &network->model;
    dfp_nic *nic = node->queues;
    int64_t wake_ps = 0;

    if (DFP_UNLIKELY(node->waiting_ports))
        dfp_nic_set_stalled(network, node, false, now_ps);
    if (DFP_UNLIKELY(nic->endpoints->transport || model->needs.keeps_order)) {
        if (nic->endpoints->transport && network->transports->has_one_queue &&
            nic->endpoints->source.due_ps >= DFP_NEVER)
            inject_in_order(network, node, now_ps);
        else
            inject_by_arbitration(network, node, now_ps);
        return;
    }
    for (;;) {
        dfp_endpoint *endpoint = dfp_longest_due(nic->endpoints, model->shape.endpoints_per_nic);

        wake_ps = endpoint->source.due_ps;
        if (wake_ps > now_ps)
            break;
        uint32_t port =
            DFP_UNLIKELY(node->ports > 1) ? dfp_nic_best_port(model, node, model->injection_class, now_ps) : 0;
        uint32_t vc = dfp_port_pick_vc(model, node, port, model->injection_class);

        if (DFP_UNLIKELY(!dfp_port_has_credit(model, node, port, vc, model->packet_bytes))) {
            dfp_nic_set_stalled(network, node, true, now_ps);
            return;
        }
        wake_ps = node->links[port].free_ps - model->horizon_ps;
        if (DFP_UNLIKELY(wake_ps > now_ps))
            break;
        dfp_nic_inject(network, node, endpoint, port, vc, now_ps);
    }
    dfp_nic_wake_at(network, network->scheduler.unit, node, wake_ps);
}

static void on_timer(dfp_scheduler *scheduler, dfp_event *event)
{
    dfp_network *network = dfp_network_of(scheduler);
    dfp_node *node = &network->nodes[event->component];

    if (dfp_nic_take_timer(node, event))
        try_inject(network, node, event->time_ps);
}

static void on_credit(dfp_scheduler *scheduler, dfp_event *event)
{
    dfp_network *network = dfp_network_of(scheduler);
    dfp_node *node = &network->nodes[event->component];

    if (DFP_LIKELY(!dfp_nic_take_credit(&network->model, node, event)))
        return;
    /* Credits of one time come in any order, which shows if their sizes differ or there are several ports to choose
     * from. So then all are taken in first. */
    if (((const dfp_nic *)node->queues)->endpoints->transport || node->ports > 1)
        dfp_nic_wake_at(network, scheduler->unit, node, event->time_ps);
    else
        try_inject(network, node, event->time_ps);
}

static void on_transported_packet(dfp_scheduler *scheduler, dfp_event *event)
{
    dfp_network *network = dfp_network_of(scheduler);
    const dfp_node *node = &network->nodes[event->component];
    const dfp_packet *packet = (const dfp_packet *)event;
    dfp_endpoint *endpoint = dfp_nic_addressee(network, node->queues, packet);

    if (packet->is_control) {
        dfp_nic_count_control(&network->stats, endpoint, packet);
    } else {
        dfp_nic_count_delivery(network, endpoint, packet);
        dfp_nic_count_unfilled(network, endpoint, payload_of(&network->model, packet));
    }
    dfp_nic_release(network, node, packet, packet->time_ps);
    dfp_transport_on_packet(endpoint->transport, packet, packet->time_ps);
}

static void on_packet(dfp_scheduler *scheduler, dfp_event *event)
{
    dfp_network *network = dfp_network_of(scheduler);
    const dfp_packet *packet = (const dfp_packet *)event;

    if (DFP_UNLIKELY(packet->flags & DFP_PACKET_OF_JOB)) {
        on_transported_packet(scheduler, event);
        return;
    }
    const dfp_node *node = &network->nodes[event->component];

    dfp_nic_count_delivery(network, dfp_nic_addressee(network, node->queues, packet), packet);
    dfp_nic_release(network, node, packet, packet->time_ps);
}

/* A duplicate, or a packet that is too far ahead, counts as a control packet. Its trace ends as that of a dropped one.
 */
static void on_acknowledged_packet(dfp_scheduler *scheduler, dfp_event *event)
{
    dfp_network *network = dfp_network_of(scheduler);
    const dfp_node *node = &network->nodes[event->component];
    const dfp_packet *packet = (const dfp_packet *)event;

    if (!dfp_packet_is_acknowledged(&network->model, packet)) {
        on_packet(scheduler, event);
        return;
    }
    dfp_endpoint *endpoint = dfp_nic_addressee(network, node->queues, packet);
    const bool is_new = dfp_transport_accepts(endpoint->transport, packet);

    if (is_new && !packet->is_control) {
        dfp_nic_count_delivery(network, endpoint, packet);
        dfp_nic_count_unfilled(network, endpoint, payload_of(&network->model, packet));
    } else {
        dfp_nic_count_control(&network->stats, endpoint, packet);
        dfp_trace_end_packet(&network->trace, packet, DFP_DROPPED, packet->time_ps);
    }
    if (!network->spares_credits)
        dfp_nic_release(network, node, packet, packet->time_ps);
    dfp_transport_deliver(endpoint->transport, packet, is_new);
}

static void on_timeout(dfp_network *network, dfp_node *node, dfp_endpoint *endpoint, const dfp_packet *lost)
{
    (void)network, (void)node;
    dfp_transport_on_timeout(endpoint->transport, lost);
}

const dfp_nic_model dfp_nic_plain = {
    .element = {"nic", "plain", "Packets go one way, as fast as the host links allow, and the connections take turns."},
    .on_packet = on_packet,
    .on_credit = on_credit,
    .on_timer = on_timer,
    .on_transported_packet = on_transported_packet,
    .on_acknowledged_packet = on_acknowledged_packet,
    .try_inject = try_inject,
    .on_timeout = on_timeout,
};
