#include "settings/vendor_cdi.h"

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/testing/scratch_directory.h"
#include "gtest/gtest.h"
#include "proto/device.pb.h"
#include "settings/node_config.h"

namespace drawbridge {
namespace {

class VendorCdiTest : public ::testing::Test {
 protected:
  static std::string Entry(const std::string& name,
                           const std::vector<std::string>& paths) {
    return absl::StrCat("- name: '", name,
                        "'\n  containerEdits: {deviceNodes: [{path: ",
                        absl::StrJoin(paths, "}, {path: "), "}]}\n");
  }

  std::string Find(const std::string& entries,
                   const std::string& kind = "nvidia.com/gpu") const {
    folder_.Write("spec.yaml",
                  absl::StrCat("kind: ", kind, "\ndevices:\n", entries));
    v1::Gpu gpu;
    gpu.set_uuid("GPU-b");
    gpu.add_nodes("/dev/nvidia1");
    return FindVendorCdiDevice({folder_.path()},
                               LoadNodeConfig("", "")->gpu().cdi_kinds(), gpu,
                               {"/dev/nvidia0"});
  }

  ScratchDirectory folder_;
};

TEST_F(VendorCdiTest, PrefersTheUuidAndNeverTrustsAnIndex) {
  const std::string by_index =
      Entry("0", {"/dev/nvidia1"}) + Entry("1", {"/dev/nvidia0"});
  EXPECT_EQ(Find(by_index), "nvidia.com/gpu=0");
  EXPECT_EQ(Find(by_index + Entry("GPU-b", {"/dev/nvidia1"})),
            "nvidia.com/gpu=GPU-b");
}

TEST_F(VendorCdiTest, NeverGivesMoreOrLessThanTheGpu) {
  EXPECT_EQ(Find(Entry("all", {"/dev/nvidia1"})), "");
  EXPECT_EQ(Find(Entry("both", {"/dev/nvidia0", "/dev/nvidia1"})), "");
  EXPECT_EQ(
      Find(Entry("1:0", {"/dev/nvidia1", "/dev/nvidia-caps/nvidia-cap21"})),
      "");
  EXPECT_EQ(Find(Entry("GPU-b", {"/dev/nvidia0"})), "");
  EXPECT_EQ(Find(Entry("GPU-b", {"/dev/nvidia1"}), "k8s.gpu.nvidia.com/claim"),
            "");
}

TEST_F(VendorCdiTest, PassesOverWhatIsNoSpec) {
  for (
      const char* junk :
      {"[", "7", "[1]",
       R"({"kind": "nvidia.com/gpu", "devices": [1, {"containerEdits": []}]})"}) {
    folder_.Write("junk.json", junk);
    EXPECT_EQ(Find(Entry("GPU-b", {"/dev/nvidia1"})), "nvidia.com/gpu=GPU-b");
  }
}

}  // namespace
}  // namespace drawbridge
