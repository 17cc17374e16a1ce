#include <math.h>

#include "components/traffic.h"
#include "core/params/names.h"
#include "elements/registry.h"
#include "tests/unit/suite.h"

enum { MOST_ENDPOINTS = 72, DRAWS = 2000, SILENT = -1 };

typedef struct {
    const dfp_pattern *pattern;
    void *self;
    bool ok;
} instance;

static dfp_shape shape_of(uint32_t p, uint32_t a, uint32_t groups)
{
    return (dfp_shape){.endpoints = p * a * groups, .routers = a * groups, .groups = groups, .endpoints_per_router = p};
}

static instance make(const char *name, const dfp_preset *keys, dfp_shape shape, uint64_t seed)
{
    const dfp_element *const *element = dfp_model_elements;
    dfp_error error = {0};
    dfp_text notices = {0};

    while (!dfp_name_equal((*element)->slot, "traffic") || !dfp_name_equal((*element)->name, name))
        element++;

    instance made = {(const dfp_pattern *)*element, dfp_alloc(1, (*element)->size)};
    for (const dfp_param *param = (*element)->params; param && param->name; param++)
        ck_assert(dfp_param_parse(param, dfp_param_initial(param, keys), made.self, &error));
    made.ok = made.pattern->prepare(made.self, &shape, seed, &notices, &error);
    ck_assert(made.ok || error.status == DFP_BAD_INPUT);
    free(notices.chars);
    return made;
}

static void release(instance made)
{
    if (made.pattern->element.release)
        made.pattern->element.release(made.self);
    free(made.self);
}

static bool is_silent(instance made, uint32_t source)
{
    return made.pattern->is_silent && made.pattern->is_silent(made.self, source);
}

static void find_shares(instance made, uint32_t source, uint32_t endpoints, double shares[MOST_ENDPOINTS])
{
    dfp_spans spans = {0};

    for (uint32_t i = 0; i < MOST_ENDPOINTS; i++)
        shares[i] = 0;
    made.pattern->spread(made.self, source, &spans);
    for (size_t i = 0; i < spans.count; i++) {
        const dfp_span *span = &spans.items[i];

        ck_assert(span->count > 0 && span->share > 0 && span->first + span->count <= endpoints);
        for (uint32_t k = 0; k < span->count; k++)
            shares[span->first + k] += span->share / span->count;
    }
    free(spans.items);
}

static void check_source(instance made, uint32_t source, uint32_t endpoints)
{
    dfp_random random = dfp_random_stream(7, 0, source);
    double shares[MOST_ENDPOINTS], drawn[MOST_ENDPOINTS + 1] = {0}, sum = 0;

    find_shares(made, source, endpoints, shares);
    for (int i = 0; i < DRAWS; i++)
        drawn[dfp_min(made.pattern->destination(made.self, source, &random), endpoints)]++;
    ck_assert(drawn[endpoints] == 0 && shares[source] == 0);
    for (uint32_t to = 0; to < endpoints; to++) {
        double expected = DRAWS * shares[to];

        /* Six standard deviations of the binomial: none at all where the share is 0 or 1. */
        if (fabs(drawn[to] - expected) > 6 * sqrt(fabs(expected * (1 - shares[to]))) + 1e-6)
            ck_abort_msg("%s among %u: %u drew %u %.0f times, not %.1f", made.pattern->element.name, endpoints, source,
                         to, drawn[to], expected);
        sum += shares[to];
    }
    ck_assert_double_eq_tol(sum, 1, 1e-12);
}

static const uint32_t shapes[][3] = {{2, 4, 9}, {2, 2, 4}, {3, 3, 5}, {1, 1, 2}, {1, 7, 1}, {5, 1, 3}};

/* Each pattern takes the keys that it has. */
static const dfp_preset variants[][8] = {
    {{0}},
    {{"shift", "-3"}, {"groups", "3"}, {"rows", "5"}, {"target", "4"}, {"targets", "3"}, {"senders", "5"}},
    {{"shift", "36"}, {"groups", "8"}, {"hot_share", "1"}, {"senders", "9"}, {"placement", "contiguous"}},
};

START_TEST(every_pattern_draws_what_its_spread_says)
{
    for (const dfp_element *const *element = dfp_model_elements; *element; element++) {
        if (!dfp_name_equal((*element)->slot, "traffic"))
            continue;
        for (size_t i = 0; i < DFP_COUNT(shapes); i++) {
            dfp_shape shape = shape_of(shapes[i][0], shapes[i][1], shapes[i][2]);
            instance made = make((*element)->name, variants[_i], shape, 1);

            ck_assert_msg(made.ok || i > 0, "%s refuses an ordinary network", (*element)->name);
            for (uint32_t source = 0; made.ok && source < shape.endpoints; source++)
                if (!is_silent(made, source))
                    check_source(made, source, shape.endpoints);
            release(made);
        }
    }
}
END_TEST

