// Faults that clang-tidy must find: here, a class with a wrong name.

#ifndef DRAWBRIDGE_TESTS_LINT_PLANTED_FAULTS_H_
#define DRAWBRIDGE_TESTS_LINT_PLANTED_FAULTS_H_

#include <string>

namespace drawbridge {

class wrong_name {};

// Reads `text` after moving from it.
std::string UseAfterMove(std::string text);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_TESTS_LINT_PLANTED_FAULTS_H_
