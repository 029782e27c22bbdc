#!/usr/bin/env bats
# The files of `make dist`, on a host with systemd, as its administrator and then
# as an ordinary user. The tests build on one another's state.

# shellcheck source=tests/vm/vm.bash
source "$BATS_TEST_DIRNAME/../vm/vm.bash"
# shellcheck source=tests/engines/node-image.bash
source "$BATS_TEST_DIRNAME/node-image.bash"

VF=pci-0000-81-10-0

# as_user SCRIPT: in her checkout, with ENGINE.
as_user() {
  local compose=podman-compose
  if [[ ${ENGINE:-podman} != podman ]]; then compose="$ENGINE compose"; fi
  DRAWBRIDGE_VM_USER=alice guest bash -ec "cd usernetes; PATH=/srv/dist:\$PATH:/usr/sbin
    export CONTAINER_ENGINE=${ENGINE:-podman} COMPOSE='$compose' DOCKER_HOST=unix://\$XDG_RUNTIME_DIR/docker.sock; $1"
}

setup_file() {
  write_node_image "$BATS_FILE_TMPDIR/node.tar"
  tar --create -C out dist -C "$BATS_TEST_DIRNAME" checkout -C "$BATS_FILE_TMPDIR" node.tar | guest tar --extract -C /srv
  add_soft_roce 0
  guest sh -ec 'ip link set enp129s0 up; echo 1 >/sys/class/net/enp129s0/device/sriov_numvfs; udevadm settle
    ip link set enp129s0v0 name vf0 mtu 1400 up; ip address add 198.18.51.1/24 dev vf0
    modprobe -a tun nft_masq nft_chain_nat nft_compat br_netfilter
    useradd --create-home --shell /bin/bash alice; cd /home/alice
    cp -r /root/.ssh .; cp -r /srv/checkout usernetes; cp -r /payload/pki usernetes; mkdir usernetes/images
    cp /payload/images/tools.tar /payload/images/rdma.tar usernetes/images; chown -R alice: .'
}

teardown() {
  if [[ -z ${BATS_TEST_COMPLETED:-} ]]; then
    kubectl get events --all-namespaces | grep -v 'Normal\|MissingClusterDNS' | cut -c1-500 || true
    guest journalctl --unit drawbridge-host-helper --lines 15 --no-pager || true
  fi
}

@test "the package installs a socket that starts the helper, and doctor leads the user to what to ask for" {
  guest sh -c 'dpkg --install /srv/dist/*.deb'
  prints '^active.inactive$' guest systemctl is-active drawbridge-host-helper.{socket,service}
  run -1 as_user 'drawbridge doctor'
  [[ $output =~ warning\ +device-permissions.*renderD.*failed\ +memlock.*failed\ +cpuset.*failed\ +host-helper ]]
  guest systemctl is-active drawbridge-host-helper.service
  guest systemd-analyze security --threshold=30 drawbridge-host-helper.service

  guest sh -c 'echo "rules: [{user: alice}]" >/etc/drawbridge/policy.yaml'
  refute guest systemctl reload drawbridge-host-helper
  guest sh -ec 'echo "rules: [{users: [alice], devices: [{pciAddress: \"81:10.*\"}], addressed: true}]" >/etc/drawbridge/policy.yaml
    systemctl reload drawbridge-host-helper
    mkdir -p /etc/systemd/system/user@.service.d
    printf "[Service]\nDelegate=cpu cpuset io memory pids\nLimitMEMLOCK=infinity\n" >/etc/systemd/system/user@.service.d/usernetes.conf
    echo "alice - memlock unlimited" >/etc/security/limits.d/usernetes.conf
    systemctl daemon-reload; loginctl enable-linger alice; systemctl restart user@1000.service'
  run -0 as_user 'drawbridge doctor'
  [[ $output =~ registered\ 256\ MiB\ with\ rxe0.*you\ may\ borrow\ vf0 ]]
}

node_id() { as_user "$ENGINE ps --quiet"; }
vf_is_home() { prints 'mtu 1400 .*inet 198.18.51.1/24' guest ip address show vf0 up; }

