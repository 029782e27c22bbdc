# shellcheck shell=bash

setup_suite() {
  export DRAWBRIDGE_LAB=test-engines-$$ DRAWBRIDGE_PATIENCE=4
  "$BATS_TEST_DIRNAME/../../tools/vm" up --usernetes
}

teardown_suite() { "$BATS_TEST_DIRNAME/../../tools/lab" down; }
