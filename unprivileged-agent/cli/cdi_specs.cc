#include "unprivileged-agent/cli/cdi_specs.h"

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <ranges>
#include <set>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/files.h"
#include "base/status.h"
#include "base/text.h"
#include "rules/cdi_files.h"
#include "unprivileged-agent/cli/manifests.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

absl::StatusOr<Json> ReadCdiSpec(const std::string& file) {
  ASSIGN_OR_RETURN(const std::vector<Manifest> documents, ReadManifests(file));
  if (documents.size() != 1 || ListAt(documents[0].object, "devices").empty() ||
      TextAt(documents[0].object, "cdiVersion").empty())
    return absl::InvalidArgumentError(
        Printable(file) +
        ": expected one CDI spec, with cdiVersion and devices");
  return documents[0].object;
}

// The mappings in the list `parent[key]`.
std::vector<Json*> Entries(Json* parent, const char* key) {
  std::vector<Json*> entries;
  if (ListAt(*parent, key).empty()) return entries;
  for (Json& entry : (*parent)[key]) {
    if (entry.is_object()) entries.push_back(&entry);
  }
  return entries;
}

// The containerEdits of the whole spec, and of each device.
std::vector<Json*> AllEdits(Json* spec) {
  std::vector<Json*> owners = Entries(spec, "devices");
  owners.push_back(spec);
  std::vector<Json*> edits;
  for (Json* owner : owners) {
    if (JsonAt(*owner, "containerEdits").is_object())
      edits.push_back(&(*owner)["containerEdits"]);
  }
  return edits;
}

// Whether `parent[key]` is absent, or a list of mappings that each have
// `field`.
absl::Status CheckEntries(const Json& parent, const char* key,
                          const char* field) {
  const Json& list = JsonAt(parent, key);
  if (list.is_null() ||
      (list.is_array() && std::ranges::none_of(list, [&](const Json& entry) {
         return TextAt(entry, field).empty();
       })))
    return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(key, ": expected a list of mappings, each with a ", field));
}

absl::Status CheckShape(Json* spec) {
  if (std::ranges::count(TextAt(*spec, "kind"), '/') != 1)
    return absl::InvalidArgumentError("kind: expected VENDOR/CLASS");
  RETURN_IF_ERROR(CheckEntries(*spec, "devices", "name"));
  for (const Json* edits : AllEdits(spec)) {
    RETURN_IF_ERROR(CheckEntries(*edits, "deviceNodes", "path"));
    RETURN_IF_ERROR(CheckEntries(*edits, "hooks", "path"));
    RETURN_IF_ERROR(CheckEntries(*edits, "mounts", "hostPath"));
    RETURN_IF_ERROR(CheckEntries(*edits, "mounts", "containerPath"));
  }
  return absl::OkStatus();
}

// A daemon's socket comes and goes with it, and a node that binds one would not
// start meanwhile. NVIDIA's specs name some that CUDA does without.
bool MountsDaemonSocket(const Json& mount) {
  const std::string path = TextAt(mount, "hostPath");
  std::error_code ignored;
  return std::filesystem::is_socket(path, ignored) ||
         ((path.starts_with("/run/") || path.starts_with("/var/run/")) &&
          path.ends_with("/socket"));
}

struct HostFile {
  // The spec's field that names it.
  Json* field;
  // Without symbolic links, whose targets the node would lack.
  std::string path;
  bool is_written;
};

absl::StatusOr<std::vector<HostFile>> HostFiles(Json* spec) {
  std::vector<HostFile> files;
  auto add = [&](Json* entry, const char* key, bool is_written) {
    // The source of a tmpfs, for one, is no path.
    if (TextAt(*entry, key).starts_with('/'))
      files.push_back({&(*entry)[key], TextAt(*entry, key), is_written});
  };
  for (Json* edits : AllEdits(spec)) {
    for (Json* mount : Entries(edits, "mounts"))
      add(mount, "hostPath",
          std::ranges::count(ListAt(*mount, "options"), Json("ro")) == 0);
    for (Json* hook : Entries(edits, "hooks")) add(hook, "path", false);
  }
  for (HostFile& file : files) {
    std::error_code error;
    std::string resolved = std::filesystem::canonical(file.path, error);
    if (error)
      return absl::FailedPreconditionError(
          absl::StrCat("it names ", Quoted(file.path), ": ", error.message()));
    file.path = std::move(resolved);
  }
  return files;
}

