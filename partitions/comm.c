#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "core/memory.h"
#include "partitions/comm_mpi.h"

/* Any size up to INT_MAX would do. */
enum { BLOCK_BYTES = 1 << 30 };

dfp_mpi_span dfp_mpi_span_of(const dfp_comm *comm, size_t bytes)
{
    const size_t block_bytes = (size_t)comm->block_bytes, rest = bytes % block_bytes;

    if (bytes <= block_bytes)
        return (dfp_mpi_span){(int)bytes, MPI_BYTE};
    MPI_Datatype block = MPI_DATATYPE_NULL, whole = MPI_DATATYPE_NULL;

    MPI_Type_contiguous(comm->block_bytes, MPI_BYTE, &block);
    MPI_Type_create_struct(2, (int[]){(int)(bytes / block_bytes), (int)rest}, (MPI_Aint[]){0, (MPI_Aint)(bytes - rest)},
                           (MPI_Datatype[]){block, MPI_BYTE}, &whole);
    MPI_Type_commit(&whole);
    MPI_Type_free(&block);
    return (dfp_mpi_span){1, whole};
}

void dfp_mpi_span_free(dfp_mpi_span span)
{
    if (span.type != MPI_BYTE)
        MPI_Type_free(&span.type);
}

size_t dfp_mpi_bytes_of(const MPI_Status *status)
{
    MPI_Count bytes = 0;

    MPI_Get_elements_x(status, MPI_BYTE, &bytes);
    return (size_t)bytes;
}

dfp_comm *dfp_comm_alone(void)
{
    dfp_comm *comm = DFP_NEW(dfp_comm, 1);

    comm->size = 1;
    comm->block_bytes = BLOCK_BYTES;
    return comm;
}

static dfp_comm *split(MPI_Comm parent, uint32_t team)
{
    dfp_comm *comm = dfp_comm_alone();
    int rank = 0, size = 0;

    MPI_Comm_split(parent, (int)team, 0, &comm->mpi);
    MPI_Comm_rank(comm->mpi, &rank);
    MPI_Comm_size(comm->mpi, &size);
    comm->rank = (uint32_t)rank;
    comm->size = (uint32_t)size;
    comm->has_mpi = true;
    return comm;
}

/* Memory that is set aside for MPI_Abort. It is global because a handler of quick_exit gets no argument. */
static void *reserve; // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)
enum { RESERVE_BYTES = 4 << 20, TIMEOUT_SECONDS = 10 };

/* A rank that fails alone must end the others, which some launchers would leave waiting for it. */
static void abort_all_ranks(void)
{
    int ended = 0;

    free(reserve);
    alarm(TIMEOUT_SECONDS); /* In case MPI gets stuck all the same. */
    MPI_Finalized(&ended);
    if (!ended)
        MPI_Abort(MPI_COMM_WORLD, DFP_FAILED);
}

