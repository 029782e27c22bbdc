# shellcheck shell=bash disable=SC2034,SC2153,SC2154  # The parts share their variables.
# The commands 'add' and 'remove'.

confirm_recreation() {
  local answer
  echo "warning: this recreates the node of $HOST if it exists. Its pods restart; its volumes, and so the cluster, stay." >&2
  echo "It runs 'make $target' with this shell's variables$([[ -n $node ]] || echo ', so set any PORT_... or CNI that the node needs')." >&2
  if $yes; then return; fi
  [[ -t 0 ]] || die "nothing was changed; give --yes to go ahead"
  read -r -p 'Go ahead? [y/N] ' answer
  [[ $answer == [yY]* ]] || die "nothing was changed"
}

add() {
  local override image tools cdi is_current=true
  read_options "$@"
  inspect_node
  cdi=$(host_cdi)
  override=$(render_override)
  if ! $write_only; then
    image=$(release_file "drawbridge-image-*-$(architecture).tar")
    tools=$(release_file "drawbridge-*-linux-$(architecture).tar.gz")
    if [[ $(override_of_node) != "${override##* }" ]] || ! node_is_running; then
      is_current=false
      require_engine
      require_own_name
      require_same_node
      confirm_recreation
    fi
  fi
  mkdir -p .drawbridge
  echo "$override" >"$OVERRIDE"
  hook_into_make
  say "wrote $OVERRIDE; COMPOSE_FILE is $(compose_files)"
  if $write_only; then say "the next 'make $target' recreates the node if that has changed it" && return; fi
  if ! $is_current; then
    usernetes_make -f "$HOOK" "$target" </dev/null
    inspect_node
    [[ -n $node ]] || die "'make $target' has started no node"
    [[ $(override_of_node) == "${override##* }" ]] ||
      die "'make $target' has started the node without the override. Where it calls compose, use \$(COMPOSE), or add: \$(addprefix -f ,\$(wildcard .drawbridge/\$(shell uname -n).yaml))"
  fi
  fill_node "$image" "$tools"
  say "this host is ready. Next: 'drawbridge-usernetes install', once, where the kubeconfig is"
}

# Takes what `add` has put into the node out of it, and starts it without the override.
restore_node() {
  inspect_node
  require_engine
  if ! node_is_running; then
    [[ ! -f $OVERRIDE ]] || die "this host's node is not running; start it, or give --write-only to remove just the override"
    return
  fi
  [[ -n $(override_of_node) ]] || return 0
  in_node test ! -d /var/lib/drawbridge </dev/null 2>/dev/null ||
    die "Drawbridge is still installed on this node; first run 'drawbridge-usernetes uninstall' where the kubeconfig is"
  require_same_node
  confirm_recreation
  in_node sh -ec 'ctr -n k8s.io images list -q | grep ^localhost/drawbridge: | xargs -r ctr -n k8s.io images remove
    rm -rf /opt/drawbridge /etc/cdi/drawbridge-host-*.json
    [ ! -d /etc/libibverbs.d ] || rmdir --ignore-fail-on-non-empty /etc/libibverbs.d' </dev/null
  # A recipe may name the file, and if make fails, the next 'remove' needs the target.
  printf '%s\n' "$MARK." "# --target $target" 'services: {node: {}}' >"$OVERRIDE"
  usernetes_make "$target" </dev/null
}

remove() {
  read_options "$@"
  if ! $write_only; then restore_node; fi
  rm -f "$OVERRIDE"
  local others=(.drawbridge/*.yaml)
  if ((${#others[@]} == 0)); then
    if grep -qs "^$MARK" GNUmakefile; then rm GNUmakefile; fi
    rm -rf .drawbridge
  fi
  say "this host has no override now"
  [[ ${COMPOSE_FILE:-} != *.drawbridge/* ]] || say "your shell's COMPOSE_FILE still names it, so unset that"
}
