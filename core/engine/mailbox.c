#include "core/engine/mailbox.h"

/* Only a pool that is already large gets slabs of a huge page, since all of such a page counts as resident memory. */
enum { SMALL_SLAB_BYTES = 256 << 10, SMALL_SLABS = 2, HUGE_SLAB_BYTES = 2 << 20 };

static dfp_chunk *take_chunk(dfp_chunk_pool *pool)
{
    dfp_chunk *chunk = pool->free;

    if (DFP_LIKELY(chunk)) {
        pool->free = chunk->next;
        return chunk;
    }
    if (pool->fresh == pool->fresh_end) {
        size_t bytes = pool->slabs.count < SMALL_SLABS ? SMALL_SLAB_BYTES : HUGE_SLAB_BYTES;

        pool->fresh = dfp_alloc_block(bytes);
        pool->fresh_end = pool->fresh + bytes / sizeof(dfp_chunk);
        *DFP_PUSH(pool->slabs) = pool->fresh;
    }
    return pool->fresh++;
}

void dfp_chunk_pool_free(dfp_chunk_pool *pool)
{
    for (size_t i = 0; i < pool->slabs.count; i++)
        free(pool->slabs.items[i]);
    free(pool->slabs.items);
    *pool = (dfp_chunk_pool){0};
}

void dfp_stream_extend(dfp_stream *stream, dfp_chunk_pool *pool)
{
    dfp_chunk *chunk = take_chunk(pool);

    chunk->next = dfp_stream_first(stream);
    stream->cursor = chunk->events;
    stream->limit = chunk->events + DFP_CHUNK_EVENT_BYTES;
}

void dfp_stream_append(dfp_stream *stream, dfp_chunk_pool *pool, const char *events, size_t bytes)
{
    while (bytes) {
        if (stream->cursor == stream->limit)
            dfp_stream_extend(stream, pool);
        size_t part = (size_t)dfp_min((int64_t)bytes, stream->limit - stream->cursor);

        memcpy(stream->cursor, events, part);
        stream->cursor += part;
        events += part;
        bytes -= part;
    }
}

size_t dfp_stream_bytes(const dfp_stream *stream)
{
    size_t bytes = 0;

    for (dfp_chunk *chunk = dfp_stream_first(stream); chunk; chunk = chunk->next)
        bytes += (size_t)(dfp_stream_chunk_end(stream, chunk) - chunk->events);
    return bytes;
}

void dfp_mailbox_clear(dfp_mailbox *mailbox, dfp_chunk_pool *pool)
{
    for (int size = 0; size < DFP_EVENT_SIZES; size++)
        for (dfp_chunk *chunk = dfp_stream_first(&mailbox->streams[size]), *next = NULL; chunk; chunk = next) {
            next = chunk->next;
            dfp_chunk_recycle(chunk, pool);
        }
    *mailbox = DFP_EMPTY_MAILBOX;
}
