#!/usr/bin/env bats
# `make dist` in a fresh clone, whose results are tried with the clone gone.

# shellcheck source=tests/lib/kubernetes.bash
source "$BATS_TEST_DIRNAME/../lib/kubernetes.bash"

setup_file() {
  local owner
  WORK=$(mktemp -d)
  export WORK DIST=$WORK/dist VERSION SOURCE_DATE_EPOCH=1700000000
  VERSION=$(out/bin/drawbridge --version | cut -d' ' -f2)
  # The caches belong to whoever owns the checkout.
  owner=$(stat -c %u:%g "$DRAWBRIDGE_CACHE")
  chown "$owner" "$WORK"
  # shellcheck disable=SC2016
  setpriv --reuid "${owner%:*}" --regid "${owner#*:}" --clear-groups env "HOME=$WORK" bash -ec '
    git init -q "$WORK/origin"
    git -C "$WORK/origin" --work-tree="$PWD" add -A
    git -C "$WORK/origin" -c user.name=test -c user.email=test@example.com commit -qm "The working tree"
    umask 077
    git clone -q "file://$WORK/origin" "$WORK/clone"
    cd "$WORK/clone"
    source tools/lib/common.sh
    trap "bazel clean --expunge" EXIT
    make dist
    mv out/dist "$DIST"' 3>&-
  rm -rf "$WORK"/{origin,clone}
  chmod 755 "$WORK"
}

teardown_file() { rm -rf "$WORK"; }

# in_root FOLDER COMMAND...
in_root() {
  mkdir -p "$1"/{dev,proc,sys}
  # shellcheck disable=SC2016
  unshare --mount --net sh -ec 'mount -t sysfs sysfs "$0/sys"; mount --rbind /proc "$0/proc"; mount --rbind /dev "$0/dev"; exec chroot "$0" "$@"' "$@"
}

@test "the checksums cover every file, and another folder, umask, host name and hour give the same bytes" {
  (cd "$DIST" && sha256sum --check --quiet SHA256SUMS)
  [[ $(wc -l <"$DIST/SHA256SUMS") == $(($(find "$DIST" -type f | wc -l) - 1)) ]]
  unshare --uts sh -c 'hostname elsewhere && exec "$@"' sh tools/dist --to "$BATS_TEST_TMPDIR/again"
  diff "$DIST/SHA256SUMS" "$BATS_TEST_TMPDIR/again/SHA256SUMS"
}

@test "a mistyped or missing argument is refused" {
  prints 'usage: tools/dist' tools/dist --too "$BATS_TEST_TMPDIR/other"
  prints 'usage: tools/dist' tools/dist --to
}

