#include "tests/bench/contender.h"

#include <algorithm>
#include <chrono>
#include <csignal>
#include <future>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/default_paths.h"
#include "base/files.h"
#include "base/testing/matchers.h"
#include "base/unix_socket.h"
#include "glog/logging.h"
#include "tests/kernel/process.h"
#include "tests/kernel/scripted_runtime.h"

namespace drawbridge {

Contender Drawbridge(const std::string& image_root,
                     const std::string& kubeconfig, bool with_host_helper,
                     bool all_families) {
  const std::string folder = kBenchFolder;
  std::string config =
      "net: {include: &ours [{name: 'lab*'}], notCni: *ours}\n";
  for (const char* family : {"cpu", "gpu", "dev"})
    absl::StrAppend(&config, family,
                    ": {enabled: ", all_families ? "true" : "false", "}\n");
  CHECK(ReplaceFile(folder + "/config.yaml", config).ok());
  const std::vector<std::string> both = {"--config=" + folder + "/config.yaml",
                                         "--node-name=node1"};
  auto command = [&](const std::string& program,
                     std::vector<std::string> flags) {
    flags.insert(flags.begin(),
                 {"env", "LD_LIBRARY_PATH=" + image_root + "/libraries",
                  absl::StrCat(image_root, "/usr/bin/", program)});
    flags.insert(flags.end(), both.begin(), both.end());
    return flags;
  };
  return {"net.drawbridge.dra",
          "/var/lib/kubelet/plugins/drawbridge/net.drawbridge.dra.sock",
          {command("drawbridge-helper",
                   {"--agent-uid=0",
                    absl::StrCat("--host-socket=",
                                 with_host_helper ? kDefaultHostHelperSocket
                                                  : "/absent")}),
           command("drawbridge-agent", {"--kubeconfig=" + kubeconfig})}};
}

Contender DraNet(const std::string& program, const std::string& kubeconfig) {
  // Without the hint, it would probe the metadata addresses of clouds.
  return {
      "dra.net",
      "/var/lib/kubelet/plugins/dra.net/dra.sock",
      {{"env", program, "--cloud-provider-hint=NONE",
        "--kubeconfig=" + kubeconfig, "--hostname-override=node1",
        "--db-path=/var/lib/dranet/dranet.db",
        R"(--filter="dra.net/ifName" in attributes && attributes["dra.net/ifName"].StringValue.startsWith("lab"))"}}};
}

RunningContender::RunningContender(const Contender& contender)
    : listener_(
          ListenOnUnixSocket(absl::StrCat(kBenchFolder, "/nri.sock")).value()),
      connecting_(std::async(std::launch::async, [this] {
        return std::make_unique<ScriptedRuntime>(listener_);
      })) {
  for (std::vector<std::string> command : contender.commands) {
    command.insert(
        command.begin(),
        {"unshare", "--mount", "--propagation=slave", "sh", "-ec",
         R"(mount -n --bind "$0" /run/nri; exec "$@")", kBenchFolder});
    processes_.emplace_back(
        command, absl::StrCat(kBenchFolder, "/", contender.driver, ".log"));
  }
}

RunningContender::~RunningContender() {
  runtime();
  for (const Process& process : processes_) process.Signal(SIGTERM);
  Eventually(
      [&] { return std::ranges::none_of(processes_, &Process::is_running); });
}

ScriptedRuntime* RunningContender::runtime() {
  if (runtime_ == nullptr) runtime_ = connecting_.get();
  return runtime_.get();
}

double RunningContender::PssMebibytes() const {
  double total = 0;
  for (const Process& process : processes_)
    total += std::stod(Shell(absl::StrCat("awk '/^Pss:/ {print $2}' /proc/",
                                          process.pid(), "/smaps_rollup"))) /
             1024;
  return total;
}

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values.at(values.size() / 2) + values.at((values.size() - 1) / 2)) /
         2;
}

double MillisecondsSince(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double, std::milli>(
             std::chrono::steady_clock::now() - start)
      .count();
}

}  // namespace drawbridge
