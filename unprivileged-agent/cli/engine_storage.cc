#include "unprivileged-agent/cli/engine_storage.h"

#include <sys/types.h>
#include <unistd.h>

#include <algorithm>
#include <initializer_list>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "base/command_line.h"
#include "base/files.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

std::string FirstGiven(std::initializer_list<std::string> values) {
  const auto* given = std::ranges::find_if_not(values, &std::string::empty);
  return given == values.end() ? "" : *given;
}

bool IsOnPath(absl::string_view program) {
  const std::vector<std::string> folders =
      absl::StrSplit(Environment("PATH"), ':');
  return std::ranges::any_of(folders, [&](const std::string& folder) {
    return access(absl::StrCat(folder, "/", program).c_str(), X_OK) == 0;
  });
}

// In the order of Usernetes' Makefile.
std::string EngineName() {
  return FirstGiven({Environment("CONTAINER_ENGINE"),
                     IsOnPath("dockerd-rootless.sh") ? "docker" : "",
                     IsOnPath("containerd-rootless.sh") ? "nerdctl" : "",
                     "podman"});
}

// The first `key = "text"` of a TOML file, in whichever table; or "".
std::string TomlText(const std::string& file, absl::string_view key) {
  const std::string text = ReadValue(file);
  for (absl::string_view line : absl::StrSplit(text, '\n')) {
    const std::vector<absl::string_view> parts =
        absl::StrSplit(line, absl::ByAnyChar("=\"'"));
    if (parts.size() > 3 && absl::StripAsciiWhitespace(parts[0]) == key)
      return std::string(parts[2]);
  }
  return "";
}

}  // namespace

EngineStorage FindEngineStorage(uid_t uid, const std::string& user_name,
                                const std::string& home,
                                const std::string& root) {
  const std::string config =
      FirstGiven({Environment("XDG_CONFIG_HOME"), home + "/.config"});
  const std::string data =
      FirstGiven({Environment("XDG_DATA_HOME"), home + "/.local/share"});
  const std::string engine = EngineName();
  if (absl::StrContains(engine, "nerdctl"))
    return {data + "/nerdctl", "XDG_DATA_HOME"};
  if (!absl::StrContains(engine, "podman")) {
    const std::string file = config + "/docker/daemon.json";
    return {FirstGiven({TextAt(ParseJson(ReadValue(file)).value_or(Json()),
                               "data-root"),
                        data + "/docker"}),
            "`data-root` in " + file};
  }
  const std::string file = FirstGiven({Environment("CONTAINERS_STORAGE_CONF"),
                                       config + "/containers/storage.conf"});
  const std::string folder = FirstGiven(
      {TomlText(file, "graphroot"), TomlText(file, "rootless_storage_path"),
       TomlText(root + "/etc/containers/storage.conf", "rootless_storage_path"),
       data + "/containers/storage"});
  return {absl::StrReplaceAll(folder, {{"$HOME", home},
                                       {"${HOME}", home},
                                       {"$USER", user_name},
                                       {"${USER}", user_name},
                                       {"$UID", absl::StrCat(uid)}}),
          "`graphroot` in " + file};
}

}  // namespace drawbridge
