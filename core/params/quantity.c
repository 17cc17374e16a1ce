#include "core/params/quantity.h"

#include <ctype.h>
#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/memory.h"
#include "core/params/blank.h"

#define KILO INT64_C(1000)
#define MEGA (KILO * KILO)
#define GIGA (KILO * MEGA)
#define TERA (KILO * GIGA)
#define TWO_TO(power) (INT64_C(1) << (power))

typedef enum {
    READ,    /* Only read. */
    EXACT,   /* Also written, for values that it gives exactly. */
    ROUNDED, /* Also written for rounded values. */
} unit_use;

typedef struct {
    const char *name;
    int64_t factor;
    dfp_dimension dimension;
    unit_use use;
} unit;

/* The units that are written stand in rising order. */
static const unit units[] = {
    {"", 1, DFP_AS_COUNT, ROUNDED},
    {"ps", 1, DFP_AS_TIME, ROUNDED},
    {"ns", KILO, DFP_AS_TIME, ROUNDED},
    {"us", MEGA, DFP_AS_TIME, ROUNDED},
    {"\u00b5s", MEGA, DFP_AS_TIME, READ},
    {"\u03bcs", MEGA, DFP_AS_TIME, READ},
    {"ms", GIGA, DFP_AS_TIME, ROUNDED},
    {"s", TERA, DFP_AS_TIME, ROUNDED},
    {"min", 60 * TERA, DFP_AS_TIME, READ},
    {"h", 3600 * TERA, DFP_AS_TIME, READ},
    {"B", 1, DFP_AS_SIZE, ROUNDED},
    {"kB", KILO, DFP_AS_SIZE, ROUNDED},
    {"KiB", TWO_TO(10), DFP_AS_SIZE, EXACT},
    {"MB", MEGA, DFP_AS_SIZE, ROUNDED},
    {"MiB", TWO_TO(20), DFP_AS_SIZE, EXACT},
    {"GB", GIGA, DFP_AS_SIZE, ROUNDED},
    {"GiB", TWO_TO(30), DFP_AS_SIZE, EXACT},
    {"TB", TERA, DFP_AS_SIZE, ROUNDED},
    {"TiB", TWO_TO(40), DFP_AS_SIZE, EXACT},
    {"packets", 1, DFP_AS_PACKETS, ROUNDED},
    {"packet", 1, DFP_AS_PACKETS, READ},
    {"b/s", 1, DFP_AS_RATE, ROUNDED},
    {"kb/s", KILO, DFP_AS_RATE, READ},
    {"Mb/s", MEGA, DFP_AS_RATE, READ},
    {"Gb/s", GIGA, DFP_AS_RATE, READ},
    {"Tb/s", TERA, DFP_AS_RATE, READ},
    {"Mbps", MEGA, DFP_AS_RATE, READ},
    {"Gbps", GIGA, DFP_AS_RATE, READ},
    {"Tbps", TERA, DFP_AS_RATE, READ},
    {"B/s", 8, DFP_AS_RATE, ROUNDED},
    {"kB/s", 8 * KILO, DFP_AS_RATE, ROUNDED},
    {"MB/s", 8 * MEGA, DFP_AS_RATE, ROUNDED},
    {"MiB/s", 8 * TWO_TO(20), DFP_AS_RATE, READ},
    {"GB/s", 8 * GIGA, DFP_AS_RATE, ROUNDED},
    {"GiB/s", 8 * TWO_TO(30), DFP_AS_RATE, EXACT},
    {"TB/s", 8 * TERA, DFP_AS_RATE, ROUNDED},
    {"MBps", 8 * MEGA, DFP_AS_RATE, READ},
    {"GBps", 8 * GIGA, DFP_AS_RATE, READ},
    {"TBps", 8 * TERA, DFP_AS_RATE, READ},
};

static const struct {
    const char *usual_units, *whole;
} dimensions[] = {
    [DFP_AS_COUNT] = {"", "a whole number"},
    [DFP_AS_TIME] = {"ps, ns, us, ms or s", "a whole number of picoseconds"},
    [DFP_AS_SIZE] = {"B, kB, MB, GB, KiB, MiB or GiB", "a whole number of bytes"},
    [DFP_AS_PACKETS] = {"packets", "a whole number of packets"},
    [DFP_AS_RATE] = {"Gb/s, Gbps, Tb/s, MB/s, GB/s or GiB/s", "a whole number of bits a second"},
};

enum { MOST_DIGITS = 38 }; /* What 128 bits hold. */

