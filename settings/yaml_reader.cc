#include "settings/yaml_reader.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "base/status.h"
#include "base/text.h"
#include "google/protobuf/descriptor.h"
#include "google/protobuf/message.h"
#include "rules/problems.h"
#include "yaml-cpp/depthguard.h"
#include "yaml-cpp/eventhandler.h"
#include "yaml-cpp/yaml.h"

namespace drawbridge {
namespace {

using ::google::protobuf::FieldDescriptor;

// Checks the limits, and replaces each "<<" by the entries that it stands for.
absl::Status Expand(YAML::Node node, int depth, int max_values, int* values) {
  if (depth > kMaxYamlDepth)
    return absl::InvalidArgumentError(
        absl::StrCat("nested deeper than ", kMaxYamlDepth, " levels"));
  if (++*values > max_values)
    return absl::InvalidArgumentError(
        absl::StrCat("more than ", max_values, " values"));
  std::vector<YAML::Node> merged;
  for (const auto& entry : node) {
    const YAML::Node& item = entry;
    RETURN_IF_ERROR(Expand(node.IsMap() ? entry.second : item, depth + 1,
                           max_values, values));
    if (!node.IsMap() || entry.first.Scalar() != "<<") continue;
    if (entry.second.IsMap()) merged.push_back(entry.second);
    for (size_t i = 0; entry.second.IsSequence() && i < entry.second.size();
         ++i)
      merged.push_back(entry.second[i]);
  }
  if (merged.empty() || !std::ranges::all_of(merged, &YAML::Node::IsMap))
    return absl::OkStatus();
  node.remove("<<");
  std::set<std::string> keys;
  for (const auto& entry : node) keys.insert(entry.first.Scalar());
  for (const YAML::Node& source : merged) {
    for (const auto& entry : source) {
      if (keys.insert(entry.first.Scalar()).second)
        node.force_insert(entry.first, entry.second);
    }
  }
  return absl::OkStatus();
}

// Reads a field's value, or one more item of it if it is a list.
void ReadOneValue(const YAML::Node& node, const std::string& path,
                  const FieldDescriptor* field,
                  google::protobuf::Message* message, Problems* problems) {
  const google::protobuf::Reflection* access = message->GetReflection();
  const bool is_item = field->is_repeated();
  if (field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE) {
    ReadYamlInto(node, path,
                 is_item ? access->AddMessage(message, field)
                         : access->MutableMessage(message, field),
                 problems);
    return;
  }
  // Quoted text has the tag "!".
  if (node.Tag().starts_with('!') && node.Tag() != "!") {
    problems->Add(path, "\"!\" starts a YAML tag, which means nothing here");
    return;
  }
  if (!node.IsScalar()) {
    problems->Add(path, "expected a single value");
    return;
  }
  const std::string& text = node.Scalar();
  uint32_t number = 0;
  bool on = false;
  if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
    if (text != Printable(text)) {
      problems->Add(path,
                    absl::StrCat(Quoted(text), " is not printable ASCII"));
    } else if (is_item) {
      access->AddString(message, field, text);
    } else {
      access->SetString(message, field, text);
    }
  } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_BOOL) {
    if (!YAML::convert<bool>::decode(node, on))
      problems->Add(path,
                    absl::StrCat("expected true or false, not ", Quoted(text)));
    access->SetBool(message, field, on);
  } else if (absl::StartsWithIgnoreCase(text, "0x")
                 ? !absl::SimpleHexAtoi(text, &number)
                 : !absl::SimpleAtoi(text, &number)) {
    problems->Add(
        path, absl::StrCat("expected a whole number from 0 to 4294967295, not ",
                           Quoted(text)));
  } else if (is_item) {
    access->AddUInt32(message, field, number);
  } else {
    access->SetUInt32(message, field, number);
  }
}

// A mapping changes only the keys that it names.
void ReadMap(const YAML::Node& node, const std::string& path,
             const FieldDescriptor* field, google::protobuf::Message* message,
             Problems* problems) {
  if (!node.IsMap()) {
    problems->Add(path, "expected entries, written as name: value");
    return;
  }
  std::set<std::string> seen;
  for (const auto& entry : node) {
    const std::string entry_path =
        absl::StrCat(path, ".", entry.first.Scalar().substr(0, 100));
    problems->SetLine(entry_path, entry.first.Mark().line + 1);
    if (!seen.insert(entry.first.Scalar()).second)
      problems->Add(entry_path, "given twice");
    google::protobuf::Message* pair =
        message->GetReflection()->AddMessage(message, field);
    ReadOneValue(entry.first, entry_path, field->message_type()->map_key(),
                 pair, problems);
    ReadOneValue(entry.second, entry_path, field->message_type()->map_value(),
                 pair, problems);
  }
}

void ReadField(const YAML::Node& node, const std::string& path,
               const FieldDescriptor* field, google::protobuf::Message* message,
               Problems* problems) {
  // An empty section or list is harmless. An empty scalar is not: it would lift
  // a limit.
  if (node.IsNull() &&
      (field->is_repeated() || field->message_type() != nullptr))
    return;
  if (!field->is_repeated()) {
    ReadOneValue(node, path, field, message, problems);
    return;
  }
  if (field->is_map()) {
    ReadMap(node, path, field, message, problems);
    return;
  }
  if (!node.IsSequence()) {
    problems->Add(path, "expected a list, such as [a, b]");
    return;
  }
  message->GetReflection()->ClearField(message, field);
  size_t index = 0;
  for (const YAML::Node& item : node) {
    std::string item_path = ItemPath(path, index++);
    problems->SetLine(item_path, item.Mark().line + 1);
    ReadOneValue(item, item_path, field, message, problems);
  }
}

