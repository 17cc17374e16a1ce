/* Where windows end, and what the pieces of a group do together before one opens.
 *
 * A whole group takes its ticks by an alarm in the middle of a window. Pieces must see each other's published bytes,
 * so with those a window ends at each tick, and the next begins with it. */
#include "components/network/meters.h"
#include "components/qos/qos.h"

void dfp_network_tick_unit(dfp_network *network, dfp_unit *unit, int64_t now_ps)
{
    const dfp_model *model = &network->model;
    const int64_t tick_ps = now_ps - now_ps % model->needs.tick_ps;

    if (DFP_UNLIKELY(network->trains))
        network->trains->tick(network, (uint32_t)(unit - network->units), tick_ps);
    else
        for (uint32_t i = 0; i < unit->routers; i++)
            dfp_view_tick(&(dfp_view){&network->stats.epoch, &unit->nodes[i], tick_ps, model});
    unit->next_tick_ps = tick_ps + model->needs.tick_ps;
}

/* Copies what a piece's routers publish into its parcel, or for another process's piece out of it. */
static void copy_published(const dfp_model *model, const dfp_unit *unit, dfp_parcel *parcel)
{
    size_t taken = 0;

    if (unit->nodes)
        parcel->count = 0;
    for (uint32_t i = 0; i < dfp_traffic_class_count(model); i++) {
        const dfp_model *own = dfp_model_of_class(model, i);
        const size_t bytes = own->needs.published_bytes;

        for (size_t router = 0; bytes && router < unit->routers; router++, taken += bytes) {
            char *published = unit->routing_states + router * model->routing_offsets.router_bytes +
                              own->routing_offsets.published_bytes;

            if (unit->nodes)
                dfp_parcel_add(parcel, published, bytes);
            else
                memcpy(published, parcel->items + taken, bytes);
        }
    }
}

static void tick_pieces(dfp_network *network, int64_t now_ps)
{
    dfp_siblings *siblings = &network->siblings;
    const uint32_t *first = siblings->units.items, *end = first + siblings->units.count;

    dfp_stats_enter_epoch(&network->stats, &network->model, now_ps);
    for (const uint32_t *index = first; index < end; index++) {
        dfp_unit *unit = &network->units[*index];

        /* A restored piece may have had this tick already. */
        if (unit->nodes && now_ps >= unit->next_tick_ps)
            dfp_network_tick_unit(network, unit, now_ps);
        if (unit->nodes)
            copy_published(&network->model, unit, &siblings->parcels[*index]);
    }
    dfp_siblings_share(siblings);
    for (const uint32_t *index = first; index < end; index++)
        if (!network->units[*index].nodes)
            copy_published(&network->model, &network->units[*index], &siblings->parcels[*index]);
}

static int64_t next_multiple(int64_t time_ps, int64_t period_ps)
{
    return time_ps - time_ps % period_ps + period_ps;
}

/* Returns the time at which the pieces must next meet, which is the same on every process. */
static int64_t meet(dfp_network *network, int64_t now_ps)
{
    dfp_siblings *siblings = &network->siblings;
    const int64_t tick_ps = network->model.needs.tick_ps;

    if (tick_ps && now_ps >= siblings->next_tick_ps) {
        if (siblings->units.count)
            tick_pieces(network, now_ps);
        siblings->next_tick_ps = next_multiple(now_ps, tick_ps);
    }
    return dfp_min(tick_ps ? siblings->next_tick_ps : DFP_NEVER,
                   network->meters ? dfp_meters_read_pieces(network, now_ps) : DFP_NEVER);
}

void dfp_network_open_window(dfp_network *network, int64_t next_ps, int64_t stop_ps)
{
    int64_t until_ps = network->round_end_ps = dfp_min(next_multiple(next_ps, network->model.lookahead_ps), stop_ps);

    dfp_stats_finish_samples(&network->stats, &network->model, next_ps - next_ps % network->window_ps);
    if (dfp_network_is_split(network))
        until_ps = dfp_min(until_ps, meet(network, next_ps));
    dfp_scheduler_open(&network->scheduler, next_ps, until_ps);
}

void dfp_network_end_round(dfp_network *network)
{
    network->scheduler.until_ps = dfp_max(network->scheduler.until_ps, network->round_end_ps);
}
