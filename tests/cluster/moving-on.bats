#!/usr/bin/env bats
# No pod waits for a person. two-nodes.bats has the cases that need two users.

# shellcheck source=tests/cluster/lab.bash
source "$BATS_TEST_DIRNAME/lab.bash"

revoke_lease() { host drawbridge leases revoke "$(host drawbridge leases -o json | jq -r '.leases[0].id')"; }

running_pods() { kubectl get pods --field-selector status.phase=Running -o 'jsonpath={.items[*].metadata.name}'; }

# is_replaced POD: by one that has its link.
is_replaced() { name=$(running_pods) && [[ $name != "$1" ]] && in_pod "$name" ip link show fast0; }

@test "a node offers no more than its quota, of any links, and tells the pod that is over it" {
  add_link lab2 2
  add_link lab3 3
  with_policy 's/^    addressed: true/&\n    maxDevices: 2/'
  eventually prints '^lab[0-3] lab[0-3]$' device_names
  eventually prints 'lab[0-3] .*lets this node hold at most 2 of these devices, and others are offered first' node drawbridge devices --node-name node1
  # One that is not on offer has its turn.
  wanted=$(printf 'lab%d\n' 0 1 2 3 | grep -vxF "$(device_names | tr ' ' '\n')" | head -n 1)
  claim a "ifName=$wanted" | create
  pod a a | create
  is_running a
  for name in b c; do
    claim "$name" origin=host | create
    pod "$name" "$name" | create
    is_running b
  done
  eventually prints 'QuotaReached: .*at most 2' events c
  is_silent kubectl get pod c -o 'jsonpath={.spec.nodeName}'
  prints 'lab[0-3] .*at most 2' lab user drawbridge devices
  prints '^ok: you hold lab., lab.; .*at most 2' diagnosis host-helper lab user drawbridge doctor
  # A link that is revoked no longer counts.
  revoke_lease
  is_running c
}

@test "a child counts against the quota until it is revoked" {
  add_link share0 7
  # The quota of whole links still has room.
  with_policy 's/^    \(children\|addressed\): .*/&\n    maxDevices: 1/'
  eventually prints '^lab[01] share0-child[0-9]+$' device_names
  for name in a b; do
    claim "$name" ifName=share0 | create
    pod "$name" "$name" | create
    is_running a
  done
  eventually prints 'QuotaReached: [^;]*at most 1 of these children\. ' events b
  revoke_lease
  is_running b
}

@test "a pod that waits for anything else is not told of the quota, and one that wants too many is" {
  with_policy 's/^    addressed: true/&\n    maxDevices: 1/'
  eventually prints '^lab[01]$' device_names
  claim typo ifName=lbb0 | create
  pod typo typo | create
  claim large origin=host | create '.spec.devices.requests[0].exactly.count = 2'
  pod large large | create '.spec.containers[0].resources.requests.memory = "900Gi"'
  for name in typo large; do eventually prints FailedScheduling events "$name"; done
  claim two origin=host | create '.spec.devices.requests[0].exactly.count = 2'
  pod two two | create
  eventually prints QuotaReached events two
  for name in typo large; do refute prints QuotaReached events "$name"; done
}

@test "a pod waits for a host helper that is down, and is not replaced" {
  # shellcheck disable=SC2329  # teardown calls it.
  undo() { lab start host-helper 2>/dev/null; }
  claim c ifName=lab0 "$FAST0" | template
  lab stop kubelet
  pod p | owned_by Job c | create '.spec.backoffLimit = 0'
  eventually kubectl wait --for=condition=PodScheduled --timeout=0 pods -l app=p
  lab stop host-helper
  lab start kubelet
  # Longer than a device may be missing.
  sleep 10
  lab start host-helper
  eventually is_replaced ''
  refute prints PodReplaced events p
}

@test "a user is told the true reason for a link that the policy withholds, and what they still hold" {
  add_link other0 2
  devices=$(lab user drawbridge devices)
  [[ $devices =~ lab0.*Not\ offered.*other0\ +"the host's policy does not lend it to you" ]]
  claim c ifName=lab0 | create
  pod p c | create
  is_running p
  with_policy 's/users: \[61000/users: [61009/'
  eventually prints '^ok: you hold lab0; it lends you nothing more' diagnosis host-helper lab user drawbridge doctor
}

