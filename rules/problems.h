#ifndef DRAWBRIDGE_RULES_PROBLEMS_H_
#define DRAWBRIDGE_RULES_PROBLEMS_H_

#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace drawbridge {

// Collects what is wrong with a document, so that all of it is told at once.
class Problems {
 public:
  // Enough to fix a file by, and few enough to fit an event.
  static constexpr size_t kMaxReported = 20;

  // Messages start with `file` and a line, if `file` is not empty.
  explicit Problems(std::string file = "") : file_(std::move(file)) {}

  // Records where a field such as "routes[1].gateway" is, for later messages.
  void SetLine(const std::string& field, int line) { lines_[field] = line; }

  void Add(const std::string& field, absl::string_view problem);
  // Takes over `others`. With `at_field`, they are problems of another
  // document, called `context`, which that field refers to.
  void AddAll(const Problems& others, const std::string& at_field = "",
              absl::string_view context = "");

  bool empty() const { return count_ == 0; }
  // The first kMaxReported problems.
  const std::vector<std::string>& messages() const { return messages_; }

  // InvalidArgument, with a line for each problem of a file, or OK.
  absl::Status ToStatus() const;

 private:
  std::string file_;
  std::map<std::string, int> lines_;
  std::vector<std::pair<std::string, std::string>> by_field_;
  std::vector<std::string> messages_;
  size_t count_ = 0;
};

void CheckChoice(const std::string& value,
                 const std::vector<std::string>& choices,
                 const std::string& path, Problems* problems);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_RULES_PROBLEMS_H_
