#include "inventory/netlink/socket.h"

#include <netlink/msg.h>
#include <netlink/netlink.h>
#include <netlink/socket.h>
#include <sys/socket.h>

#include <cstddef>
#include <cstdlib>  // IWYU pragma: keep
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/status.h"
#include "base/text.h"
#include "glog/logging.h"
#include "inventory/netlink/message.h"

namespace drawbridge {
namespace {

constexpr int kMaxDumpAttempts = 20;
constexpr size_t kReceiveSize = 65536;

absl::string_view PayloadOf(const nlmsghdr* header) {
  return {static_cast<const char*>(nlmsg_data(header)),
          static_cast<size_t>(nlmsg_datalen(header))};
}

// Calls `handle` for each message of one datagram. The result is libnl's: the
// size read, or a negative error.
int Receive(nl_sock* socket, absl::FunctionRef<void(const nlmsghdr*)> handle) {
  sockaddr_nl sender{};
  unsigned char* bytes = nullptr;
  const int size = nl_recv(socket, &sender, &bytes, nullptr);
  std::unique_ptr<unsigned char, void (*)(void*)> owner(bytes, std::free);
  int left = sender.nl_pid == 0 ? size : 0;  // Only the kernel is believed.
  for (auto* at = reinterpret_cast<nlmsghdr*>(bytes); nlmsg_ok(at, left);
       at = nlmsg_next(at, &left))
    handle(at);
  return size;
}

// The status in a reply's last message. libnl's own error codes would merge
// several errnos and drop the kernel's explanation.
absl::Status Outcome(const nlmsghdr* last) {
  const int error = -FromBytes<int>(PayloadOf(last));
  if (error == 0) return absl::OkStatus();
  std::string message = std::generic_category().message(error);
  if (last->nlmsg_type == NLMSG_ERROR &&
      (last->nlmsg_flags & NLM_F_ACK_TLVS) != 0) {
    std::string explanation =
        Attributes::After<nlmsgerr>(PayloadOf(last)).Text(NLMSGERR_ATTR_MSG);
    if (!explanation.empty())
      absl::StrAppend(&message, " (", Printable(explanation), ")");
  }
  return AsSystemError({absl::ErrnoToStatusCode(error), message});
}

absl::Status LibnlStatus(int result) {
  if (result >= 0) return absl::OkStatus();
  const bool is_lasting = result == -NLE_PROTO_MISMATCH ||
                          result == -NLE_PERM || result == -NLE_NOACCESS;
  return AsSystemError({is_lasting ? absl::StatusCode::kFailedPrecondition
                                   : absl::StatusCode::kUnavailable,
                        absl::StrCat("netlink: ", nl_geterror(result))});
}

}  // namespace

absl::Status OnlyIfTransient(const absl::Status& status) {
  return absl::IsResourceExhausted(status) || absl::IsUnavailable(status) ||
                 absl::IsAborted(status)
             ? status
             : absl::OkStatus();
}

NetlinkSocket::NetlinkSocket() : socket_(nl_socket_alloc(), nl_socket_free) {
  CHECK(socket_ != nullptr);
}

absl::StatusOr<NetlinkSocket> NetlinkSocket::Open(int protocol) {
  NetlinkSocket result;
  RETURN_IF_ERROR(LibnlStatus(nl_connect(result.socket_.get(), protocol)));
  nl_socket_set_msg_buf_size(result.socket_.get(), kReceiveSize);
  nl_socket_enable_msg_peek(result.socket_.get());
  const int on = 1;
  for (int option : {NETLINK_CAP_ACK, NETLINK_EXT_ACK}) {
    if (setsockopt(result.fd(), SOL_NETLINK, option, &on, sizeof(on)) != 0)
      return ErrnoStatus("set up a netlink socket");
  }
  return result;
}

absl::StatusOr<std::vector<std::string>> NetlinkSocket::Exchange(
    const NetlinkRequest& request, Filter keep) {
  const std::string& payload = request.payload();
  const std::unique_ptr<nl_msg, void (*)(nl_msg*)> message(
      nlmsg_alloc_size(NLMSG_SPACE(payload.size())), nlmsg_free);
  CHECK(message != nullptr);
  const nlmsghdr* sent = nlmsg_put(
      message.get(), NL_AUTO_PORT, nl_socket_use_seq(socket_.get()),
      request.type(), static_cast<int>(payload.size()), request.flags());
  payload.copy(static_cast<char*>(nlmsg_data(sent)), payload.size());
  RETURN_IF_ERROR(LibnlStatus(nl_send_auto(socket_.get(), message.get())));
  std::vector<std::string> payloads;
  std::optional<absl::Status> outcome;
  bool interrupted = false;
  while (!outcome) {
    RETURN_IF_ERROR(
        LibnlStatus(Receive(socket_.get(), [&](const nlmsghdr* reply) {
          if (reply->nlmsg_seq != sent->nlmsg_seq) return;
          interrupted |= (reply->nlmsg_flags & NLM_F_DUMP_INTR) != 0;
          if (reply->nlmsg_type == NLMSG_ERROR ||
              reply->nlmsg_type == NLMSG_DONE) {
            outcome = Outcome(reply);
          } else if (keep(PayloadOf(reply))) {
            payloads.emplace_back(PayloadOf(reply));
          }
        })));
  }
  RETURN_IF_ERROR(*outcome);
  if (interrupted)
    return absl::AbortedError(
        "the kernel's table kept changing while it was read");
  return payloads;
}

absl::Status NetlinkSocket::Change(const NetlinkRequest& request) {
  return Exchange(request, [](absl::string_view) { return false; }).status();
}

absl::StatusOr<std::string> NetlinkSocket::Get(const NetlinkRequest& request) {
  ASSIGN_OR_RETURN(std::vector<std::string> payloads,
                   Exchange(request, [](absl::string_view) { return true; }));
  if (payloads.empty()) return absl::InternalError("netlink: no answer");
  return payloads[0];
}

absl::StatusOr<std::vector<std::string>> NetlinkSocket::Dump(
    int type, absl::string_view header, Filter keep) {
  for (int attempt = 1;; ++attempt) {
    auto payloads = Exchange(NetlinkRequest(type, NLM_F_DUMP, header), keep);
    if (!absl::IsAborted(payloads.status()) || attempt == kMaxDumpAttempts)
      return payloads;
    absl::SleepFor(absl::Milliseconds(attempt));
  }
}

absl::StatusOr<std::vector<std::string>> NetlinkSocket::DumpIfSupported(
    int type, absl::string_view header, Filter keep) {
  absl::StatusOr<std::vector<std::string>> payloads = Dump(type, header, keep);
  RETURN_IF_ERROR(OnlyIfTransient(payloads.status()));
  return std::move(payloads).value_or(std::vector<std::string>());
}

absl::Status NetlinkSocket::Subscribe(std::initializer_list<int> groups) {
  for (int group : groups)
    RETURN_IF_ERROR(
        LibnlStatus(nl_socket_add_membership(socket_.get(), group)));
  return LibnlStatus(nl_socket_set_nonblocking(socket_.get()));
}

int NetlinkSocket::fd() const { return nl_socket_get_fd(socket_.get()); }

bool NetlinkSocket::DrainEvents(
    absl::FunctionRef<void(int, absl::string_view)> on_event) {
  int result = 0;
  do {
    result = Receive(socket_.get(), [&](const nlmsghdr* event) {
      on_event(event->nlmsg_type, PayloadOf(event));
    });
  } while (result > 0);
  return result != -NLE_AGAIN;
}

}  // namespace drawbridge
