# shellcheck shell=bash disable=SC2034  # tools/setup reads the lists.
# Builds the test VM's disk from Debian's packages, once.

GUEST_PACKAGES=(busybox-static curl ethtool ibverbs-providers ibverbs-utils initramfs-tools iproute2 iputils-ping jq kmod
  libseccomp2 linux-image-amd64 nftables openmpi-bin openssh-server procps rdma-core rdmacm-utils socat udev)

# For a host that boots with systemd, and has rootless Podman and Docker.
USERNETES_PACKAGES=(aardvark-dns catatonit dbus-user-session docker-cli docker-compose docker.io iptables libpam-systemd make
  netavark nftables passt podman podman-compose rootlesskit slirp4netns systemd-sysv uidmap)

# For a host of a Slurm cluster.
SLURM_PACKAGES=(dbus-user-session initramfs-tools iproute2 jq kmod libibverbs1 libpam-systemd linux-image-amd64 munge openssh-server procps
  slurm-client slurmctld slurmd systemd-sysv udev)

# For Usernetes' node, which runs systemd too.
NODE_PACKAGES=(busybox-static curl dbus ethtool gettext-base iproute2 iptables jq kmod moreutils procps runc socat systemd-sysv)

# build_node_tree: leaves it as $DRAWBRIDGE_CACHE/node/root.
build_node_tree() {
  local folder=$DRAWBRIDGE_CACHE/node why="build the test node's tree"
  is_current "$folder" "${NODE_PACKAGES[*]}" && return
  say "building the test node's tree from Debian 13"
  as_root "$why" rm -rf "$folder"
  mkdir -p "$folder"
  as_root "$why" unshare --mount mmdebstrap --quiet --variant=essential --include="$(IFS=, && echo "${NODE_PACKAGES[*]}")" \
    --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' --dpkgopt='path-exclude=/usr/share/man/*' \
    trixie "$folder/root" "deb $(debian_mirror) trixie main"
  echo "${NODE_PACKAGES[*]}" >"$folder/.recipe"
}

# build_guest NAME PACKAGE...: leaves disk.img, vmlinuz, initrd.img and the same
# tree as root/, in $DRAWBRIDGE_CACHE/NAME. The kernel is of the suite KERNEL_SUITE.
build_guest() {
  local folder=$DRAWBRIDGE_CACHE/$1 kernel=${KERNEL_SUITE:-trixie-backports} mirror why="build the test VM's disk"
  shift
  is_current "$folder" "$*" && return
  say "building the test VM's disk from Debian 13 (once; about two minutes)"
  mirror=$(debian_mirror)
  as_root "$why" rm -rf "$folder"
  mkdir -p "$folder"
  # The backported kernel is the first that can move a soft-RoCE device.
  # shellcheck disable=SC2016  # mmdebstrap's shell expands $1.
  as_root "$why" unshare --mount mmdebstrap --quiet --variant=apt --include="$(IFS=, && echo "$*")" \
    --setup-hook='mkdir -p "$1/etc/apt/preferences.d" && printf "Package: linux-*\nPin: release n='"$kernel"'\nPin-Priority: 900\n" >"$1/etc/apt/preferences.d/kernel"' \
    --essential-hook='mkdir -p "$1/etc/initramfs-tools/conf.d" && echo MODULES=list >"$1/etc/initramfs-tools/conf.d/small"' \
    --essential-hook='mkdir -p "$1/usr/share/initramfs-tools/modules.d" && printf "virtio_pci\nvirtio_blk\next4\n" >"$1/usr/share/initramfs-tools/modules.d/disk"' \
    --customize-hook='mkdir "$1/payload" && printf "#!/bin/sh\nmount -o ro /dev/vdb /payload && exec /payload/tools/vm.d/guest-init\n" >"$1/start" && chmod +x "$1/start"' \
    trixie "$folder/root" "deb $mirror trixie main" "deb $mirror $kernel main"
  as_root "$why" mkfs.ext4 -q -d "$folder/root" "$folder/disk.img" 12G >/dev/null
  as_root "$why" cp "$folder"/root/{vmlinuz,initrd.img} "$folder"
  echo "$*" >"$folder/.recipe"
}
