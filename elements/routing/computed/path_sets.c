/* A route has its first router in `via`, and the position of its path in that router's set in `lane`. */
#include "elements/routing/computed/path_sets.h"

enum { MOST_RECENT_BYTES = 1 << 27 };

static size_t set_bytes(dfp_short_paths paths)
{
    return sizeof(dfp_path_set) + paths.count * (sizeof(uint32_t) + paths.stride * sizeof *paths.words);
}

size_t dfp_path_set_bytes(dfp_short_paths paths)
{
    return set_bytes(paths) + 4 * sizeof(dfp_map_entry);
}

static size_t recent_set_bytes(const dfp_path_sets *sets)
{
    return dfp_path_set_bytes((dfp_short_paths){(uint32_t)sets->paths, (uint32_t)sets->max_hops + 1});
}

bool dfp_path_sets_prepare(dfp_path_sets *sets, const dfp_model *model, uint32_t spare_hops, dfp_routing_needs *needs,
                           dfp_error *error)
{
    const dfp_fabric *fabric = &sets->fabric;
    const uint32_t longest = model->topology->longest(model->topology_self, DFP_MINIMAL);

    sets->max_hops = dfp_given_or(sets->max_hops, longest + spare_hops);
    if (sets->max_hops < longest)
        return DFP_REFUSE(error, "routing.max_hops", "the minimal paths here have up to %u hops", longest);
    if (sets->max_hops > UINT8_MAX)
        return DFP_REFUSE(error, "routing.algorithm", "%s routing takes up to %d hops here; the limit is %d",
                          model->routing->element.name, (int)sets->max_hops, UINT8_MAX);
    if (!dfp_fabric_build(&sets->fabric, model, error))
        return false;
    sets->distances.rows = DFP_NEW(uint8_t *, fabric->routers);
    sets->recent = DFP_NEW(dfp_map, 1);
    sets->found = DFP_NEW(uint16_t, (size_t)(sets->paths * (sets->max_hops + 1)));
    sets->weighs_links = sets->by_capacity && model->topology->link_type;
    sets->trunk_rates = DFP_NEW(double, dfp_fabric_links(fabric));
    for (uint32_t router = 0; router < fabric->routers; router++)
        for (uint32_t link = fabric->first_link[router + 1]; link-- > fabric->first_link[router];)
            sets->trunk_rates[link] = dfp_port_capacity(model, router, fabric->links[link].port) +
                                      (fabric->links[link].width > 1 ? sets->trunk_rates[link + 1] : 0);
    const size_t pairs = (size_t)fabric->edge_routers * fabric->edge_routers;

    needs->max_hops = (uint32_t)sets->max_hops;
    needs->vc_classes = 1 + needs->max_hops / 2;
    needs->via = DFP_MINIMAL;
    needs->ignores_source = needs->rises_at_turns = true;
    needs->reads_labels = needs->keeps_one_path = sets->split == DFP_SPLIT_BY_FLOW;
    needs->memo_bytes = (size_t)fabric->edge_routers * fabric->routers +
                        (size_t)dfp_min((int64_t)(pairs * recent_set_bytes(sets)), MOST_RECENT_BYTES);
    /* Finding a hop takes several times as long as following it. */
    needs->computed_outcomes = 4.0 * (double)pairs * (double)sets->paths * needs->max_hops + 1;
    return true;
}

void dfp_path_sets_release(void *self)
{
    dfp_path_sets *sets = self;

    if (sets->recent)
        dfp_map_clear(sets->recent);
    free(sets->recent);
    free(sets->found);
    dfp_map_clear(&sets->planned);
    free(sets->blocks);
    free(sets->trunk_rates);
    dfp_distances_free(&sets->distances, &sets->fabric);
    dfp_fabric_free(&sets->fabric);
}

static const uint16_t *path_at(const dfp_path_set *set, uint32_t index)
{
    return set->paths.words + (size_t)index * set->paths.stride;
}

uint32_t dfp_path_set_links(const dfp_path_sets *sets, const dfp_path_set *set, uint32_t from, uint32_t index,
                            uint32_t links[UINT8_MAX])
{
    const uint16_t *path = path_at(set, index);

    for (uint32_t hop = 0; hop < path[0]; hop++) {
        links[hop] = sets->fabric.first_link[from] + path[hop + 1];
        from = sets->fabric.links[links[hop]].to;
    }
    return path[0];
}

static double capacity_of(const dfp_path_sets *sets, const dfp_path_set *set, uint32_t from, uint32_t index)
{
    uint32_t links[UINT8_MAX];
    double least = 0;

    for (uint32_t hop = dfp_path_set_links(sets, set, from, index, links); hop--;)
        least = least > 0 && least < sets->trunk_rates[links[hop]] ? least : sets->trunk_rates[links[hop]];
    return least;
}

dfp_path_set *dfp_path_set_make(const dfp_path_sets *sets, uint32_t from, uint32_t to)
{
    const uint8_t *distances = dfp_distances_to(&sets->distances, &sets->fabric, to);
    dfp_short_paths found = {0, 1 + (uint32_t)dfp_min(sets->max_hops, (int64_t)distances[from] + sets->extra_hops),
                             sets->found};
    double weights[DFP_MOST_SHORT_PATHS];

    dfp_short_paths_find(&sets->fabric, distances, from, to, (uint32_t)sets->paths, &found);
    dfp_path_set *set = dfp_alloc(1, set_bytes(found));

    set->paths = found;
    set->paths.words =
        memcpy(set->ends + found.count, found.words, (size_t)found.count * found.stride * sizeof *found.words);
    for (uint32_t i = 0; i < set->paths.count; i++)
        weights[i] = sets->by_capacity ? capacity_of(sets, set, from, i) : 1;
    dfp_shares_set(set->ends, weights, set->paths.count);
    return set;
}

