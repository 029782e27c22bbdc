#!/usr/bin/env bats
# `drawbridge why` judges each claim of explain-cases.jq while the scheduler is stopped. Then the scheduler must agree.

# shellcheck source=tests/cluster/lab.bash
source "$BATS_TEST_DIRNAME/lab.bash"
# shellcheck source=tests/cluster/explain.bash
source "$BATS_TEST_DIRNAME/explain.bash"

undo() {
  # Much faster than kubectl's own way, which deletes one by one.
  for path in api/v1/namespaces/default/{'pods?gracePeriodSeconds=0',events} apis/resource.k8s.io/v1/{namespaces/default/resourceclaims,'resourceslices?fieldSelector=spec.driver=made.example.com'}; do
    kubectl delete --raw "/$path" >/dev/null
  done
  kubectl delete deviceclass made.example.com
}

# cases JQ_FILTER: applied to each case, which has its number as `n`.
cases() { jq -n -f "$BATS_TEST_DIRNAME/explain-cases.jq" | jq -rs "to_entries[] | .value + {n: .key} | $1"; }

# create_pods FIELD: a pod and a claim named FIELD-N, for each case that has such requests. Each sees only its case's devices.
create_pods() {
  # shellcheck disable=SC2016  # jq expands these.
  cases '.n as $n | select(.'"$1"') | "'"$1"'-\($n)" as $name |
    def own: {deviceClassName: "made.example.com"} + . | .selectors |= [{cel: {expression: "device.attributes[\"made.example.com\"].n == \($n)"}}] + .;
    {apiVersion: "resource.k8s.io/v1", kind: "ResourceClaim", metadata: {name: $name}, spec: {devices: {
      constraints: (if "'"$1"'" == "held" then [] else .constraints end),
      requests: [.'"$1"' | to_entries[] | {name: "r\(.key)"} +
        (.value | if type == "array" then {firstAvailable: [to_entries[] | {name: "a\(.key)"} + (.value | own)]} else {exactly: own} end)]}}},
    ('"$(pod p c)"' | .metadata.name = $name | .spec.resourceClaims[0].resourceClaimName = $name)' | kubectl create -f - >/dev/null
}

verdicts() { kubectl get pods -o json | jq -r '.items[] | "\(.metadata.name) \(.status.conditions[]? | select(.type == "PodScheduled").status)"'; }

@test "what why calls impossible the scheduler refuses, and the rest it allocates" {
  gates=--feature-gates=DRAConsumableCapacity=true,DRADeviceTaints=true
  with_gates "$gates" --runtime-config=resource.k8s.io/v1alpha3=true
  kubectl create -f - <<<'{"apiVersion": "resource.k8s.io/v1", "kind": "DeviceClass", "metadata": {"name": "made.example.com"},
    "spec": {"selectors": [{"cel": {"expression": "device.driver == \"made.example.com\""}}]}}'
  # shellcheck disable=SC2016
  cases '.n as $n | {apiVersion: "resource.k8s.io/v1", kind: "ResourceSlice", metadata: {name: "case-\($n)"}, spec: {
    driver: "made.example.com", nodeName: "node1", pool: {name: "case-\($n)", generation: 1, resourceSliceCount: 1},
    devices: [.devices | to_entries[] | .value + {name: "d\(.key)"} | .attributes.n.int = $n]}}' | kubectl create -f - >/dev/null
  create_pods held
  kubectl wait --for=condition=PodScheduled --timeout="${WAIT_SECONDS}s" pods --all
  lab kill scheduler
  create_pods requests

  # The only finding for a claim that could be allocated is that the scheduler has said nothing.
  cases .n | host xargs -I N drawbridge why --kubeconfig "$KUBECONFIG_OF_USER" -o json requests-N | jq -r '
    .pod + " " + ([.findings[].cause] | join(" ") | sub("^unknown$"; "none")) +
    (if any(.notes[]; test("cannot evaluate")) and .findings[0].cause == "unknown" then " beyond" else "" end)' >"$BATS_TEST_TMPDIR/said"
  diff <(cases '"requests-\(.n) \(.cause | sub("beyond"; "none beyond"))"') "$BATS_TEST_TMPDIR/said"

  lab start scheduler "$gates"
  agrees() {
    diff <(cases 'select(.cause != "beyond") | "requests-\(.n) \(if .cause == "none" then "True" else "False" end)"' | sort) \
      <(verdicts | grep -Fwf <(cases 'select(.cause != "beyond") | "requests-\(.n)"') | sort)
  }
  eventually agrees
  is_explained "$(cases 'select(.held) | "held-\(.n)"' | head -n 1)" driver-down
}
