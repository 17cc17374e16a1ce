/* An allocation file as CODES reads it: a line for each job, with its endpoints in the order of its nodes. */
#include <string.h>

#include "components/placement.h"
#include "core/params/blank.h"
#include "core/util/textfile.h"
#include "elements/placement/endpoint_list.h"

/* A file that is partly read. It passes from section to section, so that many sections read it once between them. */
typedef struct {
    char *text, *rest;
    int64_t entries;
    size_t lines;
} bookmark;

typedef struct {
    const char *path;
    int64_t entry;
    int64_t next_entry; /* The one after those that this section took. */
    bookmark read;
} allocation;

static const dfp_param params[] = {
    {"allocation_file", DFP_PATH, offsetof(allocation, path), NULL,
     "A line for each job, with its endpoints in order. Blank lines, and comments from # on, are passed over."},
    {"allocation_entry", DFP_INTEGER, offsetof(allocation, entry), "auto",
     "Which of the file's jobs this is, counted from 1; copies take the following ones. With auto: the one after the "
     "last that an earlier section took from this file.",
     .min = "1", .max = "1000000000", .word = "auto"},
    {0},
};

/* The last section before this one that has the same file, or NULL. */
static allocation *predecessor(const allocation *config, const dfp_claim *claim)
{
    for (const dfp_claim *earlier = claim->before; earlier; earlier = earlier->before) {
        allocation *other = earlier->self;

        if (earlier->placement == claim->placement && strcmp(other->path, config->path) == 0)
            return other;
    }
    return NULL;
}

/* Lines of other jobs are not read: they may be meant for a larger network. */
static bool read_entries(allocation *config, int64_t first, uint32_t limit, uint32_t nodes, dfp_endpoint_list *lists,
                         dfp_error *error)
{
    bookmark *read = &config->read;

    for (char *line; read->entries + 1 < config->next_entry && (line = strsep(&read->rest, "\n"));) {
        read->lines++;
        line[strcspn(line, "#")] = '\0';
        if (!*dfp_blank_trim(line) || ++read->entries < first)
            continue;
        if (!dfp_endpoint_list_parse(line, limit, &lists[read->entries - first], error) ||
            !dfp_endpoint_list_check(&lists[read->entries - first], nodes, error))
            return DFP_FAIL(error, DFP_BAD_INPUT, "%s:%zu: %s", config->path, read->lines, error->message);
    }
    return read->entries + 1 == config->next_entry ||
           DFP_FAIL(error, DFP_BAD_INPUT, "%s: entry %lld is needed, and the file has only %lld", config->path,
                    (long long)config->next_entry - 1, (long long)read->entries);
}

static void release(void *self)
{
    bookmark *read = &((allocation *)self)->read;

    free(read->text);
    *read = (bookmark){0};
}

static bool name(void *self, const dfp_claim *claim, uint32_t limit, uint32_t nodes, dfp_endpoint_list *lists,
                 dfp_error *error)
{
    allocation *config = self, *earlier = predecessor(config, claim);
    const int64_t first = config->entry != DFP_UNSET ? config->entry : earlier ? earlier->next_entry : 1;

    if (earlier) {
        config->read = earlier->read;
        earlier->read = (bookmark){0};
    }
    if (!config->read.text || config->read.entries >= first) {
        release(config);
        config->read.text = config->read.rest = dfp_textfile_read(config->path, error);
    }
    config->next_entry = first + claim->copies;
    bool ok = config->read.text && read_entries(config, first, limit, nodes, lists, error);
    if (!ok && error->status == DFP_BAD_INPUT)
        dfp_error_blame(error, dfp_key_in(claim->section, "allocation_file").chars, "%s", error->message);
    return ok;
}

const dfp_placement dfp_placement_file = {
    .element = {"placement", "file",
                "The endpoints in a CODES allocation file. It is the default where allocation_file is given.", params,
                sizeof(allocation), .release = release},
    .name = name,
};
