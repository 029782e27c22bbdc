#!/usr/bin/env bats
# From Kubernetes 1.35 to 1.36 under running claims, which switches on most of DRA's gates.

# shellcheck source=tests/cluster/lab.bash
source "$BATS_TEST_DIRNAME/../cluster/lab.bash"
# shellcheck source=tests/cluster/discovery.bash
source "$BATS_TEST_DIRNAME/../cluster/discovery.bash"

setup_file() {
  export DRAWBRIDGE_LAB=test-versions-$$
  lab up --no-build --kubernetes 1.35
  for number in 0 1; do lab link "lab$number" "$number"; done
  lab link share0 2
  lab install --set-json 'config.net.children=[{"devices": [{"name": "share0"}], "type": "macvlan", "count": 3}]'
  has_rolled_out
}

teardown_file() { lab down; }

setup() { :; }
teardown() { [[ -n ${BATS_TEST_COMPLETED:-} ]] || kubectl get events; }

KINDS=(link children cpu dev)

# start_pods ROUND: one of each kind, from the same manifests.
start_pods() {
  claim "link$1" ifName=lab0 "$FAST0" | create
  claim "children$1" ifName=share0 | create '.spec.devices.requests[0].exactly.count = 2'
  cpu_claim "cpu$1" '{"selectors": [{"cel": {"expression": "device.attributes[\"cpu.drawbridge.dra\"].cpuID == 1"}}]}' | create
  cpu_claim "dev$1" '{"deviceClassName": "sinks"}' | create
  for name in {link,children,dev}"$1"; do pod "$name" "$name" | create; done
  cpu_pod "cpu$1" "cpu$1" | create
}

# holdings ROUND
holdings() {
  reaches_peer "link$1" && in_pod "children$1" ls /sys/class/net && cpus_of "cpu$1" && in_pod "dev$1" env | grep ^DEVICE_PATH= &&
    kubectl get pods "${KINDS[@]/%/$1}" -o 'jsonpath={..restartCount}'
}

offers() { for family in net cpu dev; do of "$family" device_names; done; }

@test "running pods keep their devices, nothing is given out twice, and the same manifests get the same" {
  configuration sinks paths '{discoveryDetails: {paths: ["/dev/full"]}}'
  eventually kubectl get deviceclass sinks
  start_pods 1
  is_running "${KINDS[@]/%/1}"
  held=$(holdings 1) offered=$(offers) agent=$(pid_of agent)
  host ip -netns lab1-peer link set eth0 down
  eventually prints 'drops the device field "taints"' logs_of agent

  lab upgrade 1.36
  eventually prints '^v1.36' kubectl get node node1 -o 'jsonpath={.status.nodeInfo.kubeletVersion}'
  eventually prints '^unhealthy Reserved$' slices '.[].spec.devices[] | select(.name == "lab1") | "\(.taints[0].key[-9:]) \(.bindingConditions[0])"'
  eventually webhook_is_heard
  [[ $(holdings 1) == "$held" && $(offers) == "$offered" && $(pid_of agent) == "$agent" ]]

  start_pods 2
  for name in "${KINDS[@]/%/2}"; do eventually prints 'FailedScheduling' events "$name"; done
  is_silent kubectl get resourceclaims "${KINDS[@]/%/2}" -o 'jsonpath={..allocation}'
  kubectl delete pods "${KINDS[@]/%/1}"
  is_running "${KINDS[@]/%/2}"
  [[ $(holdings 2) == "$held" ]]
}
