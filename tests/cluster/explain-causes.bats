#!/usr/bin/env bats
# `drawbridge why` names each cause of a waiting pod, and after its fix the pod runs.

# shellcheck source=tests/cluster/lab.bash
source "$BATS_TEST_DIRNAME/lab.bash"
# shellcheck source=tests/cluster/explain.bash
source "$BATS_TEST_DIRNAME/explain.bash"

undo() {
  lab start host-helper 2>/dev/null
  kubectl delete daemonsets,resourcequotas --all
  kubectl delete --ignore-not-found clusterrolebinding/tenant
  kubectl -n kube-public delete --ignore-not-found pods,resourceclaims,rolebindings,serviceaccounts -l test=explain
}

# Waits for the one Pending pod, and prints its name.
pending_pod() {
  eventually prints '^pod/[^[:space:]]+$' kubectl get pods --field-selector status.phase=Pending -o name >&2
  kubectl get pods --field-selector status.phase=Pending -o 'jsonpath={.items[0].metadata.name}'
}

# Runs the kubectl command with which the fix for POD ends.
apply_fix() { eval "$(why "$1" -o json | jq -er '.findings[0].fix | match("kubectl .*").string')"; }

# The kubelet tries a pod again when it changes, and otherwise only after a minute.
hurry() { kubectl annotate --overwrite pod "$1" "tried=$RANDOM"; }

@test "a selector that nothing matches is quoted with the values on offer, also by the kubectl plugin" {
  link_pod p ifName=lbb0
  is_refused p
  is_explained p selector "No device matches .*ifName.* == 'lbb0', in request \"link\" of the claim p.*ifName is \"lab0\", \"lab1\""
  host ln -sf drawbridge /run/lab/bin/kubectl-drawbridge
  [[ $(kubectl drawbridge why pod/p) == "$(why p)" ]]
  prints $'\np +p +- +- +- +- +Pending$' kubectl drawbridge claims
  prints $'^p\n:4$' host sh -c "cp $ROOT/deploy/packages/kubectl-completion /run/lab/bin && kubectl-completion why --kubeconfig $KUBECONFIG_OF_USER ''"
  remove_link_pod p
  link_pod p ifName=lab0
  is_running p
  prints '^The pod default/p runs on node1, and waits for nothing.$' why p
  run -1 why absent
  [[ $output == *'the namespace "default" has no pod "absent"' ]]
}

@test "who holds a device is named to those who may see it, and claims lists addresses and CPUs" {
  claim link ifName=lab0 "$FAST0" | create
  cpu_claim cpu | create
  pod a link cpu | create '.spec.containers[0].resources.requests.cpu = 1'
  is_running a
  eventually prints "^POD +CLAIM +NODE +DEVICE +ADDRESS +CPUS +STATE
a +cpu +node1 +cpudev[0-9]+ +- +$(cpus_of a) +Attached
a +link +node1 +lab0 +198.18.0.10/24 +- +Attached$" claims
  prints '^No claims on the node "node2" in the namespace default.$' claims --node node2

  # A tenant of kube-public, whose kubeconfig has that namespace in a context that is not the current one.
  there=(kubectl -n kube-public)
  mark='.metadata += {namespace: "kube-public", labels: {test: "explain"}}'
  claim b ifName=lab0 | create "$mark"
  pod b b | create "$mark"
  "${there[@]}" create serviceaccount tenant --dry-run=client -o json | create "$mark"
  "${there[@]}" create rolebinding tenant --clusterrole=view --serviceaccount=kube-public:tenant --dry-run=client -o json | create "$mark"
  tenant=(--kubeconfig /run/lab/pki/tenant.kubeconfig)
  host cp "$KUBECONFIG_OF_USER" "${tenant[1]}"
  kubectl "${tenant[@]}" config set-credentials tenant --token "$("${there[@]}" create token tenant)"
  kubectl "${tenant[@]}" config set-context tenant --user tenant --namespace kube-public --cluster "$(kubectl config get-clusters | tail -n 1)"
  tenant+=(--context tenant)
  "${there[@]}" wait --for=condition=PodScheduled=False pod/b

  prints 'Other claims hold .*lab0 on node1: pod default/a \(claim link\)' why b -n kube-public
  prints $'\ndefault +a +link .*\nkube-public +b +b .*Pending$' claims -A
  prints '^unknown$' causes b "${tenant[@]}"
  prints 'cannot allocate all claims.*You may not list all deviceclasses, nodes, resourceclaims, resourceslices' why b "${tenant[@]}"
  prints $'\nb +b .*Pending$' claims "${tenant[@]}"
  run -1 claims -A "${tenant[@]}"
  [[ $output == *'cannot list resource "resourceclaims"'* ]]
  kubectl create clusterrolebinding tenant --clusterrole=drawbridge-viewer --serviceaccount=kube-public:tenant
  eventually prints '^held$' causes b "${tenant[@]}"

  kubectl delete pod a
  "${there[@]}" wait --for=condition=Ready --timeout="${WAIT_SECONDS}s" pod/b
}

