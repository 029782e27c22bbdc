# shellcheck shell=bash disable=SC2034,SC2153,SC2154  # The parts share their variables.
# Calling Usernetes' Makefile, its compose command, its engine and its node.

# read_dotenv COMPOSE: takes COMPOSE_FILE and COMPOSE_PATH_SEPARATOR from .env, by asking that command what it reads there.
read_dotenv() {
  local probe answer name
  # A command that names files ignores COMPOSE_FILE.
  [[ -z ${COMPOSE_FILE:-} && -f .env && ! $1 =~ \ (-f|--file) ]] || return 0
  probe=$(mktemp --suffix .yaml)
  # shellcheck disable=SC2016  # Compose expands these.
  echo 'services: {probe: {image: probe, labels: {files: "(${COMPOSE_FILE:-})", separator: "(${COMPOSE_PATH_SEPARATOR:-})"}}}' >"$probe"
  # shellcheck disable=SC2016
  answer=$(env -u COMPOSE_FILE sh -c "$1"' --env-file .env -p probe -f "$0" config' "$probe" </dev/null) || answer=
  rm "$probe"
  for name in separator:COMPOSE_PATH_SEPARATOR files:COMPOSE_FILE; do
    [[ $answer$'\n' =~ \ ${name%:*}:\ \(([^$'\n']*)\)$'\n' ]] || die "compose cannot tell ${name#*:} from .env; mend that file, or set it in your shell"
    # podman-compose takes no files from there, and shows those that it was given.
    if [[ -n ${BASH_REMATCH[1]} && ${BASH_REMATCH[1]} != *"${probe##*/}" ]]; then export "${name#*:}=${BASH_REMATCH[1]//\$\$/\$}"; fi
  done
}

# The files that compose would read by itself, and then this host's override.
compose_files() {
  local separator=${COMPOSE_PATH_SEPARATOR:-:} listed=${COMPOSE_FILE:-} files file kept=()
  IFS=$separator read -r -a files <<<"$listed"
  if [[ -z $listed ]]; then
    files=(docker-compose.yaml)
    for file in {,docker-}compose.override.{yml,yaml}; do if [[ -f $file ]]; then files+=("$file") && break; fi; done
  fi
  for file in "${files[@]}"; do if [[ $file != .drawbridge/* ]]; then kept+=("$file"); fi; done
  if [[ -f $OVERRIDE ]]; then kept+=("$OVERRIDE"); fi
  (IFS=$separator && echo "${kept[*]}")
}

# run_compose COMMAND...: HOOK puts this before $(COMPOSE). Compose ignores COMPOSE_FILE once it is given -f.
run_compose() {
  local head=() has_files=false word
  while (($#)) && [[ ! $1 =~ ^(config|create|down|exec|logs|rm|run|up)$ ]]; do
    case $1 in -f* | --file*) has_files=true ;; esac
    case $1 in -f | --file | -p | --project-name) head+=("$1") && shift ;; esac
    head+=("${1:-}") && { shift || true; }
  done
  if $has_files && (($#)) && [[ -f $HERE/$HOST.yaml && ${head[*]} != *"$OVERRIDE"* ]]; then head+=(-f "$HERE/$HOST.yaml"); fi
  # 'run' has loaded the node's image from a file.
  for word; do if [[ $word == --build && $1 == up && -n ${DRAWBRIDGE_RUN_FOLDER:-} ]]; then head+=(--no-build); else head+=("$word"); fi; done
  exec env "${head[@]}"
}

usernetes_make() { COMPOSE_FILE=$(compose_files) make --no-print-directory -f Makefile "$@"; }

# Sets `make_variables` to what Usernetes' Makefile gives a recipe. It knows the engine, and sets compose's variables.
read_make_variables() {
  # shellcheck disable=SC2016  # make expands these.
  mapfile -d '' make_variables < <(make --no-print-directory -f Makefile --silent drawbridge-variables --eval 'drawbridge-variables: ; @env -0' \
    --eval 'drawbridge-variables: export DRAWBRIDGE_COMPOSE = $(COMPOSE)' \
    --eval 'drawbridge-variables: export DRAWBRIDGE_ENGINE = $(CONTAINER_ENGINE)' </dev/null)
  ((${#make_variables[@]})) || die "the checkout's Makefile does not work; try 'make help'"
}

# export_all NAME=VALUE...: in place of any variables of those names. As arguments of `env`, other users could read them.
export_all() {
  while (($#)); do
    if [[ $1 =~ ^[A-Za-z_][A-Za-z0-9_]*= ]] && unset -v "${1%%=*}" 2>/dev/null; then export "${1?}"; fi
    shift
  done
}

# as_recipe SCRIPT ARG...: runs it with those variables.
as_recipe() (
  export_all "${make_variables[@]}" "COMPOSE_FILE=$(compose_files)"
  exec sh -c "$1" sh "${@:2}"
)

# shellcheck disable=SC2016  # That shell expands these.
compose() { as_recipe 'eval "$DRAWBRIDGE_COMPOSE \"\$@\""' "$@"; }

# shellcheck disable=SC2016
engine() { as_recipe 'eval "$DRAWBRIDGE_ENGINE \"\$@\""' "$@"; }

uses_podman() { [[ $(as_recipe 'printenv DRAWBRIDGE_ENGINE') == *podman* ]]; }

# in_node COMMAND...
in_node() { compose exec -T node bash -c "$(printf '%q ' "$@")"; }

# feed_node BYTES COMMAND...: with that much of standard input. nerdctl can lose the end of a short input, so the node counts.
# shellcheck disable=SC2016
feed_node() { in_node sh -c 'head -c "$0" | "$@"' "$@"; }

# send_to_node FILE COMMAND...
send_to_node() {
  local bytes
  bytes=$(wc -c <"$1")
  feed_node "$bytes" "${@:2}" <"$1"
}

# Reads the Makefile's variables, and the compose files that .env names.
read_checkout() {
  read_make_variables
  read_dotenv "$(as_recipe 'printenv DRAWBRIDGE_COMPOSE')"
}