/* A number as it was written: digits x 10^exponent, and what follows it. */
typedef struct {
    bool negative;
    char digits[MOST_DIGITS + 1]; /* Without zeros at either end, so empty for zero. */
    int64_t exponent;
    dfp_short_text unit;
} decimal;

static bool refuse(dfp_error *error, const char *text, const char *problem, const char *detail)
{
    return DFP_FAIL(error, DFP_BAD_INPUT, "\"%s\" %s%s", dfp_format_excerpt(text).chars, problem, detail);
}

static bool is_digit(char c)
{
    return isdigit((unsigned char)c);
}

/* Returns the end of the digits, or NULL if too many of them matter. */
static const char *scan_digits(const char *at, decimal *number)
{
    size_t count = 0, zeros = 0;

    for (bool past_point = false; is_digit(*at) || (*at == '.' && !past_point); at++) {
        if (*at == '.') {
            past_point = true;
            continue;
        }
        number->exponent -= past_point;
        if (*at == '0') {
            zeros += count > 0;
            continue;
        }
        if (count + zeros >= MOST_DIGITS)
            return NULL;
        for (; zeros; zeros--)
            number->digits[count++] = '0';
        number->digits[count++] = *at;
    }
    number->exponent += (int64_t)zeros;
    return at;
}

static const char *scan_exponent(const char *at, decimal *number)
{
    if ((*at != 'e' && *at != 'E') || !is_digit(at[1 + (at[1] == '+' || at[1] == '-')]))
        return at;
    char *end = NULL;
    int64_t exponent = strtoll(at + 1, &end, 10);
    number->exponent += dfp_max(-TERA, dfp_min(exponent, TERA));
    return end;
}

static bool scan(const char *text, decimal *number, dfp_error *error)
{
    const char *at = text + dfp_blank_span(text);

    *number = (decimal){.negative = *at == '-'};
    at += *at == '-' || *at == '+';
    if (strncasecmp(at, "nan", 3) == 0 || strncasecmp(at, "inf", 3) == 0)
        return refuse(error, text, "is not a finite number", "");
    if (!is_digit(at[*at == '.' || *at == ',']))
        return refuse(error, text, "is not a number", "");
    at = scan_digits(at, number);
    if (!at)
        return refuse(error, text, "has too many digits", "");
    if (*at == ',')
        return refuse(error, text, "has a comma: ", "give one number, with a decimal point and no thousands separator");
    at = scan_exponent(at, number);
    at += dfp_blank_span(at);
    if (is_digit(*at) || *at == '.' || *at == '_' || *at == '\'')
        return refuse(error, text, "is not one number: ", "write it without separators");
    char *unit_name = dfp_strdup(at);
    number->unit = dfp_format_excerpt(dfp_blank_trim(unit_name));
    free(unit_name);
    return true;
}

/* Letter case matters only where it tells bits from bytes. */
static const unit *find_unit(const char *name, dfp_dimension dimension)
{
    bool exact_case = dimension == DFP_AS_SIZE || dimension == DFP_AS_RATE;

    for (const unit *u = units; u < units + DFP_COUNT(units); u++)
        if (u->dimension == dimension && (exact_case ? strcmp : strcasecmp)(u->name, name) == 0)
            return u;
    return NULL;
}

static bool refuse_unit(const char *text, const char *name, dfp_dimension dimension, bool or_packets, dfp_error *error)
{
    if (dimension == DFP_AS_COUNT)
        return refuse(error, text, "should be a plain number, without a unit", "");
    if (dimension == DFP_AS_SIZE && strcmp(name, "KB") == 0)
        return refuse(error, text, "is ambiguous: ", "write kB for 1000 bytes or KiB for 1024");

    dfp_text advice = {0};
    for (const unit *u = units; u < units + DFP_COUNT(units); u++)
        if (u->dimension == dimension && strcasecmp(u->name, name) == 0)
            dfp_text_add(&advice, "%s%s", advice.length ? " or " : "", u->name);
    if (advice.length) {
        refuse(error, text, "is ambiguous: letter case tells bits (b) from bytes (B); write ", advice.chars);
    } else {
        dfp_text_add(&advice, "%s%s", or_packets ? "packets, " : "", dimensions[dimension].usual_units);
        refuse(error, text, *name ? "has the wrong unit: use " : "needs a unit: ", advice.chars);
    }
    free(advice.chars);
    return false;
}

