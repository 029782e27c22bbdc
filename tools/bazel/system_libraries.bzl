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

def _library(visibility, package, modules = [], header = None, linkopts = []):
    """One library, found by its pkg-config `modules`, or by a `header`. `package` is its name in Debian."""
    return struct(visibility = visibility, package = package, modules = modules, header = header, linkopts = linkopts)

_BOOST = "libboost-dev (on Debian 12, libboost1.81-dev)"

_LIBRARIES = {
    "absl": _library(_EVERYONE, "libabsl-dev", _ABSL),
    "beast": _library(_UNPRIVILEGED, _BOOST + " and libssl-dev", ["openssl"], "boost/beast/version.hpp"),
    "boost_process": _library(_EVERYONE, _BOOST, header = "boost/process.hpp"),
    "cap_ng": _library(_CONFINED, "libcap-ng-dev", ["libcap-ng"]),
    "curl": _library(_UNPRIVILEGED, "libcurl4-openssl-dev", ["libcurl"]),
    "glog": _library(_EVERYONE, "libgoogle-glog-dev", ["libglog"]),
    # The build without TLS: our sockets are local, and Akri's protocol for handlers has none.
    "grpc": _library(_EVERYONE, "libgrpc++-dev", ["grpc++_unsecure", "protobuf"]),
    "gtest": _library(_EVERYONE, "libgmock-dev", ["gmock"]),
    "gtest_main": _library(_EVERYONE, "libgmock-dev", ["gmock_main"]),
    "json": _library(_UNPRIVILEGED, "nlohmann-json3-dev", ["nlohmann_json"]),
    "libnl": _library(_INVENTORY, "libnl-3-dev", ["libnl-3.0"]),
    "openssl": _library(_UNPRIVILEGED, "libssl-dev", ["openssl"]),
    "prometheus": _library(_UNPRIVILEGED, "prometheus-cpp-dev", [], "prometheus/registry.h", ["-lprometheus-cpp-core"]),
    "protobuf": _library(_EVERYONE, "libprotobuf-dev", ["protobuf"]),
    "re2": _library(_UNPRIVILEGED, "libre2-dev", [], "re2/re2.h", ["-lre2"]),
    "seccomp": _library(_CONFINED, "libseccomp-dev", ["libseccomp"]),
    "sodium": _library(_UNPRIVILEGED, "libsodium-dev", ["libsodium"]),
    "verbs": _library(_INVENTORY, "libibverbs-dev", ["libibverbs"]),
    "yaml": _library(_UNPRIVILEGED, "libyaml-cpp-dev", ["yaml-cpp"]),
}

# With their packages.
_PROGRAMS = {
    "g++": "g++",
    "grpc_cpp_plugin": "protobuf-compiler-grpc",
    "pkg-config": "pkgconf",
    "protoc": "protobuf-compiler",
}

_TARGET = """
cc_library(
    name = {name},
    hdrs = glob([{name} + "/**/*.h"], allow_empty = True),
    defines = {defines},
    includes = {includes},
    linkopts = {linkopts},
    visibility = [{visibility}],
    deps = ["@drawbridge//tools/bazel:precompiled"],
)
"""

def _refuse(packages):
    fail("\n\nInstall what is missing, or run `make build`, which does. Debian's packages are:\n  %s\n\n" % "\n  ".join(packages))

def _is_installed(context, library):
    if library.modules and context.execute(["pkg-config", "--exists"] + library.modules).return_code != 0:
        return False
    return not library.header or context.execute(["g++", "-M", "-xc++", "-include", library.header, "/dev/null"]).return_code == 0

def _require_packages(context):
    missing = [package for program, package in _PROGRAMS.items() if not context.which(program)]
    if context.which("pkg-config") and context.which("g++"):
        missing += {library.package: None for library in _LIBRARIES.values() if not _is_installed(context, library)}.keys()
    if missing:
        _refuse(missing)

def _pkg_config(context, option, modules):
    if not modules:
        return []
    result = context.execute(["pkg-config", option] + modules)
    if result.return_code != 0:
        fail(result.stderr)
    return [word for word in result.stdout.strip().split(" ") if word]

def _system_libraries(context):
    _require_packages(context)

    # Every file gets the macros of every library, as the precompiled headers must.
    modules = [module for library in _LIBRARIES.values() for module in library.modules]
    defines = {option[2:]: None for option in _pkg_config(context, "--cflags", modules) if option.startswith("-D")}.keys()
    context.file("defines.bzl", "DEFINES = " + repr(defines))
    targets = []
    for name, library in _LIBRARIES.items():
        includes = []
        for index, option in enumerate(_pkg_config(context, "--cflags-only-I", library.modules)):
            if option.startswith("-I/usr/include/") and "-linux-" not in option:
                includes.append("%s/%d" % (name, index))
                context.symlink(option[2:], includes[-1])
        targets.append(_TARGET.format(
            name = repr(name),
            defines = repr(defines),
            includes = repr(includes),
            linkopts = repr(_pkg_config(context, "--libs", library.modules) + library.linkopts + ["-pthread"]),
            visibility = repr(library.visibility),
        ))

    # A precompiled header is made again when one of these changes.
    versions = [context.execute([context.getenv("CC", "cc"), "--version"]).stdout]
    versions += _pkg_config(context, "--modversion", ["absl_strings", "gmock", "libglog", "nlohmann_json", "protobuf"])
    context.file("versions", "".join(versions))
    context.file("BUILD.bazel", "".join(targets) + 'exports_files(["versions"])')

system_libraries = repository_rule(implementation = _system_libraries, local = True)

def _system_rules(context):
    folder = context.path(context.attr.path)
    if not folder.exists:
        _refuse([context.attr.package])
    for entry in folder.readdir():
        context.symlink(entry, entry.basename)

# Bazel rules that a Debian package has installed at `path`.
system_rules = repository_rule(
    implementation = _system_rules,
    attrs = {"package": attr.string(), "path": attr.string()},
    local = True,
)
