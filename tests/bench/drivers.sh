# shellcheck shell=bash
# Drawbridge and DraNet as bare processes, one at a time, on the same links of a rootless node.

# driver_bench WHAT [FLAG...]
driver_bench() { node driver_bench --kubeconfig /run/lab/pki/admin.kubeconfig --image-root /run/lab/image "$@"; }

dranet_bench() { driver_bench "$1" --dranet dranet || { node tail -n 20 /run/bench/dra.net.log >&2 && false; }; }

part_drivers() {
  local what root number
  lab up --no-build
  lab install --set controller.enabled=false,node.nodeSelector.absent=label
  eventually is_silent kubectl -n drawbridge get pods -o name
  # The helper waits until containerd has opened a CDI spec. It watches only a folder that was there at its start.
  lab kill containerd
  lab start containerd
  root=$(host_file "$LAB/image")
  fill_drawbridge_root "$root"
  mkdir "$root/libraries"
  find "$root/usr/lib" -name '*.so*' -exec ln -f -t "$root/libraries" {} +
  host install "out/tests/bench/driver_bench" "$LAB/bin"
  node mkdir -p /run/bench /var/lib/dranet
  if [[ -n ${DRANET:-} ]]; then host install "$DRANET" "$LAB/bin/dranet"; fi
  host ip netns add far
  for number in {0..15}; do echo "link add labh$number type veth peer name far$number netns far"; done | host ip -batch -
  printf 'link set far%d up\n' {0..15} | host ip -netns far -batch -
  # A virtual machine's speed drifts, so all that is compared takes turns.
  for _ in {1..5}; do
    for what in ${DRAWBRIDGE_BENCH_DRIVERS:-floor attach attach-lent attach-8 burst 64 128 1280}; do
      sample "drawbridge.$what" driver_bench "$what"
      if [[ $what == 64 ]]; then sample drawbridge.64-all-families driver_bench 64 --all-families; fi
      if [[ -n ${DRANET:-} && $what =~ ^(attach|attach-8|burst|64)$ ]]; then sample "dranet.$what" dranet_bench "$what"; fi
    done
  done
  lab down
}
