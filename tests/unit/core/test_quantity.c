#include "core/params/quantity.h"
#include "tests/unit/sandbox.h"

static const struct {
    const char *text;
    dfp_dimension dimension;
    int64_t value;
} valid[] = {
    {"1e3", DFP_AS_COUNT, 1000},
    {"010", DFP_AS_COUNT, 10},
    {"-2.50E+1", DFP_AS_COUNT, -25},
    {"0e-99999999999999999999", DFP_AS_COUNT, 0},
    {"9223372036854775807", DFP_AS_COUNT, INT64_MAX},
    {"0.1us", DFP_AS_TIME, 100000},
    {".001ns", DFP_AS_TIME, 1},
    {"1 \u00b5s", DFP_AS_TIME, 1000000},
    {"1\u00a0\u03bcs", DFP_AS_TIME, 1000000},
    {"2\u202fNS", DFP_AS_TIME, 2000},
    {"1.000000000000000000000000000000000000000000000000ms", DFP_AS_TIME, 1000000000},
    {"9007.199254740993s", DFP_AS_TIME, 9007199254740993}, /* 2^53 + 1, which no double holds. */
    {"30min", DFP_AS_TIME, 1800 * DFP_PS_PER_S},
    {"1.5kB", DFP_AS_SIZE, 1500},
    {"5GiB", DFP_AS_SIZE, INT64_C(5) << 30},
    {"0.000000000931322574615478515625GiB", DFP_AS_SIZE, 1}, /* 2^-30 */
    {"200Gb/s", DFP_AS_RATE, 200000000000},
    {"200 Gbps", DFP_AS_RATE, 200000000000},
    {"25GB/s", DFP_AS_RATE, 200000000000},
    {"25GiB/s", DFP_AS_RATE, INT64_C(200) << 30},
    {"5.25GB/s", DFP_AS_RATE, 42000000000},
    {"1 Packet", DFP_AS_PACKETS, 1},
};

START_TEST(quantities_are_exact)
{
    dfp_error error = {0};
    int64_t value = -1;

    ck_assert_msg(dfp_quantity_parse(valid[_i].text, valid[_i].dimension, &value, &error), "%s", error.message);
    ck_assert_int_eq(value, valid[_i].value);
}
END_TEST

static const struct {
    const char *text;
    dfp_dimension dimension;
    const char *cause;
} invalid[] = {
    {"", DFP_AS_COUNT, "not a number"},
    {".", DFP_AS_COUNT, "not a number"},
    {"1.5", DFP_AS_COUNT, "not a whole number"},
    {"1,000", DFP_AS_COUNT, "comma"},
    {"1 000", DFP_AS_COUNT, "separators"},
    {"1.2.3", DFP_AS_COUNT, "separators"},
    {"0x10", DFP_AS_COUNT, "plain number"},
    {"1e", DFP_AS_COUNT, "plain number"},
    {"9223372036854775808", DFP_AS_COUNT, "too large"},
    {"-4611686018427387904", DFP_AS_COUNT, "too large"},
    {"1e99999999999999999999", DFP_AS_COUNT, "too large"},
    {"1e-99999999999999999999", DFP_AS_COUNT, "not a whole number"},
    {"340282366920938463463374607431768211457", DFP_AS_COUNT, "too many digits"}, /* 2^128 + 1 */
    {"NaN", DFP_AS_COUNT, "finite"},
    {"-inf", DFP_AS_TIME, "finite"},
    {"100", DFP_AS_TIME, "needs a unit"},
    {"0", DFP_AS_TIME, "needs a unit"},
    {"0.5ps", DFP_AS_TIME, "whole number of picoseconds"},
    {"1e7s", DFP_AS_TIME, "the limit is 1000000s"},
    {"1B", DFP_AS_TIME, "wrong unit"},
    {"0.1KiB", DFP_AS_SIZE, "whole number of bytes"},
    {"4KB", DFP_AS_SIZE, "kB for 1000 bytes or KiB for 1024"},
    {"4mb", DFP_AS_SIZE, "bits (b) from bytes (B)"},
    {"99999999999999999999999999999999999999TiB", DFP_AS_SIZE, "too large"},
    {"25", DFP_AS_RATE, "needs a unit"},
    {"25gb/s", DFP_AS_RATE, "write Gb/s or GB/s"},
    {"25GB", DFP_AS_RATE, "wrong unit"},
};

