# shellcheck shell=bash
# Shorthand for tests that use a cluster. The caller defines `kubectl`.

# shellcheck source=tools/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../tools/lib/common.sh"
if [[ -n ${BATS_VERSION:-} ]]; then bats_require_minimum_version 1.8.0; fi
cd "$ROOT" || exit
DRIVER=net.drawbridge.dra

# A wait must outlast the kubelet's own: it repeats a failed prepare after 60 to 90 s.
WAIT_SECONDS=150

eventually() { wait_until "$WAIT_SECONDS" "$*" "$@"; }

# prints PATTERN COMMAND...: whether its output matches; if not, shows it.
prints() {
  local output
  output=$("${@:2}" 2>&1) || true
  [[ $output =~ $1 ]] || { echo "expected /$1/ in: $output" && false; }
}

# is_silent COMMAND...
is_silent() { prints '^$' "$@"; }

# refute COMMAND...: "!" alone does not fail a bats test.
refute() { ! "$@"; }

# slices JQ_FILTER: applied to the list of the slices of DRIVER.
slices() { kubectl get resourceslices --field-selector "spec.driver=$DRIVER" -o json | jq -r ".items | $1"; }

# of FAMILY COMMAND...: runs it for another driver than the network's.
of() { DRIVER=$1.drawbridge.dra "${@:2}"; }

device_names() { slices '[.[].spec.devices[]?.name] | sort | join(" ")'; }

# attribute DEVICE NAME: with no domain, NAME is the driver's.
attribute() {
  local name=$2
  [[ $name == */* ]] || name=$DRIVER/$name
  slices ".[].spec.devices[]? | select(.name == \"$1\").attributes[\"$name\"] // empty | .[]"
}

is_published() { prints "(^| )$1( |$)" device_names; }

# claim NAME ATTRIBUTE=VALUE [PARAMETERS_JSON]: a ResourceClaim for one device.
claim() {
  jq -n --arg name "$1" --arg driver "$DRIVER" --argjson parameters "${3:-null}" \
    --arg expression "device.attributes['$DRIVER'].?${2%%=*}.orValue('') == '${2#*=}'" \
    '{apiVersion: "resource.k8s.io/v1", kind: "ResourceClaim", metadata: {name: $name}, spec: {devices: {
      requests: [{name: "link", exactly: {deviceClassName: $driver, selectors: [{cel: {expression: $expression}}]}}],
      config: (if $parameters then [{opaque: {driver: $driver, parameters: $parameters}}] else [] end)}}}'
}

# pod NAME CLAIM...: a pod whose one container names the claims.
pod() {
  jq -n --arg name "$1" --arg image "${IMAGE:-lab/tools:1}" '{apiVersion: "v1", kind: "Pod", metadata: {name: $name}, spec: {
    terminationGracePeriodSeconds: 1,
    resourceClaims: [$ARGS.positional[] | {name: ., resourceClaimName: .}],
    containers: [{name: "main", image: $image, command: ["sh", "-c", "trap exit TERM; sleep inf & wait"],
      resources: {claims: [$ARGS.positional[] | {name: .}]}}]}}' --args "${@:2}"
}

# cpu_claim NAME [FIELDS_JSON]: a ResourceClaim for one CPU, or as FIELDS say.
cpu_claim() {
  jq -n --arg name "$1" --argjson fields "${2:-null}" '{apiVersion: "resource.k8s.io/v1", kind: "ResourceClaim",
    metadata: {name: $name}, spec: {devices: {requests: [{name: "cpus",
      exactly: ({deviceClassName: "cpu.drawbridge.dra"} + $fields)}]}}}'
}

# cpu_pod NAME CLAIM [REQUEST]: a pod that holds the claim, and requests a CPU.
cpu_pod() { pod "$1" "$2" | jq --arg cpu "${3:-1}" '.spec.containers[0].resources.requests.cpu = $cpu'; }

# cpus_of POD: where its container may run.
cpus_of() { in_pod "$1" sed -n 's/^Cpus_allowed_list:.//p' /proc/1/status; }

# create [JQ_FILTER]: creates the object on standard input, changed by the filter.
create() { jq "${1:-.}" | kubectl create -f -; }

is_running() { kubectl wait --for=condition=Ready --timeout=$((WAIT_SECONDS * ${DRAWBRIDGE_PATIENCE:-1}))s "${@/#/pod/}"; }

in_pod() { kubectl exec "$1" -- "${@:2}"; }

# end_container POD: the command itself may be killed along with it.
end_container() { in_pod "$1" kill 1 || (($? == 137)); }

# metadata POD FOLDER JQ_FILTER: applied to the newest version in the container's file of DRIVER.
metadata() { in_pod "$1" sh -c "cat /var/run/kubernetes.io/dra-device-attributes/$2/$DRIVER-metadata.json" | jq -crs "first | $3"; }

# resize POD RESOURCE AMOUNT [KUBECTL_OPTION...]: the request of its container "main".
resize() { kubectl patch pod "$1" --subresource=resize -p '{"spec": {"containers": [{"name": "main", "resources": {"requests": {"'"$2"'": "'"$3"'"}}}]}}' "${@:4}"; }

# is_since MINOR: whether the lab's Kubernetes is that or later.
is_since() { ((${DRAWBRIDGE_KUBERNETES#1.} >= ${1#1.})); }

# events NAME: the reasons and messages of an object's events.
events() {
  kubectl get events --field-selector "involvedObject.name=$1" -o json | jq -r '.items[] | "\(.reason): \(.message)"'
}

# claim_status NAME JQ_FILTER: applied to each entry of status.devices.
claim_status() { kubectl get resourceclaim "$1" -o json | jq -cr ".status.devices[]? | $2"; }

ready_condition() { claim_status "$1" '.conditions[] | select(.type == "Ready") | "\(.status) \(.reason): \(.message)"'; }

# waiting_reason POD
waiting_reason() { kubectl get pod "$1" -o jsonpath='{.status.containerStatuses[0].state.waiting}'; }

# diagnosis CHECK COMMAND...: the result, the finding and the fix of one check of `drawbridge doctor`.
diagnosis() { "${@:2}" -o json | jq -r --arg name "$1" '.checks[] | select(.name == $name) | "\(.result): \(.finding) => \(.fix)"'; }

remove_workloads() {
  kubectl delete pods --all --timeout=$((WAIT_SECONDS * ${DRAWBRIDGE_PATIENCE:-1}))s
  kubectl delete resourceclaims,resourceclaimtemplates,events --all --timeout=$((WAIT_SECONDS * ${DRAWBRIDGE_PATIENCE:-1}))s
}

# template: creates a ResourceClaimTemplate from the claim on standard input.
template() { create '.kind += "Template" | .spec = {spec: .spec}'; }

# owned_by Deployment|Job [TEMPLATE]: makes the pod on standard input one of those, with a claim from the template.
owned_by() {
  jq --arg kind "$1" --arg template "${2:-}" '.metadata.name as $name | .metadata.labels.app = $name |
    if $template == "" then . else .spec.resourceClaims = [{name: "c", resourceClaimTemplateName: $template}] |
      .spec.containers[0].resources.claims = [{name: "c"}] end |
    {kind: $kind, metadata: {name: $name}, spec: {template: {metadata: (.metadata | del(.name)), spec}}} |
    if $kind == "Job" then .apiVersion = "batch/v1" | .spec.template.spec.restartPolicy = "Never"
    else .apiVersion = "apps/v1" | .spec.selector.matchLabels.app = $name end'
}
