/* How Aries NICs that share some ports make their packets. Each sends one at a time, and its queues take turns. */
#include "components/nic/aries/aries.h"

#include <limits.h>

_Static_assert(DFP_ARIES_QUEUES <= CHAR_BIT, "a set of queues fits a byte");

_Static_assert(DFP_ARIES_FIRST_ENGINE + DFP_QUEUE_TRAFFIC == DFP_ARIES_OPEN_LOOP,
               "the transport's first queues keep their order");

enum {
    NEW_REQUESTS = (1U << DFP_ARIES_LOST_REQUESTS) - (1U << DFP_ARIES_FIRST_ENGINE),
    RESPONSES = ((1U << DFP_ARIES_FIRST_ENGINE) - 1) | 1U << DFP_ARIES_FEEDBACK,
};

/* One NIC of the node, at the present. */
typedef struct {
    dfp_network *network;
    dfp_node *node;
    const dfp_aries_nic *config;
    dfp_endpoint *endpoint;
    dfp_aries_endpoint *state;
    int64_t now_ps;
    uint32_t direct_traffic; /* The bit of the open-loop queue, unless that traffic passes through the transport. */
} sender;

/* The way out for requests or for responses. */
typedef struct {
    bool known, has_credit;
    uint8_t traffic_class;
    uint32_t port, vc;
    int64_t open_ps;
} output;

DFP_INLINE void find_output(const sender *from, uint32_t vc_class, bool is_ordered, output *found)
{
    const dfp_model *model = &from->network->model;
    const dfp_node *node = from->node;

    found->known = true;
    if (is_ordered) {
        found->port = dfp_nic_ordered_port(model, node, from->endpoint->source.id, vc_class, from->now_ps);
        found->vc = dfp_port_ordered_vc(model, vc_class, from->endpoint->source.id);
    } else {
        found->port = dfp_nic_best_port(model, node, vc_class, from->now_ps);
        found->vc = dfp_port_pick_vc(model, node, found->port, vc_class);
    }
    found->has_credit = dfp_port_has_credit(model, node, found->port, found->vc, model->packet_bytes);
    /* A port holds one packet besides the one that it is sending. */
    found->open_ps = node->links[found->port].free_ps - dfp_class_of(model, &node->links[found->port])->full_packet_ps;
}

/* A bit for each queue that has a next packet, or will have with no more than time. */
static uint32_t live_queues(const sender *from)
{
    const uint32_t queues = from->state->non_empty | from->direct_traffic;

    return from->state->outstanding < from->config->most_outstanding ? queues : queues & ~(uint32_t)NEW_REQUESTS;
}

/* When such a queue has its next packet. */
static int64_t next_packet_ps(const sender *from, uint32_t queue)
{
    if (queue == DFP_ARIES_OPEN_LOOP)
        return from->direct_traffic ? from->endpoint->source.due_ps : 0;
    if (queue < DFP_ARIES_LOST_RESPONSES)
        return DFP_FRONT(from->state->unanswered[queue])->time_ps;
    if (queue == DFP_ARIES_LOST_RESPONSES || queue >= DFP_ARIES_LOST_REQUESTS)
        return 0;
    return from->state->engine_free_ps[queue - DFP_ARIES_FIRST_ENGINE];
}

/* `lost` is the packet of which this one is a copy, or NULL. */
DFP_INLINE void commit(const sender *from, const output *out, const dfp_packet *made, const dfp_packet *lost)
{
    dfp_nic_send(from->network, from->node, out->port, out->vc, made, lost, made->payload, from->now_ps);
    from->state->sender_free_ps = from->now_ps + dfp_aries_pipeline_ps(from->config, dfp_aries_carried_bytes(made));
}

DFP_INLINE void respond(const sender *from, const output *out, uint32_t line)
{
    const dfp_packet *request = DFP_FRONT(from->state->unanswered[line]);
    dfp_packet made = {
        .source = request->destination,
        .destination = request->source,
        .flags = DFP_PACKET_RESPONSE | (request->flags & DFP_PACKET_OF_JOB),
        .note = dfp_packet_inherited_note(&from->network->model, request),
        .message = request->message,
        .job = request->job,
        .kind = line == DFP_ARIES_READS ? DFP_KIND_GOT : DFP_KIND_ACK,
        .is_control = line != DFP_ARIES_READS,
        .is_background = request->is_background,
        .fills_window = request->fills_window,
        .payload = line == DFP_ARIES_READS ? request->payload : 0,
    };

    made.bytes = dfp_aries_wire_bytes(from->config, from->config->response_flits, made.payload);
    commit(from, out, &made, NULL);
    if (dfp_aries_holds_credit(&from->network->model, request))
        dfp_nic_release(from->network, from->node, request, from->now_ps);
    DFP_DROP_FRONT(from->state->unanswered[line]);
    dfp_aries_note_unanswered(from->state, line);
}

