/* The scheduler's outer half: which units have work in a window, and where their later events wait. */
#include "core/engine/scheduler.h"

#include "core/engine/inner_window.h"
#include "core/error.h"

#define NO_UNIT UINT32_MAX

/* A bucket gets between half as many events and this many. They then stay in the first-level cache while they are
 * sorted and run, and few timers fall into the running bucket. */
enum { EVENTS_A_BUCKET = 192 };

static dfp_mailbox *new_mailboxes(size_t count)
{
    dfp_mailbox *mailboxes = DFP_NEW(dfp_mailbox, count);

    for (size_t i = 0; i < count; i++)
        mailboxes[i] = DFP_EMPTY_MAILBOX;
    return mailboxes;
}

static void set_handlers(dfp_scheduler *scheduler, const dfp_scheduler_setup *setup)
{
    size_t slots = 0;

    for (size_t i = 0; i < setup->kind_count; i++)
        slots += setup->kinds[i].slots;
    if (slots > DFP_MAX_SLOTS)
        dfp_panic("the model has %zu event slots", slots);
    scheduler->sorter = dfp_sorter_for((uint32_t)slots, setup->long_bytes);
    scheduler->handlers = DFP_NEW(dfp_handler, slots);
    scheduler->heap_handlers = DFP_NEW(dfp_handler, slots);
    for (size_t i = 0, slot = 0; i < setup->kind_count; i++)
        for (size_t end = slot + setup->kinds[i].slots; slot < end; slot++) {
            scheduler->heap_handlers[slot] = setup->kinds[i].handler;
            scheduler->handlers[slot] = setup->kinds[i].sequenced ? dfp_inner_defer : setup->kinds[i].handler;
        }
}

void dfp_scheduler_init(dfp_scheduler *scheduler, const dfp_scheduler_setup *setup)
{
    *scheduler = (dfp_scheduler){
        .unit = NO_UNIT,
        .units = setup->units,
        .lookahead_ps = setup->lookahead_ps,
        .long_bytes = setup->long_bytes,
        .first_posted = DFP_RING_BUCKETS,
        .alarm = setup->alarm,
        .preview = setup->preview,
        .inside_storage = DFP_EMPTY_MAILBOX,
    };
    /* Buckets are at most the largest power of two within the inner delay, unless the ring is too short for that. */
    while ((setup->lookahead_ps - 1) >> scheduler->least_shift >= DFP_RING_BUCKETS)
        scheduler->least_shift++;
    scheduler->bucket_shift = scheduler->most_shift = (uint32_t)dfp_max(
        63 - __builtin_clzll((uint64_t)dfp_min(setup->inner_ps, setup->lookahead_ps)), scheduler->least_shift);

    /* One array, so that dfp_post can choose among them by index. */
    scheduler->ring = scheduler->running = new_mailboxes(DFP_RING_BUCKETS + 2 * (size_t)setup->units);
    scheduler->posted = scheduler->ring + DFP_RING_BUCKETS;
    scheduler->inbox = scheduler->posted + setup->units;
    scheduler->agendas = DFP_NEW(dfp_unit_agenda, setup->units);
    for (uint32_t unit = 0; unit < setup->units; unit++)
        scheduler->agendas[unit] = (dfp_unit_agenda){.local = setup->local[unit], .wake_ps = DFP_NEVER};
    set_handlers(scheduler, setup);
}

void dfp_scheduler_free(dfp_scheduler *scheduler)
{
    for (uint32_t unit = 0; unit < scheduler->units; unit++) {
        dfp_unit_agenda *agenda = &scheduler->agendas[unit];

        for (size_t i = 0; i < agenda->overflow.count; i++)
            free(agenda->overflow.items[i].item);
        free(agenda->overflow.items);
        free(agenda->calendar);
    }
    free(scheduler->agendas);
    free(scheduler->ring);
    free(scheduler->handlers);
    free(scheduler->heap_handlers);
    free(scheduler->inside.items);
    free(scheduler->waking.items);
    free(scheduler->due.items);
    free(scheduler->posted_local.items);
    free(scheduler->posted_remote.items);
    dfp_sorter_free(&scheduler->sorter);
    dfp_chunk_pool_free(&scheduler->pool);
}

