#!/usr/bin/env bats
# A whole Usernetes cluster on two hosts, by an ordinary user with rootless Podman and
# 2,000 subordinate ids. The tests build on one another's state.

# shellcheck disable=SC2016  # The hosts' shells expand what is in single quotes.

# shellcheck source=tests/usernetes/hosts.bash
source "$BATS_TEST_DIRNAME/hosts.bash"

setup_file() {
  fill_shared_folder tests/usernetes/prepare-user
  for host in 1 2; do as_root_on "$host" sh -ec '/shared/prepare-host "$0"; /shared/prepare-user "$0"' "$host"; done
}

setup() { [[ ! -e $BATS_FILE_TMPDIR/failed ]] || skip "an earlier step has failed"; }

teardown() {
  [[ -z ${BATS_TEST_COMPLETED:-}${BATS_TEST_SKIPPED:-} ]] || return 0
  touch "$BATS_FILE_TMPDIR/failed"
  kubectl get pods --all-namespaces -o wide || true
  kubectl get events --all-namespaces --field-selector type=Warning | cut -c1-400 | tail -n 40 || true
}

# pod_on HOST NAME CLAIM...: with no privilege.
pod_on() {
  IMAGE=localhost/rdma-example:1 pod "${@:2}" | create '.spec.nodeSelector["kubernetes.io/hostname"] = "u7s-host'"$1"'" |
    .spec.containers[0].securityContext = {runAsUser: 1000, allowPrivilegeEscalation: false, capabilities: {drop: ["ALL"]},
      seccompProfile: {type: "RuntimeDefault"}}'
}

address_of() { kubectl get pod "$1" -o 'jsonpath={.status.podIP}'; }

node_id() { on "$1" 'podman ps --quiet'; }

all_is_ready() { kubectl wait --for=condition=Ready --timeout=0 nodes --all && kubectl wait --for=condition=Ready --timeout=0 pods --all --all-namespaces; }

@test "before there is a node, doctor checks the host: its cgroups, its ids and its storage" {
  run -0 on 1 'drawbridge-usernetes doctor'
  [[ $output =~ ok\ +cgroups.*ok\ +subordinate-ids\ +you\ have\ 2000.*ok\ +storage\ .*ext4 ]]
  run -1 on 1 'XDG_DATA_HOME=/shared/home /shared/dist/drawbridge-usernetes doctor'
  [[ $output =~ failed\ +storage\ +/shared/home/containers/storage\ is\ on\ 9p.*graphroot ]]
}

@test "kubeadm starts a cluster on the first host, and the second joins it" {
  on_both on 'make up'
  on 1 'make kubeadm-init'
  on 1 'if grep -qw install-cni Makefile; then make install-cni; else make install-flannel; fi'
  on 1 'make kubeconfig join-command'
  on 2 'make kubeadm-join'
  prints 'no address yet: u7s-host2.*make sync-external-ip' on 1 'drawbridge-usernetes install'
  on 1 'make sync-external-ip'
  shown_kubectl taint node u7s-host1 node-role.kubernetes.io/control-plane-
  eventually all_is_ready
  shown_kubectl get nodes -o wide
  prints '^ExternalIP 192.0.2.2,ExternalIP 192.0.2.3,$' kubectl get nodes -o 'jsonpath={range .items[*].status.addresses[*]}{.type} {.address},{end}'
  eventually prints '"cgroupDriver":"systemd"' kubectl get --raw /api/v1/nodes/u7s-host2/proxy/configz
  prints '^ *0 +1000 +1[[:space:]]+1 +[0-9]+ +2000$' kubectl -n kube-flannel exec daemonset/overlay -- cat /proc/self/uid_map
}

@test "add changes nothing while it would bring back another node than the one that runs" {
  before=$(node_id 2)
  run -1 on 2 'PORT_ETCD=2379 HOST_IP=192.0.2.9 drawbridge-usernetes add --yes'
  [[ $output == *'would not bring the same node back'*"HOST_IP='192.0.2.3'"* && $output == *'PORT_ETCD as one of '*12379* ]]
  prints 'the node was started with site.yaml.*Give --target' on 2 'COMPOSE=podman-compose drawbridge-usernetes add --yes'
  if on 2 'grep -q "CNI:" docker-compose.yaml'; then prints "CNI='flannel'" on 2 'CNI=calico drawbridge-usernetes add --yes'; fi
  [[ $(node_id 2) == "$before" ]]
  on 2 'test ! -e .drawbridge'
}

