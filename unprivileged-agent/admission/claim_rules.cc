#include "unprivileged-agent/admission/claim_rules.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "base/cpu_set.h"
#include "base/status.h"
#include "base/text.h"
#include "settings/node_config.h"
#include "unprivileged-agent/admission/cpu_rules.h"
#include "unprivileged-agent/admission/driver_selector.h"
#include "unprivileged-agent/admission/object_source.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/quantity.h"

namespace drawbridge {
namespace {

constexpr int64_t kMaxResults = 32;

// A request, or one alternative of it.
struct Choice {
  // REQUEST or REQUEST/SUBREQUEST.
  std::string name;
  std::string path;
  const Json* spec;
  bool is_cpu = false;
  CpuRange size;

  std::string request() const { return name.substr(0, name.find('/')); }
};

constexpr size_t kMaxAlternatives = 8;

std::vector<Choice> ChoicesOf(const Json& request, const std::string& path) {
  const std::string name = TextAt(request, "name");
  const Json::array_t& list = ListAt(request, "firstAvailable");
  // Before v1beta2, a request had its fields directly.
  if (list.empty() && !request.contains("exactly"))
    return {{name, path, &request}};
  if (list.empty())
    return {{name, path + ".exactly", &JsonAt(request, "exactly")}};
  std::vector<Choice> choices;
  choices.reserve(list.size());
  for (size_t i = 0; i < list.size(); ++i)
    choices.push_back({absl::StrCat(name, "/", TextAt(list[i], "name")),
                       ItemPath(path + ".firstAvailable", i), &list[i]});
  return choices;
}

std::optional<int64_t> PositiveWhole(const Json& value) {
  const std::optional<Quantity> quantity = ParseQuantity(value);
  if (!quantity || !quantity->is_whole() || quantity->millis <= 0)
    return std::nullopt;
  return quantity->millis / 1000;
}

int64_t CountOf(const Choice& choice) {
  return PositiveWhole(JsonAt(*choice.spec, "count")).value_or(1);
}

bool IsTrue(const Json& value) {
  bool on = false;
  return value == true ||
         (value.is_string() &&
          absl::SimpleAtob(value.get<std::string>(), &on) && on);
}

class ClaimCheck {
 public:
  ClaimCheck(const Json& claim, const CpuRules& rules, ObjectSource* objects,
             Verdict* verdict)
      : claim_(claim),
        rules_(rules),
        objects_(objects),
        verdict_(verdict),
        path_(JsonAt(claim, "spec.spec").is_null() ? "spec.devices"
                                                   : "spec.spec.devices") {}

  absl::StatusOr<CpuRequests> Run() {
    const Json::array_t& requests = ListAt(claim_, path_ + ".requests");
    // The API server refuses more, and each can cost a lookup.
    if (requests.size() > kMaxResults)
      Deny(path_ + ".requests", "a claim has at most 32 requests");
    if (ListAt(claim_, path_ + ".config").size() > kMaxResults) {
      Deny(path_ + ".config", "a claim has at most 32 configurations");
      return CpuRequests();
    }
    for (size_t i = 0; i < std::min<size_t>(requests.size(), kMaxResults);
         ++i) {
      if (ListAt(requests[i], "firstAvailable").size() > kMaxAlternatives) {
        Deny(ItemPath(path_ + ".requests", i),
             "a request has at most 8 alternatives");
        continue;
      }
      for (Choice& choice :
           ChoicesOf(requests[i], ItemPath(path_ + ".requests", i))) {
        if (is_allocated() && ResultsOf(choice).empty()) continue;
        ASSIGN_OR_RETURN(choice.is_cpu, IsCpu(choice));
        if (choice.is_cpu) RETURN_IF_ERROR(Measure(&choice));
        choices_.push_back(std::move(choice));
      }
    }
    CheckResultCount();
    CheckCpusets();
    return Sizes();
  }

 private:
  bool is_allocated() const {
    return !JsonAt(claim_, "status.allocation").is_null();
  }

  void Deny(const std::string& path, absl::string_view problem) {
    verdict_->denials.Add(path, problem);
  }

  std::vector<const Json*> ResultsOf(const Choice& choice) const {
    std::vector<const Json*> results;
    for (const Json& result :
         ListAt(claim_, "status.allocation.devices.results")) {
      if (TextAt(result, "request") == choice.name &&
          TextAt(result, "driver") == rules_.driver)
        results.push_back(&result);
    }
    return results;
  }

  absl::StatusOr<bool> IsCpu(const Choice& choice) {
    const std::string name = TextAt(*choice.spec, "deviceClassName");
    if (!rules_.is_on) return false;
    if (is_allocated() || rules_.classes.contains(name)) return true;
    if (!is_cpu_class_.contains(name)) {
      const absl::StatusOr<Json> found =
          objects_->Find("DeviceClass", "", name);
      if (!absl::IsNotFound(found.status())) RETURN_IF_ERROR(found.status());
      is_cpu_class_[name] =
          found.ok() && HasDriverSelector(ListAt(*found, "spec.selectors"));
    }
    return is_cpu_class_[name] ||
           HasDriverSelector(ListAt(*choice.spec, "selectors"));
  }

