/* The Aries NIC: every packet is a request or the response to one. This file has its keys and its receiving side. */
#include "components/nic/aries/aries.h"

#include "components/network/codec.h"

#define FIELD(name) offsetof(dfp_aries_nic, name)

static const dfp_param params[] = {
    {"flit_size", DFP_SIZE, FIELD(flit_bytes), "6B", "Packets take whole flits of this size.", .min = "1B",
     .max = "1KiB"},
    {"request_header_flits", DFP_INTEGER, FIELD(request_flits), "3", "What a request takes besides its data.",
     .min = "1", .max = "64"},
    {"response_header_flits", DFP_INTEGER, FIELD(response_flits), "1", "What a response takes besides its data.",
     .min = "1", .max = "64"},
    {"cycle", DFP_TIME, FIELD(cycle_ps), "1.25ns",
     "The NIC sends, and receives, a packet's header in one cycle and its data in the following ones.", .min = "1ps",
     .max = "1ms"},
    {"cycle_size", DFP_SIZE, FIELD(cycle_bytes), "16B", "The data of one cycle.", .min = "1B", .max = "1KiB"},
    {"bare_packet_time", DFP_TIME, FIELD(bare_ps), "1.75ns", "What a packet without data takes in place of cycles.",
     .min = "1ps", .max = "1ms"},
    {"dma_bandwidth", DFP_RATE, FIELD(dma_bits_per_second), "unlimited",
     "The rate at which the NIC reads data from its node's memory, and that at which it writes. A packet holds the "
     "pipeline for that long, if its cycles take less.",
     .min = "1MB/s", .max = "1000Tb/s", .word = "unlimited"},
    {"outstanding_packets", DFP_INTEGER, FIELD(most_outstanding), "1024",
     "The most requests of one endpoint that await their response.", .min = "1", .max = "1000000"},
    {"fma_bandwidth", DFP_RATE, FIELD(engines[DFP_ARIES_FMA].bits_per_second), "7.25GB/s",
     "The rate of inline transfers, for all of an endpoint's ranks together.", .min = "1MB/s", .max = "1000Tb/s"},
    {"fma_gap", DFP_TIME, FIELD(engines[DFP_ARIES_FMA].gap_ps), "7.23ns",
     "The pause after each of them, which limits the rate of messages.", .max = "1s"},
    {"bte_bandwidth", DFP_RATE, FIELD(engines[DFP_ARIES_BTE].bits_per_second), "9.7GB/s",
     "The rate of the block-transfer engine, which moves the others.", .min = "1MB/s", .max = "1000Tb/s"},
    {"bte_gap", DFP_TIME, FIELD(engines[DFP_ARIES_BTE].gap_ps), "75ns", "Its pause after each transfer.", .max = "1s"},
    {0},
};

static uint32_t request_bytes(const dfp_model *model, int64_t payload_bytes)
{
    const dfp_aries_nic *config = model->nic.self;

    return dfp_aries_wire_bytes(config, config->request_flits, payload_bytes);
}

/* A packet takes a cycle for its header and more for its data, unless the node's memory needs longer for that data. */
static void tabulate_payloads(dfp_aries_nic *config)
{
    config->pipeline_ps[0] = config->bare_ps;
    for (int64_t bytes = 1; bytes <= UINT8_MAX; bytes++) {
        const int64_t cycles = 1 + (bytes + config->cycle_bytes - 1) / config->cycle_bytes;
        const int64_t dma_ps =
            config->dma_bits_per_second == DFP_UNSET ? 0 : dfp_serialisation_ps(bytes, config->dma_bits_per_second);

        config->data_flits[bytes] = (uint32_t)((bytes + config->flit_bytes - 1) / config->flit_bytes);
        config->pipeline_ps[bytes] = dfp_max(cycles * config->cycle_ps, dma_ps);
    }
}

static bool prepare(void *self, dfp_model *model, dfp_error *error)
{
    dfp_aries_nic *config = self;
    const int64_t payload_bytes = model->nic.payload_bytes;

    if (payload_bytes > UINT8_MAX)
        return DFP_REFUSE(error, "nic.packet_size", "the aries NIC's packets hold %dB at most", UINT8_MAX);
    if (model->nic.header_bytes)
        return DFP_REFUSE(error, "nic.header_size",
                          "the aries NIC has request_header_flits and response_header_flits in its place");
    if (config->response_flits > config->request_flits)
        return DFP_REFUSE(error, "nic.response_header_flits", "may not be more than request_header_flits");
    for (size_t i = 0; i < DFP_ARIES_ENGINES; i++)
        config->engines[i].full_packet_ps = dfp_serialisation_ps(payload_bytes, config->engines[i].bits_per_second);
    tabulate_payloads(config);
    model->packet_bytes = dfp_aries_wire_bytes(config, config->request_flits, payload_bytes);
    model->control_bytes = dfp_aries_wire_bytes(config, config->response_flits, 0);
    model->responses = true;
    model->transport->has_engines = true;
    model->transport->wire_bytes = request_bytes;
    model->nic.drain_bits_per_second = config->engines[DFP_ARIES_FMA].bits_per_second;
    model->nic.state_bytes = (sizeof(dfp_aries_endpoint) + 15) / 16 * 16;
    return true;
}

