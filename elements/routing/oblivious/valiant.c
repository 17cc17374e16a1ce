/* Valiant's routing: every packet takes a random detour, which makes any traffic look uniform at twice the load. */
#include "elements/routing/paths.h"

typedef struct {
    int via;
} valiant;

static const dfp_param params[] = {DFP_VIA_PARAM(valiant, via), {0}};

static bool prepare(void *self, const dfp_model *model, dfp_routing_needs *needs, dfp_text *notices, dfp_error *error)
{
    const valiant *config = self;

    (void)error;
    dfp_paths_prepare(model, config->via, DFP_DETOURS_ALWAYS, needs, notices);
    return true;
}

static dfp_hop first(const void *self, const dfp_view *view, dfp_packet *packet)
{
    const valiant *config = self;
    dfp_path path;
    bool detours = dfp_path_detour(view, packet, config->via, &path);

    if (!detours)
        dfp_path_minimal(view, packet, &path);
    return dfp_path_take(view, packet, &path, detours);
}

const dfp_routing dfp_routing_valiant = {
    .element = {"routing", "valiant", "Always a random detour.", params, sizeof(valiant)},
    .prepare = prepare,
    .first = first,
};
