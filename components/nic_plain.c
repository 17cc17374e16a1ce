/* The plain NIC: packets go one way, as fast as its links and their credits allow. */
#include "components/host.h"
#include "components/nic_steps.h"

static int64_t payload_of(const dfp_model *model, const dfp_packet *packet)
{
    return packet->kind == DFP_KIND_DATA ? packet->bytes - model->nic.header_bytes : 0;
}

/* The link is free now. Returns the packet's bytes. */
static uint32_t inject_for_host(dfp_network *network, dfp_node *node, uint32_t service, uint32_t port, uint32_t vc,
                                int64_t now_ps)
{
    const dfp_link_class *link_class = dfp_class_of(&network->model, &node->links[port]);
    dfp_nic *nic = node->queues;
    dfp_packet made, lost;
    const bool is_resent = dfp_outbox_take(nic->host, service, link_class, now_ps, &made);

    if (is_resent) {
        lost = made;
        made = dfp_nic_copy_of(&lost);
    }
    dfp_endpoint *endpoint = &nic->endpoints[made.source - nic->endpoints[0].source.id];
    dfp_packet *packet = dfp_port_send(network, node, port, vc, &made, made.bytes, now_ps, now_ps,
                                       dfp_link_class_ps(link_class, made.bytes));

    if (is_resent)
        dfp_nic_enrol_again(network, endpoint, packet, &lost, now_ps, payload_of(&network->model, &made));
    else
        dfp_nic_enrol_for_job(network, endpoint, packet, now_ps, payload_of(&network->model, &made));
    dfp_hosts_count_link(network, node, port, &made);
    return made.bytes;
}

/* Where the service classes of a NIC with ranks stand. The masks have a bit for each class. */
typedef struct {
    uint32_t ready, without_credit;
    int64_t wake_ps; /* When a link comes free for one of the others. */
    uint32_t ports[DFP_MAX_SERVICES], vcs[DFP_MAX_SERVICES];
} contest;

static void hold_contest(const dfp_model *model, const dfp_node *node, uint32_t wanting, int64_t now_ps, contest *found)
{
    found->ready = found->without_credit = 0;
    found->wake_ps = DFP_NEVER;
    for (; wanting; wanting &= wanting - 1) {
        uint32_t service = (uint32_t)__builtin_ctz(wanting);
        uint32_t vc_class = model->services ? model->services->items[service].injection_class : model->injection_class;
        uint32_t port = found->ports[service] = node->ports > 1 ? dfp_nic_best_port(model, node, vc_class, now_ps) : 0;
        uint32_t vc = found->vcs[service] = dfp_port_pick_vc(model, node, port, vc_class);

        if (!dfp_port_has_credit(model, node, port, vc, model->packet_bytes))
            found->without_credit |= 1U << service;
        else if (node->links[port].free_ps > now_ps)
            found->wake_ps = dfp_min(found->wake_ps, node->links[port].free_ps);
        else
            found->ready |= 1U << service;
    }
}

/* `due` is the endpoint whose open-loop packet is due, or NULL. */
static void inject_winner(dfp_network *network, dfp_node *node, const contest *found, dfp_endpoint *due, int64_t now_ps)
{
    const dfp_services *services = network->model.services;
    dfp_host *host = ((dfp_nic *)node->queues)->host;
    uint32_t service = services ? dfp_services_pick(services, &host->turns, found->ready) : 0;
    uint32_t port = found->ports[service], vc = found->vcs[service], bytes = network->model.packet_bytes;

    /* In the first class, messages and open-loop traffic take turns. */
    if (service || !due || (host->ready_services & 1 && (host->had_the_turn = !host->had_the_turn)))
        bytes = inject_for_host(network, node, service, port, vc, now_ps);
    else
        dfp_nic_inject(network, node, due, port, vc, now_ps);
    if (services)
        dfp_services_charge(services, &host->turns, service, bytes);
}

/* A NIC with ranks commits nothing ahead, or a long message would hold up every later one. */
DFP_COLD static void pump_with_ranks(dfp_network *network, dfp_node *node, int64_t now_ps)
{
    const dfp_model *model = &network->model;
    dfp_nic *nic = node->queues;
    contest found = {0};

    for (;;) {
        dfp_endpoint *endpoint = dfp_nic_longest_due(model, nic);
        const bool is_due = endpoint->source.due_ps <= now_ps;

        hold_contest(model, node, nic->host->ready_services | is_due, now_ps, &found);
        if (!found.ready) {
            if (found.without_credit)
                dfp_nic_set_stalled(model, node, true, now_ps);
            dfp_nic_wake_at(network, network->scheduler.unit, node,
                            is_due ? found.wake_ps : dfp_min(found.wake_ps, endpoint->source.due_ps));
            return;
        }
        inject_winner(network, node, &found, is_due ? endpoint : NULL, now_ps);
    }
}

