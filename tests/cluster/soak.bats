#!/usr/bin/env bats
# DRAWBRIDGE_CYCLES pods, with a program killed, the Node deleted or the kubelet's checkpoint lost in each round of 20,
# at moments that DRAWBRIDGE_SEED decides. Then a fifth as many with our own programs left running, to see what grows.
# bats file_tags=soak

# shellcheck source=tests/cluster/lab.bash
source "$BATS_TEST_DIRNAME/lab.bash"
# shellcheck source=tests/cluster/discovery.bash
source "$BATS_TEST_DIRNAME/discovery.bash"
# shellcheck source=tests/cluster/made-up.bash
source "$BATS_TEST_DIRNAME/made-up.bash"
# shellcheck source=tests/cluster/soak.bash
source "$BATS_TEST_DIRNAME/soak.bash"

VICTIMS=(helper host-helper agent containerd kubelet apiserver controller node-object checkpoint)
PROGRAMS=(agent helper host-helper controller)

undo() {
  remove_workloads
  remove_discovery
  for number in 2 3 4 5; do host ip link delete "labs$number"; done
  remove_made_up_nodes
  kubectl -n drawbridge rollout undo daemonset/drawbridge
  kill_service kubelet
}

# The far end stays on the host while a link is lent.
make_links() {
  local number
  for number in 2 3 4 5; do
    host ip link add "labs$number" address "02:00:00:00:00:0$number" type veth peer name "far$number"
    host ip address add "198.18.1$number.1/24" dev "labs$number"
  done
}

# As `kubeadm reset` leaves a node. The round then starts again.
lose_checkpoint() {
  lab kill kubelet
  kubectl delete pods --all --force --grace-period=0 >/dev/null 2>&1
  node sh -c 'rm -f /var/lib/*/dra_manager_state'
  lab start kubelet --sync-frequency=3s
  kubectl create -f "$BATS_TEST_TMPDIR/pods.json" >/dev/null
}

kill_one() {
  case $1 in
    agent | helper | controller) kill_container "$1" ;;
    kubelet) kill_service kubelet --sync-frequency=3s ;;
    node-object) delete_node --sync-frequency=3s ;;
    checkpoint) lose_checkpoint ;;
    *) kill_service "$1" ;;
  esac
  eventually kubectl get --raw /readyz >/dev/null
}

is_as_at_first() { diff "$BATS_TEST_TMPDIR/soak-state" <(host_state); }

# A link that died would be made again, and look the same.
links_lost() { lab logs host-helper | tail -n "+$first_log_line" | grep -c 'made again\|no longer exists' || true; }

# round [VICTIM SECONDS]
round() {
  # Thousands of them would hide a failure, and take minutes to delete one by one.
  kubectl delete --raw /api/v1/namespaces/default/events >/dev/null
  kubectl create -f "$BATS_TEST_TMPDIR/pods.json" >/dev/null
  if (($#)); then sleep "$2" && kill_one "$1"; fi
  wait_until 180 "the pods of a round with ${1:-nothing} killed" have_all_succeeded
  pods_run=$((pods_run + PODS_IN_A_ROUND))
  node cat "$LEDGER/uses" | check_uses "$pods_run"
  kubectl delete pods --all --wait=false >/dev/null
  eventually is_silent kubectl get pods,resourceclaims -o name
  eventually nothing_is_left
  eventually is_silent address_leases
  eventually is_as_at_first
  [[ $(links_lost) == 0 ]]
}

@test "pods of every family run through random kills, and nothing is missing, shared or leaked" {
  check_uses 2 <<<$'gpu 1 2 a\ngpu 2 3 b'
  for ledger in $'gpu 1 3 a\ngpu 2 4 b' $'gpu 1 2 a\nMISSING 2 3 b' 'gpu 1 2 a'; do refute check_uses 2 <<<"$ledger"; done
  cycles=${DRAWBRIDGE_CYCLES:-40} pods_run=0 first_log_line=$(lab logs host-helper | wc -l)
  RANDOM=${DRAWBRIDGE_SEED:-1}
  # A pod whose prepare failed would wait a minute for the kubelet's next try.
  kill_service kubelet --sync-frequency=3s
  add_link share0 2
  make_links
  add_made_up_devices
  with_pools 'subnet: 198.18.2.0/24, first: 198.18.2.100, last: 198.18.2.108'
  configuration soaked paths '{discoveryDetails: {paths: ["/dev/fuse"]}, extraProperties: {SOAKED: "yes"}}'
  eventually kubectl get deviceclass soaked
  add_templates
  round_of_pods >"$BATS_TEST_TMPDIR/pods.json"
  node mkdir -p "$LEDGER"
  eventually is_silent host ip -6 address show tentative
  host_state >"$BATS_TEST_TMPDIR/soak-state"

  for ((number = 0; number * PODS_IN_A_ROUND < cycles; number++)); do
    # Each of them first, and then any.
    round "${VICTIMS[number < ${#VICTIMS[@]} ? number : RANDOM % ${#VICTIMS[@]}]}" "$((RANDOM % 6)).$((RANDOM % 10))"
  done
  echo "# $((number * PODS_IN_A_ROUND)) pods and $number kills in $SECONDS s; links lost: $(links_lost)" >&3

  declare -A before
  for ((number = 0; number < 2 || number * PODS_IN_A_ROUND * 5 < cycles; number++)); do
    if ((number < 3)); then round; else round "${VICTIMS[3 + number % 3]}" 2; fi
    if ((number * PODS_IN_A_ROUND * 25 <= cycles)); then
      for program in "${PROGRAMS[@]}"; do before[$program]=$(resources_of "$program"); done
    fi
  done
  for program in "${PROGRAMS[@]}"; do
    # shellcheck disable=SC2086  # Four words.
    eventually is_flat "$program" ${before[$program]}
    # shellcheck disable=SC2086
    is_flat "$program" ${before[$program]} | sed 's/^/# /' >&3
  done
}
