# shellcheck shell=bash disable=SC2034,SC2153,SC2154  # The parts share their variables.
# The commands 'run' and 'image'. 'drawbridge coordinate' leads a run, and calls back for each step.

# absolute PATH: as it was meant before -C.
absolute() { (cd "$CALLED_IN" && realpath --no-symlinks --canonicalize-missing -- "$1"); }

# Sets `step_options` to those of the options that the steps need, with absolute paths.
read_run_options() {
  local value
  shared=$PWD cache=$PWD/.drawbridge-cache-$UID storage=/var/tmp interface='' node_image='' hosts=''
  given_files=() images=() helm_options=() step_options=() leader_options=() script=()
  while (($#)); do
    case $1 in
      --) script=("${@:2}") && return ;;
      --*=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" && continue ;;
      --verbose) leader_options+=("$1") && shift && continue ;;
      --hosts | --ports | --timeout | --task | --interface | --set | --cache | --storage | --bind | --cdi-dir | --node-image | --image | -f | --values) ;;
      -*) die "unknown option '$1'; see drawbridge-usernetes --help" ;;
      *) script=("$@") && return ;;
    esac
    [[ -n ${2:-} ]] || die "$1 needs a value"
    value=$2
    case $1 in
      --cache | --storage | --bind | --cdi-dir) value=$(absolute "$2") ;;
      --node-image | --image | -f | --values) value=$(absolute "$2") && given_files+=("$value") ;;
    esac
    case $1 in
      --hosts) hosts=$value ;;
      --ports | --timeout | --task) leader_options+=("$1=$value") ;;
      --interface) interface=$value ;;
      --cache) shared=$value cache=$value/.drawbridge-cache-$UID ;;
      --storage) storage=$value ;;
      --node-image) node_image=$value ;;
      --image) images+=("$value") ;;
      --bind | --cdi-dir) node_options+=("$1" "$value") ;;
      *) helm_options+=("$1" "$value") ;;
    esac
    [[ $1 =~ ^--(hosts|ports|timeout|task)$ ]] || step_options+=("$1" "$value")
    shift 2
  done
}

# A run deletes old files there, and runs programs from there. So the folder is ours and this user's alone.
make_cache() {
  [[ -d $cache ]] || mkdir --mode 700 "$cache" 2>/dev/null || [[ -d $cache ]] || die "cannot write in $shared; name a folder that all hosts share with --cache"
  [[ -O $cache && ! -L $cache ]] || die "$cache is not a folder of your own; name another with --cache"
  [[ -e $cache/.gitignore ]] || echo '*' >"$cache/.gitignore"
}

# Sets `tools` to the release's tarball, unpacked once for all hosts and jobs.
unpack_tools() {
  local tarball scratch
  tarball=$(release_file "drawbridge-*-linux-$(architecture).tar.gz")
  tools=$cache/tools-$(architecture)-$(stat --dereference --format %s-%Y "$tarball")
  [[ ! -d $tools ]] || return 0
  scratch=$(mktemp -d "$tools.XXXXXX.partial")
  tar -xzf "$tarball" --strip-components=1 -C "$scratch" || { rm -rf "$scratch" && die "cannot unpack $tarball"; }
  mv --no-target-directory "$scratch" "$tools" 2>/dev/null || rm -rf "$scratch"
}

# The file for the node's image, named after the Dockerfile and what that copies.
node_image_file() {
  local words word
  if [[ -n $node_image ]]; then echo "$node_image" && return; fi
  read -r -d '' -a words < <(sed -nE 's/\r$//; s/^ *(COPY|ADD) +(.*) +[^ ]+ *$/\2/Ip' Dockerfile) || true
  for word in Dockerfile "${words[@]}"; do
    if [[ $word != [-/]* && -e $word ]]; then find "$word" -name '.drawbridge*' -prune -o -name .git -prune -o -type f -print0 | LC_ALL=C sort -z | xargs -0r cat; fi
  done | sha256sum | { read -r -n 12 word && echo "$cache/node-$(architecture)-$word.tar"; }
}

# save_node_image FILE: builds it in the current folder.
save_node_image() {
  local partial=$1.${DRAWBRIDGE_RUN_ID:-$HOST-$$}.partial
  engine build --tag "$NODE_IMAGE" . </dev/null || die "cannot build the node's image. Where you can, run 'drawbridge-usernetes image' first"
  engine save --output "$partial" "$NODE_IMAGE" </dev/null || { rm -f "$partial" && die "cannot write $1"; }
  mv "$partial" "$1"
}

