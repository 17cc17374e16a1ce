#!/bin/bash
# A sweep as a Slurm array: each task makes one shard. From the project's root:
#
#   sbatch scripts/slurm-array.sbatch
#   build/dfpdes configs/routing-sweep.ini --continue    # afterwards: merges the shards into routing-sweep.h5
#
# If a task runs out of time, submit the array again: it makes only the runs that are missing.
#
#SBATCH --job-name=dfpdes-sweep
#SBATCH --output=dfpdes-%A-%a.log
#SBATCH --array=1-6
#SBATCH --ntasks=4
#SBATCH --cpus-per-task=1
#SBATCH --mem-per-cpu=1G
#SBATCH --time=00:30:00
#
# A minute before the limit, ask the ranks to stop and to write what is finished. The signal goes to this script's
# process (B:), which by then is the launcher, so `mpirun` may stand in place of srun and its option.
#SBATCH --signal=B:USR1@60
set -euo pipefail

# The size of --array above. Slurm's own count would be wrong when only some tasks are submitted again.
shards=6

exec srun --kill-on-bad-exit build/dfpdes configs/routing-sweep.ini "$@" \
    --shard "$SLURM_ARRAY_TASK_ID/$shards" --continue
