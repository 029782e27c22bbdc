#!/usr/bin/env bats
# The programs and scripts, as a newcomer meets them.

# shellcheck source=tests/lib/kubernetes.bash
source "$BATS_TEST_DIRNAME/../lib/kubernetes.bash"
PROGRAMS=(drawbridge drawbridge-agent drawbridge-controller drawbridge-{helper,host-helper,front,inventory,settings})

# What a demo could leave behind on this machine.
machine_state() {
  ip -brief link
  cut -d' ' -f5 /proc/self/mountinfo
  find /sys/fs/cgroup /run -maxdepth 4 -name '*demo-*' 2>/dev/null
  # Other labs may come and go meanwhile. The demo's processes have its name, or are in its cgroups.
  grep -lsz '^DRAWBRIDGE_LAB=demo-' /proc/[0-9]*/environ || true
}

@test "every program has --help and --version, and names a flag that it does not know" {
  for program in "${PROGRAMS[@]}"; do
    prints "^Usage: $program " "out/bin/$program" --help
    prints "^$program [0-9]+\.[0-9]+\.[0-9]+$" "out/bin/$program" --version
    run -2 "out/bin/$program" --nonsense
    [[ $output == *'unknown flag "--nonsense"'* ]]
    run -2 "out/bin/$program" --version=1
    [[ $output == *'--version takes no value'* ]]
  done
}

@test "the reference lists every flag" {
  for command in "${PROGRAMS[@]}" "drawbridge "{cdi,devices,doctor,leases,topology,uninstall,validate}; do
    # shellcheck disable=SC2086  # A command may be two words.
    for flag in $(out/bin/$command --help | grep -oP '^  (-., )?\K--[a-z-]+'); do
      prints "\`$flag" cat docs/flags.md
    done
  done
}

@test "the helpers load no HTTP, TLS or YAML library, and the others no netlink library" {
  for program in drawbridge-helper drawbridge-host-helper; do
    prints libnl ldd "out/bin/$program"
    refute prints 'libcurl|libssl|libyaml|prometheus' ldd "out/bin/$program"
  done
  for program in drawbridge-agent drawbridge-controller; do refute prints 'libnl|libibverbs|libcap-ng' ldd "out/bin/$program"; done
}

@test "--check-config passes the example policy, and names a fault's line" {
  install -m 644 usernetes/policy.example.yaml "$BATS_TEST_TMPDIR/policy.yaml"
  prints 'valid, 3 rules' out/bin/drawbridge-host-helper --check-config "$BATS_TEST_TMPDIR/policy.yaml"
  sed -i 's/maxDevices/maxDevice/' "$BATS_TEST_TMPDIR/policy.yaml"
  run -1 out/bin/drawbridge-host-helper --check-config --policy "$BATS_TEST_TMPDIR/policy.yaml"
  [[ $output == *'policy.yaml:17: rules[1].maxDevice: unknown field'* ]]
  echo 'rules: [{users: [no-such-user], devices: [{name: a}]}]' >"$BATS_TEST_TMPDIR/policy.yaml"
  run -1 out/bin/drawbridge-host-helper --check-config "$BATS_TEST_TMPDIR/policy.yaml"
  [[ $output == *'policy.yaml:1: rules[0].users[0]: this machine does not know'* ]]
}

@test "drawbridge devices needs no root and no cluster" {
  # shellcheck disable=SC2016
  run -0 unshare --net --mount sh -ec 'mount -n --rbind /sys/fs/cgroup /mnt; mount -n -t sysfs sysfs /sys
    mount -n --rbind /mnt /sys/fs/cgroup; ip link add eth0.100 type veth peer name far
    exec 9<"$0"; setpriv --reuid 65534 --regid 65534 --clear-groups /proc/self/fd/9 devices -o json --host-socket /absent' out/bin/drawbridge
  [[ $(jq -c '[.kind, (.items[0] | .kind, .spec.devices[].name), .items[1].spec.devices[0].name]' <<<"$output") == '["List","ResourceSlice","far","net-mv2gqmbogeyda","cpudev000"]' ]]
}

