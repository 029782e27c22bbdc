#ifndef DRAWBRIDGE_BASE_THREADS_H_
#define DRAWBRIDGE_BASE_THREADS_H_

#include <system_error>
#include <thread>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace drawbridge {

// For a thread that a caller's request needs: the limit on tasks must refuse
// the request, and not end the process.
template <typename Work>
absl::StatusOr<std::jthread> StartThread(Work&& work) {
  try {
    return std::jthread(std::forward<Work>(work));
  } catch (const std::system_error& error) {
    return absl::UnavailableError(
        absl::StrCat("cannot start a thread: ", error.code().message()));
  }
}

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BASE_THREADS_H_
