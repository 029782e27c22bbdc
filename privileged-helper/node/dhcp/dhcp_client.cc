#include "privileged-helper/node/dhcp/dhcp_client.h"

#include <unistd.h>

#include <array>
#include <csignal>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/memory/memory.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/string_view.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "base/addresses.h"
#include "base/repeated_field.h"
#include "base/status.h"
#include "base/text.h"
#include "base/unix_socket.h"
#include "google/protobuf/util/message_differencer.h"
#include "inventory/netlink/net_namespace.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/node/dhcp/confined_process.h"
#include "privileged-helper/node/dhcp/dhcp_event.h"
#include "privileged-helper/node/network/link_routing.h"
#include "privileged-helper/node/network/link_setup.h"
#include "privileged-helper/node/network/pod_routing.h"
#include "proto/net_settings.pb.h"

namespace drawbridge {

DhcpClient::DhcpClient(Options options, NetlinkSocket socket,
                       std::unique_ptr<ConfinedProcess> process)
    : options_(std::move(options)),
      socket_(std::move(socket)),
      process_(std::move(process)),
      thread_([this](const std::stop_token& stop) { Follow(stop); }) {}

absl::StatusOr<std::unique_ptr<DhcpClient>> DhcpClient::Start(
    Options options, const NetNamespace& pod) {
  std::error_code ignored;
  // udhcpc runs in the foreground, asks once a second, and releases on SIGTERM.
  std::vector<std::string> command = {
      options.program,
      "-f",
      "-R",
      "-T",
      "1",
      "-t",
      "10",
      "-A",
      "3",
      "-O",
      "staticroutes",
      "-i",
      options.link_name,
      "-s",
      std::filesystem::read_symlink("/proc/self/exe", ignored)};
  if (options.address)
    command.insert(command.end(), {"-r", options.address->Address()});
  if (!options.client_id.empty())
    command.insert(
        command.end(),
        {"-B", "-x", "0x3d:00" + absl::BytesToHexString(options.client_id)});
  ASSIGN_OR_RETURN(NetlinkSocket socket, pod.OpenNetlink());
  ASSIGN_OR_RETURN(std::unique_ptr<ConfinedProcess> process, pod.Inside([&] {
    return ConfinedProcess::Start(command, kDhcpEventVariable);
  }));
  return absl::WrapUnique(new DhcpClient(std::move(options), std::move(socket),
                                         std::move(process)));
}

absl::Status DhcpClient::Apply(DhcpLease lease) {
  const PodRouting& routing = options_.routing;
  const v1::NetSettings::Interface& interface = options_.settings.interface();
  const IpPrefix& address = lease.address.local;
  if (options_.address && options_.address->ToString() != address.ToString())
    RemoveAddress(&socket_, routing.index, *options_.address).IgnoreError();
  const bool takes_all = TrustsWire(interface);
  if (!interface.has_vrf())
    RETURN_IF_ERROR(WithContext(
        takes_all ? routing.CheckUnasked(address)
                  : routing.LimitUnasked(&socket_, {&lease.address, 1}),
        "interface.dhcp"));
  options_.address = address;
  // The address expires with the DHCP lease, even if the helper is gone.
  RETURN_IF_ERROR(
      WithContext(AddAddress(&socket_, routing.index, lease.address),
                  "the kernel refused the leased address"));
  *lease.routing.mutable_interface() = interface;
  if (!takes_all)
    EraseIf(lease.routing.mutable_routes(),
            [](const v1::NetSettings::Route& route) {
              return route.destination().ends_with("/0");
            });
  if (!google::protobuf::util::MessageDifferencer::Equals(lease.routing,
                                                          leased_routing_))
    RemoveRoutes(&socket_, routing.index,
                 std::exchange(leased_routing_, lease.routing));
  LogIfError(takes_all ? AddRouting(&socket_, routing.index, lease.routing)
                       : routing.AddUnasked(&socket_, lease.routing),
             "a route from DHCP");
  return routing.AddAsked(&socket_, options_.settings);
}

void DhcpClient::OnLine(absl::string_view line) {
  // The server has taken the address away. An expired one goes by itself.
  if (absl::StartsWith(line, "nak ") && options_.address)
    RemoveAddress(&socket_, options_.routing.index, *options_.address)
        .IgnoreError();
  std::optional<DhcpLease> lease = ParseDhcpEvent(line);
  const std::optional<absl::Status> status =
      lease ? std::optional(Apply(*std::move(lease))) : std::nullopt;
  absl::MutexLock lock(&mutex_);
  if (status) LogIfError(outcome_.emplace(*status), "apply a DHCP lease");
  if (absl::StartsWith(line, "udhcpc"))
    last_message_ = Printable(line.substr(0, 200));
}

void DhcpClient::Follow(const std::stop_token& stop) {
  constexpr size_t kMaxLineSize = 16384;
  const StopEvent stopped(stop);
  std::string text;
  std::array<char, 1024> buffer;
  while (text.size() < kMaxLineSize &&
         stopped.WaitForInput(process_->output_fd())) {
    const ssize_t size =
        read(process_->output_fd(), buffer.data(), buffer.size());
    if (size <= 0) break;
    text.append(buffer.data(), size);
    for (size_t end = 0; (end = text.find('\n')) != std::string::npos;
         text.erase(0, end + 1))
      OnLine({text.data(), end});
  }
  absl::MutexLock lock(&mutex_);
  has_ended_ = true;
}

absl::Status DhcpClient::Outcome() const {
  absl::MutexLock lock(&mutex_);
  if (outcome_)
    return outcome_->ok() ? *outcome_
                          : absl::InvalidArgumentError(outcome_->message());
  if (has_ended_)
    return absl::InternalError("interface.dhcp: the client has ended: " +
                               last_message_);
  return absl::DeadlineExceededError(
      "interface.dhcp: no server has given a lease");
}

void DhcpClient::Release() const {
  process_->Signal(SIGTERM);
  absl::MutexLock lock(&mutex_);
  mutex_.AwaitWithTimeout(absl::Condition(&has_ended_), absl::Seconds(1));
}

bool DhcpClient::has_ended() const {
  absl::MutexLock lock(&mutex_);
  return has_ended_;
}

}  // namespace drawbridge
