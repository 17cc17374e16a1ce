#include "app/config/settings.h"

#include <stdio.h>

#include "core/params/names.h"

void dfp_settings_free(dfp_settings *settings)
{
    for (size_t i = 0; i < settings->all.count; i++)
        free(settings->all.items[i]);
    for (size_t i = 0; i < settings->strings.count; i++)
        free(settings->strings.items[i]);
    free(settings->all.items);
    free(settings->strings.items);
    free(settings->index);
}

char *dfp_settings_own(dfp_settings *settings, char *string)
{
    *DFP_PUSH(settings->strings) = string;
    return string;
}

static dfp_setting **slot_of(const dfp_settings *settings, const char *section, const char *key)
{
    for (uint64_t i = dfp_name_hash(key, dfp_name_hash(section, 0));; i++) {
        dfp_setting **slot = &settings->index[i & (settings->index_size - 1)];
        if (!*slot || (dfp_name_equal((*slot)->key, key) && dfp_name_equal((*slot)->section, section)))
            return slot;
    }
}

static void grow_index(dfp_settings *settings)
{
    dfp_setting **old = settings->index;
    size_t old_size = settings->index_size;

    settings->index_size = old_size ? 2 * old_size : 64;
    settings->index = DFP_NEW(dfp_setting *, settings->index_size);
    for (size_t i = 0; i < old_size; i++)
        if (old[i])
            *slot_of(settings, old[i]->section, old[i]->key) = old[i];
    free(old);
}

const dfp_setting *dfp_settings_add(dfp_settings *settings, dfp_setting setting)
{
    if (2 * settings->all.count >= settings->index_size)
        grow_index(settings);

    dfp_setting **link = slot_of(settings, setting.section, setting.key);
    while (*link && (*link)->place.layer > setting.place.layer)
        link = &(*link)->below;
    setting.below = *link;
    *link = DFP_NEW(dfp_setting, 1);
    **link = setting;
    *DFP_PUSH(settings->all) = *link;
    return *link;
}

dfp_setting *dfp_settings_find(const dfp_settings *settings, const char *section, const char *key)
{
    return section && settings->index ? *slot_of(settings, section, key) : NULL;
}

bool dfp_place_error(const dfp_place *place, const char *section, const char *key, dfp_error *error)
{
    char line[24] = "";
    bool has_section = section && *section, has_key = key && *key;

    if (place->line)
        snprintf(line, sizeof line, ":%zu", place->line);
    return DFP_FAIL(error, error->status, "%s%s: %s%s%s%s%s", place->file, line, has_section ? section : "",
                    has_section && has_key ? "." : "", has_key ? key : "", has_section || has_key ? ": " : "",
                    error->message);
}

bool dfp_setting_check_text(const dfp_setting *setting, dfp_error *error)
{
    if (setting->touches_comment)
        return DFP_FAIL(error, DFP_BAD_INPUT,
                        "a ; or # touches the value: put a space before a comment, or the value in double quotes");
    return true;
}
