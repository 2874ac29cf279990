#!/bin/bash
# Each stage trains with DDP on every GPU of two nodes. sepsis calls srun for each stage itself.
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gres=gpu:4
#SBATCH --time=12:00:00

sepsis run action-influence --out runs/action-influence \
  --set trainer.accelerator=gpu trainer.num_nodes=2 trainer.devices=4 trainer.precision=bf16-mixed "$@"
