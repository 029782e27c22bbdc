// The checks of a node's container runtime.

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_DOCTOR_RUNTIME_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_DOCTOR_RUNTIME_H_

#include <string>

#include "absl/status/statusor.h"
#include "proto/cri.pb.h"
#include "unprivileged-agent/cli/doctor_report.h"

namespace drawbridge {

// The socket of containerd or CRI-O at a usual path, or "".
std::string FindCriSocket();

Diagnosis CheckCdi(const Patient& patient);
Diagnosis CheckNri(const Patient& patient);

inline constexpr char kNotANode[] =
    "no container runtime is within reach; run this as root in a node";

absl::StatusOr<runtime::v1::RuntimeVersion> AskForVersion(
    const std::string& cri_socket);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_DOCTOR_RUNTIME_H_
