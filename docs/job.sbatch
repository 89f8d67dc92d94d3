#!/bin/bash
# Trains until the run has finished, over as many time limits as that takes:
#
#     sbatch docs/job.sbatch pretrain gazette --size base --name legal
#
# Change these lines to suit the cluster, or give sbatch the same options.
#SBATCH --job-name=nomolab
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=4
#SBATCH --time=24:00:00
#SBATCH --signal=B:USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append

# Slurm warns this script alone, so that it can tell the time limit from a user's `nomolab stop`.
trap 'warned=1; scancel --signal=USR1 "$SLURM_JOB_ID"' USR1

srun --mpi=pmix --kill-on-bad-exit --cpus-per-task="$SLURM_CPUS_PER_TASK" "${NOMOLAB:-nomolab}" "$@" --resume &
# A trap ends the first wait early.
wait $!
wait $!
status=$?

if [[ $warned && $status != 0 ]]; then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit $status
