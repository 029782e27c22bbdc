# shellcheck shell=bash disable=SC2034,SC2153,SC2154  # The parts share their variables.
# The files of 'make dist', and this script as one file.

# release_file GLOB
release_file() {
  local folder matches
  for folder in "$HERE" "$HERE/../out/dist"; do
    # shellcheck disable=SC2206  # It is a glob.
    matches=("$folder"/$1)
    ((${#matches[@]} < 2)) || die "$folder holds several releases: ${matches[*]}"
    if ((${#matches[@]})); then echo "${matches[0]}" && return; fi
  done
  die "there is no $1 beside this script; 'make dist' makes it"
}

architecture() { uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/; s/ppc64le/ppc64el/'; }

# on_host ARG...: runs the release's `drawbridge`. It is unpacked in the checkout, since /tmp may forbid programs.
on_host() (
  # A run has it on PATH.
  if [[ -n ${DRAWBRIDGE_RUN_FOLDER:-} ]]; then exec drawbridge "$@"; fi
  tools=$(release_file "drawbridge-*-linux-$(architecture).tar.gz")
  folder=$(mktemp -d "$PWD/.drawbridge-tools.XXXXXX")
  trap 'rm -rf "$folder"' EXIT
  tar -xzf "$tools" --strip-components=1 -C "$folder"
  "$folder/bin/drawbridge" "$@"
)

# With each part in place of the line that reads it. A release has the script in this form.
print_self() {
  local line
  while IFS= read -r line; do
    if [[ $line =~ ^source\ \"\$HERE/(.*)\"$ ]]; then tail -n +2 "$HERE/${BASH_REMATCH[1]}" && echo; else printf '%s\n' "$line"; fi
  done <"$SELF"
}
