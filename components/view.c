#include "components/view.h"

/* Routers are numbered unit by unit. */
static const dfp_unit *unit_of(const dfp_view *view)
{
    const dfp_unit *first = view->network->units;

    for (uint32_t count = view->model->shape.units; count > 1; count -= count / 2)
        if (first[count / 2].first_router <= view->node->id)
            first += count / 2;
    return first;
}

const void *dfp_view_state_of(const dfp_view *view, uint32_t router)
{
    const dfp_unit *unit = unit_of(view);
    const char *unit_name = dfp_shape_unit_name(&view->model->shape);

    if (DFP_UNLIKELY(router - unit->first_router >= unit->routers))
        dfp_panic("the routing %s broke a rule at %lld ps: router %u asked dfp_view_state_of for router %u, but a "
                  "routing may read only the state of its own %s, here routers %u to %u. Other %ss may be on other "
                  "ranks, so their state has to travel in packets or credits",
                  view->model->routing->element.name, (long long)view->now_ps, view->node->id, router, unit_name,
                  unit->first_router, unit->first_router + unit->routers - 1, unit_name);
    return dfp_view_state_within(view, router);
}
