#include "privileged-helper/grants/pod_links.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/link_settings.h"
#include "base/status.h"
#include "base/text.h"
#include "privileged-helper/netlink/link_queries.h"
#include "privileged-helper/netlink/link_setup.h"
#include "privileged-helper/netlink/net_namespace.h"
#include "privileged-helper/netlink/socket.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"
#include "proto/journal.pb.h"

namespace drawbridge {
namespace {

absl::Status About(const v1::Device& device, const absl::Status& status) {
  return WithContext(status,
                     absl::StrCat("link ", Printable(device.link().name())));
}

// A name for each link, all settled before any link is touched.
absl::StatusOr<std::vector<std::string>> ChooseNames(
    const v1::GrantRecord& record, const std::vector<v1::Link>& present,
    std::set<std::string> taken) {
  for (const v1::Link& link : present) taken.insert(link.name());
  std::vector<std::string> names;
  for (int i = 0; i < record.devices_size(); ++i) {
    std::string name = record.request().devices(i).link().interface().name();
    if (name.empty()) {
      name = record.devices(i).link().name();
      for (int number = 1; !IsLinkName(name) || taken.contains(name); ++number)
        name = absl::StrCat("net", number);
    } else if (std::ranges::find(present, name, &v1::Link::name) !=
               present.end()) {
      return absl::InvalidArgumentError(absl::StrCat(
          "interface.name: the pod already has a link named ", name));
    }
    taken.insert(names.emplace_back(std::move(name)));
  }
  return names;
}

// Whether the pod certainly holds none of the links that it was given.
bool HasLostItsLinks(const v1::GrantRecord& record, const NetNamespace* pod) {
  if (pod == nullptr) return true;
  absl::StatusOr<NetlinkSocket> socket = pod->OpenNetlink();
  return socket.ok() && !record.status().links().empty() &&
         std::ranges::all_of(record.status().links(),
                             [&](const v1::Link& link) {
                               return absl::IsNotFound(
                                   GetLink(&*socket, link.index()).status());
                             });
}

bool IsOutOfOurHands(const absl::Status& status) {
  return status.ok() || absl::IsNotFound(status) || absl::IsDataLoss(status);
}

}  // namespace

std::vector<v1::Device> PodLinks::Devices() const {
  std::vector<v1::Device> devices = node_->Devices();
  for (v1::Device& device : host_->Devices())
    devices.push_back(std::move(device));
  return devices;
}

absl::Status PodLinks::Reserve(const v1::GrantRecord& record) {
  for (const v1::Device& device : record.devices())
    RETURN_IF_ERROR(About(device, SourceOf(device)->Reserve(device.id())));
  return absl::OkStatus();
}

absl::StatusOr<std::vector<v1::Link>> PodLinks::Attach(
    const v1::GrantRecord& record, const NetNamespace& pod,
    std::set<std::string> promised_names) {
  ASSIGN_OR_RETURN(NetlinkSocket socket, pod.OpenNetlink());
  ASSIGN_OR_RETURN(const std::vector<v1::Link> present, ListLinks(&socket));
  ASSIGN_OR_RETURN(const std::vector<std::string> names,
                   ChooseNames(record, present, std::move(promised_names)));
  std::vector<v1::Link> links;
  for (int i = 0; i < record.devices_size(); ++i) {
    const v1::Device& device = record.devices(i);
    const absl::StatusOr<v1::Lease> lease =
        SourceOf(device)->Lend(device.id(), names[i], pod);
    RETURN_IF_ERROR(About(device, lease.status()));
    // The same settings would be refused again, whatever the kernel's code.
    if (absl::Status status = SetUpLink(&socket, lease->lent_index(),
                                        record.request().devices(i).link());
        !status.ok()) {
      return About(device, absl::InvalidArgumentError(status.message()));
    }
    ASSIGN_OR_RETURN(links.emplace_back(),
                     GetLink(&socket, lease->lent_index()));
  }
  RETURN_IF_ERROR(AddAddresses(&socket, &links));
  return links;
}

absl::Status PodLinks::Detach(const v1::GrantRecord& record,
                              const NetNamespace* pod) {
  ASSIGN_OR_RETURN(const NetNamespace node,
                   NetNamespace::Open(kOwnNetNamespace));
  absl::Status result;
  for (const v1::Device& device : record.devices()) {
    const absl::Status status = SourceOf(device)->GiveBack(
        device.id(), pod != nullptr ? *pod : node, /*end_lease=*/false);
    if (!IsOutOfOurHands(status)) result.Update(About(device, status));
  }
  // With nothing left to give, a host helper that is gone or no longer knows us
  // must not keep the pod from ending.
  return absl::IsUnavailable(result) && HasLostItsLinks(record, pod)
             ? absl::OkStatus()
             : result;
}

absl::Status PodLinks::Release(const v1::GrantRecord& record) {
  ASSIGN_OR_RETURN(const NetNamespace node,
                   NetNamespace::Open(kOwnNetNamespace));
  absl::Status result;
  for (const v1::Device& device : record.devices()) {
    const absl::Status status =
        SourceOf(device)->GiveBack(device.id(), node, /*end_lease=*/true);
    if (absl::IsUnavailable(status) && device.origin() == v1::Device::HOST) {
      LogIfError(About(device, status), "leaving a reservation to expire");
    } else if (!IsOutOfOurHands(status)) {
      result.Update(About(device, status));
    }
  }
  return result;
}

}  // namespace drawbridge
