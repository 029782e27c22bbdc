#!/usr/bin/env bats
# A rootless node's only address is its host's, which passes on only the kubelet's port.
# two-nodes.bats has a node whose address has not come yet.

# shellcheck source=tests/cluster/lab.bash
source "$BATS_TEST_DIRNAME/lab.bash"

undo() {
  if [[ -n ${has_other_address:-} ]]; then lab sync-external-ip 1 && restart_drawbridge; fi
}

metrics_address() {
  kubectl -n drawbridge get endpointslices -l kubernetes.io/service-name=drawbridge-metrics \
    -o 'jsonpath={..addresses[0]}:{..ports[0].port}'
}

# scrape PATTERN: as a Prometheus in the pod network would.
scrape() { prints "$1" in_pod scraper wget -q -T 5 -O - "http://$(metrics_address)/metrics"; }

@test "the agent's pod has an address that is not in the node, and passes its probes" {
  prints '^\[\{"address":"192.0.2.1","type":"ExternalIP"\}\]$' kubectl get node node1 -o 'jsonpath={.status.addresses}'
  refute prints '192.0.2.1/' node ip address
  refute node curl --silent --noproxy '*' http://192.0.2.1:9478/healthz
  refute host curl --silent --noproxy '*' http://192.0.2.11:9478/healthz
  prints '^ok$' host curl --silent --insecure --noproxy '*' https://192.0.2.1:10250/healthz
  restart_drawbridge
  has_rolled_out
  prints '^192.0.2.1 0 0$' kubectl -n drawbridge get pods -l app.kubernetes.io/name=drawbridge \
    -o 'jsonpath={..podIP} {..containerStatuses[*].restartCount}'
  prints '^ok: node1 has its address' diagnosis node-addresses node drawbridge doctor --kubeconfig /run/lab/pki/admin.kubeconfig
}

@test "metrics reach the pod network through a relay, and not without one" {
  pod scraper | create
  upgrade --set metrics.service=true
  is_running scraper
  eventually scrape 'drawbridge_devices\{driver="net.drawbridge.dra"\} 2'
  agent=$(pid_of agent)
  node kill -STOP "$agent"
  run scrape 503
  node kill -CONT "$agent"
  [[ $status == 0 ]]
  eventually scrape drawbridge_devices

  upgrade --set metrics.service=true,metrics.relay=false
  eventually prints '^192.0.2.1:9478$' metrics_address
  scrape 'Connection refused'
}

@test "the host's link that has the node's address is not offered, though the host lends it" {
  has_other_address=true
  kubectl patch node node1 --subresource=status --type=merge -p '{"status": {"addresses": [{"type": "ExternalIP", "address": "198.18.1.1"}]}}'
  kubectl -n drawbridge delete pods -l app.kubernetes.io/name=drawbridge
  eventually prints '^ok' agent_get /readyz
  eventually prints '^lab0$' device_names
  prints 'you may borrow lab0 \(whole\), lab1' node drawbridge doctor
}
