# shellcheck shell=bash
# Two hosts that share a checkout of Usernetes, in /shared/usernetes.

# shellcheck source=tests/lib/kubernetes.bash
source "$BATS_TEST_DIRNAME/../lib/kubernetes.bash"
# shellcheck source=tests/usernetes/images.bash
source "$ROOT/tests/usernetes/images.bash"

# Each of the user's commands, with its output.
TRANSCRIPT=$ROOT/out/test-results/usernetes-transcript.txt

lab() { "$ROOT/tools/lab" "$@"; }

# From outside the VMs, where it is fast. Their clocks are a day ahead, and so are the dates of their certificates.
kubectl() { lab kubectl --kubeconfig /run/lab/shared/usernetes/kubeconfig --server https://192.0.2.2:6443 --insecure-skip-tls-verify "$@"; }

# as_root_on HOST COMMAND...
as_root_on() { DRAWBRIDGE_VM=$1 "$ROOT/tools/vm" run "${@:2}"; }

# transcribed HEADING COMMAND...
transcribed() {
  local output status=0 started=$SECONDS
  output=$("${@:2}" 2>&1 </dev/null) || status=$?
  printf '%s\n%s\n[status %d, %d s]\n\n' "$1" "$output" "$status" $((SECONDS - started)) >>"$TRANSCRIPT"
  echo "$output"
  return "$status"
}

# on HOST SCRIPT: as alice, in her checkout. The second host's site names its compose files with -f, and has another port.
# She sets what upstream's Makefile would otherwise work out again for each command that it runs, which is slow here.
on() {
  local site="COMPOSE=podman-compose HOST_IP=192.0.2.$((1 + $1)) CONTAINER_ENGINE_TYPE=podman"
  if (($1 == 2)); then site+=' PORT_ETCD=12379 COMPOSE="podman-compose -f docker-compose.yaml -f site.yaml"'; fi
  DRAWBRIDGE_VM_USER=alice transcribed "host$1\$ $2" as_root_on "$1" bash -ec "cd /shared/usernetes
    export PATH=/shared/dist:\$PATH:/usr/sbin CONTAINER_ENGINE=podman $FASTER_GO $site; $2"
}

shown_kubectl() { transcribed "\$ kubectl $*" kubectl "$@"; }

# on_both FUNCTION ARG...: calls it for each host, side by side.
on_both() {
  "$1" 1 "${@:2}" 3>&- &
  "$1" 2 "${@:2}" && wait $!
}

# copy_checkout FOLDER: upstream's own if one is named, and otherwise ours. Of upstream's Dockerfile,
# what fetches from the internet gives way to our base image, and all else stays as it is.
copy_checkout() {
  if [[ -z ${DRAWBRIDGE_USERNETES:-} ]]; then
    cp -r "$ROOT/tests/usernetes/checkout" "$1"
    return
  fi
  [[ -f $DRAWBRIDGE_USERNETES/kubeadm-config.yaml ]] || die "USERNETES: $DRAWBRIDGE_USERNETES is not a checkout of Usernetes"
  mkdir "$1"
  tar --create --exclude .git -C "$DRAWBRIDGE_USERNETES" . | tar --extract -C "$1"
  sed -i -e :join -e '/\\$/ {N; b join}' -e '/^RUN /d; s|^FROM .*|FROM localhost/test-node-base:1|' "$1/Dockerfile"
}

# fill_shared_folder FILE...: with these, the checkout and the release.
fill_shared_folder() {
  local shared=$BATS_FILE_TMPDIR/shared
  mkdir -p "$shared" "${TRANSCRIPT%/*}"
  : >"$TRANSCRIPT"
  copy_checkout "$shared/usernetes"
  echo 'services: {node: {environment: {SITE: ours}}}' >"$shared/usernetes/site.yaml"
  cp -r out/dist tests/usernetes/{configure-podman,prepare-host} "$@" "$shared"
  tar --create --owner 1000 --group 1000 -C "$shared" . | lab host tar --extract -C /run/lab/shared
  rm -r "$shared"
}
