# shellcheck shell=bash disable=SC2153  # ROOT comes from common.sh.
# The .deb and the tarball for a host: one tree, with its libraries beside the programs.

HOST_PROGRAMS=(drawbridge drawbridge-host-helper)
# The host helper starts these from its own folder.
HOST_CHILDREN=(drawbridge-front drawbridge-inventory drawbridge-settings)
# The host's own are better: these load its modules for accounts and for cards.
HOSTS_OWN='/(ld[-6][^/]*|lib(c|m|resolv|ibverbs))\.so[^/]*$'

SEE_ALSO='drawbridge(1), drawbridge-why(1), drawbridge-doctor(1), drawbridge-leases(1), drawbridge-policy(5), drawbridge-host-helper(8), and the
pages in share/doc/drawbridge.'

# write_manual FOLDER SECTION TITLE COMMAND...: a page made from its --help.
write_manual() {
  local name=${*:4} page
  page=${name// /-}
  mkdir -p "$1/man$2"
  # The default of --node-name is the name of whichever machine this is.
  PATH=$ROOT/out/bin:$PATH help2man --no-info --section "$2" --source Drawbridge --version-string "$(drawbridge_version)" \
    --include <(printf '[NAME]\n%s \\- %s\n[SEE ALSO]\n%s\n' "$page" "$3" "$SEE_ALSO") "$name" |
    sed "s/^\.TH [^ ]*/.TH ${page^^}/; /node.-name/,/Default/ s/Default: .*/Default: the host name/" | gzip --no-name >"$1/man$2/$page.$2.gz"
}

write_manuals() {
  local command title
  write_manual "$1" 1 "devices for Kubernetes pods" drawbridge
  write_manual "$1" 8 "lend links to rootless Kubernetes nodes" drawbridge-host-helper
  "$ROOT/out/bin/drawbridge" --help | grep -E '^  [a-z]+  ' | while read -r command title; do
    write_manual "$1" 1 "$title" drawbridge "$command"
  done
  ln -s drawbridge.1.gz "$1/man1/kubectl-drawbridge.1.gz"
  mkdir -p "$1/man5"
  sed '1s/.*/# NAME\n\ndrawbridge-policy - who may borrow what from this host\n\n# DESCRIPTION/; s/\[\([^]]*\)\](#[^)]*)/\1/g
    s/\[\([^]]*\)\](\([^)#]*\)[^)]*)/\1 (\2)/g; /^|[-|]*$/d; /^| [A-Z][a-z]* | [A-Z][a-z]* |$/d; s/^| \([^|]*\) | \(.*\) |$/\1\n: \2\n/' "$ROOT/docs/host-policy.md" |
    lowdown -s -Tman -M title=drawbridge-policy -M section=5 -M "date=$(date -u -d "@$SOURCE_DATE_EPOCH" +%F)" |
    gzip --no-name >"$1/man5/drawbridge-policy.5.gz"
}

# fill_host_prefix FOLDER LICENCES_FOLDER: all but the programs in bin/.
fill_host_prefix() {
  local own=$1/lib/drawbridge program scheduler
  mkdir -p "$own" "$1"/{bin,share/{bash-completion/completions,licenses}}
  loaded_files "${HOST_PROGRAMS[@]/#/$ROOT/out/bin/}" "${HOST_CHILDREN[@]/#/$ROOT/out/bin/}" | grep -vE "$HOSTS_OWN" | xargs install -m 644 -t "$own"
  for program in "${HOST_PROGRAMS[@]}" "${HOST_CHILDREN[@]}"; do
    install --strip -t "$own" "$ROOT/out/bin/$program"
    # shellcheck disable=SC2016  # The loader expands it, also for the libraries' own libraries.
    patchelf --force-rpath --set-rpath '$ORIGIN' "$own/$program"
  done
  install -D -m 644 -t "$1/lib/systemd/system" "$ROOT"/usernetes/drawbridge-host-helper.{service,socket}
  install -D -m 644 -t "$1/lib/NetworkManager/conf.d" "$ROOT"/deploy/packages/*.conf
  install -D -m 644 -t "$1/lib/systemd/network" "$ROOT"/deploy/packages/*.network
  for scheduler in flux slurm; do install -D -t "$1/share/drawbridge/$scheduler" "$ROOT/batch/schedulers/$scheduler"/*; done
  install -D -m 644 -t "$1/share/doc/drawbridge" "$ROOT"/usernetes/policy.example.yaml "$ROOT"/docs/*.md
  # The rest of the checkout is not there to link to.
  sed -Ei 's/\[([^]]*)\]\(\.\.\/[^)]*\)/\1/g' "$1"/share/doc/drawbridge/*.md
  cp -a "$2" "$1/share/licenses/drawbridge"
  "$ROOT/out/bin/drawbridge" completion bash >"$1/share/bash-completion/completions/drawbridge"
  # kubectl finds a plugin, and what completes its words, by these names.
  ln -s drawbridge "$1/bin/kubectl-drawbridge"
  install "$ROOT/deploy/packages/kubectl-completion" "$1/bin/kubectl_complete-drawbridge"
  write_manuals "$1/share/man"
}

# write_deb FILE PREFIX_FOLDER
write_deb() (
  root=$(mktemp -d)
  trap 'rm -rf "$root"' EXIT
  install -d "$root" "$root/DEBIAN"
  cp -a "$2" "$root/usr"
  ln -s -t "$root/usr/bin" "${HOST_PROGRAMS[@]/#/../lib/drawbridge/}"
  install -m 644 "$ROOT/LICENSE" "$root/usr/share/doc/drawbridge/copyright"
  install -D -m 644 -t "$root/etc/drawbridge" "$ROOT/deploy/packages/debian/policy.yaml"
  install -d "$root/etc/drawbridge/policy.d"
  install -t "$root/DEBIAN" "$ROOT"/deploy/packages/debian/{postinst,prerm,postrm}
  echo /etc/drawbridge/policy.yaml >"$root/DEBIAN/conffiles"
  cat >"$root/DEBIAN/control" <<END
Package: drawbridge
Version: $(drawbridge_version)
Architecture: $(dpkg --print-architecture)
Maintainer: The Drawbridge project
Section: admin
Priority: optional
Installed-Size: $(du --apparent-size -sk "$root" | cut -f1)
Depends: libc6 (>= $(getconf GNU_LIBC_VERSION | cut -d' ' -f2)), libibverbs1 (>= 32)
Recommends: ibverbs-providers, pci.ids
Description: host helper and command line of the Drawbridge DRA driver
 The host helper lends this machine's network links and RDMA devices to the
 rootless Kubernetes nodes of the users that a policy names. As installed, the
 policy lends nothing.
END
  dpkg-deb --root-owner-group -Zgzip --build "$root" "$1" >/dev/null
)

# write_host_tarball FILE PREFIX_FOLDER
write_host_tarball() (
  local top program
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  top=$scratch/drawbridge-$(drawbridge_version)
  cp -a "$2" "$top"
  mkdir "$top/lib/drawbridge/fallback"
  { loaded_files "$ROOT/out/bin/drawbridge" | grep -E "$HOSTS_OWN" && verbs_providers; } | xargs install -t "$top/lib/drawbridge/fallback"
  # Modules of an older C library still ask for these by name.
  install -t "$top/lib/drawbridge/fallback" "/usr/lib/$(gcc -print-multiarch)"/lib{dl.so.2,pthread.so.0,rt.so.1}
  ln -s "$(basename "$(patchelf --print-interpreter "$ROOT/out/bin/drawbridge")")" "$top/lib/drawbridge/fallback/loader"
  for program in "${HOST_PROGRAMS[@]}"; do install "$ROOT/deploy/packages/launcher" "$top/bin/$program"; done
  for program in "${HOST_CHILDREN[@]}"; do install "$ROOT/deploy/packages/child-launcher" "$top/lib/drawbridge/fallback/$program"; done
  "${PACK[@]}" --directory "$scratch" "${top##*/}" | gzip --no-name >"$1"
)
