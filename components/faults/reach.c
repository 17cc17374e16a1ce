#include "components/faults/reach.h"

#include "core/params/quantity.h"

enum { TABLE_BYTES = 64 << 20, MOST_RANGES = 40 };
#define NO_ISLAND UINT32_MAX

void dfp_reach_free(dfp_reach *reach)
{
    for (size_t i = 0; i < reach->table_count; i++)
        free(reach->tables[i].links);
    free(reach->tables);
    free(reach->islands);
    free(reach->queue);
}

static bool has_failed(const dfp_reach *reach, const dfp_faults *faults, uint32_t node, uint32_t port, int64_t time_ps)
{
    if (reach->failed == DFP_DOWN_EVER)
        return dfp_faults_down_ps(faults, node, port, 0, DFP_NEVER) != DFP_NEVER;
    return reach->failed == DFP_DOWN_FOR_GOOD ? dfp_faults_is_down_for_good(faults, node, port, time_ps)
                                              : dfp_faults_is_down(faults, node, port, time_ps);
}

/* The router that a port leads to, or NO_ISLAND if it leads to none or is down. */
static uint32_t router_beyond(const dfp_reach *reach, const dfp_model *model, uint32_t node, uint32_t port,
                              int64_t time_ps)
{
    const dfp_peer peer = model->topology->peer(model->topology_self, node, port);

    if (!peer.connected || peer.node >= model->shape.routers)
        return NO_ISLAND;
    return has_failed(reach, model->faults, node, port, time_ps) ? NO_ISLAND : peer.node;
}

static uint32_t ports_of(const dfp_model *model, uint32_t node)
{
    return model->topology->ports(model->topology_self, node);
}

static uint32_t *queue_of(dfp_reach *reach, const dfp_model *model)
{
    if (!reach->queue)
        reach->queue = DFP_NEW(uint32_t, (size_t)model->shape.routers + 1);
    return reach->queue;
}

static const uint32_t *islands_at(dfp_reach *reach, const dfp_model *model, int64_t time_ps)
{
    const size_t epoch = dfp_faults_epoch(model->faults, time_ps);

    if (reach->islands && reach->islands_epoch == epoch)
        return reach->islands;
    uint32_t *queue = queue_of(reach, model);
    uint32_t *islands = reach->islands = dfp_realloc(reach->islands, model->shape.routers, sizeof *islands);

    reach->islands_epoch = epoch;
    memset(islands, UINT8_MAX, model->shape.routers * sizeof *islands);
    for (uint32_t first = 0; first < model->shape.routers; first++) {
        size_t count = islands[first] == NO_ISLAND;

        if (count)
            islands[first] = queue[0] = first;
        for (size_t done = 0; done < count; done++)
            for (uint32_t port = 0, ports = ports_of(model, queue[done]); port < ports; port++) {
                const uint32_t next = router_beyond(reach, model, queue[done], port, time_ps);

                if (next != NO_ISLAND && islands[next] == NO_ISLAND)
                    islands[queue[count++] = next] = first;
            }
    }
    return islands;
}

static bool touches(const dfp_reach *reach, const dfp_model *model, uint32_t nic, uint32_t island, int64_t time_ps)
{
    for (uint32_t port = 0; port < ports_of(model, nic); port++) {
        const uint32_t router = router_beyond(reach, model, nic, port, time_ps);

        if (router != NO_ISLAND && reach->islands[router] == island)
            return true;
    }
    return false;
}

bool dfp_reach_connects(dfp_reach *reach, const dfp_model *model, uint32_t node, uint32_t nic, int64_t time_ps)
{
    const uint32_t *islands = islands_at(reach, model, time_ps);

    if (node < model->shape.routers)
        return touches(reach, model, nic, islands[node], time_ps);
    for (uint32_t port = 0; port < ports_of(model, node); port++) {
        const uint32_t router = router_beyond(reach, model, node, port, time_ps);

        if (router != NO_ISLAND && touches(reach, model, nic, islands[router], time_ps))
            return true;
    }
    return false;
}

