#!/usr/bin/env bats
# CPUs, GPUs and a NIC on a rootless node with two NUMA nodes. Only the second
# has the NIC. The tests build on one another's state.

# shellcheck source=tests/vm/vm.bash
source "$BATS_TEST_DIRNAME/vm.bash"

NEAR_GPU=pci-0000-82-00-0

setup_file() {
  guest sh -ec 'modprobe virtio_gpu; ip link set enp129s0 up; echo 1 >/sys/class/net/enp129s0/device/sriov_numvfs; udevadm settle
    ip link set enp129s0v0 name labvf'
  ensure_joined
  eventually is_published pci-0000-81-10-0
}

teardown_file() { guest sh -c 'echo 0 >/sys/class/net/enp129s0/device/sriov_numvfs'; }

# aligned JQ_FILTER: the example, with its claim's devices changed.
aligned() {
  kubectl create --dry-run=client -o json -f examples/aligned.yaml |
    create "if .kind == \"Pod\" then . else .spec.spec.devices |= ($1) end"
}

# What the pod can see for itself: its CPUs, its memory, and where its GPU and its NIC are.
placement() {
  # shellcheck disable=SC2016
  in_pod aligned sh -c 'sed -n "s/^\(Cpus\|Mems\)_allowed_list:.//p" /proc/1/status
    for device in /sys/class/net/fast0 "/sys/class/drm/$(cd /dev/dri && echo renderD*)"; do
      readlink -f "$device" | cut -d/ -f4; cat "$(readlink -f "$device" | cut -d/ -f1-6)/numa_node"
    done' | xargs
}

@test "a GPU is offered once its user may open it, and a pod gets it alone" {
  is_silent of gpu device_names
  prints "$NEAR_GPU .*no permission to open /dev/dri/renderD" guest_lab node drawbridge devices
  guest sh -c 'chmod 666 /dev/dri/renderD*'
  eventually prints "^pci-0000-41-00-0 $NEAR_GPU$" of gpu device_names
  [[ $(of gpu attribute "$NEAR_GPU" resource.kubernetes.io/numaNode) == 1 ]]

  # A vendor's spec, which has a device for each GPU.
  # shellcheck disable=SC2016
  guest_lab node sh -c 'for path in /dev/dri/renderD*; do echo "{\"name\": \"${path##*/}\", \"containerEdits\":
      {\"env\": [\"FROM_VENDOR=${path##*/}\"], \"deviceNodes\": [{\"path\": \"$path\"}]}}"; done |
    jq -s "{cdiVersion: \"0.5.0\", kind: \"intel.com/gpu\", devices: .}" >/etc/cdi/new && mv /etc/cdi/new /etc/cdi/vendor.json'
  kubectl apply -f examples/gpu.yaml
  pod bystander | create
  is_running gpu-user bystander
  # shellcheck disable=SC2016
  in_pod gpu-user sh -ec '[ "$(ls /dev/dri)" = "$FROM_VENDOR" ]; : <>"/dev/dri/$FROM_VENDOR"'
  refute in_pod bystander ls /dev/dri
}

@test "one claim gets CPUs, a GPU and a NIC of one NUMA node, by either attribute" {
  prints "NUMA node 1.*CPUs 2-3: 1 core.*pci0000:80.*NIC pci-0000-81-10-0.*GPU $NEAR_GPU" guest_lab node drawbridge topology
  pod bystander | create
  for name in resource.kubernetes.io/numaNode dra.net/numaNode; do
    aligned ".constraints[0].matchAttribute = \"$name\""
    is_running aligned bystander
    [[ $(placement) == '2-3 1 pci0000:80 1 pci0000:80 1' && $(cpus_of bystander) == 0-1 ]]
    kubectl delete -f examples/aligned.yaml
  done
  eventually prints '^0-3$' cpus_of bystander
}

@test "a GPU and a NIC share a PCIe root, and an impossible claim stays Pending" {
  aligned '.constraints = [{requests: ["gpu", "nic"], matchAttribute: "resource.kubernetes.io/pcieRoot"}]'
  is_running aligned
  prints ' pci0000:80 1 pci0000:80 1$' placement
  kubectl delete -f examples/aligned.yaml

  aligned '.requests[1].exactly.count = 2'
  eventually prints 'FailedScheduling: .*cannot allocate all claims' events aligned
  [[ $(kubectl get pod aligned -o 'jsonpath={.status.phase}/{.spec.nodeName}') == Pending/ ]]
}

# bats test_tags=since:1-36
@test "with list attributes, a NUMA list matches a CPU's number, and CPUs match a NIC's PCIe root" {
  # restart_with [FLAG]
  restart_with() {
    for service in apiserver scheduler; do lab kill "$service" && lab start "$service" "$@"; done
    eventually kubectl get --raw /readyz
  }
  # shellcheck disable=SC2329  # teardown calls it.
  undo() { remove_workloads && lab install --wait && restart_with; }
  restart_with --feature-gates=DRAListTypeAttributes=true
  lab install --set config.topology.numaList=true,config.cpu.pcieRoots=true --wait
  eventually prints '^\[ *1 *\]$' eval 'attribute pci-0000-81-10-0 resource.kubernetes.io/numaNode | xargs'
  for name in numaNode pcieRoot; do
    aligned ".constraints[0].matchAttribute = \"resource.kubernetes.io/$name\""
    is_running aligned
    [[ $(placement) == '2-3 1 pci0000:80 1 pci0000:80 1' ]]
    kubectl delete -f examples/aligned.yaml
  done
}
