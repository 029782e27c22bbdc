# shellcheck shell=bash
# Counts the tests in the logs of GoogleTest and bats.

RESULTS=$ROOT/out/test-results

# count PATTERN LOG...
count() { cat /dev/null "${@:2}" | grep -cE "$1" || true; }

# summarize LOG...: prints the closing line, and fails if a test did. With
# CI=true, a test that skipped has failed.
summarize() {
  local passed failed skipped
  skipped=$(count '^\[  SKIPPED \] .* \([0-9]+ ms\)$|^ok [0-9]+ .* # skip' "$@")
  passed=$(($(count '^\[       OK \] |^ok [0-9]+ ' "$@") - $(count '^ok [0-9]+ .* # skip' "$@")))
  failed=$(count '^\[  FAILED  \] .* \([0-9]+ ms\)$|^not ok ' "$@")
  if [[ ${CI:-} == true ]]; then failed=$((failed + skipped)) skipped=0; fi
  echo "$passed passed, $failed failed$( ((skipped == 0)) || echo ", $skipped skipped")"
  ((failed == 0 && passed > 0))
}

# record NAME COMMAND...: runs COMMAND, and keeps what it prints as NAME's log. A
# failure that no test owns up to, such as a crash, counts as one.
record() {
  local log=$RESULTS/$1.log
  mkdir -p "$RESULTS"
  if ! "${@:2}" 2>&1 | tee "$log" && (($(count '^\[  FAILED  \] .* ms\)$|^not ok ' "$log") == 0)); then
    echo "not ok $1" | tee -a "$log"
  fi
}

# start_results: forgets earlier runs, and has every script note its phases.
start_results() {
  rm -rf "$RESULTS"
  mkdir -p "$RESULTS"
  export CI_PHASES=$RESULTS/phases
  STARTED=$(date +%s)
}

# run_target TARGET: of the Makefile.
run_target() {
  phase "make $1" record "make-$1" make --no-print-directory "$1"
  touch "$RESULTS/$1.ended"
}

# show_phases: when each began and how long it took, since start_results.
show_phases() {
  note_phase "in all" "$STARTED"
  echo " start   time  phase"
  sort -k1,1n -k2,2nr "$CI_PHASES" | awk -v zero="$STARTED" '
    function clock(seconds) {return sprintf("%3d:%02d", seconds / 60, seconds % 60)}
    {print clock($1 - zero), clock($2 - $1), substr($0, length($1 $2) + 2)}'
}
