/* The reference page of sections, elements, keys and counters. */
#include <stdlib.h>
#include <string.h>

#include "app/cli/list.h"
#include "app/study/sections.h"
#include "core/params/names.h"

/* Help is plain text, so whatever Markdown would act on is escaped. An underscore inside a word is harmless. */
static void write_text(const char *text, FILE *out)
{
    for (const char *at = text; at && *at; at++) {
        if (strchr("\\|*<[`", *at) || (*at == '_' && (at == text || at[-1] == ' ')))
            fputc('\\', out);
        fputc(*at == '\n' ? ' ' : *at, out);
    }
}

static void write_paragraph(const char *text, FILE *out)
{
    if (!text)
        return;
    fputc('\n', out);
    write_text(text, out);
    fputc('\n', out);
}

static void write_params(const dfp_param *params, const dfp_preset *presets, FILE *out)
{
    for (const dfp_param *param = params; param && param->name; param++) {
        const char *initial = dfp_param_initial(param, presets);
        dfp_text range = {0};

        if (param == params)
            fputs("\n| Key | Type | Default | Allowed | Meaning |\n|---|---|---|---|---|\n", out);
        fprintf(out, "| `%s` | %s | ", param->name, dfp_param_type_name(param->type));
        if (initial)
            fprintf(out, "`%s` | ", *initial ? initial : "\"\"");
        else
            fputs("must be given | ", out);
        dfp_param_describe_range(param, &range);
        write_text(range.chars, out);
        fputs(" | ", out);
        write_text(param->doc, out);
        fputs(" |\n", out);
        free(range.chars);
    }
}

static void write_counters(const dfp_counter *counters, const char *title, const char *kind, FILE *out)
{
    for (const dfp_counter *counter = counters; counter && counter->name; counter++) {
        if (counter == counters)
            fprintf(out, "\n| %s | Kind | Units | Meaning |\n|---|---|---|---|\n", title);
        fprintf(out, "| `%s` | %s | ", counter->name, counter->histogram ? "histogram" : kind);
        write_text(counter->units, out);
        fputs(" | ", out);
        write_text(counter->doc, out);
        fputs(" |\n", out);
    }
}

/* The first element of the slot that has this one's table of parameters; that may be itself. */
static const dfp_element *first_with_table(const dfp_registry *registry, const dfp_element *element)
{
    const dfp_element *other;

    for (size_t i = 0; element->params && (other = dfp_registry_at(registry, i)); i++)
        if (other->params == element->params && dfp_name_equal(other->slot, element->slot))
            return other;
    return element;
}

static void write_differences(const dfp_element *element, const dfp_element *first, FILE *out)
{
    const char *joint = ", with other defaults: ";

    fprintf(out, "\nHas the keys%s of `%s`",
            element->counters && element->counters == first->counters ? " and counters" : "", first->name);
    for (const dfp_param *param = element->params; param->name; param++) {
        const char *own = dfp_param_initial(param, element->presets), *usual = dfp_param_initial(param, first->presets);
        if (own && (!usual || strcmp(own, usual) != 0)) {
            fprintf(out, "%s`%s = %s`", joint, param->name, own);
            joint = ", ";
        }
    }
    fputs(".\n", out);
}

static void write_element(const dfp_registry *registry, const dfp_section *section, const dfp_element *element,
                          FILE *out)
{
    const dfp_element *first = first_with_table(registry, element);
    bool is_default = section->initial_element && dfp_name_equal(section->initial_element, element->name);

    fprintf(out, "\n### `%s = %s`%s\n", section->selector, element->name, is_default ? " (default)" : "");
    write_paragraph(element->help, out);
    if (first == element)
        write_params(element->params, element->presets, out);
    else
        write_differences(element, first, out);
    if (first == element || first->counters != element->counters)
        write_counters(element->counters, "Counter", "sum", out);
    if (first == element || first->gauges != element->gauges)
        write_counters(element->gauges, "Series column", "mean over routers", out);
}

void dfp_list_markdown(const dfp_registry *registry, FILE *out)
{
    const dfp_element *element;

    fputs("# Configuration keys\n\n"
          "Every section, element and key. [Configuration](configuration.md) has the syntax and the units.\n"
          "`dfpdes list --markdown` writes this page from the program's parameter tables: edit those, not the page.\n",
          out);
    for (const dfp_section *const *next = dfp_sections; *next; next++) {
        const dfp_section *section = *next;
        fprintf(out, "\n## `[%s]`\n", section->name);
        write_paragraph(section->help, out);
        write_params(section->params, NULL, out);
        for (const dfp_section *choice = section; choice && choice->slot; choice = choice->also)
            for (size_t i = 0; (element = dfp_registry_at(registry, i)); i++)
                if (dfp_name_equal(element->slot, choice->slot))
                    write_element(registry, choice, element, out);
    }
}
