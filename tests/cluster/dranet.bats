#!/usr/bin/env bats
# What people who come from DraNet rely on. tests/kernel has each setting.

# shellcheck source=tests/cluster/lab.bash
source "$BATS_TEST_DIRNAME/lab.bash"
# shellcheck source=tests/cluster/explain.bash
source "$BATS_TEST_DIRNAME/explain.bash"

RIVAL=/var/lib/kubelet/plugins_registry/rival

undo() {
  if [[ -s $BATS_TEST_TMPDIR/server ]]; then host kill "$(<"$BATS_TEST_TMPDIR/server")"; fi
  if [[ -s $BATS_TEST_TMPDIR/rival ]]; then node sh -c "kill $(<"$BATS_TEST_TMPDIR/rival"); rm -r $RIVAL"; fi
  kubectl delete deviceclass dra.net --ignore-not-found
  kubectl delete customresourcedefinitions,configmaps -n kube-system -l test=ranges
}

server_log() { host cat /run/lab/dnsmasq.log; }

# Another driver that is registered as dra.net: an agent with no helper.
start_rival() {
  # shellcheck disable=SC2016
  node sh -c 'mkdir -p "$0/plugins/drawbridge" "$0/plugins_registry/drawbridge"
    drawbridge-agent --kubelet-root "$0" --config "$1" --kubeconfig /run/lab/pki/admin.kubeconfig --http-address "" --handlers-dir "" \
      >/dev/null 2>&1 3>&- 4>&- & echo $!' "$RIVAL" /run/lab/dranet.yaml >"$BATS_TEST_TMPDIR/rival"
  eventually node test -S "$RIVAL/plugins_registry/drawbridge/dra.net.sock"
}

@test "with the preset, it waits for the old driver to go, and DraNet's class, claim and pod work unchanged" {
  add_link base0 5
  host ip -batch - <<END
address flush dev base0
link add labm link base0 up type macvlan
address add 198.18.5.1/24 dev labm
route add 198.19.5.0/24 via 198.18.5.2 src 198.18.5.1
END
  host sh -c "echo '{net: {driverName: dra.net}, cpu: &off {enabled: false}, gpu: *off, dev: *off}' >/run/lab/dranet.yaml"
  start_rival
  touch "$BATS_TEST_TMPDIR/upgraded"
  lab helm upgrade drawbridge deploy/helm/drawbridge --namespace drawbridge --force-conflicts --set 'presets={dranet}'
  eventually prints 'another driver is serving dra.net on this node' logs_of folders
  refute pid_of agent
  undo
  rm "$BATS_TEST_TMPDIR/rival"
  has_rolled_out
  DRIVER=dra.net eventually prints '^labm$' device_names
  kubectl apply -f examples/dranet.yaml
  is_running switched
  prints 'far end of base0' in_pod switched wget -q -T 5 -O - http://198.18.5.2/
  prints '198.19.5.0/24 via 198.18.5.2 dev dranet0' in_pod switched ip route
  prints 'from 198.18.5.10 lookup 100' in_pod switched ip rule
  eventually prints '"interfaceName":"dranet0"' claim_status tuned .networkData
  DRIVER=dra.net link_pod second ifName=labm
  is_explained second held 'labm on node1: pod default/switched'
  remove_link_pod second
  kubectl delete pod switched
  eventually prints 'No leases' host drawbridge leases
  restore_chart
  kubectl get deviceclass dra.net
  kubectl delete resourceslices --field-selector spec.driver=dra.net
}

@test "a claim with no settings gets the link with its host's addresses and routing" {
  claim c ifName=lab0 | create
  pod p c | create
  is_running p
  [[ $(address_of p lab0) == '198.18.0.1/24 2001:db8::1/64' ]]
  prints '198.19.0.0/24 via 198.18.0.2' in_pod p ip route show table 100
  prints 'from 198.18.0.1 lookup 100' in_pod p ip rule
}

# custom_resource NAME VERSION KIND SPEC_JSON: one object of a kind that a CNI defines.
custom_resource() {
  kubectl create -f - <<END
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: $1, labels: {test: ranges}}
spec: {group: ${1#*.}, scope: Cluster, names: {plural: ${1%%.*}, kind: $3}, versions: [{name: $2, served: true, storage: true,
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}
END
  kubectl wait --for=condition=Established "customresourcedefinition/$1"
  echo "{\"apiVersion\": \"${1#*.}/$2\", \"kind\": \"$3\", \"metadata\": {\"name\": \"one\"}, \"spec\": $4}" | create
}

