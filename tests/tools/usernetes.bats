#!/usr/bin/env bats
# The override of drawbridge-usernetes, as Docker's own compose reads it. tests/usernetes and tests/engines start nodes.
# Every test runs it with the bash of RHEL 8, and with the HOSTNAME of another host, as srun leaves it.

# shellcheck source=tests/lib/kubernetes.bash
source "$BATS_TEST_DIRNAME/../lib/kubernetes.bash"

setup() {
  cp -r tests/engines/checkout "$BATS_TEST_TMPDIR/my checkout"
  cd "$BATS_TEST_TMPDIR/my checkout" || return
  export COMPOSE=$DRAWBRIDGE_CACHE/conda/compose/bin/docker-compose CONTAINER_ENGINE=docker DOCKER_HOST=unix://$BATS_TEST_TMPDIR/absent
}

# on HOST COMMAND...: with that host name, a memlock limit, and of the device folders only /dev/dri.
on() {
  # shellcheck disable=SC2016
  unshare --uts --mount bash -ec 'hostname "$0"; export HOSTNAME=login1; ulimit -l 32; mount -t tmpfs tmpfs /run
    mount --bind "$DRAWBRIDGE_CACHE/conda/bash-4/bin/bash" /bin/bash; if [[ -d /etc/cdi ]]; then mount -t tmpfs tmpfs /etc/cdi; fi
    mkdir /run/dev; mount --rbind /dev /run/dev; mount -t tmpfs tmpfs /dev; mkdir /dev/dri; ln -s /run/dev/{null,zero,urandom,fd} /dev; exec "$@"' "$@"
}

addon() { on "$1" "$ROOT/usernetes/drawbridge-usernetes" "${@:2}"; }

# copy_add_on FOLDER: as one file, as a release has it.
copy_add_on() { "$ROOT/usernetes/drawbridge-usernetes" print-self | install /dev/stdin "$1/drawbridge-usernetes"; }

# with_no_node COMMAND...: as if the engine ran, and had no container.
with_no_node() {
  # shellcheck disable=SC2016
  printf '#!/bin/sh\n[ "$1" = ps ] || exec %s "$@"\n' "$COMPOSE" | install /dev/stdin "$BATS_TEST_TMPDIR/compose"
  COMPOSE=$BATS_TEST_TMPDIR/compose "$@"
}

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

  prints 'node is not running' with_no_node addon one remove --yes
  prints 'absent.*compose cannot list' addon one remove --yes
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
  # shellcheck disable=SC2016
  printf '%s\n' 'BASE=docker-compose' 'export COMPOSE_FILE="${BASE}.yaml:${ABSENT:-süd}.yaml"' >.env
  echo 'services: {node: {environment: {SOUTH: kept}}}' >süd.yaml
  prints 'SOUTH: kept.*source: /dev/dri' on one make render
  echo 'COMPOSE_FILE="open' >.env
  prints 'compose cannot tell .* from .env' addon one compose-files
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
  copy_add_on ../release
  helm package "$ROOT/deploy/helm/drawbridge" --destination ../release
  echo '{current-context: c, contexts: [{name: c, context: {cluster: k}}], clusters: [{name: k, cluster: {server: "https://127.0.0.1:1"}}]}' >kubeconfig
  cd ..
  echo '{}' >values.yaml
  with_helm() { KUBECONFIG=/another PATH=$DRAWBRIDGE_CACHE/conda/helm/bin:$PATH unshare --net release/drawbridge-usernetes -C 'my checkout' "$@"; }
  prints 'cluster of .*/my checkout/kubeconfig.*127.0.0.1:1' with_helm install -f values.yaml
  run -1 with_helm uninstall
  [[ $output == *"127.0.0.1:1"*"with its node up"* && $output != *'hold devices'* ]]
}

@test "nothing changes without the user's word, in another folder, or to a makefile of theirs" {
  mkdir ../release
  copy_add_on ../release
  prints "no drawbridge-image.*make dist" on one ../release/drawbridge-usernetes add
  touch ../release/drawbridge-{image-1-"$(dpkg --print-architecture)".tar,1-linux-"$(dpkg --print-architecture)".tar.gz}
  prints 'absent.*nothing was changed, since compose cannot list' on one ../release/drawbridge-usernetes add --yes
  NODE_NAME=u7s-login1 prints 'after another host. Run: export HOSTNAME=one' with_no_node on one ../release/drawbridge-usernetes add --yes
  NODE_NAME=u7s-login1 prints 'give --yes' with_no_node on login1.example.org ../release/drawbridge-usernetes add </dev/null
  prints "No rule to make target.*'make upp' would fail" addon one add --write-only --target upp
  run -1 with_no_node on one ../release/drawbridge-usernetes add </dev/null
  [[ $output == 'warning: this recreates the node'*'give --yes'* && ! -e .drawbridge ]]
  prints 'not a Usernetes checkout' addon one -C / add
  echo 'include Makefile' >GNUmakefile
  prints 'export COMPOSE_FILE=' addon one add --write-only
  addon one remove --write-only
  [[ $(<GNUmakefile) == 'include Makefile' ]]
}