@test "the host's quota is blamed for the links that it withholds, and for nothing else" {
  link_pod a ifName=lab0
  is_running a
  with_policy 's/^    addressed: true/&\n    maxDevices: 1/'
  eventually prints '^lab0$' device_names
  link_pod b ifName=lab1
  link_pod typo ifName=lbb1
  link_pod same ifName=lab0
  cpu_claim gpu '{"deviceClassName": "gpu.drawbridge.dra", "count": 30}' | create
  pod gpu gpu | create
  is_refused b typo same gpu
  is_explained b host-quota 'keeps lab1 on node1 from being offered: .*at most 1.*lab0 on node1: pod default/a.*raise maxDevices'
  is_explained typo selector
  is_explained same held
  is_explained gpu '(no-devices|too-few)'
  with_policy 's/maxDevices: 1/maxDevices: 2/'
  is_running b
}

@test "a ResourceQuota that keeps a claim from being made is named with its users" {
  kubectl create quota links "--hard=$DRIVER.deviceclass.resource.k8s.io/devices=1"
  eventually prints 'devices":"0"' kubectl get quota links -o 'jsonpath={.status.used}'
  claim t origin=host | template
  template_pod a t
  is_running a
  template_pod b t
  eventually prints 'exceeded quota' events b
  is_explained b resource-quota 'ResourceQuota links .* allows 1 of .*with 1 in use.*1 device: pod default/a'
  kubectl delete pod a
  is_running b
}

@test "a host helper that is down is blamed for pods that wait for a link or to return one" {
  link_pod ends ifName=lab1
  is_running ends
  prints $'\ndrawbridge_host_helper_down 0\n.*\ndrawbridge_host_devices 2\n' agent_get /metrics
  lab stop host-helper
  link_pod p ifName=lab0
  link_pod own origin=node
  kubectl delete pod ends --wait=false
  is_refused p own
  is_explained p host-helper 'The host helper of node1 is down.*systemctl restart drawbridge-host-helper'
  is_explained ends host-helper 'is being deleted.*lab1 cannot go back'
  is_explained own '(selector|no-devices)'
  prints $'\ndrawbridge_host_helper_down 1\n' agent_get /metrics
  lab start host-helper
  is_running p
  eventually prints '^null$' slices '.[0].metadata.annotations'
  prints $'\ndrawbridge_host_helper_down 0\n' agent_get /metrics
  hurry ends || true
}

