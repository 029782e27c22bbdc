# shellcheck shell=bash

setup_suite() {
  export DRAWBRIDGE_LAB=test-usernetes-$$ DRAWBRIDGE_PATIENCE=8
  # shellcheck source=tools/lib/common.sh
  source "$BATS_TEST_DIRNAME/../../tools/lib/common.sh"
  # shellcheck source=tests/usernetes/images.bash
  source "$ROOT/tests/usernetes/images.bash"
  write_image_store "$BATS_SUITE_TMPDIR/payload/store" 1000
  "$ROOT/tools/vm" up --two-hosts "$BATS_SUITE_TMPDIR/payload"
  rm -r "$BATS_SUITE_TMPDIR/payload"
}

teardown_suite() { "$BATS_TEST_DIRNAME/../../tools/lab" down; }
