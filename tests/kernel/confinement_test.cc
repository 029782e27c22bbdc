// What each helper's process is left with, read back while it runs.

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "base/files.h"
#include "base/testing/matchers.h"
#include "base/testing/scratch_directory.h"
#include "base/unique_fd.h"
#include "base/unix_socket.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "proto/helper.pb.h"
#include "tests/kernel/helper_fixture.h"
#include "tests/kernel/host_fixture.h"
#include "tests/kernel/process.h"

namespace drawbridge {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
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

TEST_F(HostHelperTest, APolicyInANewFolderNeedsARestartWhichSystemdIsAskedFor) {
  if (absl::StrContains(Log(), "Landlock is not available"))
    GTEST_SKIP() << "this kernel has no Landlock";
  auto move_and_reload = [&](const ScratchDirectory& folder) {
    Shell(absl::StrCat("ln -sf ", folder.Write("policy.yaml", "rules: []"), " ",
                       scratch_.Path("policy.yaml")));
    helper_->Signal(SIGHUP);
  };
  const ScratchDirectory second;
  move_and_reload(second);
  EXPECT_TRUE(Eventually(
      [&] { return absl::StrContains(Log(), "keeping the old policy"); }));
  EXPECT_OK(In(alice_).Leases());

  Start(WithStore());
  ASSERT_OK(Root().Leases());
  const ScratchDirectory third;
  move_and_reload(third);
  EXPECT_TRUE(Eventually([&] { return !helper_->is_running(); }));
  EXPECT_THAT(Log(), HasSubstr("systemd must start another"));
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

TEST_F(HostHelperTest, UnderSystemdOnlyAPolicyThatLandlockHidesEndsIt) {
  const std::string policy = scratch_.Path("policy.yaml");
  Start(WithStore());
  ASSERT_OK(Root().Leases());
  if (absl::StrContains(Log(), "Landlock is not available"))
    GTEST_SKIP() << "this kernel has no Landlock";
  Shell("chmod 0 " + policy);
  helper_->Signal(SIGHUP);
  EXPECT_TRUE(Eventually(
      [&] { return absl::StrContains(Log(), "keeping the old policy"); }));
  EXPECT_OK(In(alice_).Reserve("lab0"));

  const ScratchDirectory elsewhere;
  Shell(absl::StrCat("ln -sf ", elsewhere.Write("policy.yaml", kPolicy), " ",
                     policy));
  helper_->Signal(SIGHUP);
  EXPECT_TRUE(Eventually([&] { return !helper_->is_running(); }));
  EXPECT_THAT(Log(), HasSubstr("systemd must start another"));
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

// See probe.cc.
class Prober {
 public:
  Prober() { Clear(); }

  // Goes before a program's command.
  std::vector<std::string> Prefix() const {
    return {"env", "LD_PRELOAD=" + library_, "PROBE=" + file_};
  }

  std::string AllowedTo(int pid) const {
    Clear();
    kill(pid, SIGUSR2);
    std::string report;
    EXPECT_TRUE(Eventually([&] {
      report = ReadValue(file_).c_str();  // NOLINT(*-redundant-string-cstr): up
                                          // to the first zero byte.
      return report.ends_with("done");
    }));
    return std::string(
        absl::StripSuffix(absl::StripSuffix(report, "done"), " "));
  }

 private:
  void Clear() const {
    Shell("dd status=none if=/dev/zero bs=4096 count=1 conv=notrunc of=" +
          file_);
  }

  const ScratchDirectory folder_;
  const std::string file_ = folder_.Path("probe");
  const std::string library_ =
      std::filesystem::absolute("out/tests/kernel/libprobe.so");
};

TEST(Probe, FindsEverythingAllowedToAnUnconfinedProcess) {
  const Prober prober;
  std::vector<std::string> command = prober.Prefix();
  command.insert(command.end(), {"sleep", "infinity"});
  const Process process(command, "/dev/null");
  // By the time that it sleeps, it has its handler.
  ASSERT_TRUE(Eventually([&] {
    return absl::StrContains(
        ReadValue(absl::StrCat("/proc/", process.pid(), "/stat")), "(sleep) S");
  }));
  EXPECT_EQ(
      prober.AllowedTo(process.pid()),
      "unix connect datagram-pair netlink tcp udp bpf-query bpf-load bpf-map "
      "socket-filter terminal read-proc read-etc "
      "chmod fork execve signal setns-net setns-any mount unshare ptrace");
}

TEST_F(HostHelperTest, EachOfItsProcessesCanDoOnlyItsOwnWork) {
  const Prober prober;
  Start(prober.Prefix());
  const UniqueFd connection = ConnectAs(alice_.uid(), alice_.pid(), socket_);
  ASSERT_OK(In(alice_).Lend("lab0"));
  const std::string files =
      absl::StrContains(Log(), "Landlock is not available")
          ? "read-proc read-etc"
          : "read-proc";
  EXPECT_EQ(prober.AllowedTo(helper_->pid()),
            "netlink bpf-query " + files + " signal setns-net");
  EXPECT_EQ(prober.AllowedTo(PidOf("drawbridge-inventory")),
            "netlink socket-filter " + files + " signal");
  ASSERT_EQ(FrontPids().size(), 2U);
  EXPECT_EQ(prober.AllowedTo(FrontPids()[1]), "socket-filter");
  EXPECT_OK(In(alice_).GiveBack("lab0"));
}

std::string IdentityOf(int pid) {
  return Shell(absl::StrCat(
      "cat /proc/", pid,
      "/task/*/status 2>/dev/null | grep -E "
      "'^(Uid|Gid|Groups|Cap(Prm|Eff)|NoNewPrivs):' | sort -u | xargs"));
}

std::string WithNothing(const std::string& id) {
  return absl::StrReplaceAll(
      "CapEff: 0000000000000000 CapPrm: 0000000000000000 Gid: @ @ @ @ Groups: "
      "NoNewPrivs: 1 Uid: @ @ @ @\n",
      {{"@", id}});
}

TEST_F(HostHelperTest, ItsChildrenAreNotRootAndAFrontHasNoFile) {
  const UniqueFd connection = ConnectAs(alice_.uid(), alice_.pid(), socket_);
  ASSERT_OK(In(alice_).Leases());
  EXPECT_EQ(IdentityOf(PidOf("drawbridge-settings")), WithNothing("65521"));
  EXPECT_EQ(IdentityOf(PidOf("drawbridge-inventory")), WithNothing("65521"));
  EXPECT_EQ(IdentityOf(PidOf("drawbridge-front")), WithNothing("65522"));
  const int front = FrontPids().at(1);
  EXPECT_EQ(IdentityOf(front), WithNothing("65522"));
  for (absl::string_view open :
       absl::StrSplit(OpenFilesOf(front), '\n', absl::SkipEmpty()))
    EXPECT_TRUE(absl::StartsWith(open, "socket:") ||
                absl::StartsWith(open, "anon_inode:"))
        << open;
}

TEST_F(HostHelperTest, WithOnlyItsOwnTwoCapabilitiesItsChildrenStillHaveNone) {
  Start({"setpriv", "--bounding-set=-all,+net_admin,+sys_admin",
         "--clear-groups"});
  EXPECT_OK(In(alice_).Lend("lab0"));
  EXPECT_OK(In(alice_).GiveBack("lab0"));
  EXPECT_THAT(Log(), HasSubstr("cannot become uid 65522"));
  EXPECT_EQ(IdentityOf(FrontPids().at(0)), WithNothing("0"));
}

// What the loader has mapped, and so also any module of the account directory.
std::string LibrariesOf(int pid) {
  return Shell(absl::StrCat("grep -o 'lib[^/]*\\.so' /proc/", pid,
                            "/maps | sort -u | xargs"));
}

TEST_F(HostHelperTest, TheRootProcessHasNeitherGrpcNorYamlNorAnAccountLookUp) {
  ASSERT_OK(In(alice_).Leases());
  EXPECT_THAT(LibrariesOf(helper_->pid()),
              AllOf(HasSubstr("libnl"), Not(HasSubstr("grpc")),
                    Not(HasSubstr("yaml")), Not(HasSubstr("nss"))));
  EXPECT_THAT(LibrariesOf(PidOf("drawbridge-settings")), HasSubstr("yaml"));
  EXPECT_THAT(LibrariesOf(PidOf("drawbridge-front")), HasSubstr("grpc"));
  // glog asks for its user's name unless the environment has it.
  auto files_opened_by = [](const std::string& program) {
    return Shell(
        absl::StrCat("env -u USER ASAN_OPTIONS=detect_leaks=0 strace -f -e "
                     "trace=openat out/bin/",
                     program, " --version"));
  };
  EXPECT_THAT(files_opened_by("drawbridge-settings"), HasSubstr("nsswitch"));
  EXPECT_THAT(files_opened_by("drawbridge-host-helper"),
              Not(HasSubstr("nsswitch")));
  EXPECT_THAT(
      Shell("nm --dynamic --undefined-only out/bin/drawbridge-host-helper"),
      Not(ContainsRegex("getpw|getgr[ngo]")));
}

TEST_F(HostHelperTest, ItEndsWhenAChildDoesAndItsChildrenEndWithIt) {
  for (const char* program :
       {"drawbridge-settings", "drawbridge-inventory", "drawbridge-front"}) {
    Start();
    ASSERT_OK(Root().Leases());
    const std::vector<int> tree = ProcessTree(helper_->pid());
    kill(PidOf(program), SIGKILL);
    EXPECT_TRUE(Eventually([&] {
      return (ConnectToUnixSocket(socket_).IgnoreError(),
              !helper_->is_running());
    })) << program;
    EXPECT_THAT(Log(), HasSubstr(absl::StrCat(
                           program, " has ended, so this helper does too")));
    for (const int pid : tree)
      EXPECT_TRUE(Eventually([&] { return ThreadsOf(pid) == 0; })) << program;
  }
}

TEST_F(HelperFixture, HasNoYamlAndOnlyTheCallsThatItsConfigurationNeeds) {
  const Prober prober;
  const std::string prelude = absl::StrCat("export '", prober.Prefix()[1],
                                           "' '", prober.Prefix()[2], "'");
  Start("", prelude);
  EXPECT_THAT(LibrariesOf(helper_->pid()),
              AllOf(HasSubstr("grpc"), Not(HasSubstr("yaml"))));
  EXPECT_EQ(prober.AllowedTo(helper_->pid()),
            "unix connect datagram-pair netlink udp bpf-query socket-filter "
            "terminal read-proc read-etc chmod fork execve signal setns-net");
  Start("{net: {enabled: false}, gpu: {enabled: false}}", prelude);
  EXPECT_EQ(
      prober.AllowedTo(helper_->pid()),
      "unix connect socket-filter terminal read-proc read-etc chmod signal");
}

TEST_F(HelperFixture, WithoutTheNetworkDriverItHoldsNoCapability) {
  more_flags_ = {"--node-copies-dir", scratch_.Path("copies")};
  Start("net: {enabled: false}");
  ExpectEveryThreadConfined(helper_->pid(), "0000000000000000");
  Start("{net: {enabled: false}, copyDeviceNodes: true}");
  ExpectEveryThreadConfined(helper_->pid(), "0000000008000000");
  // It also starts with none, and serves the other families.
  Start("{net: {enabled: false}, dev: {allowedNodes: [/dev/full]}}",
        R"(exec setpriv --bounding-set=-all --inh-caps=-all "$0" "$@")");
  v1::GrantRequest request = RequestFor("c", "dev/full");
  request.mutable_key()->set_family(v1::FAMILY_DEV);
  v1::DevGrant* wanted = request.mutable_devices(0)->mutable_dev();
  wanted->set_capacity(1);
  wanted->add_nodes()->set_path("/dev/full");
  wanted->mutable_nodes(0)->set_permissions("rw");
  EXPECT_OK(Grant(request));
}

TEST_F(HelperFixture, ItKeepsItsCapabilitiesWhileAPodStillHasALink) {
  Shell("ip link add good0 type veth peer name veth-far");
  Start("");
  ASSERT_OK(Grant(RequestFor("c", "link/good0")));
  Start("net: {enabled: false, claimLimits: {denyDhcp: true}}");
  ExpectEveryThreadConfined(helper_->pid(), "0000000000203000");
  EXPECT_THAT(Grant(RequestFor("other", "link/veth-far")),
              FailsWith(absl::StatusCode::kNotFound, "not on offer"));
  ASSERT_OK(Revoke("c"));
  Start("net: {enabled: false}");
  ExpectEveryThreadConfined(helper_->pid(), "0000000000000000");
  Shell("ip link delete good0");
}

}  // namespace

}  // namespace drawbridge
