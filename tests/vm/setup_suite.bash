# shellcheck shell=bash
# One boot serves every test of this folder. Each file makes the VM the kind of
# node that it needs, and the files run in the order of their names.

setup_suite() {
  export DRAWBRIDGE_LAB=test-vm-$$ DRAWBRIDGE_PATIENCE=4
  "$BATS_TEST_DIRNAME/../../tools/vm" up ${DRAWBRIDGE_HOST:+--host} ${DRAWBRIDGE_HOST:+"$DRAWBRIDGE_HOST"}
}

teardown_suite() { "$BATS_TEST_DIRNAME/../../tools/lab" down; }
