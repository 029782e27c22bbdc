# shellcheck shell=bash disable=SC2153  # ROOT comes from common.sh.
# Makes container images with no container engine.

# Equal input gives equal bytes.
PACK=(tar --create --format=gnu --sort=name "--mtime=@${SOURCE_DATE_EPOCH:-0}" --owner=0 --group=0 --numeric-owner)

# loaded_files FILE...: the libraries that they load, with the loader.
loaded_files() { ${FROM:+chroot "$FROM"} ldd "$@" | awk '/^\t/ {for (i = 1; i <= NF; i++) if ($i ~ /^\//) print $i}' | sort -u; }

# libibverbs loads one for each kind of card.
verbs_providers() { printf '%s\n' "/usr/lib/$(gcc -print-multiarch)"/libibverbs/*.so; }

# add_loaded_files ROOT FILE...: copies programs or libraries, and the libraries
# that they load, to the same places under ROOT. With FROM set, they are those of
# the Debian tree in that folder.
add_loaded_files() {
  { printf '%s\n' "${@:2}" && loaded_files "${@:2}"; } | sort -u |
    ${FROM:+chroot "$FROM"} tar --create --dereference --hard-dereference --files-from - 2>/dev/null |
    tar --extract --keep-directory-symlink --directory "$1"
}

# add_blob MEDIA_TYPE: stores standard input in the layout in the current folder,
# and prints its descriptor.
add_blob() {
  local hash
  hash=$(tee blob | sha256sum | cut -d' ' -f1)
  jq -cn --arg type "application/vnd.oci.image.$1" --arg digest "sha256:$hash" --argjson size "$(stat -c %s blob)" \
    '{mediaType: $type, digest: $digest, size: $size}'
  mv blob "blobs/sha256/$hash"
}

# write_image ARCHIVE ROOT COMMAND_JSON NAME...: packs the folder ROOT as an OCI
# archive that containerd, Docker and Podman can load. With COMPRESS set, its layer
# is compressed. IMAGE_ENTRYPOINT is a JSON list, and IMAGE_ENV is words NAME=VALUE.
write_image() (
  local archive root command=$3 architecture contents layer config manifest
  archive=$(realpath -s "$1") root=$(realpath -s "$2")
  shift 3
  architecture=$(dpkg --print-architecture)
  umask 022
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  cd "$scratch" && mkdir -p blobs/sha256 || exit
  if [[ -n ${COMPRESS:-} ]]; then
    contents=sha256:$("${PACK[@]}" --directory "$root" . | sha256sum | cut -d' ' -f1)
    layer=$("${PACK[@]}" --directory "$root" . | gzip --no-name | add_blob layer.v1.tar+gzip)
  else
    layer=$("${PACK[@]}" --directory "$root" . | add_blob layer.v1.tar)
    contents=$(jq -r .digest <<<"$layer")
  fi
  config=$(jq -cn --arg architecture "${architecture/ppc64el/ppc64le}" --argjson command "$command" --arg contents "$contents" \
    --argjson entrypoint "${IMAGE_ENTRYPOINT:-null}" --arg environment "${IMAGE_ENV:-PATH=/usr/bin:/bin}" \
    '{architecture: $architecture, os: "linux", rootfs: {type: "layers", diff_ids: [$contents]},
      config: ({Cmd: $command, Env: ($environment | split(" ")), Entrypoint: $entrypoint} | del(.[] | nulls))}' | add_blob config.v1+json)
  manifest=$(jq -cn --argjson config "$config" --argjson layer "$layer" \
    '{schemaVersion: 2, mediaType: "application/vnd.oci.image.manifest.v1+json", config: $config, layers: [$layer]}' |
    add_blob manifest.v1+json)
  echo '{"imageLayoutVersion": "1.0.0"}' >oci-layout
  jq -c '{schemaVersion: 2, manifests: [. + ($ARGS.positional[] |
    {annotations: {"io.containerd.image.name": ., "org.opencontainers.image.ref.name": .}})]}' --args "$@" <<<"$manifest" >index.json
  # Older versions of Docker read only this.
  jq -cs 'map("blobs/" + (.digest | sub(":"; "/"))) | [{Config: .[0], RepoTags: $ARGS.positional, Layers: .[1:]}]' \
    --args "$@" <<<"$config $layer" >manifest.json
  "${PACK[@]}" --file "$archive" blobs index.json manifest.json oci-layout
)

drawbridge_version() { "$ROOT/out/bin/drawbridge" --version | cut -d' ' -f2; }

# fill_drawbridge_root FOLDER: the image's files.
fill_drawbridge_root() (
  umask 022
  install -d "$1" "$1"/{run,usr/lib,var}
  ln -s usr/lib "$1/lib"
  ln -s ../run "$1/var/run" # Runtimes name a pod's namespace by this path.
  install -D --strip -t "$1/usr/bin" "$ROOT"/out/bin/drawbridge{,-agent,-helper,-controller,-settings}
  install -D "$DRAWBRIDGE_CACHE/debian/busybox/usr/bin/busybox" "$1/usr/sbin/udhcpc"
  # shellcheck disable=SC2046  # Paths of libraries have no spaces.
  add_loaded_files "$1" $(loaded_files "$1"/usr/bin/*) $(verbs_providers)
  cp --parents --recursive --no-preserve=mode --target-directory "$1" /etc/libibverbs.d
  install -D -m 644 -t "$1/usr/share/misc" "$DRAWBRIDGE_CACHE/debian/pci-ids/usr/share/misc/pci.ids"
)

# write_drawbridge_image ARCHIVE [LICENCES_FOLDER]
write_drawbridge_image() (
  root=$(mktemp -d)
  trap 'rm -rf "$root"' EXIT
  fill_drawbridge_root "$root"
  if [[ -n ${2:-} ]]; then cp -a "$2" "$root/usr/share/licenses"; fi
  write_image "$1" "$root" '["drawbridge"]' "localhost/drawbridge:$(drawbridge_version)"
)
