/* What a job sends in one round, as its workload foresees it. Estimates, planned routes, the length of trains and
 * the display of progress use it.
 *
 * A round is a series of stages. In a stage, chains of steps run side by side, usually one chain for each rank. A large
 * job gives a sample of its chains, each with a weight. */
#pragma once

#include "components/rank.h"

typedef enum { DFP_OUTLINE_SEND, DFP_OUTLINE_PUT, DFP_OUTLINE_GET } dfp_outline_verb;

typedef struct {
    uint32_t from, to; /* The ranks between which the data moves. */
    int64_t bytes;
    double copies;
    dfp_outline_verb verb;
    dfp_message_path path;
    bool is_protocol;
    bool is_awaited; /* It takes this chain's time, and another chain counts it. */
} dfp_outline_message;

/* Messages that start together. */
typedef struct {
    double times;      /* How often the chain takes this step. */
    double compute_ps; /* While they are under way. */
    double waits;      /* The share of those times that the next step waits for their latency. */
    const dfp_outline_message *messages;
    size_t count;
} dfp_outline_step;

struct dfp_outline {
    /* If set, only what the job keeps sending by dfp_rank_put_endless is wanted, as messages of any one size. */
    bool of_background;

    /* The chain stands for `weight` like it. It ends with the next chain, or with the stage. */
    void (*begin_chain)(dfp_outline *outline, double weight);
    void (*add_step)(dfp_outline *outline, const dfp_outline_step *step);
    void (*end_stage)(dfp_outline *outline);
};

/* For one who listens only to the steps. */
static inline void dfp_outline_ignore_chain(dfp_outline *outline, double weight)
{
    (void)outline, (void)weight;
}

static inline void dfp_outline_ignore_stage(dfp_outline *outline)
{
    (void)outline;
}

/* Assumed: enough chains in a stage to see every kind of rank, within some milliseconds. */
enum { DFP_OUTLINE_CHAINS = 1024 };

/* Cuts `total` items into at most `most` nearly equal ranges, and draws one item from the range `index`. Returns the
 * range's length, or zero if there is no such range. */
static inline uint64_t dfp_outline_draw(uint64_t total, uint64_t most, uint64_t index, dfp_random *random,
                                        uint64_t *item)
{
    const uint64_t ranges = total < most ? total : most;

    if (index >= ranges)
        return 0;
    const uint64_t first = (uint64_t)((dfp_u128)index * total / ranges);
    const uint64_t length = (uint64_t)((dfp_u128)(index + 1) * total / ranges) - first;

    *item = first + dfp_random_next(random) % length;
    return length;
}
