#include "settings/policy_file.h"

#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "base/status.h"
#include "base/text.h"
#include "proto/child_calls.pb.h"
#include "proto/device.pb.h"
#include "proto/settings.pb.h"
#include "rules/children.h"
#include "rules/problems.h"
#include "settings/account_lookups.h"
#include "settings/child_checks.h"
#include "settings/settings_file.h"
#include "yaml-cpp/yaml.h"

namespace drawbridge {
namespace {

void CheckRule(const v1::HostPolicy::Rule& rule, const std::string& path,
               Problems* problems) {
  if (rule.users().empty() && rule.groups().empty())
    problems->Add(path, "name at least one of users and groups");
  RequireSelectors(rule.devices(), path + ".devices", problems);
  if (rule.virtual_functions().vlan() > 4094)
    problems->Add(path + ".virtualFunctions.vlan",
                  "must be from 0, for none, to 4094");
  if (rule.has_max_lease_seconds() && rule.max_lease_seconds() == 0)
    problems->Add(path + ".maxLeaseSeconds", "must be at least 1");
  if (!rule.has_children()) return;
  if (rule.has_virtual_functions())
    problems->Add(path + ".virtualFunctions",
                  "a rule with children lends no function");
  const v1::ChildTerms& terms = rule.children();
  if (terms.types().empty())
    problems->Add(path + ".children.types", "name at least one type");
  for (int i = 0; i < terms.types_size(); ++i)
    CheckChoice(terms.types(i), {kMacvlan, kIpvlan, kVlan, kIpoib, kVxlan},
                ItemPath(path + ".children.types", i), problems);
  if (terms.has_port() && std::ranges::count(terms.types(), kVxlan) == 0)
    problems->Add(path + ".children.port", "only for the type vxlan");
  if (terms.has_port() && (terms.port() < 1024 || terms.port() > 0xffff))
    problems->Add(path + ".children.port", "must be from 1024 to 65535");
  if (std::ranges::count(terms.types(), kVlan) > 0)
    CheckVlanIds(terms.vlan_ids(), path + ".children.vlanIds", problems);
  if (std::ranges::count(terms.types(), kIpoib) > 0 && terms.p_keys().empty())
    problems->Add(path + ".children.pKeys", "name at least one P_Key");
  for (int i = 0; i < terms.p_keys_size(); ++i)
    CheckPKey(terms.p_keys(i), ItemPath(path + ".children.pKeys", i), problems);
}

}  // namespace

absl::StatusOr<PolicyFile> ParsePolicyFile(const std::string& text,
                                           absl::string_view file_name) {
  ASSIGN_OR_RETURN(const YAML::Node document,
                   ParseSettingsFile(text, file_name));
  PolicyFile file{.lines = Problems(std::string(file_name))};
  Problems& problems = file.lines;
  RETURN_IF_ERROR(ReadSettings(document, &file.settings, &problems));
  if (file.settings.has_reservation_seconds() &&
      file.settings.reservation_seconds() == 0)
    problems.Add("reservationSeconds", "must be at least 1");
  if (file.settings.has_max_lease_seconds() &&
      file.settings.max_lease_seconds() == 0)
    problems.Add("maxLeaseSeconds", "must be at least 1");
  for (int i = 0; i < file.settings.rules_size(); ++i) {
    const std::string path = ItemPath("rules", i);
    if (file.settings.rules(i).name().empty())
      file.settings.mutable_rules(i)->set_name(path);
    CheckRule(file.settings.rules(i), path, &problems);
    // An empty section would otherwise turn the rule into one for whole links.
    if (const YAML::Node children = document["rules"][i]["children"];
        children && children.IsNull())
      problems.Add(path + ".children", "name the types");
  }
  // The file fails anyway, so report its unknown accounts along with the rest.
  if (!problems.empty()) return CheckAccounts(file);
  return file;
}

absl::StatusOr<v1::HostPolicy> ParsePolicy(const v1::PolicyFiles& files,
                                           bool check_accounts) {
  v1::HostPolicy policy;
  std::vector<std::string> faults;
  for (const v1::SettingsFile& text : files.files()) {
    absl::StatusOr<PolicyFile> file = ParsePolicyFile(text.text(), text.path());
    const absl::Status status =
        file.ok() && check_accounts ? CheckAccounts(*file) : file.status();
    if (!status.ok()) {
      faults.emplace_back(status.message());
      continue;
    }
    for (v1::HostPolicy::Rule& rule : *file->settings.mutable_rules()) {
      if (&text != &files.files(0))
        rule.set_name(absl::StrCat(
            rule.name(), " of ",
            Printable(std::filesystem::path(text.path()).filename().string())));
    }
    policy.MergeFrom(file->settings);
  }
  if (!faults.empty())
    return absl::InvalidArgumentError(absl::StrJoin(faults, "\n"));
  for (v1::HostPolicy::Rule& rule : *policy.mutable_rules()) {
    if (policy.has_max_lease_seconds() && !rule.has_max_lease_seconds())
      rule.set_max_lease_seconds(policy.max_lease_seconds());
  }
  return policy;
}

absl::Status CheckAccounts(const PolicyFile& file) {
  Problems problems = file.lines;
  auto check = [&](const auto& names, auto look_up, const std::string& path) {
    for (int i = 0; i < names.size(); ++i) {
      if (!look_up(names[i]).ok())
        problems.Add(
            ItemPath(path, i),
            absl::StrCat("this machine does not know ", Quoted(names[i])));
    }
  };
  for (int i = 0; i < file.settings.rules_size(); ++i) {
    const v1::HostPolicy::Rule& rule = file.settings.rules(i);
    check(rule.users(), LookUpUser, ItemPath("rules", i) + ".users");
    check(rule.groups(), LookUpGroup, ItemPath("rules", i) + ".groups");
  }
  return problems.ToStatus();
}

}  // namespace drawbridge