@test "the pod ranges of Calico, Cilium and kubeadm stay the CNI's" {
  custom_resource ippools.crd.projectcalico.org v1 IPPool '{"cidr": "100.64.0.0/16"}'
  custom_resource ciliumnodes.cilium.io v2 CiliumNode '{"ipam": {"podCIDRs": ["100.65.0.0/24"]}}'
  kubectl -n kube-system create configmap kubeadm-config --from-literal 'ClusterConfiguration=networking: {podSubnet: 100.66.0.0/16}'
  kubectl -n kube-system label configmap kubeadm-config test=ranges
  # It would remember the ranges for a minute.
  kill_container agent
  add_link lab2 2
  host ip route add 100.64.0.0/10 via 198.18.2.2
  claim c ifName=lab2 | create
  pod p c | create
  is_running p
  for to in 100.{64,65,66}.0.9; do prints 'dev eth0' in_pod p ip route get "$to"; done
  prints 'dev lab2' in_pod p ip route get 100.67.0.9
}

# bats test_tags=runtime
@test "DHCP takes, renews and releases a lease, through a client that can do little" {
  host sh -c ': >/run/lab/dnsmasq.log; ip netns exec lab1-peer dnsmasq --conf-file=/dev/null --port=0 --no-ping --leasefile-ro --user=root \
    --dhcp-authoritative --dhcp-range=198.18.1.100,198.18.1.110,2m --dhcp-option=121,198.19.7.0/24,198.18.1.2,0.0.0.0/0,198.18.1.2,203.0.113.1/32,198.18.1.2,192.0.2.0/24,198.18.1.2 \
    --log-facility=/run/lab/dnsmasq.log --pid-file=/run/lab/dnsmasq.pid >/dev/null 2>&1 3>&- 4>&-; cat /run/lab/dnsmasq.pid' >"$BATS_TEST_TMPDIR/server"
  claim c ifName=lab1 '{"interface": {"dhcp": true}, "routes": [{"destination": "198.19.8.0/24", "gateway": "198.18.1.2"}],
    "rules": [{"source": "198.18.1.0/24", "table": 50}]}' | create
  pod p c | create
  is_running p
  reaches_peer p 1
  address=$(address_of p lab1)
  [[ $address == 198.18.1.1[01]?/24 ]]
  prints '198.19.7.0/24 via 198.18.1.2.*198.19.8.0/24 via' in_pod p ip route
  # A Service, the node, and the outside.
  for to in 203.0.113.1 192.0.2.1 198.20.0.1; do prints 'dev eth0' in_pod p ip route get "$to"; done
  eventually prints "$address" claim_status c .networkData.ips

  client=$(node pgrep udhcpc)
  prints 'Uid:.1719.1719.1719.*CapPrm:.0{12}2400.*NoNewPrivs:.1' node cat "/proc/$client/status"
  refute prints 'nri|drawbridge|net:' node ls -l "/proc/$client/fd"
  # A busy client repeats its requests, so the log's order counts, and no total.
  newer_log() { server_log | tail -n "+$((logged + 1))"; }
  logged=$(server_log | wc -l)
  node kill -USR1 "$client" # What half of the lease's time would do.
  eventually prints 'DHCPREQUEST.*DHCPACK' newer_log

  logged=$(server_log | wc -l)
  kill_container helper
  eventually prints 'DHCPDISCOVER.*DHCPACK' newer_log
  [[ $(address_of p lab1) == "$address" ]]
  refute prints DHCPRELEASE server_log
  [[ $(in_pod p ip rule | grep -c 'lookup 50') == 1 ]]

  # As when the lease runs out.
  node nsenter --target "$(node pgrep udhcpc)" --net ip -4 address flush dev lab1
  eventually prints '^False Unhealthy: the link has lost its DHCP lease' ready_condition c
  eventually prints '^0$' metadata p 'resourceclaims/c/*' '[.requests[0].devices[0].networkData.ips[]? | select(contains("."))] | length'
  node kill -USR1 "$(node pgrep udhcpc)"
  eventually prints '^True' ready_condition c
  prints '198.19.8.0/24 via' in_pod p ip route
  kubectl delete pod p
  eventually prints "DHCPRELEASE.* ${address%/*} " server_log
  refute node pgrep udhcpc
}

@test "without a DHCP server, the container does not start, and the link goes home" {
  claim c ifName=lab1 '{"interface": {"dhcp": true}}' | create
  pod p c | create
  eventually prints 'AttachFailed: link lab1: interface.dhcp: no server has given a lease' events p
  [[ $(kubectl get pod p -o 'jsonpath={.status.phase}') == Pending ]]
}
