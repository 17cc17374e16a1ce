/* Jobs, and the slots that shape them: what a job's ranks do, and where they run.
 *
 * A job's "rank" is a simulated process. It has nothing to do with the MPI ranks that run the simulator, which this
 * file calls processes. */
#pragma once

#include "components/demand.h"
#include "components/library.h"
#include "components/topology.h"
#include "components/transport.h"
#include "core/codec.h"
#include "core/histogram.h"
#include "core/random.h"
#include "core/table.h"

typedef struct dfp_job dfp_job;
typedef struct dfp_rank dfp_rank;       /* components/rank.h */
typedef struct dfp_gpus dfp_gpus;       /* components/gpu.h */
typedef struct dfp_outline dfp_outline; /* components/outline.h */

enum { DFP_MAX_JOBS = UINT16_MAX, DFP_MAX_CONNECTIONS = 1 << 24, DFP_MAX_TALLIES = 8, DFP_ALGORITHM_NAME_BYTES = 128 };

#define DFP_DEFAULT_CLASS "default"

/* A message's category is a set of these. */
enum { DFP_MESSAGE_COLLECTIVE = 1, DFP_MESSAGE_LARGE = 2, DFP_MESSAGE_CATEGORIES = 4 };

/* Of an open-loop job: the messages that were due and had not been started, at the measuring period's two ends. */
typedef struct {
    uint64_t waiting_before, waiting_after;
} dfp_job_offers;

enum { DFP_MAX_FLOW_BINS = 20, DFP_SLOWDOWN_UNIT = 1 << 20 };

/* The ranges of size by which a job's flows are counted. */
typedef struct {
    size_t count;
    int64_t least_bytes, most_bytes[DFP_MAX_FLOW_BINS];
    double weighted_mean_bytes; /* The mean size of the flow that a byte is in. */
} dfp_flow_bins;

/* Each bin's histograms. The first is of the measured flows, and the others of those of them that have finished. */
enum { DFP_FLOW_BYTES, DFP_FLOW_TIME_PS, DFP_FLOW_SLOWDOWN, DFP_FLOW_HISTOGRAMS };

/* What a job did, as sums and extremes that merge exactly over processes. */
typedef struct {
    uint64_t messages, bytes; /* Sent, without those that the workload marks as protocol. */
    uint64_t rounds;          /* How often all its ranks have finished; counted only for a job that repeats. */
    int64_t last_round_ps;    /* When the last of those rounds ended. */
    int64_t end_ps;           /* When its last rank finished. */
    /* Over all processes: ranks that have not finished, and things under way that need no receive to go on. */
    int64_t unfinished, active;
    dfp_histogram latency_ps;          /* Of those messages: from the send call until the last byte has arrived. */
    dfp_histogram iteration_ps;        /* Between a rank's start or dfp_rank_mark_iteration, and its next mark. */
    uint64_t tallies[DFP_MAX_TALLIES]; /* The sums of dfp_rank_tally. */
    dfp_job_offers offers;
    uint64_t warmup_rounds; /* `rounds` and `last_round_ps` when the warm-up ended. */
    int64_t warmup_round_ps;
    dfp_histogram *of_flows; /* By bin, in a job with `flow_bins`. */
} dfp_job_totals;

typedef enum {
    DFP_TENSOR_PARALLEL,
    DFP_PIPELINE_PARALLEL,
    DFP_DATA_PARALLEL,
    DFP_EXPERT_PARALLEL,
    DFP_PARALLELISMS
} dfp_parallelism;

/* Of a workload that computes while it communicates: the means over its ranks and steps. */
typedef struct {
    int64_t steps; /* In a round. Zero if it has no such figures. */
    double compute_ns, exposed_ns;
    bool has_kinds;
    double exposed_by_kind_ns[DFP_PARALLELISMS];
    double flops; /* Zero if unknown. */
} dfp_step_figures;

/* A workload's own headline figures. NaN where it has none. */
typedef struct {
    double latency_ns, bandwidth_GBps;
    double bus_bandwidth_GBps; /* Zero too stands for none. */
    dfp_step_figures step;
} dfp_job_figures;

/* A workload is a state machine for each rank. It asks for things through components/rank.h, and hears of their end
 * through `done`. No callback runs inside another. Only `start` and `done` are required. */
