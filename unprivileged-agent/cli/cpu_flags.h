#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_CPU_FLAGS_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_CPU_FLAGS_H_

#include <string>

#include "base/command_line.h"
#include "proto/settings.pb.h"

namespace drawbridge {

// The settings of the CPU driver that flags can replace. Empty ones do not.
struct CpuFlags {
  std::string mode;
  std::string group_by;
  std::string reserved;
  std::string allowed;

  void ApplyTo(v1::CpuConfig* config) const;
};

void CheckCpuFlagsOrExit(const CommandLine& command, const CpuFlags& flags);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_CPU_FLAGS_H_