/* An engine takes its time over each packet, and pauses after each transfer. */
static void occupy_engine(const sender *from, uint32_t engine, const dfp_outgoing *made)
{
    const int64_t packet_ps =
        made->payload_bytes == from->network->model.nic.payload_bytes
            ? from->config->engines[engine].full_packet_ps
            : dfp_serialisation_ps(made->payload_bytes, from->config->engines[engine].bits_per_second);

    from->state->engine_free_ps[engine] =
        from->now_ps + packet_ps + (made->ended || !made->payload_bytes ? from->config->engines[engine].gap_ps : 0);
}

/* A request has come from an engine, and ends any stall. Its response will bring back the time. */
DFP_COLD static void count_request(dfp_aries_endpoint *state, const dfp_model *model, dfp_packet *request, uint32_t vc,
                                   int64_t now_ps)
{
    request->vc = (uint8_t)vc;
    if (dfp_packet_has_mode(model, request)) {
        request->note |= (uint64_t)now_ps << DFP_NOTE_MODE_BITS;
        state->counters.flits += (uint64_t)dfp_nic_request_flits(dfp_aries_carried_bytes(request));
        state->counters.stalled_ps += state->is_stalled ? (uint64_t)(now_ps - state->stalled_since_ps) : 0;
    }
    state->is_stalled = false;
}

static void note_stall(const sender *from, uint32_t queue)
{
    if (queue - DFP_ARIES_FIRST_ENGINE >= DFP_ARIES_ENGINES || from->state->is_stalled)
        return;
    from->state->is_stalled = true;
    from->state->stalled_since_ps = from->now_ps;
}

static void send_for_transport(const sender *from, const output *out, uint32_t queue)
{
    dfp_transport *transport = from->endpoint->transport;
    dfp_outgoing made;

    dfp_transport_take(transport, dfp_engine_queue(out->traffic_class, queue), from->now_ps, &made);
    if (queue == DFP_QUEUE_FEEDBACK) {
        made.packet.flags |= DFP_PACKET_RESPONSE;
        made.packet.bytes = dfp_aries_wire_bytes(from->config, from->config->response_flits, 0);
    } else {
        made.packet.payload = (uint8_t)made.payload_bytes;
    }
    /* Congestion control has counted it by the data that it asks for. */
    if (made.packet.kind == DFP_KIND_GET)
        made.packet.bytes = dfp_aries_wire_bytes(from->config, from->config->request_flits, 0);
    if (DFP_UNLIKELY(from->network->model.chooses_modes) && queue < DFP_ARIES_ENGINES)
        count_request(from->state, &from->network->model, &made.packet, out->vc, from->now_ps);
    commit(from, out, &made.packet, NULL);
    if (from->network->model.qos)
        dfp_qos_charge(from->network->model.qos, &transport->arbiter, out->traffic_class, made.packet.bytes);
    if (queue < DFP_ARIES_ENGINES)
        occupy_engine(from, queue, &made);
    if (made.ended)
        dfp_transport_end(transport, made.ended, from->now_ps, from->node->links[out->port].free_ps);
}

static uint32_t transport_queue(uint32_t queue)
{
    return queue == DFP_ARIES_FEEDBACK ? DFP_QUEUE_FEEDBACK : queue - DFP_ARIES_FIRST_ENGINE;
}

static void resend(const sender *from, const output *out, bool response)
{
    const dfp_packet *lost = DFP_FRONT(from->state->lost[response]);
    const dfp_packet copy = dfp_nic_copy_of(&from->network->model, lost);

    commit(from, out, &copy, lost);
    DFP_DROP_FRONT(from->state->lost[response]);
    dfp_aries_note_length(from->state, dfp_aries_lost_queue(response), from->state->lost[response].count);
}

