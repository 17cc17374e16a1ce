/* Unordered sets of events, kept in recycled chunks so that nothing is allocated per event. */
#pragma once

#include "core/engine/event.h"
#include "core/memory.h"

/* A multiple of every event size. With the header it makes 31 cache lines: an odd number, so that chunks filled at
 * the same pace do not compete for one cache set. */
enum { DFP_CHUNK_EVENT_BYTES = 1920 };

typedef struct dfp_chunk {
    struct dfp_chunk *next;
    _Alignas(64) char events[DFP_CHUNK_EVENT_BYTES];
} dfp_chunk;

/* The chunk freed last is used first, while it is still in cache. All zeros is an empty pool. */
typedef struct {
    dfp_chunk *free;
    dfp_chunk *fresh, *fresh_end;
    DFP_ARRAY(void *) slabs;
} dfp_chunk_pool;

/* Events of one size: a list of chunks of which only the first has room. */
typedef struct {
    char *cursor, *limit;
} dfp_stream;

typedef struct {
    dfp_stream streams[DFP_EVENT_SIZES];
    int64_t earliest_ps;
} dfp_mailbox;

#define DFP_EMPTY_MAILBOX ((dfp_mailbox){.earliest_ps = DFP_NEVER})

void dfp_chunk_pool_free(dfp_chunk_pool *pool);

/* Starts a new chunk. */
void dfp_stream_extend(dfp_stream *stream, dfp_chunk_pool *pool);
void dfp_stream_append(dfp_stream *stream, dfp_chunk_pool *pool, const char *events, size_t bytes);
size_t dfp_stream_bytes(const dfp_stream *stream);

/* Copies an event in. */
DFP_INLINE void dfp_mailbox_add(dfp_mailbox *mailbox, dfp_chunk_pool *pool, const dfp_event *event, size_t bytes)
{
    bool is_long = bytes > sizeof *event;
    dfp_stream *stream = &mailbox->streams[is_long];

    if (DFP_UNLIKELY(stream->cursor == stream->limit))
        dfp_stream_extend(stream, pool);
    char *place = stream->cursor;
    stream->cursor += bytes;
    mailbox->earliest_ps = dfp_min(mailbox->earliest_ps, event->time_ps);
    if (is_long)
        dfp_event_copy_long(place, event, bytes);
    else
        memcpy(place, event, sizeof *event);
}

/* Returns the chunks to the pool and leaves the mailbox empty. */
void dfp_mailbox_clear(dfp_mailbox *mailbox, dfp_chunk_pool *pool);

static inline void dfp_chunk_recycle(dfp_chunk *chunk, dfp_chunk_pool *pool)
{
    chunk->next = pool->free;
    pool->free = chunk;
}

static inline dfp_chunk *dfp_stream_first(const dfp_stream *stream)
{
    return stream->limit ? (dfp_chunk *)(void *)(stream->limit - sizeof(dfp_chunk)) : NULL;
}

/* Where the events in one of the stream's chunks end. */
static inline char *dfp_stream_chunk_end(const dfp_stream *stream, dfp_chunk *chunk)
{
    char *limit = chunk->events + DFP_CHUNK_EVENT_BYTES;

    return limit == stream->limit ? stream->cursor : limit;
}

static inline bool dfp_mailbox_is_empty(const dfp_mailbox *mailbox)
{
    return !mailbox->streams[DFP_SHORT].limit && !mailbox->streams[DFP_LONG].limit;
}
