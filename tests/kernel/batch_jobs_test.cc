// Leases that belong to batch jobs, have a longest time, and leave a history.

#include <unistd.h>

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "base/command_line.h"
#include "base/files.h"
#include "base/testing/matchers.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "privileged-helper/node/network/device_source.h"
#include "proto/host_helper.pb.h"
#include "rules/job_records.h"
#include "tests/kernel/host_fixture.h"
#include "tests/kernel/process.h"

namespace drawbridge {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;

// This test is the helper of Alice's nodes, and moves itself between her jobs'
// cgroups.
class BatchJobsTest : public HostHelperTest {
 protected:
  void SetUp() override {
    HostHelperTest::SetUp();
    if (std::filesystem::exists(top_ + "/unified")) top_ += "/unified";
    if (!std::filesystem::exists(top_ + "/cgroup.controllers"))
      GTEST_SKIP() << "this machine mounts no cgroup v2";
    Reload(R"(rules:
- {users: [61001, 61002], devices: [{name: 'lab[01]'}], trusted: true, requireJob: true}
- {users: [61001], devices: [{name: other0}], trusted: true, children: {types: [macvlan]}, requireJob: true}
- {users: [61001], devices: [{name: lab2}], trusted: true})",
           "rules: 3");
  }

  void TearDown() override {
    if (!made_.empty()) {
      EXPECT_OK(WriteValue(top_ + home_ + "/cgroup.procs", "0"));
    }
    HostHelperTest::TearDown();
    // A restarted helper is in one of them, and so are its children.
    for (const std::string& folder : made_)
      EXPECT_TRUE(Eventually([&] { return rmdir(folder.c_str()) == 0; }));
  }

  std::string CgroupOf(const std::string& job) const {
    return absl::StrCat(
        "/", std::filesystem::path(scratch_.path()).filename().string(), "-",
        job);
  }

  // The output, and then the exit status.
  std::string Job(const std::string& arguments) const {
    return Shell(absl::StrCat("out/bin/drawbridge job --host-socket ", socket_,
                              " --state-dir ", scratch_.Path("state"), " ",
                              arguments, " 2>&1 && echo ok || echo status $?"));
  }

  void StartJob(const std::string& job, uid_t uid = 61001) const {
    ASSERT_EQ(Job(absl::StrCat("start --no-manager --job ", job, " --user ",
                               uid, " --cgroup ", CgroupOf(job))),
              "ok\n");
  }

  void Enter(const std::string& job) {
    std::filesystem::create_directory(made_.emplace_back(top_ + CgroupOf(job)));
    ASSERT_OK(WriteValue(made_.back() + "/cgroup.procs", "0"));
  }

  std::string Query(const std::string& arguments,
                    const std::string& filter) const {
    return Cli(absl::StrCat("-o json ", arguments, " | jq -j '", filter, "'"));
  }

  static v1::LendRequest Request(const std::string& node,
                                 const std::string& link) {
    v1::LeaseKey key = MakeLeaseKey(node, "host-link/" + link);
    if (link == "other0") key.mutable_child()->set_type("macvlan");
    return MakeLendRequest(key, "in-" + link);
  }

  std::string top_ = Environment("DRAWBRIDGE_CGROUPS");
  const std::string home_ = CgroupOfProcess("self");
  std::vector<std::string> made_;
  Tenant pod_{61001};
};

TEST_F(BatchJobsTest, ARuleThatRequiresAJobHoldsOnlyWhileItsUserHasOne) {
  const auto is_refused = FailsWith(
      kDenied, "the host's policy lends that device only within a batch job");
  StartJob("7", bob_.uid());
  EXPECT_THAT(In(alice_).Lend("lab0"), is_refused);
  EXPECT_THAT(In(alice_).Lend(Request("node", "other0")), is_refused);
  EXPECT_THAT(In(alice_).Offered(), ElementsAre("lab2"));
  StartJob("8");
  EXPECT_THAT(In(alice_).Offered(), ElementsAre("lab0", "lab1", "lab2"));
  EXPECT_OK(In(alice_).Reserve("lab0"));
  EXPECT_EQ(Job("end --job 8"), "ok\n");
  EXPECT_THAT(Root().Leases()->leases(), IsEmpty());
  EXPECT_THAT(In(alice_).Reserve("lab0"), is_refused);
  EXPECT_THAT(In(alice_).Offered(), ElementsAre("lab2"));
}

