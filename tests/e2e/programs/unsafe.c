/* The simulator with two routings that can deadlock and a congestion control that lets nothing out, added from
 * outside the library as a user's own would be. */
#include "app/program.h"
#include "elements/routing/paths.h"
#include "elements/topology/dragonfly/dragonfly.h"

static bool prepare(void *self, const dfp_model *model, dfp_routing_needs *needs, dfp_text *notices, dfp_error *error)
{
    const dfp_dragonfly *net = model->topology_self;

    (void)self, (void)error;
    dfp_paths_prepare(model, DFP_MINIMAL, DFP_DETOURS_NEVER, needs, notices);
    needs->max_hops += net->a;
    return true;
}

static dfp_hop minimal(const dfp_view *view, dfp_packet *packet)
{
    dfp_path path;

    if (packet->hops)
        return dfp_path_follow(view, packet);
    dfp_path_minimal(view, packet, &path);
    return dfp_path_take(view, packet, &path, false);
}

static dfp_hop one_vc(const void *self, const dfp_view *view, dfp_packet *packet)
{
    (void)self;
    return (dfp_hop){minimal(view, packet).port, 0};
}

static dfp_hop ring(const void *self, const dfp_view *view, dfp_packet *packet)
{
    const dfp_dragonfly *net = dfp_view_model(view)->topology_self;
    uint32_t here = dfp_view_router(view)->id, last = dfp_dragonfly_router_of(net, packet->destination);

    (void)self;
    if (here >= net->a || last >= net->a || here == last)
        return minimal(view, packet);
    return (dfp_hop){(uint16_t)dfp_dragonfly_local_port(net, here, (here + 1) % net->a), 0};
}

static bool never(const void *self, const dfp_pacing *pacing)
{
    (void)self, (void)pacing;
    return false;
}

int main(int argc, char **argv)
{
    static const dfp_routing routings[] = {
        {{"routing", "one-vc", "Minimal paths, all on one VC."}, .prepare = prepare, .first = one_vc, .next = one_vc},
        {{"routing", "ring", "Group 0 is a one-way ring."}, .prepare = prepare, .first = ring, .next = ring},
    };
    static const dfp_congestion shut = {{"congestion", "shut", "No data may leave."}, .allows = never};

    return dfp_main(argc, argv,
                    (const dfp_element *const[]){&routings[0].element, &routings[1].element, &shut.element, NULL});
}
