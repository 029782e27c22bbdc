#!/usr/bin/env bats
# A made-up NVIDIA GPU, with and without its vendor's CDI spec.

# shellcheck source=tests/cluster/lab.bash
source "$BATS_TEST_DIRNAME/lab.bash"
# shellcheck source=tests/cluster/made-up.bash
source "$BATS_TEST_DIRNAME/made-up.bash"

undo() {
  remove_workloads
  node rm -rf /etc/cdi/nvidia.yaml /run/nvidia
  remove_made_up_nodes
  restart_drawbridge
}

# doctor FLAG...: in the node, with the driver's entries in /proc.
doctor() { node unshare --mount sh -c 'mount --bind /run/nvidia/proc /proc/driver && exec drawbridge doctor "$@"' sh "$@"; }

@test "an NVIDIA GPU with no CDI entry gives an event and fails doctor; with one, its pod has the libraries" {
  add_made_up_nodes nvidia0 nvidiactl nvidia-uvm
  restart_drawbridge
  helper=$(pid_of helper)
  node mount --namespace "$helper" -t tmpfs tmpfs /proc/driver
  for driver in /run/nvidia/proc "/proc/$helper/root/proc/driver"; do
    node mkdir -p "$driver/nvidia/gpus/0000:99:00.0"
    printf 'GPU UUID: GPU-a\nDevice Minor: 0\n' | node tee "$driver/nvidia/gpus/0000:99:00.0/information"
  done
  node touch /dev/nvidia-changed
  of gpu eventually is_published pci-0000-99-00-0
  cpu_claim gpu '{"deviceClassName": "gpu.drawbridge.dra"}' | create
  pod bare gpu | create
  is_running bare
  eventually prints 'NoGpuLibraries: .*pci-0000-99-00-0.*nvidia-ctk cdi generate' events bare
  run -1 doctor
  [[ $output =~ failed\ +gpu-libraries\ +no\ CDI\ spec\ has\ an\ entry\ for\ /dev/nvidia0 ]]
  host sh -c "echo 'gpu: {enabled: false}' >/run/lab/no-gpus.yaml"
  prints '^skipped' diagnosis gpu-libraries doctor --config /run/lab/no-gpus.yaml
  kubectl delete pod bare

  node sh -c 'echo the library >/run/nvidia/libcuda.so.1; cat >/etc/cdi/new && mv /etc/cdi/new /etc/cdi/nvidia.yaml' <<END
cdiVersion: 0.5.0
kind: nvidia.com/gpu
devices: [{name: GPU-a, containerEdits: {deviceNodes: [{path: /dev/nvidia0}]}}]
containerEdits: {mounts: [{hostPath: /run/nvidia/libcuda.so.1, containerPath: /lib/libcuda.so.1, options: [ro, bind]}]}
END
  pod served gpu | create
  is_running served
  prints '^the library$' in_pod served cat /lib/libcuda.so.1
  eventually prints '^True Attached' ready_condition gpu
  refute prints NoGpuLibraries events served
  prints '^0000:99:00.0$' of gpu metadata served resourceclaims/gpu/cpus '.requests[0].devices[0].attributes["resource.kubernetes.io/pciBusID"].string'
  prints '^ok: pods get them from nvidia.com/gpu=GPU-a' diagnosis gpu-libraries doctor
  node rm /run/nvidia/libcuda.so.1
  prints '^failed: /etc/cdi/nvidia.yaml is out of date: it names "/run/nvidia/libcuda.so.1"' diagnosis gpu-libraries doctor
}
