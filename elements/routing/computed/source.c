/* Source routing, as with SRv6 (RFC 8986 and RFC 9800). The sender writes the whole path into the packet, and routers
 * neither hash nor avoid failures. The paths of a pair of endpoints are numbered, and label i takes path i, counting
 * round. They are those of a file, or else the shortest ones from the pair's dealt path on; see deal.h.
 *
 * The route of a listed path has the position of its next link in `via`. Any other has the digits that are left of its
 * number in `via`, `lane` and `next_lane`. */
#include "elements/routing/computed/deal.h"
#include "elements/routing/computed/forecast.h"
#include "elements/routing/computed/path_file.h"
#include "elements/routing/computed/path_sets.h"
#include "elements/topology/clos/clos.h"

enum { MOST_DEALT_FLOWS = 1 << 20 };
enum { LISTED = 2 }; /* In a packet's mark. */
/* The outer header's destination address is the first carrier. Any others go in a segment routing header. */
enum { OUTER_HEADER_BYTES = 40, SEGMENT_HEADER_BYTES = 8, CARRIER_BYTES = 16, ROUTERS_A_CARRIER = 6 };

typedef struct {
    const char *file_name;
    int64_t header_bytes;
    double large_flow;

    dfp_fabric fabric;
    dfp_distances distances;
    dfp_path_file file;
    uint32_t longest;
    dfp_dealt_flow *dealt;
    uint32_t *first_dealt; /* By source, and one more. NULL before planning. */
} source_routing;

static const dfp_param params[] = {
    {"file", DFP_PATH, offsetof(source_routing, file_name), "none",
     "Paths, one a line: the source and destination endpoints, and the routers from the first to the last. Pairs that "
     "it lacks take shortest paths.",
     .word = "none"},
    {"header_size", DFP_SIZE, offsetof(source_routing, header_bytes), "auto",
     "What the path adds to nic.header_size. With auto: SRv6's 40B, and if a path has more than six routers, 8B and "
     "16B "
     "for each further six.",
     .max = "4KiB", .word = "auto"},
    DFP_LARGE_FLOW_PARAM(offsetof(source_routing, large_flow)),
    {0},
};

static bool find_header(void *self, const dfp_model *model, int64_t *bytes, dfp_error *error)
{
    source_routing *config = self;

    if (!(config->file_name ? dfp_fabric_build : dfp_fabric_build_planes)(&config->fabric, model, error) ||
        (config->file_name &&
         !dfp_path_file_read(&config->file, config->file_name, &config->fabric, model->shape.endpoints, error)))
        return false;
    config->longest =
        (uint32_t)dfp_max(model->topology->longest(model->topology_self, DFP_MINIMAL), config->file.longest);
    const int64_t carriers = config->longest / ROUTERS_A_CARRIER; /* After the first. */

    *bytes = dfp_given_or(config->header_bytes,
                          OUTER_HEADER_BYTES + (carriers ? SEGMENT_HEADER_BYTES + carriers * CARRIER_BYTES : 0));
    return true;
}

/* The most times that the VC class rises on a shortest path. */
static uint32_t shortest_rises(const dfp_model *model)
{
    const dfp_topology *topology = model->topology;

    if (dfp_clos_of(model) || model->shape.planes > 1)
        return 0;
    return topology->rises_at_turns && topology->most_rises ? topology->most_rises(model->topology_self)
                                                            : topology->longest(model->topology_self, DFP_MINIMAL) / 2;
}

static bool prepare(void *self, const dfp_model *model, dfp_routing_needs *needs, dfp_text *notices, dfp_error *error)
{
    source_routing *config = self;
    const dfp_fabric *fabric = &config->fabric;

    (void)notices, (void)error;
    config->distances.rows = DFP_NEW(uint8_t *, fabric->routers);
    needs->vc_classes = 1 + (uint32_t)dfp_max(shortest_rises(model), config->file.most_rises);
    needs->max_hops = config->longest;
    needs->via = DFP_MINIMAL;
    needs->ignores_source = needs->reads_labels = needs->keeps_one_path = needs->ignores_faults =
        needs->rises_at_turns = true;
    needs->memo_bytes = (size_t)fabric->edge_routers * fabric->routers;
    needs->computed_outcomes = 1 + 4.0 * fabric->edge_routers * dfp_fabric_links(fabric);
    return true;
}

static void plan(void *self, const dfp_model *whole, dfp_text *notices)
{
    source_routing *config = self;
    dfp_forecast large = {0};

    for (size_t phase = 0; phase < dfp_forecast_phase_count(whole); phase++)
        dfp_forecast_phase(&large, whole, self, phase);
    dfp_forecast_jobs(&large, whole, self);
    dfp_forecast_keep_large(&large, config->large_flow, MOST_DEALT_FLOWS, notices);
    config->dealt = DFP_NEW(dfp_dealt_flow, large.count);
    config->first_dealt = DFP_NEW(uint32_t, whole->shape.endpoints + 1);
    for (size_t i = 0; i < large.count; i++) {
        config->dealt[i] = (dfp_dealt_flow){large.items[i].source, large.items[i].first};
        config->first_dealt[large.items[i].source + 1]++;
    }
    for (uint32_t source = 0; source < whole->shape.endpoints; source++)
        config->first_dealt[source + 1] += config->first_dealt[source];
    dfp_deal(&config->fabric, &config->distances, config->dealt, large.count);
    free(large.items);
}

static void release(void *self)
{
    source_routing *config = self;

    free(config->dealt);
    free(config->first_dealt);
    dfp_path_file_free(&config->file);
    dfp_distances_free(&config->distances, &config->fabric);
    dfp_fabric_free(&config->fabric);
}

