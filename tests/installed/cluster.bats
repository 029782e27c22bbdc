#!/usr/bin/env bats
# For any cluster that has Drawbridge, and a KUBECONFIG of its administrator. The
# tests work in a namespace of their own, and take a link only if told which.

# shellcheck source=tests/lib/kubernetes.bash
source "$BATS_TEST_DIRNAME/../lib/kubernetes.bash"
# shellcheck source=tests/cluster/discovery.bash
source "$BATS_TEST_DIRNAME/../cluster/discovery.bash"

# shellcheck disable=SC2034  # `pod` reads it.
IMAGE=${DRAWBRIDGE_TEST_IMAGE:-busybox:stable}

kubectl() { command kubectl --namespace "$NAME" "$@"; }

setup_file() {
  export NAME=drawbridge-test-$RANDOM INSTALLED_IN
  INSTALLED_IN=$(kubectl get daemonsets --all-namespaces --field-selector metadata.name=drawbridge -o 'jsonpath={.items[*].metadata.namespace}')
  [[ -n $INSTALLED_IN ]] || die "this cluster has no DaemonSet named drawbridge"
  kubectl create namespace "$NAME"
  eventually kubectl get serviceaccount default
}

teardown() {
  if [[ -z ${BATS_TEST_COMPLETED:-} ]]; then kubectl get events; fi
  remove_workloads
}

teardown_file() { kubectl delete --ignore-not-found "discoveryconfiguration/$NAME" "namespace/$NAME"; }

# use_family NAME: sets DRIVER to the name that the family has here, or skips.
use_family() {
  DRIVER=$(kubectl get deviceclass "$1.drawbridge.dra" -o 'jsonpath={..expression}' | cut -d'"' -f2)
  [[ -n $DRIVER ]] || skip "there is no DeviceClass $1.drawbridge.dra"
}

needs_controller() { kubectl --namespace "$INSTALLED_IN" get deployment drawbridge-controller || skip "the controller is not installed"; }

@test "every node's pod is ready, and has published its slices" {
  kubectl --namespace "$INSTALLED_IN" rollout status --timeout=90s daemonset/drawbridge
  nodes=$(kubectl --namespace "$INSTALLED_IN" get pods -l app.kubernetes.io/name=drawbridge -o 'jsonpath={..spec.nodeName}')
  [[ -n $nodes ]]
  for node in $nodes; do
    prints . kubectl get resourceslices -l drawbridge.dra/managed-for=node --field-selector "spec.nodeName=$node" -o name
  done
}

@test "a pod that claims a CPU is pinned to it" {
  use_family cpu
  [[ $(slices 'any(.[].spec.devices[]?; .name == "cpudev000")') == true ]] || skip "no node offers single CPUs"
  cpu_claim c | create
  cpu_pod p c | create
  is_running p
  eventually prints "^$(cpus_of p)$" claim_status c .data.cpuset
}

@test "the webhook passes a good claim and refuses a typo" {
  needs_controller
  use_family net
  try() { claim c ifName=any "$1" | jq '.spec.devices.requests[0].exactly.deviceClassName = "net.drawbridge.dra"' | kubectl create --dry-run=server -f -; }
  prints created try '{"interface": {"name": "net1"}}'
  prints 'interface.nmae: unknown' try '{"interface": {"nmae": "net1"}}'
}

@test "a device found by its path goes to the pod that claims it, and to no other" {
  needs_controller
  device=${DRAWBRIDGE_TEST_DEVICE:-/dev/fuse}
  configuration "$NAME" paths "{discoveryDetails: {paths: [\"$device\"]}, extraProperties: {TESTED: \"yes\"}}"
  eventually kubectl get deviceclass "$NAME"
  class_pod p "$NAME"
  pod bystander | create
  is_running p bystander
  in_pod p test -c "$device"
  prints TESTED=yes in_pod p env
  refute prints TESTED in_pod bystander env
}

@test "a link goes into a pod under the name that it asks for, and is offered again afterwards" {
  [[ -n ${DRAWBRIDGE_TEST_LINK:-} ]] || skip "name a link that may leave its host in DRAWBRIDGE_TEST_LINK"
  use_family net
  for name in first second; do
    claim "$name" "ifName=$DRAWBRIDGE_TEST_LINK" '{"interface": {"name": "tested0"}}' | create '.spec.devices.requests[0].exactly.deviceClassName = "net.drawbridge.dra"'
    pod "$name" "$name" | create
    is_running "$name"
    in_pod "$name" ip link show tested0
    kubectl delete pod "$name"
  done
}
