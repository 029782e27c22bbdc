#include "rules/problems.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "base/text.h"

namespace drawbridge {

void Problems::Add(const std::string& field, absl::string_view problem) {
  if (++count_ > kMaxReported) return;
  by_field_.emplace_back(field, problem);
  std::string message;
  if (!file_.empty()) {
    // A field that is missing is reported at the line of what should hold it.
    std::string known = field;
    while (!known.empty() && !lines_.contains(known)) {
      size_t last = known.find_last_of(".[");
      known.resize(last == std::string::npos ? 0 : last);
    }
    absl::StrAppend(&message, file_, ":");
    if (lines_.contains(known)) absl::StrAppend(&message, lines_[known], ":");
    message += " ";
  }
  absl::StrAppend(&message, field, field.empty() ? "" : ": ", problem);
  messages_.push_back(Printable(message));
}

void Problems::AddAll(const Problems& others, const std::string& at_field,
                      absl::string_view context) {
  for (const auto& [field, problem] : others.by_field_) {
    if (at_field.empty()) {
      Add(field, problem);
    } else {
      Add(at_field, absl::StrCat(context, ": ", field, ": ", problem));
    }
  }
  count_ += others.count_ - others.by_field_.size();
}

absl::Status Problems::ToStatus() const {
  if (empty()) return absl::OkStatus();
  std::vector<std::string> lines = messages_;
  if (count_ > kMaxReported)
    lines.push_back(absl::StrCat("and ", count_ - kMaxReported, " more"));
  return absl::InvalidArgumentError(
      absl::StrJoin(lines, file_.empty() ? "; " : "\n"));
}

void CheckChoice(const std::string& value,
                 const std::vector<std::string>& choices,
                 const std::string& path, Problems* problems) {
  if (std::ranges::count(choices, value) == 0)
    problems->Add(path,
                  absl::StrCat("expected one of ", absl::StrJoin(choices, ", "),
                               "; not ", Quoted(value)));
}

}  // namespace drawbridge
