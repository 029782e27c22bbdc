#!/bin/bash
# Runs the example as it is shipped, with its launcher on a node that has no DNS server.
set -euo pipefail
dns_node=$(kubectl -n kube-system get pods -l k8s-app=kube-dns -o 'jsonpath={.items[0].spec.nodeName}')
other=$(kubectl get nodes -o name | grep -v "/$dns_node$")
sed -i "s|^      restartPolicy: Never|&\n      nodeName: ${other#node/}|" examples/mpi/launcher.yaml
exec examples/batch/as-shipped.sh
