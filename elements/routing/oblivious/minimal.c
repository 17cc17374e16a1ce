/* Minimal routing: over at most one global link, drawn at random where links are parallel. */
#include "elements/routing/paths.h"

static bool prepare(void *self, const dfp_model *model, dfp_routing_needs *needs, dfp_text *notices, dfp_error *error)
{
    (void)self, (void)error;
    dfp_paths_prepare(model, DFP_MINIMAL, DFP_DETOURS_NEVER, needs, notices);
    return true;
}

static dfp_hop first(const void *self, const dfp_view *view, dfp_packet *packet)
{
    dfp_path path;

    (void)self;
    dfp_path_minimal(view, packet, &path);
    return dfp_path_take(view, packet, &path, false);
}

const dfp_routing dfp_routing_minimal = {
    .element = {"routing", "minimal", "Always the direct path."},
    .prepare = prepare,
    .first = first,
};
