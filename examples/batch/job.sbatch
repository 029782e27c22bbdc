#!/bin/bash
# From the folder that has 'usernetes' and 'examples': sbatch examples/batch/job.sbatch
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive

srun drawbridge-usernetes -C usernetes run --values examples/batch/chart-values "$@" -- examples/batch/allreduce.sh
