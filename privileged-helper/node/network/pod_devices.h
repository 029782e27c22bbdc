#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NETWORK_POD_DEVICES_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NETWORK_POD_DEVICES_H_

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "base/sysfs.h"
#include "inventory/device_inventory.h"
#include "inventory/device_nodes.h"
#include "inventory/netlink/net_namespace.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/node/network/device_source.h"
#include "privileged-helper/node/network/pod_links.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "proto/host_helper.pb.h"
#include "proto/journal.pb.h"
#include "proto/settings.pb.h"

namespace drawbridge {

// What becomes of a pod whose devices are taken out. If the pod goes on, no
// device may stay in it, since that would be in the way of the next attach.
enum class PodFate { kEnds, kGoesOn };

using AttachmentList = google::protobuf::RepeatedPtrField<v1::Attachment>;

// Takes all the devices of one grant through each step, wherever they come
// from.
class PodDevices {
 public:
  // `node` is null if the network driver is off and no network grant is left.
  PodDevices(v1::NetConfig config, DeviceSource* node, DeviceSource* host,
             PodLinks* links)
      : config_(std::move(config)), node_(node), host_(host), links_(links) {}

  // The devices of both sources, also those that are withheld.
  v1::NetDeviceList Inventory(DeviceFilter wanted = AnyDevice) const;

  absl::Status Reserve(const v1::GrantRecord& record);

  // Moves what has to move, and sets up the links. A link whose claim gives no
  // name keeps its own, unless the pod or `promised_names` has that. After a
  // failure, call Detach.
  absl::StatusOr<AttachmentList> Attach(const v1::GrantRecord& record,
                                        const NetNamespace& pod,
                                        std::set<std::string> promised_names,
                                        std::function<bool()> is_running);

  // Fills in each RDMA port's present state and nodes. `pod` is null where
  // nothing has moved.
  absl::Status LookUpRdma(const v1::GrantRecord& record,
                          const NetNamespace* pod,
                          AttachmentList* attachments) const;

  PodLinks* links() const { return links_; }

  // The devices stay reserved. `pod` is null if its namespace has died.
  absl::Status Detach(const v1::GrantRecord& record, const NetNamespace* pod,
                      PodFate fate);

  // Ends the reservations, once the devices are out of the pod.
  absl::Status Release(const v1::GrantRecord& record);

 private:
  DeviceSource* SourceOf(const v1::NetDevice& device) const {
    return device.origin() == v1::NetDevice::HOST ? host_ : node_;
  }
  v1::LeaseKey KeyOf(const v1::GrantRecord& record, int index) const;
  absl::StatusOr<v1::Rdma> PresentPort(const v1::NetDevice& device,
                                       const NetNamespace* pod) const;

  // Chooses link names, and keeps them from other grants until ReleaseNames.
  absl::StatusOr<std::vector<std::string>> TakeNames(
      const v1::GrantRecord& record, const NetNamespace& pod,
      NetlinkSocket* socket, std::set<std::string> promised_names);
  void ReleaseNames(const v1::GrantRecord& record);

  const v1::NetConfig config_;
  DeviceSource* node_;
  DeviceSource* host_;
  PodLinks* links_;
  const DeviceNodes nodes_{Sysfs(), ""};
  absl::Mutex mutex_;
  // By the name of a grant that is being attached: its pod's inode, and its
  // links' names.
  std::map<std::string, std::pair<uint64_t, std::vector<std::string>>>
      names_taken_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NETWORK_POD_DEVICES_H_
