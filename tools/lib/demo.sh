# shellcheck shell=bash
# What the demos share.

step_number=0
step() { printf '\n== %d. %s  [%d s]\n' $((++step_number)) "$1" "$SECONDS"; }

# show WHERE COMMAND...: prints a command and runs it, by way of tools/lab.
show() {
  if [[ $1 == kubectl ]]; then printf '$ %s\n' "$*"; else printf '%s$ %s\n' "$1" "${*:2}"; fi
  "$ROOT/tools/lab" "$@" | sed 's/^/    /'
}

# clean_up_with COMMAND: runs it however the demo ends.
clean_up_with() {
  # shellcheck disable=SC2064  # The command is meant to be fixed now.
  trap "trap '' INT TERM HUP PIPE; say 'removing the lab' || true; $1" EXIT
  trap 'exit 130' INT TERM HUP PIPE
}