static size_t event_bytes(const dfp_scheduler *scheduler, dfp_event_size size)
{
    return size == DFP_LONG ? scheduler->long_bytes : sizeof(dfp_event);
}

/* Called before a unit's `posted` mailbox gets another chunk. */
static void note_posted(dfp_scheduler *scheduler, uint32_t unit)
{
    bool local = scheduler->agendas[unit].local;
    dfp_unit_list *list = local ? &scheduler->posted_local : &scheduler->posted_remote;

    if (dfp_mailbox_is_empty(&scheduler->posted[unit]))
        *DFP_PUSH(*list) = unit;
}

void *dfp_post_to_new_chunk(dfp_scheduler *scheduler, dfp_mailbox *mailbox, dfp_event_size size, int64_t time_ps,
                            uint32_t slot)
{
    dfp_stream *stream = &mailbox->streams[size];

    if (mailbox <= scheduler->running)
        return dfp_inner_post(scheduler, size, time_ps, slot, 0);
    if (mailbox < scheduler->ring + DFP_RING_BUCKETS)
        dfp_inner_mark(scheduler, (size_t)(mailbox - scheduler->ring));
    else
        note_posted(scheduler, (uint32_t)(mailbox - scheduler->posted));
    if (stream->limit && mailbox >= scheduler->ring + DFP_RING_BUCKETS)
        scheduler->remote_chunks += !scheduler->agendas[mailbox - scheduler->posted].local;
    dfp_stream_extend(stream, &scheduler->pool);
    mailbox->earliest_ps = dfp_min(mailbox->earliest_ps, time_ps);
    stream->cursor += event_bytes(scheduler, size);
    return dfp_stream_first(stream)->events;
}

void dfp_post_sequenced(dfp_scheduler *scheduler, uint32_t unit, const dfp_sequenced_event *event)
{
    int64_t time_ps = event->event.time_ps;
    bool inside = unit == scheduler->unit && time_ps < scheduler->until_ps &&
                  (time_ps - scheduler->bucket_start_ps) >> scheduler->bucket_shift <= 0;
    void *place = inside ? dfp_inner_post(scheduler, DFP_LONG, time_ps, event->event.slot, event->sequence)
                         : dfp_post(scheduler, unit, DFP_LONG, time_ps, event->event.slot);

    memcpy(place, event, scheduler->long_bytes);
}

static uint32_t calendar_page(const dfp_scheduler *scheduler)
{
    return (uint32_t)(scheduler->start_ps / scheduler->lookahead_ps % DFP_CALENDAR_WINDOWS);
}

static void add_to_overflow(dfp_unit_agenda *agenda, const dfp_event *event, size_t bytes)
{
    dfp_heap_push(&agenda->overflow,
                  (dfp_heap_entry){event->time_ps, bytes, memcpy(dfp_alloc(1, bytes), event, bytes)});
}

/* Keeps an event that lies beyond this window, whose calendar page is `page`. */
DFP_INLINE void keep_for_later(dfp_scheduler *scheduler, dfp_unit_agenda *agenda, uint32_t page, const dfp_event *event,
                               size_t bytes)
{
    int64_t ahead_ps = event->time_ps - scheduler->start_ps;

    if (ahead_ps < 0)
        dfp_panic("an event for unit %u at %lld ps broke the lookahead", scheduler->unit, (long long)event->time_ps);
    if (ahead_ps >= DFP_CALENDAR_WINDOWS * scheduler->lookahead_ps) {
        add_to_overflow(agenda, event, bytes);
        return;
    }
    if (!agenda->calendar)
        agenda->calendar = new_mailboxes(DFP_CALENDAR_WINDOWS);
    /* 32 windows fit in 32 bits, where division is much quicker. */
    page = (page + (uint32_t)ahead_ps / (uint32_t)scheduler->lookahead_ps) % DFP_CALENDAR_WINDOWS;
    agenda->calendar_mask |= 1U << page;
    dfp_mailbox_add(&agenda->calendar[page], &scheduler->pool, event, bytes);
}

