#include "unprivileged-agent/cli/lease_filter.h"

#include <algorithm>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/time/civil_time.h"
#include "absl/time/time.h"
#include "base/text.h"
#include "proto/host_helper.pb.h"

namespace drawbridge {

absl::StatusOr<Period> ParsePeriod(const std::string& text, absl::Time now,
                                   absl::TimeZone zone) {
  struct Form {
    const char* format;
    absl::Duration length;
  };
  const absl::Duration second = absl::Seconds(1);
  const absl::Duration minute = absl::Minutes(1);
  const std::string spaced = absl::StrReplaceAll(text, {{"T", " "}});
  const absl::CivilDay today = absl::ToCivilDay(now, zone);
  for (const std::string& date :
       {std::string(), absl::FormatCivilTime(today) + " ",
        absl::FormatCivilTime(today - 1) + " "}) {
    for (const Form& form :
         {Form{"%E4Y-%m-%d %H:%M", minute}, Form{"%E4Y-%m-%d %H:%M%Ez", minute},
          Form{"%E4Y-%m-%d %H:%M:%E*S", second},
          Form{"%E4Y-%m-%d %H:%M:%E*S%Ez", second},
          Form{"%E4Y-%m-%d", absl::Hours(24)}}) {
      absl::Time start;
      if (text.find_first_of(":-", 1) != std::string::npos &&
          absl::ascii_isdigit(text[0]) &&
          absl::ParseTime(form.format, date + spaced, zone, &start, nullptr) &&
          (date.empty() || start <= now))
        return Period{start, start + form.length};
    }
  }
  return absl::InvalidArgumentError(
      Quoted(text) +
      " is not a time such as 13:26, 13:26:05 or 2027-01-04T13:26");
}

absl::StatusOr<std::string> MacDigits(const std::string& mac) {
  std::string digits = absl::AsciiStrToLower(
      absl::StrReplaceAll(mac, {{":", ""}, {"-", ""}, {".", ""}}));
  // An IPoIB link's address has twenty bytes.
  if ((digits.size() == 12 || digits.size() == 40) &&
      std::ranges::all_of(digits, absl::ascii_isxdigit))
    return digits;
  return absl::InvalidArgumentError(Quoted(mac) + " is not a MAC address");
}

bool LeaseFilter::Matches(const v1::Lease& lease) const {
  const v1::Loan& loan = lease.loan();
  auto is_wanted = [&](const std::string& mac) {
    return MacDigits(mac).value_or("") == mac_digits;
  };
  // A loan's times are rounded down to seconds.
  const absl::Time start =
      absl::FromUnixSeconds(loan.start() == 0 ? lease.since() : loan.start());
  const absl::Time end = loan.end() == 0
                             ? absl::InfiniteFuture()
                             : absl::FromUnixSeconds(loan.end() + 1);
  return (!uid || lease.uid() == *uid) && (job.empty() || lease.job() == job) &&
         (mac_digits.empty() || std::ranges::any_of(loan.macs(), is_wanted)) &&
         (!period || (lease.state() != v1::Lease::RESERVED &&
                      start < period->end && end > period->start));
}

}  // namespace drawbridge
