#include "app/study/cables.h"

#include <ctype.h>

#include "core/params/blank.h"
#include "core/params/quantity.h"

static bool read_number(const char **at, uint64_t *number)
{
    const size_t length = dfp_quantity_scan_whole(*at, number);

    *at += length;
    return length > 0;
}

/* An item is ROUTER-ROUTER or ROUTER:PORT. The error has no file or line yet. */
static bool add_cables(const dfp_model *model, const char *item, int length, dfp_cables *chosen, dfp_error *error)
{
    const char *at = item;
    const size_t before = chosen->count;
    uint64_t router = 0, other = 0;
    const int mark = read_number(&at, &router) ? (unsigned char)*at : 0;
    const dfp_short_text shown = dfp_format_span(item, (size_t)length);

    if ((mark != '-' && mark != ':') || (at++, !read_number(&at, &other)) || at != item + length)
        return DFP_FAIL(error, DFP_BAD_INPUT, "\"%s\" is not ROUTER-ROUTER or ROUTER:PORT, without blanks",
                        shown.chars);
    if (router >= model->shape.routers || (mark == '-' && other >= model->shape.routers))
        return DFP_FAIL(error, DFP_BAD_INPUT, "\"%s\" is outside the network, whose routers are 0 to %u", shown.chars,
                        model->shape.routers - 1);
    for (uint32_t port = 0; port < model->topology->ports(model->topology_self, (uint32_t)router); port++) {
        const dfp_peer peer = model->topology->peer(model->topology_self, (uint32_t)router, port);

        if (peer.connected && other == (mark == '-' ? peer.node : port))
            *DFP_PUSH(*chosen) = (dfp_router_port){(uint32_t)router, port};
    }
    return chosen->count > before ||
           DFP_FAIL(error, DFP_BAD_INPUT, "there is no cable \"%s\"; the links table of a run's results lists them",
                    shown.chars);
}

/* Appends a list with a number for each name. */
static bool replace_names(const dfp_model *model, const char *list, dfp_text *text, dfp_error *error)
{
    for (const char *open, *close; (open = strchr(list, '{')) && (close = strchr(open, '}')); list = close + 1) {
        uint32_t router = 0;

        if (!dfp_find_router(model, open + 1, (size_t)(close - open - 1), &router, error))
            return false;
        /* Digits next to the braces would run into the number. */
        if ((open > list && isdigit((unsigned char)open[-1])) || isalnum((unsigned char)close[1]) || close[1] == '{')
            return DFP_FAIL(error, DFP_BAD_INPUT, "a separator is missing next to \"%s\"",
                            dfp_format_span(open, (size_t)(close - open + 1)).chars);
        dfp_text_add(text, "%.*s%u", (int)(open - list), list, router);
    }
    dfp_text_add(text, "%s", list);
    return true;
}

bool dfp_cables_parse(const dfp_model *model, const char *list, dfp_cables *chosen, dfp_error *error)
{
    static const char separators[] = ", \t";
    dfp_text numbers = {0};
    bool ok = replace_names(model, list, &numbers, error);
    const char *plain = numbers.chars ? dfp_blank_simplify(numbers.chars) : "";

    ok = ok &&
         (plain[strspn(plain, separators)] || DFP_FAIL(error, DFP_BAD_INPUT, "names no cable; write none for that"));
    for (const char *at = plain; ok && *(at += strspn(at, separators)); at += strcspn(at, separators))
        ok = add_cables(model, at, (int)strcspn(at, separators), chosen, error);
    free(numbers.chars);
    return ok;
}

bool dfp_routers_parse(const dfp_model *model, const char *list, dfp_endpoint_list *chosen, dfp_error *error)
{
    dfp_text numbers = {0};
    const bool ok = replace_names(model, list, &numbers, error) &&
                    dfp_number_list_parse(dfp_text_chars(&numbers), model->shape.routers, "router", chosen, error);

    free(numbers.chars);
    return ok;
}
