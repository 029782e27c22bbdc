#!/usr/bin/env bats
# From the last release to this version, under running pods of each family. A user and their
# administrator upgrade separately, so each version's node also meets the other's host helper.
# The tests build on one another's state.

# shellcheck source=tests/cluster/lab.bash
source "$BATS_TEST_DIRNAME/../cluster/lab.bash"
# shellcheck source=tests/cluster/discovery.bash
source "$BATS_TEST_DIRNAME/../cluster/discovery.bash"
# shellcheck source=tests/cluster/made-up.bash
source "$BATS_TEST_DIRNAME/../cluster/made-up.bash"

RELEASE=$DRAWBRIDGE_CACHE/release
PODS=(link child cpu gpu dev)
POOL=(--set-json 'config.net.addressPools=[{"devices": [{"name": "share*"}], "subnet": "198.18.2.0/24", "first": "198.18.2.100"}]')

setup() { :; }
teardown() { [[ -n ${BATS_TEST_COMPLETED:-} ]] || kubectl get events --all-namespaces; }

version_of() { "$1/out/bin/drawbridge" --version | cut -d' ' -f2; }

# use_host_helper CHECKOUT: the release gets the lab's policy as it was written for it.
use_host_helper() {
  lab stop host-helper
  if [[ $1 == "$RELEASE" ]]; then
    # Its unit has no descriptor store.
    # shellcheck disable=SC2016
    host sh -ec 'cd /run/lab; kill "$(cat store.pid)"; cp -n policy.yaml policy.new
      sed "/addressed:/d; /children:/{n;d}" policy.new >policy.yaml'
  fi
  host install "$1/out/bin/drawbridge-host-helper" /run/lab/bin
  lab start host-helper
  # shellcheck disable=SC2016
  prints " $(version_of "$1")$" host sh -c '"/proc/$(cat /run/lab/host-helper.pid)/exe" --version'
}

# The changelog's step.
widen_policy() { host cp /run/lab/policy.new /run/lab/policy.yaml && lab reload host-helper; }

# use_chart CHECKOUT [HELM_OPTION...]
use_chart() {
  kubectl apply -f deploy/helm/namespace.yaml
  host sh -c 'cd /run/lab/state && grep -v addressed: values.yaml >released-values.yaml'
  lab helm upgrade --install drawbridge "$1/deploy/helm/drawbridge" --namespace drawbridge --values /run/lab/state/released-values.yaml \
    "${POOL[@]}" "${@:2}"
}

node_runs() { has_rolled_out && prints " $(version_of "$1")$" kubectl -n drawbridge exec daemonset/drawbridge -c agent -- drawbridge-agent --version; }

# start_pod NAME SCRIPT [JQ_FILTER]: it has the claim of its name, and ends for good at the script's first failure.
start_pod() {
  pod "$1" "$1" | jq --arg script "trap exit TERM; while $2; do sleep 0.2; done" '.spec.restartPolicy = "Never" |
    .spec.containers[0].command[2] = $script' | create "${3:-.}"
}

# What must not change under the pods.
holdings() {
  kubectl get pods "${PODS[@]}" -o 'jsonpath={range .items[*]}{.metadata.uid} {.status.phase}{"\n"}{end}'
  host drawbridge leases -o json | jq -c '[.leases[].id] | sort'
  address_of child fabric0
  cpus_of cpu
  for name in "${PODS[@]}"; do ready_condition "$name"; done
  for family in net cpu gpu dev; do echo "offers $(of "$family" device_names)"; done
}

nothing_was_lost() { diff "$BATS_FILE_TMPDIR/holdings" <(holdings); }

pods_lost_nothing() { diff --ignore-matching-lines ^offers "$BATS_FILE_TMPDIR/holdings" <(holdings); }

# This version's host helper starts with the release's policy, lends less, and says so.
upgrade_host_helper() {
  use_host_helper "$ROOT"
  eventually prints 'rules.0. lends lab1 only with .addressed: true' lab user drawbridge devices
  eventually prints '^lab0$' device_names
  pods_lost_nothing
  widen_policy
  eventually nothing_was_lost
}

