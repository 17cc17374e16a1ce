#include "app/cli/preflight.h"

#include "app/check/room.h"
#include "app/store/partial.h"
#include "app/sweep/grid.h"

void dfp_preflight(const dfp_sweep *sweep, const char *output, const dfp_comm *comm, dfp_text *notices)
{
    const dfp_forecast *largest = sweep->forecasts;

    if (output && dfp_comm_rank(comm) == 0)
        dfp_partial_tidy(output);
    for (size_t run = 1; run < sweep->count; run++)
        if (sweep->forecasts[run].memory.full_bytes > largest->memory.full_bytes)
            largest = &sweep->forecasts[run];
    dfp_room_note(&largest->memory, largest->units, comm, notices);
}
