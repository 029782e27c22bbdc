#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_OUTPUT_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_OUTPUT_H_

#include <string>
#include <vector>

#include "base/command_line.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

using TableRow = std::vector<std::string>;

// Aligned columns. Cells are made printable, and an empty one shows as "-".
std::string FormatTable(const std::vector<TableRow>& rows);

// `format` is "json" or "yaml".
std::string FormatDocument(const Json& document, const std::string& format);

// The -o flag, and the check of its value.
Flag OutputFlag(std::string* format);
void CheckOutputFormatOrExit(const CommandLine& command,
                             const std::string& format);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_OUTPUT_H_
