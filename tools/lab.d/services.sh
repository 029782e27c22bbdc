# shellcheck shell=bash
# The lab's long-running programs: how each is started, found and signalled.

SERVICES=(etcd apiserver controller-manager scheduler host-helper containerd kubelet)

# describe_service NAME NODE: sets `place`, the command that runs things where
# the service lives, `label`, for its log, and `command`.
describe_service() {
  local pki=$LAB/pki data=$LAB/control-plane folder=$LAB/node$2
  local client=(--kubeconfig "$pki/admin.kubeconfig" --leader-elect=false --secure-port=0)
  read -r -a place <<<"in_host $(as_user 1)"
  label=$1 pid_file=$data/$1.pid
  case $1 in
    etcd) command=(etcd --data-dir "$data/etcd" --unsafe-no-fsync) ;;
    apiserver)
      command=(kube-apiserver --etcd-servers=http://127.0.0.1:2379 --secure-port=443 "--advertise-address=$HOST_IP"
        "--tls-cert-file=$pki/server.crt" "--tls-private-key-file=$pki/server.key" "--client-ca-file=$pki/ca.crt"
        "--service-account-key-file=$pki/service-accounts.key" --service-account-issuer=lab
        "--service-account-signing-key-file=$pki/service-accounts.key" "--service-cluster-ip-range=$SERVICE_RANGE"
        "--authorization-mode=Node,RBAC" --enable-admission-plugins=NodeRestriction --allow-privileged
        "--kubelet-preferred-address-types=InternalIP,ExternalIP"
        --enable-aggregator-routing) # With no kube-proxy, it calls a webhook's pod directly.
      ;;
    controller-manager)
      command=(kube-controller-manager "${client[@]}" --cloud-provider=external "--root-ca-file=$pki/ca.crt"
        "--service-account-private-key-file=$pki/service-accounts.key")
      ;;
    scheduler) command=(kube-scheduler "${client[@]}") ;;
    host-helper)
      place=(in_host) pid_file=$LAB/host-helper.pid
      command=(descriptor-store "$LAB/store" drawbridge-host-helper --policy "$LAB/policy.yaml"
        --state-dir "${DRAWBRIDGE_STORAGE:-$LAB}/host-helper")
      ;;
    containerd | kubelet)
      place=(in_node "$2") label=node$2-$1 pid_file=$folder/$1.pid
      command=(containerd --config "$folder/containerd.toml")
      if [[ $1 == kubelet ]]; then
        command=(kubelet --config "$folder/kubelet.yaml" --kubeconfig "$pki/node$2.kubeconfig" --root-dir "$KUBELET_ROOT")
        if $ROOTFUL; then
          command+=(--node-ip "$(node_ip "$2")")
        else
          command+=(--cloud-provider=external "--node-labels=usernetes/host-ip=$PUBLIC_IP")
        fi
      fi
      ;;
    *) die "no service is called '$1'; there are ${SERVICES[*]}" ;;
  esac
}

# start_service NAME [NODE [FLAG...]]
start_service() {
  local place label pid_file command
  describe_service "$1" "${2:-$NODE}"
  [[ ! -f $(host_file "$pid_file") ]] || ! signal_service "$1" 0 "${2:-$NODE}" 2>/dev/null || die "$1 is already running"
  # shellcheck disable=SC2016
  detached "$label" "${place[@]}" env "$FEWER_COLLECTIONS" setsid --fork sh -c 'cd /; echo $$ >"$0"; exec "$@"' "$pid_file" "${command[@]}" "${@:3}"
}

# signal_service NAME SIGNAL [NODE]
signal_service() {
  local place label pid_file command
  describe_service "$1" "${3:-$NODE}"
  "${place[@]}" kill -s "$2" "$(<"$(host_file "$pid_file")")"
}

has_stopped() { ! signal_service "$1" 0; }

# stop_service NAME SIGNAL
stop_service() {
  signal_service "$1" "$2"
  wait_until 30 "$1 to stop" has_stopped "$1"
}

service_log() {
  local place label pid_file command
  describe_service "$1" "$NODE"
  cat "$STATE/logs/$label.log"
}
