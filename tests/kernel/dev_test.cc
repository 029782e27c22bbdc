// The real helper, asked for device nodes by an agent that cannot be trusted.

#include <string>

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/files.h"
#include "base/testing/matchers.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "proto/nri.pb.h"
#include "tests/kernel/helper_fixture.h"
#include "tests/kernel/process.h"

namespace drawbridge {
namespace {

using ::testing::HasSubstr;

class DevTest : public HelperFixture {
 protected:
  void SetUp() override {
    Start(
        "dev: {allowedNodes: [/dev/bench, /dev/ttyUSB*], allowedMounts: "
        "[{path: /srv/data}]}",
        R"(mount -t tmpfs tmpfs /dev; cd /dev; mkdir bench hidden; mknod urandom c 1 9; mknod hidden/node c 1 5
             mknod bench/good c 1 5; mknod bench/memory c 1 1; mknod bench/disk b 8 0; mknod bench/scsi c 21 0
             ln -s ../hidden/node bench/link; ln -s ../hidden bench/folder; ln -s bench/good alias; cd - >/dev/null)");
  }

  static v1::GrantRequest For(const std::string& claim,
                              const std::string& path) {
    v1::GrantRequest request = RequestFor(claim, "dev/" + claim);
    request.mutable_key()->set_family(v1::FAMILY_DEV);
    v1::DevGrant* dev = request.mutable_devices(0)->mutable_dev();
    dev->set_identity(path);
    dev->set_capacity(2);
    v1::DevGrant::Node* node = dev->add_nodes();
    node->set_path(path);
    node->set_permissions("r");
    return request;
  }

  std::string Listed() const {
    return absl::StrJoin(
        Device("nodes").node_pool().entries(), " ",
        [](std::string* out, const v1::DeviceNodePool::Entry& entry) {
          absl::StrAppend(out, entry.path(), ">", entry.target());
        });
  }
};

TEST_F(DevTest, GivesNoDiskNoMemoryAndNothingOutsideThePolicy) {
  EXPECT_EQ(Listed(),
            "/dev/alias>/dev/bench/good /dev/bench/good>/dev/bench/good");
  for (const char* path :
       {"/dev/bench/memory", "/dev/bench/disk", "/dev/bench/scsi",
        "/dev/bench/link", "/dev/bench/folder/node",
        "/dev/bench/../hidden/node", "/dev/hidden/node", "/dev/bench",
        "/etc/passwd"})
    EXPECT_FALSE(Grant(For("a", path)).ok()) << path;
  EXPECT_OK(Grant(For("a", "/dev/bench/good")));
  EXPECT_THAT(ReadValue(scratch_.Path("cdi/drawbridge.dra-dev-a.json")),
              HasSubstr(R"("major":1,"minor":5,"permissions":"r")"));
}

TEST_F(DevTest, MountsOnlyTheListedPathAndSetsNoReservedVariable) {
  auto with = [&](const std::string& path, bool read_only,
                  const std::string& variable) {
    v1::GrantRequest request = For("a", "/dev/bench/good");
    v1::DevGrant::Mount* mount =
        request.mutable_devices(0)->mutable_dev()->add_mounts();
    mount->set_host_path(path);
    mount->set_container_path("/data");
    mount->set_read_only(read_only);
    request.mutable_devices(0)->mutable_dev()->add_env(variable);
    return Grant(request).status();
  };
  for (const char* path : {"/srv/data/link", "/srv/data/..", "/srv", "/"})
    EXPECT_THAT(with(path, true, "A=1"),
                FailsWith(absl::StatusCode::kPermissionDenied, "allowedMounts"))
        << path;
  EXPECT_THAT(with("/srv/data", false, "A=1"),
              FailsWith(absl::StatusCode::kPermissionDenied, "not writable"));
  EXPECT_THAT(with("/srv/data", true, "NVIDIA_VISIBLE_DEVICES=all"),
              IsInvalid("cannot be a device's variable"));
  EXPECT_OK(with("/srv/data", true, "A=1"));
}

TEST_F(DevTest, MakesAMountThroughNriOnlyInAUserNamespace) {
  auto mounts_of = [&](const std::string& claim, const std::string& variable,
                       bool in_user_namespace) {
    v1::GrantRequest request = For(claim, "/dev/bench/good");
    request.set_in_user_namespace(in_user_namespace);
    v1::DevGrant::Mount* mount =
        request.mutable_devices(0)->mutable_dev()->add_mounts();
    mount->set_host_path("/srv/data");
    mount->set_container_path("/data");
    mount->set_read_only(true);
    EXPECT_OK(Grant(request));
    nri::EventRequest event = PodEvent();
    event.mutable_container()->add_env(variable);
    nri::CreateContainerResponse response;
    EXPECT_TRUE(response.ParseFromString(
        runtime_->Call("CreateContainer", event).value()));
    std::string text;
    for (const nri::Adjustment::Mount& made : response.adjust().mounts())
      absl::StrAppend(&text, made.source(), ">", made.destination(), " ",
                      absl::StrJoin(made.options(), ","), ";");
    return text;
  };
  EXPECT_EQ(mounts_of("a", "DRAWBRIDGE_DEV_A_0=", false), "");
  EXPECT_THAT(mounts_of("b", "DRAWBRIDGE_DEV_B_0=", true),
              HasSubstr("/srv/data>/data bind,nodev,nosuid,ro;"));
}

TEST_F(DevTest, KeepsToTheCapacityUnderAnyName) {
  EXPECT_OK(Grant(For("a", "/dev/bench/good")));
  EXPECT_OK(Grant(For("b", "/dev/bench/good")));
  EXPECT_THAT(Grant(For("c", "/dev/bench/good")),
              FailsWith(absl::StatusCode::kAborted, "capacity of 2"));
}

TEST_F(DevTest, NoticesANodeInANewFolder) {
  Shell(absl::StrCat("cd /proc/", helper_->pid(),
                     "/root/dev/bench; mkdir -p a/b; mknod a/b/new c 1 3"));
  EXPECT_TRUE(Eventually(
      [&] { return absl::StrContains(Listed(), "/dev/bench/a/b/new"); }));
}

}  // namespace
}  // namespace drawbridge
