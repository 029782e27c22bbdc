#include "batch/run/steps.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <iostream>
#include <ranges>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "base/status.h"
#include "base/text.h"
#include "base/unique_fd.h"
#include "batch/run/child.h"

namespace drawbridge {
namespace {

constexpr off_t kMaxShownBytes = 1 << 20;
constexpr size_t kShownLines = 15;

// Go's errors have their cause at the end.
std::string Shortened(absl::string_view line) {
  constexpr size_t kEndSize = 250;
  return line.size() <= 2 * kEndSize
             ? std::string(line)
             : absl::StrCat(line.substr(0, kEndSize), " ... ",
                            line.substr(line.size() - kEndSize));
}

}  // namespace

absl::StatusOr<Child> Steps::Start(const std::string& step) {
  log_ = UniqueFd(memfd_create("log", MFD_CLOEXEC));
  read_ = 0;
  if (!log_.valid() || fcntl(log_.get(), F_SETFL, O_APPEND) != 0)
    return ErrnoStatus("make a step's log");
  std::vector<std::string> command = command_;
  command.push_back(step);
  return Child::Start(command, variables_, log_.get());
}

std::vector<std::string> Steps::NewLines() {
  const off_t end = lseek(log_.get(), 0, SEEK_END);
  read_ = std::max(read_, end - kMaxShownBytes);
  std::string text(std::max<off_t>(end - read_, 0), '\0');
  text.resize(
      std::max<ssize_t>(pread(log_.get(), text.data(), text.size(), read_), 0));
  text.resize(text.rfind('\n') + 1);
  read_ += static_cast<off_t>(text.size());
  std::vector<std::string> lines;
  for (const absl::string_view line :
       absl::StrSplit(text, absl::ByAnyChar("\r\n"), absl::SkipWhitespace()))
    lines.push_back(Printable(Shortened(absl::StripAsciiWhitespace(line))));
  return lines;
}

void Steps::Relay(const std::string& prefix) {
  if (!is_verbose_) return;
  for (const std::string& line : NewLines())
    std::cerr << absl::StrCat(prefix, line, "\n");
}

std::string Steps::ExplainFailure(const std::string& prefix, int status) {
  Relay(prefix);
  read_ = 0;
  std::vector<std::string> lines = NewLines();
  if (lines.size() > kShownLines)
    lines.erase(lines.begin(), lines.end() - kShownLines);
  for (const std::string& line :
       is_verbose_ ? std::vector<std::string>() : lines)
    std::cerr << absl::StrCat(prefix, line, "\n");
  // make only repeats that its recipe has failed.
  std::erase_if(lines, [](const std::string& line) {
    return line.starts_with("make") && absl::StrContains(line, ": *** [");
  });
  for (const std::string& line : std::views::reverse(lines)) {
    if (absl::StartsWithIgnoreCase(line, "error: ")) return line.substr(7);
  }
  return lines.empty() ? absl::StrCat("it has ended with status ", status)
                       : lines.back();
}

}  // namespace drawbridge