typedef struct {
    dfp_element element; /* Slot "workload". */
    bool endless;        /* Its ranks never finish. */

    /* Called once for a section, before placement. A workload that dictates its number of ranks sets *ranks, which is
     * zero. Errors blame keys of `section`. */
    bool (*prepare)(void *self, const char *section, uint32_t *ranks, dfp_text *notices, dfp_error *error);
    /* Called for each copy of the job once it is placed and the model is complete. It sets the job's `state_bytes`
     * and `plan`, which is one block from malloc that the job owns, or NULL. In a batch queue it is called again
     * for other endpoints, and must then change nothing of the job that does not depend on them. */
    bool (*plan)(const void *self, dfp_job *job, const dfp_model *model, dfp_text *notices, dfp_error *error);
    /* Loads what this process needs to run the job's ranks that are marked in `local`; see dfp_rank_share. */
    bool (*open)(const void *self, const dfp_job *job, const bool *local, void **share, dfp_error *error);
    void (*close)(void *share);

    /* At the job's start, and again in each round of a job that repeats. The rank's state is zeroed before. */
    void (*start)(const void *self, dfp_rank *rank);
    void (*done)(const void *self, dfp_rank *rank, uint64_t token);
    /* The last byte of a put has arrived at this rank, which may have finished. */
    void (*arrived)(const void *self, dfp_rank *rank, uint32_t from, uint64_t tag);
    /* A dfp_rank_signal has reached this rank, which may have finished. */
    void (*signalled)(const void *self, dfp_rank *rank, uint64_t value);

    /* For a stuck rank that waits for no message: appends what it does wait for. */
    void (*describe_wait)(const void *self, const dfp_rank *rank, dfp_text *text);
    /* From the totals of all processes. */
    void (*figures)(const void *self, const dfp_job *job, const dfp_job_totals *totals, dfp_job_figures *figures);

    /* For checkpoints: saves or restores what belongs to this rank in the share. It follows the rank's plain state,
     * which needs no such help. A workload with `open` cannot be checkpointed without it. */
    void (*code)(const void *self, dfp_rank *rank, dfp_codec *codec);

    uint32_t tallies; /* How many it has, up to DFP_MAX_TALLIES. */
    /* A table of its own in the results, for dfp_rank_record. It gains a first column, `job`, and its name must be that
     * of no other table of a run. */
    const char *table_name;
    dfp_table table;

    /* For a job with an `open_loop` load, when the run has ended: calls dfp_rank_count_offer for each message that was
     * due before `end_ps`, and that the rank has not started. */
    void (*count_unstarted)(const void *self, dfp_rank *rank, int64_t end_ps);

    /* After `prepare`: whether its keys or files make it `endless`. */
    bool (*is_endless)(const void *self);
    /* Which of several connections between two ranks a put with that tag takes, from 0. It is asked at both ends. */
    uint32_t (*connection)(const void *self, const dfp_rank *rank, uint64_t tag);
    /* Appends a few words for the receive with that token. With this, a stuck job's report names the receives whose
     * wildcards took what others wait for, at the price of a record of each such match. */
    void (*name_receive)(const void *self, const dfp_rank *rank, uint64_t token, dfp_text *text);

    /* Optional, for the memory estimate, of a job that has its plan. `demand` starts as zeros. Without it, each rank is
     * taken to have one message under way. */
    void (*demand)(const void *self, const dfp_job *job, const dfp_model *model, dfp_job_demand *demand);
    /* Only if its plain state had another layout in checkpoints of format 1: restores that, before `code`. */
    void (*restore_format_1)(const void *self, dfp_rank *rank, dfp_codec *codec);
    /* Optional, for a job that has its plan: describes one round. Without it, the run's events and time are not
     * estimated, and it shows no time left. */
    void (*outline)(const void *self, const dfp_job *job, const dfp_model *model, dfp_outline *outline);

    /* Frees what a job's `plan` owns, even if planning failed. */
    void (*release_plan)(void *plan);
    /* Where the nodes have GPUs, its jobs by default have a rank on each, and NCCL as their library. */
    bool runs_on_gpus;
} dfp_workload;

enum { DFP_NOISE_NONE, DFP_NOISE_CONSTANT, DFP_NOISE_EXPONENTIAL, DFP_NOISE_PARETO };

/* What makes a job's computing take longer than its workload asks. */
typedef struct {
    int distribution;
    int64_t mean_ps;
    double probability, slow_factor;
    const bool *is_slow; /* By rank; NULL if none is. */
} dfp_noise;

/* Only in a batch queue does a job wait for its nodes, and give them back. */
typedef enum { DFP_JOB_PLACED, DFP_JOB_WAITING, DFP_JOB_ENDED } dfp_job_standing;