TEST_F(BatchJobsTest, EndingAJobEndsItsLeasesAndNoOthersAlsoAfterARestart) {
  const std::string before = HostState();
  const Tenant second_node(61001);
  const Tenant second_pod(61001);
  Start(WithStore());
  // The first id begins the second, and so does its cgroup.
  StartJob("4");
  StartJob("42");
  ASSERT_OK(In(alice_).Lend("lab2"));
  Enter("42");
  ASSERT_OK(In(second_node).Reserve("lab1", "second"));
  ASSERT_OK(In(second_pod).Lend(Request("second", "lab1")));
  ASSERT_OK(In(second_pod).Lend(Request("second", "other0")));
  Enter("4");
  ASSERT_OK(In(alice_).Reserve("lab0"));
  ASSERT_OK(In(pod_).Lend("lab0"));
  Start(WithStore());
  const std::string jobs = R"(.leases[] | "\(.name)=\(.job) ")";
  EXPECT_EQ(Query("", jobs), "lab0=4 lab1=42 lab2= other0=42 ");

  EXPECT_EQ(Job("end --job 42"), "ok\n");
  EXPECT_THAT(Shell("ip -brief link show up"), HasSubstr("\nlab1"));
  EXPECT_THAT(second_pod.Run("ip -brief link"), Not(HasSubstr("in-")));
  EXPECT_EQ(Query("", jobs), "lab0=4 lab2= ");
  for (int i = 0; i < 2; ++i) EXPECT_EQ(Job("end --job 4"), "ok\n");
  EXPECT_EQ(Query("", jobs), "lab2= ");
  ASSERT_OK(In(alice_).GiveBack("lab2"));
  ExpectHostState(before);
  EXPECT_THAT(
      Log(),
      ContainsRegex(
          "lab1 .uid 61001, lease [0-9a-f]+, job 42. has ended with its job"));
}

TEST_F(BatchJobsTest,
       ALeaseTakenInAJobEndsWithItUnderAnyRuleAndInAnyNamespace) {
  const std::string before = HostState();
  StartJob("1");
  Enter("1");
  // The helper holds no namespace for a node that has not made itself known.
  ASSERT_OK(In(alice_).Lend("lab2"));
  EXPECT_EQ(Job("end --job 1"), "ok\n");
  EXPECT_TRUE(HasNoLease());
  ExpectHostState(before);
}

TEST_F(BatchJobsTest, ANodeOutsideItsUsersJobsKeepsItsLeasesUntilTheLastEnds) {
  StartJob("1");
  StartJob("2");
  ASSERT_OK(In(alice_).Reserve("lab0"));
  ASSERT_OK(In(pod_).Lend("lab0"));
  ASSERT_OK(In(pod_).Lend(Request("node", "other0")));
  EXPECT_EQ(Query("", ".leases[].job"), "11");
  EXPECT_EQ(Job("end --job 1"), "ok\n");
  EXPECT_EQ(Query("", ".leases[] | .job, .state"), "2lent2lent");
  EXPECT_EQ(Job("end --job 2"), "ok\n");
  EXPECT_THAT(Root().Leases()->leases(), IsEmpty());
}

TEST_F(BatchJobsTest, AJobThatIsEndingBorrowsNothingByAnyRuleOrOtherJob) {
  StartJob("1");
  StartJob("2");
  Enter("1");
  Shell(absl::StrCat("cd ", scratch_.Path("run/jobs"),
                     "; jq .isEnding=true 1.json >new; mv new 1.json"));
  for (const char* link : {"lab0", "lab2"})
    EXPECT_THAT(In(alice_).Lend(link),
                FailsWith(kDenied, "your batch job has ended"));
  Enter("2");
  EXPECT_OK(In(alice_).Reserve("lab0"));
}