START_TEST(refusals_name_the_cause)
{
    dfp_error error = {0};
    int64_t value = 0;

    ck_assert(!dfp_quantity_parse(invalid[_i].text, invalid[_i].dimension, &value, &error));
    ck_assert_int_eq(error.status, DFP_BAD_INPUT);
    ASSERT_HAS(error.message, invalid[_i].cause);
}
END_TEST

START_TEST(a_percentage_has_the_bits_of_its_fraction)
{
    dfp_error error = {0};
    double value = 0;

    ck_assert(dfp_quantity_parse_real("10%", true, &value, &error) && value == 0.1);
    ck_assert(dfp_quantity_parse_real("0.7 %", true, &value, &error) && value == 0.007);
    ck_assert(dfp_quantity_parse_real("-1.5e-3", false, &value, &error) && value == -0.0015);
    ck_assert(!dfp_quantity_parse_real("10%", false, &value, &error));
    ck_assert(!dfp_quantity_parse_real("1e999", true, &value, &error));
    ck_assert(!dfp_quantity_parse_real("1e-999", true, &value, &error));
    ck_assert(!dfp_quantity_parse_real("0,5", true, &value, &error));
    ASSERT_HAS(error.message, "decimal point");
}
END_TEST

START_TEST(exact_text_parses_to_its_value)
{
    uint64_t state = 1;
    dfp_error error = {0};

    for (int i = 0; i < 20000; i++) {
        state = state * UINT64_C(6364136223846793005) + 1;
        dfp_dimension dimension = (dfp_dimension)(i % (DFP_AS_RATE + 1));
        int64_t value = (int64_t)(state >> 44) - 1000, read = 0;
        for (uint64_t n = (state >> 20) % 12; n > 0; n--)
            value *= state >> 30 & 1 ? 10 : 8;
        ck_assert(dfp_quantity_parse(dfp_format_exact(value, dimension).chars, dimension, &read, &error));
        ck_assert_int_eq(read, value);

        double real = (double)value / 7e9, read_real = 0;
        ck_assert(dfp_quantity_parse_real(dfp_format_real(real).chars, false, &read_real, &error) && read_real == real);
    }
}
END_TEST

static void assert_text(dfp_short_text text, const char *expected)
{
    ck_assert_str_eq(text.chars, expected);
}

START_TEST(text_for_people_is_short)
{
    assert_text(dfp_format_time(0), "0ps");
    assert_text(dfp_format_time(102000), "102ns");
    assert_text(dfp_format_time(-1500000), "-1.5us");
    assert_text(dfp_format_time(1234567), "1.235us");
    assert_text(dfp_format_size(16384), "16KiB");
    assert_text(dfp_format_size(4000), "4kB");
    assert_text(dfp_format_size(123456789), "123.5MB");
    assert_text(dfp_format_rate(42000000000), "5.25GB/s");
    assert_text(dfp_format_real(0.1), "0.1");
}
END_TEST

START_TEST(an_excerpt_ends_on_a_whole_character)
{
    char text[202] = "x";

    for (size_t i = 1; i < 201; i += 2) {
        text[i] = '\xc2';
        text[i + 1] = '\xb5';
    }
    dfp_short_text excerpt = dfp_format_excerpt(text);
    ASSERT_HAS(excerpt.chars, "\u00b5...");
    assert_text(dfp_format_excerpt("%s"), "%s");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, quantities_are_exact, 0, DFP_COUNT(valid));
    tcase_add_loop_test(tests, refusals_name_the_cause, 0, DFP_COUNT(invalid));
    tcase_add_test(tests, a_percentage_has_the_bits_of_its_fraction);
    tcase_add_test(tests, exact_text_parses_to_its_value);
    tcase_add_test(tests, text_for_people_is_short);
    tcase_add_test(tests, an_excerpt_ends_on_a_whole_character);
}
