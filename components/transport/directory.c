#include "components/transport/directory.h"

#include "components/transport/connection.h"

/* What waits for one answer, in order. */
typedef struct {
    DFP_ARRAY(dfp_control_packet) handshakes;
    DFP_ARRAY(dfp_held_transfer) transfers;
} lookup;

typedef union {
    struct {
        dfp_sequenced_event head;
        uint32_t endpoint, peer;
    };
    char bytes[DFP_LONGEST_EVENT_BYTES];
} answer;

struct dfp_directory {
    dfp_submitter *submit; /* The transport's own. */
    lookup answered;       /* Stays empty, and stands for every lookup that is over. */
    size_t counter;
    uint16_t answer_slot;
    dfp_map lookups[]; /* For each unit: by endpoint and peer. */
};

static const dfp_counter counters[] = {
    {"lookups", "lookups", "How often an endpoint asked the directory for a peer's address."},
    {0},
};

/* The lookup for which a connection must wait, begun if need be; or NULL if the peer is known. */
static lookup *look_up(dfp_transport *transport, dfp_connection_id id, int64_t now_ps)
{
    dfp_network *network = transport->network;
    dfp_directory *directory = network->transports->directory;
    dfp_map *lookups = &directory->lookups[network->scheduler.unit];
    const dfp_map_key key = {id.source, id.destination};
    lookup *found = dfp_map_get(lookups, key);

    if (found)
        return found == &directory->answered ? NULL : found;
    answer reply = {.bytes = {0}};

    reply.head = (dfp_sequenced_event){
        {now_ps + network->model.transport->lookup_ps, transport->node->component, directory->answer_slot},
        (uint64_t)transport->endpoint << 32 | transport->timers++};
    reply.endpoint = id.source;
    reply.peer = id.destination;
    dfp_post_sequenced(&network->scheduler, network->scheduler.unit, &reply.head);
    dfp_epoch_count(&network->stats.epoch, directory->counter, 1);
    dfp_map_put(lookups, key, found = DFP_NEW(lookup, 1));
    return found;
}

static void submit(dfp_transport *transport, const dfp_transfer *transfer, uint64_t line, int64_t now_ps)
{
    lookup *awaited = look_up(transport, transfer->id, now_ps);

    if (awaited)
        *DFP_PUSH(awaited->transfers) = (dfp_held_transfer){*transfer, line};
    else
        transport->network->transports->directory->submit(transport, transfer, line, now_ps);
}

void dfp_directory_send_handshake(dfp_transport *transport, dfp_control_packet handshake, int64_t now_ps)
{
    lookup *awaited = look_up(transport, handshake.id, now_ps);

    if (awaited)
        *DFP_PUSH(awaited->handshakes) = handshake;
    else
        dfp_transport_send_control(transport, handshake);
}

static void end_lookup(const dfp_directory *directory, lookup *one)
{
    if (!one || one == &directory->answered)
        return;
    free(one->handshakes.items);
    free(one->transfers.items);
    free(one);
}

static void on_answer(dfp_scheduler *scheduler, dfp_event *event)
{
    const answer *reply = (const answer *)event;
    const dfp_network *network = dfp_network_of(scheduler);
    dfp_directory *directory = network->transports->directory;
    dfp_transport *transport = dfp_transport_at(network, scheduler->unit, reply->endpoint);
    const dfp_map_key key = {reply->endpoint, reply->peer};
    lookup *over = dfp_map_get(&directory->lookups[scheduler->unit], key);

    dfp_map_put(&directory->lookups[scheduler->unit], key, &directory->answered);
    for (size_t i = 0; i < over->handshakes.count; i++)
        dfp_transport_send_control(transport, over->handshakes.items[i]);
    for (size_t i = 0; i < over->transfers.count; i++)
        directory->submit(transport, &over->transfers.items[i].transfer, over->transfers.items[i].line, event->time_ps);
    end_lookup(directory, over);
    dfp_transport_flush(transport, event->time_ps);
}

static void code_answer(const dfp_network *network, uint32_t unit, dfp_codec *codec, dfp_event *event)
{
    answer *reply = (answer *)event;

    DFP_CODE(codec, reply->head.sequence);
    DFP_CODE(codec, reply->endpoint);
    DFP_CODE(codec, reply->peer);
    dfp_code_check(codec, dfp_transport_at(network, unit, reply->endpoint) &&
                              dfp_map_get(&network->transports->directory->lookups[unit],
                                          (dfp_map_key){reply->endpoint, reply->peer}));
}

