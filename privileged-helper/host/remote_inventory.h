#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_HOST_REMOTE_INVENTORY_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_HOST_REMOTE_INVENTORY_H_

#include <functional>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "inventory/device_inventory.h"
#include "privileged-helper/host/child_channel.h"
#include "proto/child_calls.pb.h"
namespace drawbridge {

inline constexpr char kInventoryProgram[] = "drawbridge-inventory";

// The host's devices, as drawbridge-inventory finds them.
class RemoteInventory final : public DeviceInventory {
 public:
  // `socket` leads to drawbridge-inventory. There are no devices until Refresh.
  RemoteInventory(UniqueFd socket, Listener listener)
      : DeviceInventory(std::move(listener)),
        channel_(kInventoryProgram, std::move(socket),
                 std::bind_front(&RemoteInventory::OnMessage, this)) {}

  absl::Status Refresh() override { return AsSystemError(channel_.Call({})); }
  void Recheck(const std::string& id) override;

 private:
  void OnMessage(v1::InventoryMessage* message);

  ChildChannel<v1::InventoryRequest, v1::InventoryMessage> channel_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_HOST_REMOTE_INVENTORY_H_
