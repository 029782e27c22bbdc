// The headers that most files of unprivileged-agent/ include.
#include "nlohmann/json.hpp"
#include "tools/bazel/precompiled/common.h"
