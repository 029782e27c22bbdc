// Plays a front that has been taken over: stops a user's real one, takes its
// descriptors, and says whatever it likes to the root process.

#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstddef>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/files.h"
#include "base/frames.h"
#include "base/grpc_support.h"
#include "base/status_fields.h"
#include "base/testing/matchers.h"
#include "base/unique_fd.h"
#include "base/unix_socket.h"
#include "gmock/gmock.h"
#include "google/protobuf/text_format.h"
#include "gtest/gtest.h"
#include "proto/device.pb.h"
#include "proto/host_calls.pb.h"
#include "proto/host_helper.pb.h"
#include "tests/kernel/host_fixture.h"
#include "tests/kernel/lingering.h"
#include "tests/kernel/process.h"

namespace drawbridge {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

v1::HostRequest Parse(const std::string& text) {
  v1::HostRequest request;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &request));
  return request;
}

v1::HostReply Ask(const UniqueFd& channel, const std::string& request) {
  v1::HostReply reply;
  EXPECT_OK(SendFrame(channel.get(), Parse(request)));
  EXPECT_OK(ReceiveFrame(channel.get(), &reply));
  return reply;
}

absl::Status Outcome(const UniqueFd& channel, const std::string& request) {
  return StatusOf(Ask(channel, request));
}

std::string LendOf(const std::string& link) {
  return absl::StrCat("lend {key {node: 'node' device_id: 'host-link/", link,
                      "'} link_name: 'stolen'}");
}

class LyingFrontTest : public HostHelperTest {
 protected:
  // The front's sockets of this type that the root process has made.
  std::vector<UniqueFd> SocketsOf(int front, int wanted_type) const {
    const UniqueFd process(static_cast<int>(syscall(SYS_pidfd_open, front, 0)));
    std::vector<UniqueFd> sockets;
    for (const std::string& number :
         ListDirectory(absl::StrCat("/proc/", front, "/fd"))) {
      UniqueFd fd(static_cast<int>(
          syscall(SYS_pidfd_getfd, process.get(), std::stoi(number), 0)));
      int type = 0;
      socklen_t size = sizeof(type);
      if (getsockopt(fd.get(), SOL_SOCKET, SO_TYPE, &type, &size) == 0 &&
          type == wanted_type &&
          PeerCredentials(fd).value().pid == helper_->pid())
        sockets.push_back(std::move(fd));
    }
    return sockets;
  }

  // The channels of `count` connections that `uid` has made from the namespace
  // of the process `pid`.
  std::vector<UniqueFd> TakeOver(uid_t uid, int pid, size_t count = 1) {
    const std::vector<int> others = FrontPids();
    for (size_t i = 0; i < count; ++i)
      connections_.push_back(ConnectAs(uid, pid, socket_));
    std::vector<UniqueFd> channels;
    EXPECT_TRUE(Eventually([&] {
      front_ = FrontPids().back();
      if (std::ranges::count(others, front_) == 0)
        channels = SocketsOf(front_, SOCK_STREAM);
      return channels.size() == count;
    }));
    kill(front_, SIGSTOP);
    return channels;
  }

  void SetUp() override {
    HostHelperTest::SetUp();
    ASSERT_OK(Root().Leases());
  }

  void ExpectOthersServed() const {
    EXPECT_OK(In(bob_).Lend("lab1"));
    EXPECT_OK(In(bob_).GiveBack("lab1"));
    EXPECT_OK(Root().Leases());
  }

  std::vector<UniqueFd> connections_;
  int front_ = 0;
};

TEST_F(LyingFrontTest, BorrowsOnlyWhatItsUserMayAndOnlyIntoTheirNamespace) {
  const std::vector<UniqueFd> channels = TakeOver(alice_.uid(), alice_.pid());
  const UniqueFd& channel = channels.at(0);
  const absl::Status forbidden = Outcome(channel, LendOf("other0"));
  EXPECT_THAT(forbidden, FailsWith(kDenied, "does not lend"));
  EXPECT_EQ(Outcome(channel, LendOf("absent")), forbidden);
  EXPECT_THAT(Outcome(channel,
                      "lend {key {node: 'node' device_id: 'host-link/lab0' "
                      "child {type: 'macvlan'}} link_name: 'stolen'}"),
              FailsWith(kDenied, "does not lend"));
  EXPECT_THAT(Outcome(channel,
                      "lend {key {node: 'node' device_id: 'host-link/lab0'} "
                      "link_name: '../all'}"),
              IsInvalid("not a link name"));
  EXPECT_THAT(
      Outcome(channel, "reserve {node: '../x' device_id: 'host-link/lab0'}"),
      IsInvalid("not a node's name"));

  ASSERT_OK(Outcome(channel, LendOf("lab0")));
  EXPECT_THAT(alice_.Run("ip link"), HasSubstr("stolen"));
  EXPECT_OK(
      Outcome(channel, "reserve {node: 'node' device_id: 'host-link/lab1'}"));
  EXPECT_THAT(
      Outcome(channel, "reserve {node: 'another' device_id: 'host-link/lab2'}"),
      FailsWith(kDenied, "at most 2"));
  EXPECT_OK(Outcome(
      channel, "give_back {key {node: 'node' device_id: 'host-link/lab0'}}"));
}