bool IsWide(const std::string& text) { return absl::StrContains(text, '\0'); }

// yaml-cpp takes a lone carriage return for part of a line, and so of a
// comment. And in joined files it skips only the first byte order mark.
std::string WithPlainLines(const std::string& text) {
  if (IsWide(text)) return text;
  return absl::StrReplaceAll(
      absl::StrReplaceAll(text, {{"\r\n", "\n"}, {"\r", "\n"}}),
      {{"\n\xef\xbb\xbf", "\n"}});
}

// Keeps only where the last document and the last scalar began.
struct Progress final : YAML::EventHandler {
  using Mark = YAML::Mark;
  void OnDocumentStart(const Mark& start) override { document = start; }
  void OnDocumentEnd() override {}
  void OnNull(const Mark&, YAML::anchor_t) override {}
  void OnAlias(const Mark&, YAML::anchor_t) override {}
  void OnScalar(const Mark& start, const std::string&, YAML::anchor_t,
                const std::string&) override {
    scalar = start;
  }
  void OnSequenceStart(const Mark&, const std::string&, YAML::anchor_t,
                       YAML::EmitterStyle::value) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(const Mark&, const std::string&, YAML::anchor_t,
                  YAML::EmitterStyle::value) override {}
  void OnMapEnd() override {}

  Mark document = Mark::null_mark();
  Mark scalar;
};

// Adds an empty comment, in UTF-16 if `text` is.
std::string WithLastComment(const std::string& text) {
  if (!IsWide(text)) return text + " #";
  const bool is_big_endian = text[0] == '\0' || text[0] == '\xfe';
  return text + std::string(is_big_endian ? "\0 \0#" : " \0#\0", 4);
}

// Throws at two mistakes that YAML::LoadAll overlooks. At a comma outside any
// list, it finds empty documents until memory runs out. And an open quote takes
// in the rest of the text, if that ends with a line break.
void CheckSyntax(const std::string& text) {
  std::istringstream stream(WithLastComment(text));
  YAML::Parser parser(stream);
  Progress at;
  try {
    for (int last = at.document.pos; parser.HandleNextDocument(at);
         last = at.document.pos) {
      if (at.document.pos == last)
        throw YAML::ParserException(at.document, "a stray comma or other sign");
    }
  } catch (const YAML::ParserException& error) {
    if (error.msg != YAML::ErrorMsg::EOF_IN_SCALAR &&
        error.msg != YAML::ErrorMsg::DOC_IN_SCALAR)
      throw;
    throw YAML::ParserException(at.scalar,
                                "a quote here or just below is never closed");
  }
}

// The error's message, with two causes that cannot be seen in an editor.
std::string Explain(const YAML::Exception& error, const std::string& text) {
  const std::vector<absl::string_view> lines = absl::StrSplit(text, '\n');
  const absl::string_view line =
      static_cast<size_t>(error.mark.line) < lines.size()
          ? lines[error.mark.line]
          : "";
  if (absl::StrContains(line, '\t'))
    return "this line has a tab, and YAML is indented with spaces";
  return absl::StrContains(text, "\xc2\xa0")
             ? error.msg +
                   "; the file has a no-break space, which YAML takes for a "
                   "letter"
             : error.msg;
}

}  // namespace

absl::StatusOr<std::vector<YAML::Node>> ParseYamlDocuments(
    const std::string& text, absl::string_view name, int max_values) {
  std::vector<YAML::Node> documents;
  const std::string plain = WithPlainLines(text);
  try {
    CheckSyntax(plain);
    documents = YAML::LoadAll(plain);
  } catch (const YAML::DeepRecursion&) {
    return absl::InvalidArgumentError(absl::StrCat(
        Printable(name), ": nested deeper than ", kMaxYamlDepth, " levels"));
  } catch (const YAML::Exception& error) {
    return absl::InvalidArgumentError(
        Printable(absl::StrCat(name, ":", error.mark.line + 1,
                               ": not valid YAML: ", Explain(error, plain))));
  }
  std::vector<YAML::Node> filled;
  int values = 0;
  for (const YAML::Node& document : documents) {
    RETURN_IF_ERROR(
        WithContext(Expand(document, 0, max_values, &values), Printable(name)));
    if (!document.IsNull()) filled.push_back(document);
  }
  return filled;
}

YAML::Node YamlChild(const YAML::Node& node, const std::string& key) {
  return node.IsMap() && node[key] ? node[key] : YAML::Node();
}

void ReadYamlInto(const YAML::Node& node, const std::string& path,
                  google::protobuf::Message* message, Problems* problems) {
  if (!node.IsMap()) {
    problems->Add(path, "expected fields, written as name: value");
    return;
  }
  std::map<std::string, const FieldDescriptor*> fields;
  std::vector<std::string> names;
  for (int i = 0; i < message->GetDescriptor()->field_count(); ++i) {
    const FieldDescriptor* field = message->GetDescriptor()->field(i);
    fields[names.emplace_back(field->json_name())] = field;
  }
  std::set<std::string> seen;
  for (const auto& entry : node) {
    const std::string& key = entry.first.Scalar();
    std::string field_path =
        absl::StrCat(path, path.empty() ? "" : ".", key.substr(0, 100));
    problems->SetLine(field_path, entry.first.Mark().line + 1);
    if (!fields.contains(key)) {
      problems->Add(field_path, absl::StrCat("unknown field; expected one of ",
                                             absl::StrJoin(names, ", ")));
    } else if (!seen.insert(key).second) {
      problems->Add(field_path, "given twice");
    } else {
      ReadField(entry.second, field_path, fields[key], message, problems);
    }
  }
}

}  // namespace drawbridge
