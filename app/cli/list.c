#include "app/cli/list.h"

#include <stdlib.h>
#include <string.h>

#include "app/study/sections.h"
#include "components/model.h"
#include "core/memory.h"
#include "core/params/names.h"
#include "core/params/quantity.h"

enum { PAGE_COLUMNS = 100, NAME_COLUMNS = 20, DOC_INDENT = 6 };

/* Prints words from `column` on, and ends the line. Further lines start in that column too. */
static void print_wrapped(const char *text, int column, FILE *out)
{
    int used = 0;

    for (text += strspn(text, " \n"); *text; text += strspn(text, " \n")) {
        int length = (int)strcspn(text, " \n");
        if (used && column + used + 1 + length > PAGE_COLUMNS) {
            fprintf(out, "\n%*s", column, "");
            used = 0;
        }
        used += fprintf(out, "%s%.*s", used ? " " : "", length, text);
        text += length;
    }
    fputc('\n', out);
}

static void print_entry(const char *name, const char *help, FILE *out)
{
    print_wrapped(help ? help : "", fprintf(out, "  %-*s ", NAME_COLUMNS, name), out);
}

static void print_doc(const char *doc, FILE *out)
{
    if (doc)
        print_wrapped(doc, fprintf(out, "%*s", DOC_INDENT, ""), out);
}

static void print_elements(const dfp_registry *registry, const dfp_section *section, FILE *out)
{
    const dfp_element *element;

    fprintf(out, "\n%s.%s", section->name, section->selector);
    if (section->initial_element)
        fprintf(out, " (default: %s)", section->initial_element);
    fputs(":\n", out);
    for (size_t i = 0; (element = dfp_registry_at(registry, i)); i++)
        if (dfp_name_equal(element->slot, section->slot))
            print_entry(element->name, element->help, out);
}

static void print_overview(const dfp_registry *registry, FILE *out)
{
    fputs("Sections:\n", out);
    for (const dfp_section *const *section = dfp_sections; *section; section++)
        print_entry((*section)->name, (*section)->help, out);
    for (const dfp_section *const *section = dfp_sections; *section; section++)
        for (const dfp_section *choice = *section; choice && choice->slot; choice = choice->also)
            print_elements(registry, choice, out);
    fputs("\n`dfpdes list NAME` shows the keys of a section or an element.\n", out);
}

static const char *units_of(dfp_param_type type)
{
    switch (type) {
    case DFP_FRACTION:
        return " (0.5 or 50%)";
    case DFP_TIME:
        return " (ps, ns, us, ms, s)";
    case DFP_SIZE:
    case DFP_BUFFER_SIZE:
        return " (B, kB, KiB, MB, ...)";
    case DFP_RATE:
        return " (Gb/s, GB/s, ...)";
    default:
        return "";
    }
}

static void print_params(const dfp_param *params, const dfp_preset *presets, FILE *out)
{
    for (const dfp_param *param = params; param && param->name; param++) {
        const char *initial = dfp_param_initial(param, presets);
        dfp_text range = {0};

        dfp_param_describe_range(param, &range);
        if (initial)
            fprintf(out, "  %s = %s\n", param->name, *initial ? initial : "\"\"");
        else
            fprintf(out, "  %s (must be given)\n", param->name);
        fprintf(out, "%*s%s%s%s%s\n", DOC_INDENT, "", dfp_param_type_name(param->type), units_of(param->type),
                range.length ? ": " : "", dfp_text_chars(&range));
        print_doc(param->doc, out);
        free(range.chars);
    }
}

static void print_section(const dfp_registry *registry, const dfp_section *section, FILE *out)
{
    fprintf(out, "[%s]\n", section->name);
    print_wrapped(section->help ? section->help : "", 0, out);
    if (section->params && section->params->name)
        fputs("\nKeys, with their defaults:\n", out);
    print_params(section->params, NULL, out);
    for (const dfp_section *choice = section; choice && choice->slot; choice = choice->also)
        print_elements(registry, choice, out);
}

