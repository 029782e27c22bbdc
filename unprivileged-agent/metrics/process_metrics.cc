#include "unprivileged-agent/metrics/process_metrics.h"

#include <sys/resource.h>
#include <unistd.h>

#include <cstddef>
#include <string>
#include <tuple>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "base/files.h"
#include "prometheus/counter.h"
#include "prometheus/gauge.h"
#include "prometheus/registry.h"
#include "prometheus/text_serializer.h"

namespace drawbridge {
namespace {

double NumberOf(absl::string_view text) {
  double number = 0;
  return absl::SimpleAtod(text, &number) ? number : 0;
}

double BootTime() {
  const std::string text = ReadValue("/proc/stat");
  for (absl::string_view line : absl::StrSplit(text, '\n')) {
    if (absl::ConsumePrefix(&line, "btime ")) return NumberOf(line);
  }
  return 0;
}

double LimitOf(int resource) {
  rlimit limit{};
  getrlimit(resource, &limit);
  return static_cast<double>(limit.rlim_cur);
}

}  // namespace

std::string ProcessMetricsText() {
  // The third field of proc_pid_stat(5) follows the program's name, which can
  // hold anything.
  const std::string text = ReadValue("/proc/self/stat");
  const std::vector<std::string> fields =
      absl::StrSplit(text.substr(text.rfind(')') + 1), ' ', absl::SkipEmpty());
  auto field = [&](size_t number) {
    return number - 3 < fields.size() ? NumberOf(fields[number - 3]) : 0;
  };
  const auto ticks = static_cast<double>(sysconf(_SC_CLK_TCK));

  prometheus::Registry registry;
  prometheus::BuildCounter()
      .Name("process_cpu_seconds_total")
      .Help("Time on a CPU, in user and kernel mode.")
      .Register(registry)
      .Add({})
      .Increment((field(14) + field(15)) / ticks);
  for (const auto& [name, help, value] :
       std::vector<std::tuple<const char*, const char*, double>>{
           {"process_open_fds", "Descriptors that are open.",
            static_cast<double>(ListDirectory("/proc/self/fd").size())},
           {"process_max_fds", "The limit on descriptors.",
            LimitOf(RLIMIT_NOFILE)},
           {"process_resident_memory_bytes", "Memory that is resident.",
            field(24) * static_cast<double>(sysconf(_SC_PAGESIZE))},
           {"process_virtual_memory_bytes", "Memory that is mapped.",
            field(23)},
           {"process_virtual_memory_max_bytes", "The limit on mapped memory.",
            LimitOf(RLIMIT_AS)},
           {"process_start_time_seconds",
            "When the process started, in Unix time.",
            BootTime() + field(22) / ticks}})
    prometheus::BuildGauge()
        .Name(name)
        .Help(help)
        .Register(registry)
        .Add({})
        .Set(value);
  return prometheus::TextSerializer().Serialize(registry.Collect());
}

}  // namespace drawbridge
