#include "base/unix_socket.h"

#include <sys/eventfd.h>
#include <sys/resource.h>

#include <stop_token>
#include <string>
#include <thread>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/files.h"
#include "base/testing/matchers.h"
#include "base/testing/scratch_directory.h"
#include "base/unique_fd.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace drawbridge {
namespace {

TEST(ListenOnUnixSocket, ReplacesOnlyADeadSocket) {
  ScratchDirectory scratch;
  absl::StatusOr<UniqueFd> listener =
      ListenOnUnixSocket(scratch.Path("socket"));
  ASSERT_OK(listener);
  EXPECT_THAT(
      ListenOnUnixSocket(scratch.Path("socket")),
      FailsWith(absl::StatusCode::kFailedPrecondition, "another program"));
  listener = UniqueFd();
  EXPECT_OK(ListenOnUnixSocket(scratch.Path("socket")));

  EXPECT_FALSE(ListenOnUnixSocket(scratch.Write("file", "precious")).ok());
  EXPECT_EQ(ReadValue(scratch.Path("file")), "precious");
}

TEST(ListenOnUnixSocket, RefusesAPathThatDoesNotFit) {
  EXPECT_THAT(ListenOnUnixSocket(std::string(108, 'x')),
              IsInvalid("107 bytes"));
}

TEST(StopEvent, WorksInAProcessThatHasRunOutOfDescriptors) {
  const UniqueFd input(eventfd(0, EFD_CLOEXEC));
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_NOFILE, &usual), 0);
  const rlimit none{.rlim_cur = 3, .rlim_max = usual.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &none), 0);
  std::stop_source stop;
  const StopEvent stopped(stop.get_token());
  setrlimit(RLIMIT_NOFILE, &usual);

  EXPECT_FALSE(stopped.WaitForInput(input.get(), absl::Milliseconds(1)));
  const std::jthread writer([&] {
    absl::SleepFor(absl::Milliseconds(250));
    eventfd_write(input.get(), 1);
  });
  EXPECT_TRUE(stopped.WaitForInput(input.get()));
  eventfd_t count = 0;
  eventfd_read(input.get(), &count);
  const std::jthread stopper([&] {
    absl::SleepFor(absl::Milliseconds(250));
    stop.request_stop();
  });
  EXPECT_FALSE(stopped.WaitForInput(input.get()));
  EXPECT_TRUE(stop.stop_requested());
}

}  // namespace

}  // namespace drawbridge
