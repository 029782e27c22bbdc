# shellcheck shell=bash disable=SC2034,SC2153,SC2154  # The parts share their variables.
# The compose override of this host's node, and the options that shape it.

# The node can have no more than what starts it: a rootless daemon, or for Podman and in a run, this shell.
memlock_limit() {
  local limits=/proc/self/limits daemon
  if [[ -z ${DRAWBRIDGE_RUN_FOLDER:-} ]] && ! uses_podman && daemon=$(pgrep --uid "$UID" --oldest --exact rootlesskit); then
    limits=/proc/$daemon/limits
  fi
  awk '/^Max locked memory/ {print $5 == "unlimited" ? -1 : $5}' "$limits"
}

# The host's CDI specs as the node needs them, and the volumes with their files.
host_cdi() {
  local specs=({/etc,/run}/cdi/*.{json,yaml}) folder flags=()
  for folder in "${cdi_dirs[@]}"; do if [[ -d $folder ]]; then flags+=("--cdi-dir=$folder"); fi; done
  if ((${#specs[@]} + ${#flags[@]})); then on_host cdi "${flags[@]}"; else echo '{"specs": [], "volumes": []}'; fi
}

# entrypoint_moving FOLDER...: the node's own, after a step that puts these in their places.
entrypoint_moving() {
  sed -n 's/\r$//; s/^ENTRYPOINT *//p' Dockerfile | tail -n 1 | jq -ce --arg aside "$ASIDE" '["sh", "-ec",
    ($ARGS.positional | map(@sh "mkdir -p \(.); mount --rbind \($aside + .) \(.); ") | add) + "exec \"$$0\" \"$$@\""] + .' --args "$@" ||
    die "the checkout's Dockerfile has no ENTRYPOINT in the form of a list"
}

render_override() {
  local folder body limit mounts=("${more_mounts[@]}") moved=()
  for folder in "${DEVICE_FOLDERS[@]}" "${binds[@]}"; do
    [[ -d $folder ]] || continue
    if [[ $folder == /dev/* ]] && ! uses_podman; then
      mounts+=("$folder:$ASIDE$folder") moved+=("$folder")
    else
      mounts+=("$folder:$folder")
    fi
  done
  for folder in "${READ_ONLY_FOLDERS[@]}"; do if [[ -d $folder ]]; then mounts+=("$folder:$folder:ro"); fi; done
  limit=$(memlock_limit)
  body="    ulimits:
      memlock: {soft: $limit, hard: $limit}
    volumes: $(jq -cn '$ARGS.positional' --args "${mounts[@]}" | jq -c --argjson more "$(jq .volumes <<<"$cdi")" '. + $more')"
  if ((${#moved[@]})); then body+=$'\n'"    entrypoint: $(entrypoint_moving "${moved[@]}")"; fi
  cat <<END
$MARK; 'add' writes it anew.
$(printf '%s\n' "# --target $target" "${binds[@]/#/# --bind }" "${cdi_dirs[@]/#/# --cdi-dir }")
services:
  node:
$body
    environment:
      DRAWBRIDGE_OVERRIDE: sum-$(cksum <<<"$body" | cut -d' ' -f1)
END
}

# replace FILE MODE: with standard input. Other hosts may be reading it.
replace() { cat >"$1.new-$HOST" && chmod "$2" "$1.new-$HOST" && mv "$1.new-$HOST" "$1"; }

# make reads GNUmakefile first, so every target of Usernetes gets the override.
hook_into_make() {
  [[ $HERE == "$PWD/.drawbridge" ]] || print_self | replace .drawbridge/drawbridge-usernetes 755
  replace "$HOOK" 644 <<END
$MARK.
override export COMPOSE_FILE := \$(shell COMPOSE_FILE='\$(subst ','"'"',\$(COMPOSE_FILE))' .drawbridge/drawbridge-usernetes compose-files '\$(subst ','"'"',\$(COMPOSE))')
override COMPOSE := "\$(CURDIR)"/.drawbridge/drawbridge-usernetes run-compose \$(COMPOSE)
END
  if [[ -e makefile ]] || { [[ -e GNUmakefile ]] && ! grep -q "^$MARK" GNUmakefile; }; then
    say "you have a makefile of your own, so end it with '-include $HOOK', or before you call make, run: export COMPOSE_FILE=\$(.drawbridge/drawbridge-usernetes compose-files)"
    return
  fi
  printf '%s\n' "$MARK." "include Makefile $HOOK" | replace GNUmakefile 644
}

add_bind() {
  local folder known
  [[ $1 =~ ^/[^:\$[:cntrl:]]+$ && -d $1 ]] || die "--bind takes the absolute path of a folder, without ':' and '\$'"
  folder=$(realpath --no-symlinks "$1")
  [[ $folder != / && $folder != /dev ]] || die "--bind: the node has a $folder of its own; name a folder in it"
  for known in "${DEVICE_FOLDERS[@]}" "${READ_ONLY_FOLDERS[@]}"; do [[ $folder != "$known" ]] || return 0; done
  binds+=("$folder")
}

# remembered OPTION: its values in this host's override.
remembered() { if [[ -f $OVERRIDE ]]; then sed -n "s/^# $1 //p" "$OVERRIDE"; fi; }

read_options() {
  target=$(remembered --target)
  while (($#)); do
    case $1 in
      -y | --yes) yes=true ;;
      --write-only) write_only=true ;;
      --bind) add_bind "${2:-}" && shift ;;
      --cdi-dir)
        [[ ${2:-} =~ ^/[^[:cntrl:]]*$ && -d $2 ]] || die "--cdi-dir takes the absolute path of a folder"
        cdi_dirs+=("$2") && shift
        ;;
      --target)
        [[ ${2:-} =~ ^[A-Za-z0-9][A-Za-z0-9_.-]*$ ]] || die "--target takes the name of a target of the Makefile"
        usernetes_make --dry-run "$2" </dev/null >/dev/null || die "--target: nothing was changed, since 'make $2' would fail"
        target=$2 && shift
        ;;
      *) die "unknown option '$1'; see drawbridge-usernetes --help" ;;
    esac
    shift
  done
  target=${target:-up}
  mapfile -t binds < <({ printf '%s\n' "${binds[@]}" && remembered --bind; } | grep . | sort -u)
  mapfile -t cdi_dirs < <({ remembered --cdi-dir && printf '%s\n' "${cdi_dirs[@]}"; } | awk 'NF && !seen[$0]++')
}
