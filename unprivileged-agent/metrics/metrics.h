#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_METRICS_METRICS_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_METRICS_METRICS_H_

#include <cstddef>
#include <memory>
#include <string>

#include "absl/time/time.h"

namespace drawbridge {

// The agent's Prometheus metrics. Safe from any thread.
class Metrics {
 public:
  Metrics();
  ~Metrics();

  // `operation` is "prepare" or "unprepare".
  void CountClaim(const std::string& driver, const std::string& operation,
                  bool succeeded, absl::Duration time);
  void CountApiRequest(const std::string& method, int code);
  void SetDeviceCount(const std::string& driver, size_t count);
  void SetDroppedField(const std::string& driver, const std::string& field,
                       bool is_dropped);

  // In Prometheus' text format.
  std::string Text() const;

 private:
  struct Families;
  std::unique_ptr<Families> families_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_METRICS_METRICS_H_