// An engine does not start a node whose bind has gone, and a driver's files
// change their names at every upgrade. So a system folder is bound whole.
std::string BindFor(const HostFile& file) {
  for (const std::string folder :
       {"/opt", "/usr/local", "/usr/bin", "/usr/lib", "/usr/lib64",
        "/usr/libexec", "/usr/sbin", "/usr/share"}) {
    if (!file.is_written && file.path.starts_with(folder + "/")) return folder;
  }
  return file.path;
}

absl::Status RestoreNumber(Json* entry, const char* key) {
  if (JsonAt(*entry, key).is_null()) return absl::OkStatus();
  int64_t number = 0;
  if (!absl::SimpleAtoi(TextAt(*entry, key), &number))
    return absl::InvalidArgumentError(
        absl::StrCat(key, ": ", Quoted(TextAt(*entry, key)), " is no number"));
  (*entry)[key] = number;
  return absl::OkStatus();
}

// A rootless runtime binds device nodes as they are, and has no resctrl.
absl::Status FitToRootlessNode(Json* edits) {
  for (const char* key : {"additionalGids", "intelRdt"}) edits->erase(key);
  if (!ListAt(*edits, "mounts").empty())
    std::erase_if((*edits)["mounts"].get_ref<Json::array_t&>(),
                  MountsDaemonSocket);
  for (Json* node : Entries(edits, "deviceNodes")) {
    for (const char* key : {"uid", "gid", "fileMode"}) node->erase(key);
    RETURN_IF_ERROR(RestoreNumber(node, "major"));
    RETURN_IF_ERROR(RestoreNumber(node, "minor"));
  }
  for (Json* hook : Entries(edits, "hooks"))
    RETURN_IF_ERROR(RestoreNumber(hook, "timeout"));
  return absl::OkStatus();
}

}  // namespace

std::vector<CdiSpec> ReadCdiSpecs(const std::vector<std::string>& folders) {
  std::vector<CdiSpec> specs;
  for (const std::string& folder : folders) {
    for (const std::string& name : ListDirectory(folder)) {
      const std::string file = absl::StrCat(folder, "/", name);
      if (IsVendorCdiSpec(name)) specs.push_back({file, ReadCdiSpec(file)});
    }
  }
  return specs;
}

std::vector<CdiSpec> WithoutOverriddenDevices(std::vector<CdiSpec> specs) {
  std::set<std::pair<std::string, std::string>> seen;
  for (CdiSpec& spec : std::views::reverse(specs)) {
    if (!spec.contents.ok()) continue;
    std::erase_if((*spec.contents)["devices"].get_ref<Json::array_t&>(),
                  [&](const Json& device) {
                    return !seen.emplace(TextAt(*spec.contents, "kind"),
                                         TextAt(device, "name"))
                                .second;
                  });
  }
  std::erase_if(specs, [](const CdiSpec& spec) {
    return spec.contents.ok() && ListAt(*spec.contents, "devices").empty();
  });
  return specs;
}

absl::Status CheckCdiFiles(Json spec) { return HostFiles(&spec).status(); }

absl::StatusOr<RelocatedCdiSpec> RelocateCdiSpec(const Json& spec,
                                                 const std::string& prefix) {
  RelocatedCdiSpec relocated{.contents = spec};
  RETURN_IF_ERROR(CheckShape(&relocated.contents));
  for (Json* edits : AllEdits(&relocated.contents))
    RETURN_IF_ERROR(FitToRootlessNode(edits));
  ASSIGN_OR_RETURN(const std::vector<HostFile> files,
                   HostFiles(&relocated.contents));
  for (const HostFile& file : files) {
    const std::string bind = BindFor(file);
    if (bind == "/")
      return absl::InvalidArgumentError("it mounts the host's whole root");
    if (bind.find_first_of(":,$") != std::string::npos ||
        bind != Printable(bind))
      return absl::InvalidArgumentError(
          absl::StrCat("compose cannot bind ", Quoted(bind),
                       ", which must be ASCII without ':', ',' and '$'"));
    relocated.binds[bind] |= file.is_written;
    *file.field = prefix + file.path;
  }
  if (DumpJson(relocated.contents).size() >= kMaxCdiSpecSize)
    return absl::InvalidArgumentError("it is over 4 MiB");
  return relocated;
}

}  // namespace drawbridge
