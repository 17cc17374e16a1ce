#include "components/port.h"

#include "core/params/quantity.h"

uint32_t dfp_port_link_type(const dfp_model *model, uint32_t node, uint32_t port)
{
    const dfp_topology *topology = model->topology;

    return topology->link_type ? topology->link_type(model->topology_self, node, port)
                               : topology->peer(model->topology_self, node, port).link_class;
}

int64_t dfp_port_bits_per_second(const dfp_model *model, uint32_t node, uint32_t port)
{
    return model->links[dfp_port_link_type(model, node, port)].bits_per_second;
}

uint32_t dfp_endpoint_link_type(const dfp_model *model, uint32_t endpoint)
{
    return model->topology->link_type ? dfp_port_link_type(model, dfp_nic_of(model, endpoint), 0) : DFP_HOST_CLASS;
}

int64_t dfp_endpoint_bits_per_second(const dfp_model *model, uint32_t endpoint)
{
    return model->has_unequal_endpoints ? dfp_host_bits_per_second(model, dfp_endpoint_link_type(model, endpoint))
                                        : model->endpoint_bits_per_second;
}

void dfp_describe_node(const dfp_model *model, uint32_t node, dfp_text *text)
{
    const char *name = dfp_node_name(model, node);

    if (node < model->shape.routers)
        dfp_text_add(text, "router %u", node);
    else
        dfp_text_add(text, "NIC %u", node - model->shape.routers);
    if (name)
        dfp_text_add(text, " \"%s\"", dfp_format_excerpt(name).chars);
}

static bool is_called(const char *name, const char *wanted, size_t length)
{
    return name && strlen(name) == length && memcmp(name, wanted, length) == 0;
}

bool dfp_find_router(const dfp_model *model, const char *wanted, size_t length, uint32_t *found, dfp_error *error)
{
    const dfp_topology *topology = model->topology;
    uint32_t matches = 0;

    for (uint32_t router = 0; router < model->shape.routers; router++) {
        if (topology->router_id && is_called(topology->router_id(model->topology_self, router), wanted, length)) {
            *found = router;
            return true;
        }
        if (is_called(dfp_node_name(model, router), wanted, length) && !matches++)
            *found = router;
    }
    if (matches > 1)
        return DFP_FAIL(error, DFP_BAD_INPUT, "%u routers are called \"%s\"; give the ID of one", matches,
                        dfp_format_span(wanted, length).chars);
    return matches ||
           DFP_FAIL(error, DFP_BAD_INPUT, "no router is called \"%s\"", dfp_format_span(wanted, length).chars);
}

int64_t dfp_port_escaping_bytes(const dfp_model *model, const dfp_node *node, uint32_t port)
{
    const int32_t *used = node->used_bytes + dfp_channel(model, port, 0);
    const int32_t whole = dfp_class_of(model, &node->links[port])->buffer_bytes;
    /* A pause of a whole class already shows on the routing's VCs, and must not weigh more because these exist. */
    const bool shares_pauses = dfp_pauses_whole_classes(model);
    int64_t bytes = 0;

    for (uint32_t vc = model->routing_vcs; vc < model->vcs; vc++)
        bytes += used[vc] - (shares_pauses && used[vc] >= whole ? whole : 0);
    return bytes;
}

uint32_t dfp_port_least_loaded_vc(const dfp_model *model, const dfp_node *node, uint32_t port, uint32_t vc_class)
{
    dfp_vc_range range = model->vc_ranges[vc_class];
    const int32_t *used = node->used_bytes + dfp_channel(model, port, 0);
    const int32_t *waiting = node->waiting_bytes + dfp_channel(model, port, 0);
    uint32_t best = range.first;

    for (uint32_t vc = range.first + 1U; vc < range.first + range.count; vc++)
        if (used[vc] + waiting[vc] < used[best] + waiting[best])
            best = vc;
    return best;
}

uint32_t dfp_port_ordered_vc(const dfp_model *model, uint32_t vc_class, uint32_t source)
{
    const dfp_vc_range range = model->vc_ranges[vc_class];

    return range.first + (uint32_t)(dfp_hash(source) % range.count);
}

static int by_router_and_port(const void *left, const void *right)
{
    const dfp_router_port *a = left, *b = right;

    return a->router != b->router ? DFP_COMPARE(a->router, b->router) : DFP_COMPARE(a->port, b->port);
}

void dfp_ports_sort(dfp_router_port *ports, size_t count)
{
    if (count)
        qsort(ports, count, sizeof *ports, by_router_and_port);
}

bool dfp_port_list_has(dfp_port_list list, uint32_t router, uint32_t port)
{
    return list.count &&
           bsearch(&(dfp_router_port){router, port}, list.items, list.count, sizeof *list.items, by_router_and_port);
}