@test "a Deployment's pod whose link is revoked stays while it runs, and is replaced once it cannot start, or on request" {
  claim c origin=host "$FAST0" | template
  pod p | owned_by Deployment c | create
  eventually is_replaced ''
  first=$(running_pods)
  revoke_lease
  eventually prints 'DeviceLost: .*A pod that a controller owns is replaced once none of its containers runs' events "$first"
  # The controller looks once a second.
  sleep 3
  end_container "$first"
  eventually is_replaced "$first"
  prints "PodReplaced: deleted the pod $first, .*has left the pod" events "${first%-*}"

  second=$(running_pods)
  kubectl annotate pod "$second" drawbridge.dra/replace=always
  revoke_lease
  eventually is_replaced "$second"
}

@test "pods that name one claim are replaced once, after the claim has let go of the lost link" {
  claim c origin=host "$FAST0" | create
  pod p c | jq '.metadata.annotations["drawbridge.dra/replace"] = "always"' | owned_by Deployment | create '.spec.replicas = 3'
  eventually is_replaced ''
  eventually prints '^node1 node1 node1$' kubectl get pods -o 'jsonpath={..spec.nodeName}'
  first=$(running_pods)
  lost=$(claim_status c .device)
  with_policy "s/name: \"lab\\*\"/name: $([[ $lost == lab0 ]] && echo lab1 || echo lab0)/"
  revoke_lease
  eventually is_replaced "$first"
  [[ $(claim_status c .device) != "$lost" && $(kubectl get events --field-selector reason=PodReplaced -o name | wc -l) == 3 ]]
}

@test "the controller may delete only the pods that it replaces, and change nothing else of them" {
  as_controller() { kubectl --as system:serviceaccount:drawbridge:drawbridge-controller "$@" --dry-run=server; }
  kubectl create configmap owner
  # kubectl reads what it patches.
  kubectl create role status-reader --verb=get --resource=pods/status
  kubectl create rolebinding status-reader --role=status-reader --serviceaccount=drawbridge:drawbridge-controller
  owned=".metadata.ownerReferences = [{apiVersion: \"v1\", kind: \"ConfigMap\", name: \"owner\", controller: true,
    uid: \"$(kubectl get configmap owner -o 'jsonpath={.metadata.uid}')\"}]"
  claim c ifName=lab0 | create
  pod runs c | create "$owned"
  pod waits absent | create "$owned"
  pod bare absent | create
  pod plain | create "$owned | del(.spec.resourceClaims)"
  is_running runs
  as_controller delete pod waits
  for name in bare plain; do prints 'only a pod that has a claim, and a controller' as_controller delete pod "$name"; done
  prints 'a pod that runs only if' as_controller delete pod runs
  kubectl annotate pod runs drawbridge.dra/replace=always
  as_controller delete pod runs
  as_controller patch pod runs --subresource=status -p '{"status": {"conditions": [{"type": "DisruptionTarget", "status": "True"}]}}'
  for change in '"status": {"message": "x"}' '"metadata": {"labels": {"a": "b"}}' '"status": {"conditions": [{"type": "Ready", "status": "False"}]}'; do
    prints 'may change nothing of a pod but' as_controller patch pod runs --subresource=status -p "{$change}"
  done
  kubectl annotate pod waits drawbridge.dra/replace=never
  refute as_controller delete pod waits
  refute kubectl auth can-i delete pods --as system:serviceaccount:drawbridge:drawbridge-agent
  kubectl delete configmap/owner {role,rolebinding}/status-reader
}

@test "grants that the kubelet has forgotten end with their claims, and not while their pods run" {
  hold_both() {
    claim link ifName=lab0 "$FAST0" | create
    cpu_claim cpu | create
    pod p link cpu | create '.spec.containers[0].resources.requests.cpu = 1'
    is_running p
  }
  hold_both
  lab stop kubelet
  kubectl delete pod p --force --grace-period=0
  kubectl delete resourceclaims --all
  node sh -c 'rm /var/lib/*/dra_manager_state'
  # Longer than the agent leaves to the kubelet. The sandbox still runs.
  sleep 7
  leases=$(host drawbridge leases)
  lab start kubelet
  [[ $leases =~ lab0\ +lent ]]
  eventually nothing_is_left
  prints 'ended the grant of default/(link|cpu), which no pod wants' logs_of agent
  hold_both
  reaches_peer p
}

@test "a pod ends, and its link goes home, after its family has been switched off" {
  claim c ifName=lab0 "$FAST0" | create
  pod p c | create
  is_running p
  upgrade --set config.net.enabled=false
  eventually is_silent device_names
  reaches_peer p
  kubectl delete pod p --timeout="${WAIT_SECONDS}s"
  eventually nothing_is_left
}
