#!/usr/bin/env bats
# What is published, and when.

# shellcheck source=tests/cluster/lab.bash
source "$BATS_TEST_DIRNAME/lab.bash"

undo() { host ip link delete group 7 2>/dev/null; }

writes() { agent_get /metrics | awk '/^drawbridge_api_requests_total/ && !/GET/ {sum += $2} END {print sum + 0}'; }

@test "a slice belongs to its node, and has the link's attributes" {
  [[ $(slices '.[].metadata.ownerReferences[].uid') == $(kubectl get node node1 -o 'jsonpath={.metadata.uid}') ]]
  [[ $(attribute lab0 mac) == $(host cat /sys/class/net/lab0/address) ]]
  [[ "$(attribute lab0 ifName) $(attribute lab0 mtu) $(attribute lab0 type)" == 'lab0 1480 veth' ]]
  [[ "$(attribute lab0 ipv4) $(attribute lab0 ipv6)" == '198.18.0.1/24 2001:db8::1/64' ]]
}

@test "300 links publish as several valid slices, and one change is one write" {
  for i in $(seq 298); do echo "link add labx$i group 7 type veth peer name far$i"; done | host ip -batch -
  eventually prints '^\[44,128,128\]$' slices '[.[].spec.devices | length] | sort | tojson'
  eventually prints '^1 3$' slices '[.[].spec.pool] | unique | "\(length) \(.[0].resourceSliceCount)"'
  [[ $(slices '[.[].spec.devices[].name] | unique | length') == 300 ]]

  before=$(writes)
  host ip link set labx298 mtu 1300
  eventually prints '^1300$' attribute labx298 mtu
  eventually prints "^$((before + 1))$" writes

  claim c ifName=labx298 | create
  pod p c | create
  is_running p
  in_pod p ip link show labx298
  kubectl delete pod p
}

@test "odd names, a long alias and many addresses do not sink the slice" {
  host ip link add $'lab\xff\e_.A' group 7 type veth peer name far1
  host ip link add lab.7 group 7 type veth peer name far2
  host ip link set lab.7 alias "$(printf '\xfe%.0s' {1..200})"
  for i in 1 2 3 4 5 6; do host ip address add "198.18.96.$i/32" dev lab.7; done
  eventually prints '^198.18.96.1/32,198.18.96.2/32,198.18.96.3/32,198.18.96.4/32$' attribute net-nrqwelrx ipv4
  [[ $(slices '[.[].spec.devices[]] | length') == 4 ]]
  refute prints $'\e' node drawbridge devices
}

# bats test_tags=runtime
@test "a slice that is deleted or edited is put right" {
  name=$(slices '.[0].metadata.name')
  kubectl delete resourceslice "$name"
  eventually is_published lab1
  kubectl patch resourceslice "$name" --type=json -p '[{"op": "remove", "path": "/spec/devices/1"}]'
  eventually is_published lab1
}

@test "a restarted agent writes nothing" {
  version=$(slices '.[].metadata.resourceVersion')
  old=$(pid_of agent)
  node kill -TERM "$old"
  eventually refute node kill -0 "$old"
  eventually drawbridge_is_ready
  # The one is a dry run, which asks whether the cluster has binding conditions.
  [[ $(writes) == 1 && $(slices '.[].metadata.resourceVersion') == "$version" ]]
  eventually prints '"exitCode":0' kubectl -n drawbridge get pods -o 'jsonpath={..containerStatuses[?(@.name=="agent")].lastState}'
}

@test "publishing goes on after the API server restarts" {
  lab kill apiserver
  host ip link add lab7 group 7 type veth peer name far7
  eventually prints 'slices are not up to date' agent_get /readyz
  lab start apiserver
  eventually is_published lab7
}

@test "drawbridge devices shows what is published, and why the rest is not" {
  claim c ifName=lab1 | create
  pod p c | create
  is_running p
  prints 'lab0 +lab0 +host +veth +up +1480.*Not offered.*cni0 .*eth0 +the uplink.*veth[0-9a-f]+ +a member' node drawbridge devices
  # It does not ask the cluster for its gates.
  for format in json yaml; do
    diff <(slices '.[].spec.devices | map(del(.bindingConditions, .bindingFailureConditions))') <(node drawbridge devices -o "$format" | kubectl create --dry-run=client -o json -f - |
      jq --arg driver "$DRIVER" '.spec | select(.driver == $driver).devices')
  done
}

@test "the API client and the publisher work with the real API server" {
  run -0 host "$ROOT/out/tests/cluster/api_server_test"
  [[ $output == *'this cluster drops the device field "unheardOf"'* ]]
}
