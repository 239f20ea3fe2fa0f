#!/bin/sh
export SLUICE_CONTACT="$PWD/campaign.contact"
daemon=$(sbatch --parsable --ntasks=2 --signal=TERM@120 --wrap 'srun --mpi=pmi2 sluice serve -c io.yaml')
members=$(sbatch --parsable --dependency="after:$daemon" --array=0-2 --ntasks=2 --wrap 'srun --mpi=pmi2 ./model')
sbatch --dependency="afterany:$members" --wrap 'sluice stop'
