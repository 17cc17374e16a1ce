/* Gathers, fetches and broadcasts bytes of a known pattern, and ends with status 0 if all arrive as they were sent.
 *
 * Usage: mpirun -n N dfpdes_transfers BYTES [BLOCK_BYTES]. Rank r has BYTES + r of them, but rank 2 has none. A small
 * block gives short messages the form of those that are too long for an int. */
#include <stdlib.h>

#include "core/memory.h"
#include "partitions/comm_mpi.h"

/* A prime period, so that a misplaced block shows. */
static uint8_t byte_at(uint32_t rank, size_t position)
{
    return (uint8_t)((position + 7 * (size_t)rank) % 251);
}

static size_t count_of(uint32_t rank, size_t bytes)
{
    return rank == 2 ? 0 : bytes + rank;
}

static bool are_from(uint32_t rank, const uint8_t *items, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (items[i] != byte_at(rank, i))
            return false;
    return true;
}

static bool gathers(const dfp_comm *comm, const uint8_t *mine, size_t bytes)
{
    size_t total = 0, before = 0;
    uint8_t *all = dfp_comm_gather(comm, mine, count_of(comm->rank, bytes), 1, &total);
    bool ok = (all != NULL) == (comm->rank == 0);

    for (uint32_t rank = 0; all && rank < comm->size; before += count_of(rank++, bytes))
        ok = ok && before + count_of(rank, bytes) <= total && are_from(rank, all + before, count_of(rank, bytes));
    free(all);
    return ok && total == before;
}

static bool fetches(const dfp_comm *comm, uint32_t owner, const uint8_t *mine, size_t bytes)
{
    size_t total = 0;
    uint8_t *items = dfp_comm_fetch(comm, owner, mine, count_of(comm->rank, bytes), 1, &total);
    const bool ok = total == (comm->rank ? 0 : count_of(owner, bytes)) && are_from(owner, items, total);

    free(items);
    return ok;
}

int main(int argc, char **argv)
{
    dfp_error error = {0};
    const dfp_launch launch = dfp_launch_read();
    dfp_comm *comm = argc > 1 ? dfp_comm_start(&launch, &error) : NULL;

    if (!comm)
        return DFP_BAD_INPUT;
    const size_t bytes = strtoull(argv[1], NULL, 10);
    uint8_t *mine = DFP_NEW(uint8_t, bytes + comm->size);

    if (argc > 2)
        comm->block_bytes = (int)strtol(argv[2], NULL, 10);
    for (size_t i = 0; i < count_of(comm->rank, bytes); i++)
        mine[i] = byte_at(comm->rank, i);
    bool ok = gathers(comm, mine, bytes);
    for (uint32_t owner = 1; owner < comm->size; owner++)
        ok &= fetches(comm, owner, mine, bytes);
    dfp_comm_broadcast(comm, mine, bytes);
    ok &= comm->size > 1 && are_from(0, mine, bytes);
    free(mine);
    dfp_comm_free(comm);
    return ok ? DFP_OK : DFP_FAILED;
}