const uint8_t *dfp_reach_distances(dfp_reach *reach, const dfp_model *model, uint32_t nic, int64_t time_ps)
{
    const size_t epoch = dfp_faults_epoch(model->faults, time_ps), routers = model->shape.routers;
    uint32_t *queue = queue_of(reach, model);

    if (!reach->tables) {
        reach->table_count = (size_t)dfp_min(model->shape.nics, (int64_t)(TABLE_BYTES / routers) + 1);
        reach->tables = DFP_NEW(dfp_distances, reach->table_count);
    }
    dfp_distances *table = &reach->tables[nic % reach->table_count];
    if (table->nic == nic && table->epoch == epoch)
        return table->links;
    *table = (dfp_distances){epoch, nic, dfp_realloc(table->links, routers, 1)};
    memset(table->links, DFP_OUT_OF_REACH, routers);
    queue[0] = nic;
    for (size_t done = 0, count = 1; done < count; done++) {
        const uint32_t node = queue[done], further = done ? table->links[node] + 1U : 1;

        for (uint32_t port = 0, ports = ports_of(model, node); port < ports && further < DFP_OUT_OF_REACH; port++) {
            const uint32_t next = router_beyond(reach, model, node, port, time_ps);

            if (next != NO_ISLAND && table->links[next] == DFP_OUT_OF_REACH)
                table->links[queue[count++] = next] = (uint8_t)further;
        }
    }
    return table->links;
}

static uint32_t largest_island(dfp_reach *reach, const dfp_model *model, int64_t time_ps)
{
    const uint32_t *islands = islands_at(reach, model, time_ps);
    uint32_t *links = DFP_NEW(uint32_t, model->shape.routers), largest = 0;

    for (uint32_t nic = model->shape.routers; nic < model->shape.routers + model->shape.nics; nic++)
        for (uint32_t port = 0; port < ports_of(model, nic); port++) {
            const uint32_t router = router_beyond(reach, model, nic, port, time_ps);

            if (router != NO_ISLAND && ++links[islands[router]] > links[largest])
                largest = islands[router];
        }
    free(links);
    return largest;
}

bool dfp_faults_may_cut_off(const dfp_model *model)
{
    dfp_reach worst = {DFP_DOWN_EVER};
    const uint32_t mainland = largest_island(&worst, model, 0), end = model->shape.routers + model->shape.nics;
    uint32_t nic = model->shape.routers;

    while (nic < end && touches(&worst, model, nic, mainland, 0))
        nic++;
    dfp_reach_free(&worst);
    return nic < end;
}

void dfp_describe_endpoint(const dfp_model *model, uint32_t endpoint, dfp_text *text)
{
    const char *name = dfp_node_name(model, dfp_nic_of(model, endpoint));

    dfp_text_add(text, "%u", endpoint);
    if (name)
        dfp_text_add(text, " \"%s\"", dfp_format_excerpt(name).chars);
}

uint32_t dfp_reach_name_unreachable(dfp_reach *reach, const dfp_model *model, int64_t time_ps, bool by_name,
                                    dfp_text *text)
{
    const uint32_t mainland = largest_island(reach, model, time_ps);
    uint32_t count = 0, ranges = 0;

    for (uint32_t first = 0, end = 0; first<model->shape.endpoints; first = end> first ? end : first + 1) {
        const bool is_named = by_name && dfp_node_name(model, dfp_nic_of(model, first));

        for (end = first; end < model->shape.endpoints &&
                          !touches(reach, model, dfp_nic_of(model, end), mainland, time_ps) &&
                          (end == first || !(is_named || (by_name && dfp_node_name(model, dfp_nic_of(model, end)))));)
            end++;
        count += end - first;
        if (end == first || ++ranges > MOST_RANGES)
            continue;
        dfp_text_add(text, "%s", ranges > 1 ? ", " : "");
        if (is_named)
            dfp_describe_endpoint(model, first, text);
        else
            dfp_text_add(text, "%u", first);
        if (end - first > 1)
            dfp_text_add(text, "-%u", end - 1);
    }
    if (ranges > MOST_RANGES)
        dfp_text_add(text, ", ...");
    return count;
}
