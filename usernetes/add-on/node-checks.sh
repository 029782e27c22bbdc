# shellcheck shell=bash disable=SC2034,SC2153,SC2154  # The parts share their variables.
# What the engine knows of this host's node, and whether recreating it is safe.

# Sets `node` to what the engine knows of the node's container, or to nothing. A command in the
# node could not tell as much: podman-compose gives it the variables of today's files.
# Sets `engine_answers` too.
inspect_node() {
  local list=(ps -q) listed ids
  command -v jq >/dev/null || die "this needs jq; install it, or put its single file on PATH"
  uses_podman || list+=(-a) # podman-compose always lists stopped containers, and refuses this.
  node='' engine_answers=true
  listed=$(compose "${list[@]}" </dev/null 2>/dev/null) || engine_answers=false
  [[ -n $listed ]] && $engine_answers || return 0
  mapfile -t ids <<<"$listed"
  node=$(engine inspect "${ids[@]}" </dev/null | jq -c 'first(.[] | select(.Config.Labels["com.docker.compose.service"] == "node"))')
  # Usernetes names a node after HOSTNAME, so an inherited one must not rename a node that has this host's name.
  if [[ $HOSTNAME != "$HOST" && $(jq -r .Config.Hostname <<<"$node") == "u7s-$HOST" ]]; then
    export HOSTNAME=$HOST
    read_make_variables
  fi
}

# An engine that does not answer may have a node all the same.
require_engine() {
  if $engine_answers; then return; fi
  compose ps </dev/null >&2 || true
  die "nothing was changed, since compose cannot list this host's containers"
}

# Every host would otherwise start a node of the same name.
require_own_name() {
  [[ -n $node || $HOSTNAME == "$HOST" || $HOSTNAME == "${HOST%%.*}" || $(as_recipe 'printenv NODE_NAME') != "u7s-$HOSTNAME" ]] ||
    die "nothing was changed, since HOSTNAME would name the node after another host. Run: export HOSTNAME=$HOST. If you meant that name, first run 'make $target'"
}

node_is_running() { [[ $(jq .State.Running <<<"$node") == true ]]; }

# The checksum of the override that the node was made with, or nothing.
override_of_node() { jq -r '.Config.Env[]? | select(startswith("DRAWBRIDGE_OVERRIDE=")) | sub(".*="; "")' <<<"$node"; }

# The variables of the compose file that make would now set otherwise than the node has them.
changed_variables() {
  as_recipe 'jq -n env' | jq -r --argjson node "$node" --arg compose "$(<docker-compose.yaml)" '
    ([$node.Config.Env[]? | capture("^(?<key>[^=]*)=(?<value>.*)")] | from_entries | .NODE_NAME = $node.Config.Hostname) as $had |
    ([$node | .. | .HostPort? // empty] | unique) as $ports |
    [$node.NetworkSettings | .. | .IPAddress? // empty | select(. != "")] as $addresses |
    to_entries[] | .key as $name | .value as $value | select($compose | contains("${" + $name + "}") or contains("${" + $name + ":")) |
    if $name == "NODE_NAME" or ($compose | test("\\b" + $name + "[:=] *.?[$][{]" + $name)) then
      select($had[$name] and $had[$name] != $value) | "\($name)=\($had[$name] | @sh)"
    elif $name == "NODE_IP" then $addresses | select(length > 0 and all(. != $value)) | "the NODE_SUBNET of \(.[0])"
    elif $name | startswith("PORT_") then $ports | select(length > 0 and all(. != $value)) | "\($name) as one of \(join(" "))"
    else empty end'
}

# as_words TEXT: with spaces around each path in it, and those of the checkout relative to it.
as_words() {
  local text=${1//"$PWD/"/}
  text=" ${text//"$(pwd -P)/"/} "
  text=${text//[:;=\'\"$'\n\t']/ }
  echo "${text// .\// }"
}

# A node that came back with other ports, another CNI or another image would be lost to its cluster.
require_same_node() {
  local changed known file
  [[ -n $node ]] || return 0
  changed=$(changed_variables)
  [[ -z $changed ]] ||
    die "nothing was changed, since 'make $target' would not bring the same node back. Set what you started it with: ${changed//$'\n'/, }"
  known=$(as_words "$(compose_files) $(usernetes_make --dry-run "$target" </dev/null)")
  while read -r file; do
    [[ $file == *.drawbridge/* || $known == *"$(as_words "$file")"* ]] ||
      die "nothing was changed, since the node was started with $file, which 'make $target' does not name. Give --target with the make target that you started it with, or name all your compose files in COMPOSE_FILE"
  done < <(jq -r '.Config.Labels["com.docker.compose.project.config_files"] // "" | split(",")[]' <<<"$node")
}