@test "drawbridge devices takes the CPU settings as flags" {
  mkdir -p "$BATS_TEST_TMPDIR/sys/devices/system/cpu"
  echo 0-7 >"$BATS_TEST_TMPDIR/sys/devices/system/cpu/online"
  devices=(out/bin/drawbridge devices --sysroot "$BATS_TEST_TMPDIR" --allowed-cpus 2-9)
  prints 'cpudevnuma000 +5 ' "${devices[@]}" --cpu-mode=grouped --reserved-cpus 0-2
  prints 'would publish no devices: none of' "${devices[@]}" --reserved-cpus 2-7
  prints '^dra.cpu would publish' "${devices[@]}" --config deploy/helm/drawbridge/presets/dra-driver-cpu.yaml
  run -2 "${devices[@]}" --cpu-mode=each
  [[ $output == *'--cpu-mode: expected one of individual, grouped'* ]]
}

@test "drawbridge validate passes the examples, and tells invalid from unreadable" {
  prints 'all valid' out/bin/drawbridge validate -f examples -f examples/link examples/{rdma,mpi,kueue,serial}
  mkdir -p "$BATS_TEST_TMPDIR/a/b"
  echo 'foo: [' >"$BATS_TEST_TMPDIR/a/b/broken.yaml"
  prints '/a is not read without -R.*all valid' out/bin/drawbridge validate examples/gpu.yaml "$BATS_TEST_TMPDIR"
  run -2 out/bin/drawbridge validate -R examples "$BATS_TEST_TMPDIR"
  [[ $output == *a/b/broken.yaml:*'objects checked, all valid'*'could not be read: 1 file'* ]]
  run -1 out/bin/drawbridge validate --cpu-mode=individual -f examples/cpus-grouped.yaml
  run -1 out/bin/drawbridge validate -f - < <(sed 's/{cpu: 1}/{cpu: 800m}/' examples/cpus.yaml)
  [[ $output == 'error: standard input:35: spec.containers[0].resources.requests.cpu: must be 1,'*'(Pod "pinned")'* ]]
  for file in README.md /absent /dev/null /dev/zero; do run -2 out/bin/drawbridge validate -f "$file"; done
}

@test "drawbridge validate reports the rest beside a values file, and says what it has not checked" {
  sed 's/{cpu: 1}/{cpu: 800m}/' examples/cpus.yaml >"$BATS_TEST_TMPDIR/cpus.yaml"
  echo 'replicas: 1' >"$BATS_TEST_TMPDIR/values.yaml"
  prints 'values.yaml.*must be 1,.*1 invalid' out/bin/drawbridge validate -R "$BATS_TEST_TMPDIR"
  echo 'cpu: {enabled: false}' >"$BATS_TEST_TMPDIR/off"
  run -0 out/bin/drawbridge validate --config "$BATS_TEST_TMPDIR/off" "$BATS_TEST_TMPDIR/cpus.yaml"
  [[ $output != *warning* ]]
  run -0 out/bin/drawbridge validate -f - <<<'{apiVersion: akri.sh/v0, kind: Configuration, metadata: {name: a}}'
  [[ $output == *"does not read Akri's objects"*'0 objects checked.'*'Not checked'*'Configuration (1)'* && $output != *'all valid'* ]]
}

@test "the image's list of PCI names knows the cards of today" {
  prints 'efa3 +Elastic Fabric Adapter' sed -n '/^1d0f /,/^[0-9a-f]/p' "$DRAWBRIDGE_CACHE/debian/pci-ids/usr/share/misc/pci.ids"
}

# unseen_messages PAGE: those of its tables' first columns that no test expects.
unseen_messages() {
  local message
  # shellcheck disable=SC2016
  sed -n '/^## /,$s/^| \([^|]*\) |.*/\1/p' "$1" | grep -o '`[^`]*`' | tr -d '`' | while read -r message; do
    grep -rqF --include='*.bats' --include='*_test.cc' -- "$message" tests base privileged-helper unprivileged-agent || echo "$message"
  done
}

@test "every message of the troubleshooting page is one that a test expects" {
  is_silent unseen_messages docs/troubleshooting.md
  prints "^made up $$" unseen_messages <(cat docs/troubleshooting.md && echo "| \`made up $$\` | |")
}

