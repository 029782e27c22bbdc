# shellcheck shell=bash disable=SC2034,SC2153,SC2154  # The parts share their variables.
# The commands that run 'drawbridge' in this host's node.

# A worker has no administrator's kubeconfig, but its kubelet may read the node configuration.
drawbridge_in_node() {
  # shellcheck disable=SC2016
  in_node sh -c '[ -e "$KUBECONFIG" ] || export KUBECONFIG=/etc/kubernetes/kubelet.conf
    exec /opt/drawbridge/bin/drawbridge "$@"' sh "$@" </dev/null
}

doctor() {
  read_options
  inspect_node
  if ! node_is_running || [[ ! -f $OVERRIDE ]]; then
    say "this host has no running node with the add-on, so this checks the host"
    on_host doctor "$@"
    [[ ! -f $OVERRIDE ]] || die "this host's node is not running; 'make $target' starts it"
    return
  fi
  [[ -n $(override_of_node) ]] ||
    die "the node was started without $OVERRIDE. Run 'add' again, and where you call compose with -f, name that file last"
  drawbridge_in_node doctor "$@"
}

# ask_node COMMAND ARG...
ask_node() {
  read_options
  inspect_node
  node_is_running && [[ -n $(override_of_node) ]] || die "this host has no running node with the add-on; 'doctor' says more"
  drawbridge_in_node "$@"
}
