# shellcheck shell=bash disable=SC2034,SC2153,SC2154  # The parts share their variables.
# A run's own engine on one host: its storage, its settings, and its view of the checkout.

NODE_IMAGE=localhost/drawbridge-usernetes-node:latest

# remember NAME=VALUE...: exports these, also for this host's later steps.
remember() {
  export "${@?}"
  printf 'export %s\n' "${*@Q}" >>"$DRAWBRIDGE_RUN_FOLDER/settings"
}

# Before each step. Nothing may lead to the engine that the user has outside the run.
enter_run() {
  export XDG_RUNTIME_DIR=$DRAWBRIDGE_RUN_FOLDER DBUS_SESSION_BUS_ADDRESS=unix:path=$DRAWBRIDGE_RUN_FOLDER/bus HOSTNAME=$HOST
  # With INVOCATION_ID, Podman would leave conmon in the step's own unit.
  unset CONTAINER_CONNECTION CONTAINER_HOST DOCKER_CONTEXT INVOCATION_ID MAKEFLAGS NOTIFY_SOCKET
  cd "$DRAWBRIDGE_RUN_CHECKOUT" || exit
  [[ -f $DRAWBRIDGE_RUN_FOLDER/settings ]] || return 0
  # shellcheck source=/dev/null
  source "$DRAWBRIDGE_RUN_FOLDER/settings"
  cd "$(readlink "$DRAWBRIDGE_RUN_FOLDER/storage")/usernetes" || exit
  read_make_variables
}

# Sets `own` to a new folder, and removes those of runs whose host went down.
make_storage() {
  local old kind
  kind=$(stat --file-system --format %T "$storage" 2>/dev/null) || die "there is no folder $storage; name a local one with --storage"
  [[ ! $kind =~ ^(nfs|lustre|gpfs|fhgfs|ceph|panfs|v9fs|cifs|smb) ]] || die "$storage is on $kind, which cannot hold a node; name a local folder with --storage"
  for old in "$storage"/drawbridge-run.*; do
    if [[ -O $old && ! -L $old && -L $old/run && ! -e $old/run ]]; then remove_storage "$old"; fi
  done
  own=$(mktemp --dry-run "$storage/drawbridge-run.XXXXXXXX")
  ln -s "$own" "$DRAWBRIDGE_RUN_FOLDER/storage"
  mkdir --mode 700 "$own" || { rm "$DRAWBRIDGE_RUN_FOLDER/storage" && die "cannot write in $storage; name another folder with --storage"; }
  ln -s "$DRAWBRIDGE_RUN_FOLDER" "$own/run"
  mkdir "$own"/{data,tmp,usernetes}
}

# Usernetes writes its kubeconfig and join command into its checkout, so each run has a folder of links to the rest.
link_checkout() {
  find "$PWD" -mindepth 1 -maxdepth 1 ! -name '.drawbridge*' ! -name GNUmakefile ! -name kubeconfig ! -name join-command ! -name kubectl \
    -exec ln --symbolic --target-directory "$own/usernetes" {} +
}

# The user's own settings stay, but for every place where Podman keeps something.
configure_podman() {
  local theirs=${CONTAINERS_STORAGE_CONF:-${XDG_CONFIG_HOME:-$HOME/.config}/containers/storage.conf}
  if [[ -f $theirs ]]; then
    sed -E 's/^\xef\xbb\xbf//; /^\s*(graphroot|imagestore|runroot|rootless_storage_path)\s*=/d' "$theirs"
  else
    printf '[storage]\ndriver = "overlay"\n[storage.options.overlay]\n'
    grep -sm1 '^ *ignore_chown_errors' /etc/containers/storage.conf || true
  fi | PLACES="graphroot = \"$own/data/containers\""$'\n'"runroot = \"$XDG_RUNTIME_DIR/containers\"" awk '
    {print} /^[ \t]*\[storage\]/ {print ENVIRON["PLACES"]; found = 1} END {if (!found) print "[storage]\n" ENVIRON["PLACES"]}' >"$own/storage.conf"
  cat >"$own/containers.conf" <<END
[engine]
cgroup_manager = "systemd"
events_logger = "none"
lock_type = "file"
static_dir = "$own/data/libpod"
volume_path = "$own/data/volumes"
tmp_dir = "$XDG_RUNTIME_DIR/libpod/tmp"
[network]
network_config_dir = "$own/data/networks"
END
  # runc asks busctl whose manager it has. Outside user.slice, systemd cannot tell, and runc would turn to root's.
  printf '#!/bin/sh\n"%s" "$@" && echo OwnerUID=%d\n' "$(command -v busctl)" "$UID" | install -D /dev/stdin "$own/bin/busctl"
  remember "CONTAINERS_STORAGE_CONF=$own/storage.conf" "CONTAINERS_CONF_OVERRIDE=$own/containers.conf" "PATH=$own/bin:$PATH"
}

