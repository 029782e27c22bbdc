#include "unprivileged-agent/cli/validate_command.h"

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <iostream>
#include <iterator>
#include <limits>
#include <map>
#include <set>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "base/command_line.h"
#include "base/files.h"
#include "base/status.h"
#include "base/text.h"
#include "proto/settings.pb.h"
#include "rules/problems.h"
#include "settings/node_config.h"
#include "unprivileged-agent/admission/admission.h"
#include "unprivileged-agent/admission/cpu_rules.h"
#include "unprivileged-agent/cli/cpu_flags.h"
#include "unprivileged-agent/cli/manifests.h"
#include "unprivileged-agent/families/families.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

constexpr int kExitInvalid = 1;
constexpr int kExitUnreadable = 2;

struct ValidateSettings {
  std::vector<std::string> files;
  bool recursive = false;
  std::string config;
  std::string cpu_mode;
};

void PrintProblems(const char* severity, const Problems& problems,
                   const Json& object) {
  if (problems.empty()) return;
  for (absl::string_view line :
       absl::StrSplit(std::string(problems.ToStatus().message()), '\n'))
    std::cout << severity << ": " << line << " ("
              << Printable(TextAt(object, "kind")) << " "
              << Quoted(TextAt(object, "metadata.name")) << ")\n";
}

// Manifests for the drivers that we replace would otherwise pass unchecked.
void InferDriverNames(const std::vector<Manifest>& manifests,
                      v1::NodeConfig* config) {
  auto mentions = [&](const std::string& name) {
    return std::ranges::any_of(manifests, [&](const Manifest& one) {
      return absl::StrContains(DumpJson(one.object), "\"" + name + "\"");
    });
  };
  if (mentions("dra.cpu") && !mentions(config->cpu().driver_name()))
    config->mutable_cpu()->set_driver_name("dra.cpu");
  if (mentions("dra.net") && !mentions(config->net().driver_name()))
    config->mutable_net()->set_driver_name("dra.net");
}

// Hidden folders and links are left out.
std::vector<std::string> FoldersIn(const std::filesystem::path& path) {
  std::vector<std::string> folders;
  for (const std::string& name : ListDirectory(path)) {
    if (std::error_code ignored;
        !name.starts_with('.') &&
        is_directory(symlink_status(path / name, ignored)))
      folders.push_back(path / name);
  }
  return folders;
}

// A folder stands for its files that end in .yaml, .yml or .json.
std::vector<std::string> FilesOf(std::vector<std::string> paths,
                                 bool recursive) {
  std::vector<std::string> files;
  for (size_t i = 0; i < paths.size(); ++i) {
    if (std::error_code ignored;
        paths[i] == "-" || !std::filesystem::is_directory(paths[i], ignored)) {
      files.push_back(paths[i]);
      continue;
    }
    for (const std::string& name : ListDirectory(paths[i])) {
      if (name.ends_with(".yaml") || name.ends_with(".yml") ||
          name.ends_with(".json"))
        files.push_back(std::filesystem::path(paths[i]) / name);
    }
    for (const std::string& folder : FoldersIn(paths[i])) {
      if (std::ranges::count(paths, folder) > 0) continue;
      if (recursive) {
        paths.push_back(folder);
      } else {
        std::cerr << "Note: " << Printable(folder)
                  << " is not read without -R.\n";
      }
    }
  }
  return files;
}

// What the last lines say.
struct Tally {
  size_t checked = 0;
  size_t invalid = 0;
  size_t unreadable_files = 0;
  // By kind.
  std::map<std::string, size_t> unchecked;
  // Those that a configuration is for, and that are not ours.
  std::set<std::string> other_drivers;
};

void NoteOtherDrivers(const Json& object, const std::set<std::string>& ours,
                      Tally* tally) {
  for (const char* path :
       {"spec.config", "spec.devices.config", "spec.spec.devices.config"}) {
    for (const Json& entry : ListAt(object, path)) {
      if (const std::string driver = TextAt(entry, "opaque.driver");
          !ours.contains(driver))
        tally->other_drivers.insert(Quoted(driver));
    }
  }
}