/* Flows that were not foreseen take a router's links in turn, by their sources and their destinations. */
static uint64_t first_number(const source_routing *config, const dfp_packet *packet)
{
    if (config->first_dealt)
        for (uint32_t i = config->first_dealt[packet->source]; i < config->first_dealt[packet->source + 1]; i++)
            if (config->dealt[i].destination == packet->destination)
                return config->dealt[i].number;
    const dfp_home *homes = config->fabric.homes;

    return (dfp_hash_pair(homes[packet->source].router, packet->destination) >> 17) + homes[packet->source].place;
}

static void store_number(dfp_packet *packet, uint64_t number)
{
    dfp_route_store(&packet->route, number % (1U << 24), (number >> 24) % (1U << 12), (number >> 36) % (1U << 12),
                    packet->route.stage, 0);
}

static void take_listed(const source_routing *config, const dfp_listed_path *path, dfp_packet *packet)
{
    packet->route.via = path->first_link;
    packet->mark = LISTED;
    if (path->hops > dfp_distances_to(&config->distances, &config->fabric, path->to)[path->from])
        packet->flags |= DFP_PACKET_NONMINIMAL;
}

static void write_path(const source_routing *config, const dfp_model *model, uint32_t from, uint32_t to,
                       dfp_packet *packet)
{
    const uint64_t label = dfp_packet_label(model, packet) % DFP_MAX_CONNECTIONS;
    const dfp_path_file *file = &config->file;
    const size_t first = dfp_path_file_seek(file, (dfp_listed_path){from, to, packet->source, packet->destination});
    const size_t end = dfp_path_file_seek(file, (dfp_listed_path){from, to, packet->source, packet->destination + 1});

    packet->route = (dfp_route){0};
    packet->mark = 0;
    if (first < end)
        take_listed(config, &file->paths.items[first + label % (end - first)], packet);
    else
        store_number(packet, first_number(config, packet) + label);
}

static dfp_hop follow_listed(const source_routing *config, uint32_t router, dfp_packet *packet)
{
    return dfp_hop_over(&config->fabric.links[config->file.links.items[packet->route.via++]], router, packet);
}

/* A packet stays in the plane that it is in. */
static uint32_t last_router(const dfp_fabric *fabric, const dfp_model *model, uint32_t router, const dfp_packet *packet)
{
    return fabric->homes[packet->destination].router + (model->shape.planes > 1 ? router % model->shape.planes : 0);
}

static dfp_hop route(const void *self, const dfp_view *view, dfp_packet *packet)
{
    const source_routing *config = self;
    const dfp_fabric *fabric = &config->fabric;
    const uint32_t router = dfp_view_router(view)->id, last = last_router(fabric, dfp_view_model(view), router, packet);
    uint32_t links[DFP_MAX_LANES];

    if (!packet->hops)
        write_path(config, dfp_view_model(view), router, last, packet);
    if (router == last)
        return (dfp_hop){dfp_fabric_exit(fabric, dfp_view_model(view), packet), packet->route.stage};
    if (packet->mark & LISTED)
        return follow_listed(config, router, packet);
    const dfp_route left = packet->route;
    const uint64_t number = (uint64_t)left.next_lane << 36 | (uint64_t)left.lane << 24 | left.via;
    const uint32_t count = dfp_nearer_links(fabric, dfp_distances_to(&config->distances, fabric, last), router, links);

    store_number(packet, number / count);
    return dfp_hop_over(&fabric->links[links[number % count]], router, packet);
}

static void show_listed(const source_routing *config, uint32_t router, dfp_packet leaving, dfp_outcome_visitor visit,
                        void *context)
{
    const dfp_hop hop = follow_listed(config, router, &leaving);

    visit(context, &leaving, hop, false);
}

/* Labels can pick any shortest path, and any of the file's between the two routers. */
static void outcomes(const void *self, const dfp_model *model, uint32_t router, uint32_t in_port,
                     const dfp_packet *packet, dfp_outcome_visitor visit, void *context)
{
    const source_routing *config = self;
    const dfp_fabric *fabric = &config->fabric;
    const uint32_t last = last_router(fabric, model, router, packet);
    uint32_t links[DFP_MAX_LANES];

    (void)in_port;
    if (router == last) {
        visit(context, packet, (dfp_hop){dfp_fabric_exit(fabric, model, packet), packet->route.stage}, false);
        return;
    }
    if (packet->mark & LISTED) {
        show_listed(config, router, *packet, visit, context);
        return;
    }
    for (uint32_t i = dfp_nearer_links(fabric, dfp_distances_to(&config->distances, fabric, last), router, links);
         i--;) {
        dfp_packet leaving = *packet;
        const dfp_hop hop = dfp_hop_over(&fabric->links[links[i]], router, &leaving);

        visit(context, &leaving, hop, false);
    }
    const size_t end = packet->hops ? 0 : dfp_path_file_seek(&config->file, (dfp_listed_path){router, last + 1});

    for (size_t i = end ? dfp_path_file_seek(&config->file, (dfp_listed_path){router, last}) : 0; i < end; i++) {
        dfp_packet routed = *packet;

        take_listed(config, &config->file.paths.items[i], &routed);
        show_listed(config, router, routed, visit, context);
    }
}

static bool repeats_earlier(const void *self, uint32_t destination)
{
    return ((const source_routing *)self)->fabric.homes[destination].place > 0;
}

const dfp_routing dfp_routing_source = {
    .element = {"routing", "source", "The sender writes the path: from a file, an even deal, or the packet's label.",
                params, sizeof(source_routing), .release = release},
    .find_header = find_header,
    .prepare = prepare,
    .plan = plan,
    .first = route,
    .next = route,
    .outcomes = outcomes,
    .repeats_earlier = repeats_earlier,
    .allows_split = true,
};