@test "-C works with a relative path to the script, on bash 4.4" {
  prints 'version 4\.4' on one /bin/bash --version
  cd ..
  copy_add_on .
  on one ./drawbridge-usernetes -C 'my checkout' add --write-only
  cmp drawbridge-usernetes 'my checkout/.drawbridge/drawbridge-usernetes'
  [[ $(echo 'my checkout'/.drawbridge/*.yaml) == 'my checkout/.drawbridge/one.yaml' ]]
}

@test "a site that calls compose with -f gets the override last, from a target or from COMPOSE" {
  echo 'services: {node: {environment: {SITE: kept}, ulimits: {memlock: {soft: 1, hard: 1}}}}' >site.yaml
  # shellcheck disable=SC2016
  {
    printf 'render-built:\n\t$(COMPOSE) -p config -f docker-compose.yaml --file=site.yaml config\nagain:\n\t$(MAKE) render-built\n'
    printf 'elsewhere:\n\tcd .drawbridge && $(COMPOSE) -f ../docker-compose.yaml -f ../site.yaml config\n'
    printf 'direct:\n\t%s -f docker-compose.yaml -f site.yaml $(addprefix -f ,$(wildcard .drawbridge/$(shell uname -n).yaml)) config\n' "$COMPOSE"
  } >>Makefile
  addon one add --write-only --target direct
  for target in render-built again elsewhere direct; do prints 'SITE: kept.*hard: 32768.*source: /dev/dri' on one make "$target"; done
  COMPOSE="$COMPOSE -f docker-compose.yaml -f site.yaml" prints 'SITE: kept.*hard: 32768.*source: /dev/dri' on one make render
  for target in render-built direct; do prints 'SITE: kept.*hard: 1[^0-9]' on two make "$target"; done
  prints 'takes the name of a target' addon one add --write-only --target '--eval=x'
}

@test "the files of the host's CDI specs are bound, and a spec whose file has gone is left out" {
  mkdir -p ../release/drawbridge/bin ../specs
  copy_add_on ../release
  cp "$ROOT/out/bin/drawbridge" ../release/drawbridge/bin
  tar -czf "../release/drawbridge-1-linux-$(dpkg --print-architecture).tar.gz" -C ../release drawbridge
  touch "$BATS_TEST_TMPDIR/lib one.so"
  # The later spec has the same entry, and must not hide the sound one.
  for kind in one stale; do
    cat >"../specs/$kind.yaml" <<END
{cdiVersion: 0.5.0, kind: vendor.example/gpu, devices: [{name: a, containerEdits: {hooks: [{hookName: createContainer, path: /usr/bin/env}],
  mounts: [{hostPath: "$BATS_TEST_TMPDIR/lib $kind.so", containerPath: /lib/a.so, options: [ro, bind]}]}}]}
END
  done
  prints 'leaving out .*stale.yaml: it names .*lib stale.so' on one ../release/drawbridge-usernetes add --write-only --cdi-dir "$BATS_TEST_TMPDIR/specs"
  on one ../release/drawbridge-usernetes add --write-only
  prints "target: /mnt/drawbridge/host/.*/lib one.so.*read_only: true.*target: /mnt/drawbridge/host/usr/bin" on one make render
  is_silent find . -name '.drawbridge-tools*'
  prints 'has no CDI spec.*.json or .yaml' "$ROOT/out/bin/drawbridge" cdi --cdi-dir ../release
  prints 'takes the absolute path of a folder' addon one add --write-only --cdi-dir ../specs
  run -0 on two ../release/drawbridge-usernetes doctor
  [[ $output == *'this checks the host'*subordinate-ids* ]]
  on one ../release/drawbridge-usernetes add --write-only --target render
  run -1 on one ../release/drawbridge-usernetes doctor
  [[ $output == *subordinate-ids*"node is not running; 'make render' starts it"* && $output != *'make: ***'* ]]
  rm -r ../specs
  on one ../release/drawbridge-usernetes add --write-only
  refute prints /mnt/drawbridge/host on one make render
}
