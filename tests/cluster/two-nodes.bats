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
  kubectl delete jobs --all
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

@test "a node is killed, as at a batch job's end, and its link, its child and its reservation are all given back" {
  add_link share0 7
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
  kubectl delete node node2
  kubectl delete pods --all --force --grace-period=0
  # The node's own cable has gone with it.
  for state in "$BATS_TEST_TMPDIR/host" <(host_state); do grep -E 'lab[01]|share0' "$state" | md5sum; done | uniq | prints '^1$' wc -l
  remove_added_links
  rm "$BATS_TEST_TMPDIR/links"
  remember_host
}
