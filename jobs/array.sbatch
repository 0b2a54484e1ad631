#!/bin/bash
# One study for each element of an array, numbered from 1. With uhiscale on the PATH:
#   sbatch --array=1-3 jobs/array.sbatch austin.yaml dallas.yaml houston.yaml
#SBATCH --job-name=uhiscale
#SBATCH --nodes=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=16G
#SBATCH --time=01:00:00
#SBATCH --requeue
#SBATCH --open-mode=append

# The results of austin.yaml go to austin-results, unless the study names its own `output`.
exec uhiscale run "${!SLURM_ARRAY_TASK_ID:?give sbatch --array=1-N for N studies}" --requeue
