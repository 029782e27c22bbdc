#!/usr/bin/env bats
# The gap that only the runtime can close: a container that does not name its pod's claim, while the helper is away.

# shellcheck source=tests/cluster/lab.bash
source "$BATS_TEST_DIRNAME/../cluster/lab.bash"

CONTAINERD_CONFIG=/run/lab/node1/containerd.toml

undo() { node kill -CONT "$(pid_of helper)"; }

doctor_says() { prints "$1" diagnosis required-plugins node drawbridge doctor --kubeconfig /run/lab/pki/admin.kubeconfig; }

@test "while the helper hangs or is gone, no container of a pod with a claim starts, and other pods do" {
  claim c ifName=lab0 "$FAST0" | create
  pod first c | create
  is_running first
  node kill -STOP "$(pid_of helper)"
  # The runtime gives up on the helper during the first of these.
  for name in second third; do
    pod "$name" c | create 'del(.spec.containers[0].resources)'
    eventually prints 'required plugin "drawbridge" not present' events "$name"
    refute in_pod "$name" true
  done
  pod plain | create
  is_running plain
  node kill -CONT "$(pid_of helper)"
  kubectl delete pod third first
  eventually reaches_peer second
}

@test "a container that restarts while the helper is gone waits for it" {
  claim c ifName=lab0 "$FAST0" | create
  pod p c | create 'del(.spec.containers[0].resources)'
  is_running p
  keep_drawbridge_off_the_node
  eventually refute pid_of helper
  end_container p
  eventually prints 'required plugin' events p
  restore_chart
  eventually reaches_peer p
}

@test "doctor says when the validator or the webhook is off" {
  doctor_says '^ok: containerd .* creates no container of a guarded pod'
  upgrade --set webhook.guard=false
  doctor_says '^warning: no webhook .* => .*webhook.guard'
  node sed -i 's/^enable = true/enable = false/' "$CONTAINERD_CONFIG"
  kill_service containerd
  eventually doctor_says '^warning: .*has its validator off.* => .*default_validator'
  node sed -i 's/^enable = false/enable = true/' "$CONTAINERD_CONFIG"
  kill_service containerd
}

@test "the Usernetes add-on switches the validator on once, beside the node's own settings" {
  # The node's commands, with an /etc of their own and no systemd.
  # shellcheck disable=SC2016,SC2329
  in_node() {
    node unshare --mount bash -ec 'mkdir -p /run/etc/containerd; mount --bind /run/etc /etc
      systemctl() { echo "$*"; }; export -f systemctl; "$@"' bash "$@"
  }
  in_node tee /etc/containerd/config.toml <<<$'version = 2\n[plugins."io.containerd.grpc.v1.cri"]\nsandbox_image = "mine"'
  eval "$(sed -n '/^switch_validator_on/,/^}/p' usernetes/add-on/node-contents.sh)"
  [[ $(switch_validator_on) == 'restart containerd' ]]
  prints "'mine'.*default_validator\]. *enable = true" in_node containerd config dump
  [[ $(switch_validator_on) == '' ]]
}
