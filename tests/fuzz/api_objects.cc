#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "glog/logging.h"
#include "rules/problems.h"
#include "settings/node_config.h"
#include "tests/fuzz/targets.h"
#include "unprivileged-agent/admission/object_source.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/controller/broker_plan.h"
#include "unprivileged-agent/controller/discovery_plan.h"
#include "unprivileged-agent/controller/webhook.h"
#include "unprivileged-agent/dev/configuration.h"
#include "unprivileged-agent/dev/finding.h"
#include "unprivileged-agent/dev/instance.h"
#include "unprivileged-agent/dev/report.h"
#include "unprivileged-agent/http/http_server.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/scripted_transport.h"
#include "unprivileged-agent/kube/transport.h"
#include "unprivileged-agent/slices/slice_plan.h"

namespace drawbridge {
namespace {

constexpr char kClaim[] =
    R"({"kind":"ResourceClaim","metadata":{"uid":"u"},"spec":{"devices":{"requests":[
{"name":"r","exactly":{"deviceClassName":"cpu.drawbridge.dra","count":2}},
{"name":"s","firstAvailable":[{"name":"a","deviceClassName":"cpu.drawbridge.dra","capacity":{"requests":{"cpu.drawbridge.dra/cpu":"2"}}}]}],
"config":[{"opaque":{"driver":"net.drawbridge.dra","parameters":{"interface":{"mtu":1500,"addresses":["192.0.2.1/24"]}}}}]}},
"status":{"reservedFor":[{"resource":"pods","name":"p","uid":"v"}],"allocation":{"devices":{
"results":[{"request":"r","driver":"cpu.drawbridge.dra","pool":"n","device":"d"}],
"config":[{"source":"FromClass","requests":["r"],"opaque":{"driver":"cpu.drawbridge.dra","parameters":{}}}]}}}})";

constexpr char kPod[] =
    R"({"kind":"Pod","metadata":{"annotations":{"kubernetes.io/limit-ranger":"set: cpu request for container c"}},
"spec":{"resourceClaims":[{"name":"e","resourceClaimName":"c"}],"initContainers":[{"restartPolicy":"Always"}],
"containers":[{"name":"c","resources":{"claims":[{"name":"e"}],"requests":{"cpu":"1500m"}}}]}})";

constexpr char kConfiguration[] =
    R"({"metadata":{"name":"c"},"spec":{"discoveryHandlerName":"h","capacity":2,"discoveryDetails":"x"}})";

constexpr char kTemplate[] =
    R"({"metadata":{"name":"t"},"spec":{"configuration":"c",
"deviceBroker":{"deployment":{"template":{"spec":{"containers":[{"name":"m"}]}}}}}})";

// Whatever the rules look up is the input's own "stored".
class StoredObject final : public ObjectSource {
 public:
  explicit StoredObject(const std::string& input)
      : object_(JsonAt(ParseJson(input).value_or(Json()), "stored")) {}

  absl::StatusOr<Json> Find(const std::string&, const std::string&,
                            const std::string& name) override {
    if (name.empty()) return absl::NotFoundError("");
    return object_;
  }
  absl::StatusOr<CpuRange> DeviceSize(const std::string&,
                                      const std::string&) override {
    return CpuRange{1, 2};
  }

 private:
  Json object_;
};

Json ReportOfOneDevice(const Json& object) {
  Problems problems;
  Finding finding{
      .devices = {{.id = "id", .is_shared = true, .properties = {{"A", "b"}}}}};
  std::vector<Instance> instances;
  AddInstances(ReadConfiguration(object, &problems), {}, "node", &finding,
               &instances);
  return {{"spec", ReportSpec(Json(), {{"c", ReportedOutcome(object, finding)}},
                              instances)}};
}

// Takes each for an object of every kind.
void ReadAsAnyKind(const std::vector<Json>& objects) {
  std::vector<Configuration> configurations;
  SlicesByName slices;
  for (const Json& object : objects) {
    Problems problems;
    const Configuration configuration = ReadConfiguration(object, &problems);
    if (problems.empty()) configurations.push_back(configuration);
    slices[TextAt(object, "metadata.name")] = object;
    FromGrantNote(DumpJson(object)).IgnoreError();
    if (const auto allocation =
            ReadAllocation(object, {.uid = "u"}, "cpu.drawbridge.dra");
        allocation.ok())
      CHECK(FromGrantNote(ToGrantNote(*allocation)).value().devices.size() ==
            allocation->devices.size());
  }
  PlanSlices({.driver = "d", .node_name = "n"}, {Json{{"name", "a"}}}, slices,
             0);
  const std::map<std::string, ClusterDevice> devices =
      ClusterDevices(configurations, objects);
  for (const auto& [uid, device] : devices) SharedSlice(device, "d");
  for (const Json& object : objects) {
    ClassOfConfiguration(object, "d");
    ConfigurationStatus(object, absl::OkStatus(), objects, devices);
    PlanBrokers(object, "d", devices).IgnoreError();
  }
}

std::string Event(const Json& object) {
  return DumpJson({{"type", "ADDED"}, {"object", object}}) + "\n";
}

}  // namespace

FuzzTarget WebhookTarget() {
  std::vector<std::string> seeds;
  for (const char* object : {kClaim, kPod})
    seeds.push_back(absl::StrCat(R"({"request":{"uid":"u","object":)", object,
                                 R"(},"stored":)", kClaim, "}"));
  return {
      seeds,
      [config = ParseNodeConfig("", "", "").value()](const std::string& input) {
        StoredObject stored(input);
        const Webhook webhook(config, "ours", &stored, {"net.drawbridge.dra"},
                              [] { return absl::OkStatus(); });
        for (const char* path : {"/validate", "/mutate", "/guard"}) {
          const HttpResponse response = webhook.Answer({"POST", path, input});
          CHECK(response.code == 400 ||
                JsonAt(ParseJson(response.body).value(), "response.allowed")
                    .is_boolean());
        }
      }};
}

FuzzTarget WatchTarget() {
  const Json configuration = Json::parse(kConfiguration);
  return {{Event(Json::parse(kClaim)),
           Event(configuration) + Event(ReportOfOneDevice(configuration)) +
               Event(Json::parse(kTemplate)),
           Event(PlanSlices({.driver = "d", .node_name = "n"},
                            {Json{{"name", "a"}}}, {}, 0)
                     .to_write.at(0)) +
               R"({"type":"ERROR","object":{"code":410}})" + "\n"},
          [](const std::string& input) {
            Script script{.responses = {ApiResponse{200, input}}};
            ApiClient api(std::make_unique<ScriptedTransport>(&script));
            std::vector<Json> objects;
            std::string version;
            api.Watch({}, &version,
                      [&](const std::string&, const Json& object) {
                        objects.push_back(object);
                      },
                      {})
                .IgnoreError();
            ReadAsAnyKind(objects);
          }};
}

}  // namespace drawbridge
