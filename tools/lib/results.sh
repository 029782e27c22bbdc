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
