# shellcheck shell=bash

# shellcheck source=tests/usernetes/setup_suite.bash
source "$BATS_TEST_DIRNAME/../usernetes/setup_suite.bash"
