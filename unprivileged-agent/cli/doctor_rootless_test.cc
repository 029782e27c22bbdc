#include "unprivileged-agent/cli/doctor_rootless.h"

#include <array>
#include <cstddef>
#include <cstdlib>
#include <string>

#include "absl/strings/str_cat.h"
#include "base/testing/scratch_directory.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "unprivileged-agent/cli/doctor_report.h"

namespace drawbridge {
namespace {

using ::testing::MatchesRegex;
using ::testing::StartsWith;

// NOLINTBEGIN(concurrency-mt-unsafe): the tests have one thread.
void UseEngine(const char* name) {
  for (const char* variable :
       {"XDG_CONFIG_HOME", "XDG_DATA_HOME", "CONTAINERS_STORAGE_CONF"})
    unsetenv(variable);
  setenv("CONTAINER_ENGINE", name, 1);
}
// NOLINTEND(concurrency-mt-unsafe)

class RootlessTest : public ::testing::Test {
 protected:
  std::string Ask(Diagnosis (*check)(const Patient&,
                                     const RootlessUser&)) const {
    constexpr std::array kResults = {"ok", "skipped", "warning", "failed"};
    const Diagnosis diagnosis = check(patient_, user_);
    return absl::StrCat(kResults.at(static_cast<size_t>(diagnosis.result)),
                        ": ", diagnosis.finding, " => ", diagnosis.fix);
  }

  void SetMounts(const std::string& lines) const {
    scratch_.Write("proc/self/mounts", "/dev/sda / xfs rw 0 0\n" + lines);
  }

  void EnterNode() {
    patient_.is_in_user_namespace = true;
    patient_.cri_socket = "/run/containerd/containerd.sock";
  }

  const ScratchDirectory scratch_;
  const RootlessUser user_{.uid = 4000,
                           .name = "alice",
                           .home = scratch_.Path("my home"),
                           .root = scratch_.path()};
  Patient patient_;
};

TEST_F(RootlessTest, AHybridHierarchyIsNotCgroupV2) {
  SetMounts("none /sys/fs/cgroup cgroup2 rw 0 0\n");
  EXPECT_THAT(Ask(CheckCgroupVersion), StartsWith("ok"));
  SetMounts(
      "none /sys/fs/cgroup tmpfs rw 0 0\n"
      "none /sys/fs/cgroup/unified cgroup2 rw 0 0\n");
  EXPECT_THAT(Ask(CheckCgroupVersion),
              MatchesRegex("failed: .*v1.*unified_cgroup_hierarchy=1"));
  EnterNode();
  EXPECT_THAT(Ask(CheckCgroupVersion), StartsWith("warning"));
}

TEST_F(RootlessTest, SubordinateIdsAddUpByNameAndByUid) {
  EXPECT_THAT(Ask(CheckSubordinateIds), StartsWith("failed: you have 0 "));
  scratch_.Write("etc/subuid",
                 "alice2:1:65536\nalice:100000:1000\r\n4000:200000:719");
  scratch_.Write("etc/subgid", "# alice:1:65536\nalice:100000:1718\n");
  EXPECT_THAT(
      Ask(CheckSubordinateIds),
      StartsWith("failed: you have 1719 subordinate uids and 1718 gids"));
  scratch_.Write("etc/subgid", "alice:100000:1719\n");
  scratch_.Write("etc/nsswitch.conf", "#subid: sss\nsubid:\tfiles\n");
  EXPECT_THAT(Ask(CheckSubordinateIds), StartsWith("ok"));
  scratch_.Write("etc/nsswitch.conf", "passwd: files\nsubid: sss\n");
  EXPECT_THAT(Ask(CheckSubordinateIds),
              StartsWith("skipped: they come from sss"));
}

TEST_F(RootlessTest, ANodeMustMapTheIdsOfOurPods) {
  EnterNode();
  scratch_.Write("proc/self/uid_map", "0 4000 1\n1 100000 1719\n65534 7 2\n");
  scratch_.Write("proc/self/gid_map", "0 4000 1\n1 100000 1718\n65534 7 2\n");
  EXPECT_THAT(Ask(CheckSubordinateIds),
              StartsWith("failed: this node has no gid 1719"));
  scratch_.Write("proc/self/gid_map", "0 4000 1\n1 100000 2000\n");
  EXPECT_THAT(Ask(CheckSubordinateIds), StartsWith("ok"));
  scratch_.Write("proc/self/uid_map", "0 4000 1\n");
  EXPECT_THAT(Ask(CheckSubordinateIds),
              StartsWith("failed: this node has no uid 1717"));
}

TEST_F(RootlessTest, EachEnginesStorageMustLeaveASharedHome) {
  SetMounts(absl::StrCat("map ", scratch_.path(),
                         "/my\\040home autofs rw 0 0\n", "s:/a ",
                         scratch_.path(), "/my\\040home nfs4 rw 0 0\n",
                         "mgs:/b /scratch lustre rw 0 0\n"));
  UseEngine("/opt/bin/podman");
  EXPECT_THAT(Ask(CheckStorage),
              MatchesRegex("failed: .*/.local/share/containers/storage is on "
                           "nfs4.*graphroot.*"));
  scratch_.Write("etc/containers/storage.conf",
                 "[storage]\ngraphroot = \"/var/lib/containers\"\n"
                 "# rootless_storage_path = "
                 "\"/a\"\nrootless_storage_path='/scratch/$USER'\r\n");
  EXPECT_THAT(Ask(CheckStorage),
              StartsWith("failed: /scratch/alice is on lustre"));
  scratch_.Write("my home/.config/containers/storage.conf",
                 "[storage]\n  graphroot = \"/scratch-local/$UID\" # mine\n");
  EXPECT_THAT(Ask(CheckStorage),
              StartsWith("ok: /scratch-local/4000 is on xfs"));

  UseEngine("docker");
  EXPECT_THAT(Ask(CheckStorage),
              MatchesRegex("failed: .*/docker is on nfs4.*data-root.*"));
  scratch_.Write("my home/.config/docker/daemon.json",
                 R"({"data-root": "/local"})");
  EXPECT_THAT(Ask(CheckStorage), StartsWith("ok: /local is on xfs"));

  UseEngine("nerdctl");
  EXPECT_THAT(Ask(CheckStorage), MatchesRegex("failed: .*XDG_DATA_HOME.*"));
  scratch_.Symlink("my home/.local/share", "/usr");
  EXPECT_THAT(Ask(CheckStorage), StartsWith("ok"));
}

TEST_F(RootlessTest, ANodeLooksAtItsOwnVolume) {
  EnterNode();
  SetMounts("/dev/sdb /var ext4 rw 0 0\n");
  EXPECT_THAT(Ask(CheckStorage), StartsWith("ok: /var/lib is on ext4"));
  SetMounts("gpfs0 /var gpfs rw 0 0\n");
  EXPECT_THAT(Ask(CheckStorage), StartsWith("failed: /var/lib is on gpfs"));
}

TEST_F(RootlessTest, RealRootNeedsNoneOfIt) {
  patient_.is_real_root = true;
  for (auto* check : {CheckCgroupVersion, CheckSubordinateIds, CheckStorage})
    EXPECT_THAT(Ask(check), StartsWith("skipped"));
}

}  // namespace
}  // namespace drawbridge