# A whole link and a child are lent to a new pod, and come back.
serves_a_new_pod() {
  claim whole ifName=lab1 '{"interface": {"addresses": ["198.18.1.10/24"]}}' | create
  claim second ifName=share0 '{"interface": {"name": "fabric0"}}' | create
  pod new whole second | create
  is_running new
  reaches_peer new 1
  [[ $(address_of new fabric0) == 198.18.2.101/24 ]]
  kubectl delete pod/new resourceclaim/{whole,second}
  eventually prints 198.18.1.1/24 host ip address show lab1
  eventually nothing_was_lost
}

@test "the release gives pods devices of each family" {
  [[ $(version_of "$RELEASE") != $(version_of "$ROOT") ]]
  # It passes its probes only where the node's address is in the node.
  kubectl patch node node1 --subresource=status --type=merge -p '{"status": {"addresses": [{"type": "InternalIP", "address": "192.0.2.11"}]}}'
  BATS_TEST_TMPDIR=$BATS_FILE_TMPDIR remember_host
  use_host_helper "$RELEASE"
  use_chart "$RELEASE"
  add_made_up_devices
  node_runs "$RELEASE"
  configuration fuse paths '{discoveryDetails: {paths: ["/dev/fuse"]}}'
  eventually kubectl get deviceclass fuse
  claim link ifName=lab0 "$FAST0" | create
  claim child ifName=share0 '{"interface": {"name": "fabric0"}}' | create
  cpu_claim cpu | create
  cpu_claim gpu '{"deviceClassName": "gpu.drawbridge.dra"}' | create
  cpu_claim dev '{"deviceClassName": "fuse"}' | create
  start_pod link 'wget -q -T 20 -O /dev/null http://198.18.0.2/'
  start_pod child 'wget -q -T 20 -O /dev/null http://198.18.2.2/'
  # shellcheck disable=SC2016
  start_pod cpu 'grep -q "^Cpus_allowed_list:.$DRAWBRIDGE_CPUS$" /proc/self/status' '.spec.containers[0].resources.requests.cpu = 1'
  start_pod gpu 'true </dev/dri/renderD128'
  start_pod dev 'true </dev/fuse'
  is_running "${PODS[@]}"
  for name in "${PODS[@]}"; do eventually prints '^True' ready_condition "$name"; done
  holdings >"$BATS_FILE_TMPDIR/holdings"
  [[ $(grep -c Running "$BATS_FILE_TMPDIR/holdings") == 5 ]]
}

@test "the release's node works with this version's host helper" {
  upgrade_host_helper
  serves_a_new_pod
}

@test "the node is upgraded under its pods, and works with the release's host helper" {
  use_host_helper "$RELEASE"
  use_chart "$ROOT"
  node_runs "$ROOT"
  eventually nothing_was_lost
  serves_a_new_pod
}

@test "with both upgraded, what the release gave out all comes back" {
  upgrade_host_helper
  serves_a_new_pod
  remove_workloads
  eventually nothing_is_left
  is_silent kubectl -n drawbridge get leases -l drawbridge.dra/subnet -o name
  BATS_TEST_TMPDIR=$BATS_FILE_TMPDIR eventually host_is_unchanged
}

@test "with Usernetes' addresses the release never becomes ready, and an upgrade mends that" {
  lab sync-external-ip 1
  use_chart "$RELEASE"
  eventually prints 'Startup probe failed: .*192.0.2.1:9478' kubectl -n drawbridge get events
  use_chart "$ROOT" --reuse-values
  node_runs "$ROOT"
}

@test "a child that the release gave out as a share of its link is not offered again until its pod ends" {
  kubectl patch node node1 --subresource=status --type=merge -p '{"status": {"addresses": [{"type": "InternalIP", "address": "192.0.2.11"}]}}'
  with_gates --feature-gates=DRAConsumableCapacity=true
  two=(--set-json 'config.net.children=[{"devices": [{"name": "share0"}], "type": "macvlan", "count": 2}]')
  use_chart "$RELEASE" "${two[@]}"
  node_runs "$RELEASE"
  eventually is_published share0
  claim child ifName=share0 '{"interface": {"name": "fabric0"}}' | create
  start_pod child 'wget -q -T 20 -O /dev/null http://198.18.2.2/'
  is_running child
  use_chart "$ROOT" "${two[@]}"
  node_runs "$ROOT"
  eventually prints '^lab0 lab1 share0-child2$' device_names
  is_running child
  kubectl delete pod child
  eventually prints '^lab0 lab1 share0-child1 share0-child2$' device_names
}
