#!/usr/bin/env bats
# Kinds of link that the lab's kernel need not have, on a rootless node.
# shellcheck disable=SC2016  # The VM's shell expands these.

# shellcheck source=tests/vm/vm.bash
source "$BATS_TEST_DIRNAME/vm.bash"

setup_file() {
  guest sh -ec 'modprobe -a 8021q ipvlan vrf; modprobe bonding max_bonds=0; modprobe -a rdma_rxe ib_uverbs
    for name in trunk0 routed0 member0 lab0; do ip link add "$name" up type veth peer name "far-$name"; ip link set "far-$name" up; done'
  ensure_joined
}

teardown_file() {
  leave
  guest sh -c 'rdma link delete rxe9; for name in trunk0 routed0 member0 lab0 bond0; do ip link delete "$name"; done; true'
}

# in_pod_network COMMAND...: with the VM's own tools, in the only pod that has a grant.
in_pod_network() {
  guest_lab node sh -c 'exec nsenter -t "$(jq .sandbox.pid /var/lib/drawbridge/grants/*.json)" -n "$@"' sh "$@"
}

@test "VLAN and ipvlan children carry traffic, within the host's policy" {
  lend 'devices: [{name: trunk0}, {name: routed0}], children: {types: [vlan, ipvlan], vlanIds: [101-200]}'
  guest sh -ec 'ip link add far.101 link far-trunk0 up type vlan id 101; ip address add 198.18.70.2/24 dev far.101
    ip address add 198.18.71.2/24 dev far-routed0'
  eventually prints '^routed0-child1 routed0-child2 trunk0-vlan101 trunk0-vlan102$' device_names
  claim tagged ifName=trunk0 '{"interface": {"addresses": ["198.18.70.10/24"]}}' |
    create '.spec.devices.requests[0].exactly.selectors[0].cel.expression += " && device.attributes[\"net.drawbridge.dra\"].vlanId == 101"'
  claim routed ifName=routed0 '{"interface": {"addresses": ["198.18.71.10/24"]}}' | create
  pod p tagged routed | create
  is_running p
  in_pod p ping -c 1 -W 10 198.18.70.2
  in_pod p ping -c 1 -W 10 198.18.71.2
}

@test "an LACP bond is offered only as children, which bring its RDMA device" {
  guest sh -ec 'ip link add bond0 type bond mode 802.3ad; ip link set member0 down; ip link set member0 master bond0
    ip link set bond0 up; rdma link add rxe9 type rxe netdev bond0; udevadm settle; chmod 666 /dev/infiniband/*'
  lend 'devices: [{name: bond0}, {name: member0}], trusted: true' 'devices: [{name: bond0}], children: {types: [macvlan]}'
  eventually prints '^bond0-child1 bond0-child2 rxe9$' device_names
  claim c ifName=bond0 | create
  pod p c | create "$UNPRIVILEGED"
  is_running p
  [[ $(verbs_devices p) == rxe9 ]]
  prints 'macvlan mode bridge' in_pod_network ip -details link show bond0
}

@test "a link joins a VRF, with all its routes in DraNet's table for that name" {
  lend 'devices: [{name: lab0}], trusted: true'
  eventually is_published lab0
  claim c ifName=lab0 '{"interface": {"addresses": ["198.18.72.10/24", "2001:db8:72::10/64"], "vrf": {"name": "a"}},
    "routes": [{"destination": "0.0.0.0/0", "gateway": "198.18.72.1", "table": 5}]}' | create
  pod p c | create
  is_running p
  # FNV-1a of "a" is 3826002220.
  prints 'default via 198.18.72.1 dev lab0' in_pod_network ip route show table 1220
  prints 'master a .*2001:db8:72::10' in_pod_network ip address show lab0
  prints '^1.1$' in_pod p cat /proc/sys/net/ipv4/{tcp,udp}_l3mdev_accept
}

@test "a card's private flags are set, and come back with its rings" {
  settings() { guest sh -c 'ethtool --show-priv-flags labpf; ethtool --show-ring labpf'; }
  # shellcheck disable=SC2329  # teardown calls it.
  undo() { kubectl delete pods --all && guest sh -c 'ip link set labpf down; ip link set labpf name pf0 up'; }
  guest sh -c 'ip link set pf0 down; ip link set pf0 name labpf'
  before=$(settings)
  lend 'devices: [{driver: igb}], trusted: true'
  eventually is_published pci-0000-81-00-0
  claim c ifName=labpf '{"ethtool": {"privateFlags": {"legacy-rx": true}}}' | create
  pod p c | create
  is_running p
  prints 'legacy-rx *: on' in_pod_network ethtool --show-priv-flags labpf
  in_pod_network ethtool --set-ring labpf rx 512
  kubectl delete pod p
  [[ $(settings) == "$before" ]]
}

@test "a virtual function is lent with the policy's VLAN and spoof check, and never above its parent's MTU" {
  # shellcheck disable=SC2329  # teardown calls it.
  undo() { kubectl delete pods --all && guest sh -c 'echo 0 >/sys/class/net/pf0/device/sriov_numvfs'; }
  guest sh -ec 'echo 1 >/sys/class/net/pf0/device/sriov_numvfs; udevadm settle; ip link set pf0 vf 0 spoofchk off'
  lend 'devices: [{pciId: "8086:10CA"}], virtualFunctions: {vlan: 42, spoofCheck: true}'
  eventually is_published pci-0000-81-10-0
  claim big kernelDriver=igbvf '{"interface": {"mtu": 9000}}' | create
  pod big big | create
  eventually prints 'PrepareFailed: interface.mtu: at most 1500' events big
  kubectl delete pod big

  claim c kernelDriver=igbvf | create
  pod p c | create
  is_running p
  prints 'vf 0 .*vlan 42, spoof checking on' guest ip link show pf0
  kubectl delete pod p
  eventually prints 'vf 0 [^,]*, spoof checking off' guest ip link show pf0
}