TEST_F(BatchJobsTest, TheEndFailsUntilTheLinkIsHomeAndRestored) {
  const std::string before = HostState();
  StartJob("1");
  ASSERT_OK(In(alice_).Reserve("lab0"));
  ASSERT_OK(In(pod_).Lend("lab0"));
  Shell("ip link add lab0 type bridge");
  EXPECT_THAT(Job("end --job 1 --timeout 2"),
              ContainsRegex("not all that job 1 has borrowed is home: lab0 "
                            ".lease [0-9a-f]+. is restoring: .*status 1"));
  EXPECT_THAT(
      In(alice_).Revoke(Root().Leases()->leases(0).id()),
      FailsWith(
          kDenied,
          "only root may end the lease of a device that is not restored"));
  Shell("ip link delete lab0");
  EXPECT_EQ(Job("end --job 1"), "ok\n");
  ExpectHostState(before);
}

TEST_F(BatchJobsTest, WithTheHelperDownOnlyAJobThatHasBorrowedFailsToEnd) {
  StartJob("1");
  StartJob("2", bob_.uid());
  ASSERT_OK(In(alice_).Lend("lab0"));
  helper_.reset();
  EXPECT_EQ(Job("end --job 2"), "ok\n");
  EXPECT_THAT(Job("end --job 1 --timeout 0"),
              ContainsRegex("no host helper is running.*status 1"));
  Start();
  EXPECT_EQ(Job("end --job 1"), "ok\n");
  EXPECT_TRUE(HasNoLease());
}

TEST_F(BatchJobsTest, ARecordThatCannotBeReadEndsNoLease) {
  StartJob("1");
  ASSERT_OK(In(alice_).Reserve("lab0"));
  scratch_.Write("run/jobs/2.json", "{");
  Start();
  EXPECT_THAT(Root().Leases()->leases(), SizeIs(1));
  EXPECT_THAT(Log(), HasSubstr("2.json is not a job's record"));
}

TEST_F(BatchJobsTest, BadArgumentsAreRefusedAndLeaveNothing) {
  for (const char* id : {"../a", ".", "'a b'", "ƒ1", "$(printf %065d 1)"})
    EXPECT_THAT(Job(absl::StrCat("start --user 0 --job ", id)),
                HasSubstr("is not a job's id"));
  for (const char* cgroup : {"a", "/", "/sys/fs/cgroup", "/a/../b", "/a//b"})
    EXPECT_THAT(Job(absl::StrCat("start --user 0 --job 1 --cgroup ", cgroup)),
                HasSubstr("is not the absolute path of a cgroup"));
  EXPECT_THAT(Job("start --job 1 --user no-such-user"),
              HasSubstr("does not know the user \"no-such-user\""));
  EXPECT_THAT(ListDirectory(scratch_.Path("run/jobs")), IsEmpty());
  for (int i = 0; i < 2; ++i) StartJob("1");
  EXPECT_THAT(Job("start --job 1 --user 61002"),
              HasSubstr("job 1 is on this host already, for uid 61001"));
  std::filesystem::copy("out/bin/drawbridge", scratch_.path());
  EXPECT_THAT(
      Shell(absl::StrCat("cd ", scratch_.path(),
                         "; chmod a+rx . drawbridge; setpriv --reuid 61001 "
                         "./drawbridge job end --job 1 2>&1 || true")),
      HasSubstr("only root may start or end a job"));
}

