# shellcheck shell=bash
# What an address from a pool costs, with none in use and with 5,000.

# The agent's own total of seconds in prepare.
prepare_seconds() {
  node curl --silent --noproxy '*' http://127.0.0.1:9478/metrics |
    awk '/^drawbridge_claim_operation_duration_seconds_sum.*"prepare"/ {sum += $2} END {print sum + 0}'
}

four_prepares() {
  local before number
  before=$(prepare_seconds)
  for number in {1..4}; do
    claim "c$number" ifName=share0 | create >/dev/null
    pod "p$number" "c$number" | create >/dev/null
    is_running "p$number" >/dev/null
  done
  jq -n "{prepare_ms: (($(prepare_seconds) - $before) * 250)}"
  remove_workloads >/dev/null
}

# As another node's claims would hold them.
add_records() {
  jq -n '{apiVersion: "v1", kind: "List", items: [range(1; 5001) | {apiVersion: "coordination.k8s.io/v1", kind: "Lease",
    metadata: {name: "address-198-19-\(. / 256 | floor)-\(. % 256)", labels: {"drawbridge.dra/subnet": "x"},
      annotations: {"drawbridge.dra/format-version": "1"}}, spec: {holderIdentity: "other/\(.)/0"}}]}' |
    kubectl -n drawbridge create --validate=false -f - >/dev/null
}

# The controller would free those records.
part_pool() {
  lab up --no-build
  lab link share0 2
  lab install --set controller.enabled=false --set-json 'config.net.addressPools=[{"devices": [{"name": "share0"}], "subnet": "198.19.0.0/16"}]'
  kubectl -n drawbridge rollout status --timeout=90s daemonset
  eventually is_published share0-child64
  for _ in {1..5}; do sample pool.empty four_prepares; done
  add_records
  for _ in {1..5}; do sample pool.full four_prepares; done
  lab down
}