  bool HasDriverSelector(const Json::array_t& selectors) const {
    return std::ranges::any_of(selectors, [&](const Json& selector) {
      return SelectsDriver(TextAt(selector, "cel.expression"), rules_.driver);
    });
  }

  std::string ModeOf(const Choice& choice) const {
    if (!rules_.mode.empty()) return rules_.mode;
    return JsonAt(*choice.spec, "capacity.requests").empty() ? kIndividualMode
                                                             : kGroupedMode;
  }

  // The CPUs of each of its devices, as far as the request says.
  CpuRange CheckCapacity(const Choice& choice) {
    const std::string key = rules_.driver + "/cpu";
    const std::string path = choice.path + ".capacity.requests";
    const Json& wanted = JsonAt(*choice.spec, "capacity.requests");
    if (ModeOf(choice) != kGroupedMode) {
      if (!wanted.empty())
        Deny(path, absl::StrCat("no CPU device has a capacity in the mode ",
                                ModeOf(choice), "; ask with count"));
      return ModeOf(choice) == kIndividualMode ? CpuRange{1, 1}
                                               : CpuRange::Unknown();
    }
    if (wanted.empty() && !rules_.gives_whole_groups)
      Deny(path,
           absl::StrCat(
               "give ", key,
               ", or the request takes a whole group of unknown size (a "
               "cluster drops this field unless DRAConsumableCapacity is on)"));
    CpuRange size = CpuRange::Unknown();
    for (const auto& entry : wanted.items()) {
      const std::optional<int64_t> cpus = PositiveWhole(entry.value());
      if (entry.key() != key) {
        Deny(absl::StrCat(path, ".", entry.key().substr(0, 100)),
             "CPUs have only the capacity " + key);
      } else if (!cpus || *cpus > kMaxCpus) {
        Deny(
            absl::StrCat(path, ".", key),
            absl::StrCat("expected a whole number of CPUs from 1 to ", kMaxCpus,
                         ", not ", DumpJson(entry.value()).substr(0, 100)));
      } else {
        size = {*cpus, *cpus};
      }
    }
    return size;
  }

  absl::StatusOr<CpuRange> SizeOfDevice(const Choice& choice,
                                        const Json& result, CpuRange asked) {
    const Json& consumed = JsonAt(result, "consumedCapacity");
    if (const std::string key = rules_.driver + "/cpu";
        consumed.contains(key)) {
      if (const std::optional<int64_t> cpus = PositiveWhole(consumed[key]))
        return CpuRange{*cpus, *cpus};
    }
    const bool is_whole_group =
        rules_.gives_whole_groups &&
        JsonAt(*choice.spec, "capacity.requests").empty();
    if (ModeOf(choice) == kIndividualMode ||
        (ModeOf(choice) == kGroupedMode && !is_whole_group))
      return asked;
    return objects_->DeviceSize(rules_.driver, TextAt(result, "device"));
  }

  absl::Status Measure(Choice* choice) {
    const Json& spec = *choice->spec;
    if (IsTrue(JsonAt(spec, "adminAccess")))
      Deny(choice->path + ".adminAccess",
           "CPUs cannot be claimed with adminAccess");
    if (const Json& count = JsonAt(spec, "count");
        !count.is_null() && !PositiveWhole(count))
      Deny(choice->path + ".count",
           "expected a whole number of at least 1, not " +
               DumpJson(count).substr(0, 100));
    const bool takes_all = TextAt(spec, "allocationMode") == "All";
    bool is_counted = false;
    if (takes_all && rules_.is_native) {
      ASSIGN_OR_RETURN(is_counted, objects_->HasCpuMapping(rules_.driver));
    }
    if (is_counted) {
      verdict_->warnings.Add(choice->path + ".allocationMode",
                             "All takes every CPU that matches, and can leave "
                             "none for the other containers");
    } else if (takes_all) {
      Deny(choice->path + ".allocationMode",
           "All has no size that a pod could request, and can leave no CPU for "
           "the other containers; ask with count");
    }

    const CpuRange asked = takes_all &&
                                   JsonAt(spec, "capacity.requests").empty() &&
                                   ModeOf(*choice) == kGroupedMode
                               ? CpuRange::Unknown()
                               : CheckCapacity(*choice);
    for (const Json* result : ResultsOf(*choice)) {
      ASSIGN_OR_RETURN(const CpuRange one,
                       SizeOfDevice(*choice, *result, asked));
      choice->size = {choice->size.least + one.least,
                      choice->size.most + one.most};
    }
    if (is_allocated()) return absl::OkStatus();
    ASSIGN_OR_RETURN(const CpuRange one, SizeOfDevice(*choice, Json(), asked));
    choice->size = {
        one.least * CountOf(*choice),
        takes_all ? CpuRange::kUnbounded : one.most * CountOf(*choice)};
    return absl::OkStatus();
  }

