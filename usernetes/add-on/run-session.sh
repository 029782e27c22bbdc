# shellcheck shell=bash disable=SC2034,SC2153,SC2154  # The parts share their variables.
# A run's own service manager on one host. It holds the engine and the node, so that stopping it leaves nothing.

# The outer manager is the job's, or that of the user's logins.
in_outer_manager() { env -u DBUS_SESSION_BUS_ADDRESS "XDG_RUNTIME_DIR=$DRAWBRIDGE_RUN_MANAGER" "$@"; }
in_own_manager() { env -u DBUS_SESSION_BUS_ADDRESS "XDG_RUNTIME_DIR=$DRAWBRIDGE_RUN_FOLDER" "$@"; }

# await_bus RUNTIME_FOLDER
await_bus() {
  local deadline=$((SECONDS + 60))
  until [[ -S $1/bus ]]; do
    ((SECONDS < deadline)) || die "systemd --user has made no $1/bus. It needs dbus.socket, which Debian has in dbus-user-session"
    sleep 0.05
  done
}

# The scheduler can kill a task at any moment, so a unit outside its step cleans up, once the task has let go of the lock.
# systemd would expand % and $ in a unit's command, so that takes what it needs from files.
step_begin() {
  local folder=$DRAWBRIDGE_RUN_FOLDER unit=drawbridge-${DRAWBRIDGE_RUN_FOLDER##*/} cpus=()
  await_bus "$DRAWBRIDGE_RUN_MANAGER"
  print_self >"$folder/add-on"
  printf 'source %q; exec bash %q -C %q run-step %s -- "$@"\n' "$folder/variables" "$folder/add-on" / "${step_options[*]@Q}" >"$folder/step"
  save_variables
  in_outer_manager systemd-run --user --quiet --collect --unit "$unit" --property TimeoutStopSec=600 \
    --property "ExecStopPost=/bin/bash $folder/step clean" flock "$folder" true
  if [[ -n $DRAWBRIDGE_RUN_CPUS ]]; then cpus=(--property "AllowedCPUs=$DRAWBRIDGE_RUN_CPUS"); fi
  in_outer_manager systemd-run --user --quiet --collect --unit "$unit-manager" --property "After=$unit.service" "${cpus[@]}" \
    --property Delegate=yes --property KillSignal=SIGKILL --property TasksMax=infinity --property LimitMEMLOCK=infinity \
    env -u DBUS_SESSION_BUS_ADDRESS "XDG_RUNTIME_DIR=$folder" /lib/systemd/systemd --user --unit=basic.target
  await_bus "$folder"
}

# Returns once the unit has cleaned up, or does that itself where there is no unit.
step_end() {
  if [[ -n $DRAWBRIDGE_RUN_MANAGER ]]; then
    touch "$DRAWBRIDGE_RUN_FOLDER/ending" 2>/dev/null || true
    in_outer_manager systemctl --user stop "drawbridge-${DRAWBRIDGE_RUN_FOLDER##*/}" 2>/dev/null || true
  fi
  if [[ -z $DRAWBRIDGE_RUN_MANAGER || -d $DRAWBRIDGE_RUN_FOLDER ]]; then step_clean; fi
}

# remove_storage FOLDER: its files belong to the user's subordinate ids.
remove_storage() {
  local scratch
  if rm -rf "$1" 2>/dev/null; then return; fi
  # An engine's own 'unshare' would make storage, and leave a process.
  if unshare --map-root-user --map-auto true 2>/dev/null; then
    unshare --map-root-user --map-auto rm -rf "$1"
  elif command -v rootlesskit >/dev/null; then
    rootlesskit rm -rf "$1"
  else
    scratch=$(mktemp -d "$DRAWBRIDGE_RUN_FOLDER/XXXXXX")
    XDG_RUNTIME_DIR=$scratch podman --root "$scratch/root" --storage-driver vfs unshare rm -rf "$1"
    kill "$(<"$scratch/libpod/tmp/pause.pid")"
  fi
}

step_clean() {
  local folder=$DRAWBRIDGE_RUN_FOLDER
  if [[ -n $DRAWBRIDGE_RUN_MANAGER ]]; then
    in_outer_manager systemctl --user stop "drawbridge-${folder##*/}-manager" 2>/dev/null || true
  fi
  # A killed task cannot tell the others itself. They look every second.
  if [[ -d $folder && ! -e $folder/ending ]] && ((DRAWBRIDGE_RUN_SIZE > 1)); then
    { printf '{"failure": "%s: its task was killed"}' "$HOST" | replace "$DRAWBRIDGE_RUN_MEETING/task-$DRAWBRIDGE_RUN_RANK.json" 600; } 2>/dev/null && sleep 3
  fi
  if [[ -L $folder/storage ]]; then remove_storage "$(readlink "$folder/storage")"; fi
  rm -rf "$DRAWBRIDGE_RUN_MEETING" "${DRAWBRIDGE_RUN_MEETING%/*}"/*."$DRAWBRIDGE_RUN_ID".partial 2>/dev/null || true
  if [[ -d $folder ]]; then remove_storage "$folder"; fi
}

# For a step in a unit, which starts with no variables of the user's.
save_variables() {
  export DRAWBRIDGE_RUN_CHECKOUT=$PWD DRAWBRIDGE_RUN_RELEASE=$HERE
  export -p | replace "$DRAWBRIDGE_RUN_FOLDER/variables" 600
}

# An engine can start and enter containers only from within the cgroups that their manager has.
# What a step has started outlives it.
step_in_manager() {
  save_variables
  in_own_manager systemd-run --user --quiet --collect --wait --pipe --property KillMode=process --property LimitMEMLOCK=infinity \
    /bin/bash "$DRAWBRIDGE_RUN_FOLDER/step" inside "$1" </dev/null
}

run_step() {
  # Cleaning up must not depend on the user's files.
  if [[ ${!#} == end || ${!#} == clean ]]; then script=("${!#}"); else read_run_options "$@"; fi
  case ${script[0]} in
    begin | end | clean) "step_${script[0]}" ;;
    inside)
      HERE=$DRAWBRIDGE_RUN_RELEASE
      enter_run
      "step_${script[1]}"
      ;;
    *) step_in_manager "${script[0]}" ;;
  esac
}
