#include "core/util/heap.h"

static bool precedes(const dfp_heap_entry *a, const dfp_heap_entry *b)
{
    return a->key != b->key ? a->key < b->key : a->tie < b->tie;
}

void dfp_heap_push(dfp_heap *heap, dfp_heap_entry entry)
{
    size_t hole = heap->count;

    *DFP_PUSH(*heap) = entry;
    for (; hole && precedes(&entry, &heap->items[(hole - 1) / 2]); hole = (hole - 1) / 2)
        heap->items[hole] = heap->items[(hole - 1) / 2];
    heap->items[hole] = entry;
}

dfp_heap_entry dfp_heap_pop(dfp_heap *heap)
{
    dfp_heap_entry least = heap->items[0], last = heap->items[--heap->count];
    size_t hole = 0;

    for (size_t child = 1; child < heap->count; hole = child, child = 2 * child + 1) {
        child += child + 1 < heap->count && precedes(&heap->items[child + 1], &heap->items[child]);
        if (!precedes(&heap->items[child], &last))
            break;
        heap->items[hole] = heap->items[child];
    }
    heap->items[hole] = last;
    return least;
}
