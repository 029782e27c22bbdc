# shellcheck shell=bash disable=SC2034,SC2153,SC2154  # The parts share their variables.
# The commands 'install' and 'uninstall'.

HELM_UPGRADE=(upgrade --install --namespace drawbridge --create-namespace --wait drawbridge)

# Usernetes' node has Helm and kubectl, so the host needs neither. The checkout's own cluster comes first.
uses_own_helm() {
  if [[ -f docker-compose.yaml && -f kubeconfig ]]; then export KUBECONFIG=$PWD/kubeconfig; fi
  [[ -n ${KUBECONFIG:-} ]] && command -v helm >/dev/null
}

# Paths mean what they did before -C.
own_helm() { (cd "$CALLED_IN" && helm "$@"); }

die_without_cluster() { die "run this on the control plane's host, with its node up, or install Helm and set KUBECONFIG"; }

# require_addresses KUBECTL...: Helm would wait in vain for the pod of a node that has no address.
require_addresses() {
  local waiting
  waiting=$("$@" get nodes --selector usernetes/host-ip --request-timeout 60s -o json </dev/null 2>/dev/null |
    jq -r '[.items[] | select(any(.status.addresses[]?; .type == "ExternalIP") | not).metadata.name] | join(", ")') || return 0
  [[ -z $waiting ]] || die "these nodes have no address yet: $waiting. Run 'make sync-external-ip' on the control plane's host"
}

install_chart() {
  local chart
  chart=$(release_file 'drawbridge-*.tgz')
  if uses_own_helm; then
    say "installing on the cluster of $KUBECONFIG"
    require_addresses kubectl
    own_helm "${HELM_UPGRADE[@]}" "$chart" "$@"
  else
    say "using the Helm of this host's node, where only files of the checkout can be named"
    send_to_node "$chart" tee /tmp/drawbridge.tgz >/dev/null || die_without_cluster
    require_addresses in_node kubectl
    in_node helm "${HELM_UPGRADE[@]}" /tmp/drawbridge.tgz "$@" </dev/null
  fi
}

uninstall_chart() {
  local helm=(in_node helm --namespace drawbridge) release revision
  if uses_own_helm; then
    say "uninstalling from the cluster of $KUBECONFIG"
    helm=(own_helm --namespace drawbridge)
  fi
  if "${helm[@]}" uninstall --ignore-not-found drawbridge </dev/null; then return; fi
  release=$("${helm[@]}" status drawbridge -o json </dev/null 2>/dev/null) || die_without_cluster
  revision=$(jq -e 'select(.info.status == "uninstalling").version' <<<"$release") || die "nothing was uninstalled"
  # Helm leaves a release whose hook has failed in a state that allows no upgrade.
  "${helm[@]}" rollback drawbridge "$revision" </dev/null
  die "pods may still hold devices; see: kubectl -n drawbridge logs -l batch.kubernetes.io/job-name"
}
