#!/bin/sh
# Searches a folder of workunits, with one share for each task of a job array:
#
#     sbatch --array=0-63 --cpus-per-task=8 search.sbatch WORKUNITS RESULTS [OPTION...]
#
# Options go to `multibeam run`. For GPUs, add --gpus=1 before the script's name. To go on after a time
# limit or a failure, submit it again: whole results are skipped.
#
#SBATCH --job-name=multibeam
#SBATCH --output=multibeam-%A_%a.log
#SBATCH --requeue
set -eu
usage="give a folder of workunits, and one for the results"
workunits=${1:?$usage} results=${2:?$usage}
shift 2

# With SHARDS=64 in the environment, `--array=3,17` does only those two shares.
shards=${SHARDS:-${SLURM_ARRAY_TASK_COUNT:?submit it with --array}}
if [ -z "${SHARDS:-}" ] && [ $((SLURM_ARRAY_TASK_MAX + (SLURM_ARRAY_TASK_MIN == 0))) != "$shards" ]; then
    echo "the array must run from 0 or 1 with no gaps, or SHARDS must be set" >&2
    exit 2
fi
exec "${MULTIBEAM:-multibeam}" run "$workunits" -o "$results" --shard "$SLURM_ARRAY_TASK_ID/$shards" \
    --threads "${SLURM_CPUS_PER_TASK:-${SLURM_CPUS_ON_NODE:-1}}" "$@"
