#!/bin/bash
# One study on one node. With uhiscale on the PATH:
#   sbatch jobs/one-node.sbatch study.yaml -o results
#SBATCH --job-name=uhiscale
#SBATCH --nodes=1
#SBATCH --cpus-per-task=16
#SBATCH --mem=32G
#SBATCH --time=02:00:00
#SBATCH --requeue
#SBATCH --open-mode=append

# It starts a worker for each CPU of the job. Near the time limit it requeues itself and resumes.
exec uhiscale run "$@" --requeue
