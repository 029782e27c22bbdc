workspace(name = "drawbridge")

load("//tools/bazel:system_libraries.bzl", "system_libraries", "system_rules")

# Bazel's own rules ask for these three, and would otherwise download them.
system_rules(
    name = "rules_cc",
    package = "bazel-rules-cc",
    path = "/usr/share/bazel/rules/cc",
)

system_rules(
    name = "bazel_skylib",
    package = "bazel-skylib",
    path = "/usr/share/bazel/tools/skylib",
)

local_repository(
    name = "rules_python",
    path = "tools/bazel/rules_python",
)

system_libraries(name = "system")
