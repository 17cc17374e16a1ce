/* What a launcher, such as mpirun or srun, has told this process through its environment. No MPI is needed to ask. */
#pragma once

#include "core/base.h"

typedef struct {
    bool needs_mpi;           /* There may be other processes, and only MPI can tell. */
    uint32_t rank;            /* Zero without a launcher. */
    uint32_t least_processes; /* Some launchers give no total, and then this is a lower bound. */
    const char *variable;     /* The one by which the launcher was recognised; NULL without one. */
} dfp_launch;

/* Setting DFPDES_MPI to 0 hides any launcher. Setting it to 1 asks for MPI even if none is recognised. */
dfp_launch dfp_launch_read(void);
