# shellcheck shell=bash disable=SC2034,SC2153,SC2154  # The parts share their variables.
# The steps of a run that start the cluster. batch/run/phases.h says which host takes each.

# With this host's override. Usernetes' own check insists on user@.service, and fetches an image.
make_with_override() { usernetes_make -f "$HOOK" --assume-old check-preflight "$@"; }

step_build() {
  local file
  cd "$DRAWBRIDGE_RUN_CHECKOUT" || exit
  file=$(node_image_file)
  ls "${file%/*}" >/dev/null # NFS may remember that the file was missing.
  [[ -f $file ]] || save_node_image "$file"
}

step_load() {
  local file loaded
  if engine image inspect "$NODE_IMAGE" &>/dev/null; then return; fi
  file=$(cd "$DRAWBRIDGE_RUN_CHECKOUT" && node_image_file)
  ls "${file%/*}" >/dev/null
  loaded=$(engine load --quiet --input "$file") || die "cannot load the node's image from $file"
  engine tag "${loaded##* }" "$NODE_IMAGE"
}

step_up() {
  local cdi
  read_options "${node_options[@]}"
  cdi=$(host_cdi)
  mkdir .drawbridge
  # The folder of links leads there.
  more_mounts=("$DRAWBRIDGE_RUN_CHECKOUT:$DRAWBRIDGE_RUN_CHECKOUT:ro")
  render_override >"$OVERRIDE"
  # Podman looks for a pod's cgroup in user@.service.
  printf '%s\n' "    image: $NODE_IMAGE" '    restart: "no"' 'x-podman: {in_pod: false}' >>"$OVERRIDE"
  hook_into_make
  make_with_override up
  # podman-compose succeeds also when its container does not start.
  until inspect_node && node_is_running && in_node ctr --connect-timeout 5s version &>/dev/null; do
    if ! node_is_running; then
      [[ -z $node ]] || engine logs --tail 10 "$(jq -r .Id <<<"$node")" || true
      echo 'the node is not running'
      exit 1
    fi
    sleep 0.5
  done
}

step_add() {
  local cdi
  read_options
  cdi=$(host_cdi)
  fill_node "$(release_file "drawbridge-image-*-$(architecture).tar")" "$(release_file "drawbridge-*-linux-$(architecture).tar.gz")"
}

step_images() {
  local file
  for file in "${images[@]}"; do load_image "$file" . || die "cannot load $file into the node"; done
}

step_init() {
  local cni=install-flannel
  if grep -q '^install-cni:\|^[^#].* install-cni[ :]' Makefile; then cni=install-cni; fi
  # kubeadm refuses a single CPU, which is what srun gives unless asked for more. It only makes the cluster slow.
  # shellcheck disable=SC2016
  in_node sh -ec '[ "$(nproc)" = 1 ] || exit 0; real=$(command -v kubeadm); mv "$real" "$real.real"
    printf "#!/bin/sh\n[ \$1 != init ] || set -- \"\$@\" --ignore-preflight-errors=NumCPU\nexec $real.real \"\$@\"\n" | install /dev/stdin "$real"'
  make_with_override kubeadm-init
  make_with_override "$cni" kubeconfig join-command
  install -m 600 kubeconfig "$DRAWBRIDGE_RUN_FOLDER"
  cp join-command "$DRAWBRIDGE_RUN_MEETING"
}

step_join() {
  cp "$DRAWBRIDGE_RUN_MEETING/join-command" .
  make_with_override kubeadm-join
}

# The job has paid for the first host too, so pods may run there. kubectl cannot remove a taint that may be absent.
step_ready() {
  if ((DRAWBRIDGE_RUN_SIZE > 1)); then make_with_override sync-external-ip; fi
  # shellcheck disable=SC2016
  in_node sh -ec 'kubectl taint node "$0" node-role.kubernetes.io/control-plane:NoSchedule --overwrite
    kubectl taint node "$0" node-role.kubernetes.io/control-plane-
    kubectl wait --for=condition=Ready --timeout=-1s nodes --all
    kubectl -n kube-system rollout status deployment' "$NODE_NAME"
  if ! command -v kubectl >/dev/null; then
    mkdir "$DRAWBRIDGE_RUN_FOLDER/bin"
    # shellcheck disable=SC2016
    in_node sh -c 'cat "$(command -v kubectl)"' | install /dev/stdin "$DRAWBRIDGE_RUN_FOLDER/bin/kubectl"
  fi
}

# The node's Helm reads only files of its own checkout.
step_install() {
  local index options=(--timeout 24h --values .drawbridge/values.json)
  cp "$DRAWBRIDGE_RUN_FOLDER/values.json" .drawbridge/values.json
  cp "$(release_file 'drawbridge-*.tgz')" .drawbridge/chart.tgz
  for ((index = 0; index < ${#helm_options[@]}; index += 2)); do
    if [[ ${helm_options[index]} == --set ]]; then
      options+=("${helm_options[@]:index:2}")
    else
      cp "${helm_options[index + 1]}" ".drawbridge/values-$index"
      options+=(--values ".drawbridge/values-$index")
    fi
  done
  in_node helm "${HELM_UPGRADE[@]}" .drawbridge/chart.tgz "${options[@]}"
}
