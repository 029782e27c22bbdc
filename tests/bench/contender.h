// A driver under measurement, as bare processes in the lab's node. The kubelet
// and the API server are real. The runtime is scripted, so that each call can
// be timed.

#ifndef DRAWBRIDGE_TESTS_BENCH_CONTENDER_H_
#define DRAWBRIDGE_TESTS_BENCH_CONTENDER_H_

#include <chrono>
#include <future>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "base/unique_fd.h"
#include "tests/kernel/process.h"
#include "tests/kernel/scripted_runtime.h"

namespace drawbridge {

inline constexpr char kBenchFolder[] = "/run/bench";

struct Contender {
  std::string driver;
  std::string dra_socket;
  std::vector<std::vector<std::string>> commands;
};

// `image_root` holds the image's files, so that no library is shared with
// another program. Without `all_families`, it has only DraNet's job.
Contender Drawbridge(const std::string& image_root,
                     const std::string& kubeconfig, bool with_host_helper,
                     bool all_families);
Contender DraNet(const std::string& program, const std::string& kubeconfig);

class RunningContender {
 public:
  explicit RunningContender(const Contender& contender);
  RunningContender(const RunningContender&) = delete;
  RunningContender& operator=(const RunningContender&) = delete;
  ~RunningContender();

  // Waits for the driver to connect.
  ScriptedRuntime* runtime();

  // The sum of its processes' proportional set sizes.
  double PssMebibytes() const;

 private:
  UniqueFd listener_;
  std::future<std::unique_ptr<ScriptedRuntime>> connecting_;
  std::unique_ptr<ScriptedRuntime> runtime_;
  std::list<Process> processes_;
};

double Median(std::vector<double> values);
double MillisecondsSince(std::chrono::steady_clock::time_point start);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_TESTS_BENCH_CONTENDER_H_
