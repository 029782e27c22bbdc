#include "privileged-helper/host/remote_inventory.h"

#include <string>
#include <utility>
#include <vector>

#include "inventory/netlink/bpf_queries.h"
#include "proto/child_calls.pb.h"
#include "proto/device.pb.h"

namespace drawbridge {

void RemoteInventory::Recheck(const std::string& id) {
  // The id comes from a user, so pass on only an id of the inventory.
  if (!Find(id)) return;
  v1::InventoryRequest request;
  request.set_recheck_device(id);
  channel_.Call(request).IgnoreError();
}

void RemoteInventory::OnMessage(v1::InventoryMessage* message) {
  if (message->has_changed()) listener().on_change();
  if (!message->has_devices()) return;
  std::vector<v1::NetDevice> devices;
  for (v1::NetDevice& device : *message->mutable_devices()->mutable_devices()) {
    // The kernel shows TCX programs only to root.
    if (device.has_link()) AddTcxPrograms(device.mutable_link());
    devices.push_back(std::move(device));
  }
  Store(std::move(devices));
}

}  // namespace drawbridge
