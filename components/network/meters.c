/* Takes the meters' readings, and keeps the time series within its bounds.
 *
 * When a series is full, its intervals are joined in pairs. A group has an equal part of the links that may have one,
 * and gives them to those whose queues have been longest so far. Neither depends on any other group. */
#include "components/network/meters.h"

#include <math.h>
#include <string.h>

#include "components/network/contest.h"
#include "components/port.h"

typedef struct {
    uint32_t pending[DFP_METER_EVENTS];
    uint64_t measured[DFP_METER_TOTALS];
} event_totals;

typedef struct {
    uint32_t link;
    bool is_watched;
    dfp_link_sample *samples;
} track;

/* The last reading of a link that has no series, but may win one. */
typedef struct {
    uint32_t link;
    dfp_link_sample sample;
} bid;

/* The arrays are by link, and are made when they are first needed. */
typedef struct {
    dfp_meter *meters;
    event_totals *events;
    DFP_ARRAY(track) tracks;
    int64_t since_ps; /* Zero, unless the run comes from a checkpoint without meters. */
    int64_t read_ps, next_ps, interval_ps;
    size_t slot;                 /* In the series, of the last reading. */
    size_t first_bid, bid_count; /* Likewise, until its contest. */
} unit_meters;

struct dfp_meters {
    int64_t since_ps;
    bool has_contests; /* Not every link can have a series. */
    DFP_ARRAY(bid) bids;
    DFP_ARRAY(dfp_entrant) entrants;
    unit_meters clock; /* Has no links, and only follows the times of the readings. */
    unit_meters units[];
};

static void add_track(const dfp_model *model, unit_meters *own, uint32_t link, bool is_watched)
{
    *DFP_PUSH(own->tracks) =
        (track){link, is_watched, DFP_NEW(dfp_link_sample, (size_t)model->recording.link_intervals)};
    own->meters[link].track = (uint32_t)own->tracks.count;
}

static bool is_watched(const dfp_network *network, const dfp_node *node, uint32_t port)
{
    const dfp_model *model = &network->model;
    const dfp_peer peer = model->topology->peer(model->topology_self, node->id, port);

    return dfp_port_list_has(model->recording.watched_links, node->id, port) ||
           (peer.connected && dfp_port_list_has(model->recording.watched_links, peer.node, peer.port));
}

static void plan_next_reading(const dfp_model *model, unit_meters *own)
{
    const int64_t edge_ps = own->read_ps < model->measure_start_ps ? model->measure_start_ps
                            : own->read_ps < model->measure_end_ps ? model->measure_end_ps
                                                                   : DFP_NEVER;

    own->next_ps = model->recording.link_intervals
                       ? dfp_min((own->read_ps / own->interval_ps + 1) * own->interval_ps, edge_ps)
                       : edge_ps;
}

static void open_unit(dfp_network *network, uint32_t index)
{
    const dfp_model *model = &network->model;
    const dfp_unit *unit = &network->units[index];
    const size_t links = dfp_unit_links(unit);
    unit_meters *own = &network->meters->units[index];

    own->meters = memset(dfp_alloc_block(links * sizeof(dfp_meter)), 0, links * sizeof(dfp_meter));
    own->since_ps = own->read_ps = network->meters->since_ps;
    own->interval_ps = model->recording.link_step_ps;
    plan_next_reading(model, own);
}

static void watch_links(dfp_network *network, uint32_t index)
{
    const dfp_unit *unit = &network->units[index];
    unit_meters *own = &network->meters->units[index];

    for (const dfp_node *node = unit->nodes; node < dfp_unit_end(unit); node++)
        for (uint32_t port = 0; port < node->ports; port++)
            if (is_watched(network, node, port))
                add_track(&network->model, own, (uint32_t)(node->links + port - unit->nodes->links), true);
}

static float larger(float one, float other)
{
    return one > other ? one : other;
}

