# shellcheck shell=bash
# A lab without the chart, whose node has this version's image and the last release's.

setup_suite() {
  # shellcheck source=tools/lib/common.sh
  source "$BATS_TEST_DIRNAME/../../tools/lib/common.sh"
  local lab=$ROOT/tools/lab
  export DRAWBRIDGE_LAB=test-upgrade-$$
  "$lab" up --no-build --no-install
  "$lab" link lab0 0
  "$lab" link lab1 1
  "$lab" link share0 2
  # By the release's own recipe, since it has other programs.
  # shellcheck disable=SC2016
  ROOT=$DRAWBRIDGE_CACHE/release bash -ec 'source "$ROOT/tools/lib/common.sh"; source "$ROOT/deploy/image/image.sh"; write_drawbridge_image "$0"' \
    "$BATS_SUITE_TMPDIR/release.tar"
  "$lab" node ctr --namespace k8s.io images import - <"$BATS_SUITE_TMPDIR/release.tar"
}

teardown_suite() { "$BATS_TEST_DIRNAME/../../tools/lab" down; }