@test "drawbridge devices previews a DiscoveryConfiguration, also on a captured tree" {
  prints 'sinks-[0-9a-f]{6}-share2 +sinks +/dev/full' out/bin/drawbridge devices -f examples/device-by-path.yaml --host-socket /absent
  adapter=$BATS_TEST_TMPDIR/sys/devices/1-1
  mkdir -p "$adapter/tty/ttyUSB0" "$BATS_TEST_TMPDIR/sys/class/tty"
  ln -s "$adapter/tty/ttyUSB0" "$BATS_TEST_TMPDIR/sys/class/tty"
  echo DEVNAME=ttyUSB0 | tee "$adapter/tty/ttyUSB0/uevent" "$adapter/uevent"
  echo 0403 >"$adapter/idVendor"
  prints 'serial-[0-9a-f]{6} +serial +/dev/ttyUSB0 +0403' out/bin/drawbridge devices --sysroot "$BATS_TEST_TMPDIR" -f examples/serial/configuration.yaml
  run -1 out/bin/drawbridge devices -f - < <(sed 's/ATTRS/RUN/' examples/serial/configuration.yaml)
  [[ $output == *':9: spec.discoveryDetails.udevRules[0]: column 19: "RUN" cannot be evaluated'* ]]
}

@test "why and claims refuse what is no name, before they ask any server" {
  run -2 out/bin/drawbridge why
  [[ $output == *'name a pod'* ]]
  for name in deployment/web ../nodes 'a?watch=1' $'a\e[2J'; do
    run -2 out/bin/drawbridge why "$name"
    [[ $output == *"is not a pod's name"* && $output != *$'\e'* ]]
  done
  config=$BATS_TEST_TMPDIR/config
  echo '{current-context: a, contexts: [{name: a, context: {cluster: a, user: a}}], users: [{name: a, user: {}}],
    clusters: [{name: a, cluster: {server: "https://127.0.0.1:1"}}]}' >"$config"
  prints '"a/b" is not a namespace' out/bin/drawbridge claims --kubeconfig "$config" -n a/b
  prints 'there is no context named "b"' out/bin/drawbridge why p --kubeconfig "$config" --context b
}

@test "the shell completes commands, flags and their values" {
  completes() {
    # shellcheck disable=SC2016
    bash -c 'source <("$1" completion bash); COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _drawbridge; echo "${COMPREPLY[*]}"' bash out/bin/drawbridge "$@"
  }
  [[ "$(completes d),$(completes doctor --n),$(completes devices -o j),$(completes devices --nonsense)" == 'devices doctor,--namespace --node-name --nri-socket,json,' ]]
  run -2 out/bin/drawbridge completion tcsh
}

@test "set-up says what to install when it finds no conda" {
  run -1 env -i PATH=/usr/bin:/bin "DRAWBRIDGE_CACHE=$BATS_TEST_TMPDIR" tools/setup build
  [[ $output == *'none of micromamba, mamba and conda is on PATH'* ]]
}

@test "the demo shows its six steps, and leaves nothing behind" {
  before=$(machine_state)
  run -0 tools/demo
  [[ $output == *'== 1.'*' Gbit/s'*'== 2.'*'types: [vxlan]'*node1*node2*tunnel*'== 3.'*' Gbit/s'*'== 4.'* ]]
  [[ $output == *'== 4.'*'lab0: '*'== 5.'*'inet 198.18.0.10/24'*'hello from the far end'*'== 6.'*'exactly as before'* ]]
  [[ $output =~ [0-9]+' times as fast' ]]
  [[ $(machine_state) == "$before" ]]
}

@test "the demo leaves nothing behind after Ctrl-C, early or late" {
  before=$(machine_state)
  for moment in 'starting a rootless node' '== 2.'; do
    # As at a terminal: a process group of its own, which all gets the signal.
    env --default-signal=INT setsid tools/demo >"$BATS_TEST_TMPDIR/log" 2>&1 3>&- &
    eventually grep -F "$moment" "$BATS_TEST_TMPDIR/log"
    [[ $(machine_state) != "$before" ]]
    kill -INT -- "-$!"
    status=0
    wait "$!" || status=$?
    [[ $status == 130 && $(machine_state) == "$before" ]]
  done
}
