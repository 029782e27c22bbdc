#include "unprivileged-agent/metrics/metrics.h"

#include <cstddef>
#include <memory>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "prometheus/counter.h"
#include "prometheus/gauge.h"
#include "prometheus/histogram.h"
#include "prometheus/registry.h"
#include "prometheus/text_serializer.h"
#include "unprivileged-agent/metrics/process_metrics.h"

namespace drawbridge {

struct Metrics::Families {
  using Gauges = prometheus::Family<prometheus::Gauge>;

  Gauges& MakeGauges(const std::string& name, const std::string& help) {
    return prometheus::BuildGauge().Name(name).Help(help).Register(registry);
  }

  prometheus::Registry registry;
  prometheus::Family<prometheus::Counter>& claims =
      prometheus::BuildCounter()
          .Name("drawbridge_claim_operations_total")
          .Help("Claims prepared and unprepared.")
          .Register(registry);
  prometheus::Family<prometheus::Histogram>& claim_times =
      prometheus::BuildHistogram()
          .Name("drawbridge_claim_operation_duration_seconds")
          .Help("Time to prepare or unprepare one claim.")
          .Register(registry);
  prometheus::Family<prometheus::Counter>& api_requests =
      prometheus::BuildCounter()
          .Name("drawbridge_api_requests_total")
          .Help("Requests to the API server; code 0 means no response.")
          .Register(registry);
  Gauges& devices =
      MakeGauges("drawbridge_devices", "Devices on offer or in use.");
  Gauges& devices_in_use =
      MakeGauges("drawbridge_devices_in_use",
                 "Devices that a prepared claim has, whole or in part.");
  Gauges& pool_sizes =
      MakeGauges("drawbridge_address_pool_size", "Addresses in the pool.");
  Gauges& pool_use = MakeGauges(
      "drawbridge_address_pool_used",
      "Addresses of the pool that are given out or kept, on any node.");
  Gauges& helper_connected =
      MakeGauges("drawbridge_helper_connected",
                 "1 while the agent hears the node's helper.");
  Gauges& host_helper_down =
      MakeGauges("drawbridge_host_helper_down",
                 "1 while the node has a host helper, and cannot reach it.");
  Gauges& host_devices =
      MakeGauges("drawbridge_host_devices",
                 "Devices that the host helper lends this node, or would.");
  Gauges& dropped_fields =
      MakeGauges("drawbridge_dropped_device_field",
                 "1 for each device field that the cluster drops because its "
                 "feature gate is off.");
};

Metrics::Metrics() : families_(std::make_unique<Families>()) {}

Metrics::~Metrics() = default;

void Metrics::CountClaim(const std::string& driver,
                         const std::string& operation, bool succeeded,
                         absl::Duration time) {
  families_->claims
      .Add({{"driver", driver},
            {"operation", operation},
            {"result", succeeded ? "success" : "failure"}})
      .Increment();
  const prometheus::Histogram::BucketBoundaries seconds = {
      0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30};
  families_->claim_times
      .Add({{"driver", driver}, {"operation", operation}}, seconds)
      .Observe(absl::ToDoubleSeconds(time));
}

void Metrics::CountApiRequest(const std::string& method, int code) {
  families_->api_requests
      .Add({{"method", method}, {"code", absl::StrCat(code)}})
      .Increment();
}

void Metrics::SetDeviceCount(const std::string& driver, size_t count) {
  families_->devices.Add({{"driver", driver}}).Set(static_cast<double>(count));
}

void Metrics::SetDevicesInUse(const std::string& driver, size_t count) {
  families_->devices_in_use.Add({{"driver", driver}})
      .Set(static_cast<double>(count));
}

void Metrics::SetAddressPool(const std::string& pool, double size,
                             size_t used) {
  families_->pool_sizes.Add({{"pool", pool}}).Set(size);
  families_->pool_use.Add({{"pool", pool}}).Set(static_cast<double>(used));
}

void Metrics::SetHelperConnected(bool is_connected) {
  families_->helper_connected.Add({}).Set(is_connected ? 1 : 0);
}

void Metrics::SetHostHelper(bool is_down, size_t devices) {
  families_->host_helper_down.Add({}).Set(is_down ? 1 : 0);
  families_->host_devices.Add({}).Set(static_cast<double>(devices));
}

void Metrics::SetDroppedField(const std::string& driver,
                              const std::string& field, bool is_dropped) {
  families_->dropped_fields.Add({{"driver", driver}, {"field", field}})
      .Set(is_dropped ? 1 : 0);
}

std::string Metrics::Text() const {
  return prometheus::TextSerializer().Serialize(families_->registry.Collect()) +
         ProcessMetricsText();
}

}  // namespace drawbridge
