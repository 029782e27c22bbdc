#include "unprivileged-agent/cli/lease_filter.h"

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/civil_time.h"
#include "absl/time/time.h"
#include "base/testing/matchers.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "proto/host_helper.pb.h"

namespace drawbridge {
namespace {

// At 14:00 on 4 January, an hour east of UTC.
absl::StatusOr<Period> Parse(const std::string& text) {
  const absl::TimeZone zone = absl::FixedTimeZone(3600);
  return ParsePeriod(
      text, absl::FromCivil(absl::CivilMinute(2027, 1, 4, 14, 0), zone), zone);
}

std::string InUtc(const std::string& text) {
  const Period period = Parse(text).value();
  return absl::StrCat(
      absl::FormatTime("%d %T ", period.start, absl::UTCTimeZone()),
      absl::FormatDuration(period.end - period.start));
}

TEST(LeaseFilter, ATimeIsLocalAndLastsAsLongAsItsLastField) {
  EXPECT_EQ(InUtc("13:26"), "04 12:26:00 1m");
  EXPECT_EQ(InUtc("9:05:07"), "04 08:05:07 1s");
  EXPECT_EQ(InUtc("14:01"), "03 13:01:00 1m");
  EXPECT_EQ(InUtc("2027-01-02"), "01 23:00:00 24h");
  EXPECT_EQ(InUtc("2027-01-02 13:26"), "02 12:26:00 1m");
  EXPECT_EQ(InUtc("2027-01-02T13:26:05Z"), "02 13:26:05 1s");
  EXPECT_EQ(InUtc("2027-01-02T13:26-05:00"), "02 18:26:00 1m");
  for (const char* bad :
       {"", " ", "13", "25:00", "yesterday", "2027-02-30", "infinite-future"})
    EXPECT_THAT(Parse(bad), IsInvalid("is not a time")) << bad;
}

TEST(LeaseFilter, ALoanMatchesEveryMinuteThatItTouches) {
  const Period minute = Parse("13:26").value();
  auto matches = [&](int start, int end) {
    v1::Lease lease;
    lease.set_state(v1::Lease::RETURNING);
    lease.mutable_loan()->set_start(absl::ToUnixSeconds(minute.start) + start);
    lease.mutable_loan()->set_end(absl::ToUnixSeconds(minute.start) + end);
    return LeaseFilter{.period = minute}.Matches(lease);
  };
  EXPECT_TRUE(matches(-100, 0));
  EXPECT_TRUE(matches(59, 100));
  EXPECT_TRUE(matches(10, 10));
  EXPECT_FALSE(matches(-100, -1));
  EXPECT_FALSE(matches(60, 100));
}

TEST(LeaseFilter, AMacMustBeWhole) {
  EXPECT_EQ(MacDigits("02-00-00-AA-00-01").value(), "020000aa0001");
  for (const char* bad : {"02:00", "02:00:00:aa:00:0g"})
    EXPECT_THAT(MacDigits(bad), IsInvalid("is not a MAC address"));
}

}  // namespace

}  // namespace drawbridge
