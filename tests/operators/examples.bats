#!/usr/bin/env bats
# The examples for Kueue and the MPI operator, under those controllers themselves, which run on the lab's host.

# shellcheck source=tests/vm/vm.bash
source "$BATS_TEST_DIRNAME/../vm/vm.bash"

GO=$DRAWBRIDGE_CACHE/go

setup_file() {
  add_soft_roce 0
  guest_lab join
  lab host ip route replace 198.51.100.128/25 via 192.0.2.12
  eventually is_published rxe0-share4
  kubectl apply -f examples/rdma/device-class.yaml
}

# on_host NAME COMMAND...: until the lab ends.
# shellcheck disable=SC2016
on_host() { lab host sh -c '"$@" >"/run/lab/state/logs/$0.log" 2>&1 3>&- 4>&- &' "$@"; }

declare_kinds() { kubectl apply --server-side -f "$1" && eventually kubectl wait --for=condition=Established --all customresourcedefinitions; }

undo() { if [[ -z ${BATS_TEST_COMPLETED:-} ]]; then lab host sh -c 'tail -n 15 /run/lab/state/logs/operator-*.log'; fi; }

@test "Kueue starts a job with its device, and holds the next back while the quota is used" {
  declare_kinds "$GO/kueue/module/config/components/crd/bases"
  kubectl create namespace kueue-system
  # Its webhooks are not registered, but it wants certificates for them and for its metrics.
  cat examples/kueue/kueue-configuration.yaml - >"$BATS_TEST_TMPDIR/kueue.yaml" <<END
internalCertManagement: {enable: false}
leaderElection: {leaderElect: false}
webhook: {host: 127.0.0.1, certDir: /etc/kueue/metrics/certs}
END
  sed -i 's/^featureGates:/&\n  VisibilityOnDemand: false/' "$BATS_TEST_TMPDIR/kueue.yaml"
  # shellcheck disable=SC2016
  on_host operator-kueue unshare --mount sh -ec 'mount -t tmpfs tmpfs /etc
    for kind in crt key; do install -D "/run/lab/pki/server.$kind" "/etc/kueue/metrics/certs/tls.$kind"; done
    exec "$@"' sh "$GO/kueue/usr/bin/kueue" --config "$BATS_TEST_TMPDIR/kueue.yaml"
  eventually kubectl apply -f examples/kueue/queues.yaml -f examples/kueue/job.yaml
  eventually prints rxe0 kubectl logs job/queued

  sed -n '/^apiVersion: batch/,$ {s/name: queued$/name: second/; p}' examples/kueue/job.yaml | kubectl create -f -
  eventually prints 'insufficient unused quota for verbs' kubectl get workloads -o 'jsonpath={..conditions[*].message}'
  is_silent kubectl get pods -l job-name=second -o name
  kubectl delete job queued
  eventually prints rxe0 kubectl logs job/second
}

@test "the MPI operator's job sums over verbs, and its workers give their devices back" {
  declare_kinds "$GO/mpi-operator/module/manifests/base/kubeflow.org_mpijobs.yaml"
  on_host operator-mpi "$GO/mpi-operator/usr/bin/mpi-operator" --kubeConfig /run/lab/pki/admin.kubeconfig --lock-namespace default
  echo 'cluster.local {
    bind 192.0.2.1
    kubernetes cluster.local {
      kubeconfig /run/lab/pki/admin.kubeconfig lab
    }
  }' >"$BATS_TEST_TMPDIR/Corefile"
  on_host operator-dns "$DRAWBRIDGE_CACHE/conda/coredns/bin/coredns" -conf "$BATS_TEST_TMPDIR/Corefile"
  guest_lab kill kubelet
  guest_lab start kubelet --cluster-dns=192.0.2.1 --cluster-domain=cluster.local

  packets() { guest cat /sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts; }
  before=$(packets)
  eventually kubectl apply -f examples/rdma/claim-template.yaml -f examples/mpi/mpijob.yaml
  eventually prints 'Succeeded|Failed' kubectl get mpijob allreduce -o 'jsonpath={.status.conditions[*].type}'
  kubectl logs job/allreduce-launcher
  [[ $(kubectl logs job/allreduce-launcher | grep -c 'of 2: the sum is 3, as it should be') == 2 ]]
  (($(packets) - before > 2048))
  eventually is_silent kubectl get resourceclaims -o name
}