static void add_sample(dfp_link_sample *into, const dfp_link_sample *from)
{
    into->busy_ps += from->busy_ps;
    into->stalled_ps += from->stalled_ps;
    into->queue_byte_ps += from->queue_byte_ps;
    into->most_bytes = larger(into->most_bytes, from->most_bytes);
    for (size_t i = 0; i < DFP_METER_EVENTS; i++)
        into->events[i] += from->events[i];
}

static void join_intervals(unit_meters *own, size_t intervals)
{
    for (const track *series = own->tracks.items; series < own->tracks.items + own->tracks.count; series++)
        for (size_t i = 1; i < intervals; i++) {
            add_sample(&series->samples[i / 2], &series->samples[i]);
            series->samples[i] = (dfp_link_sample){0};
        }
    own->interval_ps *= 2;
}

/* Takes out of a meter what lies before `until_ps`. Packets that are committed to leave later count as full ones,
 * at the share `speed` of the link's rate. */
static dfp_link_sample read_meter(const dfp_model *model, const dfp_link *link, dfp_meter *meter, int64_t length_ps,
                                  int64_t until_ps, double speed)
{
    const dfp_link_class *kind = dfp_class_of(model, link);
    const int64_t packet_ps = speed < 1 ? (int64_t)((double)kind->full_packet_ps / speed + 0.5) : kind->full_packet_ps;
    const int64_t ahead_ps = dfp_max(link->free_ps - until_ps, 0);
    const int64_t later = ahead_ps > packet_ps ? (ahead_ps - 1) / packet_ps : 0;
    const int64_t later_bytes = later * kind->full_packet_bytes;
    const int64_t later_mean_ps = ahead_ps - packet_ps * (later + 1) / 2;
    const int64_t waited_ps = link->waiting_vcs ? until_ps - link->waiting_since_ps : 0;
    const int64_t busy_ps = dfp_min(dfp_max(meter->busy_ps - ahead_ps, 0), length_ps);
    const int64_t stalled_ps = meter->stalled_ps + dfp_max(dfp_min(waited_ps, until_ps - link->free_ps), 0);
    const dfp_u128 held = meter->queue_byte_ps + (dfp_u128)(uint64_t)waited_ps * (uint32_t)link->waiting_bytes -
                          (dfp_u128)(uint64_t)later_mean_ps * (uint64_t)later_bytes;
    const dfp_u128 queue_byte_ps = held >> 127 ? 0 : held;
    const float queue_bytes = (float)(later_bytes + link->waiting_bytes);
    const float committed_bytes = (float)((double)meter->longest_wait_ps * kind->bytes_per_ps * speed);
    const dfp_link_sample sample = {(float)busy_ps, (float)dfp_min(stalled_ps, length_ps),
                                    queue_byte_ps >> 63 ? (float)queue_byte_ps : (float)(int64_t)queue_byte_ps,
                                    larger(larger(meter->most_bytes, committed_bytes), queue_bytes)};

    meter->busy_ps -= busy_ps;
    meter->stalled_ps -= stalled_ps;
    meter->queue_byte_ps -= queue_byte_ps;
    meter->longest_wait_ps = 0;
    meter->most_bytes = queue_bytes;
    return sample;
}

/* Finds the next reading's place in the series. */
static void make_room(unit_meters *own, int64_t intervals)
{
    while (intervals && own->read_ps / own->interval_ps >= intervals)
        join_intervals(own, (size_t)intervals);
    own->slot = (size_t)(own->read_ps / own->interval_ps);
}

static void add_to_series(const dfp_model *model, unit_meters *own, uint32_t link, const dfp_link_sample *sample)
{
    if (!own->meters[link].track)
        add_track(model, own, link, false);
    add_sample(&own->tracks.items[own->meters[link].track - 1].samples[own->slot], sample);
}

static void drop_track(unit_meters *own, uint32_t link)
{
    track *dropped = &own->tracks.items[own->meters[link].track - 1];

    free(dropped->samples);
    *dropped = own->tracks.items[--own->tracks.count];
    own->meters[dropped->link].track = own->meters[link].track;
    own->meters[link].track = 0;
}

