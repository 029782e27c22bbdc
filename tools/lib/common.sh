# shellcheck shell=bash
# What every script needs: where things are, how to speak, how to become root.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# Tools and build results live outside the checkout, so that clones share them.
export DRAWBRIDGE_CACHE=${DRAWBRIDGE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/drawbridge}
# Which Kubernetes the labs run. Only the oldest has packages; the others are built with Go.
PACKAGED_KUBERNETES=1.34
# shellcheck disable=SC2034  # Other scripts use it.
SUPPORTED_KUBERNETES=(1.34 1.35 1.36 1.37)
export DRAWBRIDGE_KUBERNETES=${DRAWBRIDGE_KUBERNETES:-$PACKAGED_KUBERNETES}
PATH=$PATH:/usr/sbin:/sbin
SECONDS=0

say() { printf '==> %s\n' "$*" >&2; }

# note_phase NAME STARTED: .ci/run lists these at its end. STARTED is a Unix time.
note_phase() {
  local now
  now=$(date +%s)
  if [[ -n ${CI_PHASES:-} ]] && ((now - $2 > 1)); then echo "$2 $now $1" >>"$CI_PHASES"; fi
}

# phase NAME COMMAND...
phase() {
  local started status=0
  started=$(date +%s)
  "${@:2}" || status=$?
  note_phase "$1" "$started"
  return "$status"
}

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

# announce_root REASON: says, once, that sudo is about to be used, and why.
announce_root() {
  [[ $EUID != 0 && -z ${DRAWBRIDGE_ROOT_ANNOUNCED:-} ]] || return 0
  command -v sudo >/dev/null || die "root is needed to $1, and sudo is not installed"
  say "using sudo to $1"
  export DRAWBRIDGE_ROOT_ANNOUNCED=1
}

# as_root REASON COMMAND...: runs COMMAND as root, with this project's variables.
as_root() {
  announce_root "$1"
  shift
  if [[ $EUID == 0 ]]; then
    "$@"
    return
  fi
  local name kept=()
  for name in CI "${!DRAWBRIDGE_@}"; do kept+=("$name=${!name:-}"); done
  sudo env "${kept[@]}" "$@"
}

# wait_until SECONDS WHAT COMMAND...: repeats COMMAND until it succeeds. On a
# time-out it shows the last attempt's output and fails.
wait_until() {
  local limit=$(($1 * ${DRAWBRIDGE_PATIENCE:-1})) what=$2 started=$SECONDS output tenths=0
  shift 2
  until output=$("$@" 2>&1); do
    if ((SECONDS - started >= limit)); then
      printf 'gave up after %d s waiting for %s\n%s\n' "$limit" "$what" "$output" >&2
      return 1
    fi
    # Each attempt takes time from what it waits for, so the pauses grow.
    if ((tenths < 14)); then tenths=$((tenths + 2)); fi
    sleep "$((tenths / 10)).$((tenths % 10))"
  done
}

bazel() {
  local tools=$DRAWBRIDGE_CACHE/conda/build command=$1 config=${DRAWBRIDGE_SANITIZER:-precompiled}
  shift
  if [[ -n ${DRAWBRIDGE_PLAIN_BUILD:-} ]]; then config=; fi
  case $command in build | test) set -- --disk_cache="$DRAWBRIDGE_CACHE/bazel-disk" "$@" ;; esac
  case $command in build | test | cquery | info) set -- --config=strict ${config:+"--config=$config"} "$@" ;; esac
  # conda-forge's Bazel works only from the copy that is unpacked under share/.
  (cd "$ROOT" && JAVA_HOME=$tools/lib/jvm CC=/usr/bin/gcc "$tools/bin/bazel-real" \
    --output_user_root="$tools/share/bazel" --max_idle_secs=600 "$command" "$@")
}

helm() { "$DRAWBRIDGE_CACHE/conda/helm/bin/helm" "$@"; }

# kubernetes_folder MINOR and containerd_folder VERSION: where the set-up leaves them, within the cache.
kubernetes_folder() { if [[ $1 == "$PACKAGED_KUBERNETES" ]]; then echo conda/lab; else echo "go/kubernetes-$1"; fi; }
containerd_folder() { if [[ $1 == 2.4 ]]; then echo go/containerd-2.4; else echo "debian/containerd-$1"; fi; }

# usual_containerd MINOR: the one that goes with that Kubernetes.
usual_containerd() { if [[ $1 == "$PACKAGED_KUBERNETES" ]]; then echo 2; else echo 2.4; fi; }

# Where `tools/setup vm` and `tools/setup lint` leave mpi.h, for the MPI example.
mpi_headers() { echo "$DRAWBRIDGE_CACHE"/debian/mpi/usr/lib/*/openmpi/include; }

# bazel_collect TARGET FOLDER: copies what TARGET has built into FOLDER.
bazel_collect() {
  local base file
  base=$(bazel info execution_root)
  for file in $(bazel cquery --ui_event_filters=-info --noshow_progress --output=files "$1"); do
    install -D --compare -m 755 -t "$2" "$base/$file"
  done
}
