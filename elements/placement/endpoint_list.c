#include "elements/placement/endpoint_list.h"

#include <string.h>

#include "core/params/blank.h"
#include "core/params/quantity.h"

#define BLANKS " \t"

/* Jobs may share endpoints, so a short text could otherwise ask for any amount of memory. */
enum { MOST_LISTED = 1 << 26 };

/* Moves past a number and the blanks after it. One that is too large becomes UINT64_MAX. */
static bool read_number(const char **at, uint64_t *number)
{
    size_t digits = dfp_quantity_scan_whole(*at, number);

    *at += digits;
    *at += strspn(*at, BLANKS);
    return digits > 0;
}

static bool is_after_blank(const char *at)
{
    return at[-1] == ' ' || at[-1] == '\t';
}

static bool read_mark(const char **at, char mark)
{
    if (**at != mark)
        return false;
    *at += 1 + strspn(*at + 1, BLANKS);
    return true;
}

static bool refuse_item(const char *item, const char *end, const char *problem, dfp_error *error)
{
    size_t length = (size_t)(end - item);

    while (length && strchr(BLANKS, item[length - 1]))
        length--;
    return DFP_FAIL(error, DFP_BAD_INPUT, "\"%s\" %s", dfp_format_span(item, length).chars, problem);
}

static bool read_item(const char **at, uint32_t limit, const char *noun, dfp_endpoint_list *list, dfp_error *error)
{
    const char *item = *at;
    uint64_t first = 0, last = 0, step = 1;
    bool ok = read_number(at, &first);

    last = first;
    /* "1 -2" holds a negative number, and no range. */
    if (ok && !(is_after_blank(*at) && **at == '-' && !is_after_blank(*at + 2)) && read_mark(at, '-'))
        ok = read_number(at, &last) && (!read_mark(at, '/') || read_number(at, &step));
    if (!ok || (**at && **at != ',' && !is_after_blank(*at)))
        return refuse_item(item, *at + strcspn(*at + (*at == item), "," BLANKS) + (*at == item),
                           "is not a number, FIRST-LAST or FIRST-LAST/STEP", error);
    if (first > last || !step)
        return refuse_item(item, *at, "is empty: a range counts up, in steps of at least 1", error);
    if (last >= limit) {
        refuse_item(item, *at, "is outside the network", error);
        return DFP_FAIL(error, DFP_BAD_INPUT, "%s, whose %ss are 0 to %u", error->message, noun, limit - 1);
    }
    uint64_t count = (last - first) / step + 1;
    if (list->count + count > MOST_LISTED)
        return DFP_FAIL(error, DFP_BAD_INPUT, "a list may hold %d %ss at most", MOST_LISTED, noun);
    for (uint64_t i = 0; i < count; i++)
        *DFP_PUSH(*list) = (uint32_t)(first + i * step);
    return true;
}

bool dfp_number_list_parse(const char *text, uint32_t limit, const char *noun, dfp_endpoint_list *list,
                           dfp_error *error)
{
    char *plain = dfp_blank_simplify(dfp_strdup(text));
    bool ok = dfp_quantity_check_list(plain, error);

    for (const char *at = plain + strspn(plain, BLANKS); ok && *at; read_mark(&at, ','))
        ok = read_item(&at, limit, noun, list, error);
    free(plain);
    return ok;
}

bool dfp_endpoint_list_parse(const char *text, uint32_t limit, dfp_endpoint_list *list, dfp_error *error)
{
    return dfp_number_list_parse(text, limit, "endpoint", list, error);
}

static int by_value(const void *left, const void *right)
{
    return DFP_COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

bool dfp_endpoint_list_check(const dfp_endpoint_list *list, uint32_t nodes, dfp_error *error)
{
    if (!list->count)
        return DFP_FAIL(error, DFP_BAD_INPUT, "no endpoint is listed");
    if (list->count < nodes)
        return DFP_FAIL(error, DFP_BAD_INPUT, "the job has %u nodes, and the list only %zu", nodes, list->count);

    uint32_t *sorted = memcpy(DFP_NEW(uint32_t, list->count), list->items, list->count * sizeof *sorted);
    bool ok = true;
    qsort(sorted, list->count, sizeof *sorted, by_value);
    for (size_t i = 1; ok && i < list->count; i++)
        if (sorted[i] == sorted[i - 1])
            ok = DFP_FAIL(error, DFP_BAD_INPUT,
                          "endpoint %u is listed twice; ranks_per_node puts several ranks on a node", sorted[i]);
    free(sorted);
    return ok;
}
