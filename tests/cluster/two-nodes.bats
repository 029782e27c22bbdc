#!/usr/bin/env bats
# Two users' nodes on one host. This file runs last, since node2 stays.

# shellcheck source=tests/cluster/lab.bash
source "$BATS_TEST_DIRNAME/lab.bash"

setup_file() { lab add-node; }

setup() {
  eventually drawbridge_is_ready
  remember_host
}

undo() { kubectl delete jobs --all; }

@test "pods on two users' nodes reach each other over children of one link, with addresses from one pool" {
  add_link share0 7
  with_pools 'subnet: 198.18.7.0/24, first: 198.18.7.10'
  kubectl apply -f examples/shared-link.yaml
  eventually prints '^Running Running$' kubectl get pods -o 'jsonpath={..phase}'
  read -r first second <<<"$(kubectl get pods -o 'jsonpath={.items[*].metadata.name}')"
  [[ $(host drawbridge leases -o json | jq -c '[.leases[].uid] | sort') == '[61000,61001]' ]]
  [[ $(for name in "$first" "$second"; do address_of "$name" fabric0; done | sort | xargs) == '198.18.7.10/24 198.18.7.11/24' ]]

  # With the overlay cut, nothing else could carry it.
  address=$(address_of "$second" fabric0)
  for number in 1 2; do DRAWBRIDGE_NODE=$number node ip link set cni0 down; done
  run in_pod "$first" ping -c 3 -W 5 "${address%/*}"
  for number in 1 2; do DRAWBRIDGE_NODE=$number node ip link set cni0 up; done
  [[ $status == 0 ]]
}
