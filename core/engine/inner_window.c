#include "core/engine/inner_window.h"

#include "core/error.h"

/* The sort key of an event in the running bucket: its time, then its slot. */
static int64_t key_of(const dfp_scheduler *scheduler, int64_t time_ps, uint32_t slot)
{
    return (time_ps - scheduler->bucket_start_ps) * DFP_MAX_SLOTS + slot;
}

static void set_attention(dfp_scheduler *scheduler)
{
    scheduler->inside_key = dfp_heap_least_key(&scheduler->inside);
    const int64_t inside_ps = scheduler->bucket_start_ps + (int64_t)((uint64_t)scheduler->inside_key / DFP_MAX_SLOTS);

    scheduler->attention_ps = dfp_min(scheduler->alarm_ps, inside_ps);
}

static void put_inside(dfp_scheduler *scheduler, void *event, int64_t time_ps, uint32_t slot, uint64_t sequence)
{
    dfp_heap_push(&scheduler->inside, (dfp_heap_entry){key_of(scheduler, time_ps, slot), sequence, event});
    set_attention(scheduler);
}

void *dfp_inner_post(dfp_scheduler *scheduler, dfp_event_size size, int64_t time_ps, uint32_t slot, uint64_t sequence)
{
    dfp_stream *stream = &scheduler->inside_storage.streams[size];

    if (time_ps < scheduler->bucket_start_ps)
        dfp_panic("unit %u posted an event into the past, at %lld ps", scheduler->unit, (long long)time_ps);
    if (stream->cursor == stream->limit)
        dfp_stream_extend(stream, &scheduler->pool);
    char *place = stream->cursor;
    stream->cursor += size == DFP_LONG ? scheduler->long_bytes : sizeof(dfp_event);
    scheduler->agendas[scheduler->unit].events_run++;
    put_inside(scheduler, place, time_ps, slot, sequence);
    return place;
}

void dfp_inner_defer(dfp_scheduler *scheduler, dfp_event *event)
{
    put_inside(scheduler, event, event->time_ps, event->slot, ((dfp_sequenced_event *)event)->sequence);
}

static void ring_alarm(dfp_scheduler *scheduler, int64_t now_ps)
{
    if (now_ps >= scheduler->alarm_ps)
        scheduler->alarm_ps = scheduler->alarm(scheduler, now_ps);
}

/* Runs the heap's events that precede `key`: strictly, so that all sequenced events of one key are in the heap before
 * any of them runs. */
static void catch_up(dfp_scheduler *scheduler, int64_t key)
{
    while (dfp_heap_least_key(&scheduler->inside) < key) {
        dfp_event *event = dfp_heap_pop(&scheduler->inside).item;

        ring_alarm(scheduler, event->time_ps);
        scheduler->heap_handlers[event->slot](scheduler, event);
    }
}

static void run_bucket(dfp_scheduler *scheduler, size_t index)
{
    /* The bucket leaves the ring, so that an event posted into it finds no room and goes to the `inside` heap. */
    dfp_mailbox bucket = scheduler->ring[index];
    const dfp_handler *handlers = scheduler->handlers;

    scheduler->running = &scheduler->ring[index];
    *scheduler->running = DFP_EMPTY_MAILBOX;
    scheduler->bucket_start_ps = scheduler->start_ps + (int64_t)(index << scheduler->bucket_shift);
    set_attention(scheduler);
    if (scheduler->preview)
        scheduler->preview(scheduler, &bucket.streams[DFP_LONG]);

    size_t count =
        dfp_sorter_sort(&scheduler->sorter, &bucket, scheduler->bucket_start_ps, (int)scheduler->bucket_shift);
    for (dfp_event **next = scheduler->sorter.events, **end = next + count; next < end; next++) {
        dfp_event *event = *next;

        if (DFP_UNLIKELY(event->time_ps >= scheduler->attention_ps) &&
            (key_of(scheduler, event->time_ps, event->slot) > scheduler->inside_key ||
             event->time_ps >= scheduler->alarm_ps)) {
            catch_up(scheduler, key_of(scheduler, event->time_ps, event->slot));
            ring_alarm(scheduler, event->time_ps);
            set_attention(scheduler);
        }
        handlers[event->slot](scheduler, event);
    }
    catch_up(scheduler, DFP_NEVER);
    dfp_mailbox_clear(&bucket, &scheduler->pool);
    if (!dfp_mailbox_is_empty(&scheduler->inside_storage))
        dfp_mailbox_clear(&scheduler->inside_storage, &scheduler->pool);
    scheduler->agendas[scheduler->unit].events_run += count;
}

void dfp_inner_run(dfp_scheduler *scheduler)
{
    size_t last_word = (size_t)((scheduler->lookahead_ps - 1) >> scheduler->bucket_shift) / 64;

    scheduler->alarm_ps = 0;
    for (size_t word = 0; word <= last_word; word++)
        while (scheduler->occupied[word]) {
            size_t bit = (size_t)__builtin_ctzll(scheduler->occupied[word]);

            scheduler->occupied[word] &= scheduler->occupied[word] - 1;
            run_bucket(scheduler, word * 64 + bit);
        }
    scheduler->running = scheduler->ring;
}
