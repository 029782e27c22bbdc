#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_GRANTS_POD_LINKS_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_GRANTS_POD_LINKS_H_

#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "privileged-helper/grants/link_source.h"
#include "privileged-helper/netlink/net_namespace.h"
#include "proto/device.pb.h"
#include "proto/journal.pb.h"

namespace drawbridge {

// Takes all the links of one grant through each step, wherever they come from.
class PodLinks {
 public:
  PodLinks(LinkSource* node, LinkSource* host) : node_(node), host_(host) {}

  // The devices of both sources.
  std::vector<v1::Device> Devices() const;

  absl::Status Reserve(const v1::GrantRecord& record);

  // Returns the links as the pod sees them. One whose claim gives no name keeps
  // its own, unless the pod or `promised_names` has that. After a failure, call
  // Detach.
  absl::StatusOr<std::vector<v1::Link>> Attach(
      const v1::GrantRecord& record, const NetNamespace& pod,
      std::set<std::string> promised_names);

  // The links stay reserved. `pod` is null if its namespace has died.
  absl::Status Detach(const v1::GrantRecord& record, const NetNamespace* pod);

  // Ends the reservations, once the links are out of the pod.
  absl::Status Release(const v1::GrantRecord& record);

 private:
  LinkSource* SourceOf(const v1::Device& device) const {
    return device.origin() == v1::Device::HOST ? host_ : node_;
  }

  LinkSource* node_;
  LinkSource* host_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_GRANTS_POD_LINKS_H_
