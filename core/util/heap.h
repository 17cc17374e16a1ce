/* A binary min-heap, for the scheduler's rare cases: far-future events, timers inside a bucket, and waking units. */
#pragma once

#include "core/memory.h"

typedef struct {
    int64_t key;
    uint64_t tie; /* Orders equal keys. */
    void *item;
} dfp_heap_entry;

/* The least entry is items[0]. */
typedef DFP_ARRAY(dfp_heap_entry) dfp_heap;

void dfp_heap_push(dfp_heap *heap, dfp_heap_entry entry);
dfp_heap_entry dfp_heap_pop(dfp_heap *heap);

static inline int64_t dfp_heap_least_key(const dfp_heap *heap)
{
    return heap->count ? heap->items[0].key : DFP_NEVER;
}