/* Moves a stream's events to their buckets, or on to later windows. Inlined, so that `bytes` is a constant. */
DFP_INLINE void spread_stream(dfp_scheduler *scheduler, const dfp_stream *stream, uint32_t page, size_t bytes)
{
    const int64_t start_ps = scheduler->start_ps;
    const uint64_t span_ps = scheduler->span_ps;
    const uint32_t shift = scheduler->bucket_shift;
    dfp_mailbox *ring = scheduler->ring;

    for (dfp_chunk *chunk = dfp_stream_first(stream), *next = NULL; chunk; chunk = next) {
        next = chunk->next;
        /* The chunks of a large model are scattered over main memory, where the hardware cannot foresee the next. */
        const ptrdiff_t ahead = next ? (intptr_t)next - (intptr_t)chunk : 0;

        for (char *at = chunk->events, *end = dfp_stream_chunk_end(stream, chunk); at < end; at += bytes) {
            const dfp_event *event = (const dfp_event *)(void *)at;
            uint64_t offset_ps = (uint64_t)(event->time_ps - start_ps);

            __builtin_prefetch(at + ahead);
            if (DFP_UNLIKELY(offset_ps >= span_ps)) {
                keep_for_later(scheduler, &scheduler->agendas[scheduler->unit], page, event, bytes);
                continue;
            }
            dfp_stream *bucket = &ring[offset_ps >> shift].streams[bytes > sizeof *event];
            if (DFP_UNLIKELY(bucket->cursor == bucket->limit)) {
                dfp_inner_mark(scheduler, offset_ps >> shift);
                dfp_stream_extend(bucket, &scheduler->pool);
            }
            char *place = bucket->cursor;
            bucket->cursor = place + bytes;
            memcpy(place, event, bytes);
        }
        dfp_chunk_recycle(chunk, &scheduler->pool);
    }
}

static void spread(dfp_scheduler *scheduler, dfp_mailbox *from, uint32_t page)
{
    dfp_mailbox mailbox = *from;

    *from = DFP_EMPTY_MAILBOX;
    spread_stream(scheduler, &mailbox.streams[DFP_SHORT], page, sizeof(dfp_event));
    if (scheduler->long_bytes == DFP_LONG_EVENT_BYTES)
        spread_stream(scheduler, &mailbox.streams[DFP_LONG], page, DFP_LONG_EVENT_BYTES);
    else
        spread_stream(scheduler, &mailbox.streams[DFP_LONG], page, DFP_LONGEST_EVENT_BYTES);
}

static void fill_ring(dfp_scheduler *scheduler, dfp_unit_agenda *agenda)
{
    uint32_t page = calendar_page(scheduler);

    if (agenda->calendar_mask >> page & 1) {
        agenda->calendar_mask &= ~(1U << page);
        spread(scheduler, &agenda->calendar[page], page);
    }
    spread(scheduler, &scheduler->inbox[scheduler->unit], page);
    while (dfp_heap_least_key(&agenda->overflow) < scheduler->until_ps) {
        dfp_heap_entry entry = dfp_heap_pop(&agenda->overflow);
        size_t bucket = (size_t)(entry.key - scheduler->start_ps) >> scheduler->bucket_shift;

        dfp_inner_mark(scheduler, bucket);
        dfp_mailbox_add(&scheduler->ring[bucket], &scheduler->pool, entry.item, entry.tie);
        free(entry.item);
    }
}

static void wake_by(dfp_scheduler *scheduler, uint32_t unit, int64_t time_ps)
{
    if (time_ps >= scheduler->agendas[unit].wake_ps)
        return;
    scheduler->agendas[unit].wake_ps = time_ps;
    dfp_heap_push(&scheduler->waking, (dfp_heap_entry){time_ps, unit, NULL});
}

