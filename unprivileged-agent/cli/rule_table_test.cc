#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/testing/matchers.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "proto/settings.pb.h"
#include "settings/node_config.h"
#include "unprivileged-agent/admission/admission.h"
#include "unprivileged-agent/admission/cpu_rules.h"
#include "unprivileged-agent/admission/pod_cpus.h"
#include "unprivileged-agent/admission/pod_rules.h"
#include "unprivileged-agent/cli/manifests.h"
#include "unprivileged-agent/families/families.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

using ::testing::StartsWith;

// A case is a text of manifests, of which the last is judged.
struct Case {
  const char* name;
  std::string manifests;
  // "allow", or the start of "deny FIELD: ..." or of "warn FIELD: ...".
  std::string expected;
  std::string config;
  Stage stage = Stage::kCreate;
};

constexpr char kGrouped[] = "cpu: {mode: grouped}";
constexpr char kWholeGroups[] = "cpu: {mode: grouped, wholeGroups: true}";
constexpr char kCores[] = "cpu: {mode: core}";
constexpr char kNative[] = "cpu: {nodeAllocatable: true}";

std::string Cpus(const std::string& fields) {
  return "deviceClassName: cpu.drawbridge.dra, " + fields;
}
std::string Count(int count) { return Cpus(absl::StrCat("count: ", count)); }
std::string Capacity(const std::string& amount) {
  return Cpus("capacity: {requests: {cpu.drawbridge.dra/cpu: " + amount + "}}");
}
constexpr char kGpu[] = "deviceClassName: gpu.example";

std::string Exactly(const std::string& fields, const std::string& name = "r") {
  return absl::StrCat("{name: ", name, ", exactly: {", fields, "}}");
}
std::string Either(const std::string& first, const std::string& second) {
  return absl::StrCat("{name: r, firstAvailable: [{name: a, ", first,
                      "}, {name: b, ", second, "}]}");
}
std::string Opaque(const std::string& parameters,
                   const std::string& driver = "cpu") {
  return absl::StrCat("{opaque: {driver: ", driver,
                      ".drawbridge.dra, parameters: {", parameters, "}}}");
}
std::string Claim(const std::string& requests, const std::string& config = "",
                  const std::string& status = "") {
  return absl::StrCat(
      "--- {kind: ResourceClaim, metadata: {name: c}, spec: {devices: "
      "{requests: [",
      requests, "], config: [", config, "]}}, status: {", status, "}}\n");
}
std::string ClaimOf(int count) { return Claim(Exactly(Count(count))); }
std::string Template(const std::string& requests) {
  return absl::StrCat(
      "--- {kind: ResourceClaimTemplate, metadata: {name: t}, spec: {spec: "
      "{devices: {requests: [",
      requests, "]}}}}\n");
}
std::string Allocated(const std::string& request, int devices) {
  const std::vector<std::string> results(
      devices, "{driver: cpu.drawbridge.dra, request: " + request + "}");
  return absl::StrCat("allocation: {devices: {results: [",
                      absl::StrJoin(results, ", "), "]}}");
}
std::string Reserved() {
  return Allocated("r", 1) +
         ", reservedFor: [{resource: pods, name: other, uid: u}]";
}
std::string OtherPod(const std::string& metadata,
                     const std::string& phase = "Running") {
  return absl::StrCat("--- {kind: Pod, metadata: {name: other, ", metadata,
                      "}, status: {phase: ", phase, "}}\n");
}