adds_uses_and_removes_drawbridge() {
  as_user "$ENGINE load --input /srv/node.tar; make up"
  stock=$(node_id)
  prints 'this recreates the node.*nothing was changed' as_user 'drawbridge-usernetes add' </dev/null
  [[ $(node_id) == "$stock" ]]
  as_user 'drawbridge-usernetes add --yes'
  added=$(node_id)
  as_user 'drawbridge-usernetes add; make up' </dev/null
  [[ $added != "$stock" && $(node_id) == "$added" ]]
  as_user "\$COMPOSE exec -T node mount -t tmpfs tmpfs /run/drawbridge" </dev/null
  prints "the node does not see the host helper's socket" as_user 'drawbridge-usernetes add' </dev/null
  as_user "\$COMPOSE exec -T node umount /run/drawbridge" </dev/null
  lab sync-external-ip 2
  eventually kubectl wait --for=condition=Ready --timeout=0 node/node2
  snapshots() { as_user "\$COMPOSE exec -T node ctr -n k8s.io snapshots --snapshotter $1 list" </dev/null; }
  prints sha256 snapshots native
  refute prints sha256 snapshots overlayfs
  for _ in 1 2; do as_user 'drawbridge-usernetes install --set-json "config.net.shares=[{\"devices\": [{\"rdmaDevice\": \"rxe0\"}], \"count\": 2}]"'; done
  as_user 'drawbridge-usernetes doctor'
  run -1 as_user 'drawbridge-usernetes doctor --nri-socket /absent'

  eventually is_published "$VF"
  kubectl -n drawbridge rollout status --timeout=5m deployment
  claim verbs rdmaDevice=rxe0 | create
  claim vf ifName=vf0 '{"interface": {"name": "fast0", "addresses": ["198.18.50.10/24"]}}' | create
  pod ping verbs | create "$UNPRIVILEGED"
  pod pong verbs | create "$UNPRIVILEGED"
  pod borrower vf | create
  is_running ping pong borrower
  prints '^unlimited$' in_pod ping sh -c 'ulimit -l'
  pingpong ping pong
  eventually in_pod borrower ping -c 1 -W 5 198.18.50.2

  leases=$(as_user 'drawbridge leases')
  [[ $leases == *alice*lent* ]]
  stored() { guest systemctl show --property NFileDescriptorStore --value drawbridge-host-helper; }
  guest systemctl stop drawbridge-host-helper.{socket,service}
  [[ $(stored) == 1 ]]
  guest systemctl start drawbridge-host-helper.socket
  guest systemctl restart drawbridge-host-helper
  [[ $(as_user 'drawbridge leases') == "$leases" ]]
  in_pod borrower ping -c 1 -W 5 198.18.50.2
  prints 'devices are still lent' guest dpkg --remove drawbridge

  # The folder is bound, so a device that comes later is there too.
  add_soft_roce 1
  eventually is_published rxe1
  guest sh -c 'rdma link delete rxe1; ip link delete roce1'
  remove_workloads
  eventually vf_is_home
  [[ $(stored) == 0 ]]
  refute prints 'could be restored|Read-only|not permitted' guest journalctl --unit drawbridge-host-helper --no-pager

  prints 'still installed' as_user 'drawbridge-usernetes remove --yes'
  as_user 'drawbridge-usernetes uninstall; drawbridge-usernetes uninstall; drawbridge-usernetes remove --yes; drawbridge-usernetes remove'
  is_silent kubectl get resourceslices,deviceclasses -o name
  as_user 'test ! -e GNUmakefile -a ! -e .drawbridge; make down-v'
  kubectl delete node node2
}

@test "with rootless Podman, pods pass RDMA traffic and get a host NIC, and it can all be undone" {
  ENGINE=podman adds_uses_and_removes_drawbridge
}

@test "the same with rootless Docker" {
  as_user 'podman system reset --force
    systemd-run --user --unit docker --property Delegate=yes --setenv PATH=/usr/sbin:/usr/bin /usr/share/docker.io/contrib/dockerd-rootless.sh'
  ENGINE=docker eventually as_user 'docker info'
  ENGINE=docker adds_uses_and_removes_drawbridge
}

@test "the same with rootless nerdctl" {
  [[ -n ${DRAWBRIDGE_NERDCTL:-} ]] || skip "no registry has nerdctl; name the folder of its unpacked release in NERDCTL"
  tar --create -C "$DRAWBRIDGE_NERDCTL" nerdctl containerd-rootless.sh | guest tar --extract -C /usr/local/bin
  tar --create -C "$DRAWBRIDGE_CACHE/conda/lab/lib" cni/{bridge,firewall,host-local,loopback,portmap,tuning} | guest tar --extract -C /usr/lib
  as_user 'if systemctl --user is-active docker; then docker system prune --all --force; systemctl --user stop docker; fi
    systemd-run --user --unit containerd --property Delegate=yes --setenv PATH=/usr/local/bin:/usr/sbin:/usr/bin containerd-rootless.sh'
  ENGINE=nerdctl eventually as_user 'nerdctl info'
  ENGINE=nerdctl adds_uses_and_removes_drawbridge
}

@test "purging the package leaves nothing" {
  eventually prints 'No leases' guest drawbridge leases
  guest dpkg --purge drawbridge
  is_silent guest find /etc /usr /var/lib /run/drawbridge/ -name '*drawbridge*' ! -path /run/drawbridge/
  refute guest pgrep --full '^drawbridge-host-helper'
}

@test "the tarball's helper runs under the unit too" {
  guest sh -ec 'tar -xf /srv/dist/drawbridge-*-linux-*.tar.gz --strip-components=1 --no-same-owner -C /usr/local
    mkdir /etc/drawbridge; echo "rules: [{users: [alice], devices: [{name: vf0}], addressed: true}]" >/etc/drawbridge/policy.yaml
    systemctl enable --now drawbridge-host-helper.socket'
  prints 'you may borrow vf0' as_user 'drawbridge doctor'
  guest systemctl reload drawbridge-host-helper

  # As on a host whose C library is too old to start it.
  guest sh -ec 'chmod -x /usr/local/lib/drawbridge/drawbridge-host-helper; systemctl restart drawbridge-host-helper'
  prints 'you may borrow vf0' as_user 'drawbridge doctor'
  prints /fallback/ guest readlink "/proc/$(guest systemctl show --value --property MainPID drawbridge-host-helper)/exe"
  guest systemctl reload drawbridge-host-helper
}
