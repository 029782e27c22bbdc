// What each helper's process is left with, read back while it runs.

#include <fcntl.h>
#include <linux/netlink.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <future>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/files.h"
#include "base/testing/matchers.h"
#include "base/testing/scratch_directory.h"
#include "base/unique_fd.h"
#include "glog/logging.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "privileged-helper/process/system_calls.h"
#include "tests/kernel/helper_fixture.h"
#include "tests/kernel/host_fixture.h"
#include "tests/kernel/process.h"

namespace drawbridge {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

void ExpectEveryThreadConfined(int pid, const std::string& capabilities) {
  EXPECT_EQ(Shell(absl::StrCat(
                "cat /proc/", pid,
                "/task/*/status 2>/dev/null | grep -E "
                "'^(Cap(Prm|Eff|Bnd)|NoNewPrivs|Seccomp):' | sort -u | xargs")),
            absl::StrReplaceAll(
                "CapBnd: @ CapEff: @ CapPrm: @ NoNewPrivs: 1 Seccomp: 2\n",
                {{"@", capabilities}}));
  // One more than any that this test runs under.
  const std::string count = "awk '/^Seccomp_filters/ {print $2 + ";
  EXPECT_EQ(Shell(absl::StrCat(count, "0}' /proc/", pid, "/status")),
            Shell(count + "1}' /proc/self/status"));
}

// Landlock shows in no file, so a folder of the journal is made to lead
// elsewhere.
void DivertFolder(const std::string& folder,
                  const ScratchDirectory& elsewhere) {
  std::filesystem::rename(folder, folder + ".real");
  std::filesystem::create_directory_symlink(elsewhere.path(), folder);
}

void RestoreFolder(const std::string& folder) {
  std::filesystem::remove(folder);
  std::filesystem::rename(folder + ".real", folder);
}

TEST_F(HostHelperTest, EveryThreadHasTwoCapabilitiesAndAFilter) {
  EXPECT_OK(In(alice_).Leases());
  ExpectEveryThreadConfined(helper_->pid(), "0000000000201000");
}

TEST_F(HostHelperTest, WritesOnlyInItsOwnFolders) {
  if (absl::StrContains(Log(), "Landlock is not available"))
    GTEST_SKIP() << "this kernel has no Landlock";
  const ScratchDirectory elsewhere;
  DivertFolder(scratch_.Path("state/leases"), elsewhere);
  EXPECT_THAT(In(alice_).Reserve("lab0").message(),
              HasSubstr("Permission denied"));
  EXPECT_THAT(ListDirectory(elsewhere.path()), IsEmpty());
  RestoreFolder(scratch_.Path("state/leases"));
  EXPECT_OK(In(alice_).Reserve("lab0"));
}

TEST_F(HelperFixture, KeepsTheDhcpClientsCapabilitiesOnlyWhereClaimsMayUseIt) {
  Start("");
  ExpectEveryThreadConfined(helper_->pid(), "00000000002034c0");
  Start("net: {claimLimits: {denyDhcp: true}}");
  ExpectEveryThreadConfined(helper_->pid(), "0000000000203000");
}

TEST_F(HelperFixture, WritesOnlyInItsOwnFolders) {
  Shell("ip link add good0 type veth peer name veth-far");
  Start("");
  if (absl::StrContains(ReadValue(scratch_.Path("log")),
                        "Landlock is not available"))
    GTEST_SKIP() << "this kernel has no Landlock";
  const ScratchDirectory elsewhere;
  DivertFolder(scratch_.Path("state/grants"), elsewhere);
  EXPECT_THAT(Grant(RequestFor("c", "link/good0")).status().message(),
              HasSubstr("Permission denied"));
  RestoreFolder(scratch_.Path("state/grants"));
  EXPECT_OK(Grant(RequestFor("c", "link/good0")));
  Shell("ip link delete good0");
}

// Landlock's folders stay open, which is how they show.
std::string OpenFilesOf(int pid) {
  return Shell(absl::StrCat("readlink /proc/", pid, "/fd/* || true"));
}

TEST_F(HostHelperTest, MayBindDrivers) {
  EXPECT_THAT(OpenFilesOf(helper_->pid()), HasSubstr("/sys/bus/pci/drivers"));
}

TEST_F(HelperFixture, MayNotBindDrivers) {
  Start("");
  EXPECT_THAT(OpenFilesOf(helper_->pid()),
              AllOf(HasSubstr("/proc/sys/net"),
                    Not(HasSubstr("/sys/bus/pci/drivers"))));
}

// The calls that the filter refuses, of some that fail otherwise or do no harm.
std::string RefusedUnder(SystemCallNeeds needs) {
  return std::async(
             std::launch::async,
             [needs] {
               CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
               CHECK(AllowOnlyListedSystemCalls(needs).ok());
               std::string refused;
               auto note = [&](const char* name, bool has_failed) {
                 if (has_failed && errno == EPERM)
                   absl::StrAppend(&refused, name, " ");
               };
               note("unix", !UniqueFd(socket(AF_UNIX, SOCK_STREAM, 0)).valid());
               note("netlink",
                    !UniqueFd(socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE))
                         .valid());
               note("tcp",
                    !UniqueFd(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0))
                         .valid());
               note("udp",
                    !UniqueFd(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0))
                         .valid());
               note("execve", execl("/absent", "absent", nullptr) != 0);
               note("mount",
                    mount("none", "/absent", "tmpfs", 0, nullptr) != 0);
               note("unshare", unshare(0) != 0);
               note("setns-net", setns(-1, CLONE_NEWNET) != 0);
               note("setns-any", setns(-1, 0) != 0);
               note("ptrace", ptrace(PTRACE_CONT, 0, nullptr, nullptr) != 0);
               return refused;
             })
      .get();
}

TEST(SystemCalls, OnlyTheListedOnesWork) {
  EXPECT_EQ(RefusedUnder({}), "tcp udp execve mount unshare setns-any ptrace ");
  EXPECT_EQ(RefusedUnder({.runs_dhcp_client = true}),
            "tcp mount unshare setns-any ptrace ");
}

}  // namespace

}  // namespace drawbridge
