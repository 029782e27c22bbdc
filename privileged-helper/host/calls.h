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

// As gRPC's limit for a user's request, with room for what a front adds.
inline constexpr size_t kMaxRequestFrameSize = 4096 + 16;

// The request of which `frame` is the start; nothing until it is whole. Fails
// if it is too large or no request, or if anything follows it.
absl::StatusOr<std::optional<v1::HostRequest>> ParseRequest(
    absl::string_view frame);

// Carries the request out, or logs why not. For one request of a session at a
// time. It waits for no device, and for the account directory only a moment.
v1::HostReply AnswerRequest(Session* session, const v1::HostRequest& request);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_HOST_CALLS_H_
