#!/bin/bash
# One study on several nodes. With uhiscale on the PATH:
#   sbatch jobs/several-nodes.sbatch study.yaml -o results --interface ib0
#SBATCH --job-name=uhiscale
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=16
#SBATCH --mem=32G
#SBATCH --time=01:00:00
#SBATCH --requeue
#SBATCH --open-mode=append

# No srun here: uhiscale starts its own workers on every node of the job.
exec uhiscale run "$@" --requeue
