/* The multipath routings, for any topology. Each router picks one of its next hops on a shortest path, and they differ
 * only in how. */
#include "elements/routing/multipath/hashing.h"
#include "elements/routing/sensors.h"

enum { SEED_PER_SWITCH, SEED_SHARED };
enum { USUAL_TABLE_ENTRIES = 4096 };

/* Each routing has only some of the keys. */
typedef struct {
    dfp_multipath multipath;
    int hash_seed, in_flight;
    int64_t queue_pairs, gap_ps, table_entries;
    uint64_t seed;
    dfp_hashing hashing;
    dfp_next_hop_rule hash_rule;
} multipath_routing;

/* A router's state is a table of these. Flows that hash to one entry share their flowlets, as in a real switch. */
typedef struct {
    int64_t ends_ps; /* Unless a packet comes before then. */
    uint64_t member;
} flowlet;

#define FIELD(name) offsetof(multipath_routing, name)
#define WEIGHTED_PARAM                                                                                                 \
    {                                                                                                                  \
        "weighted", DFP_FLAG, FIELD(multipath.weighted), "false",                                                      \
            "Whether each next hop's share goes by the capacity on the way through it, after faults and a graph's "    \
            "own rates."                                                                                               \
    }
#define TABLE_PARAM                                                                                                    \
    {                                                                                                                  \
        "flowlet_table", DFP_INTEGER, FIELD(table_entries), "auto",                                                    \
            "The entries in each switch's table of flowlets. With auto: 4096.", .min = "1", .max = "1048576",          \
                                                                                .word = "auto"                         \
    }

static const dfp_param ecmp_params[] = {
    {"hash_seed", DFP_CHOICE, FIELD(hash_seed), "per_switch",
     "Whether each switch hashes in its own way, or all alike, which polarises traffic on three levels. Either depends "
     "on run.seed.",
     .choices = "per_switch|shared"},
    {"queue_pairs", DFP_INTEGER, FIELD(queue_pairs), "1",
     "The packets of one connection are dealt evenly to so many flows, each hashed by itself.", .min = "1",
     .max = "65536"},
    {"hash_fields", DFP_STRING, FIELD(hashing.field_list), "all",
     "What a switch hashes: some of source, destination, queue_pair and label, with commas or + between them. The "
     "queue pair "
     "also tells connections and jobs apart.",
     .word = "all"},
    {"hash_method", DFP_CHOICE, FIELD(hashing.method), "threshold",
     "How a hash picks a next hop (RFC 2992): by the region that it falls in, by its remainder, or by the highest hash "
     "of flow and next hop.",
     .choices = "threshold|modulo|highest_random_weight"},
    {"tracked_flows", DFP_INTEGER, FIELD(hashing.tracked_flows), "none",
     "Each switch remembers the next hop of up to so many flows, and counts those that move.", .min = "1",
     .max = "1048576", .word = "none"},
    WEIGHTED_PARAM,
    {0},
};

static const dfp_param spray_params[] = {WEIGHTED_PARAM, {0}};

static const dfp_param flowlet_params[] = {
    {"flowlet_gap", DFP_TIME, FIELD(gap_ps), "10us", "A flow that has paused for so long may take another next hop.",
     .min = "1ps", .max = "1s"},
    TABLE_PARAM,
    WEIGHTED_PARAM,
    {0},
};

static const dfp_param adaptive_params[] = {
    {"flowlet_gap", DFP_TIME, FIELD(gap_ps), "none",
     "A flow keeps its next hop until it has paused for so long. With none, each packet chooses.", .min = "1ps",
     .max = "1s", .word = "none"},
    TABLE_PARAM,
    DFP_IN_FLIGHT_PARAM("in_flight", FIELD(in_flight), "ignore",
                        "Whether a queue's depth includes the bytes whose credits have not come back."),
    {0},
};

enum { FLOWLETS };

static const dfp_counter counters[] = {
    [FLOWLETS] = {"flowlets", "flowlets", "Flowlets begun, at each switch that had a choice."},
    {0},
};

static bool has_flowlets(const multipath_routing *config)
{
    return config->gap_ps > 0;
}

static size_t table_entries(const multipath_routing *config)
{
    return config->table_entries == DFP_UNSET ? USUAL_TABLE_ENTRIES : (size_t)config->table_entries;
}

