#include "privileged-helper/host/policy_text.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>
#include <string>
#include <thread>

#include "absl/status/status.h"
#include "base/files.h"
#include "base/testing/matchers.h"
#include "base/testing/scratch_directory.h"
#include "base/unique_fd.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace drawbridge {
namespace {

constexpr auto kDenied = absl::StatusCode::kPermissionDenied;

TEST(PolicyText, RefusesAFileThatAnyoneCanWrite) {
  ScratchDirectory scratch;
  const std::string path = scratch.Write("policy.yaml", "");
  EXPECT_OK(ReadPolicyText(path));
  ASSERT_EQ(chmod(path.c_str(), 0666), 0);
  EXPECT_THAT(ReadPolicyText(path),
              FailsWith(kDenied, "writable by nobody else"));
}

TEST(PolicyText, JudgesTheFileThatItHasReadAndNotWhatIsThereAfterwards) {
  ScratchDirectory scratch;
  const std::string path = scratch.Path("policy.yaml");
  ASSERT_EQ(mkfifo(path.c_str(), 0), 0);
  ASSERT_EQ(chmod(path.c_str(), 0666), 0);
  const std::jthread writer([&] {
    const UniqueFd pipe = OpenFile(path, O_WRONLY).value();
    std::filesystem::rename(scratch.Write("proper", ""), path);
  });
  EXPECT_THAT(ReadPolicyText(path),
              FailsWith(kDenied, "writable by nobody else"));
}

}  // namespace
}  // namespace drawbridge