/* Adds to the entrants those of a unit that has just been read. */
static void enter_unit(dfp_network *network, uint32_t index)
{
    dfp_meters *all = network->meters;
    const dfp_unit *unit = &network->units[index];
    const unit_meters *own = &all->units[index];
    const size_t router_links =
        unit->nics ? (size_t)(unit->nodes[unit->routers].links - unit->nodes->links) : dfp_unit_links(unit);

    for (size_t i = 0; i < own->tracks.count + own->bid_count; i++) {
        const bool holds = i < own->tracks.count;
        const uint32_t link =
            holds ? own->tracks.items[i].link : all->bids.items[own->first_bid + i - own->tracks.count].link;

        if (!holds || !own->tracks.items[i].is_watched)
            *DFP_PUSH(all->entrants) =
                (dfp_entrant){index, link, own->meters[link].whole_byte_ps, link >= router_links, holds};
    }
}

static int by_link(const void *left, const void *right)
{
    return DFP_COMPARE(((const bid *)left)->link, ((const bid *)right)->link);
}

/* Decides among the entrants, which are all of a group's, and clears them. */
static void hold_contest(dfp_network *network, uint64_t group)
{
    dfp_meters *all = network->meters;
    const uint32_t groups = network->model.shape.units;

    dfp_contest_decide(all->entrants.items, all->entrants.count,
                       (group + 1) * DFP_MOST_SERIES_LINKS / groups - group * DFP_MOST_SERIES_LINKS / groups);
    for (size_t i = 0; i < all->entrants.count; i++) {
        const dfp_entrant *entrant = &all->entrants.items[i];
        unit_meters *own = &all->units[entrant->unit];

        if (!own->meters || entrant->has_series == (own->meters[entrant->link].track != 0))
            continue;
        if (entrant->has_series) {
            const bid *won =
                bsearch(&(bid){entrant->link}, all->bids.items + own->first_bid, own->bid_count, sizeof *won, by_link);

            add_to_series(&network->model, own, entrant->link, &won->sample);
        } else {
            drop_track(own, entrant->link);
        }
    }
    all->entrants.count = 0;
}

static bool read_events(event_totals *events, bool is_measured, dfp_link_sample *sample)
{
    bool any = false;

    for (size_t i = 0; i < DFP_METER_EVENTS; i++) {
        any |= (sample->events[i] = events->pending[i]) != 0;
        events->measured[i] += is_measured ? events->pending[i] : 0;
        events->pending[i] = 0;
    }
    return any;
}

static void read_unit(dfp_network *network, uint32_t index, int64_t until_ps)
{
    const dfp_model *model = &network->model;
    const dfp_link *links = network->units[index].nodes->links;
    const size_t count = dfp_unit_links(&network->units[index]);
    unit_meters *own = &network->meters->units[index];
    const bool is_measured = own->read_ps >= model->measure_start_ps && own->read_ps < model->measure_end_ps;
    const int64_t intervals = model->recording.link_intervals;

    make_room(own, intervals);
    own->first_bid = network->meters->bids.count;
    for (uint32_t i = 0; i < count; i++) {
        dfp_meter *meter = &own->meters[i];
        dfp_link_sample sample = {0};
        const bool is_active = meter->busy_ps || meter->stalled_ps || meter->most_bytes > 0 || meter->longest_wait_ps ||
                               links[i].waiting_vcs;

        if (is_active)
            sample = read_meter(model, &links[i], meter, until_ps - own->read_ps, until_ps,
                                links[i].has_faults ? network->speed_of_faulty_link(network, index, &links[i], until_ps)
                                                    : 1);
        if (!(own->events && read_events(&own->events[i], is_measured, &sample)) && !is_active)
            continue;
        meter->whole_byte_ps += sample.queue_byte_ps;
        if (is_measured) {
            meter->measured_byte_ps += sample.queue_byte_ps;
            meter->measured_most_bytes = larger(meter->measured_most_bytes, sample.most_bytes);
        }
        if (!meter->track && network->meters->has_contests)
            *DFP_PUSH(network->meters->bids) = (bid){i, sample};
        else if (intervals)
            add_to_series(model, own, i, &sample);
    }
    own->bid_count = network->meters->bids.count - own->first_bid;
    own->read_ps = until_ps;
    plan_next_reading(model, own);
}

