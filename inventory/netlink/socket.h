#ifndef DRAWBRIDGE_INVENTORY_NETLINK_SOCKET_H_
#define DRAWBRIDGE_INVENTORY_NETLINK_SOCKET_H_

#include <linux/netlink.h>

#include <initializer_list>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "inventory/netlink/message.h"

struct nl_sock;
namespace drawbridge {

// A netlink socket, for one thread at a time. It belongs to the network
// namespace in which it was opened, and keeps that namespace alive.
class NetlinkSocket {
 public:
  using Filter = absl::FunctionRef<bool(absl::string_view payload)>;

  static absl::StatusOr<NetlinkSocket> Open(int protocol = NETLINK_ROUTE);

  // Failures carry the kernel's own explanation, where it gives one.
  absl::Status Change(const NetlinkRequest& request);
  absl::StatusOr<std::string> Get(const NetlinkRequest& request);

  // The payloads that `keep` accepts. Starts again if the table changes
  // meanwhile, and never returns part of it.
  absl::StatusOr<std::vector<std::string>> Dump(
      int type, absl::string_view header,
      Filter keep = [](absl::string_view) { return true; });

  // Like Dump, for a table that a kernel may lack, which then counts as empty.
  absl::StatusOr<std::vector<std::string>> DumpIfSupported(
      int type, absl::string_view header,
      Filter keep = [](absl::string_view) { return true; });

  // Makes the socket a listener, which is no longer fit for requests.
  absl::Status Subscribe(std::initializer_list<int> groups);
  int fd() const;

  // Reads every waiting event. True if some were lost.
  bool DrainEvents(
      absl::FunctionRef<void(int type, absl::string_view payload)> on_event);

 private:
  NetlinkSocket();
  absl::StatusOr<std::vector<std::string>> Exchange(
      const NetlinkRequest& request, Filter keep);

  std::unique_ptr<nl_sock, void (*)(nl_sock*)> socket_;
};

// `status` if it says only that the kernel could not answer just now, and
// otherwise OK: for a question to which a refusal means "there is none".
absl::Status OnlyIfTransient(const absl::Status& status);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_INVENTORY_NETLINK_SOCKET_H_