/* Divides the product of `a` and `b` by a prime, if that leaves it whole. */
static bool cancel(dfp_u128 *a, dfp_u128 *b, unsigned prime)
{
    dfp_u128 *multiple = *a % prime == 0 ? a : b;

    if (*multiple % prime != 0)
        return false;
    *multiple /= prime;
    return true;
}

static bool scale(const char *text, const decimal *number, const unit *in, int64_t *value, dfp_error *error)
{
    /* Negative counts stop short as well, which keeps them clear of the markers that callers use. */
    dfp_u128 most = in->dimension == DFP_AS_COUNT && !number->negative ? INT64_MAX : DFP_QUANTITY_MAX;
    dfp_u128 amount = 0, factor = (dfp_u128)in->factor;

    for (const char *digit = number->digits; *digit; digit++)
        amount = amount * 10 + (unsigned)(*digit - '0');
    int64_t exponent = amount ? number->exponent : 0;
    for (; exponent < 0; exponent++)
        if (!cancel(&amount, &factor, 2) || !cancel(&amount, &factor, 5))
            return refuse(error, text, "is not ", dimensions[in->dimension].whole);
    if (amount <= most)
        amount *= factor;
    for (; exponent > 0 && amount <= most; exponent--)
        amount *= 10;
    if (amount > most)
        return refuse(error, text, "is too large: the limit is ", dfp_format_exact((int64_t)most, in->dimension).chars);
    *value = number->negative ? -(int64_t)amount : (int64_t)amount;
    return true;
}

bool dfp_quantity_parse(const char *text, dfp_dimension dimension, int64_t *value, dfp_error *error)
{
    decimal number;

    if (!scan(text, &number, error))
        return false;
    const unit *in = find_unit(number.unit.chars, dimension);
    return in ? scale(text, &number, in, value, error) : refuse_unit(text, number.unit.chars, dimension, false, error);
}

bool dfp_quantity_parse_buffer(const char *text, dfp_dimension *dimension, int64_t *value, dfp_error *error)
{
    decimal number;

    if (!scan(text, &number, error))
        return false;
    *dimension = find_unit(number.unit.chars, DFP_AS_PACKETS) ? DFP_AS_PACKETS : DFP_AS_SIZE;
    const unit *in = find_unit(number.unit.chars, *dimension);
    return in ? scale(text, &number, in, value, error) : refuse_unit(text, number.unit.chars, DFP_AS_SIZE, true, error);
}

bool dfp_quantity_parse_real(const char *text, bool percent, double *value, dfp_error *error)
{
    decimal number;

    if (!scan(text, &number, error))
        return false;
    if (percent && strcmp(number.unit.chars, "%") == 0)
        number.exponent -= 2;
    else if (*number.unit.chars)
        return refuse(error, text, "should be a plain number", percent ? " or a percentage" : ", without a unit");

    char plain[MOST_DIGITS + 32]; /* Without a decimal point, strtod reads it alike in every locale. */
    snprintf(plain, sizeof plain, "0%se%" PRId64, number.digits, number.exponent);
    double amount = strtod(plain, NULL);
    if (*number.digits && (amount > DBL_MAX || amount < DBL_MIN))
        return refuse(error, text, amount > 1 ? "is too large" : "is too close to zero", "");
    *value = number.negative && *number.digits ? -amount : amount;
    return true;
}

size_t dfp_quantity_scan_whole(const char *text, uint64_t *value)
{
    size_t digits = 0;

    for (*value = 0; is_digit(text[digits]); digits++)
        if (__builtin_mul_overflow(*value, 10, value) || __builtin_add_overflow(*value, text[digits] - '0', value))
            *value = UINT64_MAX;
    if (!digits || (text[digits] != '.' && text[digits] != 'e' && text[digits] != 'E'))
        return digits;

    decimal number = {0};
    dfp_error ignored;
    int64_t whole = 0;
    const char *exponent = scan_digits(text, &number), *end = exponent ? scan_exponent(exponent, &number) : NULL;

    /* Without an exponent, "1.000" is a thousand to some. */
    if (end == exponent || !scale("", &number, find_unit("", DFP_AS_COUNT), &whole, &ignored))
        return 0;
    *value = (uint64_t)whole;
    return (size_t)(end - text);
}

bool dfp_quantity_check_list(const char *text, dfp_error *error)
{
    static const char digits[] = "0123456789";

    for (const char *at = strpbrk(text, digits); at; at = strpbrk(at + strspn(at, digits), digits)) {
        size_t count = strspn(at, digits);
        const char *after = at + count;

        /* Numbers that are padded with zeros are equally long. */
        if (count < 3 && strncmp(after, ",0", 2) == 0 && strspn(after + 1, digits) == 3 &&
            (at == text || !isalpha((unsigned char)at[-1])))
            return refuse(error, at, "seems to have a thousands separator: ",
                          "leave it out, since it would make two items of the list");
    }
    return true;
}

