#include "unprivileged-agent/cli/output.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/command_line.h"
#include "base/text.h"
#include "unprivileged-agent/kube/json.h"
#include "yaml-cpp/yaml.h"

namespace drawbridge {
namespace {

void Emit(const Json& json, YAML::Emitter* out) {
  if (json.is_object()) {
    *out << YAML::BeginMap;
    for (const auto& entry : json.items())
      Emit(entry.value(), &(*out << YAML::Key << entry.key() << YAML::Value));
    *out << YAML::EndMap;
  } else if (json.is_array()) {
    *out << (json.empty() ? YAML::Flow : YAML::Block) << YAML::BeginSeq;
    for (const Json& item : json) Emit(item, out);
    *out << YAML::EndSeq;
  } else if (json.is_string()) {
    // Unquoted, "1017" or "no" would come back as another type.
    *out << YAML::DoubleQuoted << json.get<std::string>();
  } else {
    *out << DumpJson(json);
  }
}

}  // namespace

std::string FormatTable(const std::vector<TableRow>& rows) {
  std::vector<TableRow> cells = rows;
  std::vector<size_t> widths;
  for (TableRow& row : cells) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      row[i] = row[i].empty() ? "-" : Printable(row[i]);
      widths[i] = std::max(widths[i], row[i].size());
    }
  }
  std::string table;
  for (const TableRow& row : cells) {
    for (size_t i = 0; i < row.size(); ++i)
      absl::StrAppend(&table, row[i],
                      i + 1 == row.size()
                          ? "\n"
                          : std::string(widths[i] - row[i].size() + 2, ' '));
  }
  return table;
}

std::string FormatDocument(const Json& document, const std::string& format) {
  if (format == "json") return DumpJson(document, 2) + "\n";
  YAML::Emitter out;
  Emit(document, &out);
  return absl::StrCat(out.c_str(), "\n");
}

Flag OutputFlag(std::string* format) {
  return {"output", "FORMAT", "table, json or yaml.", format, 'o'};
}

void CheckOutputFormatOrExit(const CommandLine& command,
                             const std::string& format) {
  if (format != "table" && format != "json" && format != "yaml")
    ExitWithUsageError(
        command, "--output is table, json or yaml, not " + Quoted(format));
}

}  // namespace drawbridge