std::string Requests(const std::string& cpu) {
  return cpu.empty() ? "" : "requests: {cpu: " + cpu + "}, ";
}
std::string Holder(const std::string& cpu,
                   const std::string& claims = "{name: e}",
                   const std::string& more = "") {
  return absl::StrCat("{resources: {", Requests(cpu), "claims: [", claims,
                      "]}, ", more, "}");
}
std::string Plain(const std::string& cpu, const std::string& more = "") {
  return absl::StrCat("{resources: {", Requests(cpu), "}, ", more, "}");
}
constexpr char kSidecar[] = "restartPolicy: Always";
constexpr char kEntry[] = "{name: e, resourceClaimName: c}";
std::string Spec(const std::string& containers, const std::string& more = "",
                 const std::string& entries = kEntry) {
  return absl::StrCat("{resourceClaims: [", entries, "], containers: [",
                      containers, "], ", more, "}");
}
std::string Pod(const std::string& containers, const std::string& more = "",
                const std::string& entries = kEntry) {
  return absl::StrCat("--- {kind: Pod, spec: ", Spec(containers, more, entries),
                      "}\n");
}
std::string PodLevel(const std::string& cpu) {
  return "resources: {" + Requests(cpu) + "}";
}
std::string Init(const std::string& containers) {
  return "initContainers: [" + containers + "], ";
}

std::vector<Case> ClaimCases() {
  const std::string at = "deny spec.devices.requests[0].exactly.";
  const std::string cpuset =
      "deny spec.devices.config[0].opaque.parameters.cpuConfig.cpuset: ";
  const std::string own_class =
      "--- {kind: DeviceClass, metadata: {name: mine}, spec: {selectors: "
      "[{cel: {expression: \"device.driver == 'cpu.drawbridge.dra' ";
  const std::string of_own_class =
      Claim(Exactly("deviceClassName: mine, count: 33"));
  return {
      {"no CPUs",
       Claim(Exactly(
           absl::StrCat(kGpu, ", allocationMode: All, adminAccess: true"))),
       "allow"},
      {"32 devices", ClaimOf(32), "allow"},
      {"33 devices", ClaimOf(33), at + "count: the claim would hold 33"},
      {"33 with a GPU", Claim(Exactly(Count(32)) + "," + Exactly(kGpu, "g")),
       at + "count"},
      {"no count", Claim(Exactly(Cpus("count: two"))), at + "count: expected"},
      {"individual capacity", Claim(Exactly(Capacity("2"))),
       at + "capacity.requests: no CPU device"},
      {"grouped", Claim(Exactly(Capacity("2000m") + ", count: 2")), "allow",
       kGrouped},
      {"grouped, no capacity", ClaimOf(1), at + "capacity.requests: give",
       kGrouped},
      {"a whole group", ClaimOf(1), "allow", kWholeGroups},
      {"CPUs are off", ClaimOf(33), "allow", "cpu: {enabled: false}"},
      {"CPUs are on for one node", ClaimOf(33), at + "count",
       "{cpu: {enabled: false}, overrides: [{nodes: [a], cpu: {enabled: "
       "true}}]}"},
      {"fraction", Claim(Exactly(Capacity("1500m"))), at + "capacity",
       kGrouped},
      {"nearly whole", Claim(Exactly(Capacity("0.9999"))), at + "capacity",
       kGrouped},
      {"zero", Claim(Exactly(Capacity("0"))), at + "capacity", kGrouped},
      {"negative", Claim(Exactly(Capacity("-2"))), at + "capacity", kGrouped},
      {"overflow", Claim(Exactly(Capacity("9e30"))), at + "capacity", kGrouped},
      {"another key", Claim(Exactly(Capacity("1, memory: 1"))),
       at + "capacity.requests.memory", kGrouped},
      {"all", Claim(Exactly(Cpus("allocationMode: All"))),
       at + "allocationMode"},
      {"all, native", Claim(Exactly(Cpus("allocationMode: All"))),
       "warn spec.devices.requests[0].exactly.allocationMode", kNative},
      {"admin", Claim(Exactly(Cpus("adminAccess: true"))), at + "adminAccess"},
      {"no admin", Claim(Exactly(Cpus("adminAccess: false"))), "allow"},
      {"alternatives", Claim(Either(Count(32), kGpu)), "allow"},
      {"a bad alternative", Claim(Either(Count(2), Capacity("2"))),
       "deny spec.devices.requests[0].firstAvailable[1].capacity"},
      {"template", Template(Exactly(Count(33))),
       "deny spec.spec.devices.requests[0].exactly.count"},
      {"cpuset",
       Claim(Exactly(Capacity("2")),
             Opaque("apiVersion: v1alpha1, cpuConfig: {cpuset: 2-3}")),
       "allow", kGrouped},
      {"cpuset size",
       Claim(Exactly(Capacity("2")), Opaque("cpuConfig: {cpuset: 3}")),
       cpuset + "names 1 CPUs", kGrouped},
      {"cpuset syntax",
       Claim(Exactly(Capacity("2")), Opaque("cpuConfig: {cpuset: 3-2}")),
       cpuset + "\"3-2\" is not", kGrouped},
      {"cpuset, individual",
       Claim(Exactly(Count(1)), Opaque("cpuConfig: {cpuset: 3}")),
       cpuset + "only the mode grouped"},
      {"cpuset for two",
       Claim(Exactly(Capacity("1")) + "," + Exactly(Capacity("1"), "s"),
             Opaque("cpuConfig: {cpuset: 3}")),
       cpuset + "the request \"s\" would share", kGrouped},
      {"cpuset in a class",
       "{kind: DeviceClass, spec: {config: [" +
           Opaque("cpuConfig: {cpuset: 3}") + "]}}",
       "deny spec.config[0].opaque.parameters.cpuConfig.cpuset"},
      {"CPU typo", Claim("", Opaque("cpuConfig: {cpusett: 1}")),
       "deny spec.devices.config[0].opaque.parameters.cpuConfig.cpusett: "
       "unknown"},
      {"version", Claim("", Opaque("apiVersion: v2")),
       "deny spec.devices.config[0].opaque.parameters.apiVersion"},
      {"net typo", Claim("", Opaque("interface: {mut: 1}", "net")),
       "deny spec.devices.config[0].opaque.parameters.interface.mut"},
      {"GPU typo", Claim("", Opaque("sharing: 1", "gpu")),
       "deny spec.devices.config[0].opaque.parameters.sharing"},
      {"another driver", Claim("", Opaque("anything: 1", "x")), "allow"},
      {"own class", own_class + "&& (a || b)\"}}]}}\n" + of_own_class,
       at + "count"},
      {"mixed class", own_class + "|| a\"}}]}}\n" + of_own_class, "allow"},
      {"named class", of_own_class, at + "count",
       "admission: {cpuClasses: [mine]}"},
  };
}

