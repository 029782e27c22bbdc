#include "unprivileged-agent/dev/handler_stream.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/addresses.h"
#include "base/change_signal.h"
#include "base/grpc_support.h"
#include "base/text.h"
#include "grpcpp/create_channel.h"
#include "proto/akri.grpc.pb.h"
#include "proto/helper.pb.h"
#include "unprivileged-agent/dev/finding.h"

namespace drawbridge {
namespace {

Finding FindingOf(const v0::Sightings& sightings, bool is_shared) {
  Finding finding;
  for (const v0::Sighting& sighting : sightings.devices()) {
    FoundDevice& device = finding.devices.emplace_back(
        FoundDevice{.id = sighting.id(),
                    .is_shared = is_shared,
                    .properties = {sighting.properties().begin(),
                                   sighting.properties().end()}});
    for (const v0::Sighting::Node& given : sighting.nodes()) {
      v1::DevGrant::Node* node = device.access.add_nodes();
      node->set_path(given.host_path());
      node->set_alias(given.container_path());
      node->set_permissions(given.permissions().empty() ? "rw"
                                                        : given.permissions());
    }
    for (const v0::Sighting::Mount& given : sighting.mounts()) {
      v1::DevGrant::Mount* mount = device.access.add_mounts();
      mount->set_host_path(given.host_path());
      mount->set_container_path(given.container_path());
      mount->set_read_only(given.read_only());
    }
  }
  std::ranges::sort(finding.devices, {}, &FoundDevice::id);
  return finding;
}

bool Connect(grpc::Channel* channel, const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    const grpc_connectivity_state state =
        channel->GetState(/*try_to_connect=*/true);
    if (state == GRPC_CHANNEL_READY || state == GRPC_CHANNEL_TRANSIENT_FAILURE)
      return state == GRPC_CHANNEL_READY;
    channel->WaitForStateChange(
        state, absl::ToChronoTime(absl::Now() + absl::Milliseconds(100)));
  }
  return false;
}

// gRPC's own words for a failed connection change with each try.
absl::Status WhyUnreachable(const std::string& target) {
  const std::string path(absl::StripPrefix(target, "unix:"));
  if (struct stat socket{}; path != target &&
                            stat(path.c_str(), &socket) == 0 &&
                            access(path.c_str(), W_OK) != 0)
    return absl::PermissionDeniedError(absl::StrCat(
        "the handler's socket belongs to uid ", socket.st_uid,
        ", and is closed to the agent; run the handler as uid ", geteuid()));
  return absl::UnavailableError("the handler cannot be reached at " + target);
}

}  // namespace

absl::StatusOr<std::string> HandlerTarget(const v0::Handler& handler,
                                          const std::string& directory) {
  if (handler.transport() == v0::Handler::UNIX_SOCKET) {
    const std::string file =
        handler.endpoint().substr(handler.endpoint().rfind('/') + 1);
    if (!IsDnsSubdomain(
            absl::StrReplaceAll(absl::AsciiStrToLower(file), {{"_", "-"}})))
      return absl::InvalidArgumentError(Quoted(handler.endpoint()) +
                                        " is not a socket's path");
    return absl::StrCat("unix:", directory, "/", file);
  }
  const absl::string_view place =
      absl::StripSuffix(absl::StripPrefix(handler.endpoint(), "http://"), "/");
  const size_t colon = place.rfind(':');
  const std::optional<IpPrefix> address = ParseIpAddress(
      absl::StripSuffix(absl::StripPrefix(place.substr(0, colon), "["), "]"));
  uint32_t port = 0;
  if (!address || !absl::SimpleAtoi(place.substr(colon + 1), &port) ||
      port == 0 || port > 65535)
    return absl::InvalidArgumentError(Quoted(handler.endpoint()) +
                                      " is not http://IP:PORT");
  return address->bytes.size() == 4
             ? absl::StrCat("ipv4:", address->Address(), ":", port)
             : absl::StrCat("ipv6:[", address->Address(), "]:", port);
}

std::optional<Finding> HandlerStream::finding() const {
  absl::MutexLock lock(&mutex_);
  return finding_;
}

absl::Duration HandlerStream::TimeUnreachable() const {
  absl::MutexLock lock(&mutex_);
  return unreachable_since_ ? absl::Now() - *unreachable_since_
                            : absl::ZeroDuration();
}

void HandlerStream::Set(Finding finding) {
  absl::MutexLock lock(&mutex_);
  unreachable_since_ =
      absl::IsUnavailable(finding.error)
          ? std::optional(unreachable_since_.value_or(absl::Now()))
          : std::nullopt;
  finding_ = std::move(finding);
  changes_->Notify();
}

void HandlerStream::Run(const std::stop_token& stop) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // Otherwise a new channel would inherit an old one's wait to reconnect.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // Akri's servers refuse a socket's path as the authority.
  arguments.SetString(GRPC_ARG_DEFAULT_AUTHORITY, "localhost");
  // A pod that is killed closes no TCP connection.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 30'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  Backoff backoff(absl::Milliseconds(250), absl::Seconds(10));
  bool was_away = false;
  do {
    const std::shared_ptr<grpc::Channel> channel = grpc::CreateCustomChannel(
        target_, grpc::InsecureChannelCredentials(), arguments);
    if (!Connect(channel.get(), stop)) {
      Set({.error = WhyUnreachable(target_)});
      was_away = true;
      continue;
    }
    // A handler that finds nothing may never say so.
    if (std::exchange(was_away, false)) Set({});
    const absl::Time started = absl::Now();
    v0::DiscoveryHandler::Stub stub(channel);
    grpc::ClientContext context;
    const std::stop_callback cancel(stop, [&] { context.TryCancel(); });
    auto reader = stub.Discover(&context, query_);
    for (v0::Sightings sightings; reader->Read(&sightings);) {
      Set(FindingOf(sightings, is_shared_));
      backoff.Reset();
      // A handler that floods us waits.
      SleepUnlessStopped(absl::Milliseconds(100), stop);
    }
    const absl::Status status = FromGrpcStatus(reader->Finish());
    // One that refuses the question does so at once.
    was_away = absl::Now() - started > absl::Seconds(1);
    if (was_away) backoff.Reset();
    Set({.error =
             absl::IsUnavailable(status)
                 ? WhyUnreachable(target_)
                 : absl::Status(
                       status.ok() ? absl::StatusCode::kAborted : status.code(),
                       "the handler ended its answer: " +
                           Printable(status.message()).substr(0, 300))});
  } while (SleepUnlessStopped(backoff.Next(), stop));
}

}  // namespace drawbridge
