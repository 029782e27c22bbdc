// One user floods or stalls the host helper, which has little memory, and
// another is served.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <list>
#include <memory>
#include <numeric>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/command_line.h"
#include "base/files.h"
#include "base/grpc_support.h"
#include "base/testing/matchers.h"
#include "base/unique_fd.h"
#include "gmock/gmock.h"
#include "grpcpp/grpcpp.h"
#include "gtest/gtest.h"
#include "privileged-helper/node/network/device_source.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"
#include "tests/kernel/host_fixture.h"
#include "tests/kernel/process.h"

namespace drawbridge {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

class FloodTest : public HostHelperTest {
 protected:
  void SetUp() override {
    HostHelperTest::SetUp();
    StartWithCap("96M", "2G");
  }

  // A sanitizer's own memory is many times the program's.
  void StartWithCap(const std::string& size,
                    const std::string& sanitized_size) {
    Start(
        {"tests/kernel/with-cap", "memory",
         Environment("DRAWBRIDGE_SANITIZER").empty() ? size : sanitized_size});
  }

  void TearDown() override {
    EXPECT_TRUE(helper_->is_running());
    helper_.reset();
    Shell(
        "for one in memory pids; do tests/kernel/with-cap $one --remove; done");
    HostHelperTest::TearDown();
  }

  std::shared_ptr<grpc::Channel> AlicesChannel() const {
    return ChannelFromSocket(ConnectAs(alice_.uid(), alice_.pid(), socket_));
  }

  struct Watch {
    grpc::ClientContext context;
    std::unique_ptr<grpc::ClientReader<v1::NetDeviceList>> reader;
  };

  // As many connections as a user may have, each with as many calls.
  bool OpenEveryCall(uid_t user, std::list<Watch>* watches) const {
    for (int connection = 0; connection < 32; ++connection) {
      Stub stub(ChannelFromSocket(ConnectAs(user, 0, socket_)));
      for (int call = 0; call < 4; ++call) {
        Watch& watch = watches->emplace_back();
        watch.context.set_deadline(
            absl::ToChronoTime(absl::Now() + absl::Minutes(10)));
        watch.reader = stub.WatchDevices(&watch.context, {});
        if (v1::NetDeviceList first; !watch.reader->Read(&first)) return false;
      }
    }
    return true;
  }

  // Gives them lab1, which Bob keeps too.
  std::vector<uid_t> AdmitSixteenUsers() {
    std::vector<uid_t> users(16);
    std::iota(users.begin(), users.end(), 62000);
    Reload(absl::StrCat("rules: [{users: [61002, ", absl::StrJoin(users, ", "),
                        "], devices: [{name: lab1}], trusted: true}]"),
           "rules: 1");
    return users;
  }

  // Of the root process, its children and the fronts.
  size_t ThreadCount() const {
    size_t count = 0;
    for (const int pid : ProcessTree(helper_->pid())) count += ThreadsOf(pid);
    return count;
  }

