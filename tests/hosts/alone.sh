#!/bin/bash
# A command that is its launcher's only task, or is told to stand alone, needs no PMIx.
set -euo pipefail
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
touch libpmix.so.2 # which cannot be loaded
echo '{name: g, outputs: {y: {Add: [1, 2]}}}' > g.yaml
export LD_LIBRARY_PATH=$folder${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} PMIX_NAMESPACE=1 PMIX_RANK=0
unset OMPI_COMM_WORLD_SIZE

OMPI_COMM_WORLD_SIZE=1 "$ROTA_PROGRAM" run g.yaml
PMIX_NAMESPACE=slurm.pmix.7.0 SLURM_STEP_NUM_TASKS=1 "$ROTA_PROGRAM" launch -q -n 1 --no-python true
OMPI_COMM_WORLD_SIZE=2 "$ROTA_PROGRAM" launch -q --standalone -n 1 --no-python true

# Another launcher, started from a step of one task.
SLURM_STEP_NUM_TASKS=1 "$ROTA_PROGRAM" run g.yaml 2> errors && exit 1
grep 'PMIx.*unset PMIX_NAMESPACE' errors
