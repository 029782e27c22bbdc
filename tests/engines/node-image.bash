# shellcheck shell=bash disable=SC2153  # ROOT comes from common.sh.
# An image for a Usernetes-like node, cut from the guest's tree and the lab's packages.

# shellcheck source=deploy/image/image.sh
source "$ROOT/deploy/image/image.sh"

# write_node_image ARCHIVE
write_node_image() (
  local cache=$DRAWBRIDGE_CACHE applet
  root=$(mktemp -d)
  trap 'rm -rf "$root"' EXIT
  install -d "$root" "$root"/{etc,opt/cni/bin,usr/{bin,lib},var/{lib,log}}
  ln -s usr/bin usr/lib "$root"
  ln -s bin "$root/usr/sbin"
  ln -s ../run "$root/var/run"
  FROM=$cache/guest-usernetes/root add_loaded_files "$root" /usr/bin/{bash,busybox,mount,printenv,umount} /usr/sbin/nft \
    /usr/lib/x86_64-linux-gnu/lib{dl.so.2,pthread.so.0,resolv.so.2,seccomp.so.2}
  install -t "$root/usr/bin" "$cache"/{conda/{lab/bin/kubelet,helm/bin/helm},debian/{runc/usr/sbin/runc,containerd-2/usr/bin/{containerd,containerd-shim-runc-v2,ctr}}} \
    "$ROOT/tests/engines/node-init"
  install -t "$root/opt/cni/bin" "$cache"/conda/lab/lib/cni/{bridge,host-local,loopback}
  for applet in $("$root/usr/bin/busybox" --list); do [[ -e $root/usr/bin/$applet ]] || ln -s busybox "$root/usr/bin/$applet"; done
  echo 'root:x:0:0::/tmp:/bin/bash' >"$root/etc/passwd"
  write_image "$1" "$root" '["node-init"]' localhost/test-node:1
)
