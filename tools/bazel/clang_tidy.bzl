"""Runs clang-tidy on each hand-written source file, as a cached action."""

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
        arguments.add_all([report, source, "--", "-std=c++20", "-iquote", "."])

        # Generated headers count as the system's, which keeps them out of the report.
        arguments.add("-isystem", context.bin_dir.path)
        arguments.add_all(compilation.system_includes, before_each = "-isystem")
        context.actions.run_shell(
            inputs = depset([source, context.file._configuration], transitive = [compilation.headers]),
            outputs = [report],
            arguments = [arguments],
            command = 'report=$1; shift; clang-tidy-22 --quiet "$@" >"$report" 2>&1 || { cat "$report"; exit 1; }',
            mnemonic = "ClangTidy",
            progress_message = "clang-tidy " + source.short_path,
            use_default_shell_env = True,
        )
        reports.append(report)
    return [OutputGroupInfo(clang_tidy = depset(reports))]

clang_tidy = aspect(
    implementation = _clang_tidy,
    attrs = {"_configuration": attr.label(default = "//:.clang-tidy", allow_single_file = True)},
)