static bool prepare(void *self, const dfp_model *model, dfp_routing_needs *needs, dfp_text *notices, dfp_error *error)
{
    multipath_routing *config = self;

    (void)error;
    if (config->table_entries > 0 && !has_flowlets(config))
        dfp_notice(notices, "routing.flowlet_table has no effect without routing.flowlet_gap");
    config->seed = dfp_random_stream((uint64_t)model->run.seed, DFP_STREAM_ROUTER, UINT64_MAX).state; /* No router's. */
    dfp_multipath_prepare(&config->multipath, model, needs);
    needs->is_oblivious &= model->routing->element.params != adaptive_params;
    needs->reads_labels = config->queue_pairs > 0 || has_flowlets(config);
    needs->keeps_one_path = config->queue_pairs == 1;
    needs->times_packets = has_flowlets(config);
    needs->state_bytes = has_flowlets(config) ? table_entries(config) * sizeof(flowlet) : 0;
    return true;
}

DFP_INLINE uint64_t hash_of_ends(const multipath_routing *config, const dfp_view *view, uint64_t ends)
{
    const uint64_t salt = config->hash_seed == SEED_SHARED ? 0 : dfp_view_router(view)->id;

    return dfp_hash_pair(dfp_hash_pair(config->seed, salt), ends);
}

static uint64_t hash_of_pair(const multipath_routing *config, const dfp_view *view, const dfp_packet *packet)
{
    return hash_of_ends(config, view, (uint64_t)packet->source << 32 | packet->destination);
}

static uint64_t label_of(const dfp_view *view, const dfp_packet *packet)
{
    return dfp_packet_label(dfp_view_model(view), packet);
}

static uint64_t hash_of_flow(uint64_t pair, uint64_t label, uint64_t queue_pair)
{
    return dfp_hash_pair(pair + (label >> 48), label << 16 | queue_pair);
}

/* The counter runs over all of a source's packets. Its remainder would tie each of several interleaved connections to
 * a few queue pairs; its multiples of the golden ratio are spread evenly at any stride. */
DFP_INLINE uint64_t queue_pair_of(const multipath_routing *config, const dfp_packet *packet)
{
    uint64_t turn = packet->counter * DFP_GOLDEN;

    return dfp_draw_below(&turn, (uint32_t)config->queue_pairs);
}

DFP_INLINE uint64_t hash_of_packet(const dfp_next_hops *group, const dfp_packet *packet)
{
    const multipath_routing *config = (const multipath_routing *)group->routing;

    return hash_of_flow(hash_of_pair(config, group->view, packet), label_of(group->view, packet),
                        queue_pair_of(config, packet));
}

DFP_INLINE uint32_t by_hash(const dfp_next_hops *group, const dfp_packet *packet)
{
    return dfp_next_hops_pick(group, hash_of_packet(group, packet));
}

/* The same, with any fields, salt and method. */
static uint32_t by_any_hash(const dfp_next_hops *group, const dfp_packet *packet)
{
    const multipath_routing *config = (const multipath_routing *)group->routing;
    const dfp_hashing *hashing = &config->hashing;
    const dfp_view *view = group->view;
    const uint64_t salt = packet->flags & DFP_PACKET_OF_JOB ? dfp_view_model(view)->jobs[packet->job].hash_salt : 0;
    const uint64_t ends = ((uint64_t)packet->source << 32 | packet->destination) & hashing->ends_mask;
    const uint64_t key = hash_of_flow(hash_of_ends(config, view, ends), label_of(view, packet) & hashing->label_mask,
                                      hashing->hashes_queue_pair ? queue_pair_of(config, packet) : 0);
    const uint32_t member = dfp_hashing_pick(hashing, group, salt ? dfp_hash_pair(key, salt) : key);

    if (hashing->tracked_flows > 0)
        dfp_hashing_track(hashing, view, hash_of_packet(group, packet), dfp_port_set_at(&group->ports, member));
    return member;
}

static bool prepare_ecmp(void *self, const dfp_model *model, dfp_routing_needs *needs, dfp_text *notices,
                         dfp_error *error)
{
    multipath_routing *config = self;

    if (!prepare(self, model, needs, notices, error) || !dfp_hashing_prepare(&config->hashing, model, needs, error))
        return false;
    config->hash_rule = config->hashing.is_usual ? by_hash : by_any_hash;
    /* A Clos's shortcut has the usual rule inlined. */
    if (!config->hashing.is_usual)
        config->multipath.clos = NULL;
    return true;
}

DFP_INLINE uint32_t by_chance(const dfp_next_hops *group, const dfp_packet *packet)
{
    (void)packet;
    return dfp_next_hops_pick(group, dfp_view_draw(group->view));
}

