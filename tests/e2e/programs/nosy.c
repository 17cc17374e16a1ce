/* The simulator with a routing that reads the state of a router of the user's choice, as an outside one might. */
#include "app/program.h"
#include "elements/routing/paths.h"

typedef struct {
    int64_t reader, router;
} nosy;

static const dfp_param params[] = {
    {"reader", DFP_INTEGER, offsetof(nosy, reader), "0", "The router that asks."},
    {"router", DFP_INTEGER, offsetof(nosy, router), "0", "The router whose state it asks for."},
    {0},
};

static bool prepare(void *self, const dfp_model *model, dfp_routing_needs *needs, dfp_text *notices, dfp_error *error)
{
    (void)self, (void)error;
    dfp_paths_prepare(model, DFP_MINIMAL, DFP_DETOURS_NEVER, needs, notices);
    needs->state_bytes = sizeof(int64_t);
    return true;
}

static void on_start(const void *self, const dfp_view *view)
{
    (void)self;
    *(int64_t *)dfp_view_state(view) = dfp_view_router(view)->id;
}

static dfp_hop first(const void *self, const dfp_view *view, dfp_packet *packet)
{
    const nosy *config = self;
    dfp_path path;

    if (dfp_view_router(view)->id == config->reader &&
        *(const int64_t *)dfp_view_state_of(view, (uint32_t)config->router) != config->router)
        dfp_panic("that was another router's state");
    dfp_path_minimal(view, packet, &path);
    return dfp_path_take(view, packet, &path, false);
}

int main(int argc, char **argv)
{
    static const dfp_routing routing = {{"routing", "nosy", "Minimal paths.", params, sizeof(nosy)},
                                        .prepare = prepare,
                                        .first = first,
                                        .on_start = on_start};

    return dfp_main(argc, argv, (const dfp_element *const[]){&routing.element, NULL});
}
