#!/usr/bin/env bash
# Profiles examples/halo.c, whose last rank has too much to do, on four ranks of this machine.
set -euo pipefail
cd "$(dirname "$0")/.."

rm -rf build/demo
mkdir -p build/demo
"$(command -v mpicc.openmpi || echo mpicc)" -O2 -g examples/halo.c -o build/demo/halo

# These let Open MPI run four ranks anywhere: on fewer cores, as root, and with no network.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 UCX_TLS=sm,self
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
export OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_btl=self,vader OMPI_MCA_mpi_yield_when_idle=1

echo "\$ mpirun -n 4 strait run -o build/demo/output -- build/demo/halo"
"$(command -v mpirun.openmpi || echo mpirun)" -n 4 build/bin/strait run -o build/demo/output -- build/demo/halo 2>&1
echo
echo "Rank 3 has four times the work, and the others wait for it in MPI_Allreduce. With fewer than four"
echo "free cores, Strait also reports the time in which ranks waited for one."
echo "To see this again: build/bin/strait report build/demo/output"