std::vector<Case> ResolvingCases() {
  const std::string from_template = "{name: e, resourceClaimTemplateName: t}";
  const std::string entry = "spec.resourceClaims[0]: ";
  const std::string two_requests =
      Claim(Exactly(Count(1)) + "," + Exactly(Count(2), "s") + "," +
            Exactly(kGpu, "g"));
  return {
      {"template",
       Template(Exactly(Count(2))) + Pod(Holder("2"), "", from_template),
       "allow"},
      {"template, wrong",
       Template(Exactly(Count(2))) + Pod(Holder("1"), "", from_template),
       "deny spec.containers[0]"},
      {"missing", Pod(Holder("1")),
       "warn " + entry + "there is no ResourceClaim \"c\""},
      {"missing, strict", Pod(Holder("1")), "deny " + entry,
       "admission: {denyMissingClaims: true}"},
      {"missing beside known",
       ClaimOf(2) +
           Pod(Holder("3", "{name: e}, {name: f}"), "",
               absl::StrCat(kEntry, ", {name: f, resourceClaimName: x}")),
       "warn spec.resourceClaims[1]"},
      {"missing beside too few",
       ClaimOf(2) +
           Pod(Holder("1", "{name: e}, {name: f}"), "",
               absl::StrCat(kEntry, ", {name: f, resourceClaimName: x}")),
       "deny spec.containers[0]"},
      {"an older bad claim", ClaimOf(33) + Pod(Holder("33")),
       "deny " + entry + "ResourceClaim \"c\": spec.devices.requests[0]"},
      {"shared, no CPUs",
       OtherPod("uid: u") +
           Claim(Exactly(kGpu), "",
                 "allocation: {devices: {}}, reservedFor: [{resource: pods, "
                 "name: other, uid: u}]") +
           Pod(Holder("") + "," + Holder("")),
       "allow"},
      {"allocated",
       Claim(Either(Count(4), Count(2)), "", Allocated("r/b", 2)) +
           Pod(Holder("2")),
       "allow"},
      {"allocated, wrong",
       Claim(Either(Count(4), Count(2)), "", Allocated("r/b", 2)) +
           Pod(Holder("4")),
       "deny spec.containers[0]"},
      {"reserved",
       OtherPod("uid: u") + Claim(Exactly(Count(1)), "", Reserved()) +
           Pod(Holder("1")),
       "deny " + entry + "the CPUs"},
      {"reserved, ending",
       OtherPod("uid: u, deletionTimestamp: now") +
           Claim(Exactly(Count(1)), "", Reserved()) + Pod(Holder("1")),
       "warn " + entry},
      {"reserved, finished",
       OtherPod("uid: u", "Succeeded") +
           Claim(Exactly(Count(1)), "", Reserved()) + Pod(Holder("1")),
       "warn " + entry},
      {"reserved, replaced",
       OtherPod("uid: v") + Claim(Exactly(Count(1)), "", Reserved()) +
           Pod(Holder("1")),
       "warn " + entry},
      {"reserved, gone",
       Claim(Exactly(Count(1)), "", Reserved()) + Pod(Holder("1")),
       "warn " + entry},
      {"two pending pods", ClaimOf(1) + Pod(Holder("1")) + Pod(Holder("1")),
       "allow"},
      {"two holders", ClaimOf(1) + Pod(Holder("1") + "," + Holder("1")),
       "deny spec.containers[1].resources.claims[0]"},
      {"init and app",
       ClaimOf(1) + Pod(Holder("1"), Init(Holder("1")) + PodLevel("4")),
       "deny spec.containers[0].resources.claims[0]"},
      {"two entries",
       ClaimOf(1) +
           Pod(Holder("1"), "",
               absl::StrCat(kEntry, ", {name: f, resourceClaimName: c}")),
       "deny spec.resourceClaims[1]"},
      {"named twice by one",
       ClaimOf(1) + Pod(Holder("1", "{name: e}, {name: e, request: r}")),
       "allow"},
      {"a request each",
       two_requests + Pod(Holder("1", "{name: e, request: r}") + "," +
                          Holder("2", "{name: e, request: s}") + "," +
                          Holder("10m", "{name: e, request: g}")),
       "allow"},
      {"our variable",
       ClaimOf(1) +
           Pod(Holder("1", "{name: e}", "env: [{name: DRA_CPUSET_x}]")),
       "deny spec.containers[0].env[0].name"},
      {"no claims", Pod(Plain("1", "env: [{name: DRA_CPUSET_x}]"), "", ""),
       "allow"},
      {"CronJob",
       ClaimOf(2) +
           "--- {kind: CronJob, spec: {jobTemplate: {spec: {template: {spec: " +
           Spec(Holder("1")) + "}}}}}",
       "deny spec.jobTemplate.spec.template.spec.containers[0]"},
  };
}