image() {
  local file
  read_run_options "$@"
  ((${#script[@]} == 0)) || die "unexpected argument '${script[0]}'"
  read_make_variables
  file=$(node_image_file)
  make_cache
  save_node_image "$file"
  say "wrote $file, which 'run' will load"
}

# The hosts' names in the order of their tasks, for saying which is missing.
scheduled_hosts() {
  if [[ -n ${DRAWBRIDGE_RUN_HOSTS:-} ]]; then
    echo "$DRAWBRIDGE_RUN_HOSTS"
  elif [[ ${FLUX_TASK_RANK:-} == 0 ]]; then
    flux hostlist --expand local
  elif [[ -z ${FLUX_TASK_RANK:-} && ${SLURM_PROCID:-} == 0 ]]; then
    scontrol show hostnames "${SLURM_STEP_NODELIST:-}"
  fi 2>/dev/null || true
}

# Slurm names no GPU to a job that has none, and none either where it does not manage them.
has_no_gpu() {
  if [[ -v CUDA_VISIBLE_DEVICES ]]; then [[ -z $CUDA_VISIBLE_DEVICES ]]; return; fi
  [[ -n ${SLURMD_NODENAME:-} && -z ${SLURM_GPUS_ON_NODE:-}${SLURM_JOB_GPUS:-}${SLURM_STEP_GPUS:-} &&
    $(sinfo --noheader --nodes "$SLURMD_NODENAME" --format %G 2>/dev/null) == *gpu* ]]
}

# This script's own variables can have the names of the user's, which their script must get as they were.
restore_variables() {
  local -a DRAWBRIDGE_VARIABLES
  mapfile -d '' DRAWBRIDGE_VARIABLES </proc/$$/environ
  export_all "${DRAWBRIDGE_VARIABLES[@]}"
}

# start_task HOST TASK STOP_FILE: 'run' on that host, with this shell's variables. It stops when its input ends.
start_task() {
  # shellcheck disable=SC2016  # That bash expands it.
  local reader='IFS= read -r -d "" text && eval "$text"' launcher status=0
  launcher=(ssh -o BatchMode=yes -o ServerAliveInterval=15 -T -- "$1" "bash -c '$reader'")
  if [[ $1 == "$HOST" || $1 == "${HOST%%.*}" ]]; then launcher=(bash -c "$reader"); fi
  "${launcher[@]}" < <(
    (
      restore_variables
      unset DBUS_SESSION_BUS_ADDRESS HOSTNAME "${!SSH_@}" XDG_RUNTIME_DIR XDG_SESSION_ID
      export -p | grep -av '^declare -[a-z]*r'
    )
    printf 'cd %q && exec' "$CALLED_IN"
    printf ' %q' "$SELF" -C "$PWD" run --task "$2" "${leader_options[@]}" "${step_options[@]}" -- "${script[@]}"
    printf '\0'
    while [[ ! -e $3 ]] && kill -0 $$ 2>/dev/null; do sleep 0.5; done
  ) || status=$?
  if ((status == 255)); then printf 'error: %s: ssh has ended with status 255\n' "$1" >&2; fi
  if ((status)); then touch "$3"; fi
  return "$status"
}

# Ends with the highest status of its tasks, as srun does.
run_on_hosts() {
  local names rank pids=() pid status highest=0 id
  read -r -d '' -a names < <(tr ',\r' '  ' <<<"$hosts") || true
  ((${#names[@]})) || die "--hosts names no host"
  for rank in "${!names[@]}"; do
    [[ ${names[rank]} =~ ^[A-Za-z0-9][A-Za-z0-9._-]*$ ]] || die "--hosts takes host names with commas between them, not $(printf %q "${names[rank]}")"
    [[ " ${names[*]:0:rank} " != *" ${names[rank]} "* ]] || die "--hosts names ${names[rank]} twice"
  done
  export DRAWBRIDGE_RUN_HOSTS=${names[*]}
  id=$(od -An -N4 -tx4 /dev/urandom | tr -d ' ') signals=$(mktemp -d)
  trap 'rm -r "$signals"' EXIT
  trap 'touch "$signals/stop"' INT TERM HUP
  for rank in "${!names[@]}"; do
    start_task "${names[rank]}" "$id:$rank:${#names[@]}" "$signals/stop" &
    pids+=($!)
  done
  for pid in "${pids[@]}"; do
    # A trap interrupts `wait`.
    while status=0 && { wait "$pid" || status=$?; } && kill -0 "$pid" 2>/dev/null; do :; done
    if ((status > highest)); then highest=$status; fi
  done
  exit "$highest"
}

run() {
  local name names word steps=()
  if [[ -n ${FLUX_TASK_RANK:-}${SLURM_PROCID:-}${DRAWBRIDGE_RUN_HOSTS:-} ]]; then blamed="$HOST: "; fi
  read_run_options "$@"
  ((${#script[@]})) || die "name a script: drawbridge-usernetes run -- ./my-script.sh"
  # The script and the values can be in the first host's own /tmp.
  if [[ ${leader_options[*]} != *--task=*:[1-9]*:* && ${FLUX_TASK_RANK:-${SLURM_PROCID:-0}} == 0 ]]; then
    (cd "$CALLED_IN" && name=$(type -P -- "${script[0]}") && [[ -x $name ]]) || die "there is no program '${script[0]}' that you may run"
    for name in "${given_files[@]}"; do [[ -f $name && -r $name ]] || die "cannot read the file $name"; done
  fi
  release_file "drawbridge-image-*-$(architecture).tar" >/dev/null
  release_file 'drawbridge-*.tgz' >/dev/null
  make_cache
  unpack_tools
  if [[ -n $hosts ]]; then run_on_hosts; fi
  if has_no_gpu; then leader_options+=(--no-gpus); fi
  read -r -d '' -a names < <(scheduled_hosts) || true
  for word in "$SELF" -C "$PWD" run-step --cache "$shared" "${step_options[@]}" --; do steps+=("--step-command=$word"); done
  cd "$CALLED_IN" || exit
  set -- "$tools/bin/drawbridge" coordinate "--shared=$cache" "${steps[@]}" "${names[@]/#/--host=}" "${leader_options[@]}" -- "${script[@]}"
  restore_variables
  PATH=${1%/*}:$PATH exec "$@"
}
