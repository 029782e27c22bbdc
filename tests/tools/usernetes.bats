#!/usr/bin/env bats
# The override of drawbridge-usernetes, as Docker's own compose reads it. tests/usernetes starts nodes.

# shellcheck source=tests/lib/kubernetes.bash
source "$BATS_TEST_DIRNAME/../lib/kubernetes.bash"

setup() {
  cp -r tests/usernetes/checkout "$BATS_TEST_TMPDIR/my checkout"
  cd "$BATS_TEST_TMPDIR/my checkout" || return
  export COMPOSE=$DRAWBRIDGE_CACHE/conda/compose/bin/docker-compose CONTAINER_ENGINE=docker DOCKER_HOST=unix://$BATS_TEST_TMPDIR/absent
}

# on HOST COMMAND...: with that host name, a memlock limit, and of the device folders only /dev/dri.
on() {
  # shellcheck disable=SC2016
  unshare --uts --mount bash -ec 'hostname "$0"; unset HOSTNAME; ulimit -l 32; mount -t tmpfs tmpfs /run
    mkdir /run/dev; mount --rbind /dev /run/dev; mount -t tmpfs tmpfs /dev; mkdir /dev/dri; ln -s /run/dev/{null,zero,urandom,fd} /dev; exec "$@"' "$@"
}

addon() { on "$1" "$ROOT/usernetes/drawbridge-usernetes" "${@:2}"; }

@test "each host has its own override, with only the folders that exist, beside the user's" {
  echo 'services: {node: {environment: {MINE: kept}}}' >docker-compose.override.yaml
  before=$(find . | sort)
  addon one add --write-only
  first=$(cat .drawbridge/one.yaml)
  addon one add --write-only
  [[ $(cat .drawbridge/one.yaml) == "$first" ]]
  addon two add --write-only --bind /usr/share
  CONTAINER_ENGINE=podman addon two add --write-only
  prints 'target: /dev/dri' on two make render
  prints 'MINE: kept.*memlock:.*hard: 32768.*source: node-var.*source: /dev/dri' on one make render
  prints "entrypoint:.*mount --rbind '/mnt/drawbridge/dev/dri' '/dev/dri'.*- node-init" on one make render
  refute prints 'infiniband|/run/drawbridge|/usr/share' on one make render
  prints 'source: /usr/share' on two make render
  refute prints /dev/dri on three make render

  prints 'node is not running' addon one remove --yes
  addon one remove --write-only
  prints /dev/dri on two make render
  for _ in 1 2; do addon two remove --write-only; done
  [[ $(find . | sort) == "$before" ]]
}

@test "the user's COMPOSE_FILE is kept, from the environment or from .env" {
  addon one add --write-only
  COMPOSE_FILE=a.yaml:.drawbridge/two.yaml:b.yaml prints '^a.yaml:b.yaml:.drawbridge/one.yaml$' addon one compose-files
  printf '\xef\xbb\xbfCOMPOSE_FILE="a.yaml:b c.yaml" # mine\r\n' >.env
  prints '^a.yaml:b c.yaml:.drawbridge/one.yaml$' addon one compose-files
  # shellcheck disable=SC2016
  printf '%s\n' 'COMPOSE_PATH_SEPARATOR=;' 'COMPOSE_FILE=a.yaml;${MINE}/b.yaml' >.env
  MINE=/mine prints '^a.yaml;/mine/b.yaml;.drawbridge/one.yaml$' addon one compose-files
  rm .env
  echo 'services: {node: {environment: {MINE: kept}}}' >"it's.yaml"
  prints 'MINE: kept.*source: /dev/dri' on one make render "COMPOSE_FILE=docker-compose.yaml:it's.yaml"
  COMPOSE_FILE=.drawbridge/one.yaml prints 'so unset that' addon one remove --write-only
}

@test "a folder is bound once however it is spelled, and never the whole of /dev" {
  CONTAINER_ENGINE=podman addon one add --write-only --bind /usr/share/ --bind /usr//share --bind /dev/dri
  prints 'volumes: \["/dev/dri:/dev/dri","/usr/share:/usr/share"\]' cat .drawbridge/one.yaml
  prints 'the node has a /dev of its own' addon one add --write-only --bind /dev/
}

@test "Helm gets the checkout's cluster and the caller's paths, and a cluster that is down is not blamed on pods" {
  mkdir ../release
  cp "$ROOT/usernetes/drawbridge-usernetes" ../release
  helm package "$ROOT/deploy/helm/drawbridge" --destination ../release
  echo '{current-context: c, contexts: [{name: c, context: {cluster: k}}], clusters: [{name: k, cluster: {server: "https://127.0.0.1:1"}}]}' >kubeconfig
  cd ..
  echo '{}' >values.yaml
  with_helm() { KUBECONFIG=/another PATH=$DRAWBRIDGE_CACHE/conda/helm/bin:$PATH unshare --net release/drawbridge-usernetes -C 'my checkout' "$@"; }
  prints 'cluster of .*/my checkout/kubeconfig.*127.0.0.1:1' with_helm install -f values.yaml
  run -1 with_helm uninstall
  [[ $output == *"127.0.0.1:1"*"with its node up"* && $output != *'hold devices'* ]]
  run -1 addon one -C 'my checkout' doctor
  [[ $output != *'make: ***'* ]]
}

@test "nothing changes without the user's word, in another folder, or to a makefile of theirs" {
  mkdir ../release
  cp "$ROOT/usernetes/drawbridge-usernetes" ../release
  prints "no drawbridge-image.*make dist" on one ../release/drawbridge-usernetes add
  touch ../release/drawbridge-{image-1-"$(dpkg --print-architecture)".tar,1-linux-"$(dpkg --print-architecture)".tar.gz}
  run -1 on one ../release/drawbridge-usernetes add </dev/null
  [[ $output == 'warning: this recreates the node'*'give --yes'* && ! -e .drawbridge ]]
  prints 'not a Usernetes checkout' addon one -C / add
  echo 'include Makefile' >GNUmakefile
  prints 'export COMPOSE_FILE=' addon one add --write-only
  addon one remove --write-only
  [[ $(<GNUmakefile) == 'include Makefile' ]]
}
