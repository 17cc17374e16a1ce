/* Numbers and quantities with units, to and from text. Whole quantities are exact: none passes through a double. */
#pragma once

#include "core/error.h"

typedef enum {
    DFP_AS_COUNT,   /* No unit. */
    DFP_AS_TIME,    /* Picoseconds. */
    DFP_AS_SIZE,    /* Bytes. */
    DFP_AS_PACKETS, /* A count written with the unit "packets". */
    DFP_AS_RATE,    /* Bits a second. */
} dfp_dimension;

/* No quantity with a unit is larger, so a few of them add up to less than DFP_NEVER. */
#define DFP_QUANTITY_MAX INT64_C(1000000000000000000)

/* The errors of these three say what is wrong with `text`, but not where it stands. A value that is not a whole
 * number of the dimension's smallest unit is refused, never rounded. */
bool dfp_quantity_parse(const char *text, dfp_dimension dimension, int64_t *value, dfp_error *error);
/* A size in bytes or in packets; `dimension` tells which it was. */
bool dfp_quantity_parse_buffer(const char *text, dfp_dimension *dimension, int64_t *value, dfp_error *error);
/* The nearest double. With `percent`, "10%" is allowed and gives the same bits as "0.1". */
bool dfp_quantity_parse_real(const char *text, bool percent, double *value, dfp_error *error);

/* For formats without units: the whole number with which `text` starts, as digits or with an exponent ("1.5e3").
 * Returns its length, or zero if there is none. One that is too large becomes UINT64_MAX. */
size_t dfp_quantity_scan_whole(const char *text, uint64_t *value);
/* Refuses a list of numbers in which one seems to have a thousands separator, as "1,024" does. */
bool dfp_quantity_check_list(const char *text, dfp_error *error);

/* Returned by value, so that `dfp_format_time(ps).chars` can be an argument. It lasts to the end of the statement. */
typedef struct {
    char chars[72];
} dfp_short_text;

/* Text that parses to the same value. */
dfp_short_text dfp_format_exact(int64_t value, dfp_dimension dimension);
dfp_short_text dfp_format_real(double value);

/* For people: "102ns", "16KiB", "5.25GB/s". Rounded to four digits where the exact text would be long. */
dfp_short_text dfp_format_time(int64_t ps);
dfp_short_text dfp_format_size(int64_t bytes);
dfp_short_text dfp_format_rate(int64_t bits_per_second);

/* The start of a user's text, for quoting in a message; "..." marks a cut. A character that cannot be seen, or
 * that passes for another, is given by name: "<Unicode minus>5". */
dfp_short_text dfp_format_excerpt(const char *text);
/* The same for the first `length` bytes. */
dfp_short_text dfp_format_span(const char *text, size_t length);
