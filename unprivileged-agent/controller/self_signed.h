#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CONTROLLER_SELF_SIGNED_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CONTROLLER_SELF_SIGNED_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "unprivileged-agent/http/http_server.h"

namespace drawbridge {

// A new key, and a certificate for `dns_name` that is its own authority.
absl::StatusOr<TlsIdentity> MakeSelfSigned(const std::string& dns_name,
                                           absl::Duration lifetime);

// How long `identity` stays good for `dns_name`; zero if it is not now.
absl::Duration TimeLeft(const TlsIdentity& identity,
                        const std::string& dns_name);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CONTROLLER_SELF_SIGNED_H_
