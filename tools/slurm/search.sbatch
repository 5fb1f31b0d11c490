#!/bin/sh
# Searches a folder of workunits, with one share for each task of a job array:
#
#     sbatch --array=0-63 --cpus-per-task=8 search.sbatch WORKUNITS RESULTS [OPTION...]
#
# With `--tones RECORDING` in the place of WORKUNITS, it searches that for tones. Each task takes a share of
# the band, and writes RESULTS/NAME.I-of-N.json and a catalogue of its own, RESULTS/NAME.I-of-N.db.
#
# Options go to `multibeam run` or `multibeam tones`. For GPUs, add --gpus=1 before the script's name. To go
# on after a time limit or a failure, submit it again: whole results are skipped. A task that Slurm requeues
# adds to its log.
#
#SBATCH --job-name=multibeam
#SBATCH --output=multibeam-%A_%a.log
#SBATCH --requeue
#SBATCH --open-mode=append
set -eu
usage="give a folder of workunits or --tones and a recording, and a folder for the results"
finds_tones=
if [ "${1:-}" = --tones ]; then
    finds_tones=yes
    shift
fi
input=${1:?$usage} results=${2:?$usage}
shift 2

# With SHARDS=64 in the environment, `--array=3,17` does only those two shares.
shards=${SHARDS:-${SLURM_ARRAY_TASK_COUNT:?submit it with --array}}
if [ -z "${SHARDS:-}" ] && [ $((SLURM_ARRAY_TASK_MAX + (SLURM_ARRAY_TASK_MIN == 0))) != "$shards" ]; then
    echo "the array must run from 0 or 1 with no gaps, or SHARDS must be set" >&2
    exit 2
fi
set -- --shard "$SLURM_ARRAY_TASK_ID/$shards" --threads "${SLURM_CPUS_PER_TASK:-${SLURM_CPUS_ON_NODE:-1}}" "$@"
[ -n "$finds_tones" ] || exec "${MULTIBEAM:-multibeam}" run "$input" -o "$results" "$@"

hits="$results/$(basename -- "$input").$((SLURM_ARRAY_TASK_ID % shards))-of-$shards.json"
if [ -e "$hits" ]; then
    echo "$hits is there already, so this share is skipped"
    exit
fi
mkdir -p -- "$results"
"${MULTIBEAM:-multibeam}" tones "$input" --json -o "${hits%.json}.db" "$@" >"$hits.part"
mv -- "$hits.part" "$hits"
