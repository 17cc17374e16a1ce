/* Reads GOAL text (Hoefler, Siebert and Lumsdaine 2009), one rank's block at a time. */
#pragma once

#include "core/memory.h"
#include "elements/input/reader.h"

typedef enum { DFP_GOAL_SEND, DFP_GOAL_RECEIVE, DFP_GOAL_CALC } dfp_goal_kind;

enum { DFP_GOAL_NIC_BITS = 30, DFP_GOAL_MOST_NIC = (1 << DFP_GOAL_NIC_BITS) - 1 };

typedef struct {
    int64_t amount; /* Bytes, or picoseconds. */
    uint64_t tag;
    size_t line;
    uint32_t peer;
    uint32_t dependencies;
    uint32_t first_successor, successors;
    uint32_t cpu;
    uint32_t nic : DFP_GOAL_NIC_BITS;
    uint32_t kind : 2;
} dfp_goal_operation;

typedef struct {
    uint32_t operation : 31;
    uint32_t on_start : 1; /* irequires */
} dfp_goal_successor;

typedef struct {
    DFP_ARRAY(dfp_goal_operation) operations;
    dfp_goal_successor *successors; /* Each operation's are in the order of the file's operations. */
} dfp_goal_block;

/* Sets *ranks. Close the reader after a failure too. */
bool dfp_goal_open(dfp_reader *reader, const char *path, uint32_t *ranks, dfp_error *error);
/* Reads and checks the next block into an empty one, which the caller frees in any case. With NULL, skips it. */
bool dfp_goal_read_block(dfp_reader *reader, uint32_t rank, uint32_t ranks, dfp_goal_block *block);
/* After the last block. `notices` may be NULL. */
bool dfp_goal_read_end(dfp_reader *reader, uint32_t ranks, dfp_text *notices);

void dfp_goal_block_free(dfp_goal_block *block);
