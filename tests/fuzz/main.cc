// libFuzzer's entry points. `tools/test fuzz` runs this once for each target.

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <map>
#include <string>

#include "absl/strings/str_cat.h"
#include "base/command_line.h"
#include "base/files.h"
#include "glog/logging.h"
#include "tests/fuzz/targets.h"
#include "tests/kernel/process.h"

namespace drawbridge {
namespace {

// Never destroyed, since libFuzzer exits from wherever it is.
const FuzzTarget* target = nullptr;

// With no such target, lists them all.
void SetUp(const std::string& name, const std::string& corpus) {
  const std::map<std::string, FuzzTarget (*)()> makers = {
      {"files", FilesTarget},
      {"frames", FramesTarget},
      {"helper", HelperTarget},
      {"host-helper", HostHelperTarget},
      {"kubeconfig", KubeconfigTarget},
      {"manifests", ManifestsTarget},
      {"netlink", NetlinkTarget},
      {"node-config", NodeConfigTarget},
      {"nri", NriTarget},
      {"policy", PolicyTarget},
      {"values", ValuesTarget},
      {"watch", WatchTarget},
      {"webhook", WebhookTarget}};
  if (!makers.contains(name)) {
    for (const auto& [known, make] : makers) std::cout << known << "\n";
    std::cout.flush();
    std::_Exit(name.empty() ? 0 : 2);
  }
  RequirePrivateNetwork();
  FLAGS_logtostderr = true;
  FLAGS_minloglevel = google::GLOG_FATAL;
  target = new FuzzTarget(makers.at(name)());
  for (size_t i = 0; !corpus.empty() && i < target->seeds.size(); ++i)
    CHECK(ReplaceFile(absl::StrCat(corpus, "/seed-", i), target->seeds[i],
                      Durability::kSurvivesKill)
              .ok());
}

}  // namespace
}  // namespace drawbridge

extern "C" int LLVMFuzzerInitialize(int*, char***) {
  drawbridge::SetUp(drawbridge::Environment("DRAWBRIDGE_FUZZ_TARGET"),
                    drawbridge::Environment("DRAWBRIDGE_FUZZ_CORPUS"));
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  drawbridge::target->run(
      std::string(reinterpret_cast<const char*>(data), size));
  return 0;
}
