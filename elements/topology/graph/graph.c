/* Checks a listed graph, and builds its wiring. */
#include "elements/topology/graph/graph.h"

#include "core/params/quantity.h"
#include "elements/topology/graph/graph_table.h"

/* A list stops growing once it is over its limit, which is enough to refuse it. */
uint32_t dfp_graph_add_router(dfp_graph_topology *graph, int64_t group, int64_t endpoints)
{
    if (graph->routers.count <= DFP_GRAPH_MAX_ROUTERS)
        *DFP_PUSH(graph->routers) = (dfp_graph_router){group, endpoints};
    return (uint32_t)graph->routers.count - 1;
}

void dfp_graph_add_cable(dfp_graph_topology *graph, int64_t one, int64_t other, int64_t link_class)
{
    if (graph->cables.count <= DFP_GRAPH_MAX_CABLES)
        *DFP_PUSH(graph->cables) = (dfp_graph_cable){{one, other}, link_class};
}

static bool check_routers(const dfp_graph_topology *graph, dfp_error *error)
{
    int64_t group = -1, filled = 0; /* The groups so far that have endpoints. */

    for (size_t i = 0; i < graph->routers.count; i++) {
        const dfp_graph_router *router = &graph->routers.items[i];

        if (router->group != group + 1 && (router->group != group || !i))
            return DFP_REFUSE(error, "topology",
                              "router %zu is in group %lld, but routers must be listed group by group, from group 0 on "
                              "and leaving none out",
                              i, (long long)router->group);
        group = router->group;
        if (router->endpoints < 0 || router->endpoints > DFP_GRAPH_MAX_PORTS)
            return DFP_REFUSE(error, "topology", "router %zu has %lld endpoints; expected 0 to %d", i,
                              (long long)router->endpoints, DFP_GRAPH_MAX_PORTS);
        if (router->endpoints && group > filled)
            return DFP_REFUSE(error, "topology",
                              "group %lld has no endpoints, so it must come after group %lld, which has some",
                              (long long)filled, (long long)group);
        filled = router->endpoints ? group + 1 : filled;
    }
    return filled || DFP_REFUSE(error, "topology", "no router has an endpoint");
}

static bool check_cables(const dfp_graph_topology *graph, const char *const *link_classes, dfp_error *error)
{
    int classes = 0;

    while (classes < DFP_MAX_LINK_CLASSES && link_classes[classes])
        classes++;
    for (size_t i = 0; i < graph->cables.count; i++) {
        const dfp_graph_cable *cable = &graph->cables.items[i];

        for (int end = 0; end < 2; end++)
            if ((uint64_t)cable->routers[end] >= graph->routers.count)
                return DFP_REFUSE(error, "topology", "cable %zu ends at router %lld, but the routers are 0 to %zu", i,
                                  (long long)cable->routers[end], graph->routers.count - 1);
        if (cable->routers[0] == cable->routers[1])
            return DFP_REFUSE(error, "topology", "cable %zu joins router %lld to itself", i,
                              (long long)cable->routers[0]);
        if (cable->link_class <= DFP_HOST_CLASS || cable->link_class >= classes)
            return DFP_REFUSE(error, "topology",
                              "cable %zu has link class %lld, but class 0 is the host's and the topology names %d more",
                              i, (long long)cable->link_class, classes - 1);
    }
    return true;
}

/* Gives each cable a port at both ends. */
static bool lay_cables(dfp_graph_topology *graph, dfp_error *error)
{
    dfp_graph_router *routers = graph->routers.items;
    dfp_shape *shape = &graph->shape;
    uint32_t *laid = DFP_NEW(uint32_t, shape->routers);

    for (size_t i = 0; i < 2 * graph->cables.count; i++)
        routers[graph->cables.items[i / 2].routers[i % 2] + 1].first_end++;
    for (uint32_t i = 0; i < shape->routers; i++)
        routers[i + 1].first_end += routers[i].first_end;
    graph->ends = DFP_NEW(dfp_graph_end, 2 * graph->cables.count);
    for (size_t i = 0; i < graph->cables.count; i++) {
        const dfp_graph_cable *cable = &graph->cables.items[i];
        const int64_t *at = cable->routers;
        const uint32_t places[2] = {laid[at[0]]++, laid[at[1]]++};

        for (int end = 0; end < 2; end++)
            graph->ends[routers[at[end]].first_end + places[end]] = (dfp_graph_end){
                (uint16_t)at[!end], (uint16_t)(routers[at[!end]].endpoints + places[!end]), (uint8_t)cable->link_class};
        shape->links[cable->link_class] += 2;
        *(routers[at[0]].group == routers[at[1]].group ? &shape->inner_classes : &shape->crossing_classes) |=
            1U << cable->link_class;
    }
    free(laid);
    for (uint32_t i = 0; i < shape->routers; i++) {
        shape->router_ports = (uint32_t)dfp_max(shape->router_ports, dfp_graph_ports(graph, i));
        if (shape->router_ports > DFP_GRAPH_MAX_PORTS)
            return DFP_REFUSE(error, "topology", "router %u has %u endpoints and cables; the limit is %d", i,
                              shape->router_ports, DFP_GRAPH_MAX_PORTS);
    }
    return true;
}

