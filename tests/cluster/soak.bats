#!/usr/bin/env bats
# DRAWBRIDGE_CYCLES pods, with a program killed in each round of 20, at moments that
# DRAWBRIDGE_SEED decides. Then a fifth as many with our own programs left running, to see what grows.
# bats file_tags=soak

# shellcheck source=tests/cluster/lab.bash
source "$BATS_TEST_DIRNAME/lab.bash"
# shellcheck source=tests/cluster/discovery.bash
source "$BATS_TEST_DIRNAME/discovery.bash"
# shellcheck source=tests/cluster/made-up.bash
source "$BATS_TEST_DIRNAME/made-up.bash"
# shellcheck source=tests/cluster/soak.bash
source "$BATS_TEST_DIRNAME/soak.bash"

VICTIMS=(helper host-helper agent containerd kubelet apiserver controller)
PROGRAMS=(agent helper host-helper controller)

undo() {
  remove_workloads
  remove_discovery
  for number in 2 3 4 5; do host ip link delete "labs$number"; done
  host sed -i /^reservationSeconds/d /run/lab/policy.yaml
  lab reload host-helper
  remove_made_up_nodes
  kubectl -n drawbridge rollout undo daemonset/drawbridge
  kill_service kubelet
}

# Makes those that are missing, and prints their names. The far end stays on the host while a link is lent.
make_links() {
  local number
  for number in 2 3 4 5; do
    if ! host ip link show "far$number" >/dev/null 2>&1; then
      host ip link add "labs$number" address "02:00:00:00:00:0$number" type veth peer name "far$number"
      host ip address add "198.18.1$number.1/24" dev "labs$number"
      echo "labs$number"
    fi
  done
}

kill_one() {
  case $1 in
    agent | helper | controller) kill_container "$1" ;;
    kubelet) kill_service kubelet --sync-frequency=3s ;;
    *) kill_service "$1" ;;
  esac
  eventually kubectl get --raw /readyz >/dev/null
}

soak_state() { host_state | grep -v '"far[2-5]"\|conf/far' | sed 's/"ifindex":[0-9]*//'; }

is_as_at_first() { diff "$BATS_TEST_TMPDIR/soak-state" <(soak_state); }

# A pod may be waiting for a link that has died.
round_has_ended() {
  make_links >>"$BATS_TEST_TMPDIR/died"
  have_all_succeeded
}

# round [VICTIM SECONDS]
round() {
  local died
  # Thousands of them would hide a failure, and take minutes to delete one by one.
  kubectl delete --raw /api/v1/namespaces/default/events >/dev/null
  : >"$BATS_TEST_TMPDIR/died"
  kubectl create -f "$BATS_TEST_TMPDIR/pods.json" >/dev/null
  if (($#)); then sleep "$2" && kill_one "$1"; fi
  wait_until 180 "the pods of a round with ${1:-nothing} killed" round_has_ended
  pods_run=$((pods_run + PODS_IN_A_ROUND))
  node cat "$LEDGER/uses" | check_uses "$pods_run"
  kubectl delete pods --all --wait=false >/dev/null
  eventually is_silent kubectl get pods,resourceclaims -o name
  # A veth dies with a namespace that only the helper was holding.
  died=$(make_links | cat - "$BATS_TEST_TMPDIR/died" | wc -l)
  ((died == 0)) || [[ ${1:-} == helper ]]
  links_lost=$((links_lost + died))
  eventually nothing_is_left
  is_silent kubectl -n drawbridge get leases -l drawbridge.dra/subnet -o name
  eventually is_as_at_first
}

@test "pods of every family run through random kills, and nothing is missing, shared or leaked" {
  check_uses 2 <<<$'gpu 1 2 a\ngpu 2 3 b'
  for ledger in $'gpu 1 3 a\ngpu 2 4 b' $'gpu 1 2 a\nMISSING 2 3 b' 'gpu 1 2 a'; do refute check_uses 2 <<<"$ledger"; done
  cycles=${DRAWBRIDGE_CYCLES:-40} links_lost=0 pods_run=0
  RANDOM=${DRAWBRIDGE_SEED:-1}
  # A pod whose prepare failed would wait a minute for the kubelet's next try.
  kill_service kubelet --sync-frequency=3s
  # A reservation whose end the host helper has not heard of is left to expire.
  host sh -c 'echo "reservationSeconds: 10" >>/run/lab/policy.yaml'
  lab reload host-helper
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
  soak_state >"$BATS_TEST_TMPDIR/soak-state"

  for ((number = 0; number * PODS_IN_A_ROUND < cycles; number++)); do
    # Each of them first, and then any.
    round "${VICTIMS[number < ${#VICTIMS[@]} ? number : RANDOM % ${#VICTIMS[@]}]}" "$((RANDOM % 6)).$((RANDOM % 10))"
  done
  echo "# $((number * PODS_IN_A_ROUND)) pods and $number kills in $SECONDS s; veth links that died while the helper was down: $links_lost" >&3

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
