#include "privileged-helper/grants/pod_links.h"

#include <sys/socket.h>

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "base/addresses.h"
#include "base/children.h"
#include "base/status.h"
#include "privileged-helper/dhcp/dhcp_client.h"
#include "privileged-helper/netlink/kept_settings.h"
#include "privileged-helper/netlink/link_queries.h"
#include "privileged-helper/netlink/link_routing.h"
#include "privileged-helper/netlink/link_setup.h"
#include "privileged-helper/netlink/net_namespace.h"
#include "privileged-helper/netlink/socket.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "proto/host_helper.pb.h"
#include "proto/journal.pb.h"
#include "proto/net_settings.pb.h"

namespace drawbridge {
namespace {

// A switch's port can take some seconds before it forwards.
constexpr absl::Duration kDhcpPatience = absl::Seconds(15);

// The same settings would be refused again, whatever the kernel's code.
absl::Status AsInvalid(const absl::Status& status) {
  return status.ok() ? status : absl::InvalidArgumentError(status.message());
}

bool IsAddressed(const v1::NetSettings& settings) {
  return settings.interface().dhcp() ||
         !settings.interface().addresses().empty();
}

}  // namespace

bool PodLinks::KeepsSettings(const v1::NetSettings& settings) const {
  return !IsAddressed(settings) || options_.always_keeps_routes;
}

absl::Status PodLinks::Check(const v1::GrantRecord& record) const {
  for (const v1::DeviceGrant& device : record.request().devices()) {
    if (device.net().interface().dhcp() && options_.dhcp_program.empty())
      return absl::FailedPreconditionError(
          "interface.dhcp: the helper lacks one of the capabilities NET_RAW, "
          "NET_BIND_SERVICE, SETUID and SETGID");
  }
  return absl::OkStatus();
}

absl::StatusOr<const DhcpClient*> PodLinks::EnsureDhcp(
    const v1::GrantRecord& record, int index, const v1::Link& link,
    const NetNamespace& pod) {
  absl::MutexLock lock(&mutex_);
  std::unique_ptr<DhcpClient>& client = clients_[record.header().key()][index];
  if (client != nullptr && !client->has_ended()) return client.get();
  client.reset();
  RETURN_IF_ERROR(Check(record));
  DhcpClient::Options options{
      .program = options_.dhcp_program,
      .link_name = link.name(),
      .link_index = link.index(),
      .settings = record.request().devices(index).net()};
  if (link.kind() == kIpvlan)
    options.client_id =
        absl::StrCat(record.request().key().claim_uid(), "-", index);
  for (const std::string& text : link.addresses()) {
    if (std::optional<IpPrefix> address = ParseIpPrefix(text);
        !options.address && address && address->family == AF_INET)
      options.address = address;
  }
  ASSIGN_OR_RETURN(client, DhcpClient::Start(std::move(options), pod));
  return client.get();
}

absl::Status PodLinks::SetUp(const v1::GrantRecord& record, int index,
                             const v1::Lease& lease, const std::string& name,
                             const NetNamespace& pod, NetlinkSocket* socket) {
  v1::NetSettings settings = record.request().devices(index).net();
  // A child's lease has no settings to keep.
  const v1::NetSettings kept = KeepsSettings(settings)
                                   ? KeptSettings(lease.at_home(), settings)
                                   : v1::NetSettings();
  if (!IsAddressed(settings))
    *settings.mutable_interface()->mutable_addresses() =
        kept.interface().addresses();
  RETURN_IF_ERROR(AsInvalid(SetUpLink(
      {&pod, socket, lease.lent_index(), name, options_.sysctls}, settings)));
  if (settings.interface().dhcp()) {
    ASSIGN_OR_RETURN(const v1::Link link, GetLink(socket, lease.lent_index()));
    ASSIGN_OR_RETURN(const DhcpClient* client,
                     EnsureDhcp(record, index, link, pod));
    RETURN_IF_ERROR(client->AwaitLease(kDhcpPatience));
  }
  // Some of it can depend on other links of the host.
  LogIfError(
      AddRouting(socket, lease.lent_index(), kept),
      absl::StrCat("not all of the host's routing for ", name, " is kept"));
  return AsInvalid(AddRouting(socket, lease.lent_index(), settings));
}

absl::Status PodLinks::Refresh(v1::GrantRecord* record, const NetNamespace& pod,
                               NetlinkSocket* socket) {
  absl::Status status;
  for (int i = 0; i < record->status().attachments_size(); ++i) {
    v1::Attachment* attachment =
        record->mutable_status()->mutable_attachments(i);
    if (!attachment->has_link()) continue;
    const absl::StatusOr<v1::Link> link =
        GetLink(socket, attachment->link().index());
    if (absl::IsNotFound(link.status())) {
      attachment->set_missing(true);
      status.Update(absl::NotFoundError(
          absl::StrCat("the link ", attachment->link().name(),
                       " has left the pod: it was revoked, removed or moved")));
    }
    if (!link.ok()) continue;
    attachment->mutable_link()->set_no_carrier(link->no_carrier());
    std::vector<v1::Link> now = {*link};
    if (!record->request().devices(i).net().interface().dhcp() ||
        !FillInAddresses(socket, &now).ok())
      continue;
    *attachment->mutable_link()->mutable_addresses() = now[0].addresses();
    attachment->set_lacks_lease(
        std::ranges::all_of(now[0].addresses(), [](const std::string& address) {
          return absl::StrContains(address, ':');
        }));
    LogIfError(EnsureDhcp(*record, i, now[0], pod).status(),
               "keep a DHCP lease");
  }
  return status;
}

void PodLinks::TearDown(const v1::GrantRecord& record) {
  std::map<int, std::unique_ptr<DhcpClient>> clients;
  {
    absl::MutexLock lock(&mutex_);
    if (auto own = clients_.extract(record.header().key()))
      clients = std::move(own.mapped());
  }
  for (const auto& [index, client] : clients) {
    if (client != nullptr) client->Release();
  }
}

}  // namespace drawbridge
