/* The conservative scheduler of one rank.
 *
 * A model is a set of units, each a set of components. Nothing crosses between units in less than the lookahead L, so
 * within an outer window [kL, (k+1)L) each unit runs alone from start to end, and its state stays in cache. The
 * window's events are spread over a ring of buckets, the inner windows, and each bucket is sorted and run in turn.
 *
 * A unit sees its events in the order (time, slot, sequence), whatever their order of arrival. Events of one component
 * that are equal in all three must commute, and an event for another component must lie at least 1 ps ahead. */
#pragma once

#include "core/engine/sorter.h"
#include "core/util/heap.h"

typedef struct dfp_scheduler dfp_scheduler;

/* The event is the handler's to change, until it returns. */
typedef void (*dfp_handler)(dfp_scheduler *scheduler, dfp_event *event);

/* Kinds take consecutive slots, in the order given. */
typedef struct {
    dfp_handler handler;
    uint32_t slots;
    bool sequenced; /* Its events are long, and start with a dfp_sequenced_event. */
} dfp_event_kind;

enum { DFP_MAX_SLOTS = 1 << 16, DFP_MAX_COMPONENTS = 1 << 16, DFP_RING_BUCKETS = 2048, DFP_CALENDAR_WINDOWS = 32 };
#define DFP_MAX_LOOKAHEAD_PS (100 * DFP_PS_PER_US)

typedef struct {
    uint32_t units;
    const bool *local; /* Per unit: whether this rank runs it. */
    int64_t lookahead_ps;
    int64_t inner_ps; /* The least usual delay inside a unit. It bounds the buckets, and cannot change a result. */
    size_t long_bytes;
    const dfp_event_kind *kinds;
    size_t kind_count;
    /* Called before a unit's first event in each window, and again before its first event at or after the time that
     * the last call returned, which must be later than now. It sees the unit as it stood before `now_ps`, and must not
     * post. */
    int64_t (*alarm)(dfp_scheduler *scheduler, int64_t now_ps);
    /* Optional. Sees a bucket's long events before they are sorted and run, to prefetch what they will need. */
    void (*preview)(dfp_scheduler *scheduler, const dfp_stream *events);
} dfp_scheduler_setup;

/* A unit's pending events, other than those in its inbox. */
typedef struct {
    bool local;
    uint32_t calendar_mask; /* Which of the calendar's mailboxes hold events. */
    dfp_mailbox *calendar;  /* One mailbox for each of the next few windows; made on first use. */
    dfp_heap overflow;      /* Later events: copies from malloc, by time, with their size as the tie-break. */
    int64_t wake_ps;        /* The unit's key in `waking`; other entries for it are stale. */
    uint64_t events_run;
    uint64_t events_lately; /* In its last window. It sizes the buckets. */
} dfp_unit_agenda;

typedef DFP_ARRAY(uint32_t) dfp_unit_list;

struct dfp_scheduler {
    /* The fields that dfp_post reads. */
    uint32_t unit; /* The one that is running. */
    uint32_t bucket_shift;
    int64_t start_ps, until_ps;
    dfp_mailbox *ring;
    dfp_mailbox *posted;   /* Per unit: what has been posted to it during this window, for a later one. */
    uint64_t first_posted; /* The index of `posted`, counted from `ring`. */
    uint64_t span_ps;      /* From start_ps to until_ps. */
    size_t long_bytes;
    dfp_chunk_pool pool;

    /* The running bucket. */
    dfp_handler *handlers;      /* Per slot. */
    dfp_handler *heap_handlers; /* Per slot; differs for sequenced kinds, which reach their handler by `inside`. */
    int64_t attention_ps;       /* Before an event at or after this time, check `inside` and the alarm. */
    int64_t inside_key;         /* The least in `inside`. */
    dfp_mailbox *running;
    int64_t bucket_start_ps, alarm_ps;
    dfp_heap inside; /* Events posted into the bucket after it was sorted. */
    dfp_mailbox inside_storage;
    dfp_sorter sorter;
    uint64_t occupied[DFP_RING_BUCKETS / 64];
    int64_t (*alarm)(dfp_scheduler *scheduler, int64_t now_ps);
    void (*preview)(dfp_scheduler *scheduler, const dfp_stream *events);

    /* The outer window. */
    uint32_t units;
    int64_t lookahead_ps;
    uint32_t least_shift, most_shift; /* Of `bucket_shift`. */
    dfp_mailbox *inbox;               /* Per unit: what was posted to it during the last window. */
    dfp_unit_agenda *agendas;
    dfp_heap waking; /* Local units that have events, by the time of the first. */
    dfp_unit_list due, posted_local, posted_remote;
    size_t due_done;
    size_t remote_chunks; /* How many chunks have been filled for other ranks since the last hand-over. */
};