struct dfp_job {
    const char *name;    /* NAME, or NAME.0, NAME.1, ... for copies. */
    const char *section; /* "job.NAME" */
    const dfp_workload *workload;
    void *self;
    int64_t start_ps;
    bool repeats; /* It starts again whenever it has finished. */
    bool by_puts; /* Its sends are puts, for which the receivers poll. */
    bool absent;  /* It keeps its nodes but never starts, so that another can be run alone. */
    const char *class_name;
    uint32_t service_class;        /* That class's position in the model's; zero if it has none. */
    const char *routing_mode_name; /* NULL if it leaves the mode to its routing. */
    uint32_t routing_mode;         /* That name's position in its routing's `modes` plus one, or zero. */
    uint32_t nodes, ranks_per_node;
    uint32_t ranks;      /* Rank r runs on node r / ranks_per_node; the last node may have fewer. */
    uint32_t *endpoints; /* By node: the first of its `nics` consecutive ones. Jobs may share endpoints. */
    /* A job that lists its endpoints takes each for a node with one NIC. */
    uint32_t nics;
    const uint32_t *nic_of_rank; /* By a rank's place on its node; NULL with one NIC. */
    uint32_t used_nics;          /* How many of a node's have a rank. */
    uint32_t most_on_node;       /* Ranks on one physical node, of which a list may name several NICs. */
    dfp_noise noise;

    /* The workload's `plan` sets these. */
    size_t state_bytes; /* Plain data for each rank. */
    void *plan;
    const char *algorithm;   /* What its collectives use, for the results; may be NULL. */
    uint32_t last_processor; /* Each rank has processors 0 to this one. Only those that it uses take memory. */
    /* For a job whose messages are due whether or not the network keeps up: a node's load, and a message's size. */
    struct {
        double load;
        int64_t message_bytes;
    } open_loop;
    bool has_background; /* It calls dfp_rank_put_endless. */
    bool is_abridged;    /* Under run.resolution = auto, it reuses the times of some communication. */

    /* Each message takes the class of its category, and `service_class` is only one of those. See node/choices.h. */
    bool chooses_class;
    /* In a job with application-aware routing, the other mode that a message may take, in the form of `routing_mode`.
     * Otherwise zero. See node/aware.c. */
    uint32_t unbiased_mode;
    dfp_job_standing standing;

    const dfp_library *library; /* Its own, or else the study's. */
    void *library_self;
    dfp_gpus *gpus; /* NULL unless that library makes its ranks GPUs. */

    const dfp_flow_bins *flow_bins; /* Set by the `plan` of a job that calls dfp_rank_start_flow. */
    uint64_t hash_salt;             /* If not zero, switches hash it with its packets' fields. */
};

static inline size_t dfp_job_flow_histograms(const dfp_job *job)
{
    return job->flow_bins ? job->flow_bins->count * DFP_FLOW_HISTOGRAMS : 0;
}

static inline uint32_t dfp_job_endpoint(const dfp_job *job, uint32_t rank)
{
    return job->endpoints[rank / job->ranks_per_node] +
           (job->nic_of_rank ? job->nic_of_rank[rank % job->ranks_per_node] : 0);
}

/* In a job with an `unbiased_mode`, a packet's note has its mode in the low bits, and when its request left above them.
 */
enum { DFP_NOTE_MODE_BITS = 8 };

/* The routing mode of a job's packet, in the form of `routing_mode`. */
static inline uint32_t dfp_packet_mode(const dfp_job *job, const dfp_packet *packet)
{
    const uint32_t chosen = DFP_UNLIKELY(job->unbiased_mode) ? packet->note % (1U << DFP_NOTE_MODE_BITS) : 0;

    return chosen ? chosen : job->routing_mode;
}

/* All its nodes' endpoints, node by node. */
static inline uint32_t dfp_job_endpoint_count(const dfp_job *job)
{
    return job->nodes * job->nics;
}

static inline uint32_t dfp_job_endpoint_at(const dfp_job *job, uint32_t index)
{
    return job->endpoints[index / job->nics] + index % job->nics;
}

/* For the `plan` of a job that never computes. */
static inline void dfp_job_note_idle_noise(const dfp_job *job, dfp_text *notices)
{
    if (job->noise.distribution != DFP_NOISE_NONE || job->noise.is_slow)
        dfp_notice(notices, "%s: noise and slow_ranks have no effect, since the job does not compute", job->section);
}

static inline bool dfp_job_is_endless(const dfp_job *job)
{
    return job->workload->endless || (job->workload->is_endless && job->workload->is_endless(job->self));
}

/* Whether it starts again each time it ends. */
static inline bool dfp_job_has_rounds(const dfp_job *job)
{
    return job->repeats && !dfp_job_is_endless(job);
}

/* Whether a run waits for it to end. */
static inline bool dfp_job_is_finite(const dfp_job *job)
{
    return !job->repeats && !dfp_job_is_endless(job) && !job->absent;
}

static inline bool dfp_job_keeps_sending(const dfp_job *job)
{
    return !job->absent && (!dfp_job_is_finite(job) || job->has_background);
}
