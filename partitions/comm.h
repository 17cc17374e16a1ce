/* The ranks that work together. Every function is collective unless it says otherwise; rank 0 is the root. */
#pragma once

#include "core/error.h"
#include "partitions/launcher.h"

typedef struct dfp_comm dfp_comm;

/* All ranks of the program. Unless the launch needs MPI, that is this process alone, and MPI is never started, because
 * that would need a daemon and ssh. NULL, in each process, if MPI does not join those that the launcher started. */
dfp_comm *dfp_comm_start(const dfp_launch *launch, dfp_error *error);
/* This process alone. Not collective. */
dfp_comm *dfp_comm_alone(void);
/* The ranks that give the same `team`, in their order. */
dfp_comm *dfp_comm_split(const dfp_comm *comm, uint32_t team);
/* Freeing what dfp_comm_start gave also ends MPI, if that call started it. */
void dfp_comm_free(dfp_comm *comm);

/* Not collective. */
uint32_t dfp_comm_rank(const dfp_comm *comm);
uint32_t dfp_comm_size(const dfp_comm *comm);

/* True if every rank is `ok`. Otherwise all get the error of the first that is not. */
bool dfp_comm_agree(const dfp_comm *comm, bool ok, dfp_error *error);

void dfp_comm_broadcast(const dfp_comm *comm, void *data, size_t bytes);

/* The root gets every rank's items, in the order of ranks, with their number in *total, and frees them. The others get
 * NULL and zero. */
void *dfp_comm_gather(const dfp_comm *comm, const void *items, size_t count, size_t item_bytes, size_t *total);

/* The same, but every rank gets them. */
void *dfp_comm_gather_all(const dfp_comm *comm, const void *items, size_t count, size_t item_bytes, size_t *total);

/* As dfp_comm_gather, for the items of one rank alone; the others return at once. */
void *dfp_comm_fetch(const dfp_comm *comm, uint32_t owner, const void *items, size_t count, size_t item_bytes,
                     size_t *total);