/* For a whole group, or any unit if there are no contests. */
static void read_alone(dfp_network *network, uint32_t unit, int64_t until_ps)
{
    read_unit(network, unit, until_ps);
    if (!network->meters->bids.count)
        return;
    enter_unit(network, unit);
    hold_contest(network, network->units[unit].group);
    network->meters->bids.count = 0;
}

/* Reads this process's pieces of split groups, and decides each group's contest as its other processes do. */
static void read_together(dfp_network *network, int64_t until_ps)
{
    dfp_meters *all = network->meters;
    const dfp_siblings *siblings = &network->siblings;
    const uint32_t *first = siblings->units.items, *end = first + siblings->units.count;

    for (const uint32_t *unit = first; unit < end; unit++)
        if (network->units[*unit].nodes) {
            read_unit(network, *unit, until_ps);
            enter_unit(network, *unit);
            siblings->parcels[*unit].count = 0;
            dfp_parcel_add(&siblings->parcels[*unit], all->entrants.items, all->entrants.count * sizeof(dfp_entrant));
            all->entrants.count = 0;
        }
    dfp_siblings_share(siblings);
    for (const uint32_t *unit = first; unit < end; unit++) {
        const dfp_parcel *parcel = &siblings->parcels[*unit];
        const uint32_t group = network->units[*unit].group;

        for (size_t at = 0; at < parcel->count; at += sizeof(dfp_entrant))
            memcpy(DFP_PUSH(all->entrants), parcel->items + at, sizeof(dfp_entrant));
        if (*unit + 1 == network->first_unit[group + 1])
            hold_contest(network, group);
    }
    all->bids.count = 0;
}

static unit_meters *meters_of(dfp_network *network, uint32_t unit)
{
    unit_meters *own = &network->meters->units[unit];

    if (DFP_UNLIKELY(!own->meters)) {
        open_unit(network, unit);
        if (network->model.recording.link_intervals && network->model.recording.watched_links.count)
            watch_links(network, unit);
    }
    return own;
}

void dfp_meters_enter(dfp_network *network, uint32_t unit, int64_t now_ps)
{
    const unit_meters *own = meters_of(network, unit);

    while (own->next_ps <= now_ps)
        read_alone(network, unit, own->next_ps);
    network->running_meters = own->meters;
    network->running_links = network->units[unit].nodes->links;
}

/* Returns the meters of any one of those pieces, since they are always read together; NULL if there is none. */
static const unit_meters *catch_up_pieces(dfp_network *network, int64_t now_ps)
{
    const dfp_unit_list *units = &network->siblings.units;
    const unit_meters *any = NULL;

    for (size_t i = 0; network->meters->has_contests && i < units->count; i++)
        if (network->units[units->items[i]].nodes)
            any = meters_of(network, units->items[i]);
    while (any && any->next_ps <= now_ps)
        read_together(network, any->next_ps);
    return any;
}

int64_t dfp_meters_read_pieces(dfp_network *network, int64_t now_ps)
{
    unit_meters *clock = &network->meters->clock;

    if (!network->meters->has_contests)
        return DFP_NEVER;
    catch_up_pieces(network, now_ps);
    while (clock->next_ps <= now_ps) {
        make_room(clock, network->model.recording.link_intervals);
        clock->read_ps = clock->next_ps;
        plan_next_reading(&network->model, clock);
    }
    return clock->next_ps;
}

void dfp_meters_finish_pieces(dfp_network *network, int64_t end_ps)
{
    const unit_meters *piece = catch_up_pieces(network, end_ps);

    if (piece && piece->read_ps < end_ps)
        read_together(network, end_ps);
}