DFP_INLINE void send_from(const sender *from, const output *out, uint32_t queue)
{
    const int64_t payload_bytes = from->network->model.nic.payload_bytes;

    from->state->turn = queue + 1 < DFP_ARIES_QUEUES ? queue + 1 : 0;
    from->state->outstanding += queue >= DFP_ARIES_FIRST_ENGINE && queue <= DFP_ARIES_OPEN_LOOP;
    if (queue == DFP_ARIES_LOST_RESPONSES || queue == DFP_ARIES_LOST_REQUESTS) {
        resend(from, out, queue == DFP_ARIES_LOST_RESPONSES);
    } else if (queue < DFP_ARIES_FIRST_ENGINE) {
        respond(from, out, queue);
    } else if (!(from->direct_traffic >> queue & 1)) {
        send_for_transport(from, out, transport_queue(queue));
    } else {
        dfp_nic_inject(from->network, from->node, from->endpoint, out->port, out->vc, from->now_ps)->payload =
            (uint8_t)payload_bytes;
        from->state->sender_free_ps = from->now_ps + dfp_aries_pipeline_ps(from->config, payload_bytes);
    }
}

/* What keeps the node's NICs from sending more. */
typedef struct {
    output outputs[2]; /* For requests, and for responses. */
    int64_t wake_ps;
    bool lacks_credit;
} obstacles;

static uint32_t vc_class_of(const dfp_model *model, uint32_t traffic_class, uint32_t queue)
{
    const dfp_traffic_class *own = model->qos ? &model->qos->items[traffic_class] : NULL;
    const uint32_t response_class = (own ? &own->model : model)->needs.response_class;

    if (RESPONSES >> queue & 1 && response_class)
        return (own ? own->first_vc_class : 0) + response_class;
    return dfp_injection_class(model, traffic_class);
}

/* A packet that its routing keeps in order would lose that among several ports or VCs. */
static output output_for_job(const sender *from, uint32_t queue, uint32_t traffic_class, uint16_t index)
{
    const dfp_model *model = &from->network->model;
    const dfp_job *job = index == DFP_NO_JOB ? NULL : &model->jobs[index];
    const bool may_pass = queue == DFP_ARIES_LOST_RESPONSES || queue == DFP_ARIES_FEEDBACK;
    output found = {.traffic_class = (uint8_t)traffic_class};

    find_output(from, vc_class_of(model, traffic_class, queue),
                !may_pass && dfp_class_keeps_order(model, traffic_class, job), &found);
    return found;
}

/* A response, or a lost packet's copy, keeps to the class of that earlier packet. */
static output output_like(const sender *from, uint32_t queue, const dfp_packet *earlier)
{
    return output_for_job(from, queue, dfp_class_of_packet(&from->network->model, earlier), dfp_job_of_packet(earlier));
}

/* An engine serves the traffic class that the arbiter picks among those with credit. */
static output output_for_transport(const sender *from, uint32_t queue)
{
    const dfp_model *model = &from->network->model;
    const dfp_transport *transport = from->endpoint->transport;
    output outputs[DFP_MAX_TRAFFIC_CLASSES];
    uint32_t with_credit = 0;

    for (uint32_t i = 0; i < dfp_traffic_class_count(model); i++) {
        const uint32_t index = dfp_engine_queue(i, transport_queue(queue));

        if (transport->ready >> index & 1) {
            outputs[i] = output_for_job(from, queue, i, dfp_transport_next_job(transport, index));
            with_credit |= (uint32_t)outputs[i].has_credit << i;
        }
    }
    if (!with_credit)
        return (output){.has_credit = false};
    return outputs[model->qos ? dfp_qos_pick(model->qos, &transport->arbiter, with_credit) : 0];
}

/* With traffic classes or ordered packets, the output depends on the queue's next packet. */
DFP_COLD static output output_for_packet(const sender *from, uint32_t queue)
{
    if (queue < DFP_ARIES_LOST_RESPONSES)
        return output_like(from, queue, DFP_FRONT(from->state->unanswered[queue]));
    if (queue == DFP_ARIES_LOST_RESPONSES || queue == DFP_ARIES_LOST_REQUESTS)
        return output_like(from, queue, DFP_FRONT(from->state->lost[queue == DFP_ARIES_LOST_RESPONSES]));
    return from->direct_traffic >> queue & 1 || !from->endpoint->transport ? output_for_job(from, queue, 0, DFP_NO_JOB)
                                                                           : output_for_transport(from, queue);
}

