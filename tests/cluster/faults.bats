#!/usr/bin/env bats
# The cluster's own faults. tests/kernel has those of disks, journals and links.

# bats file_tags=soak

# shellcheck source=tests/cluster/lab.bash
source "$BATS_TEST_DIRNAME/lab.bash"

signal_api_server() { host sh -c "kill -$1 \$(cat /run/lab/control-plane/apiserver.pid)"; }

undo() { signal_api_server CONT; }

@test "while the API server hangs, pods keep their links and the agent lives; afterwards it catches up" {
  claim c ifName=lab0 "$FAST0" | create
  pod p c | create
  is_running p
  agent=$(pid_of agent)
  signal_api_server STOP
  add_link lab2 2
  eventually prints 'slices are not up to date' agent_get /readyz
  prints '^ok' agent_get /healthz
  # shellcheck disable=SC2016
  prints 'far end of lab0' node sh -c 'nsenter --net --target "$(jq .sandbox.pid /var/lib/drawbridge/grants/*.json)" busybox wget -qO- http://198.18.0.2/'
  signal_api_server CONT
  eventually is_published lab2
  [[ $(pid_of agent) == "$agent" ]]
}

@test "a pod that is deleted by force keeps its link until it has really ended, and only then does the next get it" {
  for name in first second; do
    claim "$name" ifName=lab0 "$FAST0" | create
    pod "$name" "$name" | create '.spec.containers[0].command = ["sleep", "inf"] | .spec.terminationGracePeriodSeconds = 3'
    is_running first
  done
  kubectl delete pod first --force --grace-period=0
  is_running second
  reaches_peer second
  prints 'attached [^ ]+ to pod [^ ]+.*detached .*attached ' logs_of helper --tail=3
  [[ $(node sh -c 'ls /var/lib/drawbridge/grants | wc -l') == 1 ]]
}
