#include "unprivileged-agent/cli/completion_command.h"

#include <iostream>
#include <string>
#include <vector>

#include "base/command_line.h"

namespace drawbridge {
namespace {

// Commands and flags come from --help, so the script never falls behind.
constexpr char kBash[] = R"script(_drawbridge_pods() {
  local i flags=()
  for ((i = 2; i < COMP_CWORD - 1; i++)); do
    case ${COMP_WORDS[i]} in -n | --namespace | --context | --kubeconfig)
      flags+=("${COMP_WORDS[i]}")
      [[ ${COMP_WORDS[++i]} != = ]] || ((++i))
      flags+=("${COMP_WORDS[i]}") ;;
    esac
  done
  "${COMP_WORDS[0]}" claims "${flags[@]}" -o json 2>/dev/null | sed -n 's/^ *"pod": "\([a-z0-9.-]*\)".*/\1/p' | sort -u
}
_drawbridge() {
  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} program=${COMP_WORDS[0]} choices=
  if [[ $word == = ]]; then word=; elif [[ $before == = ]]; then before=${COMP_WORDS[COMP_CWORD - 2]}; fi
  if ((COMP_CWORD == 1)); then
    choices="--help --version $("$program" --help 2>/dev/null | sed -n 's/^  \([a-z][a-z]*\)  .*/\1/p')"
  elif [[ $word == -* ]]; then
    choices=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null | sed -n 's/^  \(-., \)\{0,1\}\(--[a-z-]*\).*/\2/p')
  else
    case $before in
      -o | --output) choices='table json yaml' ;;
      --cpu-mode) choices='individual grouped core cache numanode' ;;
      --cpu-group-by) choices='numanode socket machine' ;;
      completion) choices='bash zsh' ;;
      leases) choices=revoke ;;
      job) choices='start end' ;;
      revoke) choices=$("$program" leases 2>/dev/null | sed -n 's/^\([0-9a-f]\{8\}\) .*/\1/p') ;;
      uninstall) choices='check cluster node' ;;
      -n | --namespace | --context | --kubeconfig) ;;
      *) [[ ${COMP_WORDS[1]} != why ]] || choices=$(_drawbridge_pods) ;;
    esac
  fi
  COMPREPLY=($(compgen -W "$choices" -- "$word"))
}
complete -o default -F _drawbridge drawbridge
)script";

constexpr char kZshPrelude[] = "autoload -U +X bashcompinit && bashcompinit\n";

}  // namespace

int CompletionCommand(int argc, char** argv) {
  const CommandLine command{
      .program = "drawbridge completion",
      .usage = "bash|zsh",
      .summary =
          "Prints the script that completes commands and flags. To use it:\n  "
          "source <(drawbridge completion bash)",
      .max_operands = 1};
  const std::vector<std::string> operands = ParseOrExit(command, argc, argv);
  if (operands.empty() || (operands[0] != "bash" && operands[0] != "zsh"))
    ExitWithUsageError(command, "name the shell: bash or zsh");
  std::cout << (operands[0] == "zsh" ? kZshPrelude : "") << kBash;
  return 0;
}

}  // namespace drawbridge
