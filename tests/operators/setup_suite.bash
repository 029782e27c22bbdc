# shellcheck shell=bash
# The VM of tests/vm.

# shellcheck source=tests/vm/setup_suite.bash
source "$(dirname "${BASH_SOURCE[0]}")/../vm/setup_suite.bash"
