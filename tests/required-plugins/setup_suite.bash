# shellcheck shell=bash
# The lab of tests/cluster, with a containerd that can require a plugin.

export DRAWBRIDGE_LAB_OPTIONS='--containerd 2.4'
# shellcheck source=tests/cluster/setup_suite.bash
source "$(dirname "${BASH_SOURCE[0]}")/../cluster/setup_suite.bash"
