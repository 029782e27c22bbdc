// What a node offers inside a batch job, whose device cgroup denies one of two
// made-up NVIDIA GPUs. The command line runs the helper's own discovery.

#include <fcntl.h>

#include <filesystem>
#include <string>

#include "absl/strings/str_cat.h"
#include "base/command_line.h"
#include "base/files.h"
#include "base/testing/scratch_directory.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/kernel/bpf_programs.h"
#include "tests/kernel/process.h"

namespace drawbridge {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr char kAsUser[] = "setpriv --reuid 61000 --regid 61000 --clear-groups";
constexpr char kInRootlessNode[] = "unshare --user --map-root-user";

class DeviceCgroupTest : public ::testing::Test {
 protected:
  void SetUp() override {
    RequirePrivateNetwork();
    std::string top = Environment("DRAWBRIDGE_CGROUPS");
    if (std::filesystem::exists(top + "/unified")) top += "/unified";
    if (!std::filesystem::exists(top + "/cgroup.controllers"))
      GTEST_SKIP() << "this machine mounts no cgroup v2";
    job_ = absl::StrCat(
        top, "/", std::filesystem::path(scratch_.path()).filename().string());
    std::filesystem::create_directory(job_);
    DenyDeviceMajor(OpenFile(job_, O_RDONLY).value(), 240);
    scratch_.Write("driver/nvidia/gpus/0000:01:00.0/information",
                   "Device Minor: 0");
    scratch_.Write("driver/nvidia/gpus/0000:02:00.0/information",
                   "Device Minor: 1");
    scratch_.Write("config.yaml", "dev: {allowedNodes: ['/dev/nvidia*']}");
    scratch_.Write(
        "found.yaml",
        R"({apiVersion: drawbridge.dra/v1alpha1, kind: DiscoveryConfiguration,
      metadata: {name: found}, spec: {discoveryHandlerName: paths, discoveryDetails: {paths: ["/dev/nvidia?"]}}})");
    std::filesystem::copy("out/bin/drawbridge", scratch_.path());
    Shell("chmod -R a+rX " + scratch_.path());
  }

  void TearDown() override {
    if (!job_.empty()) std::filesystem::remove(job_);
  }

  std::string InJob(const std::string& prefix,
                    const std::string& arguments) const {
    return Shell(absl::StrCat(
        "cd ", scratch_.path(), "; ",
        "unshare --mount sh -ec 'mount --bind driver /proc/driver; mount -t "
        "tmpfs tmpfs /dev; "
        "mknod -m 666 /dev/urandom c 1 9; mknod -m 666 /dev/nvidia0 c 195 0; "
        "mknod -m 666 /dev/nvidia1 c 240 1; "
        "mknod -m 666 /dev/nvidiactl c 195 255; mknod -m 666 /dev/nvidia-uvm c "
        "239 0; echo 0 >",
        job_, "/cgroup.procs; ", prefix, " ./drawbridge ", arguments,
        " --config config.yaml --host-socket /absent || true'"));
  }

  const ScratchDirectory scratch_;
  std::string job_;
};

TEST_F(DeviceCgroupTest, WithoutRealRootADeniedDeviceIsNotOffered) {
  for (const char* prefix : {kAsUser, kInRootlessNode}) {
    SCOPED_TRACE(prefix);
    EXPECT_THAT(InJob(prefix, "devices -o json"),
                AllOf(HasSubstr("pci-0000-01-00-0"),
                      Not(HasSubstr("pci-0000-02-00-0"))));
    EXPECT_THAT(InJob(prefix, "devices"),
                HasSubstr("this job's device cgroup denies /dev/nvidia1"));
    EXPECT_THAT(
        InJob(prefix, "devices -f found.yaml -o json"),
        AllOf(HasSubstr("/dev/nvidia0"), Not(HasSubstr("/dev/nvidia1"))));
    EXPECT_THAT(
        InJob(prefix, "doctor"),
        ContainsRegex("ok +device-permissions +you can open /dev/nvidia-uvm, "
                      "/dev/nvidia0, /dev/nvidiactl\n"));
  }
}

TEST_F(DeviceCgroupTest, RealRootsOwnContainerSaysNothingAboutPods) {
  EXPECT_THAT(InJob("", "devices -o json"), HasSubstr("pci-0000-02-00-0"));
}

}  // namespace
}  // namespace drawbridge
