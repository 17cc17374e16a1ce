/* The parsers of single values. Their callers have checked that the text is UTF-8. */
#include "app/sweep/values.h"
#include "core/params/quantity.h"
#include "core/util/textfile.h"
#include "elements/placement/endpoint_list.h"
#include "fuzz/fuzz.h"

enum { MOST_ITEMS = 300 };

static bool whole_survives_writing(const char *text, dfp_dimension dimension)
{
    dfp_error error;
    int64_t value = 0, again = 0;

    if (!fuzz_verdict(dfp_quantity_parse(text, dimension, &value, &error), &error))
        return false;
    dfp_short_text written = dfp_format_exact(value, dimension);
    FUZZ_REQUIRE(dfp_quantity_parse(written.chars, dimension, &again, &error) && again == value,
                 "%s is written as %s, which is another value", text, written.chars);
    FUZZ_REQUIRE(*dfp_format_time(value).chars && *dfp_format_size(value).chars && *dfp_format_rate(value).chars,
                 "%s cannot be shown", text);
    return true;
}

static bool real_survives_writing(const char *text)
{
    dfp_error error;
    double value = 0, again = 0;

    if (!fuzz_verdict(dfp_quantity_parse_real(text, true, &value, &error), &error))
        return false;
    FUZZ_REQUIRE(dfp_quantity_parse_real(dfp_format_real(value).chars, false, &again, &error) && again == value,
                 "%s is written as %s, which is another value", text, dfp_format_real(value).chars);
    return true;
}

bool fuzz_units(const fuzz_input *input)
{
    dfp_error error;
    dfp_dimension dimension;
    int64_t value = 0;

    if (!dfp_text_is_utf8(input->bytes))
        return false;
    bool taken = fuzz_verdict(dfp_quantity_parse_buffer(input->bytes, &dimension, &value, &error), &error);
    for (dimension = DFP_AS_COUNT; dimension <= DFP_AS_RATE; dimension++)
        taken |= whole_survives_writing(input->bytes, dimension);
    return real_survives_writing(input->bytes) || taken;
}

static bool as_endpoints(const char *text)
{
    dfp_error error;
    dfp_endpoint_list list = {0};
    bool ok = dfp_endpoint_list_parse(text, MOST_ITEMS, &list, &error) && dfp_endpoint_list_check(&list, 0, &error);

    for (size_t i = 0; i < list.count; i++)
        FUZZ_REQUIRE(list.items[i] < MOST_ITEMS, "endpoint %u is outside the network", list.items[i]);
    free(list.items);
    return fuzz_verdict(ok, &error);
}

static bool as_swept_values(const char *text)
{
    dfp_error error;
    dfp_values values = {0};
    bool ok = dfp_values_parse(text, MOST_ITEMS, &values, &error);

    FUZZ_REQUIRE(!ok || (values.count > 0 && values.count <= MOST_ITEMS), "%zu values", values.count);
    dfp_values_free(&values);
    return fuzz_verdict(ok, &error);
}

static bool as_faulty_links(const char *text)
{
    dfp_error error = {0};
    dfp_text override = {0}, notices = {0};
    dfp_study study;

    dfp_text_add(&override, "faults.link_list=%s", text);
    dfp_config *config = dfp_config_load(fuzz_network(), (const char *[]){override.chars}, 1, &error);
    bool ok = config && dfp_study_read(&study, config, &fuzz_registry, &notices, &error);

    dfp_config_free(config);
    free(override.chars);
    free(notices.chars);
    return fuzz_verdict(ok, &error);
}

/* The first letter tells the kind of list. */
bool fuzz_lists(const fuzz_input *input)
{
    const char *text = input->bytes + 1;

    if (!input->count || !dfp_text_is_utf8(text))
        return false;
    return *input->bytes == 'f'   ? as_faulty_links(text)
           : *input->bytes == 's' ? as_swept_values(text)
                                  : as_endpoints(text);
}