/* A set of queues in the order in which they are asked. Those before the turn move up a byte, and so come last. */
static uint32_t line_up(const sender *from, uint32_t queues)
{
    const uint32_t before_turn = queues & ((1U << from->state->turn) - 1);

    return (queues - before_turn) | before_turn << CHAR_BIT;
}

static uint32_t first_in(uint32_t line)
{
    return (uint32_t)__builtin_ctz(line) % CHAR_BIT;
}

/* Without traffic classes. */
static uint32_t plain_vc_class(const dfp_model *model, uint32_t queue)
{
    return RESPONSES >> queue & 1 && model->needs.response_class ? model->needs.response_class : model->injection_class;
}

static bool is_open(const sender *from, const output *out)
{
    return out->has_credit && out->open_ps <= from->now_ps;
}

/* The queue whose packet can go now, by `taken`; or DFP_ARIES_QUEUES. */
static uint32_t ready_queue(const sender *from, obstacles *found, output *taken)
{
    for (uint32_t line = line_up(from, live_queues(from)); line; line &= line - 1) {
        const uint32_t queue = first_in(line);
        const int64_t ready_ps = dfp_max(next_packet_ps(from, queue), from->state->sender_free_ps);
        output *out = &found->outputs[RESPONSES >> queue & 1];

        if (ready_ps > from->now_ps) {
            found->wake_ps = dfp_min(found->wake_ps, ready_ps);
            continue;
        }
        if (DFP_UNLIKELY(from->network->model.needs.keeps_order | (from->network->model.qos != NULL))) {
            const sender copy = *from; /* So that the loop's own can stay in registers. */

            *(out = taken) = output_for_packet(&copy, queue);
        } else if (!out->known) {
            find_output(from, plain_vc_class(&from->network->model, queue), false, out);
        }
        if (is_open(from, out)) {
            *taken = *out;
            return queue;
        }
        if (DFP_UNLIKELY(from->network->model.chooses_modes))
            note_stall(from, queue);
        /* A port that is free sooner may get credit meanwhile, but one that opens is enough to go on. */
        if (out->has_credit)
            found->wake_ps = dfp_min(found->wake_ps, out->open_ps);
        else
            found->lacks_credit = true;
    }
    return DFP_ARIES_QUEUES;
}

/* Lets the node's transports take the open-loop packets that are due, and notes which of their queues have any. Returns
 * when the next falls due. */
static int64_t consult_transports(const sender *first)
{
    int64_t wake_ps = DFP_NEVER;

    for (uint32_t i = 0; i < first->network->model.shape.endpoints_per_nic; i++) {
        dfp_transport *transport = first->endpoint[i].transport;
        uint32_t *non_empty = &first->state[i].non_empty;

        if (!first->direct_traffic)
            wake_ps = dfp_min(wake_ps, dfp_nic_submit_traffic(first->network, &first->endpoint[i], 1, first->now_ps));
        transport->has_new_work = false;
        uint32_t ready = transport->ready | transport->ready >> 4 * DFP_ENGINE_QUEUES; /* Of all classes together. */

        ready |= ready >> 2 * DFP_ENGINE_QUEUES;
        ready |= ready >> DFP_ENGINE_QUEUES;
        *non_empty = (*non_empty & ~(NEW_REQUESTS | 1U << DFP_ARIES_FEEDBACK)) |
                     (ready << DFP_ARIES_FIRST_ENGINE & NEW_REQUESTS) |
                     (ready >> DFP_QUEUE_FEEDBACK & 1) << DFP_ARIES_FEEDBACK;
    }
    return wake_ps;
}

/* Sends one packet if any can go: that of the NIC that has been idle for longest. `first` is the node's first. */
static bool send_one(const sender *first, obstacles *found)
{
    const dfp_aries_endpoint *end = first->state + first->network->model.shape.endpoints_per_nic;
    sender chosen = *first;
    output its_output = {0}, out = {0};
    uint32_t its_queue = DFP_ARIES_QUEUES;
    int64_t idle_since_ps = INT64_MAX;

    *found = (obstacles){.wake_ps = first->endpoint->transport ? consult_transports(first) : DFP_NEVER};
    for (sender from = *first; from.state < end; from.state++, from.endpoint++) {
        const uint32_t queue = ready_queue(&from, found, &out);

        if (queue < DFP_ARIES_QUEUES && from.state->sender_free_ps < idle_since_ps) {
            idle_since_ps = from.state->sender_free_ps;
            chosen.state = from.state;
            chosen.endpoint = from.endpoint;
            its_queue = queue;
            its_output = out;
        }
    }
    if (its_queue == DFP_ARIES_QUEUES)
        return false;
    send_from(&chosen, &its_output, its_queue);
    return true;
}

