# shellcheck shell=bash disable=SC2153  # ROOT comes from common.sh.
# What is bundled, and on which terms, from the machine's package database.

# Compiled into the programs from headers alone.
HEADER_FILES=(/usr/include/boost/version.hpp /usr/include/nlohmann/json.hpp)

# package_of FILE: the database knows it under /usr or not, depending on its age.
package_of() {
  local path
  path=$(realpath "$1")
  { dpkg-query --search "$path" "${path#/usr}" 2>/dev/null || true; } | sed -n '/^diversion/!{s/[:,].*//p;q}' | grep . ||
    die "no package owns $1, so its licence is unknown"
}

# licence_names COPYRIGHT_FILE: all that occur in the package's source.
licence_names() {
  { sed -n 's/^License: *//p' "$1" | grep . || grep -oP 'common-licenses/\K[A-Za-z0-9.-]*[A-Za-z0-9]' "$1" || echo 'see its text'; } |
    sort -u | paste -sd, | sed 's/,/, /g'
}

# add_licence FOLDER PACKAGE VERSION COPYRIGHT_FILE
add_licence() {
  install -D -m 644 "$4" "$1/$2.txt"
  echo "| $2 | $3 | $(licence_names "$4") |"
}

# write_licences FOLDER: BUNDLED.md, and the text of each licence.
write_licences() {
  local file package packages busybox=$DRAWBRIDGE_CACHE/debian/busybox
  install -D -m 644 "$ROOT/LICENSE" "$1/drawbridge.txt"
  cp --recursive --dereference /usr/share/common-licenses "$1/common"
  # shellcheck disable=SC2046  # Paths of libraries have no spaces.
  packages=$(for file in $(loaded_files "$ROOT"/out/bin/* $(verbs_providers)) $(verbs_providers) "${HEADER_FILES[@]}" /usr/share/misc/pci.ids; do
    package_of "$file"
  done | sort -u)
  {
    cat <<END
# What Drawbridge $(drawbridge_version) bundles

Drawbridge's own licence is Apache-2.0. These are unchanged builds of Debian's, which keeps the source of each version.
The last column has every licence that occurs in a package's source; the text is in share/licenses of each artefact.

| Package | Version | Licences |
|---|---|---|
END
    add_licence "$1" busybox-static "$(sed -n 's/^busybox-static //p' "$busybox/.versions")" "$busybox/usr/share/doc/busybox-static/copyright"
    for package in $packages; do
      add_licence "$1" "$package" "$(dpkg-query -W -f '${Version}\n' "$package" | head -n 1)" "/usr/share/doc/$package/copyright"
    done
  } >"$1/BUNDLED.md"
}