std::vector<Case> ArithmeticCases() {
  const std::string request = "spec.containers[0].resources.requests.cpu: ";
  const std::string pod_level = "spec.resources.requests.cpu: ";
  const std::string range = Claim(Either(Count(4), Count(2)));
  // Beside the holder: 100m + 200m running, or 1 + 200m during init.
  const std::string crowd = Holder("") + "," + Plain("100m");
  const std::string inits = Init(Plain("200m", kSidecar) + "," + Plain("1"));
  return {
      {"equal", ClaimOf(2) + Pod(Holder("2000m")), "allow"},
      {"grouped",
       Claim(Exactly(Capacity("3") + ", count: 2")) + Pod(Holder("6")), "allow",
       kGrouped},
      {"missing", ClaimOf(1) + Pod(Holder("")),
       "deny " + request +
           "must be 1, to match the CPUs that the container claims; it is "
           "missing"},
      {"800m", ClaimOf(1) + Pod(Holder("800m")), "deny " + request},
      {"1500m", ClaimOf(1) + Pod(Holder("1500m")), "deny " + request},
      {"sidecar",
       ClaimOf(1) + Pod(Plain(""), Init(Holder("1", "{name: e}", kSidecar))),
       "allow"},
      {"sidecar, wrong",
       ClaimOf(1) + Pod(Plain(""), Init(Holder("2", "{name: e}", kSidecar))),
       "deny spec.initContainers[0].resources.requests"},
      {"a helper container",
       ClaimOf(1) + Pod(Holder("1") + "," + Plain("250m")), "allow"},
      {"a higher limit",
       ClaimOf(1) + Pod("{resources: {requests: {cpu: 1}, limits: {cpu: 4}, "
                        "claims: [{name: e}]}}"),
       "allow"},
      {"a limit alone",
       ClaimOf(1) + Pod("{resources: {limits: {cpu: 1}, claims: [{name: e}]}}"),
       "allow"},
      {"init holder", ClaimOf(1) + Pod(Plain(""), Init(Holder("1"))),
       "deny spec.initContainers[0].resources.claims"},
      {"nobody holds", ClaimOf(1) + Pod(Plain("1")),
       "deny spec.resourceClaims[0]: no container holds"},
      {"equal alternatives",
       Claim(Either(Count(2), Count(2))) + Pod(Holder("2")), "allow"},
      {"unequal alternatives", range + Pod(Holder("4")),
       "deny spec.resourceClaims[0]: the alternatives"},
      {"CPUs or a GPU", Claim(Either(Count(1), kGpu)) + Pod(Holder("1")),
       "deny spec.resourceClaims[0]: the alternatives"},
      {"pod-level", range + Pod(crowd, inits + PodLevel("5200m")), "allow"},
      {"pod-level, short", range + Pod(crowd, inits + PodLevel("5199m")),
       "deny " + pod_level + "must be at least 5200m"},
      {"pod-level, init holder",
       ClaimOf(1) + Pod(Plain(""), Init(Holder("")) + PodLevel("1")), "allow"},
      {"pod-level, nobody holds", ClaimOf(1) + Pod(Plain(""), PodLevel("1")),
       "warn spec.resourceClaims[0]"},
      {"pod-level, from its limit",
       ClaimOf(2) + Pod(Holder(""), "resources: {limits: {cpu: 2}}"), "allow"},
      {"pod-level, from containers",
       ClaimOf(2) + Pod(crowd, "resources: {limits: {cpu: 8}}"),
       "deny " + pod_level},
      {"pod-level, own request", ClaimOf(2) + Pod(Holder("2"), PodLevel("2")),
       "allow"},
      {"pod-level, wrong own", ClaimOf(2) + Pod(Holder("1"), PodLevel("4")),
       "deny " + request},
      {"pod-level, between alternatives",
       range + Pod(Holder("3"), PodLevel("4")), "deny " + request},
      {"pod-level, the largest alternative",
       range + Pod(Holder("4"), PodLevel("4")), "warn " + request},
      {"no quantity", ClaimOf(1) + Pod(Holder("one")),
       "deny " + request + "\"one\" is not"},
      {"replicas",
       ClaimOf(1) +
           "--- {kind: Deployment, spec: {replicas: 2, template: {spec: " +
           Spec(Holder("1")) + "}}}",
       "warn spec.template.spec.resourceClaims[0]"},
      {"a whole group", ClaimOf(1) + Pod(Holder("4")), "allow", kWholeGroups},
      {"a whole group, no request", ClaimOf(1) + Pod(Holder("")),
       "deny " + request, kWholeGroups},
      {"CPUs are off", Pod(Holder("")), "allow", "cpu: {enabled: false}"},
      {"cores of unknown size", ClaimOf(2) + Pod(Holder("4")), "allow", kCores},
      {"fewer than the cores", ClaimOf(2) + Pod(Holder("1")),
       "deny " + request + "must be a whole number of at least 2", kCores},
      {"native", ClaimOf(2) + Pod(Holder("100m")), "allow", kNative},
      {"native, twice", ClaimOf(2) + Pod(Holder("2")), "warn " + request,
       kNative},
      {"native, pod-level", range + Pod(Holder("500m"), PodLevel("4500m")),
       "allow", kNative},
      {"native, only the bottom",
       range + Pod(Holder("500m"), PodLevel("2500m")), "warn " + pod_level,
       kNative},
      {"native, short", range + Pod(Holder("500m"), PodLevel("2499m")),
       "deny " + pod_level, kNative},
      {"native, and counted",
       ClaimOf(2) +
           "--- {kind: Pod, status: {nodeAllocatableResourceClaimStatuses: "
           "[{resourceClaimName: c}]}, spec: " +
           Spec(Holder(""), "nodeName: n") + "}",
       "allow", kNative, Stage::kPrepare},
      {"native, and another claim counted",
       ClaimOf(2) +
           "--- {kind: Pod, status: {nodeAllocatableResourceClaimStatuses: "
           "[{resourceClaimName: d}]}, spec: " +
           Spec(Holder(""), "nodeName: n") + "}",
       "deny " + request, kNative, Stage::kPrepare},
      {"native, but not counted", ClaimOf(2) + Pod(Holder(""), "nodeName: n"),
       "deny " + request, kNative, Stage::kPrepare},
      {"a PodGroup's claim",
       Claim(Exactly(Count(1)), "",
             Allocated("r", 1) +
                 ", reservedFor: [{resource: podgroups, name: g}]") +
           Pod(Holder("1")),
       "warn spec.resourceClaims[0]: the CPUs of the ResourceClaim \"c\" serve "
       "one pod"},
      {"resize",
       ClaimOf(1) +
           Pod(Holder("1", "{name: e}", "env: [{name: DRA_CPUSET_x}]") + "," +
               Plain("3")),
       "allow", "", Stage::kResize},
      {"resize, wrong", ClaimOf(1) + Pod(Holder("2")), "deny " + request, "",
       Stage::kResize},
      {"prepare, shared",
       OtherPod("uid: u") + Claim(Exactly(Count(1)), "", Reserved()) +
           Pod(Holder("1")),
       "allow", "", Stage::kPrepare},
  };
}

