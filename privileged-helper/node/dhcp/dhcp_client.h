#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NODE_DHCP_DHCP_CLIENT_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NODE_DHCP_DHCP_CLIENT_H_

#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/synchronization/mutex.h"
#include "base/addresses.h"
#include "inventory/netlink/net_namespace.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/node/dhcp/confined_process.h"
#include "privileged-helper/node/dhcp/dhcp_event.h"
#include "privileged-helper/node/network/pod_routing.h"
#include "proto/net_settings.pb.h"

namespace drawbridge {

// Keeps one link of a pod supplied with an IPv4 address, through BusyBox's
// udhcpc. udhcpc speaks to the network, and can change nothing; this class
// makes the changes, and sees no packet.
class DhcpClient {
 public:
  struct Options {
    std::string program;
    std::string link_name;
    PodRouting routing;
    // The claim's settings, whose routing is added with each new address.
    v1::NetSettings settings;
    // The DHCP client id, for a link with its parent's MAC; otherwise empty.
    std::string client_id;
    // The address that the link still has from before a restart.
    std::optional<IpPrefix> address;
  };

  static absl::StatusOr<std::unique_ptr<DhcpClient>> Start(
      Options options, const NetNamespace& pod);

  // Keeps the DHCP lease, which must outlive a restart of the helper.
  ~DhcpClient() = default;

  // Whether the latest DHCP lease could be applied. DeadlineExceeded if none
  // has come yet.
  absl::Status Outcome() const;

  // Gives the DHCP lease back to the server. The link must still be in the pod.
  void Release() const;

  bool has_ended() const;

 private:
  DhcpClient(Options options, NetlinkSocket socket,
             std::unique_ptr<ConfinedProcess> process);

  void Follow(const std::stop_token& stop);
  void OnLine(absl::string_view line);
  absl::Status Apply(DhcpLease lease);

  // Only `thread_` uses the next three members.
  Options options_;
  v1::NetSettings leased_routing_;
  NetlinkSocket socket_;
  const std::unique_ptr<ConfinedProcess> process_;
  mutable absl::Mutex mutex_;
  std::optional<absl::Status> outcome_ ABSL_GUARDED_BY(mutex_);
  std::string last_message_ ABSL_GUARDED_BY(mutex_);
  bool has_ended_ ABSL_GUARDED_BY(mutex_) = false;
  std::jthread thread_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NODE_DHCP_DHCP_CLIENT_H_
