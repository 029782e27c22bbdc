# shellcheck shell=bash

setup_suite() {
  export DRAWBRIDGE_LAB=test-slurm-$$ DRAWBRIDGE_PATIENCE=2
  "$BATS_TEST_DIRNAME/../../tools/vm" up --slurm
}

teardown_suite() { "$BATS_TEST_DIRNAME/../../tools/lab" down; }
