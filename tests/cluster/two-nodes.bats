#!/usr/bin/env bats
# Two users' nodes on one host. This file runs last, since node2 stays until its last test kills it.

# shellcheck source=tests/cluster/lab.bash
source "$BATS_TEST_DIRNAME/lab.bash"

# shellcheck source=tests/cluster/discovery.bash
source "$BATS_TEST_DIRNAME/discovery.bash"

setup_file() { lab add-node --no-address; }

setup() {
  eventually drawbridge_is_ready
  remember_host
}

undo() {
  DRAWBRIDGE_NODE=2 kill_handler '*' 2>/dev/null
  remove_discovery
}

@test "a node is tainted until its address comes, doctor says so, and then Drawbridge starts there by itself" {
  addresses() { diagnosis node-addresses host drawbridge doctor --kubeconfig "/run/lab/pki/$1.kubeconfig" --node-name "$1"; }
  ours() { kubectl -n drawbridge get pods --field-selector spec.nodeName=node2 "$@"; }
  eventually prints uninitialized kubectl get node node2 -o 'jsonpath={.spec.taints}'
  eventually prints 'host IP unknown' ours -o 'jsonpath={..state.waiting.message}'
  for user in admin node2; do prints '^failed: .*the address of node2 => .*make sync-external-ip' addresses "$user"; done
  prints '^ok: node1 has' addresses node1
  lab sync-external-ip 2
  eventually prints '2/2 +Running +0' ours
  prints '^ok: every node' addresses admin
  prints 'connected through NRI' kubectl -n drawbridge logs "$(ours -l app.kubernetes.io/name=drawbridge -o name)" -c helper
}

@test "a device that two nodes see is counted once, and stays when one loses it" {
  hosts() { of dev slices '[.[].spec | select(.devices) | .nodeSelector.nodeSelectorTerms[].matchExpressions[].values] | tojson'; }
  DRAWBRIDGE_NODE=2 eventually node test -S /var/lib/drawbridge-handlers/agent-registration.sock
  for number in 1 2; do DRAWBRIDGE_NODE=$number start_handler lan --shared; done
  configuration cameras lan '{discoveryDetails: {devices: [{id: "camera"}]}}'
  eventually prints '^\[\["node1","node2"\]\]$' hosts
  prints '^device-[0-9a-f]{10}$' of dev device_names
  eventually prints '"devices":1,.*"nodes":2' status_of discoveryconfiguration/cameras
  for number in 1 2; do
    cpu_claim "p$number" '{"deviceClassName": "cameras"}' | create
    pod "p$number" "p$number" | create ".spec.nodeSelector[\"kubernetes.io/hostname\"] = \"node$number\""
    [[ $number == 2 ]] || is_running p1
  done
  prints 'EXAMPLE_ID=camera' in_pod p1 env
  prints '"camera"' of dev metadata p1 resourceclaims/p1/cpus '.requests[0].devices[0].attributes'
  if is_since 1.36; then eventually prints '^Healthy$' kubectl get pod p1 -o 'jsonpath={..allocatedResourcesStatus..health}'; fi
  eventually prints 'cannot allocate all claims' events p2

  # The claim still counts when the device comes back under another configuration.
  name=$(of dev device_names)
  kubectl delete discoveryconfiguration cameras
  eventually is_silent of dev device_names
  configuration older lan '{discoveryDetails: {devices: [{id: "camera"}]}}'
  eventually prints "^$name$" of dev device_names
  configuration cameras lan '{discoveryDetails: {devices: [{id: "camera"}]}}'

  kill_handler lan
  eventually prints '^\[\["node2"\]\]$' hosts
  kubectl delete pod p1
  is_running p2
}

