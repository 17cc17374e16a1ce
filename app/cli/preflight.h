/* What is seen to on the host before any run starts. */
#pragma once

#include "app/sweep/sweep.h"
#include "partitions/comm.h"

/* Collective. Removes what killed runs left of `output`, which may be NULL, and notes if memory may run out. */
void dfp_preflight(const dfp_sweep *sweep, const char *output, const dfp_comm *comm, dfp_text *notices);
