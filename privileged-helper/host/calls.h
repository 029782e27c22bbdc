// The root process's whole interface to users: the table in calls.cc. Every
// request is checked as if its front were hostile.

#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_HOST_CALLS_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_HOST_CALLS_H_

#include <cstddef>
#include <optional>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "privileged-helper/host/session.h"
#include "proto/host_calls.pb.h"
namespace drawbridge {

// gRPC's limit for a user's request, plus room for what a front adds.
inline constexpr size_t kMaxRequestFrameSize = 4096 + 16;

// Parses the request that `frame` starts; nullopt until the frame is whole.
// Fails if it is too large or not a request, or if anything follows it.
absl::StatusOr<std::optional<v1::HostRequest>> ParseRequest(
    absl::string_view frame);

// Carries the request out, or logs why not. For one request of a session at a
// time. Never waits for a device, and only briefly for the account directory.
v1::HostReply AnswerRequest(Session* session, const v1::HostRequest& request);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_HOST_CALLS_H_
