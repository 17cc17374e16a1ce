/* Aries routing, on routers whose queues are set by the test, and its proof of freedom from deadlock. */
#include "app/check/proof.h"
#include "app/study/study.h"
#include "components/setup/setup.h"
#include "elements/registry.h"
#include "elements/routing/aries/aries_load.h"
#include "elements/routing/aries/aries_rules.h"
#include "tests/unit/sandbox.h"

#define NS DFP_PS_PER_NS

/* A link carries a byte in 1 ns, and a hop takes 100 ns: so each link of a candidate costs 50 bytes. */
#define NETWORK                                                                                                        \
    "[router]\ndelay = 90ns\n[link]\nbandwidth = 1GB/s\nefficiency = 100%%\nlatency = 10ns\n[routing]\nalgorithm = "   \
    "aries\n"                                                                                                          \
    "[topology]\ntype = cray_xc\nlinks_per_cable = 1\n%s\n%s\n"
#define GRID "chassis_per_group = 3\nrouters_per_chassis = 4\n"

enum { BYTES = 64, HOP_BYTES = 50, ROUND_TRIP_BYTES = 200, TRIALS = 1000, ROUTER_ENDPOINTS = 4 };

static const char *const shapes[] = {
    GRID "groups = 4\nblue_ports_per_router = 2",
    GRID "groups = 5\nlinks_per_group_pair = 1",
    GRID "groups = 2\nlinks_per_group_pair = 3",
    GRID "groups = 1\ngreen_links_per_peer = 2",
    "chassis_per_group = 1\nrouters_per_chassis = 4\ngroups = 3",
    "chassis_per_group = 3\nrouters_per_chassis = 1\ngroups = 4\nlinks_per_group_pair = 2",
    "chassis_per_group = 1\nrouters_per_chassis = 1\ngroups = 5",
};
static const char *const modes[] = {"adaptive_0", "adaptive_1", "adaptive_2", "adaptive_3",
                                    "min_hash",   "nmin_hash",  "in_order"};

static const dfp_element *const extra[] = {&dfp_partitioner_metis.element, NULL};
static const dfp_registry registry = {dfp_model_elements, extra};

typedef struct {
    dfp_config *config;
    dfp_study study;
    dfp_network *network;
    const dfp_model *model;
    const dfp_cray_xc *net;
} bench;

static void set_up(bench *at, const char *shape, const char *more, const char *mode)
{
    const bool local[] = {true, true, true, true, true};
    dfp_text text = {0}, notices = {0};
    dfp_error error = {0};

    dfp_text_add(&text, "[routing]\nmode = %s\n" NETWORK, mode, shape, more);
    sandbox_write("study.ini", text.chars);
    at->config = dfp_config_load("study.ini", NULL, 0, &error);
    ck_assert_msg(at->config && dfp_study_read(&at->study, at->config, &registry, &notices, &error), "%s",
                  error.message);
    at->network = dfp_network_create(&at->study.model, local);
    at->model = &at->network->model;
    at->net = at->model->topology_self;
    free(text.chars);
    free(notices.chars);
}

static void tear_down(bench *at)
{
    dfp_network_free(at->network);
    dfp_config_free(at->config);
}

static dfp_view view_of(const bench *at, uint32_t router)
{
    const uint32_t size = at->net->group_routers;

    return (dfp_view){&at->network->stats.epoch, &at->network->units[router / size].nodes[router % size], 0, at->model};
}

/* So many bytes are committed to a port, and have yet to leave. */
static void set_backlog(const bench *at, uint32_t router, uint32_t port, int32_t bytes)
{
    dfp_node *node = view_of(at, router).node;

    node->links[port].free_ps = bytes * NS;
    node->used_bytes[dfp_channel(at->model, port, 0)] = bytes;
}

static void report(const bench *at, uint32_t router)
{
    const dfp_view view = view_of(at, router);

    ((dfp_aries_state *)dfp_view_state(&view))->is_awake = true;
    dfp_view_tick(&view);
}

static dfp_packet packet_for(const bench *at, uint32_t router)
{
    dfp_packet packet = {.destination = router * ROUTER_ENDPOINTS};

    packet.slot = at->model->slots.router_packet;
    return packet;
}

static dfp_hop route(const bench *at, uint32_t router, dfp_packet *packet)
{
    const dfp_routing *routing = at->model->routing;
    const dfp_view view = view_of(at, router);

    return (packet->hops ? routing->next : routing->first)(at->model->routing_self, &view, packet);
}

/* Of the packets that router 0 routes to another router, how many leave by a port. */
static int takers(const bench *at, uint32_t router, uint32_t port)
{
    int count = 0;

    for (int i = 0; i < TRIALS; i++) {
        dfp_packet packet = packet_for(at, router);

        count += route(at, 0, &packet).port == port;
    }
    return count;
}

typedef struct {
    const dfp_packet *packet;
    dfp_hop hop;
    bool is_listed;
} deed;

