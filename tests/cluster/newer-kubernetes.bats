#!/usr/bin/env bats
# What Kubernetes 1.34 does not have. tools/test leaves out the tests that are tagged with a later version than the lab's.

# shellcheck source=tests/cluster/lab.bash
source "$BATS_TEST_DIRNAME/lab.bash"

# by_class NAME [REQUEST]: a pod that asks for a CPU as an extended resource.
by_class() {
  pod "$1" | jq --arg cpu "${2:-}" '.spec.containers[0].resources = {limits: {"deviceclass.resource.kubernetes.io/cpu.drawbridge.dra": 1},
    requests: ({memory: "16Mi"} + if $cpu == "" then {} else {cpu: $cpu} end)}'
}

is_pinned() { in_pod "$1" env | grep -x "DRAWBRIDGE_CPUS=$(cpus_of "$1")"; }

# bats test_tags=since:1-36
@test "a CPU that comes as an extended resource must be requested, also with the webhook away, and stays requested" {
  by_class fair 1 | create '.spec.initContainers = [.spec.containers[0] | .name = "first" | .command = ["true"]]'
  is_running fair
  is_pinned fair
  prints 'denied.*requests.cpu: must be 1' resize fair cpu 100m
  kubectl delete pod fair

  silence_webhook
  by_class free | create
  eventually prints 'PrepareFailed: .*requests.cpu: must be 1, .*it is missing' events free
  [[ $(kubectl get pod free -o 'jsonpath={.status.phase}') == Pending ]]
}

# bats test_tags=since:1-37
@test "a holder can be resized but for its CPU request, also with the other checks away" {
  cpu_claim c | create
  cpu_pod p c | create '.spec.containers[0].resources.requests.memory = "16Mi"'
  is_running p
  eventually prints '^Healthy$' kubectl get pod p -o 'jsonpath={.status.containerStatuses..health}'
  silence_webhook
  prints 'denied.*requests.cpu: must be 1' resize p cpu 100m
  resize p memory 32Mi
  eventually prints '^32Mi$' kubectl get pod p -o 'jsonpath={.status.containerStatuses[0].allocatedResources.memory}'
  is_pinned p
}

# bats test_tags=since:1-37
@test "a PodGroup's claims serve its pods, its CPUs one at a time and only if they are requested" {
  # shellcheck disable=SC2329  # teardown calls it.
  undo() { kubectl delete pods --all && kubectl delete podgroups --all; }
  with_gates_everywhere GenericWorkload=true,DRAWorkloadResourceClaims=true --runtime-config=scheduling.k8s.io/v1beta1=true
  eventually webhook_is_heard
  cpu_claim cpus | template
  claim link ifName=lab0 "$FAST0" | create
  entries='[{name: "cpus", resourceClaimTemplateName: "cpus"}, {name: "link", resourceClaimName: "link"}]'
  create "{apiVersion: \"scheduling.k8s.io/v1beta1\", kind: \"PodGroup\", metadata: {name: \"g\"},
    spec: {schedulingPolicy: {basic: {}}, resourceClaims: $entries}}" <<<null
  # member NAME REQUEST ENTRY_NUMBER
  member() {
    cpu_pod "$1" cpus "$2" | create ".spec.schedulingGroup.podGroupName = \"g\" | .spec.resourceClaims = [${entries}[$3]] |
      .spec.containers[0].resources.claims = [{name: .spec.resourceClaims[0].name}]"
  }
  member linked 10m 1
  member first 1 0
  is_running linked first
  prints '^podgroups podgroups$' kubectl get resourceclaims -o 'jsonpath={..reservedFor[*].resource}'
  reaches_peer linked
  is_pinned first
  prints 'denied.*must be 1' member free 10m 0

  silence_webhook
  member free 10m 0
  eventually prints 'CPUs serve one pod at a time' events free
  is_pinned first
  kubectl delete pod first
  eventually prints 'PrepareFailed: .*must be 1' events free
  # A new kubelet prepares the claim again, for the next pod that comes.
  kill_service kubelet --feature-gates=GenericWorkload=true,DRAWorkloadResourceClaims=true
  member next 1 0
  eventually prints 'FailedPrepareDynamicResources: .*pod free: .*must be 1' events next
  refute in_pod free true
  kubectl delete pod free
  is_running next
  is_pinned next
}

# bats test_tags=since:1-36
@test "with the node-allocatable mapping, the scheduler counts claimed CPUs, and without it the node wants a request" {
  reconfigure 'cpu: {nodeAllocatable: true}'
  cpu_claim c | create
  silence_webhook
  pod uncounted c | create
  eventually prints 'PrepareFailed: .*must be 1' events uncounted
  kubectl delete pod uncounted
  webhook_path /validate

  # The agent notices the new server by itself.
  with_gates_everywhere DRANodeAllocatableResources=true
  eventually prints '"cpu":' of cpu slices '.[0].spec.devices[0] | .nodeAllocatableResources // .nodeAllocatableResourceMappings | tojson'
  eventually webhook_is_heard
  eventually prints 'counts them twice.*created' eval 'cpu_pod p c | try'
  pod counted c | create
  is_running counted
  is_pinned counted
  # This would fit, but for the claimed CPU.
  rest=$(($(kubectl get node node1 -o 'jsonpath={.status.allocatable.cpu}') * 1000 - 900))m
  pod large | create ".spec.containers[0].resources.requests.cpu = \"$rest\""
  eventually prints 'FailedScheduling.*Insufficient cpu' events large
  kubectl delete pod counted
  is_running large
  if is_since 1.37; then
    kubectl delete pod large
    prints 'cannot bind a pod that gets CPUs this way' eval 'by_class extended | create'
    eventually prints 'no mapping found' events extended
  fi
}

# bats test_tags=since:1-36
@test "an agent writes the status of its own drivers' devices, and of no other" {
  claim c ifName=lab0 | create
  pod p c | create
  eventually prints '^True' ready_condition c
  # allocated NAME DRIVER NODE
  allocated() {
    claim "$1" ifName=none | create
    kubectl get resourceclaim c -o json | jq --arg driver "$2" --arg node "$3" '{status: {allocation: (.status.allocation |
      .devices.results[0] |= {driver: $driver, pool: $node, device: "made-up", request} | .nodeSelector.nodeSelectorTerms[0].matchFields[0].values = [$node])}}' |
      kubectl patch resourceclaim "$1" --subresource=status --type=merge --patch-file /dev/stdin
  }
  reports() {
    allocated "$@"
    kubectl get resourceclaim "$1" -o json | jq '{apiVersion, kind, metadata: {name: .metadata.name},
      status: {devices: [.status.allocation.devices.results[0] | {driver, pool, device}]}}' |
      as_agent apply --server-side --subresource=status --validate=false -f -
  }
  kubectl create role status-reader --verb=get --resource=resourceclaims/status
  kubectl create rolebinding status-reader --role=status-reader --serviceaccount=drawbridge:drawbridge-agent
  # shellcheck disable=SC2329  # teardown calls it.
  undo() { kubectl delete role,rolebinding status-reader; }
  reports own "$DRIVER" node1
  prints 'resourceclaims/driver' reports foreign gpu.example.com node1
  prints 'resourceclaims/driver' reports elsewhere "$DRIVER" node2
}
