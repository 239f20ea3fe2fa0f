#!/bin/sh
#SBATCH --nodes=2 --ntasks-per-node=2
mpiexec -n 2 ./model : -n 2 sluice serve -c io.yaml