@test "the image is an OCI archive that holds the programs, what they load, and no other command" {
  root=$BATS_TEST_TMPDIR/root
  skopeo --insecure-policy copy "oci-archive:$(echo "$DIST"/drawbridge-image-*.tar)" "dir:$BATS_TEST_TMPDIR/image"
  mkdir "$root"
  tar -xf "$BATS_TEST_TMPDIR/image/$(jq -r '.layers[0].digest[7:]' "$BATS_TEST_TMPDIR/image/manifest.json")" -C "$root"
  [[ $(cd "$root" && echo usr/*bin/*) == 'usr/bin/drawbridge usr/bin/drawbridge-agent usr/bin/drawbridge-controller usr/bin/drawbridge-helper usr/bin/drawbridge-settings usr/sbin/udhcpc' ]]
  for program in drawbridge{,-agent,-controller,-helper,-settings}; do prints "^$program $VERSION$" in_root "$root" "/usr/bin/$program" --version; done
  ls "$root"/usr/{share/misc/pci.ids,lib/*/libibverbs/libmlx5-*.so,share/licenses/libc6.txt}
  for package in busybox-static libc6 'libgrpc\+\+' libibverbs1 nlohmann-json3-dev pci.ids; do prints "\| ${package}[0-9.]* \| [0-9][^|]+\| [A-Z]" cat "$DIST/BUNDLED.md"; done
  refute grep 'see its text' "$DIST/BUNDLED.md"
}

@test "the tarball runs wherever it is unpacked, in a root that has only a shell" {
  root=$BATS_TEST_TMPDIR/root
  install -D "$DRAWBRIDGE_CACHE/debian/busybox/usr/bin/busybox" "$root/bin/sh"
  ln "$root/bin/sh" "$root/bin/readlink"
  mkdir -p "$root/any where"
  tar -xf "$DIST"/drawbridge-*-linux-*.tar.gz --strip-components=1 -C "$root/any where"
  ln -s '/any where/bin/drawbridge' "$root/bin/drawbridge"
  prints '^net.drawbridge.dra would publish' in_root "$root" /bin/drawbridge devices
  printf 'users:x:100:\n' | install -D /dev/stdin "$root/etc/group"
  prints 'valid, 3 rules' in_root "$root" '/any where/bin/drawbridge-host-helper' --check-config '/any where/share/doc/drawbridge/policy.example.yaml'
  prints '^drawbridge ' "$root/any where/bin/drawbridge" --version
}

@test "the .deb has working programs, manual pages, a policy that lends nothing, and a hardened unit" {
  root=$BATS_TEST_TMPDIR/root
  dpkg-deb --extract "$DIST"/*.deb "$root"
  prints 'valid, 0 rules' "$root/usr/bin/drawbridge-host-helper" --check-config "$root/etc/drawbridge/policy.yaml"
  prints "libgrpc[^ ]* => $root" ldd "$root/usr/lib/drawbridge/drawbridge"
  for page in 1/drawbridge-doctor.1:kubeconfig 8/drawbridge-host-helper.8:policy 5/drawbridge-policy.5:maxDevices; do
    prints "${page#*:}" zcat "$root/usr/share/man/man${page%:*}.gz"
  done
  refute grep -rF '](../' "$root/usr/share/doc/drawbridge"
  unit=$root/usr/lib/systemd/system/drawbridge-host-helper.service
  # The bound that tests/kernel/flood_test.cc holds the helper to.
  grep -x TasksMax=5120 "$unit"
  ls "$root"/usr/lib/{NetworkManager/conf.d/90-drawbridge.conf,systemd/network/00-drawbridge.network}
  systemd-analyze security --offline=true --threshold=30 "$unit"
  sed -i '/^SystemCall\|^Restrict/d' "$unit"
  refute systemd-analyze security --offline=true --threshold=30 "$unit"
}

@test "kubectl runs and completes the plugin of the .deb and of the tarball" {
  kubectl=$DRAWBRIDGE_CACHE/conda/lab/bin/kubectl
  dpkg-deb --extract "$DIST"/*.deb "$BATS_TEST_TMPDIR"
  mkdir "$BATS_TEST_TMPDIR/any where"
  tar -xf "$DIST"/drawbridge-*-linux-*.tar.gz --strip-components=1 -C "$BATS_TEST_TMPDIR/any where"
  prints 'unknown command "drawbridge"' env PATH=/nonexistent "$kubectl" drawbridge why p
  for prefix in "$BATS_TEST_TMPDIR"/{usr,'any where'}; do
    plugin=(env "PATH=$prefix/bin:/usr/bin:/bin" KUBECONFIG=/absent "$kubectl")
    for command in 'why p' claims; do
      # shellcheck disable=SC2086  # It is two words.
      prints "^drawbridge ${command% *}: there is no kubeconfig at \"/absent\"" "${plugin[@]}" drawbridge $command
    done
    prints $'\nwhy\n:4\n' "${plugin[@]}" __complete drawbridge wh
    prints $'\n--all-namespaces\n:4\n' "${plugin[@]}" __complete drawbridge claims --a
    for page in kubectl-drawbridge:why drawbridge-why:context drawbridge-claims:namespaces; do
      prints "${page#*:}" zcat "$prefix/share/man/man1/${page%:*}.1.gz"
    done
  done
}

@test "the plain manifests are the packed chart's, without its hooks" {
  diff <(helm template drawbridge "$DIST"/drawbridge-*.tgz --namespace drawbridge --kube-version 1.34.0 --no-hooks) <(sed -n '/^---/,$p' "$DIST/drawbridge.yaml")
  prints 'all valid' out/bin/drawbridge validate -f "$DIST/drawbridge.yaml"
  prints "image: \"localhost/drawbridge:$VERSION\"" cat "$DIST/drawbridge.yaml"
}