static void compare(void *context, const dfp_packet *packet, dfp_hop hop, bool only_if_open)
{
    deed *done = context;

    done->is_listed |= !only_if_open && hop.port == done->hop.port && hop.vc_class == done->hop.vc_class &&
                       packet->flags == done->packet->flags && packet->route.stage == done->packet->route.stage &&
                       packet->route.via == done->packet->route.via &&
                       (packet->mark | DFP_ARIES_MODE_BITS) == (done->packet->mark | DFP_ARIES_MODE_BITS);
}

/* Takes a packet to its NIC. False if it makes a hop that the proof does not know. */
static bool keeps_to_outcomes(const bench *at, uint32_t node, dfp_packet *packet)
{
    const dfp_model *model = at->model;

    while (node < model->shape.routers) {
        const dfp_packet before = *packet;
        deed done = {packet, route(at, node, packet)};

        dfp_aries_outcomes(NULL, model, node, dfp_in_port(model, &before), &before, compare, &done);
        if (!done.is_listed)
            return false;
        const dfp_peer peer = model->topology->peer(model->topology_self, node, done.hop.port);
        packet->hops += peer.node < model->shape.routers;
        packet->slot = (uint16_t)(model->slots.router_packet + peer.port);
        node = peer.node;
    }
    return true;
}

START_TEST(every_choice_is_among_the_outcomes)
{
    dfp_random random = {1};
    bench at;

    set_up(&at, shapes[_i % DFP_COUNT(shapes)], "", modes[_i / DFP_COUNT(shapes)]);
    const uint32_t routers = at.model->shape.routers;
    for (uint32_t router = 0; router < routers; router++) {
        for (uint32_t port = 0; port < view_of(&at, router).node->ports; port++)
            set_backlog(&at, router, port, dfp_random_below(&random, 2) ? 0 : (int32_t)dfp_random_below(&random, 9000));
        if (router % 2)
            report(&at, router);
    }
    for (uint32_t i = 0; i < TRIALS; i++) {
        dfp_packet packet = packet_for(&at, dfp_random_below(&random, routers));

        packet.counter = i;
        ck_assert(keeps_to_outcomes(&at, dfp_random_below(&random, routers), &packet));
    }
    tear_down(&at);
}
END_TEST

/* The way round by a third router of the chassis is one link longer. */
START_TEST(a_detour_wins_beyond_its_length_and_the_bias)
{
    const int32_t bias_packets[] = {0, 3, 5, 11}, threshold = HOP_BYTES + bias_packets[_i] * BYTES;
    bench at;

    set_up(&at, shapes[0], "[routing]\nbias_per_hop = 3packets\nlow_bias = 5packets\nhigh_bias = 11packets", modes[_i]);
    const uint32_t direct = at.net->first_green_port;
    set_backlog(&at, 0, direct, threshold - 2);
    ck_assert_int_eq(takers(&at, 1, direct), TRIALS);
    set_backlog(&at, 0, direct, threshold + 2);
    /* Half of the roots are in the two other columns, and two are drawn. */
    ck_assert_double_eq_tol(takers(&at, 1, direct), TRIALS / 4.0, TRIALS / 16.0);
    tear_down(&at);
}
END_TEST

START_TEST(only_adaptive_1_grows_its_bias)
{
    bench at;

    set_up(&at, shapes[0], "[routing]\nbias_per_hop = 3packets\nlow_bias = 3packets", modes[1 + _i]);
    set_backlog(&at, 0, at.net->first_green_port, HOP_BYTES + 4 * BYTES);
    int detours = 0;
    for (int i = 0; i < TRIALS; i++) {
        dfp_packet packet = packet_for(&at, 1);

        packet.mark = (uint8_t)(1 + _i);
        packet.hops = packet.route.stage = 1;
        packet.slot += at.net->first_blue_port;
        route(&at, 0, &packet);
        detours += !!(packet.flags & DFP_PACKET_NONMINIMAL);
    }
    ck_assert_int_eq(detours > 0, _i);
    tear_down(&at);
}
END_TEST

static int64_t green_load(const dfp_view *view, uint32_t port)
{
    return dfp_aries_port_load(view, port, DFP_XC_GREEN_CLASS, dfp_aries_used_bytes(view, port, false));
}

START_TEST(credits_count_only_beyond_a_round_trip)
{
    bench at;

    set_up(&at, shapes[0], "", modes[0]);
    dfp_view view = view_of(&at, 0);
    const uint32_t port = at.net->first_green_port;
    int32_t *used = &view.node->used_bytes[dfp_channel(at.model, port, 2)];

    *used = ROUND_TRIP_BYTES - 1;
    ck_assert_int_eq(green_load(&view, port), 0);
    *used = ROUND_TRIP_BYTES + 300;
    ck_assert_double_eq_tol((double)green_load(&view, port), 300, 1.5);
    view.now_ps = 1000 * NS; /* The link has long been idle, so nothing is in flight. */
    ck_assert_int_eq(green_load(&view, port), *used);
    tear_down(&at);
}
END_TEST