@test "pods on two users' nodes reach each other over children of one link, with addresses from one pool" {
  add_link share0 7
  with_pools 'subnet: 198.18.7.0/24, first: 198.18.7.10'
  kubectl apply -f examples/shared-link.yaml
  eventually prints '^Running Running$' kubectl get pods -o 'jsonpath={..phase}'
  read -r first second <<<"$(kubectl get pods -o 'jsonpath={.items[*].metadata.name}')"
  [[ $(host drawbridge leases -o json | jq -c '[.leases[].uid] | sort') == '[61000,61001]' ]]
  [[ $(for name in "$first" "$second"; do address_of "$name" fabric0; done | sort | xargs) == '198.18.7.10/24 198.18.7.11/24' ]]

  # With the overlay cut, nothing else could carry it.
  address=$(address_of "$second" fabric0)
  for number in 1 2; do DRAWBRIDGE_NODE=$number node ip link set cni0 down; done
  run in_pod "$first" ping -c 3 -W 5 "${address%/*}"
  for number in 1 2; do DRAWBRIDGE_NODE=$number node ip link set cni0 up; done
  [[ $status == 0 ]]
}

# jobs_of_both TEMPLATE: two Jobs on each node, all at once.
jobs_of_both() {
  local name
  for name in 1-a 2-a 1-b 2-b; do
    pod "job$name" | jq ".spec.nodeSelector[\"kubernetes.io/hostname\"] = \"node${name%-*}\"" | owned_by Job "$1"
  done | kubectl create -f - >/dev/null
}

four_are_running() { [[ $(kubectl get pods --field-selector status.phase=Running -o name | wc -l) == 4 ]]; }

# round_of_both TEMPLATE: prints the seconds from the first Job's creation to the last container's start, and the pods replaced.
round_of_both() {
  eventually prints '^8$' slices '[.[].spec.devices[]] | length' >&2 && jobs_of_both "$1" && eventually four_are_running || return
  [[ $(host drawbridge leases | grep -c ' lent ') == 4 ]] || return
  kubectl get jobs,pods,events -o json | jq -r '.items | "\(([.[].status.containerStatuses[]?.state.running.startedAt // empty | fromdate] | max) -
    ([.[] | select(.kind == "Job").metadata.creationTimestamp | fromdate] | min)) \([.[] | select(.reason == "PodReplaced")] | length)"'
  kubectl delete jobs --all --cascade=foreground >&2 && kubectl delete --raw /api/v1/namespaces/default/events >/dev/null
}

# Both nodes' claims from the template "same" take lab0 if they can.
prepare_rounds() {
  eventually lab sync-external-ip 2
  add_link lab2 2
  add_link lab3 3
  claim any origin=host | template
  claim same ifName=lab0 | jq '.spec.devices.requests[0] |= {name, firstAvailable: [.exactly + {name: "best"}, (.exactly + {name: "any"} | del(.selectors))]}' | template
  eventually prints '^8$' slices '[.[].spec.devices[]] | length'
}

# bats test_tags=soak
@test "two users who start jobs together on four links pick different ones; where they cannot, the loser is replaced" {
  prepare_rounds
  rounds=$((${DRAWBRIDGE_CYCLES:-40} / 50 + 1))
  for ((number = 0; number < rounds; number++)); do round_of_both any; done >"$BATS_TEST_TMPDIR/rounds"
  echo "# seconds, and pods replaced, in each round: $(paste -s -d, "$BATS_TEST_TMPDIR/rounds")" >&3
  refute grep -v ' 0$' "$BATS_TEST_TMPDIR/rounds"
  # With binding conditions, no pod would have to be replaced.
  if is_since 1.36; then
    reconfigure "overrides: [{nodes: ['*'], net: {bindingConditions: false}}]"
    eventually prints '^8$' slices '[.[].spec.devices[] | select(.bindingConditions | not)] | length'
  fi
  # With this kubelet stopped, its node reserves nothing before the scheduler has chosen for both.
  lab stop kubelet
  jobs_of_both same
  eventually prints 'lab0 +lent' host drawbridge leases
  lab start kubelet
  eventually four_are_running
  prints 'PodReplaced .*deleted the pod job1-.*(another user has the device|not on offer)' kubectl get events
}

