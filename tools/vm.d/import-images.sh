# shellcheck shell=bash
# Unpacks images for a VM's containerd from outside, where it is fast. Needs root.

# import_images ROOT ARCHIVE...: leaves them unpacked in containerd's folder there.
import_images() {
  # shellcheck disable=SC2016
  PATH=$DRAWBRIDGE_CACHE/debian/containerd-2/usr/bin:$PATH unshare --mount --net --pid --fork --mount-proc bash -ec '
    mount -n -t tmpfs tmpfs /run; mount -n -t tmpfs tmpfs /opt
    containerd --config /dev/null --root "$0/var/lib/containerd" 2>/dev/null &
    for archive; do
      until ctr --connect-timeout 1s version >/dev/null 2>&1; do kill -0 $!; done
      ctr -n k8s.io images import --local --discard-unpacked-layers "$archive" >/dev/null
    done
    kill $!; wait' "$@"
}