/* A superseded entry would stay in the heap until its time came, so they are cleared out now and then. */
static void drop_stale_wakes(dfp_scheduler *scheduler)
{
    dfp_heap *waking = &scheduler->waking;

    if (waking->count > 4 * (size_t)scheduler->units) {
        waking->count = 0;
        for (uint32_t unit = 0; unit < scheduler->units; unit++)
            if (scheduler->agendas[unit].wake_ps != DFP_NEVER)
                dfp_heap_push(waking, (dfp_heap_entry){scheduler->agendas[unit].wake_ps, unit, NULL});
    }
    while (waking->count && scheduler->agendas[waking->items[0].tie].wake_ps != waking->items[0].key)
        dfp_heap_pop(waking);
}

void dfp_scheduler_open(dfp_scheduler *scheduler, int64_t next_ps, int64_t stop_ps)
{
    scheduler->start_ps = next_ps - next_ps % scheduler->lookahead_ps;
    scheduler->until_ps = dfp_min(scheduler->start_ps + scheduler->lookahead_ps, stop_ps);
    scheduler->span_ps = (uint64_t)(scheduler->until_ps - scheduler->start_ps);
    scheduler->due.count = scheduler->due_done = 0;
    while (dfp_heap_least_key(&scheduler->waking) < scheduler->until_ps) {
        dfp_heap_entry entry = dfp_heap_pop(&scheduler->waking);

        if (scheduler->agendas[entry.tie].wake_ps == entry.key) {
            scheduler->agendas[entry.tie].wake_ps = DFP_NEVER;
            *DFP_PUSH(scheduler->due) = (uint32_t)entry.tie;
        }
    }
    /* A unit whose new events all lie beyond this window does not run, but its inbox must be free by the close. */
    for (size_t i = 0; i < scheduler->posted_local.count; i++) {
        scheduler->unit = scheduler->posted_local.items[i];
        if (scheduler->agendas[scheduler->unit].wake_ps != DFP_NEVER)
            spread(scheduler, &scheduler->inbox[scheduler->unit], calendar_page(scheduler));
    }
    scheduler->posted_local.count = 0;
    scheduler->unit = NO_UNIT;
}

static void size_buckets(dfp_scheduler *scheduler, uint64_t events_a_window)
{
    const uint64_t most = EVENTS_A_BUCKET * (uint64_t)scheduler->lookahead_ps;
    uint32_t shift = scheduler->most_shift;

    while (shift > scheduler->least_shift && events_a_window << shift > most)
        shift--;
    scheduler->bucket_shift = shift;
}

bool dfp_scheduler_run_unit(dfp_scheduler *scheduler)
{
    if (scheduler->due_done == scheduler->due.count)
        return false;
    uint32_t unit = scheduler->unit = scheduler->due.items[scheduler->due_done++];
    dfp_unit_agenda *agenda = &scheduler->agendas[unit];

    const uint64_t events_before = agenda->events_run;

    size_buckets(scheduler, agenda->events_lately);
    fill_ring(scheduler, agenda);
    dfp_inner_run(scheduler);
    agenda->events_lately = agenda->events_run - events_before;
    scheduler->unit = NO_UNIT;

    int64_t next_ps = dfp_heap_least_key(&agenda->overflow);
    for (uint32_t pages = agenda->calendar_mask; pages; pages &= pages - 1)
        next_ps = dfp_min(next_ps, agenda->calendar[__builtin_ctz(pages)].earliest_ps);
    wake_by(scheduler, unit, next_ps);
    return true;
}

void dfp_scheduler_hand_over(dfp_scheduler *scheduler, void (*note)(void *, uint32_t unit), void *context)
{
    for (size_t i = 0; i < scheduler->posted_remote.count; i++)
        note(context, scheduler->posted_remote.items[i]);
    scheduler->posted_remote.count = 0;
    scheduler->remote_chunks = 0;
}

