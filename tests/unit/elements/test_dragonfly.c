/* The Dragonfly's wiring against its definitions, and every path walked over that wiring. */
#include <math.h>

#include "core/memory.h"
#include "elements/topology/dragonfly/dragonfly.h"
#include "tests/unit/suite.h"

/* Check's own assertions report to the parent process each time, which is too slow for these loops. */
#define REQUIRE(condition) ((condition) ? (void)0 : ck_abort_msg("%s", #condition))

enum { HOST, LOCAL, GLOBAL, ARRANGEMENTS = 4, MOST_GROUPS = 16 };

typedef struct {
    uint32_t p, a, h, groups, lanes;
    double taper;
} example;

/* Full size, parallel links, spare ports, tapered, and the degenerate ones. `lanes` is what must come out. */
static const example examples[] = {
    {2, 4, 2, 9, 1, 1}, {1, 3, 3, 10, 1, 1}, {1, 4, 2, 5, 2, 1},   {3, 4, 2, 4, 2, 1},   {1, 4, 2, 8, 1, 1},
    {1, 4, 2, 3, 4, 1}, {1, 4, 2, 2, 8, 1},  {1, 4, 3, 3, 3, 0.5}, {1, 5, 4, 3, 1, 0.1}, {2, 1, 4, 5, 1, 1},
    {2, 2, 1, 3, 1, 1}, {2, 2, 1, 2, 2, 1},  {2, 4, 0, 1, 0, 1},   {2, 1, 0, 1, 0, 1},   {1, 1, 1, 2, 1, 1},
};

static const dfp_topology *const topology = &dfp_topology_dragonfly;

static dfp_dragonfly build(const example *given, int arrangement, dfp_shape *shape)
{
    dfp_dragonfly net = {{given->p, given->a, given->h, given->groups, DFP_UNSET, given->taper}, arrangement};
    dfp_text notices = {0};
    dfp_error error = {0};

    ck_assert_msg(topology->prepare(&net, shape, &notices, &error), "%s", error.message);
    free(notices.chars);
    return net;
}

static uint32_t unit_of(const example *given, uint32_t node)
{
    uint32_t routers = given->groups * given->a;

    return (node < routers ? node : (node - routers) / given->p) / given->a;
}

START_TEST(wiring_is_symmetric_complete_and_even)
{
    const example *given = &examples[_i / ARRANGEMENTS];
    dfp_shape shape;
    dfp_dragonfly net = build(given, _i % ARRANGEMENTS, &shape);
    uint32_t between[MOST_GROUPS][MOST_GROUPS] = {{0}};
    uint64_t links[DFP_MAX_LINK_CLASSES] = {0};

    ck_assert_uint_eq(shape.endpoints, (uintmax_t)given->p * given->a * given->groups);
    for (uint32_t node = 0; node < shape.routers + shape.nics; node++) {
        uint32_t unit = unit_of(given, node), global_ports = 0, neighbours = 0;
        dfp_extent extent = topology->extent(&net, unit);

        REQUIRE(node - extent.first_router < extent.routers || node - extent.first_nic < extent.nics);
        for (uint32_t port = 0; port < topology->ports(&net, node); port++) {
            dfp_peer peer = topology->peer(&net, node, port);

            if (!peer.connected)
                continue;
            dfp_peer back = topology->peer(&net, peer.node, peer.port);
            REQUIRE(back.connected && back.node == node && back.port == port && back.link_class == peer.link_class);
            REQUIRE(peer.unit == unit_of(given, peer.node) && (peer.unit != unit) == (peer.link_class == GLOBAL));
            REQUIRE((peer.link_class == HOST) == (node >= shape.routers || peer.node >= shape.routers));
            links[peer.link_class]++;
            between[unit][peer.unit] += peer.link_class == GLOBAL;
            global_ports += peer.link_class == GLOBAL;
            neighbours |= peer.link_class == LOCAL ? 1U << peer.node % given->a : 0;
        }
        if (node < shape.routers) {
            REQUIRE(neighbours == (((1U << given->a) - 1) ^ 1U << node % given->a));
            REQUIRE(fabs(global_ports - (double)given->lanes * (given->groups - 1) / given->a) < 1);
        }
    }
    for (uint32_t from = 0; from < given->groups; from++)
        for (uint32_t to = 0; to < given->groups; to++)
            REQUIRE(between[from][to] == (from == to ? 0 : given->lanes));
    ck_assert_mem_eq(links, shape.links, sizeof links);
    topology->element.release(&net);
}
END_TEST

START_TEST(arrangements_follow_their_definitions)
{
    /* Where the eight global ports of group 3 of 9 lead. Absolute: the other groups in order. Relative: 1, 2, ...
     * groups on. Circulant: 1 on, 1 back, 2 on, 2 back, ... Palm tree: 1, 2, ... groups back. */
    static const uint32_t groups[ARRANGEMENTS][8] = {[DFP_ABSOLUTE] = {0, 1, 2, 4, 5, 6, 7, 8},
                                                     [DFP_RELATIVE] = {4, 5, 6, 7, 8, 0, 1, 2},
                                                     [DFP_CIRCULANT] = {4, 2, 5, 1, 6, 0, 7, 8},
                                                     [DFP_PALMTREE] = {2, 1, 0, 8, 7, 6, 5, 4}};
    dfp_shape shape;
    dfp_dragonfly net = build(&examples[0], _i, &shape);

    for (uint32_t link = 0; link < 8; link++) {
        uint32_t router = link / 2, far_router = _i == DFP_CIRCULANT ? router : _i == DFP_ABSOLUTE ? 1 : 3 - router;

        ck_assert_uint_eq(topology->peer(&net, 3 * 4 + router, 5 + link % 2).node, groups[_i][link] * 4 + far_router);
    }
    topology->element.release(&net);
}
END_TEST

