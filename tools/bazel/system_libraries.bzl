"""The system's libraries as @system//:NAME, each visible only where it may be used."""

_CONFINED = "@drawbridge//:confined"
_EVERYONE = "//visibility:public"
_INVENTORY = "@drawbridge//:inventory_users"
_UNPRIVILEGED = "@drawbridge//:unprivileged"

_ABSL = [
    "absl_cleanup",
    "absl_random_random",
    "absl_statusor",
    "absl_str_format",
    "absl_strings",
    "absl_synchronization",
    "absl_time",
]

# Name: (who may use it, pkg-config modules, further linker options).
_LIBRARIES = {
    "absl": (_EVERYONE, _ABSL, []),
    "beast": (_UNPRIVILEGED, ["openssl"], []),
    "boost_process": (_EVERYONE, [], []),
    "cap_ng": (_CONFINED, ["libcap-ng"], []),
    "curl": (_UNPRIVILEGED, ["libcurl"], []),
    "glog": (_EVERYONE, ["libglog"], []),
    # The build without TLS: our sockets are local, and Akri's protocol for handlers has none.
    "grpc": (_EVERYONE, ["grpc++_unsecure", "protobuf"], []),
    "gtest": (_EVERYONE, ["gmock"], []),
    "gtest_main": (_EVERYONE, ["gmock_main"], []),
    "json": (_UNPRIVILEGED, ["nlohmann_json"], []),
    "libnl": (_INVENTORY, ["libnl-3.0"], []),
    "openssl": (_UNPRIVILEGED, ["openssl"], []),
    "prometheus": (_UNPRIVILEGED, [], ["-lprometheus-cpp-core"]),
    "protobuf": (_EVERYONE, ["protobuf"], []),
    "seccomp": (_CONFINED, ["libseccomp"], []),
    "sodium": (_UNPRIVILEGED, ["libsodium"], []),
    "verbs": (_INVENTORY, ["libibverbs"], []),
    "yaml": (_UNPRIVILEGED, ["yaml-cpp"], []),
}

_TARGET = """
cc_library(
    name = {name},
    hdrs = glob([{name} + "/**/*.h"], allow_empty = True),
    includes = {includes},
    linkopts = {linkopts},
    visibility = [{visibility}],
    deps = ["@drawbridge//tools/bazel:precompiled"],
)
"""

def _pkg_config(context, option, modules):
    if not modules:
        return []
    result = context.execute(["pkg-config", option] + modules)
    if result.return_code != 0:
        fail("a library is missing; run `make build`, which installs it:\n" + result.stderr)
    return [word for word in result.stdout.strip().split(" ") if word]

def _system_libraries(context):
    targets = []
    for name, (visibility, modules, linkopts) in _LIBRARIES.items():
        includes = []
        for index, option in enumerate(_pkg_config(context, "--cflags-only-I", modules)):
            if option.startswith("-I/usr/include/") and "-linux-" not in option:
                includes.append("%s/%d" % (name, index))
                context.symlink(option[2:], includes[-1])
        targets.append(_TARGET.format(
            name = repr(name),
            includes = repr(includes),
            linkopts = repr(_pkg_config(context, "--libs", modules) + linkopts + ["-pthread"]),
            visibility = repr(visibility),
        ))

    # A precompiled header is made again when one of these changes.
    versions = [context.execute([context.getenv("CC", "cc"), "--version"]).stdout]
    versions += _pkg_config(context, "--modversion", ["absl_strings", "gmock", "libglog", "nlohmann_json", "protobuf"])
    context.file("versions", "".join(versions))
    context.file("BUILD.bazel", "".join(targets) + 'exports_files(["versions"])')

system_libraries = repository_rule(implementation = _system_libraries, local = True)
