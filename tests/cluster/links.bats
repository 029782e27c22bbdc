#!/usr/bin/env bats
# Pods get links, and the host gets them back.

# shellcheck source=tests/cluster/lab.bash
source "$BATS_TEST_DIRNAME/lab.bash"

undo() {
  host ip link delete eth0 2>/dev/null || true
  node ip link delete lab0 2>/dev/null || true
  kubectl delete deviceclass --ignore-not-found host-link jumbo
}

demo_cycle() {
  kubectl apply -f examples/link
  is_running link-user
  prints 'inet 198.18.0.10/24' in_pod link-user ip address show fast0
  reaches_peer link-user
  refute host ip link show lab0
  kubectl delete pod link-user
  eventually host_is_unchanged
}

@test "the demo's path, 20 times over, leaves the host as it was and leaks no descriptor" {
  descriptors() { node sh -c "ls /proc/$(pid_of helper)/fd | wc -l"; }
  has_at_most() { (($(descriptors) <= $1)); }
  demo_cycle
  first=$(descriptors)
  for _ in $(seq 19); do demo_cycle; done
  eventually has_at_most "$first"
}

# bats test_tags=runtime
@test "two links go into one pod, each with its settings, and stay published" {
  kubectl apply -f examples/two-links.yaml
  is_running two-links
  prints 'mtu 1400.*02:00:00:00:00:10.*2001:db8::10/64' in_pod two-links ip address show data0
  prints '198.19.0.0/16 via 198.18.1.2 dev storage0' in_pod two-links ip route
  # shellcheck disable=SC2016
  prints '^data0,storage0$' in_pod two-links sh -c 'echo "$DRAWBRIDGE_LINKS"'
  reaches_peer two-links 0
  reaches_peer two-links 1
  [[ $(device_names) == 'lab0 lab1' ]]
  eventually prints '^True Attached.*True Attached' ready_condition two-links
  [[ $(claim_status two-links 'select(.device == "lab0").networkData') == \
    '{"hardwareAddress":"02:00:00:00:00:10","interfaceName":"data0","ips":["198.18.0.10/24","2001:db8::10/64"]}' ]]
}

@test "a host link named eth0 is numbered in the pod, and gets its name back" {
  host sh -c 'cp /run/lab/policy.yaml /run/lab/policy.old && sed -i "s/{name: \"lab\*\"}/&, {name: eth0}/" /run/lab/policy.yaml'
  lab reload host-helper
  host ip link add eth0 type veth peer name far0
  eventually is_published eth0
  mac=$(attribute eth0 mac)
  claim c ifName=eth0 | create
  pod p c | create
  is_running p
  prints "$mac" in_pod p ip link show net1
  prints 'inet 198.51.100' in_pod p ip address show eth0
  kubectl delete pod p
  prints "$mac" host ip link show eth0
  host mv /run/lab/policy.old /run/lab/policy.yaml
  lab reload host-helper
}

@test "of two pods that want one link, the second gets it when the first ends" {
  claim first ifName=lab0 "$FAST0" | create
  claim second ifName=lab0 "$FAST0" | create
  pod first first | create
  is_running first
  pod second second | create
  eventually prints 'FailedScheduling.*cannot allocate' events second
  kubectl delete pod first
  is_running second
  reaches_peer second
}

# bats test_tags=runtime
@test "a pod gets its link though no container names the claim" {
  claim c ifName=lab0 "$FAST0" | create
  pod p c | create 'del(.spec.containers[0].resources)'
  is_running p
  reaches_peer p
}

# bats test_tags=runtime
@test "a pod whose sandbox is made anew gets its link again" {
  claim c ifName=lab0 "$FAST0" | create
  pod p c | create
  is_running p
  node kill -KILL "$(node sh -c 'cat /var/lib/drawbridge/grants/*.json' | jq .sandbox.pid)"
  eventually prints '^1$' kubectl get pod p -o 'jsonpath={.status.containerStatuses[0].restartCount}'
  prints SandboxChanged events p
  eventually reaches_peer p
}

