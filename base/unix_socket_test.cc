#include "base/unix_socket.h"

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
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

}  // namespace

}  // namespace drawbridge
