/* The link loads and the balanced VCs of tori and meshes, against walks along their paths. */
#include "app/check/walk.h"
#include "app/cli/check_findings.h"
#include "tests/unit/sandbox.h"
#include "tests/unit/small_study.h"

/* With one, two and many groups, some of them no slabs. */
static const char *const shapes[] = {
    "type = torus\ndimensions = 2\nendpoints_per_router = 3",
    "type = torus\ndimensions = 7",
    "type = torus\ndimensions = 6x4\nendpoints_per_router = 2",
    "type = torus\ndimensions = 4x1x3x2",
    "type = torus\ndimensions = 6x4\nrouters_per_group = 8",
    "type = torus\ndimensions = 5x2\nrouters_per_group = 10",
    "type = mesh\ndimensions = 3x4x2\nendpoints_per_router = 2\nrouters_per_group = 4",
    "type = mesh\ndimensions = 5x2",
};
static const char *const patterns[] = {
    "traffic.pattern=uniform",
    "traffic.pattern=permutation",
    "traffic.pattern=hot_spot",
};

static dfp_model *read_model(small_study *small, const char *topology, const char *override)
{
    char text[256];

    snprintf(text, sizeof text, "[topology]\n%s\n", topology);
    sandbox_write("torus.ini", text);
    small_study_load(small, "torus.ini", OVERRIDES(override));
    return &small->study.model;
}

START_TEST(link_loads_equal_a_walk)
{
    for (dfp_path_kind kind = DFP_VIA_GROUP; kind <= DFP_MINIMAL; kind++)
        for (size_t pattern = 0; pattern < DFP_COUNT(patterns); pattern++) {
            small_study small;
            dfp_model *model = read_model(&small, shapes[_i], patterns[pattern]);
            dfp_topology walking = *model->topology;
            double *summed = dfp_link_loads(model, kind), total = 0;

            walking.link_loads = NULL;
            model->topology = &walking;
            double *walked = dfp_link_loads(model, kind);
            for (size_t link = 0; link < (size_t)model->shape.routers * model->shape.router_ports; link++) {
                ck_assert_double_eq_tol(summed[link], walked[link], 1e-9);
                total += walked[link];
            }
            ck_assert(total > 0);
            free(summed);
            free(walked);
            dfp_config_free(small.config);
        }
}
END_TEST

/* On a ring of 12, whose dateline lies between routers 11 and 0. */
static const struct {
    uint32_t from, to;
    const char *plain, *balanced;
} ways[] = {
    {3, 4, "0", "0"},          {3, 5, "00", "01"},        {3, 6, "000", "011"},     {7, 3, "0000", "0011"},
    {1, 6, "00000", "00111"},  {11, 4, "01111", "01111"}, {0, 7, "01111", "01111"}, {8, 1, "00001", "00001"},
    {3, 10, "00001", "00001"}, {8, 0, "0000", "0011"},    {3, 11, "0000", "0011"},
};

START_TEST(a_balanced_way_rises_halfway_unless_the_dateline_is_ahead)
{
    for (int balances = 0; balances < 2; balances++) {
        small_study small;
        const dfp_model *model =
            read_model(&small, "type = torus\ndimensions = 12", balances ? NULL : "topology.balance_vcs=false");
        dfp_route route = dfp_walk_route(model, DFP_MINIMAL, ways[_i].from, ways[_i].to, 0, 1);
        char classes[16] = {0};

        for (uint32_t router = ways[_i].from, i = 0; router != ways[_i].to && i + 1 < sizeof classes; i++) {
            const dfp_hop hop = model->topology->follow(model->topology_self, router, ways[_i].to, &route);

            classes[i] = (char)('0' + hop.vc_class);
            router = model->topology->peer(model->topology_self, router, hop.port).node;
        }
        ck_assert_str_eq(classes, balances ? ways[_i].balanced : ways[_i].plain);
        dfp_config_free(small.config);
    }
}
END_TEST

START_TEST(balanced_vcs_are_proved_on_the_network_itself)
{
    char topology[128];
    small_study small;
    dfp_proof proof;

    snprintf(topology, sizeof topology, "type = torus\ndimensions = %dx%d", _i, _i < 8 ? 4 : 1);
    dfp_prove(read_model(&small, topology, "routing.algorithm=ugal"), &proof);
    ck_assert_msg(proof.verdict == DFP_PROOF_ACYCLIC && !proof.on_smaller_network, "%s", proof.detail);
    dfp_config_free(small.config);
}
END_TEST

void add_tests(TCase *tests)
{
    sandbox_use(tests);
    tcase_set_timeout(tests, 120);
    tcase_add_loop_test(tests, link_loads_equal_a_walk, 0, DFP_COUNT(shapes));
    tcase_add_loop_test(tests, a_balanced_way_rises_halfway_unless_the_dateline_is_ahead, 0, DFP_COUNT(ways));
    tcase_add_loop_test(tests, balanced_vcs_are_proved_on_the_network_itself, 2, 18);
}
