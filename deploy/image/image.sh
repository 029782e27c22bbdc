# shellcheck shell=bash
# Makes container images with no container engine.

# add_loaded_files ROOT FILE...: copies programs or libraries, and the libraries
# that they load, to the same places under ROOT. With FROM set, they are those of
# the Debian tree in that folder.
add_loaded_files() {
  local root=$1 inside=()
  shift
  if [[ -n ${FROM:-} ]]; then inside=(chroot "$FROM"); fi
  {
    printf '%s\n' "$@"
    "${inside[@]}" ldd "$@" | awk '/^\t/ {for (i = 1; i <= NF; i++) if ($i ~ /^\//) print $i}'
  } | sort -u | "${inside[@]}" tar --create --dereference --hard-dereference --files-from - 2>/dev/null |
    tar --extract --keep-directory-symlink --directory "$root"
}

# write_image ARCHIVE ROOT COMMAND_JSON NAME...: packs the folder ROOT as an
# archive that containerd, Docker and Podman can load. Equal input gives equal
# bytes.
write_image() (
  local archive=$1 root=$2 command=$3 architecture
  shift 3
  local pack=(tar --create --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner)
  architecture=$(dpkg --print-architecture)
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  "${pack[@]}" --directory "$root" --file "$scratch/layer.tar" .
  jq -n --arg architecture "${architecture/ppc64el/ppc64le}" --argjson command "$command" \
    --arg layer "sha256:$(sha256sum <"$scratch/layer.tar" | cut -d' ' -f1)" \
    '{architecture: $architecture, os: "linux", rootfs: {type: "layers", diff_ids: [$layer]},
      config: {Cmd: $command, Env: ["PATH=/usr/bin:/bin"]}}' >"$scratch/config.json"
  jq -n '[{Config: "config.json", RepoTags: $ARGS.positional, Layers: ["layer.tar"]}]' --args "$@" \
    >"$scratch/manifest.json"
  "${pack[@]}" --directory "$scratch" --file "$archive" manifest.json config.json layer.tar
)

# write_drawbridge_image ARCHIVE BIN_FOLDER
write_drawbridge_image() (
  umask 022
  root=$(mktemp -d)
  trap 'rm -rf "$root"' EXIT
  chmod 755 "$root"
  mkdir -p "$root/usr/lib"
  ln -s usr/lib "$root/lib"
  install -D -t "$root/usr/bin" "$2"/drawbridge{,-agent,-helper,-controller}
  install -D "$DRAWBRIDGE_CACHE/debian/common/usr/bin/busybox" "$root/usr/sbin/udhcpc"
  # libibverbs loads a provider for each kind of card.
  # shellcheck disable=SC2046  # Paths of libraries have no spaces.
  add_loaded_files "$root" $(ldd "$root"/usr/bin/* | awk '$2 == "=>" {print $3}') /usr/lib/*/libibverbs/*.so
  cp --parents --recursive --target-directory "$root" /etc/libibverbs.d /usr/share/misc/pci.ids
  mkdir "$root/run" "$root/var"
  ln -s ../run "$root/var/run" # Runtimes name a pod's namespace by this path.
  write_image "$1" "$root" '["drawbridge"]' "localhost/drawbridge:$("$2/drawbridge" --version | cut -d' ' -f2)"
)
