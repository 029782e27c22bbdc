"""Runs clang-tidy on each hand-written source file, as a cached action."""

load("//tools/bazel/precompiled:precompiled.bzl", "SANDBOX_NEUTRAL", "tidy_options")

# The sandbox starts a session. Where the scheduler groups by session, that would undo the caller's low priority.
_KEEP_PRIORITY = "nice 2>/dev/null >/proc/self/autogroup; "

def _precompiled_for(source, context):
    """The PCH that suits `source`, followed by the headers that it was made from."""
    header = context.attr._common
    if source.path.startswith("unprivileged-agent/"):
        header = context.attr._agent
    if context.rule.attr.testonly:
        header = context.attr._tests
    return header[OutputGroupInfo].for_tidy.to_list()

def _clang_tidy(target, context):
    if CcInfo not in target:
        return []
    compilation = target[CcInfo].compilation_context
    reports = []
    for source in getattr(context.rule.files, "srcs", []):
        if not source.is_source or source.extension != "cc":
            continue
        report = context.actions.declare_file("%s.%s.tidy" % (target.label.name, source.basename))
        arguments = context.actions.args()
        precompiled = _precompiled_for(source, context)
        arguments.add_all([report, "--load=./" + context.file._plugin.path, source, "--"] + tidy_options(context) + ["-include-pch", precompiled[0]])
        arguments.add_all(compilation.system_includes, before_each = "-isystem")
        context.actions.run_shell(
            inputs = depset([source, context.file._configuration, context.file._plugin] + precompiled, transitive = [compilation.headers]),
            outputs = [report],
            arguments = [arguments],
            command = _KEEP_PRIORITY + 'report=$1; shift; clang-tidy-22 --quiet "$@" >"$report" 2>&1 || { cat "$report"; exit 1; }',
            env = SANDBOX_NEUTRAL,
            mnemonic = "ClangTidy",
            progress_message = "clang-tidy " + source.short_path,
            use_default_shell_env = True,
        )
        reports.append(report)
    return [OutputGroupInfo(clang_tidy = depset(reports))]

clang_tidy = aspect(
    implementation = _clang_tidy,
    attrs = {
        "_agent": attr.label(default = "//tools/bazel/precompiled:agent"),
        "_common": attr.label(default = "//tools/bazel/precompiled:common"),
        "_configuration": attr.label(default = "//:.clang-tidy", allow_single_file = True),
        "_plugin": attr.label(default = "//tools/bazel:own_code_plugin", allow_single_file = True),
        "_tests": attr.label(default = "//tools/bazel/precompiled:tests"),
    },
)
