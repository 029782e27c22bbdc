#include "base/command_line.h"

#include <getopt.h>

#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/string_view.h"
#include "base/text.h"

namespace drawbridge {
namespace {

// Above every letter, so that getopt_long's result tells the two forms apart.
constexpr int kFirstLongOption = 256;

std::string Help(const CommandLine& command, const std::vector<Flag>& flags) {
  std::string help =
      absl::StrCat("Usage: ", command.program, " ", command.usage, "\n\n",
                   command.summary, "\n\nFlags:\n");
  for (const Flag& flag : flags) {
    std::string initial;
    if (const auto* text = std::get_if<std::string*>(&flag.value))
      initial = **text;
    if (const auto* number = std::get_if<uint32_t*>(&flag.value))
      initial = absl::StrCat(**number);
    absl::StrAppend(&help, "  ");
    if (flag.letter != 0) absl::StrAppendFormat(&help, "-%c, ", flag.letter);
    absl::StrAppend(&help, "--", flag.name);
    if (flag.value_name != nullptr)
      absl::StrAppend(&help, " ", flag.value_name);
    absl::StrAppend(&help, "\n        ", flag.help, "\n");
    if (!initial.empty())
      absl::StrAppend(&help, "        Default: ", Printable(initial), "\n");
  }
  return help;
}

bool Store(const Flag& flag, const char* value) {
  if (const auto* number = std::get_if<uint32_t*>(&flag.value))
    return absl::SimpleAtoi(value, *number);
  if (const auto* on = std::get_if<bool*>(&flag.value)) **on = true;
  if (const auto* text = std::get_if<std::string*>(&flag.value)) **text = value;
  if (const auto* list = std::get_if<std::vector<std::string>*>(&flag.value))
    (*list)->emplace_back(value);
  return true;
}

}  // namespace

// NOLINTBEGIN(concurrency-mt-unsafe): these run before any thread starts.

std::vector<std::string> ParseOrExit(const CommandLine& command, int argc,
                                     char** argv) {
  bool help = false;
  bool version = false;
  std::vector<Flag> flags = command.flags;
  flags.push_back({"help", nullptr, "Show this text.", &help, 'h'});
  flags.push_back({"version", nullptr, "Show the version.", &version});
  const std::string help_text = Help(command, flags);

  std::string letters = ":";
  std::vector<option> options;
  std::map<int, const Flag*> by_code;
  for (const Flag& flag : flags) {
    int code = kFirstLongOption + static_cast<int>(options.size());
    bool has_value = flag.value_name != nullptr;
    options.push_back({flag.name, has_value ? required_argument : no_argument,
                       nullptr, code});
    by_code[code] = &flag;
    if (flag.letter == 0) continue;
    by_code[flag.letter] = &flag;
    absl::StrAppendFormat(&letters, "%c%s", flag.letter, has_value ? ":" : "");
  }
  options.push_back({});

  for (int code = 0; (code = getopt_long(argc, argv, letters.c_str(),
                                         options.data(), nullptr)) != -1;) {
    bool is_letter = optopt > 0 && optopt < kFirstLongOption;
    std::string given =
        is_letter ? absl::StrFormat("-%c", optopt) : argv[optind - 1];
    if (code == ':')
      ExitWithUsageError(command,
                         absl::StrCat(Quoted(given), " needs a value"));
    if (code == '?' && optopt >= kFirstLongOption)
      ExitWithUsageError(command, absl::StrCat("--", by_code.at(optopt)->name,
                                               " takes no value"));
    if (code == '?')
      ExitWithUsageError(command, absl::StrCat("unknown flag ", Quoted(given)));
    if (!Store(*by_code.at(code), optarg)) {
      ExitWithUsageError(
          command, absl::StrCat("--", by_code.at(code)->name,
                                " needs a whole number, not ", Quoted(optarg)));
    }
  }
  if (help || version) {
    std::cout << (help ? help_text
                       : absl::StrCat(command.program, " ", kVersion, "\n"));
    std::exit(0);
  }
  std::vector<std::string> operands(argv + optind, argv + argc);
  if (operands.size() > command.max_operands) {
    ExitWithUsageError(command,
                       absl::StrCat("unexpected argument ",
                                    Quoted(operands[command.max_operands])));
  }
  return operands;
}

void ExitWithUsageError(const CommandLine& command, absl::string_view problem) {
  std::cerr << command.program << ": " << problem << "\nTry '"
            << command.program << " --help'.\n";
  std::exit(kExitUsage);
}

std::string Environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// NOLINTEND(concurrency-mt-unsafe)

int ExitStatus(const CommandLine& command, const absl::Status& status) {
  if (status.ok()) return 0;
  std::cerr << command.program << ": " << status.message() << "\n";
  return 1;
}

}  // namespace drawbridge