@test "with binding conditions, a pod whose link is taken is never bound, and the scheduler chooses again" {
  with_gates --feature-gates=DRADeviceBindingConditions=true
  prepare_rounds
  restart_drawbridge
  eventually prints '^8$' slices '[.[].spec.devices[] | select(.bindingConditions == ["Reserved"])] | length'
  # Bare pods, which nothing could replace. Both are allocated lab0 while no agent can answer.
  agents=$(host pgrep --full '^drawbridge-agent --config' | xargs)
  host sh -c "kill -STOP $agents"
  for number in 1 2; do
    pod "p$number" c | create ".spec.nodeSelector[\"kubernetes.io/hostname\"] = \"node$number\" | .spec.resourceClaims = [{name: \"c\", resourceClaimTemplateName: \"same\"}]"
  done
  run eventually prints '^lab0 lab0$' kubectl get resourceclaims -o 'jsonpath={..results[0].device}'
  host sh -c "kill -CONT $agents"
  [[ $status == 0 ]]
  is_running p1 p2
  prints 'The scheduler will choose again' kubectl get events
  refute prints FailedPrepare kubectl get events
  remove_workloads
  with_gates
  rm "$BATS_TEST_TMPDIR/has-gates"
  restart_drawbridge
}

controllers() { kubectl -n drawbridge "$1" pods -l app.kubernetes.io/name=drawbridge-controller "${@:2}"; }

# controller_starts_on NODE: replaces the controller's pod, and says whether the new one is there.
controller_starts_on() { controllers delete && eventually prints "^$1$" controllers get -o 'jsonpath={..spec.nodeName}'; }

@test "a node is killed with the controller on it, as at a batch job's end, and its link, child, address and reservation are given back" {
  add_link share0 7
  with_pools 'subnet: 198.18.7.0/24, first: 198.18.7.10'
  for number in 1 2; do
    kubectl label node "node$number" node-role.kubernetes.io/control-plane=
    controller_starts_on "node$number"
    kubectl label node "node$number" node-role.kubernetes.io/control-plane-
  done
  has_rolled_out
  remember_host
  on_node2='.spec.nodeSelector["kubernetes.io/hostname"] = "node2"'
  claim link ifName=lab0 "$FAST0" | create
  claim child ifName=share0 | create
  pod p link child | create "$on_node2"
  is_running p
  # A name that the pod has already, so the link stays reserved.
  claim stuck ifName=lab1 '{"interface": {"name": "eth0"}}' | create
  pod stuck stuck | create "$on_node2"
  eventually prints AttachFailed events stuck
  prints 'lab0 +lent.*lab1 +reserved.*share0 +lent' host drawbridge leases
  # shellcheck disable=SC2016
  host sh -c 'kill -KILL "$(cat /run/lab/node2/pid)"'
  eventually prints 'No leases' host drawbridge leases
  prints 'far end of lab0' host busybox wget -q -T 5 -O - http://198.18.0.2/
  # Kubernetes takes 50 s to find the node lost, and the controller is due to leave 10 s later.
  eventually prints node1 controllers get -o 'jsonpath={..spec.nodeName}'
  kubectl delete node node2
  kubectl -n drawbridge delete pods --field-selector spec.nodeName=node2 --force --grace-period=0
  has_rolled_out
  prints address-198-18-7-10 address_leases
  kubectl delete pods --all --force --grace-period=0
  eventually is_silent address_leases
  # The node's own cable has gone with it.
  for state in "$BATS_TEST_TMPDIR/host" <(host_state); do grep -E 'lab[01]|share0' "$state" | md5sum; done | uniq | prints '^1$' wc -l
  remove_added_links
  rm "$BATS_TEST_TMPDIR/links"
  remember_host
}
