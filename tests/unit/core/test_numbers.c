/* Division, random draws and histograms, against plain arithmetic, libm and theory. */
#include <math.h>

#include "core/histogram.h"
#include "core/memory.h"
#include "core/random.h"
#include "core/util/divider.h"
#include "core/util/geometric.h"
#include "tests/unit/suite.h"

enum { DRAWS = 200000 };

static void check_divisor(uint32_t divisor)
{
    dfp_divider by = dfp_divider_of(divisor);
    /* The error grows with the dividend, and shows first just below a multiple. */
    uint32_t top = INT32_MAX / divisor * divisor, dividends[] = {0, divisor - 1, divisor, top - 1, top, INT32_MAX};

    for (size_t i = 0; i < DFP_COUNT(dividends); i++)
        if (dfp_divide(dividends[i], &by) != dividends[i] / divisor)
            ck_abort_msg("%u / %u is wrong", dividends[i], divisor);
}

START_TEST(the_divider_is_exact)
{
    dfp_random random = {1};

    for (uint32_t divisor = 1; divisor < 70000; divisor++) {
        check_divisor(divisor);
        check_divisor(1 + dfp_random_below(&random, INT32_MAX));
    }
    for (uint32_t bits = 1; bits < 31; bits++)
        for (uint32_t divisor = (1U << bits) - 1; divisor <= (1U << bits) + 1; divisor++)
            check_divisor(divisor);
    check_divisor(INT32_MAX);
}
END_TEST

static const double probabilities[] = {1e-12, 1e-6, 0.003, 0.1, 0.2499, 0.25, 0.5, 0.9, 0.999};

START_TEST(geometric_draws_invert_the_distribution_and_have_its_mean)
{
    const double p = probabilities[_i];
    dfp_geometric geometric;
    dfp_random random = dfp_random_stream(1, 0, (uint64_t)_i);
    double sum = 0;

    dfp_geometric_init(&geometric, p);
    for (int i = 0; i < DRAWS; i++) {
        uint64_t draw = dfp_random_next(&random);
        double exact = log(ldexp((double)(draw >> 11) + 1, -53)) / log1p(-p);
        double failures = (double)dfp_geometric_sample(&geometric, draw);

        if (failures < floor(exact * (1 - 1e-13)) || failures > floor(exact * (1 + 1e-13)))
            ck_abort_msg("%.0f failures, not %f", failures, exact);
        sum += failures;
    }
    ck_assert_double_eq_tol(sum / DRAWS, (1 - p) / p, 4 * sqrt((1 - p) / DRAWS) / p);
}
END_TEST

START_TEST(geometric_draws_at_the_extremes)
{
    dfp_geometric geometric;

    dfp_geometric_init(&geometric, 1);
    ck_assert_int_eq(dfp_geometric_sample(&geometric, 0), 0);
    dfp_geometric_init(&geometric, 1e-300);
    ck_assert_int_eq(dfp_geometric_sample(&geometric, 0), INT64_C(1) << 62);
    ck_assert_int_eq(dfp_geometric_sample(&geometric, UINT64_MAX), 0);
}
END_TEST

/* With 34 degrees of freedom, chi squared passes 74 once in 10,000 times. */
static void assert_even(const uint32_t counts[5][7])
{
    double expected = DRAWS / 35.0, chi_squared = 0;

    for (int row = 0; row < 5; row++)
        for (int column = 0; column < 7; column++)
            chi_squared += pow(counts[row][column] - expected, 2) / expected;
    ck_assert_double_lt(chi_squared, 74);
}

START_TEST(choices_are_even_and_independent)
{
    uint32_t of_one_draw[5][7] = {{0}}, of_neighbours[5][7] = {{0}};
    dfp_random random = dfp_random_stream(1, 0, 0);

    for (uint64_t i = 0; i < DRAWS; i++) {
        uint64_t draw = dfp_random_next(&random);
        uint32_t first = dfp_draw_below(&draw, 5);
        dfp_random one = dfp_random_stream(1, 0, 2 * i), next = dfp_random_stream(1, 0, 2 * i + 1);

        of_one_draw[first][dfp_draw_below(&draw, 7)]++;
        of_neighbours[dfp_random_below(&one, 5)][dfp_random_below(&next, 7)]++;
    }
    assert_even(of_one_draw);
    assert_even(of_neighbours);
}
END_TEST

START_TEST(chances_are_exact_at_the_ends)
{
    ck_assert(!dfp_draw_hits(0, dfp_chance(0)));
    ck_assert(dfp_draw_hits(UINT64_MAX, dfp_chance(1)));
    ck_assert(dfp_draw_hits(UINT64_MAX / 4, dfp_chance(0.25)));
    ck_assert(!dfp_draw_hits(UINT64_MAX / 4 + 1, dfp_chance(0.25)));
}
END_TEST

START_TEST(every_bin_is_narrow_and_holds_its_own_ends)
{
    dfp_histogram *histogram = DFP_NEW(dfp_histogram, 1);

    for (size_t bin = 0; bin < DFP_HISTOGRAM_BINS; bin++) {
        uint64_t low = dfp_histogram_bin_start(bin), high = dfp_histogram_bin_start(bin + 1);

        dfp_histogram_add(histogram, (int64_t)low);
        dfp_histogram_add(histogram, (int64_t)(high - 1));
        if (histogram->bins[bin] != 2 || high <= low || (high - low > 1 && high - low > low / 256))
            ck_abort_msg("bin %zu is wrong", bin);
    }
    ck_assert_int_eq(histogram->largest, INT64_MAX);
    free(histogram);
}
END_TEST

START_TEST(histograms_merge_exactly_and_give_quantiles)
{
    const int64_t step = INT64_C(1) << 50; /* The sum passes 64 bits. */
    dfp_histogram *whole = DFP_NEW(dfp_histogram, 4), *parts = whole + 1, *empty = whole + 3;

    ck_assert(isnan(dfp_histogram_mean(empty)) && isnan(dfp_histogram_quantile(empty, 0.5)));
    for (int64_t i = 1; i <= 1000; i++) {
        dfp_histogram_add(whole, i * step);
        dfp_histogram_add(&parts[i % 3 != 0], i * step);
    }
    dfp_histogram_merge(parts, &parts[1]);
    dfp_histogram_merge(parts, empty);
    ck_assert_mem_eq(parts, whole, sizeof *whole);
    ck_assert_double_eq(dfp_histogram_mean(whole) / (double)step, 500.5);
    ck_assert_double_eq_tol(dfp_histogram_quantile(whole, 0.5) / (double)step, 500, 500 * 0.002);
    ck_assert_double_eq_tol(dfp_histogram_quantile(whole, 0.99) / (double)step, 990, 990 * 0.002);
    dfp_histogram_add(empty, 123457);
    ck_assert_double_eq(dfp_histogram_quantile(empty, 0.5), 123457);
    free(whole);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_divider_is_exact);
    tcase_add_loop_test(tests, geometric_draws_invert_the_distribution_and_have_its_mean, 0, DFP_COUNT(probabilities));
    tcase_add_test(tests, geometric_draws_at_the_extremes);
    tcase_add_test(tests, choices_are_even_and_independent);
    tcase_add_test(tests, chances_are_exact_at_the_ends);
    tcase_add_test(tests, every_bin_is_narrow_and_holds_its_own_ends);
    tcase_add_test(tests, histograms_merge_exactly_and_give_quantiles);
}
