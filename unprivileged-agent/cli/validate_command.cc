#include "unprivileged-agent/cli/validate_command.h"

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <iostream>
#include <iterator>
#include <limits>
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
#include "base/node_config.h"
#include "base/problems.h"
#include "base/status.h"
#include "base/text.h"
#include "proto/settings.pb.h"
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

absl::StatusOr<std::vector<Manifest>> ReadAll(std::vector<std::string> paths,
                                              bool recursive) {
  std::vector<Manifest> manifests;
  for (size_t i = 0; i < paths.size(); ++i) {
    ASSIGN_OR_RETURN(std::vector<Manifest> more, ReadManifests(paths[i]));
    std::ranges::move(more, std::back_inserter(manifests));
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
  return manifests;
}

// Whether every object is valid.
absl::StatusOr<bool> Validate(const ValidateSettings& settings) {
  ASSIGN_OR_RETURN(v1::NodeConfig config, LoadNodeConfig(settings.config, ""));

  ASSIGN_OR_RETURN(const std::vector<Manifest> manifests,
                   ReadAll(settings.files, settings.recursive));
  if (manifests.empty())
    return absl::InvalidArgumentError(
        Printable(absl::StrJoin(settings.files, ", ")) +
        ": no objects to check");

  if (settings.config.empty()) InferDriverNames(manifests, &config);
  CpuRules rules(config);
  if (!settings.cpu_mode.empty() || settings.config.empty())
    rules.mode = settings.cpu_mode;
  const Admission admission(std::move(rules), AllFamilies(config));
  ManifestObjects objects(manifests);
  size_t invalid = 0;
  for (const auto& [object, places] : manifests) {
    Verdict verdict{places, places};
    RETURN_IF_ERROR(admission.Check(
        object, TextAt(object, "metadata.namespace"), &objects, &verdict));
    PrintProblems("error", verdict.denials, object);
    PrintProblems("warning", verdict.warnings, object);
    invalid += !verdict.denials.empty();
  }
  std::cout << manifests.size()
            << (manifests.size() == 1 ? " object" : " objects") << " checked, "
            << (invalid == 0 ? "all valid" : absl::StrCat(invalid, " invalid"))
            << ".\n";
  return invalid == 0;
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
  const absl::StatusOr<bool> is_valid = Validate(settings);
  if (ExitStatus(command, is_valid.status()) != 0) return kExitUnreadable;
  return *is_valid ? 0 : kExitInvalid;
}

}  // namespace drawbridge