void dfp_scheduler_init(dfp_scheduler *scheduler, const dfp_scheduler_setup *setup);
void dfp_scheduler_free(dfp_scheduler *scheduler);

/* The slow path of dfp_post. */
void *dfp_post_to_new_chunk(dfp_scheduler *scheduler, dfp_mailbox *mailbox, dfp_event_size size, int64_t time_ps,
                            uint32_t slot);

/* Makes room for an event, which the caller must then write whole, with this time and slot. */
DFP_INLINE void *dfp_post(dfp_scheduler *scheduler, uint32_t unit, dfp_event_size size, int64_t time_ps, uint32_t slot)
{
    uint64_t offset_ps = (uint64_t)(time_ps - scheduler->start_ps), index = 0;
    bool stays = false;

    if (size == DFP_SHORT) {
        /* Similar events run together and post similar short ones, so the branch is well predicted. */
        stays = unit == scheduler->unit && offset_ps < scheduler->span_ps;
        index = stays ? offset_ps >> scheduler->bucket_shift : scheduler->first_posted + unit;
    } else {
        /* A long event's destination is unpredictable, so avoid a branch. */
        uint64_t span_ps = dfp_select(unit == scheduler->unit, scheduler->span_ps, 0);

        index = dfp_select(offset_ps < span_ps, offset_ps >> scheduler->bucket_shift, scheduler->first_posted + unit);
    }
    dfp_mailbox *mailbox = scheduler->ring + index;
    dfp_stream *stream = &mailbox->streams[size];
    char *place = stream->cursor;

    if (DFP_UNLIKELY(place == stream->limit))
        return dfp_post_to_new_chunk(scheduler, mailbox, size, time_ps, slot);
    stream->cursor = place + (size == DFP_LONG ? scheduler->long_bytes : sizeof(dfp_event));
    if (!stays) {
        mailbox->earliest_ps = dfp_min(mailbox->earliest_ps, time_ps);
        __builtin_prefetch(place + 128, 1);
    }
    return place;
}

DFP_INLINE void dfp_post_short(dfp_scheduler *scheduler, uint32_t unit, dfp_event event)
{
    *(dfp_event *)dfp_post(scheduler, unit, DFP_SHORT, event.time_ps, event.slot) = event;
}

/* Posts an event of a sequenced kind, `long_bytes` long. */
void dfp_post_sequenced(dfp_scheduler *scheduler, uint32_t unit, const dfp_sequenced_event *event);

/* A window is: open, run units until none is left, hand over what was posted to other ranks, accept what they posted,
 * close. Events posted before the first window are taken in by a close. */

/* Opens the window that holds `next_ps`, the earliest event on any rank. Events from `stop_ps` on are left pending. */
void dfp_scheduler_open(dfp_scheduler *scheduler, int64_t next_ps, int64_t stop_ps);
/* False when no unit has work left in this window. */
bool dfp_scheduler_run_unit(dfp_scheduler *scheduler);
/* Names each unit of another rank whose outbox has begun to fill since the last call, oldest first. The outbox goes on
 * filling until the caller clears it, which must be before the close. */
void dfp_scheduler_hand_over(dfp_scheduler *scheduler, void (*note)(void *, uint32_t unit), void *context);
const dfp_mailbox *dfp_scheduler_outbox(const dfp_scheduler *scheduler, uint32_t unit);
void dfp_scheduler_clear_outbox(dfp_scheduler *scheduler, uint32_t unit);
/* Events for a unit of another rank go to its outbox. */
void dfp_scheduler_accept(dfp_scheduler *scheduler, uint32_t unit, dfp_event_size size, const char *events,
                          size_t bytes, int64_t earliest_ps);
/* The time of this rank's next event, counting those accepted so far; DFP_NEVER if it has none. Call it when the
 * window's last unit has run. */
int64_t dfp_scheduler_next_ps(dfp_scheduler *scheduler);
void dfp_scheduler_close(dfp_scheduler *scheduler);
/* Between windows: takes in what has been posted to local units since the close, for the next window or later. */
void dfp_scheduler_take_posted(dfp_scheduler *scheduler);

/* Shows a local unit's pending events to `visit`, in no particular order. Only between windows. */
void dfp_scheduler_visit(const dfp_scheduler *scheduler, uint32_t unit, void (*visit)(void *, const dfp_event *),
                         void *context);