static const dfp_event_type answer_event = {13,
                                            DFP_ORDER_TIMERS,
                                            DFP_AT_NICS,
                                            .is_sequenced = true,
                                            .slots = dfp_one_slot,
                                            .handler = on_answer,
                                            .code = code_answer};

static bool is_between(dfp_connection_id id, dfp_map_key pair)
{
    return id.source == pair.high && id.destination == pair.low;
}

static void code_waiting(const dfp_transport *transport, uint32_t unit, dfp_codec *codec, dfp_map_entry entry)
{
    lookup *one = entry.value;

    DFP_CODE_LENGTH(codec, one->handshakes);
    for (size_t i = 0; i < one->handshakes.count && !codec->failed; i++) {
        dfp_code_control_packet(&transport->network->model, codec, &one->handshakes.items[i]);
        dfp_code_check(codec, is_between(one->handshakes.items[i].id, entry.key));
    }
    DFP_CODE_LENGTH(codec, one->transfers);
    for (size_t i = 0; i < one->transfers.count && !codec->failed; i++) {
        dfp_held_transfer *held = &one->transfers.items[i];

        DFP_CODE(codec, held->line);
        dfp_code_check(codec, dfp_code_transfer(transport, unit, codec, &held->transfer) &&
                                  is_between(held->transfer.id, entry.key));
    }
}

/* `entry` is empty when restoring. */
static void code_lookup(const dfp_network *network, uint32_t unit, dfp_codec *codec, dfp_map_entry entry)
{
    dfp_directory *directory = network->transports->directory;
    bool is_answered = entry.value == &directory->answered;

    DFP_CODE_BELOW(codec, entry.key.high, network->model.shape.endpoints);
    DFP_CODE_BELOW(codec, entry.key.low, network->model.shape.endpoints);
    DFP_CODE(codec, is_answered);
    const dfp_transport *transport = dfp_transport_at(network, unit, (uint32_t)entry.key.high);

    if (!entry.value) {
        if (!dfp_code_check(codec, (is_answered || transport) && !dfp_map_get(&directory->lookups[unit], entry.key)))
            return;
        entry.value = is_answered ? &directory->answered : DFP_NEW(lookup, 1);
        dfp_map_put(&directory->lookups[unit], entry.key, entry.value);
    }
    if (!is_answered && transport)
        code_waiting(transport, unit, codec, entry);
}

static void code_unit(dfp_network *network, uint32_t unit, dfp_codec *codec)
{
    const dfp_map *lookups = &network->transports->directory->lookups[unit];
    dfp_map_entry *sorted = dfp_map_sorted(lookups);

    for (size_t i = 0, count = dfp_code_count(codec, lookups->count); i < count && !codec->failed; i++)
        code_lookup(network, unit, codec, codec->restores ? (dfp_map_entry){0} : sorted[i]);
    free(sorted);
}

static bool is_used(const dfp_model *model)
{
    return model->transport->lookup_ps && dfp_transport_component.is_used(model);
}

static void open_directory(dfp_network *network, size_t first_counter)
{
    dfp_transports *all = network->transports;

    all->directory = dfp_alloc(1, sizeof(dfp_directory) + network->unit_count * sizeof(dfp_map));
    all->directory->submit = all->submit;
    all->directory->counter = first_counter;
    all->directory->answer_slot = dfp_events_first_slot(&network->events, &answer_event);
    all->submit = submit;
}

/* Open-loop packets that still wait count as due, like those that the transport holds back. */
static void count_waiting(dfp_network *network, int64_t end_ps)
{
    (void)end_ps;
    for (uint32_t unit = 0; unit < network->unit_count; unit++) {
        const dfp_map *lookups = &network->transports->directory->lookups[unit];

        for (size_t i = 0; i < lookups->capacity; i++) {
            const lookup *one = lookups->entries[i].value;

            for (size_t k = 0; one && k < one->transfers.count; k++)
                dfp_transfer_count_unsent(network, &one->transfers.items[k].transfer);
        }
    }
}

static void close_directory(dfp_network *network)
{
    dfp_directory *directory = network->transports->directory;

    for (uint32_t unit = 0; unit < network->unit_count; unit++) {
        for (size_t i = 0; i < directory->lookups[unit].capacity; i++)
            end_lookup(directory, directory->lookups[unit].entries[i].value);
        free(directory->lookups[unit].entries);
    }
    free(directory);
}

const dfp_component dfp_directory_component = {
    .is_used = is_used,
    .events = (const dfp_event_type *const[]){&answer_event, NULL},
    .counters = counters,
    .open = open_directory,
    .finish = count_waiting,
    .close = close_directory,
    .code_unit = code_unit,
};