static dfp_aries_endpoint *state_of(const dfp_model *model, const dfp_node *node, uint32_t endpoint)
{
    return (dfp_aries_endpoint *)dfp_nic_state(model, node) +
           (endpoint - ((const dfp_nic *)node->queues)->endpoints[0].source.id);
}

static void count(dfp_network *network, dfp_endpoint *endpoint, const dfp_packet *packet)
{
    if (packet->is_control) {
        dfp_nic_count_control(&network->stats, endpoint, packet);
        return;
    }
    dfp_nic_count_delivery(network, endpoint, packet);
    if (packet->flags & DFP_PACKET_OF_JOB)
        dfp_nic_count_unfilled(network, endpoint, packet->payload);
}

static void queue_response(dfp_network *network, const dfp_node *node, dfp_aries_endpoint *state,
                           const dfp_packet *request)
{
    const bool reads = request->kind == DFP_KIND_GET;
    const uint32_t line = reads ? DFP_ARIES_READS : DFP_ARIES_ACKS;
    dfp_packet *queued = DFP_PUSH(state->unanswered[line]);

    *queued = *request;
    queued->time_ps = state->receiver_free_ps + (reads ? network->model.nic.read_latency_ps : 0);
    dfp_aries_note_unanswered(state, line);
    dfp_nic_wake_at(network, network->scheduler.unit, node, dfp_max(queued->time_ps, state->sender_free_ps));
}

DFP_COLD static void count_response(const dfp_model *model, dfp_aries_endpoint *state, const dfp_packet *packet)
{
    if (!(packet->flags & DFP_PACKET_RESPONSE) || !dfp_packet_has_mode(model, packet))
        return;
    state->counters.responses++;
    state->counters.latency_ps +=
        ((uint64_t)packet->time_ps - (packet->note >> DFP_NOTE_MODE_BITS)) & UINT64_MAX >> DFP_NOTE_MODE_BITS;
}

static const dfp_nic_counters *counters_of(const dfp_model *model, const dfp_node *node, uint32_t endpoint)
{
    return &state_of(model, node, endpoint)->counters;
}

/* Feedback travels as a response does, but answers no request. */
DFP_INLINE void receive(dfp_scheduler *scheduler, dfp_event *event, bool carries_traffic)
{
    dfp_network *network = dfp_network_of(scheduler);
    const dfp_model *model = &network->model;
    const dfp_aries_nic *config = model->nic.self;
    dfp_node *node = &network->nodes[event->component];
    dfp_nic *nic = node->queues;
    const dfp_packet *packet = (const dfp_packet *)event;
    const bool is_response = packet->flags & DFP_PACKET_RESPONSE;

    dfp_endpoint *endpoint = dfp_nic_addressee(network, nic, packet);

    count(network, endpoint, packet);
    dfp_aries_endpoint *state = state_of(model, node, packet->destination);

    /* The packet stays in its buffer until the pipeline has taken it, so a busy NIC holds the network back. */
    state->receiver_free_ps = dfp_max(state->receiver_free_ps, packet->time_ps) +
                              dfp_aries_pipeline_ps(config, dfp_aries_carried_bytes(packet));
    if (is_response || !dfp_aries_holds_credit(model, packet))
        dfp_nic_release(network, node, packet, state->receiver_free_ps);
    if (!is_response)
        queue_response(network, node, state, packet);
    else if (packet->kind != DFP_KIND_NOTICE && state->outstanding-- == config->most_outstanding)
        dfp_nic_wake_at(network, scheduler->unit, node, packet->time_ps);
    if (DFP_UNLIKELY(model->chooses_modes))
        count_response(model, state, packet);
    if ((carries_traffic || packet->flags & DFP_PACKET_OF_JOB) && !dfp_packet_is_bare(packet))
        dfp_transport_on_packet(endpoint->transport, packet, state->receiver_free_ps);
}

static void on_packet(dfp_scheduler *scheduler, dfp_event *event)
{
    receive(scheduler, event, false);
}

static void on_transported_packet(dfp_scheduler *scheduler, dfp_event *event)
{
    receive(scheduler, event, true);
}

static void on_credit(dfp_scheduler *scheduler, dfp_event *event)
{
    dfp_network *network = dfp_network_of(scheduler);
    dfp_node *node = &network->nodes[event->component];

    if (dfp_nic_take_credit(&network->model, node, event))
        dfp_nic_wake_at(network, scheduler->unit, node, event->time_ps);
}

static void on_timer(dfp_scheduler *scheduler, dfp_event *event)
{
    dfp_network *network = dfp_network_of(scheduler);
    dfp_node *node = &network->nodes[event->component];

    if (dfp_nic_take_timer(node, event))
        dfp_aries_try_inject(network, node, event->time_ps);
}