  void CheckResultCount() {
    std::map<std::string, int64_t> fewest;
    for (const Choice& choice : choices_) {
      int64_t& count =
          fewest.try_emplace(choice.request(), CountOf(choice)).first->second;
      count = std::min(count, CountOf(choice));
    }
    int64_t total = 0;
    for (const auto& [request, count] : fewest) total += count;
    for (const Choice& choice : choices_) {
      if (const int64_t results =
              total - fewest[choice.request()] + CountOf(choice);
          choice.is_cpu && results > kMaxResults)
        Deny(choice.path + ".count",
             absl::StrCat(
                 "the claim would hold ", results,
                 " devices, and Kubernetes allows ", kMaxResults,
                 "; use several claims, or a cpu.mode with larger devices"));
    }
  }

  void CheckCpusets() {
    const Json::array_t& entries = ListAt(claim_, path_ + ".config");
    std::set<std::string> served;
    std::map<std::string, CpuSet> named_by_request;
    for (size_t i = 0; i < entries.size(); ++i) {
      if (TextAt(entries[i], "opaque.driver") != rules_.driver) continue;
      const Json& written =
          JsonAt(entries[i], "opaque.parameters.cpuConfig.cpuset");
      const CpuSet cpus = CpusIn(
          written.is_string() ? written.get<std::string>() : DumpJson(written));
      if (cpus.empty()) continue;
      const std::string path = ItemPath(path_ + ".config", i) +
                               ".opaque.parameters.cpuConfig.cpuset";
      const Json::array_t& names = ListAt(entries[i], "requests");
      for (const Choice& choice : choices_) {
        if (!choice.is_cpu ||
            (!names.empty() &&
             std::ranges::count(names, Json(choice.name)) +
                     std::ranges::count(names, Json(choice.request())) ==
                 0))
          continue;
        const bool overlaps =
            std::ranges::any_of(named_by_request, [&](const auto& other) {
              return other.first != choice.request() &&
                     !Intersection(other.second, cpus).empty();
            });
        if (ModeOf(choice) != kGroupedMode) {
          Deny(path,
               "only the mode grouped takes a cpuset; in the others, choose "
               "CPUs with selectors");
        } else if (!served.insert(choice.name).second) {
          Deny(path, "another cpuset also applies to the request " +
                         Quoted(choice.name));
        } else if (overlaps) {
          Deny(path,
               absl::StrCat(
                   "the request ", Quoted(choice.name),
                   " would share CPUs with another; give each its own cpuset"));
        } else if (choice.size.least == choice.size.most &&
                   std::cmp_not_equal(cpus.size(), choice.size.least)) {
          Deny(path, absl::StrCat(
                         "names ", cpus.size(), " CPUs, and the request ",
                         Quoted(choice.name), " is for ", choice.size.least));
        }
        AddAll(cpus, &named_by_request[choice.request()]);
      }
    }
  }

  CpuRequests Sizes() const {
    CpuRequests sizes;
    std::set<std::string> with_cpus;
    for (const Choice& choice : choices_) {
      const int64_t least = std::min(choice.size.least, CpuRange::kUnbounded);
      const int64_t most = std::min(choice.size.most, CpuRange::kUnbounded);
      RequestSize& size =
          sizes.try_emplace(choice.request(), RequestSize{least, least, most})
              .first->second;
      size = {std::min(size.bottom, least), std::max(size.top, least),
              std::min(size.ceiling, most)};
      if (choice.is_cpu) with_cpus.insert(choice.request());
    }
    std::erase_if(sizes, [&](const auto& entry) {
      return !with_cpus.contains(entry.first);
    });
    return sizes;
  }

  const Json& claim_;
  const CpuRules& rules_;
  ObjectSource* objects_;
  Verdict* verdict_;
  const std::string path_;
  std::vector<Choice> choices_;
  std::map<std::string, bool> is_cpu_class_;
};

}  // namespace

absl::StatusOr<CpuRequests> CheckClaim(const Json& claim, const CpuRules& rules,
                                       ObjectSource* objects,
                                       Verdict* verdict) {
  return ClaimCheck(claim, rules, objects, verdict).Run();
}

void CheckCpuClass(const Json& device_class, const CpuRules& rules,
                   Verdict* verdict) {
  const Json::array_t& entries = ListAt(device_class, "spec.config");
  for (size_t i = 0; i < entries.size(); ++i) {
    if (TextAt(entries[i], "opaque.driver") == rules.driver &&
        !JsonAt(entries[i], "opaque.parameters.cpuConfig.cpuset").is_null())
      verdict->denials.Add(
          ItemPath("spec.config", i) + ".opaque.parameters.cpuConfig.cpuset",
          "a cpuset belongs in a claim, since every claim of a class would get "
          "the same one");
  }
}

}  // namespace drawbridge
