// The real helper, with a made-up NVIDIA driver: procfs entries and device
// nodes in its own mount namespace.

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "base/files.h"
#include "base/testing/matchers.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "proto/helper.pb.h"
#include "tests/kernel/helper_fixture.h"
#include "tests/kernel/process.h"

namespace drawbridge {
namespace {

using ::testing::ContainsRegex;
using ::testing::ElementsAre;

constexpr char kGpuId[] = "gpu/0000:81:00.0";
constexpr char kVendorDevice[] = "nvidia.com/gpu=GPU-a";

class GpuTest : public HelperFixture {
 protected:
  void StartWithGpu(const std::string& config) {
    scratch_.Write("driver/nvidia/gpus/0000:81:00.0/information",
                   "GPU UUID: \t GPU-a\nDevice Minor: \t 1\n");
    Start(config, absl::StrCat("mount --bind ", scratch_.Path("driver"),
                               " /proc/driver; mount -t tmpfs tmpfs /dev; "
                               "mknod -m 666 /dev/urandom c 1 9;",
                               "mknod -m 666 /dev/nvidia1 c 195 1; mknod -m "
                               "666 /dev/nvidiactl c 195 255"));
  }

  void AddUvm() const {
    Shell(absl::StrCat("mknod -m 666 /proc/", helper_->pid(),
                       "/root/dev/nvidia-uvm c 239 0"));
  }

  void AddVendorSpec() const {
    scratch_.Write("cdi/nvidia.yaml",
                   "kind: nvidia.com/gpu\ndevices:\n- {name: GPU-a, "
                   "containerEdits: {deviceNodes: [{path: /dev/nvidia1}]}}");
  }

  static v1::GrantRequest ForGpu(const std::string& claim, uint32_t share = 0) {
    v1::GrantRequest request = RequestFor(claim, kGpuId);
    request.mutable_key()->set_family(v1::FAMILY_GPU);
    request.mutable_devices(0)->set_share(share);
    return request;
  }

  std::string Spec(const std::string& claim) const {
    return ReadValue(
        scratch_.Path("cdi/drawbridge.dra-gpu-" + claim + ".json"));
  }
};

TEST_F(GpuTest, AMissingNodeFailsTheGrantUntilItAppears) {
  StartWithGpu("");
  EXPECT_THAT(Grant(ForGpu("a")),
              FailsWith(absl::StatusCode::kFailedPrecondition,
                        "no device node /dev/nvidia-uvm, which the GPU needs"));
  EXPECT_EQ(Spec("a"), "");
  AddUvm();
  AddVendorSpec();
  EXPECT_THAT(Grant(ForGpu("a")).value().vendor_cdi_device_ids(),
              ElementsAre(kVendorDevice));
  EXPECT_THAT(Spec("a"),
              ContainsRegex("/dev/nvidia1.*/dev/nvidiactl.*/dev/"
                            "nvidia-uvm\",\"type\":\"c\",\"major\":239"));
  EXPECT_THAT(Grant(ForGpu("b")),
              FailsWith(absl::StatusCode::kAborted, "still held"));
}

TEST_F(GpuTest, AVendorsEntryDoesNotHideTheCopyForAPodInAUserNamespace) {
  more_flags_ = {"--node-copies-dir", scratch_.Path("copies")};
  StartWithGpu("gpu: {shares: 3}");
  AddUvm();
  AddVendorSpec();
  auto vendor_devices = [&](const std::string& claim, uint32_t share,
                            bool in_user_namespace) {
    v1::GrantRequest request = ForGpu(claim, share);
    request.set_in_user_namespace(in_user_namespace);
    return Grant(request).value().vendor_cdi_device_ids();
  };
  EXPECT_THAT(vendor_devices("a", 1, true), ElementsAre(kVendorDevice));
  Shell(absl::StrCat("chmod 660 /proc/", helper_->pid(), "/root/dev/nvidia1"));
  EXPECT_THAT(vendor_devices("b", 2, false), ElementsAre(kVendorDevice));
  EXPECT_THAT(vendor_devices("c", 3, true), ElementsAre(""));
  EXPECT_THAT(
      Spec("c"),
      ContainsRegex(
          "copies/open/gpu-c.195.1\",\"containerPath\":\"/dev/nvidia1"));
}

TEST_F(GpuTest, IsSharedOnlyAsFarAsTheConfigurationSays) {
  StartWithGpu("gpu: {shares: 2}");
  AddUvm();
  EXPECT_OK(Grant(ForGpu("a", 1)));
  EXPECT_OK(Grant(ForGpu("b", 2)));
  EXPECT_THAT(Grant(ForGpu("c", 2)),
              FailsWith(absl::StatusCode::kAborted, "still held"));
  EXPECT_THAT(Grant(ForGpu("c", 3)),
              FailsWith(absl::StatusCode::kFailedPrecondition, "in 2 shares"));
}

TEST_F(GpuTest, IsRefusedWhenSwitchedOffOrAskedForAsAnotherFamily) {
  StartWithGpu("gpu: {enabled: false}");
  EXPECT_THAT(Grant(ForGpu("a")),
              FailsWith(absl::StatusCode::kNotFound, "not on offer"));
  StartWithGpu("");
  EXPECT_THAT(Grant(RequestFor("a", kGpuId)),
              FailsWith(absl::StatusCode::kNotFound, "not on offer"));
  v1::GrantRequest with_cpus = ForGpu("a");
  with_cpus.mutable_devices(0)->mutable_cpu()->set_cpus("0");
  EXPECT_THAT(Grant(with_cpus), IsInvalid("not those of this family"));
}

}  // namespace
}  // namespace drawbridge
