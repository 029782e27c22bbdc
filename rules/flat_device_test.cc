#include "rules/flat_device.h"

#include <string>

#include "gmock/gmock.h"
#include "google/protobuf/text_format.h"
#include "gtest/gtest.h"
#include "proto/device.pb.h"
#include "proto/flat_device.pb.h"

namespace drawbridge {
namespace {

template <typename Message>
Message Parse(const std::string& text) {
  Message message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message));
  return message;
}

TEST(FlatDevice, HasEveryFieldOfANetworkDevice) {
  const google::protobuf::Descriptor* net = v1::NetDevice::descriptor();
  for (int i = 0; i < net->field_count(); ++i) {
    const auto* flat = v1::FlatDevice::descriptor()->FindFieldByNumber(
        net->field(i)->number());
    ASSERT_NE(flat, nullptr) << net->field(i)->name();
    EXPECT_EQ(flat->DebugString(), net->field(i)->DebugString());
  }
}

TEST(FlatDevice, AListIsEncodedAsReleased) {
  const auto inventory = Parse<v1::Inventory>(R"(
      net { devices { id: "link/a" link { name: "a" } shares: 2 } host_is_away: true }
      cpus { cpus: "0-3" withheld: "why" }
      gpus { id: "gpu/1" pci_address: "1" pci_id: "a:b" driver: "d" shares: 4 missing: true nodes: "/dev/x" }
      nodes { entries { path: "/dev/fuse" } })");
  const auto list = Parse<v1::DeviceList>(R"(
      devices { id: "cpus" withheld: "why" cpu_pool { cpus: "0-3" } }
      devices { id: "gpu/1" pci_address: "1" pci_id: "a:b" driver: "d" shares: 4 missing: true gpu { nodes: "/dev/x" } }
      devices { id: "link/a" link { name: "a" } shares: 2 }
      devices { id: "nodes" node_pool { entries { path: "/dev/fuse" } } }
      host_is_away: true)");
  EXPECT_EQ(Flatten(inventory).DebugString(), list.DebugString());
  EXPECT_EQ(Unflatten(list).DebugString(), inventory.DebugString());
}

}  // namespace
}  // namespace drawbridge
