#include "unprivileged-agent/cli/cpu_flags.h"

#include "absl/strings/str_replace.h"
#include "base/command_line.h"
#include "proto/settings.pb.h"
#include "rules/problems.h"
#include "settings/node_config.h"

namespace drawbridge {

void CpuFlags::ApplyTo(v1::CpuConfig* config) const {
  if (!mode.empty()) config->set_mode(mode);
  if (!group_by.empty()) config->set_group_by(group_by);
  if (!reserved.empty()) config->set_reserved_cpus(reserved);
  if (!allowed.empty()) config->set_allowed_cpus(allowed);
}

void CheckCpuFlagsOrExit(const CommandLine& command, const CpuFlags& flags) {
  v1::CpuConfig config;
  flags.ApplyTo(&config);
  Problems problems;
  CheckCpuConfig(config, "--", &problems);
  if (problems.empty()) return;
  ExitWithUsageError(
      command, absl::StrReplaceAll(problems.ToStatus().message(),
                                   {{"--mode", "--cpu-mode"},
                                    {"--groupBy", "--cpu-group-by"},
                                    {"--reservedCpus", "--reserved-cpus"},
                                    {"--allowedCpus", "--allowed-cpus"}}));
}

}  // namespace drawbridge
