#!/bin/sh
#SBATCH --nodes=2 --ntasks-per-node=3
models=$((SLURM_NTASKS - 2 * SLURM_JOB_NUM_NODES))
cat >programs.conf <<END
0-$((models - 1)) ./model
$models-$((SLURM_NTASKS - 1)) sluice serve -c io.yaml
END
srun --mpi=pmi2 --distribution=cyclic --multi-prog programs.conf