TEST_F(LyingFrontTest, GetsNoLinkIntoANamespaceThatItsUserDoesNotOwn) {
  for (const int pid : {0, bob_.pid()}) {
    Start();
    ASSERT_OK(Root().Leases());
    const std::vector<UniqueFd> channels = TakeOver(alice_.uid(), pid);
    EXPECT_THAT(Outcome(channels.at(0), LendOf("lab0")),
                FailsWith(kDenied, "network namespace"));
  }
  EXPECT_THAT(bob_.Run("ip link"), Not(HasSubstr("stolen")));
}

TEST_F(LyingFrontTest, NeitherSeesNorEndsAnothersLease) {
  const std::vector<UniqueFd> channels = TakeOver(alice_.uid(), alice_.pid());
  const UniqueFd& channel = channels.at(0);
  ASSERT_OK(In(bob_).Lend("lab1"));
  const std::string id = Root().Leases()->leases(0).id();

  EXPECT_THAT(Ask(channel, "list_leases {}").leases().leases(), IsEmpty());
  EXPECT_FALSE(Ask(channel, "find_lease: '" + id + "'").has_lease());
  std::vector<std::string> seen;
  const v1::HostReply list = Ask(channel, "list_devices: true");
  for (const v1::NetDevice& device : list.devices().devices())
    seen.push_back(device.link().name());
  EXPECT_THAT(seen, ElementsAre("lab0", "lab2"));
  EXPECT_THAT(Outcome(channel, "revoke_lease {lease_id: '" + id + "'}"),
              FailsWith(absl::StatusCode::kNotFound, "there is no lease"));
  for (const std::string& more : {std::string(), "lease_id: '" + id + "'"}) {
    const v1::HostReply reply = Ask(channel,
                                    "give_back {key {node: 'node' device_id: "
                                    "'host-link/lab1'} end_lease: true " +
                                        more + "}");
    EXPECT_THAT(StatusOf(reply),
                FailsWith(absl::StatusCode::kNotFound, "no lease"));
    EXPECT_FALSE(reply.has_lease());
  }
  EXPECT_THAT(Outcome(channel, LendOf("lab1")),
              FailsWith(absl::StatusCode::kResourceExhausted, "another user"));
  EXPECT_THAT(bob_.Run("ip link"), HasSubstr("net1"));

  const std::string own =
      Ask(channel, "reserve {node: 'node' device_id: 'host-link/lab0'}")
          .lease()
          .id();
  EXPECT_EQ(Ask(channel, "find_lease: '" + own + "'").lease().uid(),
            alice_.uid());
  EXPECT_OK(In(bob_).GiveBack("lab1"));
}

TEST_F(LyingFrontTest, LosesAChannelOnWhichItBreaksTheProtocol) {
  const std::string sound = EncodeFrame(Parse("list_leases {}"));
  const std::vector<std::string> lies = {
      std::string("\xff\xff\xff\xff", 4),
      EncodeFrame(
          Parse(absl::StrCat("find_lease: '", std::string(5000, 'x'), "'"))),
      std::string("\3\0\0\0\xff\xff\xff", 7), EncodeFrame(v1::HostRequest()),
      sound + sound};
  const std::vector<UniqueFd> channels =
      TakeOver(alice_.uid(), alice_.pid(), lies.size() + 1);
  for (size_t i = 0; i < lies.size(); ++i) {
    ASSERT_GT(send(channels.at(i).get(), lies[i].data(), lies[i].size(), 0), 0);
    v1::HostReply reply;
    EXPECT_FALSE(ReceiveFrame(channels[i].get(), &reply).ok()) << i;
  }
  EXPECT_THAT(Log(), HasSubstr("hung up on the front of uid 61001"));
  // A request may come byte by byte.
  for (const char byte : sound)
    ASSERT_EQ(send(channels.back().get(), &byte, 1, 0), 1);
  v1::HostReply reply;
  EXPECT_OK(ReceiveFrame(channels.back().get(), &reply));
  ExpectOthersServed();
}

TEST_F(LyingFrontTest, NeitherItNorAStrangerStallsAnyoneWithADescriptor) {
  const std::vector<UniqueFd> channels = TakeOver(alice_.uid(), alice_.pid());
  const std::vector<UniqueFd> to_root = SocketsOf(front_, SOCK_SEQPACKET);
  Lingering lingering;
  helper_->Signal(SIGSTOP);
  // Linux 6.16 and later refuse the first two.
  lingering.SendOne(channels.at(0));
  lingering.SendOne(ConnectAs(61009, 0, socket_));
  EXPECT_FALSE(lingering.SendOne(to_root.at(0)));
  helper_->Signal(SIGCONT);
  ExpectOthersServed();
}