start_docker() {
  local daemon theirs=${XDG_CONFIG_HOME:-$HOME/.config}/docker/daemon.json
  [[ $(</proc/self/cgroup) == */user@* ]] || die "rootless Docker works only in user@.service; in this job, set CONTAINER_ENGINE=podman"
  daemon=$(PATH=$PATH:/usr/share/docker.io/contrib command -v dockerd-rootless.sh) || die "there is no dockerd-rootless.sh, which rootless Docker needs"
  { cat "$theirs" 2>/dev/null || true; } | jq -s --arg root "$own/data/docker" '(.[0] // {}) + {"data-root": $root} | del(.hosts, ."exec-root", .pidfile)' >"$own/daemon.json"
  remember "DOCKER_HOST=unix://$XDG_RUNTIME_DIR/docker.sock"
  systemd-run --user --quiet --unit engine --property Delegate=yes --property LimitMEMLOCK=infinity --property TasksMax=infinity \
    --property "StandardError=file:$XDG_RUNTIME_DIR/engine.log" --setenv "PATH=$PATH:/usr/sbin:/sbin" "$daemon" --config-file "$own/daemon.json"
  until docker version &>/dev/null; do
    systemctl --user --quiet is-active engine || { cat "$XDG_RUNTIME_DIR/engine.log" && die "Docker's daemon has ended"; }
    sleep 0.2
  done
}

# An inherited HOST_IP is another host's.
find_host_ip() {
  if [[ -n $interface ]]; then
    HOST_IP=$(ip -json -4 address show dev "$interface" | jq -r 'first(.[].addr_info[].local)') || true
    [[ -n $HOST_IP ]] || die "--interface: $interface has no IPv4 address here"
  else
    HOST_IP=$(as_recipe 'printenv HOST_IP' || true)
    [[ $HOST_IP =~ ^[0-9.]+$ ]] || die "Usernetes finds no address for this host; name the link to use with --interface"
  fi
}

# Each of the Makefile's ports that the user has not set gets one of the run's.
choose_ports() {
  local name port=$DRAWBRIDGE_RUN_FIRST_PORT
  for name in $(as_recipe 'jq -rn "env | keys[]"' | grep ^PORT_); do
    [[ -z ${!name:-} ]] || continue
    ((port <= DRAWBRIDGE_RUN_LAST_PORT)) || die "the Makefile has more ports than a run has; set $name yourself"
    remember "$name=$((port++))"
  done
}

step_engine() {
  local own name
  PATH=$PATH:/usr/sbin:/sbin
  for name in make jq; do command -v "$name" >/dev/null || die "Usernetes needs $name, which is not on PATH"; done
  [[ $(</proc/sys/net/ipv4/conf/default/rp_filter) != 1 ]] || die "Usernetes needs net.ipv4.conf.default.rp_filter to be 0 or 2; ask the administrator"
  if ((DRAWBRIDGE_RUN_SIZE > 1)); then unset HOST_IP; fi
  read_checkout
  find_host_ip
  make_storage
  link_checkout
  # The Makefile would work these out again for each command that it runs.
  for name in CONTAINER_ENGINE CONTAINER_ENGINE_TYPE COMPOSE_FILE COMPOSE_PATH_SEPARATOR; do
    if [[ -n $(as_recipe "printenv $name" || true) ]]; then remember "$name=$(as_recipe "printenv $name")"; fi
  done
  remember "COMPOSE=$(as_recipe 'printenv DRAWBRIDGE_COMPOSE')" "HOST_IP=$HOST_IP" "NODE_NAME=$DRAWBRIDGE_RUN_NODE" "NODE_SUBNET=$DRAWBRIDGE_RUN_SUBNET" \
    "COMPOSE_PROJECT_NAME=$DRAWBRIDGE_RUN_NODE" "XDG_DATA_HOME=$own/data" "TMPDIR=$own/tmp" "PATH=$PATH"
  choose_ports
  case $(as_recipe 'printenv DRAWBRIDGE_ENGINE') in
    *podman*) configure_podman ;;
    *docker*) start_docker ;;
    *) die "'run' works with Podman and Docker; set CONTAINER_ENGINE to one of them" ;;
  esac
}
