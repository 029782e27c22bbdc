#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_FAILURES_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_FAILURES_H_

#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace drawbridge {

// Collects the failures of steps that do not depend on each other.
class Failures {
 public:
  void Add(const absl::Status& status) {
    if (!status.ok() && ++count_ <= kMaxTold)
      absl::StrAppend(&text_, text_.empty() ? "" : "; ", status.message());
  }

  bool empty() const { return count_ == 0; }

  std::string ToString() const {
    return count_ <= kMaxTold
               ? text_
               : absl::StrCat(text_, "; and ", count_ - kMaxTold, " more");
  }

 private:
  static constexpr int kMaxTold = 8;

  std::string text_;
  int count_ = 0;
};

// What a restore left undone, by whether another try can help.
struct RestoreFailures {
  // Names, attributes, addresses and state. The link is useless without them.
  Failures link;
  // Worth retrying: a route can need the carrier, which takes some seconds.
  Failures routes;
  // Not worth retrying: the kernel would refuse these again.
  Failures others;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_RESTORE_FAILURES_H_
