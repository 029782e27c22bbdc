#!/bin/bash
# A job's script: takes each host's NIC, says what the cluster has, and ends with STATUS once the file NAME.go exists.
# Usage: hold.sh NAME STATUS
set -euo pipefail

if [[ -z ${WITHOUT_NIC:-} ]]; then
  kubectl apply -f examples/link/device-class.yaml
  # The hosts' NICs are on one wire, so they cannot all have the example's address.
  sed '/addresses:/d' examples/link/claim-template.yaml | kubectl apply -f -
  for node in $(kubectl get nodes -o 'jsonpath={..metadata.name}'); do
    kubectl create --dry-run=client -o json -f examples/link/pod.yaml |
      jq --arg node "$node" '.metadata.name = $node | .spec.nodeSelector["kubernetes.io/hostname"] = $node' | kubectl create -f -
  done
  kubectl wait --for=condition=Ready --timeout=10m pods --all
fi
cp "$KUBECONFIG" "$1.kubeconfig"
kubectl get resourceslices -o json >"$1.part"
mv "$1.part" "$1.slices"
until [[ -e $1.go ]]; do sleep 1; done
exit "$2"
