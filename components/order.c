/* A source numbers its packets as it sends them, so the highest number that has come from it is all that a destination
 * needs. A unit's map holds these for the pairs that have been heard from. */
#include "components/order.h"

typedef struct {
    uint32_t destination, source, counter;
} pair;

static dfp_map_key key_of(uint32_t destination, uint32_t source)
{
    return (dfp_map_key){destination, source};
}

/* The number stands in the place of the map's pointer, plus one so that it is never NULL. */
static void remember(dfp_map *map, pair latest)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    dfp_map_put(map, key_of(latest.destination, latest.source), (void *)((uintptr_t)latest.counter + 1));
}

static uint32_t counter_of(const void *value)
{
    return (uint32_t)((uintptr_t)value - 1);
}

void dfp_order_on_arrival(dfp_network *network, const dfp_packet *packet)
{
    dfp_map *map = &network->latest_counters[network->scheduler.unit];
    const void *latest = dfp_map_get(map, key_of(packet->destination, packet->source));
    const bool is_late = latest && (int32_t)(packet->counter - counter_of(latest)) < 0; /* Counters wrap. */

    if (!is_late)
        remember(map, (pair){packet->destination, packet->source, packet->counter});
    if (packet->flags & DFP_PACKET_MEASURED) {
        network->stats.totals.measured_sequenced++;
        network->stats.totals.measured_reordered += is_late;
    }
}

static int compare_pairs(const void *left, const void *right)
{
    const pair *one = left, *other = right;

    if (one->destination != other->destination)
        return one->destination < other->destination ? -1 : 1;
    return (one->source > other->source) - (one->source < other->source);
}

void dfp_order_code(dfp_network *network, uint32_t unit, dfp_codec *codec)
{
    dfp_map *map = &network->latest_counters[unit];
    DFP_ARRAY(pair) pairs = {0};

    for (const dfp_map_entry *entry = map->entries; pairs.count < map->count; entry++)
        if (entry->value)
            *DFP_PUSH(pairs) = (pair){(uint32_t)entry->key.high, (uint32_t)entry->key.low, counter_of(entry->value)};
    if (pairs.count)
        qsort(pairs.items, pairs.count, sizeof *pairs.items, compare_pairs);
    DFP_CODE_LENGTH(codec, pairs);
    for (size_t i = 0; i < pairs.count; i++) {
        DFP_CODE_BELOW(codec, pairs.items[i].destination, network->model.shape.endpoints);
        DFP_CODE_BELOW(codec, pairs.items[i].source, network->model.shape.endpoints);
        DFP_CODE(codec, pairs.items[i].counter);
        if (codec->restores)
            remember(map, pairs.items[i]);
    }
    free(pairs.items);
}

void dfp_order_free(dfp_network *network)
{
    for (uint32_t unit = 0; network->latest_counters && unit < network->model.shape.units; unit++)
        free(network->latest_counters[unit].entries);
    free(network->latest_counters);
}