DFP_INLINE sender first_sender(dfp_network *network, dfp_node *node, int64_t now_ps, bool has_direct_traffic)
{
    return (sender){network,
                    node,
                    network->model.nic.self,
                    ((dfp_nic *)node->queues)->endpoints,
                    dfp_nic_state(&network->model, node),
                    now_ps,
                    (uint32_t)has_direct_traffic << DFP_ARIES_OPEN_LOOP};
}

DFP_COLD static void send_all(dfp_network *network, dfp_node *node, int64_t now_ps)
{
    const sender first = first_sender(network, node, now_ps, !network->model.transport->carries_traffic);
    obstacles found;

    if (node->waiting_ports)
        dfp_nic_set_stalled(network, node, false, now_ps);
    while (send_one(&first, &found)) {
    }
    if (found.lacks_credit)
        dfp_nic_set_stalled(network, node, true, now_ps);
    dfp_nic_wake_at(network, network->scheduler.unit, node, found.wake_ps);
}

/* When a NIC that has only ACKs and open-loop requests to send next has each. */
static int64_t next_ack_ps(const sender *from)
{
    return (int64_t)dfp_select(from->state->non_empty, (uint64_t)from->state->first_ack_ps, DFP_NEVER);
}

static int64_t next_request_ps(const sender *from)
{
    return from->state->outstanding < from->config->most_outstanding ? from->endpoint->source.due_ps : DFP_NEVER;
}

DFP_INLINE int64_t next_ready_ps(const sender *from)
{
    return dfp_max(dfp_min(next_ack_ps(from), next_request_ps(from)), from->state->sender_free_ps);
}

DFP_INLINE bool send_if_open(const sender *from, uint32_t queue)
{
    output out = {0};

    find_output(from, plain_vc_class(&from->network->model, queue), false, &out);
    if (!is_open(from, &out))
        return false;
    send_from(from, &out, queue);
    return true;
}

/* Under open-loop traffic, a node mostly wakes for one NIC's packet, and finds a port open. This does what send_all
 * would do then. In any other case it does nothing, and returns false. */
DFP_INLINE bool send_lone_packet(dfp_network *network, dfp_node *node, int64_t now_ps)
{
    const sender first = first_sender(network, node, now_ps, true);
    sender from = first;
    uint32_t non_empty = 0, ready_count = 0, ready_index = 0;
    int64_t others_ps = DFP_NEVER;

    for (uint32_t i = 0; i < network->model.shape.endpoints_per_nic; i++, from.state++, from.endpoint++) {
        const int64_t ready_ps = next_ready_ps(&from), if_ready = -(int64_t)(ready_ps <= now_ps); /* A mask. */

        non_empty |= from.state->non_empty;
        ready_count -= (uint32_t)if_ready;
        ready_index |= i & (uint32_t)if_ready;
        others_ps = dfp_min(others_ps, ready_ps | (DFP_NEVER & if_ready));
    }
    if (ready_count != 1 || non_empty & ~(1U << DFP_ARIES_ACKS))
        return false;
    from.state = first.state + ready_index;
    from.endpoint = first.endpoint + ready_index;
    const uint32_t due = (uint32_t)(next_ack_ps(&from) <= now_ps) << DFP_ARIES_ACKS |
                         (uint32_t)(next_request_ps(&from) <= now_ps) << DFP_ARIES_OPEN_LOOP;

    if (!(first_in(line_up(&from, due)) == DFP_ARIES_ACKS ? send_if_open(&from, DFP_ARIES_ACKS)
                                                          : send_if_open(&from, DFP_ARIES_OPEN_LOOP)))
        return false;
    dfp_nic_wake_at(network, network->scheduler.unit, node, dfp_min(others_ps, next_ready_ps(&from)));
    return true;
}

/* A run that watches packets takes the general steps, so comparing it with one that does not compares the two ways. */
void dfp_aries_try_inject(dfp_network *network, dfp_node *node, int64_t now_ps)
{
    const dfp_model *model = &network->model;

    if (((dfp_nic *)node->queues)->endpoints->transport || node->waiting_ports || model->qos ||
        model->needs.keeps_order || model->recording.watches_packets || !send_lone_packet(network, node, now_ps))
        send_all(network, node, now_ps);
}