static const dfp_section *section_of(const dfp_element *element)
{
    for (const dfp_section *const *section = dfp_sections; *section; section++)
        for (const dfp_section *choice = *section; choice && choice->slot; choice = choice->also)
            if (dfp_name_equal(choice->slot, element->slot))
                return choice;
    return NULL;
}

static void print_element(const dfp_element *element, FILE *out)
{
    const dfp_section *section = section_of(element);

    if (section)
        fprintf(out, "[%s] %s = %s\n", section->name, section->selector, element->name);
    else
        fprintf(out, "%s %s\n", element->slot, element->name);
    print_wrapped(element->help ? element->help : "", 0, out);
    fputs(element->params && element->params->name ? "\nKeys, with their defaults:\n" : "\nNo keys of its own.\n", out);
    print_params(element->params, element->presets, out);
    for (const dfp_counter *counter = element->counters; counter && counter->name; counter++) {
        fprintf(out, "%s  %s (%s%s)\n", counter == element->counters ? "\nCounters:\n" : "", counter->name,
                counter->histogram ? "histogram of " : "", counter->units ? counter->units : "counts");
        print_doc(counter->doc, out);
    }
    for (const dfp_counter *gauge = element->gauges; gauge && gauge->name; gauge++) {
        fprintf(out, "%s  %s\n", gauge == element->gauges ? "\nIn the time series, as means over the routers:\n" : "",
                gauge->name);
        print_doc(gauge->doc, out);
    }
}

/* [link.CLASS], with the defaults of the first topology that has the class. */
static bool print_link_class(const dfp_registry *registry, const char *name, FILE *out)
{
    const char *dot = strchr(name, '.');
    const dfp_element *element;

    if (!dot || !dfp_name_equal_span("link", name, (size_t)(dot - name)))
        return false;
    for (size_t i = 0; (element = dfp_registry_at(registry, i)); i++) {
        if (!dfp_name_equal(element->slot, "topology"))
            continue;

        const dfp_topology *topology = (const dfp_topology *)element;
        for (size_t k = 0; topology->link_classes[k]; k++)
            if (dfp_name_equal(topology->link_classes[k], dot + 1)) {
                fprintf(out, "[link.%s]\nOne class of the links of topology.type = %s. It overrides [link].\n",
                        topology->link_classes[k], element->name);
                fputs("\nKeys, with their defaults:\n", out);
                print_params(dfp_link_params, topology->link_presets[k], out);
                return true;
            }
    }
    return false;
}

/* [phase.NAME] also answers to "phase", and to a name of the user's such as "phase.storm". */
static bool answers_to(const dfp_section *section, const char *name)
{
    size_t stem = strcspn(section->name, ".");
    char *wanted = dfp_strdup(name);

    if (section->name[stem])
        wanted[strcspn(wanted, ".")] = '\0';
    bool answers = dfp_name_equal_span(wanted, section->name, stem);
    free(wanted);
    return answers;
}

bool dfp_list(const dfp_registry *registry, const char *name, FILE *out, dfp_error *error)
{
    dfp_nearest nearest = {.wanted = name};
    const dfp_element *element;
    int found = 0;

    if (!name) {
        print_overview(registry, out);
        return true;
    }
    if (print_link_class(registry, name, out))
        return true;
    if (dfp_name_equal_span("case", name, strcspn(name, "."))) /* Cases are described with the sweep. */
        name = "sweep";
    for (const dfp_section *const *section = dfp_sections; *section; section++) {
        dfp_nearest_offer(&nearest, (*section)->name);
        if (answers_to(*section, name)) {
            fputs(found++ ? "\n" : "", out);
            print_section(registry, *section, out);
        }
    }
    for (size_t i = 0; (element = dfp_registry_at(registry, i)); i++) {
        dfp_nearest_offer(&nearest, element->name);
        if (dfp_name_equal(element->name, name)) {
            fputs(found++ ? "\n" : "", out);
            print_element(element, out);
        }
    }
    return found || DFP_FAIL(error, DFP_BAD_INPUT, "no section or element is named \"%s\" (the nearest is %s)",
                             dfp_format_excerpt(name).chars, nearest.best ? nearest.best : "none");
}
