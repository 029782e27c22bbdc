#!/usr/bin/env bats
# Children of one link, and addresses from pools.
# shellcheck disable=SC2016  # The node's shell expands these.

# shellcheck source=tests/cluster/lab.bash
source "$BATS_TEST_DIRNAME/lab.bash"

# child_pod NAME [PARAMETERS_JSON]: a pod with a claim of the same name.
child_pod() {
  claim "$1" ifName=share0 "${2:-null}" | create
  pod "$1" "$1" | create
}

# bats test_tags=runtime
@test "the uplink is offered as 64 children, which have none of its addresses and end with their pods" {
  add_link share0 7
  host ip route add default via 198.18.7.2
  eventually is_published share0-child64
  [[ "$(attribute share0-child1 type) $(attribute share0-child1 ifName) $(attribute share0-child1 ipv4)" == 'macvlan share0 ' ]]
  child_pod one '{"interface": {"addresses": ["198.18.7.10/24"]}}'
  claim many ifName=share0 | create '.spec.devices.requests[0].exactly.count = 8'
  pod many many | create
  is_running one many
  prints 'far end of share0' in_pod one wget -q -T 5 -O - http://198.18.7.2/
  [[ $(address_of many share0) == '' ]]
  eventually prints '^8$' eval 'ready_condition many | grep -c "^True"'

  # Held open, the namespace would keep its child if nobody deleted it.
  node sh -c 'touch /run/held && mount --bind "$(jq -r .sandbox.namespacePath /var/lib/drawbridge/grants/*.json | head -n 1)" /run/held'
  kubectl delete pods --all
  refute prints macvlan node nsenter --net=/run/held ip -details link
  node umount /run/held
}

@test "a pool gives each claim its own addresses, keeps them, frees them, and says when it is empty" {
  add_link share0 7
  with_pools 'subnet: 198.18.7.0/24, first: 198.18.7.10, last: 198.18.7.11' "subnet: '2001:db8:7::/64'"
  for name in a b; do child_pod "$name" && is_running "$name"; done
  [[ $(address_of b share0) == '198.18.7.11/24 2001:db8:7::2/64' ]]
  in_pod a ping -c 1 -W 5 2001:db8:7::2
  child_pod c
  eventually prints '^False PrepareFailed: the address pool 198.18.7.10 to 198.18.7.11 is exhausted' ready_condition c
  kubectl delete pod c

  restart_drawbridge
  kill_service kubelet
  eventually drawbridge_is_ready
  child_pod fixed '{"interface": {"addresses": ["198.18.7.11/24"]}}'
  eventually prints '198.18.7.11/24 is in the pool' events fixed
  kubectl delete pod fixed
  prints '"198.18.7.11/24"' claim_status b .networkData.ips
  kubectl delete pod a
  pod c c | create
  is_running c
  [[ $(address_of c share0) == '198.18.7.10/24 2001:db8:7::1/64' ]]
  in_pod b ping -c 1 -W 5 198.18.7.10
  kubectl delete pods --all
  eventually is_silent address_leases
}

@test "a live pod's address is not given out again, whatever is deleted" {
  add_link share0 7
  with_pools 'subnet: 198.18.7.0/24, first: 198.18.7.100'
  child_pod a
  is_running a
  delete_node
  kubectl -n drawbridge delete leases -l drawbridge.dra/subnet
  child_pod b
  is_running b
  [[ "$(address_of a share0) $(address_of b share0)" == '198.18.7.100/24 198.18.7.101/24' ]]
  eventually prints 'address-198-18-7-100 .*address-198-18-7-101$' address_leases
  eventually prints "^$(kubectl get node node1 -o 'jsonpath={.metadata.uid}')$" slices '[.[].metadata.ownerReferences[].uid] | unique[]'
}

@test "of two pods that each need a whole pool, one runs, whether they have one claim or two" {
  add_link share0 7
  with_pools 'subnet: 198.18.7.0/24, first: 198.18.7.10, last: 198.18.7.11'
  for name in a b; do
    claim "$name" ifName=share0 | create '.spec.devices.requests[0].exactly.count = 2'
    for number in 1 2; do claim "$name$number" ifName=share0 | create; done
  done
  for pods in "$(pod a a && pod b b)" "$(pod a a1 a2 && pod b b1 b2)"; do
    create <<<"$pods"
    eventually prints '^(Running Pending|Pending Running)$' kubectl get pods -o 'jsonpath={..phase}'
    kubectl delete pods --all
    eventually is_silent address_leases
  done
}

