#!/bin/bash
# Strong and weak scaling of the main job on your cluster. With uhiscale on the PATH:
#   sbatch jobs/scaling.sbatch --interface ib0
# It writes uhiscale-scaling/scaling.csv and scaling.png. Later options replace those below.
#SBATCH --job-name=uhiscale-scaling
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=16
#SBATCH --mem=32G
#SBATCH --time=02:00:00

# The city is --size cells across at the fewest workers. For weak scaling, its area grows with them.
exec uhiscale bench --scaling 4,8,16,32,64 --size 4096 "$@"