# bats test_tags=runtime
@test "a link of the node's own works too, beside a host link of the same name" {
  node ip link add lab0 up type veth peer name veth-far
  node ip address add 198.18.5.1/24 dev lab0
  node ip address add 198.18.5.2/24 dev veth-far
  node sysctl -q net.ipv4.conf.lab0.arp_announce=2
  node ip link set veth-far up
  eventually prints '^lab0 lab0-[0-9a-f]{8} lab1$' device_names
  [[ $(attribute lab0 origin) == host ]]
  claim c origin=node '{"interface": {"addresses": ["198.18.5.10/24"]}}' | create
  pod p c | create
  is_running p
  prints 198.18.5.10 in_pod p ip address show lab0
  in_pod p ping -c 1 -W 5 198.18.5.2
  prints 'No leases' host drawbridge leases
  kubectl delete pod p
  prints 'inet 198.18.5.1/24' node ip address show lab0
  prints '= 2' node sysctl net.ipv4.conf.lab0.arp_announce
}

@test "a claim's settings win over its class's, field by field" {
  kubectl get deviceclass "$DRIVER" -o json | create '.metadata = {name: "jumbo"} | .spec.config = [{opaque:
    {driver: "net.drawbridge.dra", parameters: {interface: {name: "class0", mtu: 9000}}}}]'
  claim c ifName=lab0 "$FAST0" | create '.spec.devices.requests[0].exactly.deviceClassName = "jumbo"'
  pod p c | create
  is_running p
  prints 'mtu 9000' in_pod p ip link show fast0
}

# bats test_tags=runtime
@test "a container reads its request's metadata, which follows the link, and cannot change it" {
  claim t ifName=lab0 "$FAST0" | jq '.spec.devices.requests |= [{name: "fast", firstAvailable: [.[0].exactly + {name: "best"}]},
    {name: "other", exactly: (.[0].exactly | del(.selectors))}] | .spec.devices.config[0].requests = ["fast"]' | template
  pod p entry | create '.spec.resourceClaims = [{name: "entry", resourceClaimTemplateName: "t"}] | .spec.containers[0] |=
    (.resources.claims[0].request = "fast" | .securityContext = {capabilities: {add: ["NET_ADMIN"]}, readOnlyRootFilesystem: true})'
  is_running p
  folder=/var/run/kubernetes.io/dra-device-attributes/resourceclaimtemplates/entry
  prints "^-rw-r--r-- $folder/fast/$DRIVER-metadata.json$" in_pod p sh -c "stat -c '%A %n' $folder/*/*"
  refute in_pod p sh -c "echo >$folder/fast/$DRIVER-metadata.json"
  says() { prints "$1" metadata p resourceclaimtemplates/entry/fast "[$2] | join(\" \")"; }
  says "^$(kubectl get resourceclaims -o 'jsonpath={.items[0].metadata.uid}') entry fast/best$" '.metadata.uid, .podClaimName, .requests[].name'
  says "^$DRIVER node1 lab0 1480 fast0 198.18.0.10/24 $(in_pod p cat /sys/class/net/fast0/address)$" \
    '.requests[0].devices[] | .driver, .pool, .name, .attributes["net.drawbridge.dra/mtu"].int, (.networkData | .interfaceName, .ips[0], .hardwareAddress)'
  before=$(metadata p resourceclaimtemplates/entry/fast .metadata.generation)
  in_pod p ip link set fast0 address 02:00:00:00:00:07
  eventually says '^true 02:00:00:00:00:07$' ".metadata.generation > $before, .requests[0].devices[0].networkData.hardwareAddress"
}

@test "a container whose /var/run is a read-only volume starts only without metadata files" {
  claim c ifName=lab0 | create
  read_only='.spec.automountServiceAccountToken = false | .spec.volumes = [{name: "run", emptyDir: {}}] |
    .spec.containers[0].volumeMounts = [{name: "run", mountPath: "/var/run", readOnly: true}]'
  pod p c | create "$read_only"
  eventually prints 'error mounting "/run/cdi/drawbridge-metadata/' events p
  kubectl delete pod p
  reconfigure 'omitMetadataFiles: true'
  pod p c | create "$read_only"
  is_running p
  is_silent in_pod p ls /var/run/
}

@test "the kubelet's calls can be repeated, and it may ask for health in either version" {
  claim c ifName=lab0 "$FAST0" | create
  pod p c | create
  is_running p
  host install "$ROOT/out/tests/cluster/dra_service_test" /run/lab/bin/
  node env CLAIM_NAME=c "CLAIM_UID=$(kubectl get resourceclaim c -o 'jsonpath={.metadata.uid}')" \
    "DRA_SOCKET=/var/lib/kubelet/plugins/drawbridge/$DRIVER.sock" dra_service_test
  reaches_peer p
}
