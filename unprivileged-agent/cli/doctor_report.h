// What the checks of `drawbridge doctor` are given, and what they answer.

#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_DOCTOR_REPORT_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_DOCTOR_REPORT_H_

#include <string>
#include <utility>

#include "proto/settings.pb.h"

namespace drawbridge {

struct Diagnosis {
  enum class Result { kOk, kSkipped, kWarning, kFailed };

  Result result;
  std::string finding;
  // What to do about a warning or a failure.
  std::string fix;

  static Diagnosis Ok(std::string finding) {
    return {Result::kOk, std::move(finding)};
  }
  static Diagnosis Skipped(std::string why) {
    return {Result::kSkipped, std::move(why)};
  }
  static Diagnosis Warning(std::string finding, std::string fix) {
    return {Result::kWarning, std::move(finding), std::move(fix)};
  }
  static Diagnosis Failed(std::string finding, std::string fix) {
    return {Result::kFailed, std::move(finding), std::move(fix)};
  }
};

// Where the command runs.
struct Patient {
  v1::NodeConfig config;
  // Otherwise `config` is the defaults, and says nothing of what is wanted.
  bool has_config = false;
  // `config` is that of the cluster's installation.
  bool is_installed = false;
  std::string host_socket;
  // Empty on a machine with no container runtime, which is not a node.
  std::string cri_socket;
  std::string nri_socket;
  // Root of the machine, and not just of a user namespace.
  bool is_real_root = false;
  bool is_in_user_namespace = false;

  bool is_node() const { return !cri_socket.empty(); }
  // An ordinary node has its links itself, and a rootless one borrows them.
  bool needs_host_helper() const { return is_in_user_namespace || !is_node(); }
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_DOCTOR_REPORT_H_