/* Ties are drawn. */
static uint32_t by_depth(const dfp_next_hops *group, const dfp_packet *packet)
{
    const multipath_routing *config = (const multipath_routing *)group->routing;
    int64_t least = INT64_MAX;
    uint32_t best = 0, ties = 0;

    (void)packet;
    for (uint32_t member = 0; member < group->ports.count; member++) {
        const int64_t depth = dfp_sense_port(group->view, dfp_port_set_at(&group->ports, member), config->in_flight);

        if (depth > least || !dfp_next_hops_is_live(group, member))
            continue;
        uint64_t draw = depth == least ? dfp_view_draw(group->view) : 0;

        ties = depth == least ? ties + 1 : 1;
        least = depth;
        if (!dfp_draw_below(&draw, ties))
            best = member;
    }
    return best;
}

static uint32_t for_flowlet(dfp_next_hop_rule choose, const dfp_next_hops *group, const dfp_packet *packet)
{
    const multipath_routing *config = (const multipath_routing *)group->routing;
    const dfp_view *view = group->view;
    const uint64_t pair = hash_of_pair(config, view, packet), label = label_of(view, packet);
    uint64_t key = label ? hash_of_flow(pair, label, 0) : pair; /* The tables in checkpoints of format 1 are by pair. */
    flowlet *entry = (flowlet *)dfp_view_state(view) + dfp_draw_below(&key, (uint32_t)table_entries(config));
    /* The entry may come from a flow with a larger group. */
    uint32_t member = (uint32_t)(entry->member % group->ports.count);

    if (view->now_ps >= entry->ends_ps || !dfp_next_hops_is_live(group, member)) {
        entry->member = member = choose(group, packet);
        dfp_view_count(view, FLOWLETS, 1);
    }
    entry->ends_ps = view->now_ps + config->gap_ps;
    return member;
}

static uint32_t by_flowlet_chance(const dfp_next_hops *group, const dfp_packet *packet)
{
    return for_flowlet(by_chance, group, packet);
}

static uint32_t by_flowlet_depth(const dfp_next_hops *group, const dfp_packet *packet)
{
    return for_flowlet(by_depth, group, packet);
}

static dfp_hop route_ecmp(const void *self, const dfp_view *view, dfp_packet *packet)
{
    const multipath_routing *config = self;

    if (!config->multipath.clos)
        return dfp_multipath_route_anywhere(config->hash_rule, self, view, packet);
    return dfp_multipath_route(by_hash, self, view, packet);
}

static dfp_hop route_spray(const void *self, const dfp_view *view, dfp_packet *packet)
{
    return dfp_multipath_route(by_chance, self, view, packet);
}

static dfp_hop route_flowlet(const void *self, const dfp_view *view, dfp_packet *packet)
{
    return dfp_multipath_route(by_flowlet_chance, self, view, packet);
}

static dfp_hop route_adaptive(const void *self, const dfp_view *view, dfp_packet *packet)
{
    return dfp_multipath_route(has_flowlets(self) ? by_flowlet_depth : by_depth, self, view, packet);
}

#define HOOKS(set_up, route)                                                                                           \
    .prepare = (set_up), .first = (route), .next = (route), .outcomes = dfp_multipath_outcomes, .allows_split = true

const dfp_routing dfp_routing_ecmp = {
    .element = {"routing", "ecmp", "Each flow keeps the shortest path that its hash picks.", ecmp_params,
                sizeof(multipath_routing), .counters = dfp_hashing_counters, .release = dfp_multipath_release},
    HOOKS(prepare_ecmp, route_ecmp),
};

static const dfp_preset weighted[] = {{"weighted", "true"}, {0}};

const dfp_routing dfp_routing_weighted_ecmp = {
    .element = {"routing", "weighted_ecmp", "ECMP that sends fewer flows where links are slow or have failed.",
                ecmp_params, sizeof(multipath_routing), weighted, dfp_hashing_counters,
                .release = dfp_multipath_release},
    HOOKS(prepare_ecmp, route_ecmp),
};

const dfp_routing dfp_routing_spray = {
    .element = {"routing", "spray", "Each packet takes a random next hop on a shortest path.", spray_params,
                sizeof(multipath_routing), .release = dfp_multipath_release},
    HOOKS(prepare, route_spray),
};

const dfp_routing dfp_routing_flowlet = {
    .element = {"routing", "flowlet", "A flow takes a random next hop after each pause.", flowlet_params,
                sizeof(multipath_routing), .counters = counters, .release = dfp_multipath_release},
    HOOKS(prepare, route_flowlet),
};

const dfp_routing dfp_routing_adaptive = {
    .element = {"routing", "adaptive", "Each packet, or each flowlet, takes the next hop with the shortest queue.",
                adaptive_params, sizeof(multipath_routing), .counters = counters, .release = dfp_multipath_release},
    HOOKS(prepare, route_adaptive),
};
