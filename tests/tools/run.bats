#!/usr/bin/env bats
# How the tasks of `drawbridge-usernetes run` keep in step, fail and stop. The steps are played here; tests/batch runs the real ones.

# shellcheck disable=SC2016,SC2030,SC2031  # The tasks' shells expand what is in single quotes, and each test has its own variables.

# shellcheck source=tests/lib/kubernetes.bash
source "$BATS_TEST_DIRNAME/../lib/kubernetes.bash"

setup() {
  export WORK=$BATS_TEST_TMPDIR SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=3 SLURM_STEP_NUM_NODES=3
  mkdir "$WORK/shared"
  unshare --net sleep infinity 3>&- &
  holder=$!
  eventually prints '^sleep$' cat "/proc/$holder/comm"
  pids=()
}

teardown() {
  kill -KILL "$holder" "${pids[@]}" 2>/dev/null || true
  tail -n 50 "$WORK"/*.out || true
}

# on HOST COMMAND...: with that host name, and a user@.service's socket. All hosts have one network.
on() {
  exec nsenter --target "$holder" --net unshare --uts --mount bash -ec 'hostname "$0"; mount -t tmpfs tmpfs /run
    install -D /dev/null /run/user/0/systemd/private; exec "$@"' "$@"
}

# start RANK [FLAG...] -- SCRIPT...: in a network of its own, unless SHARED_HOST is set.
start() {
  local own=(unshare --net)
  if [[ -n ${SHARED_HOST:-} ]]; then own=(); fi
  SLURM_PROCID=$1 on "host$1" "${own[@]}" out/bin/drawbridge coordinate "--shared=$WORK/shared" --step-command=tests/tools/played-step \
    --host=host{0,1,2} "${@:2}" >"$WORK/$SLURM_JOB_ID.$1.out" 2>&1 3>&- &
  pids+=($!)
}

start_all() { for rank in 0 1 2; do start "$rank" "$@"; done; }

# Sets `statuses` to those of the tasks, in the order of their start.
await_all() {
  local pid status
  statuses=
  for pid in "${pids[@]}"; do
    status=0 && wait "$pid" || status=$?
    statuses+=${statuses:+ }$status
  done
  pids=()
}

hosts_of() { awk -v step="$1" '$2 == step {print $1}' "$WORK/steps" | sort | xargs; }

all_have_cleaned_up() { [[ $(hosts_of end) == "${1:-host0 host1 host2}" ]] && is_silent ls "$WORK/shared"; }

@test "the hosts go through the phases in step, and the script's status and output are the first task's" {
  echo 'sleep 1; echo "late up" >>"$WORK/steps"' >"$WORK/host2.up"
  start_all -- bash -c 'echo "$KUBECONFIG|$1|${DRAWBRIDGE_RUN_FOLDER:-}"; exit 3' bash '--a "b"'
  await_all
  [[ $statuses == '3 0 0' && $(hosts_of init) == host0 && $(hosts_of join) == 'host1 host2' && $(hosts_of add) == 'host0 host1 host2' ]]
  prints 'late up.host. add' cat "$WORK/steps"
  prints '^==> 1/11 meeting on 3 hosts.    [0-9.]+ s.*ready after [0-9.]+ s, of which [0-9.]+ s are Drawbridge.s./run/user/0/[^/]*/kubeconfig\|--a "b"\|.==> the script has ended with status 3' cat "$WORK/7.0.out"
  is_silent cat "$WORK"/7.[12].out
  port=$(awk 'NR == 1 {print $2}' "$WORK/nodes")
  [[ $(sort "$WORK/nodes" | xargs) == "u7s-host0-7 $port 10.100.0.0/24 u7s-host1-7 $port 10.100.1.0/24 u7s-host2-7 $port 10.100.2.0/24" ]]
  all_have_cleaned_up
}

@test "a step that fails on one host ends all, with that host's name and cause" {
  printf '%s\n' 'printf "pulling\n\e[31mError: no\nError: no space left on device\nmake: *** [Makefile:9: up] Error 1\n"; exit 2' >"$WORK/host2.up"
  echo 'sleep 600' >"$WORK/host1.up"
  start_all -- touch "$WORK/ran"
  await_all
  [[ $statuses == '1 0 1' && ! -e $WORK/ran && -z $(hosts_of add) ]]
  prints 'error: host2: starting the nodes: no space left on device' cat "$WORK/7.0.out"
  prints '^host2\| pulling.host2\| \\x1b\[31mError' cat "$WORK/7.2.out"
  all_have_cleaned_up
}

@test "a host that never comes, hangs or stops answering is named" {
  for rank in 0 2; do start "$rank" --timeout 5 -- true; done
  SLURM_JOB_ID=8 start_all --timeout 5 -- bash -c 'touch "$WORK/ran"; sleep 600'
  eventually test -e "$WORK/ran"
  kill -KILL "${pids[4]}"
  await_all
  [[ $statuses == '1 0 1 0 137' ]]
  prints 'error: host1: its task has not come to .*, which all hosts must share' cat "$WORK/7.0.out"
  prints 'status 143.*error: host2: its task has stopped answering' cat "$WORK/8.0.out"

  echo 'echo waiting for etcd; sleep 600' >"$WORK/host0.init"
  SLURM_JOB_ID=9 start_all --timeout 3 -- true
  await_all
  prints 'host0\| waiting for etcd.error: host0: starting the control plane: it has taken over 3 s; see --timeout' cat "$WORK/9.0.out"
  is_silent ls "$WORK/shared"
}

