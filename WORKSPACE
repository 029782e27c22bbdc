workspace(name = "drawbridge")

load("//tools/bazel:system_libraries.bzl", "system_libraries")

# Bazel's own rules ask for these three, and would otherwise download them.
local_repository(
    name = "rules_cc",
    path = "/usr/share/bazel/rules/cc",
)

local_repository(
    name = "bazel_skylib",
    path = "/usr/share/bazel/tools/skylib",
)

local_repository(
    name = "rules_python",
    path = "tools/bazel/rules_python",
)

system_libraries(name = "system")