@test "a pool skips the parent's address and one that answers; a claim that fixes either is told who has it" {
  add_link share0 7
  with_pools 'subnet: 198.18.7.0/24, last: 198.18.7.3' 'subnet: 198.18.8.1/32'
  for name in a b; do child_pod "$name" && is_running "$name"; done
  [[ "$(address_of a share0) $(address_of b share0)" == '198.18.7.3/24 198.18.8.1/32' ]]
  host ip address add 198.18.7.50/24 dev share0
  child_pod parent '{"interface": {"addresses": ["198.18.7.50/24"]}}'
  eventually prints "198.18.7.50 is already in use by the link's parent, share0" events parent

  claim fixed ifName=share0 '{"interface": {"addresses": ["198.18.7.60/24"]}}' | template
  pod twin | owned_by Deployment fixed | create '.spec.replicas = 2'
  twins() { kubectl get pods -l app=twin "$@"; }
  eventually prints '^(Running Pending|Pending Running)$' twins -o 'jsonpath={..phase}'
  winner=$(twins --field-selector status.phase=Running -o 'jsonpath={..metadata.name}')
  loser=$(twins --field-selector status.phase=Pending -o 'jsonpath={..metadata.name}')
  eventually prints "AttachFailed: .*the address 198.18.7.60 is already in use by $(in_pod "$winner" cat /sys/class/net/share0/address)" events "$loser"
}

@test "the records of addresses work with the real API server" {
  host "$ROOT/out/tests/cluster/address_book_test"
}

@test "with the gates of 1.36, one request gets two children, and a claim for all links passes over a tainted one" {
  add_link share0 7
  if ! is_since 1.36; then
    # With taints on, the scheduler of 1.34 does not start until it can list their rules.
    with_gates --feature-gates=DRAConsumableCapacity=true,DRADeviceTaints=true --runtime-config=resource.k8s.io/v1alpha3=true
  fi
  reconfigure "overrides: [{nodes: ['*'], net: {children: [{devices: [{name: share0}], type: macvlan, count: 2}]}}]"
  eventually prints '^lab0 lab1 share0-child1 share0-child2$' device_names
  claim two ifName=share0 | create '.spec.devices.requests[0].exactly.count = 2'
  pod two two | create
  is_running two

  tainted() { slices '[.[].spec.devices[] | select(.taints).name] | join(" ")'; }
  # shellcheck disable=SC2329  # teardown calls it.
  undo() { host ip -netns lab1-peer link set eth0 up; }
  host ip -netns lab1-peer link set eth0 down
  eventually prints '^lab1$' tainted
  claim all type=veth | create '.spec.devices.requests[0].exactly += {allocationMode: "All", tolerations: [{key: "other", operator: "Exists"}]}'
  pod all all | create
  is_running all
  prints '^lab0$' kubectl get resourceclaim all -o 'jsonpath={..results[*].device}'
  eventually prints '^lab1$' tainted

  # A pod that can never have its links does not keep the tainted one from a claim that wants it.
  claim none ifName=absent | create '.spec.devices.requests[0].exactly.allocationMode = "All"'
  pod none none | create
  eventually refute is_published lab1
  claim tolerant ifName=lab1 | create '.spec.devices.requests[0].exactly.tolerations = [{operator: "Exists"}]'
  pod tolerant tolerant | create
  eventually prints '^lab1$' kubectl get resourceclaim tolerant -o 'jsonpath={..results[*].device}'
}

@test "a lost carrier and a parent that vanishes reach the claim's status" {
  add_link share0 7
  child_pod a
  is_running a
  host ip -netns share0-peer link set eth0 down
  eventually prints '^False Unhealthy: the link share0 has no carrier' ready_condition a
  host ip -netns share0-peer link set eth0 up
  eventually prints '^True' ready_condition a
  host ip link delete share0
  eventually prints '^False DeviceLost: the link share0 has left the pod' ready_condition a
}

@test "adminAccess observes a link that another pod has, and changes nothing" {
  kubectl label namespace default resource.kubernetes.io/admin-access=true --overwrite
  claim c ifName=lab0 "$FAST0" | create
  pod p c | create
  is_running p
  claim watch ifName=lab0 '{"interface": {"mtu": 1300}}' | create '.spec.devices.requests[0].exactly.adminAccess = true'
  pod watcher watch | create
  is_running watcher
  refute prints 'lab0|fast0' in_pod watcher ip link
  kubectl delete pod watcher
  prints 'mtu 1480' in_pod p ip link show fast0
  reaches_peer p
}
