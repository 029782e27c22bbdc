#include "tests/lint/planted_faults.h"

#include <string>
#include <utility>

namespace drawbridge {

std::string UseAfterMove(std::string text) {
  const std::string moved = std::move(text);
  return moved + text;
}

}  // namespace drawbridge
