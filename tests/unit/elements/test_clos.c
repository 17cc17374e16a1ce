/* The Clos topologies' wiring against its definition, and every path walked over that wiring. */
#include <math.h>

#include "app/check/bound.h"
#include "app/check/walk.h"
#include "app/run/unit_graph.h"
#include "elements/topology/clos/clos.h"
#include "tests/unit/sandbox.h"
#include "tests/unit/small_study.h"

/* Check's own assertions report to the parent process each time, which is too slow for these loops. */
#define REQUIRE(condition) ((condition) ? (void)0 : ck_abort_msg("%s", #condition))
#define LEAF_SPINE(leaves) "topology.type=leaf_spine", ("topology.leaves=" #leaves)
#define FAT_TREE(radix) "topology.type=fat_tree", ("topology.radix=" #radix)

enum { MOST_ROUTERS = 64, FAR = 99 };

typedef struct {
    const char *overrides[8];
    uint32_t endpoints, routers, groups, units, fabric_cables, core_cables;
} example;

/* A k-ary fat tree has k^3 / 4 endpoints, as many cables in each tier, and 5 k^2 / 4 routers. */
static const example examples[] = {
    {{LEAF_SPINE(3), "topology.spines=2"}, 24, 5, 3, 5, 6},
    {{LEAF_SPINE(4), "topology.oversubscription=2", "topology.parallel_links=2"}, 32, 6, 4, 6, 16},
    {{LEAF_SPINE(6), "topology.endpoints_per_leaf=2", "topology.rails=3"}, 12, 8, 2, 4, 12},
    {{LEAF_SPINE(1), "topology.spines=1"}, 8, 2, 1, 2, 1},
    {{FAT_TREE(4)}, 16, 20, 4, 6, 16, 16},
    {{FAT_TREE(6), "topology.rails=3"}, 54, 45, 6, 9, 54, 54},
    {{FAT_TREE(6), "topology.oversubscription=2", "topology.core_oversubscription=2", "topology.rails=2"},
     96,
     40,
     6,
     8,
     48,
     24},
    {{FAT_TREE(8), "topology.parallel_links=2", "topology.core_parallel_links=2", "topology.pods=3"},
     24,
     16,
     3,
     5,
     24,
     24},
    {{FAT_TREE(4), "topology.pods=1"}, 4, 6, 1, 3, 4, 4},
    {{FAT_TREE(4), "topology.pods=1", "topology.core_parallel_links=1"}, 4, 8, 1, 3, 4, 4},
    {{FAT_TREE(2)}, 2, 5, 2, 3, 2, 2},
};

static void read_study(small_study *small, const char *const *overrides)
{
    sandbox_write("empty.ini", "");
    small_study_load(small, "empty.ini", overrides);
}

static dfp_peer peer_of(const dfp_model *model, uint32_t node, uint32_t port)
{
    return model->topology->peer(model->topology_self, node, port);
}

static uint32_t ports_of(const dfp_model *model, uint32_t node)
{
    return model->topology->ports(model->topology_self, node);
}

static uint32_t unit_of(const dfp_model *model, uint32_t node)
{
    uint32_t found = 0, count = 0;

    for (uint32_t unit = 0; unit < model->shape.units; unit++) {
        dfp_extent extent = model->topology->extent(model->topology_self, unit);

        REQUIRE((extent.nics > 0) == (unit < model->shape.groups));
        REQUIRE(extent.routers + extent.nics <= model->shape.unit_nodes);
        if (node - extent.first_router < extent.routers || node - extent.first_nic < extent.nics) {
            found = unit;
            count++;
        }
    }
    REQUIRE(count == 1);
    return found;
}

START_TEST(wiring_is_symmetric_and_has_its_counts)
{
    const example *given = &examples[_i];
    small_study small;
    const dfp_model *model = &small.study.model;
    const dfp_shape *shape = &model->shape;
    uint64_t links[DFP_MAX_LINK_CLASSES] = {0};

    read_study(&small, given->overrides);
    REQUIRE(shape->endpoints == given->endpoints && shape->routers == given->routers);
    REQUIRE(shape->groups == given->groups && shape->units == given->units);
    for (uint32_t node = 0; node < shape->routers + shape->nics; node++)
        for (uint32_t port = 0; port < ports_of(model, node); port++) {
            dfp_peer peer = peer_of(model, node, port), back = peer_of(model, peer.node, peer.port);
            uint32_t classes = peer.unit == unit_of(model, node) ? shape->inner_classes : shape->crossing_classes;

            REQUIRE(peer.connected && back.node == node && back.port == port && back.link_class == peer.link_class);
            REQUIRE(port < shape->router_ports && peer.unit == unit_of(model, peer.node));
            REQUIRE(classes >> peer.link_class & 1);
            links[peer.link_class]++;
        }
    ck_assert_mem_eq(links, shape->links, sizeof links);
    ck_assert_uint_eq(links[DFP_FABRIC_CLASS] / 2, given->fabric_cables);
    ck_assert_uint_eq(links[DFP_CORE_CLASS] / 2, given->core_cables);
    dfp_config_free(small.config);
}
END_TEST

START_TEST(the_shape_tells_which_endpoints_share_a_leaf)
{
    small_study small;
    const dfp_model *model = &small.study.model;
    const dfp_shape *shape = &model->shape;

    read_study(&small, examples[_i].overrides);
    for (uint32_t one = 0; one < shape->endpoints; one++) {
        const uint32_t index = dfp_shape_router_of(shape, one), leaf = dfp_walk_entry(model, one).node;

        REQUIRE(dfp_walk_entry(model, one).unit == one / (shape->endpoints / shape->groups));
        REQUIRE(leaf == dfp_walk_entry(model, one - one % shape->rails).node + one % shape->rails);
        REQUIRE(peer_of(model, leaf, 0).node == shape->routers + dfp_shape_first_endpoint(shape, index));
    }
    dfp_config_free(small.config);
}
END_TEST

