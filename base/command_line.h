// Flags and help, the same for every program.

#ifndef DRAWBRIDGE_BASE_COMMAND_LINE_H_
#define DRAWBRIDGE_BASE_COMMAND_LINE_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace drawbridge {

inline constexpr char kVersion[] = "0.2.0";

// The exit status for a wrong command line.
inline constexpr int kExitUsage = 2;

struct Flag {
  // Without the dashes.
  const char* name;
  // How help shows the value, such as "FILE"; null for a switch.
  const char* value_name;
  const char* help;
  // Holds the default, and receives the value. A list takes every occurrence.
  std::variant<bool*, uint32_t*, std::string*, std::vector<std::string>*> value;
  char letter = 0;
};

struct CommandLine {
  const char* program;
  // What follows the program's name in the usage line.
  const char* usage;
  const char* summary;
  std::vector<Flag> flags;
  size_t max_operands = 0;
};

// Sets the flags and returns the operands. Exits after --help and --version,
// and after saying what is wrong with the arguments.
std::vector<std::string> ParseOrExit(const CommandLine& command, int argc,
                                     char** argv);

[[noreturn]] void ExitWithUsageError(const CommandLine& command,
                                     absl::string_view problem);

// Prints a failure, and returns the exit status for main.
int ExitStatus(const CommandLine& command, const absl::Status& status);

// The variable's value, or "".
std::string Environment(const char* name);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BASE_COMMAND_LINE_H_