START_TEST(a_neighbours_load_counts_once_it_is_reported)
{
    bench at;

    set_up(&at, shapes[0], "", modes[0]);
    const uint32_t direct = at.net->first_green_port, by_router_2 = direct + 1;
    set_backlog(&at, 0, direct, 2 * HOP_BYTES);
    for (uint32_t port = direct; port < at.net->first_blue_port; port++)
        set_backlog(&at, 2, port, 2 * HOP_BYTES);
    ck_assert_int_gt(takers(&at, 1, by_router_2), TRIALS / 4);
    report(&at, 2);
    ck_assert_int_eq(takers(&at, 1, by_router_2), 0);
    tear_down(&at);
}
END_TEST

START_TEST(the_least_loaded_of_parallel_links_is_taken)
{
    bench at;

    set_up(&at, "groups = 2\nblue_ports_per_router = 3\n" GRID, "", modes[0]);
    const uint32_t routers[] = {0, 4, 12}, counts[] = {4, 3, 3};
    const uint32_t first = (uint32_t[]){0, at.net->first_black_port, at.net->first_blue_port}[_i];
    for (uint32_t i = 0; i < counts[_i]; i++)
        set_backlog(&at, 0, first + i, i == 1 ? 10 : 20);
    ck_assert_int_eq(takers(&at, routers[_i], first + 1), TRIALS);
    tear_down(&at);
}
END_TEST

#define ONE_NODE "nics_per_router = 1\nendpoints_per_nic = 1\nports_per_nic = 1\n"

START_TEST(requests_and_responses_are_proved)
{
    dfp_proof proof;
    bench at;

    set_up(&at, shapes[_i], ONE_NODE "[nic]\nmodel = aries", modes[0]);
    ck_assert_uint_eq(at.model->vcs, 8);
    dfp_prove(at.model, &proof);
    ck_assert_msg(proof.verdict == DFP_PROOF_ACYCLIC && (!_i || !proof.on_smaller_network), "%s", proof.detail);
    tear_down(&at);
}
END_TEST

/* Aries routing, but for responses that fall back on the requests' VCs: on every link, or only on the last. */
typedef struct {
    uint32_t below_port;
    dfp_outcome_visitor visit;
    void *context;
} sharing;

static void share(void *context, const dfp_packet *packet, dfp_hop hop, bool only_if_open)
{
    const sharing *rule = context;

    if (hop.port < rule->below_port)
        hop.vc_class %= DFP_ARIES_CLASSES;
    rule->visit(rule->context, packet, hop, only_if_open);
}

static void shared_outcomes(const void *self, const dfp_model *model, uint32_t router, uint32_t in_port,
                            const dfp_packet *packet, dfp_outcome_visitor visit, void *context)
{
    dfp_aries_outcomes(NULL, model, router, in_port, packet, share,
                       &(sharing){*(const uint32_t *)self, visit, context});
}

START_TEST(sharing_vcs_is_unsafe_if_requests_wait_for_responses)
{
    dfp_proof proof;
    bench at;

    set_up(&at, shapes[4], ONE_NODE "[nic]\nmodel = aries", modes[0]);
    uint32_t below_port = _i ? at.net->first_green_port : UINT32_MAX;
    dfp_routing routing = *at.model->routing;
    dfp_model model = *at.model;

    routing.outcomes = shared_outcomes;
    model.routing = &routing;
    model.routing_self = &below_port;
    dfp_prove(&model, &proof);
    ck_assert_int_eq(proof.verdict, DFP_PROOF_CYCLE);
    ck_assert_ptr_nonnull(strstr(proof.detail, "-> NIC"));
    model.needs.response_class = 0; /* Then NICs take every request at once. */
    dfp_prove(&model, &proof);
    ck_assert_int_eq(proof.verdict, DFP_PROOF_ACYCLIC);
    tear_down(&at);
}
END_TEST

void add_tests(TCase *tests)
{
    sandbox_use(tests);
    tcase_set_timeout(tests, 120);
    tcase_add_loop_test(tests, every_choice_is_among_the_outcomes, 0, DFP_COUNT(shapes) * DFP_COUNT(modes));
    tcase_add_loop_test(tests, a_detour_wins_beyond_its_length_and_the_bias, 0, 4);
    tcase_add_loop_test(tests, only_adaptive_1_grows_its_bias, 0, 2);
    tcase_add_test(tests, credits_count_only_beyond_a_round_trip);
    tcase_add_test(tests, a_neighbours_load_counts_once_it_is_reported);
    tcase_add_loop_test(tests, the_least_loaded_of_parallel_links_is_taken, 0, 3);
    tcase_add_loop_test(tests, requests_and_responses_are_proved, 0, DFP_COUNT(shapes));
    tcase_add_loop_test(tests, sharing_vcs_is_unsafe_if_requests_wait_for_responses, 0, 2);
}
