/* The wiring, paths, loads and proof of Dragonfly+ networks of uneven shapes, against walks along their links. */
#include <math.h>

#include "app/check/walk.h"
#include "app/cli/check_findings.h"
#include "elements/registry.h"
#include "tests/unit/sandbox.h"

static const dfp_element *const extra[] = {&dfp_partitioner_metis.element, NULL};
static const dfp_registry registry = {dfp_model_elements, extra};

static const struct {
    int p, leaves, spines, h, groups;
    const char *arrangement;
} shapes[] = {
    {2, 2, 2, 2, 5, "absolute"}, {1, 2, 3, 2, 7, "palmtree"}, {1, 3, 2, 5, 4, "circulant"},
    {2, 2, 4, 2, 4, "relative"}, {1, 2, 2, 5, 3, "absolute"}, {2, 1, 1, 3, 4, "relative"},
    {1, 2, 5, 1, 4, "absolute"}, {1, 2, 3, 1, 2, "absolute"}, {2, 3, 2, 0, 1, "absolute"},
};

static dfp_config *read_study(dfp_study *study, int shape, const char *rest)
{
    char text[512];
    dfp_text notices = {0};
    dfp_error error = {0};

    snprintf(
        text, sizeof text,
        "[topology]\ntype = dragonfly_plus\nendpoints_per_leaf = %d\nleaves_per_group = %d\nspines_per_group = %d\n"
        "global_links_per_spine = %d\ngroups = %d\narrangement = %s\n%s\n",
        shapes[shape].p, shapes[shape].leaves, shapes[shape].spines, shapes[shape].h, shapes[shape].groups,
        shapes[shape].arrangement, rest);
    sandbox_write("plus.ini", text);
    dfp_config *config = dfp_config_load("plus.ini", NULL, 0, &error);
    ck_assert_msg(config && dfp_study_read(study, config, &registry, &notices, &error), "%s", error.message);
    free(notices.chars);
    return config;
}

START_TEST(wiring_is_symmetric_and_counted)
{
    dfp_study study;
    dfp_config *config = read_study(&study, _i, "");
    const dfp_model *model = &study.model;
    uint64_t links[DFP_MAX_LINK_CLASSES] = {0};

    for (uint32_t node = 0; node < model->shape.routers + model->shape.nics; node++)
        for (uint32_t port = 0; port < model->topology->ports(model->topology_self, node); port++) {
            dfp_peer there = model->topology->peer(model->topology_self, node, port);

            if (!there.connected)
                continue;
            dfp_peer back = model->topology->peer(model->topology_self, there.node, there.port);
            dfp_extent unit = model->topology->extent(model->topology_self, there.unit);

            ck_assert(back.connected && back.node == node && back.port == port && back.link_class == there.link_class);
            ck_assert(there.node - unit.first_router < unit.routers || there.node - unit.first_nic < unit.nics);
            links[there.link_class]++;
        }
    ck_assert_mem_eq(links, model->shape.links, sizeof links);
    dfp_config_free(config);
}
END_TEST

static void check_path(const dfp_model *model, dfp_path_kind kind, uint32_t router, uint32_t destination, uint64_t draw)
{
    const dfp_topology *topology = model->topology;
    const void *self = model->topology_self;
    dfp_path path;
    uint32_t hops = 0, crossings = 0;

    ck_assert(topology->path(self, kind, router, destination, draw, &path));
    const uint32_t foreseen = topology->hops(self, router, destination, path.route);
    while (router < model->shape.routers && hops < 10) {
        dfp_hop hop = topology->follow(self, router, destination, &path.route);
        dfp_peer peer = topology->peer(self, router, hop.port);
        bool crosses = model->shape.crossing_classes >> peer.link_class & 1;

        if (!peer.connected || (!hops++ && hop.port != path.first_port) ||
            (crosses && !crossings++ && (router != path.exit_router || hop.port != path.exit_port)))
            ck_abort_msg("router %u port %u is not on the path to %u", router, hop.port, destination);
        router = peer.node;
    }
    ck_assert(router == model->shape.routers + destination && hops == foreseen + 1);
    ck_assert(kind == DFP_MINIMAL ? crossings <= 1 : crossings == 2);
}

/* From spines too, where progressive routing draws. */
START_TEST(paths_are_as_described)
{
    dfp_study study;
    dfp_config *config = read_study(&study, _i, "");
    const dfp_model *model = &study.model;

    for (dfp_path_kind kind = DFP_VIA_GROUP; kind <= DFP_MINIMAL; kind++)
        for (uint32_t router = 0; router < model->shape.routers; router++)
            for (uint32_t to = 0; to < model->shape.endpoints; to += 3) {
                const uint64_t choices = dfp_walk_choices(model, kind, router, to);

                for (uint64_t i = 0; i < choices; i++)
                    check_path(model, kind, router, to, UINT64_MAX / choices * i + UINT64_MAX / choices / 2);
            }
    dfp_config_free(config);
}
END_TEST

START_TEST(link_loads_equal_a_walk)
{
    for (dfp_path_kind kind = DFP_VIA_GROUP; kind <= DFP_MINIMAL; kind++) {
        dfp_study study;
        dfp_config *config = read_study(&study, _i / 2, _i % 2 ? "[traffic]\npattern = permutation" : "");
        dfp_topology walking = *study.model.topology;
        double *summed = dfp_link_loads(&study.model, kind), total = 0;

        walking.link_loads = NULL;
        study.model.topology = &walking;
        double *walked = dfp_link_loads(&study.model, kind);
        for (size_t link = 0; link < (size_t)study.model.shape.routers * study.model.shape.router_ports; link++) {
            ck_assert_double_eq_tol(summed[link], walked[link], 1e-9);
            total += walked[link];
        }
        ck_assert(total > 0);
        free(summed);
        free(walked);
        dfp_config_free(config);
    }
}
END_TEST

START_TEST(par_is_proved_on_the_network_itself)
{
    dfp_study study;
    dfp_config *config =
        read_study(&study, _i / 2, _i % 2 ? "[routing]\nalgorithm = par\nvia = group" : "[routing]\nalgorithm = par");
    dfp_proof proof;

    dfp_prove(&study.model, &proof);
    ck_assert_msg(proof.verdict == DFP_PROOF_ACYCLIC && !proof.on_smaller_network, "%s", proof.detail);
    dfp_config_free(config);
}
END_TEST

void add_tests(TCase *tests)
{
    sandbox_use(tests);
    tcase_set_timeout(tests, 120);
    tcase_add_loop_test(tests, wiring_is_symmetric_and_counted, 0, DFP_COUNT(shapes));
    tcase_add_loop_test(tests, paths_are_as_described, 0, DFP_COUNT(shapes));
    tcase_add_loop_test(tests, link_loads_equal_a_walk, 0, 2 * DFP_COUNT(shapes));
    tcase_add_loop_test(tests, par_is_proved_on_the_network_itself, 0, 2 * DFP_COUNT(shapes));
}