static void number_endpoints(dfp_graph_topology *graph)
{
    dfp_graph_router *routers = graph->routers.items;
    dfp_shape *shape = &graph->shape;

    shape->units = (uint32_t)routers[shape->routers - 1].group + 1;
    shape->group_starts = graph->group_starts = DFP_NEW(uint32_t, shape->units + 1);
    shape->router_starts = graph->router_starts = DFP_NEW(uint32_t, shape->routers + 1);
    graph->unit_starts = DFP_NEW(uint32_t, shape->units + 1);
    for (uint32_t i = 0; i < shape->routers; i++) {
        const uint32_t group = (uint32_t)routers[i].group, endpoints = (uint32_t)routers[i].endpoints;

        shape->groups = endpoints ? group + 1 : shape->groups;
        shape->endpoints_per_router = (uint32_t)dfp_max(shape->endpoints_per_router, endpoints);
        routers[i + 1].first_endpoint = shape->endpoints += endpoints;
        routers[i + 1].first_edge = shape->edge_routers += endpoints > 0;
        graph->group_starts[group + 1] = graph->router_starts[shape->edge_routers] = shape->endpoints;
        graph->unit_starts[group + 1] = i + 1;
        const dfp_extent unit = dfp_graph_extent(graph, group);

        shape->unit_nodes = (uint32_t)dfp_max(shape->unit_nodes, unit.routers + unit.nics);
    }
    shape->nics = shape->endpoints;
    shape->links[DFP_HOST_CLASS] = 2 * (uint64_t)shape->endpoints;
    graph->router_of = DFP_NEW(uint16_t, shape->endpoints);
    for (uint32_t i = 0; i < shape->routers; i++)
        for (uint32_t endpoint = routers[i].first_endpoint; endpoint < routers[i + 1].first_endpoint; endpoint++)
            graph->router_of[endpoint] = (uint16_t)i;
}

/* Whether paths are long, and traffic joins them on the way: most cables have endpoints at both ends. */
static bool has_rows(const dfp_graph_topology *graph)
{
    enum { LONGEST_SHORT_PATH = 4 };
    size_t direct = 0;

    for (size_t i = 0; i < graph->cables.count; i++) {
        const int64_t *ends = graph->cables.items[i].routers;

        direct += graph->routers.items[ends[0]].endpoints && graph->routers.items[ends[1]].endpoints;
    }
    return graph->diameter > LONGEST_SHORT_PATH && 2 * direct > graph->cables.count;
}

bool dfp_graph_build(dfp_graph_topology *graph, const char *const *link_classes, dfp_shape *shape, dfp_error *error)
{
    if (graph->routers.count > DFP_GRAPH_MAX_ROUTERS || graph->cables.count > DFP_GRAPH_MAX_CABLES)
        return DFP_REFUSE(error, "topology", "the graph is too large; the limits are %d routers and %d cables",
                          DFP_GRAPH_MAX_ROUTERS, DFP_GRAPH_MAX_CABLES);
    if (!check_routers(graph, error) || !check_cables(graph, link_classes, error))
        return false;
    graph->shape = (dfp_shape){.routers = (uint32_t)graph->routers.count,
                               .endpoints_per_nic = 1,
                               .nic_ports = 1,
                               .inner_classes = 1U << DFP_HOST_CLASS};
    *DFP_PUSH(graph->routers) = (dfp_graph_router){0};
    number_endpoints(graph);
    if (!lay_cables(graph, error) || !dfp_graph_find_paths(graph, error))
        return false;
    graph->shape.favours_age = has_rows(graph);
    graph->shape.table_bytes = sizeof *graph->ways * graph->shape.edge_routers * graph->shape.routers;
    *shape = graph->shape;
    return true;
}

void dfp_graph_release(void *self)
{
    dfp_graph_topology *graph = self;
    void *owned[] = {graph->routers.items, graph->cables.items, graph->group_starts, graph->router_starts,
                     graph->unit_starts,   graph->router_of,    graph->ends,         graph->ways};

    for (size_t i = 0; i < DFP_COUNT(owned); i++)
        free(owned[i]);
}

dfp_extent dfp_graph_extent(const void *self, uint32_t unit)
{
    const dfp_graph_topology *graph = self;
    const uint32_t *routers = graph->unit_starts + unit, *endpoints = graph->group_starts + unit;

    return (dfp_extent){routers[0], routers[1] - routers[0], graph->shape.routers + endpoints[0],
                        endpoints[1] - endpoints[0]};
}

uint32_t dfp_graph_ports(const void *self, uint32_t node)
{
    const dfp_graph_topology *graph = self;
    const dfp_graph_router *routers = graph->routers.items;

    return node < graph->shape.routers
               ? (uint32_t)routers[node].endpoints + routers[node + 1].first_end - routers[node].first_end
               : 1;
}

dfp_peer dfp_graph_peer(const void *self, uint32_t node, uint32_t port)
{
    const dfp_graph_topology *graph = self;
    const dfp_graph_router *routers = graph->routers.items;

    if (node >= graph->shape.routers) {
        const uint32_t endpoint = node - graph->shape.routers, router = graph->router_of[endpoint];

        return (dfp_peer){true, DFP_HOST_CLASS, (uint16_t)(endpoint - routers[router].first_endpoint), router,
                          (uint32_t)routers[router].group};
    }
    if (port >= dfp_graph_ports(graph, node))
        return (dfp_peer){.connected = false};
    if (port < routers[node].endpoints)
        return (dfp_peer){true, DFP_HOST_CLASS, 0, graph->shape.routers + routers[node].first_endpoint + port,
                          (uint32_t)routers[node].group};
    const dfp_graph_end end = graph->ends[routers[node].first_end + port - routers[node].endpoints];

    return (dfp_peer){true, end.link_class, end.port, end.router, (uint32_t)routers[end.router].group};
}