@test "SIGTERM reaches the script while the cluster is still there, and SIGUSR1 ends nothing" {
  start_all -- bash -c 'trap "sleep 2; echo script over >>$WORK/steps; exit 5" TERM; touch "$WORK/ran"; sleep 600 & wait'
  eventually test -e "$WORK/ran"
  kill -USR1 "${pids[@]}"
  sleep 2
  [[ -z $(hosts_of end) && -z $(hosts_of over) ]]
  kill -TERM "${pids[@]}"
  await_all
  [[ $statuses == '5 '* ]]
  prints 'install.script over.host. end' cat "$WORK/steps"
  prints 'error: host0: stopped by SIGTERM' cat "$WORK/7.0.out"
  all_have_cleaned_up
}

@test "two runs on one host share no port and no CPU, and a port in use is passed over" {
  export SHARED_HOST=1 SLURM_STEP_NUM_TASKS=1 SLURM_STEP_NUM_NODES=1
  nsenter --target "$holder" --net socat -u udp4-recv:20003 /dev/null 3>&- &
  listener=$!
  eventually prints 20003 nsenter --target "$holder" --net ss -uln
  for job in 7 8; do
    SLURM_JOB_ID=$job start 0 --ports 20000-20023 -- bash -c 'touch "$WORK/$0"; until [[ -e $WORK/go ]]; do sleep 0.1; done' "$job"
    eventually test -e "$WORK/$job"
  done
  SLURM_JOB_ID=9 start 0 --ports 20000-20023 -- true
  eventually prints 'error: host0: the ports .* are in use here; give more with --ports' cat "$WORK/9.0.out"
  touch "$WORK/go"
  await_all
  kill "$listener"
  [[ $statuses == '0 0 1' && $(cut -d' ' -f2 "$WORK/nodes" | sort | xargs) == '20008 20016' ]]
  prints '^null.false$' jq '.jobOverrides[0].cpu.enabled' "$WORK"/u7s-host0-{7,8}.json
  prints 'warning: host0: another run has some of the CPUs .*, so claims can have none' cat "$WORK/8.0.out"
}

@test "without a service manager, the message says what to ask for" {
  export SLURM_STEP_NUM_TASKS=1 SLURM_STEP_NUM_NODES=1 SLURM_PROCID=0
  run -1 on host0 sh -c 'rm -r /run/user; exec "$@"' sh out/bin/drawbridge coordinate "--shared=$WORK/shared" --step-command=tests/tools/played-step -- true
  [[ $output == *"error: host0: meeting on 1 host: you have no systemd --user here; ask the administrator for Drawbridge's prolog and epilog, or for user@.service"* ]]
  all_have_cleaned_up host0
}

@test "wrong options are refused before anything starts" {
  cp -r tests/engines/checkout "$WORK/checkout"
  mkdir -p "$WORK/release/drawbridge/bin"
  usernetes/drawbridge-usernetes print-self | install /dev/stdin "$WORK/release/drawbridge-usernetes"
  cp out/bin/drawbridge "$WORK/release/drawbridge/bin"
  cd "$WORK"
  addon() { "$DRAWBRIDGE_CACHE/conda/bash-4/bin/bash" release/drawbridge-usernetes -C checkout run "$@"; }
  prints 'name a script' addon
  prints "there is no program './absent.sh' that you may run" addon -- ./absent.sh
  prints "unknown option '--host'" addon --host a -- true
  prints '--storage needs a value' addon --storage
  prints "cannot read the file $WORK/absent.tar" addon --image=absent.tar -- true
  SLURM_PROCID=1 prints "^error: $(uname -n): there is no drawbridge-image" addon --values first-hosts-own.yaml -- ./absent.sh
  prints 'there is no drawbridge-image' addon -- true
  [[ ! -e checkout/.drawbridge-cache-0 ]]
  tar -czf "release/drawbridge-1-linux-$(dpkg --print-architecture).tar.gz" -C release drawbridge
  touch release/drawbridge-{1.tgz,image-1-"$(dpkg --print-architecture)".tar}
  prints 'cannot write in /proc/absent; name a folder that all hosts share with --cache' addon --cache /proc/absent -- true
  install -d -o 61000 theirs/.drawbridge-cache-0
  prints 'is not a folder of your own' addon --cache theirs -- true
  prints '--hosts takes host names' addon --hosts a,-oProxyCommand=x -- true
  prints '--hosts names a twice' addon --hosts a,b,a -- true
  prints '--ports takes at least 8 ports' addon --ports 80-90 -- true
  SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=6 prints 'there are 6 tasks on 3 hosts' addon -- true

  # Old meetings go, and the user's own files of such names stay.
  mkdir -p mine/{run-results,.drawbridge-cache-0/run-old}
  touch -d '2 days ago' mine/{run-results,.drawbridge-cache-0/run-old}
  SLURM_JOB_ID='' prints 'you have no systemd --user' on host0 sh -c 'rm -r /run/user; exec "$@"' sh release/drawbridge-usernetes -C checkout run --cache mine -- true
  prints '^mine/run-results$' find mine -name 'run-*'
}
