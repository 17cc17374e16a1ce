/* The weights that partitioners get, for 9 groups of 8 endpoints. Traffic is in host links, both directions together.
 */
#include "app/run/unit_graph.h"
#include "tests/unit/sandbox.h"
#include "tests/unit/small_study.h"

typedef struct {
    const char *overrides[5];
    double to_neighbours, to_others; /* Between groups i and i + 1, and between any other two. */
} example;

static const example examples[] = {
    /* Each of 8 sources sends 8 / 71 of its load to each other group. */
    {{"traffic.load=0.5"}, 2 * 8 * 0.5 * 8 / 71, 2 * 8 * 0.5 * 8 / 71},
    /* Detours cross two global links. */
    {{"traffic.load=0.5", "routing.algorithm=valiant"}, 4 * 8 * 0.5 * 8 / 71, 4 * 8 * 0.5 * 8 / 71},
    {{"traffic.load=0.1", "traffic.pattern=adversarial"}, 0.8, 0},
    {{"traffic.load=0.1", "traffic.pattern=adversarial", "traffic.shift=-1", "routing.algorithm=ugal"}, 0.8, 0},
    /* One link carries no more than its rate. */
    {{"traffic.load=0.5", "traffic.pattern=adversarial", "link.global.bandwidth=32GB/s"}, 0.5, 0},
    /* The 3 of each group's 4 that do not fit take two links each, spread over 36 pairs. */
    {{"traffic.load=0.5", "traffic.pattern=adversarial", "routing.algorithm=ugal"},
     1 + 9 * 3 * 2 / 36.0,
     9 * 3 * 2 / 36.0},
    {{"traffic.load=0.5", "traffic.pattern=adversarial", "traffic.shift=0"}, 0, 0},
};

START_TEST(weights_are_the_expected_traffic)
{
    const example *expected = &examples[_i];
    small_study small;
    dfp_graph graph;

    small_study_read(&small, expected->overrides);
    dfp_unit_graph_build(&small.study.model, &graph);
    ck_assert_uint_eq(graph.units, 9);
    for (uint32_t unit = 0; unit < 9; unit++) {
        ck_assert_double_gt(graph.load[unit], 0);
        ck_assert_double_eq_tol(graph.load[unit], graph.load[0], 1e-9);
        ck_assert_uint_eq(graph.first_edge[unit + 1] - graph.first_edge[unit], 8);
        for (size_t edge = graph.first_edge[unit]; edge < graph.first_edge[unit + 1]; edge++) {
            uint32_t offset = (graph.neighbour[edge] + 9 - unit) % 9;

            ck_assert_double_eq_tol(graph.traffic[edge],
                                    offset == 1 || offset == 8 ? expected->to_neighbours : expected->to_others, 1e-9);
        }
    }
    dfp_graph_free(&graph);
    dfp_config_free(small.config);
}
END_TEST

/* Four nodes in group 2 and four in group 5, each offering 0.5, of which half crosses. */
START_TEST(weights_follow_the_placement)
{
    small_study small;
    dfp_graph graph;

    small_study_read(&small, OVERRIDES("job.a.workload=barrier", "job.a.endpoints=16-19, 40-43",
                                       "job.b.workload=barrier", "job.b.endpoints=64-71"));
    dfp_unit_graph_build(&small.study.model, &graph);
    for (uint32_t unit = 0; unit < 9; unit++) {
        ck_assert_int_eq(graph.load[unit] > 0, unit == 2 || unit == 5 || unit == 8);
        for (size_t edge = graph.first_edge[unit]; edge < graph.first_edge[unit + 1]; edge++) {
            bool is_used = (unit == 2 && graph.neighbour[edge] == 5) || (unit == 5 && graph.neighbour[edge] == 2);

            ck_assert_double_eq_tol(graph.traffic[edge], is_used ? 2 * 4 * 0.25 : 0, 1e-9);
        }
    }
    ck_assert_double_eq_tol(graph.load[8], graph.load[2] + graph.load[5], 1e-9);
    dfp_graph_free(&graph);
    dfp_config_free(small.config);
}
END_TEST

void add_tests(TCase *tests)
{
    sandbox_use(tests);
    tcase_add_test(tests, weights_follow_the_placement);
    tcase_add_loop_test(tests, weights_are_the_expected_traffic, 0, DFP_COUNT(examples));
}