TEST_F(LyingFrontTest, MakesNobodyWaitByStallingOnEveryChannel) {
  const size_t threads = ThreadsOf(helper_->pid());
  const std::vector<UniqueFd> channels =
      TakeOver(alice_.uid(), alice_.pid(), 32);
  const std::string request = EncodeFrame(Parse("list_devices: true"));
  // It reads no reply, until the root process can write no more of them.
  for (int round = 0; round < 400; ++round) {
    for (size_t i = 0; i < 8; ++i)
      send(channels.at(i).get(), request.data(), request.size(),
           MSG_DONTWAIT | MSG_NOSIGNAL);
    absl::SleepFor(absl::Milliseconds(2));
  }
  for (size_t i = 8; i < channels.size(); ++i)
    send(channels[i].get(), request.data(), request.size() - 1, 0);
  ExpectOthersServed();
  EXPECT_TRUE(Eventually([&] { return ThreadsOf(helper_->pid()) <= threads; }));
}

TEST_F(LyingFrontTest, IsHeldToItsUsersRateAndCannotWriteInTheLog) {
  const std::vector<UniqueFd> channels = TakeOver(alice_.uid(), alice_.pid());
  int refusals = 0;
  for (int i = 0; i < 100000 && refusals < 100; ++i)
    refusals +=
        Outcome(channels.at(0), R"(report_failure: "x\nI0101 forged\033[2J")")
            .message() == "too many requests";
  EXPECT_EQ(refusals, 100);
  EXPECT_THAT(Log(),
              HasSubstr(R"(their front says "x\x0aI0101 forged\x1b[2J")"));
  EXPECT_LT(std::ranges::count(Log(), '\n'), 1000);
  ExpectOthersServed();
}

TEST_F(LyingFrontTest, UsesUpTheRateOfItsUsersGrpcCallsToo) {
  const std::vector<UniqueFd> channels = TakeOver(alice_.uid(), alice_.pid());
  kill(front_, SIGCONT);
  Stub stub(ChannelFromSocket(ConnectAs(alice_.uid(), alice_.pid(), socket_)));
  auto list = [&] {
    return CallUnary(&stub, &Stub::ListLeases, v1::ListLeasesRequest(),
                     kTimeout)
        .status();
  };
  ASSERT_OK(list());
  std::jthread flood([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) Ask(channels.at(0), "list_leases {}");
  });
  EXPECT_TRUE(Eventually(
      [&] { return list() == absl::UnavailableError("too many requests"); }));
  ExpectOthersServed();
  flood = {};
  EXPECT_TRUE(Eventually([&] { return list().ok(); }));
}

TEST_F(LyingFrontTest, IsNotHeardOnItsOwnSocketAndIsReplacedWhenItShutsThat) {
  const std::vector<UniqueFd> channels = TakeOver(alice_.uid(), alice_.pid());
  const std::vector<UniqueFd> own = SocketsOf(front_, SOCK_SEQPACKET);
  const std::string request = EncodeFrame(Parse(LendOf("lab0")));
  EXPECT_LT(send(own.at(0).get(), request.data(), request.size(), MSG_NOSIGNAL),
            0);
  shutdown(own[0].get(), SHUT_RDWR);

  EXPECT_THAT(In(alice_).Leases().value().leases(), IsEmpty());
  // It cannot pile up processes by refusing to end.
  EXPECT_TRUE(Eventually([&] { return ThreadsOf(front_) == 0; }));
}

TEST_F(LyingFrontTest, EachUserHasTheirOwnWhileTheyAreConnected) {
  UniqueFd of_alice = ConnectAs(alice_.uid(), alice_.pid(), socket_);
  const UniqueFd of_bob = ConnectAs(bob_.uid(), bob_.pid(), socket_);
  ASSERT_OK(In(alice_).Leases());
  ASSERT_OK(In(bob_).Leases());
  const std::vector<int> fronts = FrontPids();
  ASSERT_EQ(fronts.size(), 3U);
  EXPECT_FALSE(Client(61009, 0, socket_).Leases().ok());

  of_alice = UniqueFd();
  EXPECT_TRUE(Eventually(
      [&] { return FrontPids() == std::vector{fronts[0], fronts[2]}; }));
  // A front that crashes costs only its user's open connections.
  kill(fronts[2], SIGKILL);
  EXPECT_TRUE(Eventually([&] { return In(bob_).Leases().ok(); }));
  EXPECT_THAT(Log(), HasSubstr("the front of uid 61002 has ended by signal 9"));
}

}  // namespace
}  // namespace drawbridge