/* Under another MPI's launcher, MPI_Init succeeds and makes each process a world of its own. */
static dfp_comm *refuse_launcher(const dfp_launch *launch, dfp_error *error)
{
    char library[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length = 0;

    MPI_Get_library_version(library, &length);
    MPI_Finalize();
    dfp_error_set(error, DFP_BAD_INPUT,
                  "the launcher started several processes (%s=%s), but MPI sees only this one, so each would make the "
                  "whole run. Use the mpirun of the MPI that this program was built with (%.*s), or give srun that "
                  "MPI's --mpi option (see srun --mpi=list). If the processes are meant to be independent, set "
                  "DFPDES_MPI=0",
                  launch->variable, getenv(launch->variable), (int)strcspn(library, ",\n"), library);
    return NULL;
}

dfp_comm *dfp_comm_start(const dfp_launch *launch, dfp_error *error)
{
    int started = 0, size = 0;

    MPI_Initialized(&started);
    if (!started && !launch->needs_mpi)
        return dfp_comm_alone();
    if (!started)
        MPI_Init(NULL, NULL);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (!started && size == 1 && launch->least_processes > 1)
        return refuse_launcher(launch, error);
    dfp_comm *comm = split(MPI_COMM_WORLD, 0);
    comm->ends_mpi = !started;
    if (comm->size > 1 && !reserve) {
        reserve = dfp_realloc(NULL, RESERVE_BYTES, 1);
        at_quick_exit(abort_all_ranks);
    }
    return comm;
}

dfp_comm *dfp_comm_split(const dfp_comm *comm, uint32_t team)
{
    return comm->size > 1 ? split(comm->mpi, team) : dfp_comm_alone();
}

void dfp_comm_free(dfp_comm *comm)
{
    if (comm->has_mpi)
        MPI_Comm_free(&comm->mpi);
    if (comm->ends_mpi)
        MPI_Finalize();
    free(comm);
}

uint32_t dfp_comm_rank(const dfp_comm *comm)
{
    return comm->rank;
}

uint32_t dfp_comm_size(const dfp_comm *comm)
{
    return comm->size;
}

bool dfp_comm_agree(const dfp_comm *comm, bool ok, dfp_error *error)
{
    int mine = ok ? INT_MAX : (int)comm->rank, first = INT_MAX;

    if (comm->size == 1)
        return ok;
    MPI_Allreduce(&mine, &first, 1, MPI_INT, MPI_MIN, comm->mpi);
    if (first != INT_MAX)
        MPI_Bcast(error, sizeof *error, MPI_BYTE, first, comm->mpi);
    return first == INT_MAX;
}

void dfp_comm_broadcast(const dfp_comm *comm, void *data, size_t bytes)
{
    if (comm->size == 1)
        return;
    const dfp_mpi_span span = dfp_mpi_span_of(comm, bytes);

    MPI_Bcast(data, span.count, span.type, 0, comm->mpi);
    dfp_mpi_span_free(span);
}

static void *copy_of(const void *items, size_t count, size_t item_bytes, size_t *total)
{
    void *copy = dfp_realloc(NULL, count, item_bytes);

    *total = count;
    return count ? memcpy(copy, items, count * item_bytes) : copy;
}

/* Synchronous, so that ranks cannot run ahead and pile their items up at the root. */
static void send_to_root(const dfp_comm *comm, const void *items, size_t bytes)
{
    const dfp_mpi_span span = dfp_mpi_span_of(comm, bytes);

    MPI_Ssend(items, span.count, span.type, 0, DFP_TAG_TO_ROOT, comm->mpi);
    dfp_mpi_span_free(span);
}

static void receive_from(const dfp_comm *comm, uint32_t rank, void *items, size_t bytes)
{
    const dfp_mpi_span span = dfp_mpi_span_of(comm, bytes);

    MPI_Recv(items, span.count, span.type, (int)rank, DFP_TAG_TO_ROOT, comm->mpi, MPI_STATUS_IGNORE);
    dfp_mpi_span_free(span);
}

/* Not MPI_Gatherv, whose offsets are ints. */
void *dfp_comm_gather(const dfp_comm *comm, const void *items, size_t count, size_t item_bytes, size_t *total)
{
    if (comm->size == 1)
        return copy_of(items, count, item_bytes, total);
    uint64_t mine = count, *counts = comm->rank == 0 ? DFP_NEW(uint64_t, comm->size) : NULL;

    *total = 0;
    MPI_Gather(&mine, 1, MPI_UINT64_T, counts, 1, MPI_UINT64_T, 0, comm->mpi);
    if (!counts) {
        if (count)
            send_to_root(comm, items, count * item_bytes);
        return NULL;
    }
    for (uint32_t rank = 0; rank < comm->size; rank++)
        *total += counts[rank];
    char *all = dfp_realloc(NULL, *total, item_bytes);

    if (count)
        memcpy(all, items, count * item_bytes);
    for (size_t rank = 1, before = count; rank < comm->size; before += counts[rank++])
        if (counts[rank])
            receive_from(comm, (uint32_t)rank, all + before * item_bytes, counts[rank] * item_bytes);
    free(counts);
    return all;
}

void *dfp_comm_gather_all(const dfp_comm *comm, const void *items, size_t count, size_t item_bytes, size_t *total)
{
    void *all = dfp_comm_gather(comm, items, count, item_bytes, total);

    dfp_comm_broadcast(comm, total, sizeof *total);
    all = all ? all : dfp_alloc(*total + 1, item_bytes);
    dfp_comm_broadcast(comm, all, *total * item_bytes);
    return all;
}

void *dfp_comm_fetch(const dfp_comm *comm, uint32_t owner, const void *items, size_t count, size_t item_bytes,
                     size_t *total)
{
    MPI_Status status;

    *total = 0;
    if (comm->rank != 0) {
        if (comm->rank == owner)
            send_to_root(comm, items, count * item_bytes);
        return NULL;
    }
    if (owner == 0)
        return copy_of(items, count, item_bytes, total);
    MPI_Probe((int)owner, DFP_TAG_TO_ROOT, comm->mpi, &status);
    const size_t bytes = dfp_mpi_bytes_of(&status);
    void *fetched = dfp_realloc(NULL, bytes, 1);

    receive_from(comm, owner, fetched, bytes);
    *total = bytes / item_bytes;
    return fetched;
}
