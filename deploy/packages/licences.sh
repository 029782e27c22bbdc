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

# main_licence PACKAGE COPYRIGHT_FILE: that of the package's source as a whole.
main_licence() {
  # These files are prose, or give the library other terms than the rest.
  case $1 in
    busybox-static) echo GPL-2 ;;
    pci.ids) echo 'GPL-2+ or BSD-3-Clause' ;;
    libidn2*) echo 'LGPL-3+ or GPL-2+' ;;
    libnl-*) echo LGPL-2.1 ;;
    libc6 | libgnutls* | libkeyutils* | librtmp* | libtasn1*) echo LGPL-2.1+ ;;
    libgcc-s* | libstdc++*) echo 'GPL-3+ with the GCC runtime library exception' ;;
    libc-ares* | libcom-err* | libkrb5* | libk5crypto* | libgssapi-krb5*) echo MIT ;;
    *) awk '/^Files: *\*/ {whole = 1} whole && sub(/^License: */, "") {print; exit}' "$2" | grep . || echo 'see its text' ;;
  esac
}

# add_licence FOLDER PACKAGE VERSION COPYRIGHT_FILE
add_licence() {
  install -D -m 644 "$4" "$1/$2.txt"
  echo "| $2 | $3 | $(main_licence "$2" "$4") |"
}

# write_licences FOLDER: BUNDLED.md, and the text of each licence.
write_licences() {
  local file package packages unpacked version
  install -D -m 644 "$ROOT/LICENSE" "$1/drawbridge.txt"
  cp --recursive --dereference /usr/share/common-licenses "$1/common"
  # shellcheck disable=SC2046  # Paths of libraries have no spaces.
  packages=$(for file in $(loaded_files "$ROOT"/out/bin/* $(verbs_providers)) $(verbs_providers) "${HEADER_FILES[@]}"; do
    package_of "$file"
  done | sort -u)
  {
    cat <<END
# What Drawbridge $(drawbridge_version) bundles

Drawbridge's own licence is Apache-2.0. These are unchanged builds of Debian's, which keeps the source of each version.
Parts of a package can have other terms than its main licence. The full texts are in share/licenses of each artefact.

| Package | Version | Main licence |
|---|---|---|
END
    for unpacked in "$DRAWBRIDGE_CACHE"/debian/{busybox,pci-ids}; do
      read -r package version <"$unpacked/.versions"
      add_licence "$1" "$package" "$version" "$unpacked/usr/share/doc/$package/copyright"
    done
    for package in $packages; do
      add_licence "$1" "$package" "$(dpkg-query -W -f '${Version}\n' "$package" | head -n 1)" "/usr/share/doc/$package/copyright"
    done
  } >"$1/BUNDLED.md"
}
