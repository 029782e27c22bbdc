# shellcheck shell=bash disable=SC2153  # ROOT comes from common.sh.
# The image of the RDMA examples, cut from the guest's own tree. Needs root.

# write_rdma_image ARCHIVE
write_rdma_image() (
  local tree=$DRAWBRIDGE_CACHE/guest/root libraries=/usr/lib/x86_64-linux-gnu applet plugins
  root=$(mktemp -d)
  trap 'rm -rf "$root"' EXIT
  chmod 755 "$root"
  mkdir -p "$root"/{etc,usr/{bin,lib}}
  ln -s usr/bin usr/lib "$root"
  install -d -m 1777 "$root/tmp"
  mapfile -t plugins < <(cd "$tree" && printf '/%s\n' ".$libraries"/{libibverbs/librxe-*,ucx/libuct_ib.so.0,pmix2/lib/pmix/*compress_zlib.so})
  FROM=$tree add_loaded_files "$root" /usr/bin/{ibv_devices,ibv_rc_pingpong,mpirun,prte,prted,ssh} /usr/sbin/sshd \
    /usr/lib/openssh/sshd-{auth,session} "$libraries/libmpi.so.40" "${plugins[@]}"
  ln -s prte "$root/usr/bin/prterun"
  (cd "$tree" && cp -aL --parents etc/libibverbs.d/rxe.driver "$root")
  install "$tree/usr/bin/busybox" "$root/usr/bin"
  for applet in $("$root/usr/bin/busybox" --list); do [[ -e $root/usr/bin/$applet ]] || ln -s busybox "$root/usr/bin/$applet"; done
  echo 'mpi:x:1000:1000::/tmp:/bin/sh' >"$root/etc/passwd"
  g++ -O2 -DOMPI_SKIP_MPICXX -I "$(mpi_headers)" -o "$root/usr/bin/allreduce" "$ROOT/examples/mpi/allreduce.cc" \
    "$root$libraries/libmpi.so.40" -static-libstdc++ -static-libgcc -Wl,--allow-shlib-undefined 2>&1 | grep -v 'needed by' >&2 || true
  [[ -x $root/usr/bin/allreduce ]] || die "examples/mpi/allreduce.cc does not compile"
  write_image "$1" "$root" '["sleep", "inf"]' localhost/rdma-example:1
)
