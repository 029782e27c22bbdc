#include "unprivileged-agent/cli/cdi_command.h"

#include <iostream>
#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/command_line.h"
#include "base/files.h"
#include "base/status.h"
#include "base/text.h"
#include "unprivileged-agent/cli/cdi_specs.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

// Away from the node's own libraries, which the host's must not hide.
constexpr char kHostFilesInNode[] = "/mnt/drawbridge/host";

absl::Status PrintForNode(const std::vector<std::string>& further_folders) {
  std::vector<CdiSpec> specs = ReadCdiSpecs(DefaultCdiFolders());
  for (const std::string& folder : further_folders) {
    RETURN_IF_ERROR(ReadDirectory(folder).status());
    const std::vector<CdiSpec> found = ReadCdiSpecs({folder});
    if (found.empty())
      std::cerr << "warning: " << Printable(folder)
                << " has no CDI spec, whose name would end in .json or .yaml\n";
    specs.insert(specs.end(), found.begin(), found.end());
  }
  // A broken spec must neither keep a node from its other devices, nor hide a
  // sound entry. The volumes come from a second pass, without the entries that
  // are overridden.
  std::erase_if(specs, [](const CdiSpec& spec) {
    const absl::Status status =
        spec.contents.ok()
            ? RelocateCdiSpec(*spec.contents, kHostFilesInNode).status()
            : spec.contents.status();
    if (!status.ok())
      std::cerr << "warning: leaving out the CDI spec " << Printable(spec.file)
                << ": " << status.message()
                << ". Have its vendor's tool write it again\n";
    return !status.ok();
  });
  Json result = {{"specs", Json::array()}, {"volumes", Json::array()}};
  std::map<std::string, bool> binds;
  for (const CdiSpec& spec : WithoutOverriddenDevices(specs)) {
    ASSIGN_OR_RETURN(const RelocatedCdiSpec relocated,
                     RelocateCdiSpec(*spec.contents, kHostFilesInNode));
    result["specs"].push_back(relocated.contents);
    for (const auto& [path, is_written] : relocated.binds)
      binds[path] |= is_written;
  }
  for (const auto& [path, is_written] : binds)
    result["volumes"].push_back(absl::StrCat(path, ":", kHostFilesInNode, path,
                                             is_written ? "" : ":ro"));
  std::cout << DumpJson(result, 2) << "\n";
  return absl::OkStatus();
}

}  // namespace

int CdiCommand(int argc, char** argv) {
  std::vector<std::string> folders;
  const CommandLine command{
      .program = "drawbridge cdi",
      .usage = "[FLAG...]",
      .summary =
          "Prints this host's CDI specs as a rootless node needs them, and the "
          "volumes that\ngive the node their files, as JSON. "
          "`drawbridge-usernetes add` runs it.",
      .flags = {{"cdi-dir", "DIR",
                 "A further folder of specs, which wins over /etc/cdi and "
                 "/run/cdi.",
                 &folders}}};
  ParseOrExit(command, argc, argv);
  return ExitStatus(command, PrintForNode(folders));
}

}  // namespace drawbridge