static uint64_t magnitude(int64_t value)
{
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

/* Rounds to a multiple of 1 / `steps`, which divides 1000. */
static dfp_short_text format_in(int64_t value, const unit *in, unsigned steps)
{
    uint64_t factor = (uint64_t)in->factor;
    dfp_u128 thousandths = ((dfp_u128)magnitude(value) * steps + factor / 2) / factor * (1000 / steps);
    dfp_short_text text;
    size_t length = (size_t)snprintf(text.chars, sizeof text.chars, "%s%" PRIu64 ".%03u", value < 0 ? "-" : "",
                                     (uint64_t)(thousandths / 1000), (unsigned)(thousandths % 1000));

    while (text.chars[length - 1] == '0')
        length--;
    length -= text.chars[length - 1] == '.';
    snprintf(text.chars + length, sizeof text.chars - length, "%s", in->name);
    return text;
}

static size_t number_length(const dfp_short_text *text)
{
    return strspn(text->chars, "-.0123456789");
}

static bool suits(const unit *u, int64_t value, dfp_dimension dimension, unit_use use)
{
    return u->dimension == dimension && u->use >= use && (u->factor == 1 || magnitude(value) >= (uint64_t)u->factor);
}

dfp_short_text dfp_format_exact(int64_t value, dfp_dimension dimension)
{
    dfp_short_text best = {""};

    for (const unit *u = units; u < units + DFP_COUNT(units); u++) {
        if (!suits(u, value, dimension, EXACT) || (dfp_u128)magnitude(value) * 1000 % (uint64_t)u->factor != 0)
            continue;
        dfp_short_text text = format_in(value, u, 1000);
        if (!*best.chars || number_length(&text) <= number_length(&best))
            best = text;
    }
    return best;
}

static dfp_short_text format_briefly(int64_t value, dfp_dimension dimension)
{
    dfp_short_text text = dfp_format_exact(value, dimension);

    if (number_length(&text) < sizeof "1.234")
        return text;
    for (const unit *u = units; u < units + DFP_COUNT(units); u++) {
        uint64_t whole = magnitude(value) / (uint64_t)u->factor;
        if (suits(u, value, dimension, ROUNDED))
            text = format_in(value, u, whole < 10 ? 1000 : whole < 100 ? 100 : whole < 1000 ? 10 : 1);
    }
    return text;
}

dfp_short_text dfp_format_time(int64_t ps)
{
    return format_briefly(ps, DFP_AS_TIME);
}

dfp_short_text dfp_format_size(int64_t bytes)
{
    return format_briefly(bytes, DFP_AS_SIZE);
}

dfp_short_text dfp_format_rate(int64_t bits_per_second)
{
    return format_briefly(bits_per_second, DFP_AS_RATE);
}

dfp_short_text dfp_format_real(double value)
{
    dfp_short_text text;

    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text.chars, sizeof text.chars, "%.*g", digits, value);
        if (strtod(text.chars, NULL) == value)
            break;
    }
    return text;
}

dfp_short_text dfp_format_excerpt(const char *text)
{
    dfp_short_text excerpt = {""};
    size_t length = 0;

    for (size_t bytes = 0; *text; text += bytes) {
        const char *name = dfp_lookalike_name(text, &bytes);

        if (!name)
            for (bytes = 1; ((unsigned char)text[bytes] & 0xc0) == 0x80;) /* The whole of a character. */
                bytes++;
        if (length + (name ? strlen(name) + 2 : bytes) > sizeof excerpt.chars - sizeof "...") {
            memcpy(excerpt.chars + length, "...", sizeof "...");
            break;
        }
        length += (size_t)snprintf(excerpt.chars + length, sizeof excerpt.chars - length, name ? "<%.*s>" : "%.*s",
                                   (int)(name ? strlen(name) : bytes), name ? name : text);
    }
    return excerpt;
}

dfp_short_text dfp_format_span(const char *text, size_t length)
{
    char start[4 * sizeof(dfp_short_text)]; /* So long that the excerpt ends first. */

    snprintf(start, sizeof start, "%.*s", (int)(length < sizeof start ? length : sizeof start), text);
    return dfp_format_excerpt(start);
}
