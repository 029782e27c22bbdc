#include "privileged-helper/host/untrusted_socket.h"

#include <sys/socket.h>

#include <array>
#include <chrono>
#include <functional>
#include <future>
#include <utility>

#include "base/unique_fd.h"
#include "gtest/gtest.h"
#include "privileged-helper/process/spawn.h"
#include "tests/kernel/lingering.h"

namespace drawbridge {
namespace {

// Whether `use` returns in time, on a socket that holds lingering descriptors.
bool Returns(std::chrono::seconds patience,
             const std::function<void(UniqueFd)>& use) {
  std::future<void> done;
  // Its end lets a close that waits go on.
  Lingering lingering;
  auto [ours, theirs] = SocketPair(SOCK_STREAM).value();
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(lingering.SendOne(theirs));
  done = std::async(std::launch::async, use, std::move(ours));
  return done.wait_for(patience) == std::future_status::ready;
}

TEST(UntrustedSocket, APlainCloseWaitsForThePeersDescriptors) {
  EXPECT_FALSE(Returns(std::chrono::seconds(1),
                       [](UniqueFd socket) { socket = UniqueFd(); }));
}

TEST(UntrustedSocket, NeitherItsReadNorItsCloseDoes) {
  EXPECT_TRUE(Returns(std::chrono::seconds(30), [](UniqueFd fd) {
    const UntrustedSocket socket(std::move(fd));
    std::array<char, 16> buffer;
    EXPECT_EQ(socket.Receive(buffer), 1);
  }));
}

}  // namespace
}  // namespace drawbridge
