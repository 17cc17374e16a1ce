#include "app/study/inputs.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <zlib.h>

#include "app/config/bindings.h"
#include "core/params/names.h"

bool dfp_input_measure(dfp_input *input, dfp_error *error)
{
    struct stat status;
    unsigned char block[1 << 16];

    *input = (dfp_input){input->path, .stamp = dfp_stamp_of(input->path)};
    if (stat(input->path, &status) == 0 && !S_ISREG(status.st_mode))
        return DFP_FAIL(error, DFP_BAD_INPUT, "%s is not a regular file, so a resumed run could not read it again",
                        input->path);
    FILE *file = fopen(input->path, "rbe");

    for (size_t count = 0; file && (count = fread(block, 1, sizeof block, file)); input->bytes += count)
        input->checksum = (uint32_t)crc32_z(input->checksum, block, count);
    input->known = (file && !ferror(file)) || DFP_FAIL(error, DFP_BAD_INPUT, "the study's input %s cannot be read: %s",
                                                       input->path, strerror(errno));
    if (file)
        fclose(file);
    return input->known;
}

bool dfp_input_is_unchanged(const dfp_input *input, dfp_error *error)
{
    dfp_input now = {input->path};

    if (dfp_stamp_is_at(input->stamp, input->path))
        return true;
    return dfp_input_measure(&now, error) &&
           ((now.bytes == input->bytes && now.checksum == input->checksum) ||
            DFP_FAIL(error, DFP_BAD_INPUT,
                     "%s has changed since the study began; put the old one back, or start afresh", input->path));
}

void dfp_inputs_add(dfp_inputs *inputs, const dfp_study *study)
{
    for (size_t i = 0; i < study->config->bindings.count; i++) {
        const dfp_binding *binding = &study->config->bindings.items[i];

        if (dfp_name_equal(binding->name, "partition") || dfp_name_equal(binding->name, dfp_checkpoint_section.name))
            continue;
        for (size_t k = 0; k < binding->keys.count; k++) {
            const char *value = binding->keys.items[k].value;

            if (binding->keys.items[k].type == DFP_PATH && value && *value == '/')
                *DFP_PUSH(*inputs) = (dfp_input){dfp_strdup(value)};
        }
    }
}

void dfp_inputs_free(dfp_inputs *inputs)
{
    for (size_t i = 0; i < inputs->count; i++)
        free(inputs->items[i].path);
    free(inputs->items);
    *inputs = (dfp_inputs){0};
}

static int against_path(const void *path, const void *input)
{
    return strcmp(path, ((const dfp_input *)input)->path);
}

static int by_path(const void *a, const void *b)
{
    return against_path(((const dfp_input *)a)->path, b);
}

static void drop_repeats(dfp_inputs *inputs)
{
    size_t kept = 0;

    if (inputs->count)
        qsort(inputs->items, inputs->count, sizeof *inputs->items, by_path);
    for (size_t i = 0; i < inputs->count; i++)
        if (kept && by_path(&inputs->items[kept - 1], &inputs->items[i]) == 0)
            free(inputs->items[i].path);
        else
            inputs->items[kept++] = inputs->items[i];
    inputs->count = kept;
}

bool dfp_inputs_measure(dfp_inputs *inputs, bool all_needed, const dfp_comm *comm, dfp_error *error)
{
    dfp_error ignored;
    bool ok = true;

    drop_repeats(inputs);
    for (size_t i = 0; i < inputs->count; i++) {
        dfp_input *input = &inputs->items[i];
        char *own_path = input->path;

        if (ok && dfp_comm_rank(comm) == 0)
            ok = dfp_input_measure(input, all_needed ? error : &ignored) || !all_needed;
        dfp_comm_broadcast(comm, input, sizeof *input);
        input->path = own_path;
    }
    return dfp_comm_agree(comm, ok, error);
}

/* NULL unless it is known. */
static const dfp_input *find(const dfp_inputs *inputs, const char *path)
{
    const dfp_input *input =
        inputs->count ? bsearch(path, inputs->items, inputs->count, sizeof *input, against_path) : NULL;

    return input && input->known ? input : NULL;
}

bool dfp_inputs_check(const dfp_inputs *inputs, const dfp_study *study, dfp_error *error)
{
    dfp_inputs own = {0};
    bool ok = true;

    dfp_inputs_add(&own, study);
    for (size_t i = 0; ok && i < own.count; i++) {
        const dfp_input *input = find(inputs, own.items[i].path);

        ok = !input || dfp_input_is_unchanged(input, error);
    }
    dfp_inputs_free(&own);
    return ok;
}

static dfp_short_text contents_of(const dfp_input *input)
{
    dfp_short_text text;

    snprintf(text.chars, sizeof text.chars, "%08" PRIx32 " %" PRIu64 " ", input->checksum, input->bytes);
    return text;
}

void dfp_inputs_record(const dfp_inputs *inputs, const dfp_study *study, dfp_store *store)
{
    dfp_inputs own = {0};
    dfp_text lines = {0};
    dfp_error ignored;

    dfp_inputs_add(&own, study);
    drop_repeats(&own);
    for (size_t i = 0; i < own.count; i++) {
        const dfp_input *input = find(inputs, own.items[i].path);

        if (input && dfp_input_is_unchanged(input, &ignored))
            dfp_text_add(&lines, "%s%s\n", contents_of(input).chars, input->path);
        else
            dfp_text_add(&lines, "? ? %s\n", own.items[i].path);
    }
    if (own.count)
        dfp_store_set_text(store, "runs/0", "inputs", lines.chars);
    free(lines.chars);
    dfp_inputs_free(&own);
}

const char *dfp_inputs_first_stale(const dfp_inputs *inputs, char *record)
{
    while (record && *record) {
        const char *line = strsep(&record, "\n"), *path = line + strcspn(line, "/");
        const dfp_input *input = find(inputs, path);

        if (!input || strncmp(line, contents_of(input).chars, (size_t)(path - line)) != 0)
            return path;
    }
    return NULL;
}