void dfp_meters_finish_unit(dfp_network *network, uint32_t unit, int64_t end_ps)
{
    unit_meters *own = &network->meters->units[unit];

    if (!own->meters && !network->scheduler.agendas[unit].events_run && !network->model.recording.watched_links.count)
        return;
    dfp_meters_enter(network, unit, end_ps);
    if (own->read_ps < end_ps)
        read_alone(network, unit, end_ps);
}

void dfp_meter_count(dfp_network *network, const dfp_link *link, dfp_meter_event event)
{
    if (!network->meters)
        return;
    unit_meters *own = &network->meters->units[network->scheduler.unit];

    if (!own->events)
        own->events = DFP_NEW(event_totals, dfp_unit_links(&network->units[network->scheduler.unit]));
    event_totals *events = &own->events[link - network->running_links];

    if (event < DFP_METER_EVENTS)
        events->pending[event]++;
    else
        events->measured[event] += network->stats.epoch.measuring != 0;
}

size_t dfp_meters_series_count(const dfp_network *network)
{
    size_t count = 0;

    for (uint32_t unit = 0; unit < network->unit_count; unit++)
        count += network->meters->units[unit].tracks.count;
    return count;
}

/* The limits are those of the report's congestion trees. */
static bool is_congested(const dfp_link_sample *sample, double interval_ps, double packet_bytes)
{
    enum { STANDING_PACKETS = 8, STALLED_PART = 10 };

    return sample->queue_byte_ps >= STANDING_PACKETS * packet_bytes * interval_ps ||
           sample->stalled_ps >= interval_ps / STALLED_PART;
}

bool dfp_meters_saw_congestion(const dfp_network *network)
{
    const dfp_model *model = &network->model;
    const dfp_link_class *host = &model->classes[DFP_HOST_CLASS];
    const double packet_bytes = (double)host->full_packet_ps * host->bytes_per_ps;

    for (uint32_t unit = 0; unit < network->unit_count; unit++) {
        const unit_meters *own = &network->meters->units[unit];

        for (size_t i = 0; i < own->tracks.count; i++)
            for (int64_t slot = 0; slot < model->recording.link_intervals && slot * own->interval_ps < own->read_ps;
                 slot++)
                if (is_congested(&own->tracks.items[i].samples[slot], (double)own->interval_ps, packet_bytes))
                    return true;
    }
    return false;
}

void dfp_meters_coarsen(dfp_network *network, int64_t end_ps, int64_t most_intervals)
{
    for (unit_meters *own = network->meters->units; own < network->meters->units + network->unit_count; own++)
        while (own->tracks.count && (end_ps - 1) / own->interval_ps >= most_intervals)
            join_intervals(own, (size_t)network->model.recording.link_intervals);
}

dfp_link_totals dfp_meters_totals(const dfp_network *network, uint32_t unit, size_t link)
{
    const unit_meters *own = &network->meters->units[unit];
    const int64_t period_ps = dfp_measured_ps(&network->model, own->since_ps, DFP_NEVER);
    dfp_link_totals totals = {0};

    if (own->meters) {
        totals.queue_mean_bytes = period_ps ? own->meters[link].measured_byte_ps / (double)period_ps : NAN;
        totals.queue_max_bytes = llroundf(own->meters[link].measured_most_bytes);
    }
    if (own->events)
        memcpy(totals.events, own->events[link].measured, sizeof totals.events);
    return totals;
}

const dfp_link_sample *dfp_meters_series(const dfp_network *network, uint32_t unit, size_t link, int64_t *interval_ps)
{
    const unit_meters *own = &network->meters->units[unit];

    *interval_ps = own->interval_ps;
    return own->meters && own->meters[link].track ? own->tracks.items[own->meters[link].track - 1].samples : NULL;
}

