# shellcheck shell=bash
# What the tests in the VM share.

# shellcheck source=tests/lib/kubernetes.bash
source "$BATS_TEST_DIRNAME/../lib/kubernetes.bash"

lab() { "$ROOT/tools/lab" "$@"; }
kubectl() { lab kubectl "$@"; }
# In the VM's own network namespace, which is its node's host.
guest() { "$ROOT/tools/vm" run "$@"; }
guest_lab() { "$ROOT/tools/vm" lab "$@"; }

add_soft_roce() { guest /payload/tools/vm.d/add-soft-roce "$@"; }

# Files that need no special node share one, since each start is slow.
ensure_joined() { guest_lab node true 2>/dev/null || guest_lab join; }

# lend RULES_YAML: replaces the host's policy, for the rootless node's user.
lend() {
  guest_lab host sh -c "echo 'rules: [$(printf '{users: [61001], %s},' "$@")]' >/run/lab/policy.yaml"
  guest_lab reload host-helper
}

# in_pod_network COMMAND...: with the VM's own tools, in the only pod that has a grant.
in_pod_network() {
  # shellcheck disable=SC2016
  guest_lab node sh -c 'exec nsenter -t "$(jq .sandbox.pid /var/lib/drawbridge/grants/*.json)" -n "$@"' sh "$@"
}

# Removes the node, and all that the cluster remembers of it.
leave() {
  guest_lab down
  kubectl delete nodes --all
  kubectl delete pods --all --all-namespaces --force --grace-period=0
  kubectl delete resourceslices,resourceclaims --all
}

# Changes a pod of `pod` to run the RDMA tools with no privilege.
# shellcheck disable=SC2034  # The tests use it.
UNPRIVILEGED='.spec.containers[] |= (.image = "localhost/rdma-example:1" | .securityContext =
  {runAsUser: 1000, allowPrivilegeEscalation: false, capabilities: {drop: ["ALL"]}, seccompProfile: {type: "RuntimeDefault"}})'

# verbs_devices POD [KUBECTL_OPTION...]: the devices that libibverbs lists there.
verbs_devices() { kubectl exec "$@" -- ibv_devices | awk 'NR > 2 {print $1}' | sort | xargs; }

# pingpong SERVER_POD CLIENT_POD
pingpong() {
  in_pod "$1" timeout 300 ibv_rc_pingpong -g 1 -n 50 >"$BATS_TEST_TMPDIR/server" 2>&1 3>&- &
  local server=$!
  eventually prints 18515 in_pod "$1" netstat -lt
  prints '50 iters in' in_pod "$2" timeout 120 ibv_rc_pingpong -g 1 -n 50 "$(kubectl get pod "$1" -o 'jsonpath={.status.podIP}')"
  wait "$server"
}

teardown() {
  if [[ -z ${BATS_TEST_COMPLETED:-} ]]; then
    kubectl get events | grep -v Normal | grep -v MissingClusterDNS | cut -c1-500 || true
    kubectl -n drawbridge logs daemonset/drawbridge -c helper --tail=15 || true
    guest_lab logs host-helper | tail -n 15 || true
  fi
  if declare -F undo >/dev/null; then undo || true; fi
  kubectl delete jobs --all
  remove_workloads
}
