#!/usr/bin/env bats
# The VM is reset, with no shutdown, while a pod holds a device of each family.

# shellcheck source=tests/vm/vm.bash
source "$BATS_TEST_DIRNAME/../vm/vm.bash"
# shellcheck source=tests/cluster/discovery.bash
source "$BATS_TEST_DIRNAME/../cluster/discovery.bash"

# What the machine does at each boot. The node and the host helper keep their state on its disk.
start_host() {
  # Its GUID comes from this address, and a card keeps its GUID.
  add_soft_roce 0 02:00:00:00:60:01
  guest sh -ec 'modprobe virtio_gpu; ip link set enp129s0 up; echo 1 >/sys/class/net/enp129s0/device/sriov_numvfs; udevadm settle
    chmod 666 /dev/dri/renderD*; ip link set enp129s0v0 name labvf mtu 1400 up; ip address add 198.18.51.1/24 dev labvf'
  DRAWBRIDGE_STORAGE=/srv guest_lab join
}

has_its_devices() {
  # shellcheck disable=SC2016
  in_pod p sh -ec 'ping -c 1 -W 5 198.18.50.2; ls /dev/dri/renderD* /dev/infiniband/uverbs0 /dev/fuse
    [ "$(sed -n "s/^Cpus_allowed_list:.//p" /proc/1/status)" = "$DRAWBRIDGE_CPUS" ]'
}

@test "after a reset, the pod comes back with its devices, and ends with nothing left" {
  guest sh -c 'modprobe fuse'
  start_host
  configuration fuse paths '{discoveryDetails: {paths: ["/dev/fuse"]}}'
  kubectl get deviceclass gpu.drawbridge.dra -o json | sed 's/gpu\.drawbridge/dev.drawbridge/g' | create '.metadata = {name: "dev.drawbridge.dra"}'
  claim vf ifName=labvf '{"interface": {"name": "fast0", "addresses": ["198.18.50.10/24"], "hardwareAddr": "02:00:00:00:50:10"}}' | create
  claim verbs rdmaDevice=rxe0 | create
  for family in cpu gpu dev; do cpu_claim "$family" "{\"deviceClassName\": \"$family.drawbridge.dra\"}" | create; done
  # It leaves a mark if it ever starts without one of them.
  pod p vf verbs cpu gpu dev | create '.spec.containers[0] |= (.resources.requests.cpu = 1 |
    .command[2] |= "ls /sys/class/net/fast0 /dev/dri/renderD* /dev/infiniband/uverbs0 /dev/fuse || exit 42; " + .)'
  is_running p
  eventually has_its_devices

  # For the sake of containerd's images and the kubelet's files.
  guest sync
  "$ROOT/tools/vm" reboot
  guest sh -c 'modprobe fuse; ls /srv/node/drawbridge/grants/*.json /srv/host-helper/leases/*.json'
  start_host
  eventually has_its_devices
  prints '^1 ' kubectl get pod p -o 'jsonpath={..restartCount} '
  refute prints '"exitCode": 42' kubectl get pod p -o json

  kubectl delete pod p
  eventually prints 'mtu 1400 .*inet 198.18.51.1/24' guest ip address show labvf up
  eventually is_silent guest find /srv/node/drawbridge /srv/host-helper -type f ! -name cpus-pinned.json ! -path "*/history/*"
  is_silent guest_lab node find /run/cdi -type f
}