std::vector<Case> ExtendedResourceCases() {
  const std::string by_class =
      "deviceclass.resource.kubernetes.io/cpu.drawbridge.dra";
  auto asks = [](const std::string& resource, int count, const std::string& cpu,
                 const std::string& more = "") {
    return absl::StrCat("{resources: {", Requests(cpu), "limits: {", resource,
                        ": ", count, "}}, ", more, "}");
  };
  auto pod = [](const std::string& containers, const std::string& more = "",
                const std::string& status = "") {
    return absl::StrCat("--- {kind: Pod, spec: {containers: [", containers,
                        "], ", more, "}, status: {", status, "}}\n");
  };
  const std::string request =
      "deny spec.containers[0].resources.requests.cpu: must be ";
  const std::string limit =
      "deny spec.containers[0].resources.limits." + by_class;
  const std::string named =
      "--- {kind: DeviceClass, metadata: {name: cpu.drawbridge.dra}, spec: "
      "{extendedResourceName: example.org/cpu}}\n";
  const std::string made = Claim(Exactly(Count(2)), "", Allocated("r", 2));
  const std::string mapped =
      "extendedResourceClaimStatus: {resourceClaimName: c, requestMappings: "
      "[{containerName: main, requestName: r}, {containerName: first, "
      "requestName: r}]}";
  const std::string first = Init(asks(by_class, 2, "", "name: first"));
  return {
      {"mirrored", pod(asks(by_class, 2, "2")), "allow"},
      {"no request", pod(asks(by_class, 1, "")), request + "1"},
      {"a class's own name", named + pod(asks("example.org/cpu", 2, "1")),
       request + "2"},
      {"a device plugin's", named + pod(asks("example.org/gpu", 2, "")),
       "allow"},
      {"another class",
       pod(asks("deviceclass.resource.kubernetes.io/gpu.example", 1, "")),
       "allow"},
      {"in a Job",
       "--- {kind: Job, spec: {template: {spec: {containers: [" +
           asks(by_class, 1, "") + "]}}}}",
       "deny spec.template.spec.containers[0]"},
      {"beside a claim",
       ClaimOf(1) + Pod("{resources: {requests: {cpu: 2}, claims: [{name: e}], "
                        "limits: {" +
                        by_class + ": 2}}}"),
       request + "3"},
      {"33 in all",
       pod(asks(by_class, 17, "17") + "," + asks(by_class, 16, "16")), limit},
      {"grouped", pod(asks(by_class, 1, "1")), limit + ": in the mode grouped",
       kGrouped},
      {"native", pod(asks(by_class, 1, "")),
       "warn spec.containers[0].resources.limits", kNative},
      {"whole groups", pod(asks(by_class, 1, "4")), "allow", kWholeGroups},
      {"an init container borrows", pod(asks(by_class, 2, "2"), first),
       "allow"},
      {"an init container wants more", pod(asks(by_class, 1, "1"), first),
       "deny spec.initContainers[0].resources"},
      {"more, under a pod-level request",
       pod(asks(by_class, 1, ""), first + PodLevel("2")), "allow"},
      {"more than the pod-level request",
       pod(asks(by_class, 1, ""), first + PodLevel("1")),
       "deny spec.resources.requests.cpu: must be at least 2"},
      {"prepare",
       made + pod(asks(by_class, 2, "2", "name: main"), first, mapped), "allow",
       "", Stage::kPrepare},
      {"prepare, no request",
       made + pod(asks(by_class, 2, "", "name: main"), first, mapped),
       request + "2", "", Stage::kPrepare},
      {"resize",
       made + pod(asks(by_class, 2, "1", "name: main"), first, mapped),
       request + "2", "", Stage::kResize},
  };
}