  void ExpectBobServed() const {
    EXPECT_OK(In(bob_).Lend("lab1"));
    EXPECT_OK(In(bob_).GiveBack("lab1"));
  }
};

TEST_F(FloodTest, IdleConnections) {
  std::vector<UniqueFd> idle(32);
  for (UniqueFd& connection : idle)
    connection = ConnectAs(alice_.uid(), alice_.pid(), socket_);
  EXPECT_FALSE(In(alice_).Leases().ok());
  EXPECT_THAT(Log(), HasSubstr("too many connections"));
  ExpectBobServed();
  idle.clear();
  EXPECT_TRUE(Eventually([&] { return In(alice_).Leases().ok(); }));
}

TEST_F(FloodTest, EveryCallThatAUserMayMakeIsLeftOpen) {
  std::list<Watch> watches;
  ASSERT_TRUE(OpenEveryCall(alice_.uid(), &watches)) << watches.size();
  EXPECT_FALSE(In(alice_).Leases().ok());
  ExpectBobServed();
}

TEST_F(FloodTest, SixteenUsersAtTheirLimitsLeaveRoomForTheNext) {
  StartWithCap("384M", "12G");
  std::list<Watch> watches;
  const std::vector<uid_t> users = AdmitSixteenUsers();
  const size_t threads_of_root = ThreadsOf(helper_->pid());
  for (const uid_t user : users)
    ASSERT_TRUE(OpenEveryCall(user, &watches)) << watches.size();
  EXPECT_FALSE(Client(users[0], 0, socket_).Leases().ok());
  ExpectBobServed();
  EXPECT_OK(Root().Leases().status());
  EXPECT_TRUE(
      Eventually([&] { return ThreadsOf(helper_->pid()) <= threads_of_root; }));
  EXPECT_LE(threads_of_root, 27U);
  // The systemd unit's TasksMax, less what the spare connections can take.
  EXPECT_LT(ThreadCount(), 5120U - 128 * 7);

  // The next user has only a few, until the others let go.
  std::vector<UniqueFd> idle(4);
  for (UniqueFd& connection : idle)
    connection = ConnectAs(bob_.uid(), 0, socket_);
  EXPECT_FALSE(In(bob_).Leases().ok());
  watches.clear();
  EXPECT_TRUE(Eventually([&] { return In(bob_).Leases().ok(); }));
}

TEST_F(FloodTest, MoreConnectionsThanItMayHaveThreadsFor) {
  Start({"tests/kernel/with-cap", "pids", "80"});
  std::vector<UniqueFd> idle(32);
  for (UniqueFd& connection : idle)
    connection = ConnectAs(alice_.uid(), alice_.pid(), socket_);
  EXPECT_TRUE(Eventually(
      [&] { return absl::StrContains(Log(), "cannot start a thread"); }));
  EXPECT_TRUE(Eventually([&] { return Root().Leases().ok(); }));
  idle.clear();
  EXPECT_TRUE(Eventually([&] { return In(alice_).Leases().ok(); }));
}

TEST_F(FloodTest, MoreConnectionsThanItHasDescriptorsFor) {
  Start({"prlimit", "--nofile=32:64"});
  std::vector<UniqueFd> idle(32);
  for (UniqueFd& connection : idle)
    connection = ConnectAs(alice_.uid(), alice_.pid(), socket_);
  EXPECT_TRUE(Eventually(
      [&] { return absl::StrContains(Log(), "Too many open files"); }));
  EXPECT_THAT(Shell(absl::StrCat("cat /proc/", helper_->pid(), "/limits")),
              ContainsRegex("Max open files +64 +64"));
  idle.clear();
  EXPECT_TRUE(Eventually([&] { return In(alice_).Leases().ok(); }));
}

TEST_F(FloodTest, ALoneConnectionFindsTooFewDescriptors) {
  Start({"prlimit", "--nofile=64"});
  auto is_served_under = [&](size_t limit) {
    Shell(absl::StrCat("prlimit --pid ", helper_->pid(), " --nofile=", limit,
                       ":"));
    return Root().Leases().ok();
  };
  size_t limit = 0;
  // The count is too high while an earlier connection is being closed.
  ASSERT_TRUE(Eventually([&] {
    limit = ListDirectory(absl::StrCat("/proc/", helper_->pid(), "/fd")).size();
    return !is_served_under(++limit);
  }));
  // One more each time, so that each step of serving it is the one that fails.
  while (limit < 64 && helper_->is_running() && !is_served_under(limit))
    ++limit;
  EXPECT_LT(limit, 64) << Log();
}

// On a busy machine, calls through gRPC stay below a user's rate.
// LyingFrontTest exceeds it.
TEST_F(FloodTest, CallsWithoutPause) {
  std::atomic<int> refusals = 0;
  std::vector<std::jthread> floods(8);
  for (std::jthread& flood : floods) {
    flood = std::jthread([&](const std::stop_token& stop) {
      Stub stub(AlicesChannel());
      while (!stop.stop_requested()) {
        const absl::Status status =
            CallUnary(&stub, &Stub::Reserve,
                      MakeLeaseKey("node", "host-link/other0"), kTimeout)
                .status();
        refusals +=
            absl::IsPermissionDenied(status) || absl::IsUnavailable(status);
      }
    });
  }
  EXPECT_TRUE(Eventually([&] { return refusals > 2000; }));
  ExpectBobServed();
  floods.clear();
  EXPECT_LT(std::ranges::count(Log(), '\n'), 1000);
}

TEST_F(FloodTest, AStrangersConnections) {
  for (int i = 0; i < 3000; ++i) ConnectAs(61009, 0, socket_);
  ExpectBobServed();
  EXPECT_LT(std::ranges::count(Log(), '\n'), 1000);
}

TEST_F(FloodTest, WatchesThatAreOpenedAndCancelled) {
  Stub stub(AlicesChannel());
  int refusals = 0;
  for (int i = 0; i < 500; ++i)
    refusals += absl::IsResourceExhausted(
        FirstOfStream(&stub, &Stub::WatchDevices, kTimeout).status());
  EXPECT_GT(refusals, 0);
  EXPECT_LT(ThreadCount(), 70U);
  ExpectBobServed();
}

TEST_F(FloodTest, HugeRequests) {
  const v1::LeaseKey key =
      MakeLeaseKey("node", std::string(size_t{128} << 20, 'x'));
  for (const grpc_compression_algorithm algorithm :
       {GRPC_COMPRESS_NONE, GRPC_COMPRESS_GZIP}) {
    Stub stub(AlicesChannel());
    grpc::ClientContext context;
    context.set_compression_algorithm(algorithm);
    context.set_deadline(absl::ToChronoTime(absl::Now() + kTimeout));
    v1::Lease lease;
    const absl::Status status =
        FromGrpcStatus(stub.Reserve(&context, key, &lease));
    EXPECT_FALSE(status.ok() || absl::IsDeadlineExceeded(status)) << status;
    ExpectBobServed();
  }
}

TEST_F(FloodTest, ChildrenWithoutAQuota) {
  Reload(
      "rules: [{users: [61001], devices: [{name: lab0}], children: {types: "
      "[macvlan]}, trusted: true}, {users: [61002], devices: [{name: lab1}], "
      "trusted: true}]",
      "rules: 2");
  auto lend = [&](int number) {
    v1::LeaseKey key = MakeLeaseKey("node", "host-link/lab0");
    key.mutable_child()->set_type("macvlan");
    key.mutable_child()->set_number(number);
    return In(alice_).Lend(MakeLendRequest(key, absl::StrCat("net", number)));
  };
  for (int number = 1; number <= 256; ++number) ASSERT_OK(lend(number));
  EXPECT_THAT(lend(257), FailsWith(kDenied, "more than 256"));
  ExpectBobServed();
}

TEST_F(FloodTest, DevicesWithoutAQuota) {
  Shell("seq -f 'link add many%g group 7 type veth' 257 | ip -batch -");
  Reload(
      "rules: [{users: [61001, 61002], devices: [{name: 'many*'}, {name: "
      "lab1}], trusted: true}]",
      "rules: 1");
  EXPECT_TRUE(Eventually([&] { return In(alice_).Offered().size() == 258; }));
  for (int number = 1; number <= 256; ++number)
    EXPECT_OK(In(alice_).Reserve(absl::StrCat("many", number)));
  EXPECT_THAT(In(alice_).Reserve("many257"),
              FailsWith(kDenied, "more than 256"));
  ExpectBobServed();
  Shell("ip link delete group 7");
}

}  // namespace

}  // namespace drawbridge
