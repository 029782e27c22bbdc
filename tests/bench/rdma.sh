# shellcheck shell=bash
# Soft-RoCE in the VM, on its host and in an unprivileged pod of its rootless node.

# microseconds PREFIX_COMMAND...: the mean of 1,000 round trips.
microseconds() {
  "$@" timeout 300 sh -c 'ibv_rc_pingpong -g 1 -s 1 -n 1000 >/dev/null & until ibv_rc_pingpong -g 1 -s 1 -n 1000 127.0.0.1 2>/dev/null; do sleep 0.2; done; wait' |
    awk '/usec\/iter/ {print $(NF - 1)}'
}

rdma_round() { jq -n "{host_us: $(microseconds "$ROOT/tools/vm" run), pod_us: $(microseconds in_pod p)}"; }

part_rdma() {
  export DRAWBRIDGE_PATIENCE=4
  "$ROOT/tools/vm" up
  "$ROOT/tools/vm" run /payload/tools/vm.d/add-soft-roce 0
  "$ROOT/tools/vm" lab join
  eventually is_published rxe0-share1
  claim c rdmaDevice=rxe0 | create >/dev/null
  pod p c | create '.spec.containers[0] += {image: "localhost/rdma-example:1", securityContext: {runAsUser: 1000, capabilities: {drop: ["ALL"]}}}' >/dev/null
  is_running p
  for _ in {1..5}; do sample rdma rdma_round; done
  lab down
}
