// The headers that most tests include.
#include "gmock/gmock.h"
#include "tools/bazel/precompiled/agent.h"