/* Open-loop packets are not retransmitted, and a lost ACK needs no second. Either only frees its request's place. */
static void on_timeout(dfp_network *network, dfp_node *node, dfp_endpoint *endpoint, const dfp_packet *lost)
{
    dfp_aries_endpoint *state = state_of(&network->model, node, endpoint->source.id);
    const bool is_response = lost->flags & DFP_PACKET_RESPONSE;

    if (lost->kind == DFP_KIND_ACK || !(lost->flags & DFP_PACKET_OF_JOB)) {
        state->outstanding -= lost->kind != DFP_KIND_NOTICE;
        if (lost->kind != DFP_KIND_ACK && network->model.transport->carries_traffic)
            dfp_transport_on_timeout(endpoint->transport, lost);
        return;
    }
    *DFP_PUSH(state->lost[is_response]) = *lost;
    dfp_aries_note_length(state, dfp_aries_lost_queue(is_response), state->lost[is_response].count);
}

static void visit_owed(const dfp_model *model, const dfp_node *node, dfp_owed_visitor visit, void *context)
{
    const dfp_aries_endpoint *states = dfp_nic_state(model, node);

    for (uint32_t i = 0; i < model->shape.endpoints_per_nic; i++)
        for (size_t line = 0; line < DFP_ARIES_ANSWERS; line++)
            for (size_t k = states[i].unanswered[line].first; k < states[i].unanswered[line].count; k++)
                if (dfp_aries_holds_credit(model, &states[i].unanswered[line].items[k]))
                    visit(context, node, &states[i].unanswered[line].items[k]);
}

static int64_t longest_pause_ps(const dfp_model *model)
{
    const dfp_aries_nic *config = model->nic.self;
    int64_t engine_ps = 0;

    for (size_t i = 0; i < DFP_ARIES_ENGINES; i++)
        engine_ps = dfp_max(engine_ps, config->engines[i].full_packet_ps + config->engines[i].gap_ps);
    return engine_ps + config->bare_ps + dfp_aries_pipeline_ps(config, model->nic.payload_bytes) +
           model->nic.read_latency_ps;
}

static void release(const dfp_model *model, dfp_node *node)
{
    dfp_aries_endpoint *states = dfp_nic_state(model, node);

    for (uint32_t i = 0; i < model->shape.endpoints_per_nic; i++) {
        for (size_t line = 0; line < DFP_ARIES_ANSWERS; line++)
            free(states[i].unanswered[line].items);
        for (size_t line = 0; line < DFP_COUNT(states[i].lost); line++)
            free(states[i].lost[line].items);
    }
}

void dfp_aries_code_packets(const dfp_network *network, dfp_aries_endpoint *state, dfp_codec *codec)
{
    for (uint32_t line = 0; line < DFP_ARIES_ANSWERS; line++) {
        dfp_code_packets(network, codec, &state->unanswered[line]);
        dfp_aries_note_unanswered(state, line);
    }
    for (size_t line = 0; line < DFP_COUNT(state->lost); line++) {
        dfp_code_packets(network, codec, &state->lost[line]);
        dfp_aries_note_length(state, dfp_aries_lost_queue(line), state->lost[line].count);
    }
}

static void code_counters(dfp_aries_endpoint *state, dfp_codec *codec)
{
    dfp_nic_code_counters(&state->counters, codec);
    DFP_CODE(codec, state->is_stalled);
    DFP_CODE_BELOW(codec, state->stalled_since_ps, DFP_NEVER);
}

static void code(const dfp_network *network, dfp_node *node, dfp_codec *codec)
{
    dfp_aries_endpoint *state = dfp_nic_state(&network->model, node);

    for (const dfp_aries_endpoint *end = state + network->model.shape.endpoints_per_nic; state < end; state++) {
        DFP_CODE(codec, state->sender_free_ps);
        DFP_CODE(codec, state->receiver_free_ps);
        DFP_CODE(codec, state->outstanding);
        DFP_CODE_BELOW(codec, state->turn, DFP_ARIES_QUEUES);
        for (uint32_t engine = 0; engine < DFP_ARIES_ENGINES; engine++)
            DFP_CODE(codec, state->engine_free_ps[engine]);
        dfp_aries_code_packets(network, state, codec);
        if (network->model.chooses_modes)
            code_counters(state, codec);
    }
}

const dfp_nic_model dfp_nic_aries = {
    .element = {"nic", "aries",
                "Cray's Aries: puts and gets in flits, a response to each request, and a limit on those outstanding.",
                params, sizeof(dfp_aries_nic)},
    .on_packet = on_packet,
    .on_credit = on_credit,
    .on_timer = on_timer,
    .on_transported_packet = on_transported_packet,
    .try_inject = dfp_aries_try_inject,
    .on_timeout = on_timeout,
    .prepare = prepare,
    .pulls = true,
    .visit_owed = visit_owed,
    .release = release,
    .longest_pause_ps = longest_pause_ps,
    .code = code,
    .counters = counters_of,
};
