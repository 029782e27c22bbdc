#ifndef DRAWBRIDGE_TESTS_FUZZ_CHOICES_H_
#define DRAWBRIDGE_TESTS_FUZZ_CHOICES_H_

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"
#include "google/protobuf/message.h"

namespace drawbridge {

// Reads a fuzzer's input as a series of decisions. Past its end, each is 0.
class Choices {
 public:
  // `words` are the texts that mean something to the target.
  Choices(absl::string_view input, std::vector<std::string> words)
      : input_(input), words_(std::move(words)) {}

  bool has_more() const { return !input_.empty(); }

  // For a `limit` of up to 256.
  size_t Below(size_t limit);

  // Sets, adds or clears up to 7 fields, at any depth. Any message can result
  // that could have come over the wire.
  void Change(google::protobuf::Message* message);

 private:
  std::string Text();
  void ChangeOneField(google::protobuf::Message* message);

  absl::string_view input_;
  const std::vector<std::string> words_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_TESTS_FUZZ_CHOICES_H_