/* By router: the links on a shortest way to an endpoint's leaf, and how many such ways there are. */
typedef struct {
    uint32_t distance[MOST_ROUTERS], ways[MOST_ROUTERS];
} survey;

static survey search_from(const dfp_model *model, uint32_t endpoint)
{
    const uint32_t leaf = dfp_walk_entry(model, endpoint).node;
    survey found = {0};

    for (uint32_t router = 0; router < model->shape.routers; router++)
        found.distance[router] = router == leaf ? 0 : FAR;
    found.ways[leaf] = 1;
    for (uint32_t distance = 0; distance < 4; distance++)
        for (uint32_t router = 0; router < model->shape.routers; router++)
            for (uint32_t port = 0; found.distance[router] == distance && port < ports_of(model, router); port++) {
                const uint32_t next = peer_of(model, router, port).node;

                if (next < model->shape.routers && found.distance[next] > distance) {
                    found.distance[next] = distance + 1;
                    found.ways[next] += found.ways[router];
                }
            }
    return found;
}

/* Returns the ports taken, as digits of one number. */
static uint64_t walk(const dfp_model *model, const survey *found, uint32_t router, uint32_t endpoint, dfp_route route)
{
    uint64_t ports = 0;

    while (router < model->shape.routers) {
        const uint32_t left = found->distance[router];
        const dfp_clos_ports next = dfp_clos_next_ports(dfp_clos_of(model), router, endpoint);

        REQUIRE(model->topology->hops(model->topology_self, router, endpoint, route) == left);
        const dfp_hop hop = model->topology->follow(model->topology_self, router, endpoint, &route);

        REQUIRE(hop.vc_class == 0 && hop.port - next.first < next.count);
        ports = ports * model->shape.router_ports + hop.port;
        router = peer_of(model, router, hop.port).node;
        REQUIRE(left ? found->distance[router] == left - 1 : router == model->shape.routers + endpoint);
    }
    return ports;
}

START_TEST(paths_are_all_the_shortest_ones_each_once)
{
    small_study small;
    const dfp_model *model = &small.study.model;

    read_study(&small, examples[_i].overrides);
    for (uint32_t endpoint = 0; endpoint < model->shape.endpoints; endpoint++) {
        const survey found = search_from(model, endpoint);

        for (uint32_t router = 0; router < model->shape.routers; router++) {
            const uint64_t choices = dfp_walk_choices(model, DFP_MINIMAL, router, endpoint);
            uint64_t taken[64];

            REQUIRE(choices == found.ways[router] && choices <= DFP_COUNT(taken));
            REQUIRE(dfp_walk_choices(model, DFP_VIA_ROUTER, router, endpoint) == 0);
            for (uint64_t i = 0; i < choices; i++) {
                taken[i] = walk(model, &found, router, endpoint,
                                dfp_walk_route(model, DFP_MINIMAL, router, endpoint, i, choices));
                for (uint64_t earlier = 0; earlier < i; earlier++)
                    REQUIRE(taken[earlier] != taken[i]);
            }
        }
    }
    dfp_config_free(small.config);
}
END_TEST

START_TEST(link_loads_equal_a_walk_along_every_path)
{
    static const char *const patterns[] = {"traffic.pattern=uniform", "traffic.pattern=permutation",
                                           "traffic.pattern=hot_spot"};
    example given = examples[_i / 3];
    small_study small;
    size_t end = 0;

    while (given.overrides[end])
        end++;
    given.overrides[end] = patterns[_i % 3];
    read_study(&small, given.overrides);
    dfp_model model = small.study.model;
    dfp_topology walking = *model.topology;
    double *quick = dfp_link_loads(&model, DFP_MINIMAL);

    walking.link_loads = NULL;
    model.topology = &walking;
    double *walked = dfp_link_loads(&model, DFP_MINIMAL);

    for (size_t i = 0; i < (size_t)model.shape.routers * model.shape.router_ports; i++)
        REQUIRE(fabs(quick[i] - walked[i]) < 1e-9);
    free(quick);
    free(walked);
    dfp_config_free(small.config);
}
END_TEST

/* A packet between two leaves causes 7 events in their units and 2 at a spine; between two pods, 11 and 2 at a core.
 * Either network has half as many units at the top as groups. */
START_TEST(units_without_nics_weigh_what_passes_through)
{
    small_study small;
    dfp_graph graph;

    read_study(&small, _i ? OVERRIDES(FAT_TREE(4), "traffic.pattern=adversarial")
                          : OVERRIDES(LEAF_SPINE(4), "topology.spines=2", "traffic.pattern=adversarial"));
    dfp_unit_graph_build(&small.study.model, &graph);
    ck_assert_double_eq_tol(graph.load[5] / graph.load[0], 2 * 2.0 / (_i ? 11 : 7), 1e-9);
    dfp_graph_free(&graph);
    dfp_config_free(small.config);
}
END_TEST

void add_tests(TCase *tests)
{
    const int count = (int)DFP_COUNT(examples);

    sandbox_use(tests);
    tcase_add_loop_test(tests, wiring_is_symmetric_and_has_its_counts, 0, count);
    tcase_add_loop_test(tests, the_shape_tells_which_endpoints_share_a_leaf, 0, count);
    tcase_add_loop_test(tests, paths_are_all_the_shortest_ones_each_once, 0, count);
    tcase_add_loop_test(tests, link_loads_equal_a_walk_along_every_path, 0, 3 * count);
    tcase_add_loop_test(tests, units_without_nics_weigh_what_passes_through, 0, 2);
}
