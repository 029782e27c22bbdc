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
  prometheus::Family<prometheus::Gauge>& devices =
      prometheus::BuildGauge()
          .Name("drawbridge_devices")
          .Help("Devices on offer or in use.")
          .Register(registry);
  prometheus::Family<prometheus::Gauge>& dropped_fields =
      prometheus::BuildGauge()
          .Name("drawbridge_dropped_device_field")
          .Help(
              "1 for each device field that the cluster drops because its "
              "feature gate is off.")
          .Register(registry);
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