static int target_of(instance made, uint32_t source)
{
    return is_silent(made, source) ? SILENT : (int)made.pattern->destination(made.self, source, &(dfp_random){0});
}

START_TEST(a_power_of_two_gives_the_textbook_bit_patterns)
{
    instance complement = make("bit_complement", NULL, shape_of(4, 4, 4), 1);
    instance transpose = make("transpose", NULL, shape_of(4, 4, 4), 1);

    for (uint32_t source = 0; source < 64; source++) {
        uint32_t swapped = (source & 7) << 3 | source >> 3;

        ck_assert_int_eq(target_of(complement, source), ~source & 63);
        ck_assert_int_eq(target_of(transpose, source), swapped == source ? SILENT : (int)swapped);
    }
    release(complement);
    release(transpose);
}
END_TEST

static const struct {
    const char *name;
    dfp_preset keys[4];
    uint32_t endpoints;
    int targets[8];
} tables[] = {
    {"bit_complement", {{0}}, 5, {4, 3, SILENT, 1, 0}},
    {"transpose", {{0}}, 6, {SILENT, 2, 4, 1, 3, SILENT}},
    {"transpose", {{0}}, 7, {SILENT, 2, 4, 1, 3, SILENT, SILENT}},
    {"transpose", {{"rows", "3"}}, 6, {SILENT, 3, 1, 4, 2, SILENT}},
    {"shift", {{"shift", "-7"}}, 5, {3, 4, 0, 1, 2}},
    {"incast", {{"target", "2"}}, 4, {2, 2, SILENT, 2}},
    {"incast", {{"target", "5"}, {"senders", "3"}}, 8, {SILENT, 5, SILENT, 5, SILENT, SILENT, SILENT, 5}},
    {"incast", {{"target", "3"}, {"senders", "2"}, {"placement", "contiguous"}}, 5, {3, SILENT, SILENT, SILENT, 3}},
};

START_TEST(other_counts_follow_the_manual)
{
    instance made = make(tables[_i].name, tables[_i].keys, shape_of(1, tables[_i].endpoints, 1), 1);

    for (uint32_t source = 0; source < tables[_i].endpoints; source++)
        ck_assert_int_eq(target_of(made, source), tables[_i].targets[source]);
    release(made);
}
END_TEST

START_TEST(the_nine_derangements_of_four_are_equally_likely)
{
    int counts[256] = {0}, kinds = 0;

    for (uint64_t seed = 0; seed < 3600; seed++) {
        instance made = make("permutation", NULL, shape_of(1, 4, 1), seed);
        int code = 0, reached = 0;

        for (uint32_t source = 0; source < 4; source++) {
            int target = target_of(made, source);

            ck_assert_int_ge(target, 0);
            code = 4 * code + target;
            reached |= 1 << target;
        }
        ck_assert_int_eq(reached, 15);
        kinds += !counts[code]++;
        release(made);
    }
    ck_assert_int_eq(kinds, 9);
    for (size_t code = 0; code < DFP_COUNT(counts); code++)
        ck_assert(!counts[code] || abs(counts[code] - 400) < 85); /* 4.5 standard deviations. */
}
END_TEST

/* On 72 endpoints, 2 a router and 8 a group. */
static const struct {
    const char *name;
    uint32_t source, first, count;
} blocks[] = {
    {"adversarial", 70, 0, 8},       {"adversarial_consecutive", 3, 8, 16}, {"adversarial_consecutive", 60, 64, 16},
    {"adversarial_local", 9, 10, 2}, {"adversarial_local", 15, 8, 2},
};

START_TEST(adversaries_aim_at_their_block)
{
    instance made = make(blocks[_i].name, NULL, shape_of(2, 4, 9), 1);
    double shares[MOST_ENDPOINTS];

    find_shares(made, blocks[_i].source, 72, shares);
    for (uint32_t i = 0; i < blocks[_i].count; i++)
        ck_assert_double_eq_tol(shares[(blocks[_i].first + i) % 72], 1.0 / blocks[_i].count, 1e-12);
    release(made);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_pattern_draws_what_its_spread_says, 0, DFP_COUNT(variants));
    tcase_add_test(tests, a_power_of_two_gives_the_textbook_bit_patterns);
    tcase_add_loop_test(tests, other_counts_follow_the_manual, 0, DFP_COUNT(tables));
    tcase_add_test(tests, the_nine_derangements_of_four_are_equally_likely);
    tcase_add_loop_test(tests, adversaries_aim_at_their_block, 0, DFP_COUNT(blocks));
}
