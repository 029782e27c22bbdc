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
  void SetDevicesInUse(const std::string& driver, size_t count);
  void SetAddressPool(const std::string& pool, double size, size_t used);
  void SetHelperConnected(bool is_connected);
  // `devices` are those that the host helper has listed for this node.
  void SetHostHelper(bool is_down, size_t devices);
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