TEST_F(BatchJobsTest, LeasesAreListedAndRevokedByUserAndByJob) {
  StartJob("1");
  StartJob("2", bob_.uid());
  ASSERT_OK(In(alice_).Lend("lab0"));
  ASSERT_OK(In(bob_).Lend("lab1"));
  ASSERT_OK(In(alice_).Lend("lab2", "net2"));
  EXPECT_EQ(Query("--user 61001", ".leases[].name"), "lab0lab2");
  EXPECT_EQ(Query("--user 61001 --job 2", ".leases[].name"), "");
  EXPECT_THAT(
      Cli("-o prometheus"),
      AllOf(HasSubstr("drawbridge_host_helper_up 1"),
            HasSubstr("drawbridge_host_leases{state=\"lent\"} 3"),
            HasSubstr("drawbridge_host_leases{state=\"lost\"} 0"),
            ContainsRegex("since_seconds.batch_job=\"2\",.*name=\"lab1\",state="
                          "\"lent\",user=\"61002\". [0-9]{10}\n")));
  EXPECT_THAT(Cli("revoke --user 61001 --job '' 2>&1 || true"),
              HasSubstr("a value is empty"));
  EXPECT_THAT(Cli("revoke 2>&1 || true"), HasSubstr("with --user or --job"));
  Cli("revoke --job 1");
  EXPECT_EQ(Query("", ".leases[].name"), "lab1lab2");
  Cli("revoke --user 61002");
  EXPECT_EQ(Query("", ".leases[].name"), "lab2");
  helper_.reset();
  EXPECT_THAT(Cli("-o prometheus"),
              AllOf(HasSubstr("drawbridge_host_helper_up 0"),
                    Not(HasSubstr("state="))));
}

TEST_F(BatchJobsTest, AUserRevokesTheirOwnLeasesAndNobodyElses) {
  StartJob("1");
  StartJob("2", bob_.uid());
  ASSERT_OK(In(alice_).Reserve("lab0"));
  ASSERT_OK(In(pod_).Lend("lab0"));
  ASSERT_OK(In(pod_).Lend(Request("node", "other0")));
  const v1::LeaseList list = Root().Leases().value();
  ASSERT_THAT(list.leases(), SizeIs(2));
  for (const v1::Lease& lease : list.leases()) {
    EXPECT_THAT(In(bob_).Revoke(lease.id()),
                FailsWith(absl::StatusCode::kNotFound, "there is no lease"));
    // From a login, in the host's namespace.
    EXPECT_OK(Client(61001, 0, socket_).Revoke(lease.id()));
  }
  EXPECT_THAT(pod_.Run("ip -brief link"), Not(HasSubstr("in-")));
  EXPECT_TRUE(HasNoLease());
}

TEST_F(BatchJobsTest, TheLogAndTheHistoryTellWhoHadAMac) {
  Shell("ip link set lab0 address 02:00:00:00:00:aa");
  StartJob("1");
  StartJob("2", bob_.uid());
  ASSERT_OK(In(alice_).Lend("lab0"));
  alice_.Run("ip link set net1 address 02:00:00:00:00:bb");
  ASSERT_OK(In(alice_).GiveBack("lab0", /*end_lease=*/false));
  ASSERT_OK(In(alice_).Lend(Request("node", "other0")));
  const std::string child_mac =
      alice_.Run("ip -json link show in-other0 | jq -j .[0].address");
  ASSERT_EQ(Job("end --job 1"), "ok\n");
  Start();
  ASSERT_OK(In(bob_).Lend("lab0"));

  const std::string who =
      R"(.ended[], .leases[] | "\(.uid) \(.job) \(.name) \(.start != null) \(.end != null);")";
  EXPECT_EQ(Query("--mac 02:00:00:00:00:aa", who),
            "61001 1 lab0 true true;61002 2 lab0 true false;");
  EXPECT_EQ(Query("--mac 0200.0000.00BB", who), "61001 1 lab0 true true;");
  EXPECT_EQ(Query("--mac " + child_mac, who), "61001 1 other0 true true;");
  EXPECT_THAT(
      Cli("--mac 02-00-00-00-00-bb --at " +
          Query("--mac 02:00:00:00:00:bb", ".ended[0].start")),
      ContainsRegex(" 61001 +1 +lab0 +02:00:00:00:00:aa,02:00:00:00:00:bb "));
  EXPECT_EQ(Cli("--at 2020-01-01"), "No leases.\n");
  EXPECT_EQ(In(bob_).Leases()->history_folder(), "");
  EXPECT_THAT(Log(), ContainsRegex("lent lab0 .uid 61001, lease [0-9a-f]+, job "
                                   "1. to node node, MAC 02:00:00:00:00:aa\n"));
  EXPECT_THAT(Log(),
              ContainsRegex(
                  "returned lab0 .uid 61001, lease [0-9a-f]+, job 1., lent at "
                  "20[-0-9T:]+Z, MAC 02:00:00:00:00:aa 02:00:00:00:00:bb\n"));
}

