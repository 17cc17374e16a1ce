/* The verdicts on backlogs of known shapes. Each part of the period is 1 us long, and has 100,000 packets due. */
#include <math.h>

#include "app/results/steady.h"
#include "tests/unit/suite.h"

static dfp_history level_history(double backlog)
{
    dfp_history history = {
        .warmup_ps = 8 * DFP_PS_PER_US,
        .measure_ps = 8 * DFP_PS_PER_US,
        .scales = {DFP_PS_PER_NS, DFP_PS_PER_US / 10, 8 * DFP_PS_PER_US, 128 * DFP_PS_PER_US, 1},
        .busiest_link = 1,
    };

    for (size_t i = 0; i < DFP_HISTORY_POINTS; i++)
        history.backlog[i] = backlog + (i % 2 ? 60 : -60);
    for (size_t i = 0; i < DFP_MEASURED_PARTS; i++)
        history.due[i] = 100000;
    return history;
}

/* A backlog that nears 10,000 exponentially, seen from `start` time constants on. */
static dfp_history settling(double start)
{
    dfp_history history = level_history(10000);

    for (size_t i = 0; i < DFP_HISTORY_POINTS; i++)
        history.backlog[i] -= 10000 * exp(-start - (double)i);
    return history;
}

/* A fifth of the load is not carried, and this share of that waits at the sources. */
static dfp_history overloaded(double share_at_sources)
{
    dfp_history history = level_history(10000);

    for (size_t i = 0; i < DFP_HISTORY_POINTS; i++) {
        history.backlog[i] += 20000 * (double)i;
        history.at_sources[i] = share_at_sources * 20000 * (double)i;
    }
    return history;
}

START_TEST(a_transient_is_told_from_noise)
{
    const dfp_history early = settling(0.5), late = settling(6);

    ck_assert_int_eq(dfp_history_saturation(&early), DFP_UNSATURATED);
    ck_assert(dfp_history_started_early(&early, DFP_UNSATURATED) && !dfp_history_is_steady(&early, DFP_UNSATURATED));
    ck_assert(!dfp_history_started_early(&late, DFP_UNSATURATED) && dfp_history_is_steady(&late, DFP_UNSATURATED));
}

START_TEST(saturation_shows_with_backpressure_and_is_steady_with_full_buffers)
{
    const dfp_history filling = overloaded(0), half_full = overloaded(0.5), full = overloaded(1);

    ck_assert_int_eq(dfp_history_saturation(&filling), DFP_SATURATION_UNKNOWN);
    ck_assert_int_eq(dfp_history_saturation(&half_full), DFP_SATURATED);
    ck_assert(!dfp_history_is_steady(&half_full, DFP_SATURATED));
    ck_assert(dfp_history_is_steady(&full, DFP_SATURATED) && !dfp_history_started_early(&full, DFP_SATURATED));
}

START_TEST(a_routing_that_learns_is_saturated_only_after_a_long_time)
{
    dfp_history history = overloaded(1);

    history.learns = true;
    ck_assert_int_eq(dfp_history_saturation(&history), DFP_SATURATION_UNKNOWN);
    history.warmup_ps = history.scales.long_ps;
    ck_assert_int_eq(dfp_history_saturation(&history), DFP_SATURATED);
}

START_TEST(nothing_is_judged_before_the_first_packets_have_crossed)
{
    dfp_history history = overloaded(0);

    history.scales.long_ps = 0;
    history.scales.crossing_ps = 2 * history.warmup_ps;
    ck_assert_int_eq(dfp_history_saturation(&history), DFP_SATURATION_UNKNOWN);
}

START_TEST(a_few_packets_rule_out_saturation_only_if_no_link_is_nearly_full)
{
    dfp_history history = level_history(100);

    for (size_t i = 0; i < DFP_MEASURED_PARTS; i++)
        history.due[i] = 10;
    ck_assert_int_eq(dfp_history_saturation(&history), DFP_SATURATION_UNKNOWN);
    history.busiest_link = 0.3;
    ck_assert_int_eq(dfp_history_saturation(&history), DFP_UNSATURATED);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_transient_is_told_from_noise);
    tcase_add_test(tests, saturation_shows_with_backpressure_and_is_steady_with_full_buffers);
    tcase_add_test(tests, a_routing_that_learns_is_saturated_only_after_a_long_time);
    tcase_add_test(tests, nothing_is_judged_before_the_first_packets_have_crossed);
    tcase_add_test(tests, a_few_packets_rule_out_saturation_only_if_no_link_is_nearly_full);
}
