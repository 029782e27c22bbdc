#!/bin/bash
# Runs the MPI example on the cluster of KUBECONFIG, and prints its result.
set -euo pipefail
cd "$(dirname "$0")/.."
keys=$(mktemp -d)
trap 'rm -r "$keys"' EXIT

ssh-keygen -q -t ed25519 -N '' -f "$keys/key"
kubectl create secret generic mpi-ssh --from-file="$keys"
kubectl apply -f rdma/device-class.yaml -f rdma/claim-template.yaml -f mpi/workers.yaml
kubectl wait --for=jsonpath='{.status.ready}'=4 --timeout=10m job/mpi-worker
drawbridge claims
kubectl apply -f mpi/launcher.yaml
kubectl wait --for=jsonpath='{.status.conditions[0].status}'=True --timeout=10m job/mpi-launcher
kubectl logs job/mpi-launcher
kubectl wait --for=condition=Complete --timeout=1m job/mpi-launcher