@test "the README's commands add Drawbridge, also with the login host's HOSTNAME" {
  for host in 1 2; do
    as_root_on "$host" sh -ec 'dpkg --install /shared/dist/*.deb
      echo "rules: [{users: [alice], devices: [{name: vf0}]}]" >/etc/drawbridge/policy.yaml'
  done
  on 1 'drawbridge-usernetes add --yes'
  on 2 'HOSTNAME=host1 drawbridge-usernetes add --yes'
  prints '^host1.yaml host2.yaml$' on 1 'cd .drawbridge; echo *.yaml'
  prints '^ours$' on 2 'podman exec "$(podman ps --quiet)" printenv SITE'
  added=$(node_id 2)
  on 2 'make up'
  [[ $(node_id 2) == "$added" ]]
  eventually all_is_ready
  on 1 'drawbridge-usernetes install'
  eventually all_is_ready
  run -0 on 1 'drawbridge-usernetes doctor'
  [[ $output != *Warning* && $output =~ registered\ 256\ MiB\ with\ rxe0.*you\ may\ borrow\ vf0.*every\ node\ has\ its\ address.*ready\ on\ 2\ of\ 2 ]]
  on 2 'drawbridge-usernetes doctor'
}

@test "the guide's example gets a NIC of its host" {
  shown_kubectl get resourceslices
  shown_kubectl apply -f examples/link
  shown_kubectl wait --for=condition=Ready --timeout=10m pod/link-user
  prints 'inet 198.18.0.10/24' shown_kubectl exec link-user -- ip -4 address show fast0
  kubectl delete -f examples/link
  for host in 1 2; do eventually as_root_on "$host" ip link show vf0 up; done
}

@test "install can be repeated, with values" {
  on 1 'drawbridge-usernetes install --set config.gpu.enabled=true,metrics.service=true'
  eventually all_is_ready
  prints 'ok +gpu-libraries' on 1 'drawbridge-usernetes doctor'
}

@test "with one more rule, ordinary pods take the tunnel, which stays for the rest" {
  for host in 1 2; do
    as_root_on "$host" sh -ec 'uplink=$(ip -oneline address show to 192.0.2.0/24 | cut -d" " -f2)
      sed -i "s/]$/, {users: [alice], devices: [{name: $uplink}], children: {types: [vxlan]}}]/" /etc/drawbridge/policy.yaml
      systemctl reload drawbridge-host-helper'
    pod_on "$host" "p$host"
  done
  is_running p1 p2
  in_pod p2 sh -c 'echo over the tunnel >/tmp/index.html; httpd -p 8080 -h /tmp >/dev/null 2>&1'
  eventually prints 'u7s-host1 +u7s-host2 +tunnel.*u7s-host2 +u7s-host1 +tunnel' on 1 'drawbridge-usernetes peers'
  as_root_on 2 nft 'table inet blocked { chain in { type filter hook input priority 0; udp dport 8472 drop; }; }'
  eventually prints '^over the tunnel$' in_pod p1 wget -q -T 30 -O - "http://$(address_of p2):8080/"
  as_root_on 2 nft delete table inet blocked
  remove_workloads
}

