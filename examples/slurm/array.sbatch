#!/bin/bash
# Three tasks share one run. Each takes the stages that no other has, and any may be requeued.
#SBATCH --array=0-2
#SBATCH --cpus-per-task=4
#SBATCH --mem=4G
#SBATCH --time=02:00:00

sepsis run graph-bcq --out runs/graph-bcq --set shared=true workers=1 "$@"
