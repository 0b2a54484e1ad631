#!/bin/bash
# One study on one node:  sbatch jobs/one-node.sbatch study.yaml
#SBATCH --job-name=uhiscale
#SBATCH --nodes=1
#SBATCH --cpus-per-task=16
#SBATCH --mem=32G
#SBATCH --time=02:00:00

# uhiscale starts one worker for each CPU of the job. Submit it again to resume.
exec uhiscale run "$@"