@test "the webhook answers, and a pod scrapes each agent's metrics" {
  try_bad_claim() { cpu_claim c '{"allocationMode": "All"}' | kubectl create --dry-run=server -f -; }
  eventually prints 'denied the request|Warning' try_bad_claim
  # Linux 7.3 gives a rootless node no bridge netfilter, so a pod reaches only the DNS servers of other nodes.
  dns_node=$(kubectl -n kube-system get pods -l k8s-app=kube-dns -o 'jsonpath={.items[0].spec.nodeName}')
  pod_on $((3 - ${dns_node#u7s-host})) scraper
  is_running scraper
  read -r -a relays <<<"$(kubectl -n drawbridge get endpointslices -l kubernetes.io/service-name=drawbridge-metrics -o 'jsonpath={..addresses[0]}')"
  [[ ${#relays[@]} == 2 ]]
  for relay in "${relays[@]}"; do
    eventually prints 'drawbridge_devices\{driver="net.drawbridge.dra"\} [1-9]' in_pod scraper wget -q -T 30 -O - "http://$relay:9478/metrics"
  done
  eventually prints "${relays[0]}" in_pod scraper nslookup -type=a drawbridge-metrics.drawbridge.svc.cluster.local
  kubectl delete pod scraper
}

@test "unprivileged pods on the two hosts pass verbs traffic, and get a host NIC each" {
  for host in 1 2; do
    claim "verbs$host" rdmaDevice=rxe0 '{"verbsOnly": true}' | create
    claim "nic$host" ifName=vf0 '{"interface": {"name": "fast0", "addresses": ["198.18.50.1'"$host"'/24"]}}' | create
    pod_on "$host" "p$host" "verbs$host" "nic$host"
  done
  is_running p1 p2
  packets() { as_root_on 2 cat /sys/class/infiniband/rxe0/ports/1/hw_counters/rcvd_pkts; }
  before=$(packets)
  in_pod p1 timeout 600 ibv_rc_pingpong -g 1 -n 50 >/dev/null 2>&1 3>&- &
  eventually prints 18515 in_pod p1 netstat -lt
  # The two meet over the overlay, and then speak by their hosts' cards.
  prints 'remote address.*198.18.50.101.*50 iters in' in_pod p2 timeout 300 ibv_rc_pingpong -g 1 -n 50 "$(address_of p1)"
  wait $!
  (($(packets) - before >= 200))

  in_pod p1 sh -c 'echo over the NICs >/tmp/index.html; httpd -p 198.18.50.11:8080 -h /tmp >/dev/null 2>&1'
  eventually prints '^over the NICs$' in_pod p2 wget -q -T 30 -O - http://198.18.50.11:8080/
  for host in 1 2; do
    refute as_root_on "$host" ip link show vf0
    prints 'alice.*lent' on "$host" 'drawbridge leases'
  done
  remove_workloads
  for host in 1 2; do eventually as_root_on "$host" ip link show vf0; done
}

@test "a GPU pod gets its host's library and hook, a denied GPU is not offered, and a CPU is pinned" {
  prints '^u7s-host1 2,u7s-host2 1$' of gpu slices 'map("\(.spec.nodeName) \(.spec.devices | length)") | sort | join(",")'
  prints "device cgroup denies /dev/dri/renderD129" on 2 'podman exec "$(podman ps --quiet)" /opt/drawbridge/bin/drawbridge devices'
  for host in 1 2; do
    cpu_claim "gpu$host" '{"deviceClassName": "gpu.drawbridge.dra"}' | create
    pod_on "$host" "p$host" "gpu$host"
  done
  cpu_claim cpu | create
  cpu_pod pinned cpu | create '.spec.nodeSelector["kubernetes.io/hostname"] = "u7s-host2"'
  is_running p1 p2 pinned
  for host in 1 2; do
    prints "^the library of host$host.the hook of host$host$" in_pod "p$host" sh -c ': <>"$(echo /dev/dri/renderD*)"; cat /usr/lib64/libmadeup.so.1 /from-hook'
  done
  refute in_pod pinned ls /usr/lib64/libmadeup.so.1
  [[ $(cpus_of pinned) == [01] ]]
  eventually prints "^$((1 - $(cpus_of pinned)))$" cpus_of p2
  remove_workloads
}

@test "uninstall and remove leave the checkout as it was, and the cluster running" {
  on 1 'drawbridge-usernetes uninstall'
  is_silent kubectl get resourceslices,deviceclasses -o name
  for host in 1 2; do prints 'No leases' as_root_on "$host" drawbridge leases; done
  for host in 2 1; do on "$host" 'drawbridge-usernetes remove --yes'; done
  on 1 'test ! -e GNUmakefile -a ! -e .drawbridge'
  is_silent on 2 'podman exec "$(podman ps --quiet)" find /etc /opt -maxdepth 2 -name "drawbridge*" -o -name libibverbs.d'
  eventually all_is_ready
}
