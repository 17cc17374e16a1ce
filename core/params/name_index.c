#include "core/params/name_index.h"

#include "core/memory.h"
#include "core/params/names.h"

static dfp_named_position *entry_of(const dfp_name_index *index, const char *name)
{
    for (uint64_t i = dfp_name_hash(name, 0);; i++) {
        dfp_named_position *entry = &index->entries[i & (index->capacity - 1)];

        if (!entry->name || dfp_name_equal(entry->name, name))
            return entry;
    }
}

size_t dfp_name_index_get(const dfp_name_index *index, const char *name)
{
    const dfp_named_position *entry = index->count ? entry_of(index, name) : NULL;

    return entry && entry->name ? entry->position : DFP_NO_POSITION;
}

static void grow(dfp_name_index *index)
{
    const dfp_name_index old = *index;

    index->capacity = old.capacity ? 2 * old.capacity : 64;
    index->entries = DFP_NEW(dfp_named_position, index->capacity);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].name)
            *entry_of(index, old.entries[i].name) = old.entries[i];
    free(old.entries);
}

void dfp_name_index_put(dfp_name_index *index, const char *name, size_t position)
{
    if (2 * index->count >= index->capacity)
        grow(index);
    dfp_named_position *entry = entry_of(index, name);

    index->count += !entry->name;
    *entry = (dfp_named_position){name, position};
}