const dfp_mailbox *dfp_scheduler_outbox(const dfp_scheduler *scheduler, uint32_t unit)
{
    return &scheduler->posted[unit];
}

void dfp_scheduler_clear_outbox(dfp_scheduler *scheduler, uint32_t unit)
{
    dfp_mailbox_clear(&scheduler->posted[unit], &scheduler->pool);
}

void dfp_scheduler_accept(dfp_scheduler *scheduler, uint32_t unit, dfp_event_size size, const char *events,
                          size_t bytes, int64_t earliest_ps)
{
    dfp_mailbox *mailbox = &scheduler->posted[unit];

    if (!bytes)
        return;
    note_posted(scheduler, unit);
    dfp_stream_append(&mailbox->streams[size], &scheduler->pool, events, bytes);
    mailbox->earliest_ps = dfp_min(mailbox->earliest_ps, earliest_ps);
}

int64_t dfp_scheduler_next_ps(dfp_scheduler *scheduler)
{
    for (size_t i = 0; i < scheduler->posted_local.count; i++) {
        uint32_t unit = scheduler->posted_local.items[i];

        wake_by(scheduler, unit, scheduler->posted[unit].earliest_ps);
    }
    drop_stale_wakes(scheduler);
    return dfp_heap_least_key(&scheduler->waking);
}

void dfp_scheduler_close(dfp_scheduler *scheduler)
{
    dfp_mailbox *emptied = scheduler->inbox;

    if (dfp_scheduler_next_ps(scheduler) < scheduler->until_ps)
        dfp_panic("an event crossed between units in less than the lookahead, before %lld ps",
                  (long long)scheduler->until_ps);
    scheduler->inbox = scheduler->posted;
    scheduler->posted = emptied;
    scheduler->first_posted = (uint64_t)(emptied - scheduler->ring);
}

void dfp_scheduler_take_posted(dfp_scheduler *scheduler)
{
    for (size_t i = 0; i < scheduler->posted_local.count; i++) {
        const uint32_t unit = scheduler->posted_local.items[i];
        dfp_mailbox *mailbox = &scheduler->posted[unit];

        for (dfp_event_size size = 0; size < DFP_EVENT_SIZES; size++) {
            const dfp_stream *stream = &mailbox->streams[size];
            const size_t bytes = event_bytes(scheduler, size);

            for (dfp_chunk *chunk = dfp_stream_first(stream); chunk; chunk = chunk->next)
                for (char *at = chunk->events; at < dfp_stream_chunk_end(stream, chunk); at += bytes)
                    add_to_overflow(&scheduler->agendas[unit], (const dfp_event *)(void *)at, bytes);
        }
        wake_by(scheduler, unit, mailbox->earliest_ps);
        dfp_mailbox_clear(mailbox, &scheduler->pool);
    }
}

static void visit_mailbox(const dfp_scheduler *scheduler, const dfp_mailbox *mailbox,
                          void (*visit)(void *, const dfp_event *), void *context)
{
    for (dfp_event_size size = 0; size < DFP_EVENT_SIZES; size++) {
        const dfp_stream *stream = &mailbox->streams[size];

        for (dfp_chunk *chunk = dfp_stream_first(stream); chunk; chunk = chunk->next)
            for (char *at = chunk->events; at < dfp_stream_chunk_end(stream, chunk); at += event_bytes(scheduler, size))
                visit(context, (const dfp_event *)(void *)at);
    }
}

void dfp_scheduler_visit(const dfp_scheduler *scheduler, uint32_t unit, void (*visit)(void *, const dfp_event *),
                         void *context)
{
    const dfp_unit_agenda *agenda = &scheduler->agendas[unit];

    visit_mailbox(scheduler, &scheduler->inbox[unit], visit, context);
    for (uint32_t pages = agenda->calendar_mask; pages; pages &= pages - 1)
        visit_mailbox(scheduler, &agenda->calendar[__builtin_ctz(pages)], visit, context);
    for (size_t i = 0; i < agenda->overflow.count; i++)
        visit(context, agenda->overflow.items[i].item);
}
