#ifndef DRAWBRIDGE_BASE_TESTING_MATCHERS_H_
#define DRAWBRIDGE_BASE_TESTING_MATCHERS_H_

#include <functional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace drawbridge {

inline absl::Status StatusIn(const absl::Status& status) { return status; }

template <typename T>
const absl::Status& StatusIn(const absl::StatusOr<T>& result) {
  return result.status();
}

MATCHER(IsOk, "is OK") {
  *result_listener << StatusIn(arg);
  return StatusIn(arg).ok();
}

MATCHER_P2(FailsWith, code, text, "") {
  *result_listener << StatusIn(arg);
  return StatusIn(arg).code() == code &&
         absl::StrContains(StatusIn(arg).message(), text);
}

inline auto IsInvalid(const std::string& text) {
  return FailsWith(absl::StatusCode::kInvalidArgument, text);
}

// Whether `condition` came to hold. The limit only ends a test that has failed.
inline bool Eventually(const std::function<bool()>& condition) {
  const absl::Time limit = absl::Now() + absl::Seconds(30);
  while (!condition()) {
    if (absl::Now() > limit) return false;
    absl::SleepFor(absl::Milliseconds(5));
  }
  return true;
}

}  // namespace drawbridge

#define ASSERT_OK(expression) ASSERT_THAT(expression, ::drawbridge::IsOk())
#define EXPECT_OK(expression) EXPECT_THAT(expression, ::drawbridge::IsOk())

#endif  // DRAWBRIDGE_BASE_TESTING_MATCHERS_H_
