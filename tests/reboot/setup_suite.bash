# shellcheck shell=bash

setup_suite() {
  export DRAWBRIDGE_LAB=test-reboot-$$ DRAWBRIDGE_PATIENCE=4
  "$BATS_TEST_DIRNAME/../../tools/vm" up
}

teardown_suite() { "$BATS_TEST_DIRNAME/../../tools/lab" down; }