/* It lasts until the next call. */
static const dfp_path_set *set_of(const dfp_path_sets *sets, uint32_t from, uint32_t to)
{
    const dfp_map_key key = dfp_path_set_key(sets, from, to);
    dfp_path_set *set = sets->planned.count ? dfp_map_get(&sets->planned, key) : NULL;

    if (set || (set = dfp_map_get(sets->recent, key)))
        return set;
    if (sets->recent->count * recent_set_bytes(sets) >= MOST_RECENT_BYTES)
        dfp_map_clear(sets->recent);
    dfp_map_put(sets->recent, key, set = dfp_path_set_make(sets, (uint32_t)key.high, (uint32_t)key.low));
    return set;
}

static const dfp_fabric_link *next_trunk(const dfp_path_sets *sets, const dfp_path_set *set, uint32_t router,
                                         const dfp_packet *packet)
{
    const dfp_fabric *fabric = &sets->fabric;
    const uint16_t *path = path_at(set, packet->route.lane);
    const dfp_fabric_link *trunk = &fabric->links[fabric->first_link[router] + path[packet->hops + 1]];

    if (!sets->blocks || packet->hops + 1 < path[0])
        return trunk;
    /* The last hop leads to another router of the block, whose links lie in the same order. */
    const uint32_t last = fabric->homes[packet->destination].router;

    trunk = &fabric->links[fabric->links[fabric->first_link[last] + trunk->back - fabric->first_link[trunk->to]].back];
    while (trunk > fabric->links + fabric->first_link[router] && trunk[-1].to == last)
        trunk--;
    return trunk;
}

static uint32_t pick_in_trunk(const dfp_path_sets *sets, const dfp_fabric_link *trunk, uint64_t key)
{
    if (!sets->weighs_links)
        return (uint32_t)(key % trunk->width);
    const double *rates = sets->trunk_rates + (trunk - sets->fabric.links);
    const double place = rates[0] * (double)(uint32_t)key / 0x1p32;
    uint32_t link = 0;

    while (link + 1 < trunk->width && rates[link + 1] > place)
        link++;
    return link;
}

dfp_hop dfp_path_sets_route(const void *self, const dfp_view *view, dfp_packet *packet)
{
    const dfp_path_sets *sets = self;
    const uint32_t router = dfp_view_router(view)->id, last = sets->fabric.homes[packet->destination].router;

    if (!packet->hops)
        dfp_route_store(&packet->route, router, 0, 0, 0, 0);
    if (router == last)
        return (dfp_hop){dfp_fabric_exit(&sets->fabric, dfp_view_model(view), packet), packet->route.stage};
    const dfp_path_set *set = set_of(sets, packet->route.via, last);

    if (!packet->hops) {
        uint64_t key = dfp_split_key(sets->split, view, packet);

        packet->route.lane = dfp_shares_pick(set->ends, &key);
        packet->flags |= path_at(set, packet->route.lane)[0] > path_at(set, 0)[0] ? DFP_PACKET_NONMINIMAL : 0;
    }
    const dfp_fabric_link *link = next_trunk(sets, set, router, packet);

    if (link->width > 1)
        link += pick_in_trunk(sets, link, dfp_hash(dfp_split_key(sets->split, view, packet)));
    return dfp_hop_over(link, router, packet);
}

/* Each of a trunk's links waits for each of the next trunk's. */
static void show_trunk(const dfp_fabric_link *trunk, uint32_t router, const dfp_packet *packet,
                       dfp_outcome_visitor visit, void *context)
{
    for (const dfp_fabric_link *link = trunk; link < trunk + trunk->width; link++) {
        dfp_packet leaving = *packet;
        const dfp_hop hop = dfp_hop_over(link, router, &leaving);

        visit(context, &leaving, hop, false);
    }
}

void dfp_path_sets_outcomes(const void *self, const dfp_model *model, uint32_t router, uint32_t in_port,
                            const dfp_packet *packet, dfp_outcome_visitor visit, void *context)
{
    const dfp_path_sets *sets = self;
    const uint32_t last = sets->fabric.homes[packet->destination].router;

    (void)in_port;
    if (router == last) {
        visit(context, packet, (dfp_hop){dfp_fabric_exit(&sets->fabric, model, packet), packet->route.stage}, false);
        return;
    }
    const dfp_path_set *set = set_of(sets, packet->hops ? packet->route.via : router, last);

    if (packet->hops)
        show_trunk(next_trunk(sets, set, router, packet), router, packet, visit, context);
    for (uint32_t i = 0; !packet->hops && i < set->paths.count; i++) {
        dfp_packet routed = *packet;

        dfp_route_store(&routed.route, router, i, 0, 0, 0);
        if (set->ends[i] > (i ? set->ends[i - 1] : 0))
            show_trunk(next_trunk(sets, set, router, &routed), router, &routed, visit, context);
    }
}

bool dfp_path_sets_repeat_earlier(const void *self, uint32_t destination)
{
    return ((const dfp_path_sets *)self)->fabric.homes[destination].place > 0;
}