TEST_F(BatchJobsTest, TheHistoryOutlastsARebootAndAFullDiskAndIsBounded) {
  scratch_.Write("state/history/61001.jsonl",
                 std::string(8 << 20, '\n') + R"({"id": "cut sh)");
  for (int i = 0; i < 2; ++i) {
    ASSERT_OK(In(alice_).Lend("lab2", absl::StrCat("net", i)));
    if (i == 1) break;
    ASSERT_OK(In(alice_).GiveBack("lab2"));
  }
  helper_.reset();
  Shell(
      absl::StrCat("sed -i s/$(cat /proc/sys/kernel/random/boot_id)/earlier/ ",
                   scratch_.Path("state/leases/*.json")));
  Start();
  EXPECT_EQ(Query("", "[.leases, .ended | length] | tojson"), "[0,2]");
  EXPECT_LT(
      std::filesystem::file_size(scratch_.Path("state/history/61001.jsonl")),
      10000);
}

TEST_F(BatchJobsTest, ALeaseEndsWhenItsTimeIsUpWithNoCallToPromptIt) {
  Reload(R"(maxLeaseSeconds: 2
rules:
- {users: [61001], devices: [{name: 'lab*'}], trusted: true}
- {users: [61001], devices: [{name: other0}], trusted: true, children: {types: [macvlan]}}
- {users: [61001], devices: [{name: lab1}], trusted: true, maxLeaseSeconds: 3600}
- {users: [61001], devices: [{name: none}]})",
         "rules: 4");
  for (const char* link : {"lab0", "lab1"}) ASSERT_OK(In(alice_).Reserve(link));
  for (const char* link : {"lab0", "lab1", "other0"})
    ASSERT_OK(In(pod_).Lend(Request("node", link)));
  EXPECT_TRUE(Eventually([&] {
    return pod_.Run("ip -brief link | grep -o ^in-[a-z0-9]*") == "in-lab1\n";
  }));
  EXPECT_TRUE(
      Eventually([&] { return Query("", ".leases[].name") == "lab1"; }));
  const v1::Lease left = Root().Leases()->leases(0);
  EXPECT_EQ(left.expires() - left.started(), 3601);
  EXPECT_THAT(Log(), HasSubstr("has run out of time"));
}

TEST_F(BatchJobsTest, DropInsAddRulesAndABadOneKeepsTheOldPolicy) {
  const std::string rule =
      "rules: [{users: [61002], devices: [{name: lab2}], trusted: true}, "
      "{users: [61002], devices: [{name: lab0}]}]";
  for (const char* name : {"10-bob.yaml.dpkg-old", ".10-bob.yaml"})
    scratch_.Write(absl::StrCat("policy.d/", name), rule);
  Reload("", "rules: 0");
  scratch_.Write("policy.d/10-bob.yaml", rule);
  Reload("", "rules: 2");
  EXPECT_THAT(In(bob_).Offered(), ElementsAre("lab2"));
  EXPECT_THAT(
      In(bob_).Reserve("lab0"),
      FailsWith(
          kDenied,
          "rules[1] of 10-bob.yaml lends lab0 only with `trusted: true`"));
  EXPECT_THAT(Shell("out/bin/drawbridge-host-helper --check-config " +
                    scratch_.Path("policy.yaml")),
              HasSubstr("valid, 2 rules in 2 files"));
  scratch_.Write("policy.d/20-bad.yml", "\nrule: []");
  Reload("", "20-bad.yml:2: rule");
  Shell("chmod o+w " + scratch_.Path("policy.d"));
  Reload("", "policy.d: must belong to root");
  EXPECT_THAT(In(bob_).Offered(), ElementsAre("lab2"));
}

}  // namespace

}  // namespace drawbridge
