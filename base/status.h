// The error policy: a fault outside the program is an absl::Status that gains
// context as it rises, a broken invariant is a CHECK, and nothing that a caller
// sends ends the process.

#ifndef DRAWBRIDGE_BASE_STATUS_H_
#define DRAWBRIDGE_BASE_STATUS_H_

#include <cerrno>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace drawbridge {

// An errno, as the failure of `action`. Its code follows from the errno.
absl::Status ErrnoStatus(absl::string_view action, int error = errno);

// Marks a failure as the kernel's own, as ErrnoStatus does.
absl::Status AsSystemError(absl::Status status);

// The code of a failure that leaves a helper is its verdict, as the .proto
// files list them. So a system error becomes Internal, unless it is
// Unavailable.
absl::Status WithoutSystemCode(const absl::Status& status);

// `status` with "context: " before its message. OK stays OK.
absl::Status WithContext(const absl::Status& status, absl::string_view context);

// Logs a failure that the caller can do nothing about.
void LogIfError(const absl::Status& status, absl::string_view context);

}  // namespace drawbridge

#define RETURN_IF_ERROR(expression)                                            \
  do {                                                                         \
    if (absl::Status returned = (expression); !returned.ok()) return returned; \
  } while (false)

#define DRAWBRIDGE_JOIN_TOKENS(a, b) a##b
#define DRAWBRIDGE_JOIN(a, b) DRAWBRIDGE_JOIN_TOKENS(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define ASSIGN_OR_RETURN(target, expression)              \
  auto DRAWBRIDGE_JOIN(result_, __LINE__) = (expression); \
  if (!DRAWBRIDGE_JOIN(result_, __LINE__).ok())           \
    return DRAWBRIDGE_JOIN(result_, __LINE__).status();   \
  target = *std::move(DRAWBRIDGE_JOIN(result_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)

#endif  // DRAWBRIDGE_BASE_STATUS_H_
