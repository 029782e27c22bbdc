#include "base/files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/testing/matchers.h"
#include "base/testing/scratch_directory.h"
#include "base/unique_fd.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace {

int synced_folders = 0;

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int fdatasync(int fd) {
  if (struct stat file = {}; fstat(fd, &file) == 0 && S_ISDIR(file.st_mode))
    ++synced_folders;
  return fsync(fd);
}

namespace drawbridge {
namespace {

TEST(ReplaceFile, SyncsTheFolderOnlyForAPowerCut) {
  const ScratchDirectory scratch;
  const int before = synced_folders;
  ASSERT_OK(ReplaceFile(scratch.Path("a"), "", Durability::kSurvivesKill));
  EXPECT_EQ(synced_folders, before);
  ASSERT_OK(ReplaceFile(scratch.Path("a"), "", Durability::kSurvivesPowerCut));
  EXPECT_EQ(synced_folders, before + 1);
}

using ::testing::ElementsAre;

TEST(ReadFile, StopsAtTheLimit) {
  ScratchDirectory scratch;
  const std::string path = scratch.Write("file", "12345");
  EXPECT_EQ(ReadFile(path, 5).value(), "12345");
  EXPECT_THAT(ReadFile(path, 4), IsInvalid("limit of 4 bytes"));
  EXPECT_THAT(ReadFile("/dev/zero"), IsInvalid("limit"));
  EXPECT_THAT(ReadFile(scratch.Path("absent")),
              FailsWith(absl::StatusCode::kNotFound, "absent"));
}

TEST(ReplaceFile, LeavesNothingBehindWhenItFails) {
  ScratchDirectory scratch;
  scratch.Write("folder/inside", "");
  EXPECT_FALSE(ReplaceFile(scratch.Path("folder"), "text").ok());
  EXPECT_THAT(ListDirectory(scratch.path()), ElementsAre("folder"));
}

TEST(LockDirectory, AdmitsOneHolderAtATime) {
  ScratchDirectory scratch;
  absl::StatusOr<UniqueFd> first = LockDirectory(scratch.path());
  ASSERT_OK(first);
  EXPECT_THAT(
      LockDirectory(scratch.path()),
      FailsWith(absl::StatusCode::kFailedPrecondition, "another instance"));
  first = UniqueFd();
  EXPECT_OK(LockDirectory(scratch.path()));
}

}  // namespace

}  // namespace drawbridge
