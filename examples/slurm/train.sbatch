#!/bin/bash
# Trains on two nodes, in a container: sbatch train.sbatch IMAGE.sif
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=4
# Wait for nodes under one leaf, as long as the site's max_switch_wait allows.
#SBATCH --switches=1
#SBATCH --time=10
set -eu

image=${1:?name a container image, such as one in /shared/rackwright-images}
first=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -1)
# Jobs that share a node must not share a port.
port=$((20000 + SLURM_JOB_ID % 10000))

srun apptainer exec --nv "$image" bash -c 'exec torchrun --node-rank="$SLURM_NODEID" "$@"' - \
    --nnodes="$SLURM_JOB_NUM_NODES" --nproc-per-node="${PROCESSES_PER_NODE:-$SLURM_GPUS_PER_NODE}" \
    --master-addr="$first" --master-port="$port" train.py
