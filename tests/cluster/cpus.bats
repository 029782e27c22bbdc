#!/usr/bin/env bats
# Claimed CPUs, as the kernel sees them. The machine needs two.

# shellcheck source=tests/cluster/lab.bash
source "$BATS_TEST_DIRNAME/lab.bash"
# shellcheck source=tests/cluster/explain.bash
source "$BATS_TEST_DIRNAME/explain.bash"

undo() { if [[ -n ${restart:-} ]]; then "$restart"; fi; }

# Its CPUs, one to a line.
expand() { tr , '\n' <<<"$1" | while IFS=- read -r first last; do seq "$first" "${last:-$first}"; done; }

runs_on() { diff <(expand "$(cpus_of "$1")") <(echo "$2"); }

# Sets ALL, and starts the pod "plain", which claims nothing.
start_plain() {
  pod plain | create
  is_running plain
  ALL=$(expand "$(node cat /proc/self/status | sed -n 's/^Cpus_allowed_list:.//p')")
}

# is_alone HOLDER CLAIM
is_alone() {
  local own
  own=$(claim_status "$2" .data.cpuset)
  [[ -n $own ]] && runs_on "$1" "$own" && runs_on plain "$(grep -vx "$own" <<<"$ALL")"
}

hold_one() {
  start_plain
  cpu_claim c | create
  cpu_pod holder c | create
  is_running holder
  eventually is_alone holder c
}

# bats test_tags=runtime
@test "the example's pod is pinned, and the others leave its CPU and get it back" {
  start_plain
  [[ $(of cpu slices '[.[].spec.devices[].attributes["cpu.drawbridge.dra/cpuID"].int] | sort[]') == "$ALL" ]]
  kubectl apply -f examples/cpus.yaml
  is_running pinned
  name=$(kubectl get resourceclaims -o 'jsonpath={.items[0].metadata.name}')
  eventually is_alone pinned "$name"
  own=$(cpus_of pinned)
  prints "DRA_CPUSET_$(kubectl get resourceclaim "$name" -o 'jsonpath={.metadata.uid}')=$own" in_pod pinned env
  in_pod pinned env | grep -x "DRAWBRIDGE_CPUS=$own"
  prints "Mems_allowed_list:.$(claim_status "$name" .data.memoryNodes)\s" in_pod pinned cat /proc/1/status
  [[ $(of cpu metadata pinned 'resourceclaimtemplates/*/*' '.requests[0].devices[0].attributes["cpu.drawbridge.dra/cpuID"].int') == "$own" ]]
  refute in_pod plain taskset -c "$own" true
  pod later | create
  is_running later
  runs_on later "$(grep -vx "$own" <<<"$ALL")"

  kubectl delete pod pinned
  eventually runs_on plain "$ALL"
  runs_on later "$ALL"
}

# bats test_tags=runtime
@test "pinning survives a restart of the container, the helper and the runtime" {
  hold_one
  restart_holder() {
    in_pod holder kill 1 || true # It can die with the container.
    eventually prints "^$1 true" kubectl get pod holder -o 'jsonpath={..restartCount} {..containerStatuses[0].ready}'
    eventually is_alone holder c
  }
  restart_holder 1
  kill_container helper
  eventually drawbridge_is_ready
  is_alone holder c
  kill_service containerd
  eventually prints 'connected through NRI.*connected through NRI' logs_of helper
  eventually is_alone holder c
  restart_holder 2
  kubectl delete pod holder
  eventually runs_on plain "$ALL"
}

@test "a container that starts while the helper is away is moved off when it is back" {
  hold_one
  node kill -STOP "$(pid_of helper)"
  pod stray | create
  is_running stray
  runs_on stray "$ALL"
  kill_container helper
  eventually runs_on stray "$(expand "$(cpus_of plain)")"
}

# bats test_tags=runtime
@test "a holder's container does not start unpinned while the helper is away, and waits if that has left in order" {
  without_required_plugins
  hold_one
  node kill -STOP "$(pid_of helper)"
  in_pod holder kill 1 || true # It can die with the container.
  eventually prints 'Failed: .*drawbridge-was-not-there-to-pin-the-cpus.*no such file' events holder
  refute in_pod holder true
  kill_container helper
  eventually is_alone holder c

  keep_drawbridge_off_the_node
  eventually refute pid_of helper
  is_silent node find /run/cdi -name '*.json'
  restore_chart
  eventually prints drawbridge.dra-cpu node ls /run/cdi
  is_alone holder c
}