void PrintTally(const Tally& tally) {
  std::cout << tally.checked << (tally.checked == 1 ? " object" : " objects")
            << " checked";
  if (tally.checked > 0)
    std::cout << ", "
              << (tally.invalid == 0 ? "all valid"
                                     : absl::StrCat(tally.invalid, " invalid"));
  std::cout << ".\n";
  for (const auto& [kind, count] : tally.unchecked)
    std::cout << "Not checked, since no rule is about it: " << Printable(kind)
              << " (" << count << ").\n";
  if (!tally.other_drivers.empty())
    std::cout << "Not checked, since the driver is not Drawbridge's: the "
                 "configuration for "
              << absl::StrJoin(tally.other_drivers, ", ") << ".\n";
  if (tally.unreadable_files > 0)
    std::cout << "Not checked, since it could not be read: "
              << tally.unreadable_files
              << (tally.unreadable_files == 1 ? " file" : " files") << ".\n";
}

// The exit status.
absl::StatusOr<int> Validate(const ValidateSettings& settings) {
  ASSIGN_OR_RETURN(v1::NodeConfig config, LoadNodeConfig(settings.config, ""));
  Tally tally;
  std::vector<Manifest> manifests;
  for (const std::string& file : FilesOf(settings.files, settings.recursive)) {
    absl::StatusOr<std::vector<Manifest>> more = ReadManifests(file);
    if (more.ok()) {
      std::ranges::move(*more, std::back_inserter(manifests));
    } else {
      std::cerr << "error: " << more.status().message() << "\n";
      ++tally.unreadable_files;
    }
  }
  if (manifests.empty() && tally.unreadable_files == 0)
    return absl::InvalidArgumentError(
        Printable(absl::StrJoin(settings.files, ", ")) +
        ": no objects to check");
  if (settings.config.empty()) InferDriverNames(manifests, &config);
  CpuRules rules(config);
  if (!settings.cpu_mode.empty() || settings.config.empty())
    rules.mode = settings.cpu_mode;
  const Admission admission(std::move(rules), AllFamilies(config));
  ManifestObjects objects(manifests);
  const std::set<std::string> drivers = DriverNames(AllFamilies(config));
  for (const auto& [object, places] : manifests) {
    Verdict verdict{places, places};
    if (TextAt(object, "apiVersion").starts_with("akri.sh/"))
      verdict.warnings.Add("apiVersion",
                           "Drawbridge does not read Akri's objects; see "
                           "\"Coming from Akri\" in discovery.md");
    if (Admission::HasRulesFor(object)) {
      RETURN_IF_ERROR(admission.Check(
          object, TextAt(object, "metadata.namespace"), &objects, &verdict));
      NoteOtherDrivers(object, drivers, &tally);
      ++tally.checked;
    } else {
      ++tally.unchecked[TextAt(object, "kind")];
    }
    PrintProblems("error", verdict.denials, object);
    PrintProblems("warning", verdict.warnings, object);
    tally.invalid += !verdict.denials.empty();
  }
  PrintTally(tally);
  if (tally.unreadable_files > 0) return kExitUnreadable;
  return tally.invalid == 0 ? 0 : kExitInvalid;
}

}  // namespace

int ValidateCommand(int argc, char** argv) {
  ValidateSettings settings;
  const CommandLine command{
      .program = "drawbridge validate",
      .usage = "[FLAG...] -f FILE...",
      .summary =
          "Applies the admission webhook's rules to manifests, with no "
          "cluster. The exit\nstatus is 0 if they are valid, 1 if not, and 2 "
          "if they cannot be read.",
      .flags =
          {
              {"file", "FILE",
               "YAML or JSON documents, a folder of them, or - for standard "
               "input.",
               &settings.files, 'f'},
              {"recursive", nullptr, "Also read the folders inside a folder.",
               &settings.recursive, 'R'},
              {"cpu-mode", "MODE",
               "The cluster's cpu.mode. Without it or --config, each request "
               "implies one.",
               &settings.cpu_mode},
              {"config", "FILE", "The cluster's node configuration.",
               &settings.config},
          },
      .max_operands = std::numeric_limits<size_t>::max()};
  for (std::string& file : ParseOrExit(command, argc, argv))
    settings.files.push_back(std::move(file));
  if (settings.files.empty())
    ExitWithUsageError(command, "give at least one file, with -f");
  CheckCpuFlagsOrExit(command, {.mode = settings.cpu_mode});
  const absl::StatusOr<int> status = Validate(settings);
  return ExitStatus(command, status.status()) == 0 ? *status : kExitUnreadable;
}

}  // namespace drawbridge