std::string Judge(const Case& one) {
  const v1::NodeConfig config = ParseNodeConfig(one.config, "", "").value();
  const std::vector<Manifest> manifests =
      ParseManifests(one.manifests, "").value();
  ManifestObjects objects(manifests);
  const Json& object = manifests.back().object;
  Verdict verdict;
  EXPECT_OK(one.stage == Stage::kCreate
                ? Admission(CpuRules(config), AllFamilies(config))
                      .Check(object, "", &objects, &verdict)
                : CheckPod(object, {.stage = one.stage}, CpuRules(config),
                           &objects, &verdict));
  if (!verdict.denials.empty())
    return "deny " + verdict.denials.messages().front();
  return verdict.warnings.empty()
             ? "allow"
             : "warn " + verdict.warnings.messages().front();
}

void CheckAll(const std::vector<Case>& cases) {
  for (const Case& one : cases)
    EXPECT_THAT(Judge(one), StartsWith(one.expected)) << one.name;
}

TEST(RuleTable, ClaimsAndTemplates) { CheckAll(ClaimCases()); }
TEST(RuleTable, ResolvingAPodsClaims) { CheckAll(ResolvingCases()); }
TEST(RuleTable, ExtendedResources) { CheckAll(ExtendedResourceCases()); }
TEST(RuleTable, Arithmetic) { CheckAll(ArithmeticCases()); }

}  // namespace
}  // namespace drawbridge