typedef struct {
    const dfp_dragonfly *net;
    dfp_path_kind kind;
    uint32_t routers, classes, longest_seen;
} walker;

/* Where the last router has worked a hop out ahead, that must be the hop that this one would find. */
static dfp_hop follow(const dfp_dragonfly *net, uint32_t router, uint32_t destination, dfp_route *route)
{
    dfp_route before = *route;
    dfp_hop hop = topology->follow(net, router, destination, route);

    if (before.ahead) {
        REQUIRE(before.ahead == dfp_route_ahead(hop.port, route->stage > before.stage) && hop.vc_class == before.stage);
        REQUIRE(route->via == before.via && route->lane == before.lane && route->next_lane == before.next_lane);
    }
    return hop;
}

/* A path need not look ahead where `follow` does. */
static bool agrees(dfp_route onward, dfp_route followed)
{
    followed.ahead = onward.ahead ? followed.ahead : 0;
    return !memcmp(&onward, &followed, sizeof onward);
}

/* Returns a number that only this sequence of links has. */
static uint64_t walk(walker *walks, uint32_t router, uint32_t destination, const dfp_path *path)
{
    const dfp_dragonfly *net = walks->net;
    dfp_route route = path->route;
    uint32_t hops = topology->hops(net, router, destination, route), globals = 0, last_rank = 0;
    uint32_t home = router / net->a, far = destination / net->p / net->a;
    uint64_t trail = 1;

    walks->longest_seen = (uint32_t)dfp_max(walks->longest_seen, hops);
    for (uint32_t taken = 0;; taken++) {
        REQUIRE(topology->hops(net, router, destination, route) == hops - taken);
        dfp_hop hop = follow(net, router, destination, &route);
        dfp_peer peer = topology->peer(net, router, hop.port);

        REQUIRE(peer.connected && hop.vc_class < walks->classes && (taken || hop.port == path->first_port));
        REQUIRE(taken || agrees(path->onward, route));
        if (home == far ? !taken : peer.link_class == GLOBAL && !globals)
            REQUIRE(router == path->exit_router && hop.port == path->exit_port);
        if (taken == hops) {
            REQUIRE(peer.node == walks->routers + destination);
            REQUIRE(globals == (home == far ? 0U : walks->kind == DFP_MINIMAL ? 1U : 2U));
            return trail;
        }
        /* Buffers are taken in one strict order, so no cycle of waits can close. */
        REQUIRE(peer.link_class != HOST && 2U * hop.vc_class + peer.link_class > last_rank);
        last_rank = 2U * hop.vc_class + peer.link_class;
        globals += peer.link_class == GLOBAL;
        trail = trail << 8 | hop.port;
        router = peer.node;
    }
}

static uint64_t paths_expected(const example *given, dfp_path_kind kind, uint32_t from, uint32_t to)
{
    if (from / given->a == to / given->a)
        return kind == DFP_MINIMAL ? 1 : from == to ? 0 : given->a - 2;
    if (kind == DFP_MINIMAL)
        return given->lanes;
    return (uint64_t)(given->groups - 2) * given->lanes * given->lanes * (kind == DFP_VIA_ROUTER ? given->a : 1);
}

static void walk_all(walker *walks, uint32_t router, uint32_t destination, uint64_t count)
{
    dfp_path *paths = DFP_NEW(dfp_path, count + 1);
    uint64_t *trails = DFP_NEW(uint64_t, count + 1);

    REQUIRE(topology->path(walks->net, walks->kind, router, destination, UINT64_MAX, paths) == (count > 0));
    for (uint64_t i = 0; i < count; i++) {
        uint64_t draw = UINT64_MAX / count * i + UINT64_MAX / count / 2;

        /* That many different paths of 1 / count each: the probabilities add up to 1. */
        REQUIRE(topology->path(walks->net, walks->kind, router, destination, draw, &paths[i]) &&
                paths[i].choices == count);
        trails[i] = walk(walks, router, destination, &paths[i]);
        for (uint64_t j = 0; j < i; j++)
            REQUIRE(trails[j] != trails[i] || paths[j].route.via != paths[i].route.via);
    }
    free(paths);
    free(trails);
}

START_TEST(every_path_arrives_as_foretold)
{
    const example *given = &examples[_i / ARRANGEMENTS];
    dfp_shape shape;
    dfp_dragonfly net = build(given, _i % ARRANGEMENTS, &shape);
    dfp_text notices = {0};

    for (dfp_path_kind kind = 0; kind <= DFP_MINIMAL; kind++) {
        walker walks = {&net, kind, shape.routers, topology->vc_classes(&net, kind, &notices)};

        for (uint32_t router = 0; router < shape.routers; router++)
            for (uint32_t destination = 0; destination < shape.endpoints; destination++)
                walk_all(&walks, router, destination, paths_expected(given, kind, router, destination / given->p));
        ck_assert_uint_le(walks.longest_seen, topology->longest(&net, kind));
        if (given == examples)
            ck_assert_uint_eq(walks.longest_seen, kind == DFP_MINIMAL ? 3 : kind == DFP_VIA_GROUP ? 5 : 6);
    }
    ck_assert_int_eq(notices.length > 0, given->groups < 3);
    free(notices.chars);
    topology->element.release(&net);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, wiring_is_symmetric_complete_and_even, 0, DFP_COUNT(examples) * ARRANGEMENTS);
    tcase_add_loop_test(tests, arrangements_follow_their_definitions, 0, ARRANGEMENTS);
    tcase_add_loop_test(tests, every_path_arrives_as_foretold, 0, DFP_COUNT(examples) * ARRANGEMENTS);
}
