#include "unprivileged-agent/kube/quantity.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include "absl/numeric/int128.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

constexpr absl::string_view kBinaryLetters = "KMGTPE";
constexpr absl::string_view kDecimalLetters = "kMGTPE";

// A suffix multiplies by 10^decimal and 2^binary.
struct Scale {
  int64_t decimal = 0;
  int binary = 0;
};

std::optional<Scale> ParseSuffix(absl::string_view suffix) {
  if (suffix.empty()) return Scale();
  if (const size_t at = absl::string_view("mun").find(suffix[0]);
      suffix.size() == 1 && at != absl::string_view::npos)
    return Scale{.decimal = -3 * static_cast<int64_t>(at + 1)};
  if (const size_t at = kDecimalLetters.find(suffix[0]);
      suffix.size() == 1 && at != absl::string_view::npos)
    return Scale{.decimal = 3 * static_cast<int64_t>(at + 1)};
  if (const size_t at = kBinaryLetters.find(suffix[0]);
      suffix.substr(1) == "i" && at != absl::string_view::npos)
    return Scale{.binary = 10 * static_cast<int>(at + 1)};
  if (int32_t exponent = 0; (suffix[0] == 'e' || suffix[0] == 'E') &&
                            absl::SimpleAtoi(suffix.substr(1), &exponent))
    return Scale{.decimal = exponent};
  return std::nullopt;
}

std::string WithLargestSuffix(int64_t value, int64_t step,
                              absl::string_view letters,
                              absl::string_view ending) {
  size_t steps = 0;
  for (; value != 0 && value % step == 0; value /= step) ++steps;
  return steps == 0 ? absl::StrCat(value)
                    : absl::StrCat(value, letters.substr(steps - 1, 1), ending);
}

struct WideQuantity {
  absl::int128 millis = 0;
  bool is_exact = true;
};

// As Quantity, but cut at `most`.
std::optional<WideQuantity> ParseUpTo(const Json& value, absl::uint128 most) {
  if (!value.is_string() && !value.is_number()) return std::nullopt;
  const std::string whole_text =
      value.is_string() ? value.get<std::string>() : DumpJson(value);
  absl::string_view text = absl::StripAsciiWhitespace(whole_text);
  const bool is_negative = absl::ConsumePrefix(&text, "-");
  if (!is_negative) absl::ConsumePrefix(&text, "+");

  const absl::string_view number =
      text.substr(0, text.find_first_not_of("0123456789."));
  std::optional<Scale> scale = ParseSuffix(text.substr(number.size()));
  if (!scale || number.empty() || number == "." ||
      std::ranges::count(number, '.') > 1)
    return std::nullopt;

  WideQuantity quantity;
  absl::uint128 millis = 0;
  int64_t exponent = scale->decimal + 3;
  bool is_fraction = false;
  for (const char c : number) {
    if (c == '.') {
      is_fraction = true;
    } else if (millis < absl::uint128(1) << 60) {
      millis = millis * 10 + (c - '0');
      exponent -= is_fraction;
    } else {
      quantity.is_exact &= c == '0';
      exponent += !is_fraction;
    }
  }
  millis <<= scale->binary;
  for (; exponent < 0 && millis != 0; ++exponent, millis /= 10)
    quantity.is_exact &= millis % 10 == 0;
  for (; exponent > 0 && millis != 0 && millis <= most; --exponent)
    millis *= 10;
  millis += !quantity.is_exact;
  quantity.is_exact &= millis <= most;
  quantity.millis =
      absl::int128(std::min(millis, most)) * (is_negative ? -1 : 1);
  return quantity;
}

}  // namespace

std::optional<Quantity> ParseQuantity(const Json& value) {
  const std::optional<WideQuantity> wide =
      ParseUpTo(value, Quantity::kMaxMillis);
  if (!wide) return std::nullopt;
  return Quantity{static_cast<int64_t>(wide->millis), wide->is_exact};
}

std::optional<absl::int128> ParseExactMillis(const Json& value) {
  // Kubernetes cuts some quantities at the largest int64.
  const std::optional<WideQuantity> wide = ParseUpTo(
      value, absl::uint128(std::numeric_limits<int64_t>::max()) * 1000);
  if (!wide || !wide->is_exact) return std::nullopt;
  return wide->millis;
}

std::string FormatMillis(int64_t millis) {
  return millis % 1000 == 0 ? absl::StrCat(millis / 1000)
                            : absl::StrCat(millis, "m");
}

std::string CountQuantity(int64_t count) {
  return WithLargestSuffix(count, 1000, kDecimalLetters, "");
}

std::string BytesQuantity(int64_t bytes) {
  return bytes % 1024 == 0 ? WithLargestSuffix(bytes, 1024, kBinaryLetters, "i")
                           : CountQuantity(bytes);
}

}  // namespace drawbridge
