#!/usr/bin/env bats
# What cannot be done is said clearly, and changes nothing.

# shellcheck source=tests/cluster/lab.bash
source "$BATS_TEST_DIRNAME/lab.bash"
# shellcheck source=tests/cluster/discovery.bash
source "$BATS_TEST_DIRNAME/discovery.bash"

# bats test_tags=runtime
@test "a route that the kernel refuses gives an event, and leaves the link on the host" {
  claim c ifName=lab0 '{"interface": {"mtu": 1400, "addresses": ["198.18.0.10/24"]},
    "routes": [{"destination": "198.19.0.0/16", "gateway": "198.18.99.1"}]}' | create
  pod p c | create
  why='link lab0: the kernel refused the route to 198.19.0.0/16 via 198.18.99.1: '
  eventually prints "AttachFailed: $why" events p
  eventually prints "^False AttachFailed: $why" ready_condition c
  eventually host_is_unchanged
  [[ $(kubectl get pod p -o 'jsonpath={.status.phase}') == Pending ]]

  # One sandbox waits, and none is leaked: Drawbridge's two pods have the other five tasks.
  [[ $(node ctr --namespace k8s.io tasks list | grep -c RUNNING) == 6 ]]
}

@test "when one of a pod's claims fails, no container starts, also one that names none" {
  claim good ifName=lab0 | create
  claim bad ifName=lab1 '{"interface": {"name": "eth0"}}' | create
  pod p good bad | create 'del(.spec.containers[0].resources)'
  eventually prints 'AttachFailed: interface.name: the pod already has a link named eth0' events p
  eventually prints 'drawbridge: claim .* already has a link named eth0' waiting_reason p
}

@test "an unknown key and a setting beyond the node's limit are named in the claim's status" {
  silence_webhook
  claim c ifName=lab0 '{"interface": {"adresses": [], "mtu": 9001}}' | create
  pod p c | create
  eventually prints '^False PrepareFailed: .*interface.adresses: unknown field.*interface.mtu: .* at most 9000' ready_condition c
  prints 'PrepareFailed: .*interface.adresses' events p
  prints 'PrepareFailed: .*interface.adresses' events c
  prints 'operation="prepare",result="failure"} [1-9]' agent_get /metrics
  nothing_is_left
}

@test "eBPF programs cannot be removed from a rootless node's own link, and the claim is told" {
  # shellcheck disable=SC2329  # teardown calls it.
  undo() { kubectl delete pods --all && node ip link delete lab5; }
  node ip link add lab5 up type veth peer name veth-far
  node ip link set veth-far up
  reconfigure "overrides: [{nodes: ['*'], net: {claimLimits: {allowEbpfRemoval: true}}}]"
  eventually is_published lab5
  claim c ifName=lab5 '{"interface": {"disableEbpfPrograms": true}}' | create
  pod p c | create
  eventually prints '^False AttachFailed: .*only real root can see and detach them' ready_condition c
  eventually node ip link show lab5
}

@test "two links of one request cannot share a name" {
  claim c origin=host "$FAST0" | create '.spec.devices.requests[0].exactly.count = 2'
  pod p c | create
  eventually prints 'two links cannot both be named "fast0"' events p
  nothing_is_left
}

@test "a hostNetwork pod is refused a link" {
  claim c ifName=lab0 | create
  pod p c | create '.spec.hostNetwork = true'
  eventually prints 'a hostNetwork pod cannot be given a link' events p
  host_is_unchanged
}

@test "a second pod of a shared claim waits for the link, and gets it when the first ends" {
  claim c ifName=lab0 "$FAST0" | create
  pod first c | create
  is_running first
  pod second c | create
  pod unnamed c | create 'del(.spec.containers[0].resources)'
  for name in second unnamed; do eventually prints 'a link can be in only one pod' waiting_reason "$name"; done
  reaches_peer first
  kubectl delete pod unnamed first
  is_running second
  reaches_peer second
}

@test "a pod whose link was taken after it was scheduled is told what to do" {
  claim c ifName=lab0 | create
  lab stop kubelet
  pod p c | create
  kubectl wait --for=condition=PodScheduled pod/p
  # shellcheck disable=SC2329  # teardown calls it.
  undo() { host ip route delete default dev lab0; }
  host ip route add default dev lab0
  lab start kubelet
  # With binding conditions, the claim has its grant by then.
  eventually prints "^False PrepareFailed: .*$(is_since 1.36 && echo 'the uplink' || echo 'not on offer').*delete the pod and create it again" ready_condition c
}

@test "a new claim can be listed before a prepared one, and after it unless the kubelet is 1.34.3" {
  configuration sinks paths '{discoveryDetails: {paths: ["/dev/full"]}}'
  # shellcheck disable=SC2329  # teardown calls it.
  undo() { remove_workloads && remove_discovery; }
  eventually kubectl get deviceclass sinks
  class_pod shared sinks
  is_running shared
  for number in 0 1; do claim "own$number" "ifName=lab$number" | create; done
  pod stuck shared own0 | create
  pod fine own1 shared | create
  is_running fine
  if is_since 1.35; then is_running stuck; else eventually prints 'unable to get claim info' events stuck; fi
}

@test "root revokes a lease from a running pod, and the pod can still be deleted" {
  claim c ifName=lab0 "$FAST0" | create
  pod p c | create
  is_running p
  id=$(lab user drawbridge leases -o json | jq -r '.leases[0].id')
  prints '^No leases' lab user drawbridge leases revoke --user 0
  reaches_peer p
  host drawbridge leases revoke "$id"
  refute in_pod p ip link show fast0
  eventually prints "^False DeviceLost: the link fast0 has left the pod" ready_condition c
  is_silent node find /run/cdi -name '*.json'
  eventually host_is_unchanged
}