static void code_tracks(dfp_network *network, unit_meters *own, size_t links, dfp_codec *codec)
{
    const size_t count = dfp_code_count(codec, own->tracks.count);
    const size_t begun = (size_t)dfp_min(own->read_ps / own->interval_ps + 1, network->model.recording.link_intervals);

    dfp_code_check(codec, count <= (network->model.recording.link_intervals ? links : 0));
    for (size_t i = 0; i < count && !codec->failed; i++) {
        track series = codec->restores ? (track){0} : own->tracks.items[i];

        DFP_CODE_BELOW(codec, series.link, links);
        DFP_CODE(codec, series.is_watched);
        if (!dfp_code_check(codec, !own->meters[series.link].track))
            return;
        if (codec->restores)
            add_track(&network->model, own, series.link, series.is_watched);
        dfp_code_plain(codec, own->tracks.items[i].samples, begun * sizeof(dfp_link_sample));
    }
}

static void code_unit(dfp_network *network, uint32_t unit, dfp_codec *codec)
{
    const size_t links = dfp_unit_links(&network->units[unit]);
    unit_meters *own = &network->meters->units[unit];

    if (codec->restores)
        network->meters->since_ps = 0;
    if (!dfp_code_more(codec, own->meters))
        return;
    if (codec->restores)
        open_unit(network, unit);
    dfp_code_plain(codec, own->meters, links * sizeof *own->meters);
    for (size_t i = 0; codec->restores && i < links; i++)
        own->meters[i].track = 0;
    if (dfp_code_more(codec, own->events))
        dfp_code_plain(codec, own->events = own->events ? own->events : DFP_NEW(event_totals, links),
                       links * sizeof *own->events);
    DFP_CODE_BELOW(codec, own->since_ps, network->scheduler.until_ps + 1);
    DFP_CODE_BELOW(codec, own->read_ps, network->scheduler.until_ps + 1);
    DFP_CODE_BELOW(codec, own->interval_ps, DFP_NEVER / 4);
    if (!dfp_code_check(codec, own->interval_ps >= network->model.recording.link_step_ps))
        return;
    plan_next_reading(&network->model, own);
    code_tracks(network, own, links, codec);
}

double dfp_meters_bytes(const dfp_model *model, bool with_events)
{
    const double ports = dfp_shape_ports(&model->shape);
    const int64_t series = dfp_min((int64_t)dfp_model_links(model),
                                   DFP_MOST_SERIES_LINKS + 2 * (int64_t)model->recording.watched_links.count);

    return ports * (double)(sizeof(dfp_meter) + (with_events ? sizeof(event_totals) : 0)) +
           (double)(series * model->recording.link_intervals) * sizeof(dfp_link_sample);
}

static bool is_used(const dfp_model *model)
{
    return model->recording.meters_links;
}

static void open_meters(dfp_network *network, size_t first_counter)
{
    (void)first_counter;
    network->meters = dfp_alloc(1, sizeof(dfp_meters) + network->unit_count * sizeof(unit_meters));
    network->meters->has_contests =
        network->model.recording.link_intervals && dfp_model_links(&network->model) > DFP_MOST_SERIES_LINKS;
    network->meters->clock.interval_ps = network->model.recording.link_step_ps;
    plan_next_reading(&network->model, &network->meters->clock);
    for (const dfp_unit *unit = network->units; unit < network->units + network->unit_count; unit++)
        for (size_t i = 0, links = unit->nodes ? dfp_unit_links(unit) : 0; i < links; i++)
            unit->nodes->links[i].is_special = unit->nodes->links[i].is_metered = true;
}

/* A checkpoint that has meters takes this back. */
static void start_late(dfp_network *network)
{
    network->meters->since_ps = network->scheduler.until_ps;
}

static void close_meters(dfp_network *network)
{
    for (unit_meters *own = network->meters->units; own < network->meters->units + network->unit_count; own++) {
        for (size_t i = 0; i < own->tracks.count; i++)
            free(own->tracks.items[i].samples);
        free(own->tracks.items);
        free(own->meters);
        free(own->events);
    }
    free(network->meters->bids.items);
    free(network->meters->entrants.items);
    free(network->meters);
}

const dfp_component dfp_meters_component = {
    .is_used = is_used, .open = open_meters, .rewind = start_late, .close = close_meters, .code_unit = code_unit};
