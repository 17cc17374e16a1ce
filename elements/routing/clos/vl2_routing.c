/* VL2's load balancing (Greenberg et al. 2009): ECMP up to an intermediate switch, and ECMP down. It differs from ECMP
 * on shortest paths only where two leaves share their aggregation switches. */
#include "elements/routing/multipath/next_hops.h"
#include "elements/topology/datacentre/vl2.h"

enum { HOPS = 4 };

static bool prepare(void *self, const dfp_model *model, dfp_routing_needs *needs, dfp_text *notices, dfp_error *error)
{
    (void)notices;
    if (model->topology != &dfp_topology_vl2)
        return DFP_REFUSE(error, "routing.algorithm", "vl2 routing needs topology.type = vl2, not %s",
                          model->topology->element.name);
    dfp_multipath_prepare(self, model, needs);
    needs->max_hops = HOPS;
    needs->reads_labels = needs->keeps_one_path = needs->is_oblivious = true;
    return true;
}

/* After one hop, a packet is at an aggregation switch on its way up. */
static void find_ports(const dfp_model *model, uint32_t router, const dfp_packet *packet, dfp_port_set *ports)
{
    const uint32_t count = model->topology->ports(model->topology_self, router);

    if (packet->hops == 1)
        dfp_port_set_range(ports, count / 2, count / 2);
    else
        dfp_next_hops_find(model, router, packet->destination, ports);
}

static dfp_hop route(const void *self, const dfp_view *view, dfp_packet *packet)
{
    const dfp_model *model = dfp_view_model(view);
    const uint32_t router = dfp_view_router(view)->id;
    const uint64_t pair = dfp_hash_pair(dfp_hash_pair((uint64_t)model->run.seed, router),
                                        (uint64_t)packet->source << 32 | packet->destination);
    dfp_next_hops group; /* An initialiser would clear its whole list. */

    group.routing = self;
    group.view = view;
    group.destination = packet->destination;
    group.ports.list[0] = 0; /* For the static analyser, which cannot tell that no group is empty. */
    find_ports(model, router, packet, &group.ports);
    const uint64_t flow = dfp_hash_pair(pair, dfp_packet_label(model, packet));
    const uint32_t member = group.ports.count > 1 ? dfp_next_hops_pick(&group, flow) : 0;

    return (dfp_hop){(uint16_t)dfp_port_set_at(&group.ports, member)};
}

static void outcomes(const void *self, const dfp_model *model, uint32_t router, uint32_t in_port,
                     const dfp_packet *packet, dfp_outcome_visitor visit, void *context)
{
    dfp_port_set ports;

    (void)self, (void)in_port;
    find_ports(model, router, packet, &ports);
    for (uint32_t i = 0; i < ports.count; i++)
        visit(context, packet, (dfp_hop){(uint16_t)dfp_port_set_at(&ports, i)}, false);
}

const dfp_routing dfp_routing_vl2 = {
    .element = {"routing", "vl2", "On VL2: each flow goes through the intermediate switch that its hash picks.", NULL,
                sizeof(dfp_multipath), .release = dfp_multipath_release},
    .prepare = prepare,
    .first = route,
    .next = route,
    .outcomes = outcomes,
};
