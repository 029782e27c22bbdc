# shellcheck shell=bash
# One lab serves every test of this folder.

setup_suite() {
  local lab=$BATS_TEST_DIRNAME/../../tools/lab options
  export DRAWBRIDGE_LAB=test-$$
  IFS=' ' read -r -a options <<<"${DRAWBRIDGE_LAB_OPTIONS:-}"
  "$lab" up --no-build "${options[@]}"
  "$lab" link lab0 0
  "$lab" link lab1 1
  # More for a lease to put back.
  "$lab" host ip -batch - <<END
link set lab0 mtu 1480
address add 2001:db8::1/64 dev lab0
route add 198.19.0.0/24 via 198.18.0.2 table 100
rule add from 198.18.0.1 table 100 priority 100
END
}

teardown_suite() { "$BATS_TEST_DIRNAME/../../tools/lab" down; }
