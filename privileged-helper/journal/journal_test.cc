#include "privileged-helper/journal/journal.h"

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "base/change_signal.h"
#include "base/files.h"
#include "base/testing/matchers.h"
#include "base/testing/scratch_directory.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "privileged-helper/journal/record_files.h"
#include "proto/host_helper.pb.h"
#include "proto/journal.pb.h"

namespace drawbridge {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

class JournalTest : public ::testing::Test {
 protected:
  static v1::LeaseRecord Record(const std::string& key, uint32_t uid) {
    v1::LeaseRecord record;
    record.mutable_header()->set_key(key);
    record.mutable_lease()->set_uid(uid);
    return record;
  }

  absl::Status Reopen() {
    journal_.emplace(&changes_);
    return journal_->Open(scratch_.Path("journal"));
  }

  std::vector<std::string> Keys() const {
    return journal_->KeysWhere([](const v1::LeaseRecord&) { return true; });
  }

  ScratchDirectory scratch_;
  ChangeSignal changes_;
  std::optional<Journal<v1::LeaseRecord>> journal_;
};

TEST_F(JournalTest, RecordsOutliveTheProcess) {
  ASSERT_OK(Reopen());
  for (const char* key : {"../a", "..%2fa", "gone"}) {
    v1::LeaseRecord record = Record(key, 7);
    ASSERT_OK(journal_->Save(&record));
  }
  ASSERT_OK(journal_->Erase("gone"));
  ASSERT_OK(Reopen());
  EXPECT_THAT(Keys(), ElementsAre("..%2fa", "../a"));
  EXPECT_EQ(journal_->Find("../a")->lease().uid(), 7U);
  EXPECT_EQ(journal_->Find("../a")->header().boot_id(), CurrentBootId());
  EXPECT_THAT(ListDirectory(scratch_.path()),
              ElementsAre("journal", "journal-spare"));
  EXPECT_EQ(ListDirectory(scratch_.Path("journal-spare")),
            ListDirectory(scratch_.Path("journal")));
}

TEST_F(JournalTest, OpensFormatVersion1) {
  scratch_.Write(
      "journal/host-link%2flab0.json",
      R"({"header":{"formatVersion":1,"bootId":"b","key":"host-link/lab0"},"lease":{"id":"0a1b2c3d","uid":61000,"state":"LENT","lentIndex":3},"namespaceId":9})");
  ASSERT_OK(Reopen());
  EXPECT_EQ(journal_->Find("host-link/lab0")->lease().state(), v1::Lease::LENT);
  EXPECT_EQ(journal_->Find("host-link/lab0")->namespace_id(), 9);
}

TEST_F(JournalTest, ADamagedRecordCostsOnlyItself) {
  scratch_.Write("journal/good.json",
                 R"({"header":{"formatVersion":1,"key":"good"}})");
  scratch_.Write("journal/torn.json",
                 R"({"header":{"formatVersion":1,"key":"torn"},"lea)");
  scratch_.Write("journal/half.json.tmp", "{");
  ASSERT_OK(Reopen());
  EXPECT_THAT(Keys(), ElementsAre("good"));
  EXPECT_THAT(ListDirectory(scratch_.Path("journal")),
              ElementsAre("good.json", "torn.json.damaged"));
}

TEST_F(JournalTest, ARecordThatIsCutAnywhereComesBackFromItsSpare) {
  ASSERT_OK(Reopen());
  v1::LeaseRecord record = Record("a", 7);
  ASSERT_OK(journal_->Save(&record));
  const std::string whole = ReadValue(scratch_.Path("journal/a.json"));
  for (size_t size = 0; size < whole.size(); size += 7) {
    scratch_.Write("journal/a.json", whole.substr(0, size));
    ASSERT_OK(Reopen());
    ASSERT_THAT(Keys(), ElementsAre("a")) << size;
    EXPECT_EQ(journal_->Find("a")->lease().uid(), 7U);
    EXPECT_EQ(ReadValue(scratch_.Path("journal/a.json")), whole);
  }
}

TEST_F(JournalTest, ARecordThatMakesNoSenseComesBackFromItsSpare) {
  const std::string start =
      R"({"header":{"formatVersion":1,"key":"a"},"lease":{"uid":)";
  scratch_.Write("journal/a.json", start + "0}}");
  scratch_.Write("journal-spare/a.json", start + "7}}");
  struct NoneOfRoot final : Journal<v1::LeaseRecord> {
    using Journal::Journal;

   protected:
    bool Decode(v1::LeaseRecord* record) const override {
      return record->lease().uid() != 0;
    }
  } journal(&changes_);
  ASSERT_OK(journal.Open(scratch_.Path("journal")));
  EXPECT_EQ(journal.Find("a")->lease().uid(), 7U);
  EXPECT_EQ(ReadValue(scratch_.Path("journal/a.json.damaged")), start + "0}}");
}

// Reading a folder fails as a bad disk does, and not for want of the file.
TEST_F(JournalTest, WhatCannotBeReadIsNotTakenForDamage) {
  for (const char* path : {"journal/a.json", "journal-spare/a.json"}) {
    std::filesystem::create_directories(scratch_.Path(path));
    EXPECT_THAT(Reopen(),
                FailsWith(absl::StatusCode::kFailedPrecondition, path));
    EXPECT_THAT(ListDirectory(scratch_.Path("journal")), ElementsAre("a.json"));
    std::filesystem::remove(scratch_.Path(path));
    scratch_.Write("journal/a.json", "torn");
  }
  EXPECT_TRUE(Reopen().ok());
}

TEST_F(JournalTest, RefusesALaterFormat) {
  scratch_.Write("journal/new.json",
                 R"({"header":{"formatVersion":2,"key":"new"},"lease":[]})");
  EXPECT_THAT(Reopen(), FailsWith(absl::StatusCode::kFailedPrecondition,
                                  "2, and this release reads up to 1"));
}

TEST_F(JournalTest, AnIntentNeedsTheDiskAndProgressDoesNot) {
  ASSERT_OK(Reopen());
  std::filesystem::remove(scratch_.Path("journal"));
  v1::LeaseRecord record = Record("a", 1);
  EXPECT_FALSE(journal_->Save(&record).ok());
  EXPECT_THAT(Keys(), IsEmpty());
  journal_->SaveBestEffort(&record);
  EXPECT_THAT(Keys(), ElementsAre("a"));
}

}  // namespace

}  // namespace drawbridge