@test "the last CPU is refused, unless a reserved one is left for the others" {
  start_plain
  two=$(head -n 2 <<<"$ALL" | paste -sd,)
  # Warnings only, since the node has less than its CPUs to allocate.
  reconfigure "cpu: {allowedCpus: '$two'}
admission: {webhook: warn, prepare: warn}"
  eventually prints '^cpudev000 cpudev001$' of cpu device_names
  cpu_claim both '{"count": 2}' | create
  cpu_pod greedy both 100m | create
  eventually prints "PrepareFailed: .*would take the node's last CPU" events greedy
  prints 'AdmissionWarning: .*requests.cpu: must be 2' events greedy
  kubectl delete pod greedy

  reconfigure "cpu: {allowedCpus: '$two', reservedCpus: ${two%,*}}"
  eventually prints '^cpudev000$' of cpu device_names
  eventually runs_on plain "${two#*,}"
  cpu_claim c | create
  cpu_pod holder c | create
  is_running holder
  runs_on holder "${two#*,}"
  runs_on plain "${two%,*}"
}

@test "with the webhook away, prepare refuses a wrong request, and a second pod waits its turn" {
  silence_webhook
  cpu_claim short | create
  cpu_pod short short 800m | create
  eventually prints 'PrepareFailed: pod short: spec.containers\[0\].resources.requests.cpu: must be 1, .* it is 800m' events short
  kubectl delete pod short

  reconfigure 'admission: {prepare: warn}'
  hold_one
  cpu_pod second c 10m | create
  eventually prints 'CPUs serve one pod at a time' waiting_reason second
  kubectl delete pod holder
  is_running second
  eventually is_alone second c
}

@test "a new mode waits for the claims of the old one" {
  hold_one
  reconfigure 'cpu: {mode: core}'
  eventually is_silent of cpu device_names
  prints 'offers nothing: the claim with uid .* under another mode' logs_of agent
  is_alone holder c
  kubectl delete pod holder
  # A machine of one core has none to give.
  eventually prints "cpudevcore|would leave no CPU" eval 'of cpu device_names; logs_of agent'
}

@test "grouped CPUs are taken by capacity, or by an opaque cpuset, also under the name dra.cpu" {
  with_gates --feature-gates=DRAConsumableCapacity=true
  start_plain
  reconfigure 'cpu: {mode: grouped}'
  eventually prints '^cpudevnuma' of cpu device_names
  kubectl apply -f examples/cpus-grouped.yaml
  is_running grouped
  eventually is_alone grouped from-a-group
  kubectl delete pod grouped

  upgrade --set 'presets={dra-driver-cpu},config.cpu.groupBy=machine,deviceClasses.cpu.name=dra.cpu'
  last=$(tail -n 1 <<<"$ALL")
  cpu_claim c '{"deviceClassName": "dra.cpu", "capacity": {"requests": {"dra.cpu/cpu": "1"}}}' |
    create '.spec.devices.config = [{opaque: {driver: "dra.cpu", parameters: {apiVersion: "v1alpha1", cpuConfig: {cpuset: "'"$last"'"}}}}]'
  cpu_pod holder c | create
  is_running holder
  runs_on holder "$last"
  kubectl delete pod holder
  eventually nothing_is_left

  # With no capacity, the whole group, which the pod must request.
  upgrade --set "presets={dra-driver-cpu},deviceClasses.cpu.name=dra.cpu" --set-string "config.cpu.reservedCpus=$(head -n -1 <<<"$ALL" | paste -s -d,)"
  cpu_claim whole '{"deviceClassName": "dra.cpu"}' | create
  eventually prints 'must be 1, to match' try < <(cpu_pod holder whole 2)
  cpu_pod holder whole | create
  is_running holder
  runs_on holder "$last"
  cpu_claim more '{"deviceClassName": "dra.cpu", "capacity": {"requests": {"dra.cpu/cpu": "1"}}}' | create
  cpu_pod more more | create
  is_explained more '(other )?held' '1 cpu of cpudev[a-z0-9]+ on node1: pod default/holder'
  kubectl delete pod more holder
  eventually nothing_is_left
  restore_chart
  kubectl delete resourceslices --field-selector spec.driver=dra.cpu
}

@test "beside the kubelet's static CPU manager, the driver says so and offers nothing" {
  cpu_manager() {
    lab stop kubelet
    node sh -c 'rm /var/lib/*/cpu_manager_state'
    lab start kubelet "$@"
    restart_drawbridge
  }
  restart=cpu_manager
  cpu_manager --cpu-manager-policy=static --kube-reserved=cpu=100m
  eventually prints "offers nothing: the kubelet's static CPU manager is on" logs_of agent
  eventually is_silent of cpu device_names
  restart=
  cpu_manager
  eventually prints cpudev000 of cpu device_names
}
