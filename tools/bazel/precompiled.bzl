"""precompiled.h for one sanitized build, as @NAME//:headers. It is made only when that build asks."""

# Those of .bazelrc's options that change what a header means. Clang refuses a mismatch.
_OPTIONS = [
    "-std=c++20",
    "-O0",
    "-fPIC",
    "-fclang-abi-compat=17",
    "-fstack-protector-strong",
    "-DNDEBUG",
    "-D_GLIBCXX_ASSERTIONS",
]

_TARGET = """
cc_library(
    name = "headers",
    textual_hdrs = ["headers.pch"],
    visibility = ["//visibility:public"],
)
"""

def _precompiled_headers(context):
    # Through pipes and from the root, so that the result holds no path of this checkout.
    script = 'in=$1 out=$2; shift 2; cd / && clang-22 -w -fpch-instantiate-templates "$@" -x c++-header - -o - <"$in" >"$out"'
    files = [context.path(Label("//tools/bazel:precompiled.h")), context.path("headers.pch")]
    result = context.execute(["sh", "-c", script, "sh"] + files + _OPTIONS + context.attr.options)
    if result.return_code != 0:
        fail("cannot precompile the headers; `tools/setup sanitizers` installs Clang:\n" + result.stderr)
    context.file("BUILD.bazel", _TARGET)

precompiled_headers = repository_rule(
    implementation = _precompiled_headers,
    attrs = {"options": attr.string_list(mandatory = True)},
    local = True,
)