@test "an empty address pool is named with its users, and the alerts' metrics show it" {
  add_link share0 7
  upgrade --set metrics.service=true --set-json \
    'config.net.addressPools=[{"devices": [{"name": "share*"}], "subnet": "198.18.7.0/24", "first": "198.18.7.10", "last": "198.18.7.10"}]'
  scrape() {
    agent_get /metrics
    host curl --silent --noproxy '*' "http://$(kubectl -n drawbridge get endpointslices -l kubernetes.io/service-name=drawbridge-controller-metrics \
      -o 'jsonpath={..addresses[0]}:{..ports[0].port}')/metrics"
  }
  # has_metrics LINE...: each is the end of a name, its labels and its value.
  has_metrics() { for line; do scrape | grep -Fx "drawbridge_$line" || return; done; }
  waiting() { echo "waiting_claims{claim_namespace=\"default\",reason=\"not-$1\"} $2"; }
  pool='{pool="198.18.7.10 to 198.18.7.10"}'
  eventually has_metrics "address_pool_size$pool 1" "address_pool_used$pool 0" "devices_in_use{driver=\"$DRIVER\"} 0" 'helper_connected 1'

  link_pod a ifName=share0
  is_running a
  link_pod b ifName=share0
  link_pod typo ifName=lbb0
  is_explained b address-pool 'pool 198.18.7.10 to 198.18.7.10 had no free address.*198.18.7.10: pod default/a'
  eventually has_metrics "address_pool_used$pool 1" "devices_in_use{driver=\"$DRIVER\"} 1" "$(waiting prepared 1)" "$(waiting allocated 1)" "$(waiting created 0)"
  mapfile -t names < <(grep -o 'drawbridge_[a-z_]*' deploy/helm/drawbridge/alerts.yaml)
  ((${#names[@]} > 0))
  for name in "${names[@]}"; do prints $'\n'"${name}[ {]" scrape; done

  kubectl delete pods a typo
  eventually has_metrics "address_pool_used$pool 0"
  hurry b
  is_running b
  eventually has_metrics "$(waiting prepared 0)" "$(waiting allocated 0)"
}

@test "a rolling update that waits for its own link is told how to go on" {
  claim t ifName=lab0 | template
  claim shared ifName=lab1 | create
  # The scheduler holds back a pod with a claim of its own, and the node one that shares the old pod's.
  pod own | owned_by Deployment t | create
  pod shares shared | owned_by Deployment | create
  for name in own shares; do
    kubectl rollout status --timeout="${WAIT_SECONDS}s" "deployment/$name"
    old=$(kubectl get pods -l "app=$name" -o 'jsonpath={.items[0].metadata.name}')
    kubectl rollout restart "deployment/$name"
    new=$(pending_pod)
    is_explained "$new" rolling-update "Deployment $name waits for itself.*on node1: pod default/$old "
    apply_fix "$new"
    kubectl wait --for=delete --timeout="${WAIT_SECONDS}s" "pod/$old"
    hurry "$new"
    is_running "$new"
  done

  # A second replica of the same revision waits for no update.
  kubectl scale deployment own --replicas=2
  is_explained "$(pending_pod)" held
  kubectl delete deployment own --cascade=foreground

  pod daemon | owned_by DaemonSet t | create '.spec.updateStrategy.rollingUpdate = {maxSurge: 1, maxUnavailable: 0}'
  kubectl rollout status --timeout="${WAIT_SECONDS}s" daemonset/daemon
  kubectl rollout restart daemonset/daemon
  new=$(pending_pod)
  is_explained "$new" rolling-update 'DaemonSet daemon waits for itself'
  apply_fix "$new"
  kubectl rollout status --timeout="${WAIT_SECONDS}s" daemonset/daemon
}

@test "what is missing is named, and a reason that is not about devices is passed on" {
  pod no-claim absent | create
  template_pod no-template absent
  cpu_claim no-class '{"deviceClassName": "nett.drawbridge.dra"}' | create
  pod no-class no-class | create
  claim free ifName=lab0 | create
  pod large free | create '.spec.containers[0].resources.requests.memory = "900Gi"'
  pod elsewhere free | create '.spec.nodeSelector.absent = "label"'
  pod gated free | create '.spec.schedulingGates = [{name: "example.com/queue"}]'
  pod placed free | create '.spec.nodeName = "node1"'
  pod no-image | create '.spec.containers[0] += {image: "localhost/absent", imagePullPolicy: "Never"}'
  is_explained no-claim missing-claim 'ResourceClaim absent, which the namespace default does not have.*it has free, no-class'
  is_explained no-template missing-template
  is_explained no-class missing-class 'nett.drawbridge.dra, which does not exist.*net.drawbridge.dra'
  is_explained placed node-name
  is_explained large other 'not about devices.*Insufficient memory'
  is_explained elsewhere other "didn't match Pod's node affinity/selector"
  is_explained gated other 'scheduling gate example.com/queue'
  is_explained no-image other 'not about devices.*ErrImageNeverPull'
  claim absent ifName=lab1 | create
  is_running no-claim
}