void dfp_nic_pump(dfp_network *network, dfp_node *node, int64_t now_ps)
{
    const dfp_model *model = &network->model;
    dfp_nic *nic = node->queues;
    int64_t wake_ps = 0;

    if (DFP_UNLIKELY(node->waiting_ports))
        dfp_nic_set_stalled(model, node, false, now_ps);
    if (DFP_UNLIKELY(nic->host)) {
        pump_with_ranks(network, node, now_ps);
        return;
    }
    for (;;) {
        dfp_endpoint *endpoint = dfp_nic_longest_due(model, nic);

        wake_ps = endpoint->source.due_ps;
        if (wake_ps > now_ps)
            break;
        uint32_t port =
            DFP_UNLIKELY(node->ports > 1) ? dfp_nic_best_port(model, node, model->injection_class, now_ps) : 0;
        uint32_t vc = dfp_port_pick_vc(model, node, port, model->injection_class);
        if (DFP_UNLIKELY(!dfp_port_has_credit(model, node, port, vc, model->packet_bytes))) {
            dfp_nic_set_stalled(model, node, true, now_ps);
            return;
        }
        wake_ps = node->links[port].free_ps - model->horizon_ps;
        if (DFP_UNLIKELY(wake_ps > now_ps))
            break;
        dfp_nic_inject(network, node, endpoint, port, vc, now_ps);
    }
    dfp_nic_wake_at(network, network->scheduler.unit, node, wake_ps);
}

void dfp_nic_on_timer(dfp_scheduler *scheduler, dfp_event *event)
{
    dfp_network *network = dfp_network_of(scheduler);
    dfp_node *node = &network->nodes[event->component];

    if (dfp_nic_take_timer(node, event))
        dfp_nic_pump(network, node, event->time_ps);
}

void dfp_nic_on_credit(dfp_scheduler *scheduler, dfp_event *event)
{
    dfp_network *network = dfp_network_of(scheduler);
    dfp_node *node = &network->nodes[event->component];

    if (DFP_LIKELY(!dfp_nic_take_credit(&network->model, node, event)))
        return;
    /* Credits of one time come in any order, which shows if their sizes differ or there are several ports to choose
     * from. So then all are taken in first. */
    if (((const dfp_nic *)node->queues)->host || node->ports > 1)
        dfp_nic_wake_at(network, scheduler->unit, node, event->time_ps);
    else
        dfp_nic_pump(network, node, event->time_ps);
}

static void take_for_host(dfp_network *network, const dfp_node *node, dfp_endpoint *endpoint, const dfp_packet *packet)
{
    if (packet->is_control) {
        dfp_nic_count_control(&network->stats, endpoint, packet);
    } else {
        dfp_nic_count_delivery(network, endpoint, packet);
        dfp_nic_count_unfilled(network, endpoint, payload_of(&network->model, packet));
    }
    dfp_nic_release(network, node, packet, packet->time_ps);
    dfp_hosts_on_packet(((dfp_nic *)node->queues)->host, packet);
}

void dfp_nic_on_packet(dfp_scheduler *scheduler, dfp_event *event)
{
    dfp_network *network = dfp_network_of(scheduler);
    dfp_node *node = &network->nodes[event->component];
    dfp_nic *nic = node->queues;
    const dfp_packet *packet = (const dfp_packet *)event;
    dfp_endpoint *endpoint = dfp_nic_addressee(&network->model, nic, packet);

    if (DFP_UNLIKELY(packet->flags & DFP_PACKET_OF_JOB)) {
        take_for_host(network, node, endpoint, packet);
        return;
    }
    dfp_nic_count_delivery(network, endpoint, packet);
    dfp_nic_release(network, node, packet, packet->time_ps);
}

static void on_timeout(dfp_network *network, dfp_node *node, const dfp_packet *lost)
{
    (void)network;
    dfp_outbox_add_lost(((dfp_nic *)node->queues)->host, lost);
}

const dfp_nic_model dfp_nic_plain = {
    .element = {"nic", "plain", "Packets go one way, as fast as the host links allow, and the peers take turns."},
    .on_packet = dfp_nic_on_packet,
    .on_credit = dfp_nic_on_credit,
    .on_timer = dfp_nic_on_timer,
    .pump = dfp_nic_pump,
    .on_timeout = on_timeout,
};
