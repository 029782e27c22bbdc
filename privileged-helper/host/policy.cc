#include "privileged-helper/host/policy.h"

#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <ranges>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "base/children.h"
#include "base/device_parts.h"
#include "base/files.h"
#include "base/problems.h"
#include "base/settings_file.h"
#include "base/status.h"
#include "base/text.h"
#include "privileged-helper/lending/lender.h"
#include "proto/device.pb.h"
#include "proto/settings.pb.h"
#include "yaml-cpp/yaml.h"

namespace drawbridge {
namespace {

// A group's entry lists all its members, and a directory's groups are large.
constexpr size_t kAccountBufferSize = size_t{1} << 20;

// A number stands for itself; anything else is a name for `look_up`.
template <typename Entry, typename Id>
std::set<Id> ResolveIds(
    const google::protobuf::RepeatedPtrField<std::string>& names,
    int (*look_up)(const char*, Entry*, char*, size_t, Entry**),
    Id Entry::* id_field, const std::string& path, Problems* problems) {
  std::set<Id> ids;
  std::vector<char> buffer(kAccountBufferSize);
  for (int i = 0; i < names.size(); ++i) {
    Entry entry{};
    Entry* found = nullptr;
    if (Id id = 0; absl::SimpleAtoi(names[i], &id)) {
      ids.insert(id);
    } else if (look_up(names[i].c_str(), &entry, buffer.data(), buffer.size(),
                       &found) == 0 &&
               found != nullptr) {
      ids.insert(entry.*id_field);
    } else {
      problems->Add(
          ItemPath(path, i),
          absl::StrCat("this machine does not know ", Quoted(names[i])));
    }
  }
  return ids;
}

// From the account database, not from the process: the host's groups rarely
// reach a rootless container, and a subordinate uid can wear its owner's group.
std::vector<gid_t> GroupsOf(uid_t uid) {
  std::vector<char> buffer(16384);
  passwd entry{};
  passwd* found = nullptr;
  if (getpwuid_r(uid, &entry, buffer.data(), buffer.size(), &found) != 0 ||
      found == nullptr)
    return {};
  int count = 65536;  // NGROUPS_MAX
  std::vector<gid_t> groups(count);
  groups.resize(std::max(
      0, getgrouplist(entry.pw_name, entry.pw_gid, groups.data(), &count)));
  return groups;
}

void CheckRule(const v1::HostPolicy::Rule& rule, const std::string& path,
               Problems* problems) {
  if (rule.users().empty() && rule.groups().empty())
    problems->Add(path, "name at least one of users and groups");
  RequireSelectors(rule.devices(), path + ".devices", problems);
  if (rule.virtual_functions().vlan() > 4094)
    problems->Add(path + ".virtualFunctions.vlan",
                  "must be from 0, for none, to 4094");
  if (!rule.has_children()) return;
  if (rule.has_virtual_functions())
    problems->Add(path + ".virtualFunctions",
                  "a rule with children lends no function");
  const v1::ChildTerms& terms = rule.children();
  if (terms.types().empty())
    problems->Add(path + ".children.types", "name at least one type");
  for (int i = 0; i < terms.types_size(); ++i)
    CheckChildType(terms.types(i), ItemPath(path + ".children.types", i),
                   problems);
  if (std::ranges::count(terms.types(), kVlan) > 0)
    CheckVlanIds(terms.vlan_ids(), path + ".children.vlanIds", problems);
  if (std::ranges::count(terms.types(), kIpoib) > 0 && terms.p_keys().empty())
    problems->Add(path + ".children.pKeys", "name at least one P_Key");
  for (int i = 0; i < terms.p_keys_size(); ++i)
    CheckPKey(terms.p_keys(i), ItemPath(path + ".children.pKeys", i), problems);
}

absl::Status CheckQuota(const v1::HostPolicy::Rule& rule,
                        const std::vector<v1::Device>& held) {
  auto is_covered = [&](const v1::Device& one) {
    return AnySelectorMatches(rule.devices(), one);
  };
  if (!rule.has_max_devices() ||
      std::cmp_less(std::ranges::count_if(held, is_covered),
                    rule.max_devices()))
    return absl::OkStatus();
  return absl::PermissionDeniedError(
      absl::StrCat("the host's policy lets you hold at most ",
                   rule.max_devices(), " of these devices"));
}

}  // namespace

absl::StatusOr<Policy> Policy::Parse(const std::string& text,
                                     absl::string_view file_name) {
  ASSIGN_OR_RETURN(const YAML::Node document,
                   ParseSettingsFile(text, file_name));
  v1::HostPolicy file;
  Problems problems{std::string(file_name)};
  RETURN_IF_ERROR(ReadSettings(document, &file, &problems));

  Problems unknown_names = problems;
  Policy policy;
  if (file.has_reservation_seconds())
    policy.reservation_time_ = absl::Seconds(file.reservation_seconds());
  if (policy.reservation_time_ == absl::ZeroDuration())
    problems.Add("reservationSeconds", "must be at least 1");
  for (int i = 0; i < file.rules_size(); ++i) {
    const v1::HostPolicy::Rule& rule = file.rules(i);
    const std::string path = ItemPath("rules", i);
    CheckRule(rule, path, &problems);
    // An empty section would otherwise turn the rule into one for whole links.
    if (const YAML::Node children = document["rules"][i]["children"];
        children && children.IsNull())
      problems.Add(path + ".children", "name the types");
    policy.rules_.push_back(
        {rule,
         ResolveIds(rule.users(), getpwnam_r, &passwd::pw_uid, path + ".users",
                    &unknown_names),
         ResolveIds(rule.groups(), getgrnam_r, &group::gr_gid, path + ".groups",
                    &unknown_names)});
  }
  if (!problems.empty()) {
    problems.AddAll(unknown_names);
    return problems.ToStatus();
  }
  policy.unknown_names_ = unknown_names.ToStatus();
  return policy;
}

absl::StatusOr<Policy> Policy::Load(const std::string& path) {
  ASSIGN_OR_RETURN(std::string text, ReadFile(path));
  struct stat file = {};
  if (stat(path.c_str(), &file) != 0 ||
      (file.st_uid != 0 && file.st_uid != geteuid()) ||
      (file.st_mode & S_IWOTH) != 0 ||
      (file.st_gid != 0 && file.st_gid != getegid() &&
       (file.st_mode & S_IWGRP) != 0)) {
    return absl::PermissionDeniedError(
        absl::StrCat(Printable(path),
                     ": must belong to root, and be writable by nobody else"));
  }
  return Parse(text, path);
}

Policy Policy::For(uid_t uid) const {
  const bool names_groups = std::ranges::any_of(
      rules_, [](const Rule& rule) { return !rule.gids.empty(); });
  const std::vector<gid_t> groups =
      names_groups ? GroupsOf(uid) : std::vector<gid_t>();
  Policy own = *this;
  std::erase_if(own.rules_, [&](const Rule& rule) {
    return !rule.uids.contains(uid) &&
           std::ranges::none_of(
               groups, [&](gid_t gid) { return rule.gids.contains(gid); });
  });
  return own;
}

absl::StatusOr<Lender::Trust> Policy::Admit(
    const v1::Device* device, const std::vector<v1::Device>& held) const {
  absl::StatusOr<Lender::Trust> verdict = absl::PermissionDeniedError(
      "the host's policy does not lend you that device");
  for (const Rule& rule : rules_) {
    if (device == nullptr || rule.terms.has_children() ||
        !AnySelectorMatches(rule.terms.devices(), *device))
      continue;
    absl::Status refusal = CheckQuota(rule.terms, held);
    // Moving an RDMA device ends every use of it, so that needs no trust.
    const bool needs_trust = CanMoveLink(*device) && !device->resettable();
    if (!rule.terms.trusted() && needs_trust && !CanMoveRdma(*device)) {
      refusal = absl::PermissionDeniedError(
          "the device cannot be reset between users, so the host's policy must "
          "say that you are trusted");
    } else if (refusal.ok() && rule.terms.trusted()) {
      return Lender::Trust::kTrusted;
    } else if (refusal.ok()) {
      verdict = needs_trust ? Lender::Trust::kWithoutLink
                            : Lender::Trust::kResetOnReturn;
    }
    if (!verdict.ok()) verdict = refusal;
  }
  return verdict;
}

absl::StatusOr<Lender::Trust> Policy::AdmitChild(
    const v1::Child& child, const v1::Device* parent,
    const std::vector<v1::Device>& held) const {
  absl::Status refusal = absl::PermissionDeniedError(
      absl::StrCat("the host's policy does not lend you the ",
                   DescribeChild(child), " of that device"));
  for (const Rule& rule : rules_) {
    if (parent == nullptr ||
        !AnySelectorMatches(rule.terms.devices(), *parent) ||
        !TermsAllow(rule.terms.children(), child))
      continue;
    refusal = CheckQuota(rule.terms, held);
    // A child is deleted when it is given back, so it needs no reset.
    if (refusal.ok()) return Lender::Trust::kTrusted;
  }
  return refusal;
}

void Policy::AddChildTerms(v1::Device* device) const {
  uint32_t most = 0;
  for (const Rule& rule : rules_) {
    if (!rule.terms.has_children() ||
        !AnySelectorMatches(rule.terms.devices(), *device))
      continue;
    *device->add_child_terms() = rule.terms.children();
    most = std::max(most, rule.terms.has_max_devices()
                              ? rule.terms.max_devices()
                              : std::numeric_limits<uint32_t>::max());
    device->set_max_children(most);
  }
}

v1::VfSettings Policy::VfSettingsFor(const v1::Device& device) const {
  v1::VfSettings settings;
  for (const Rule& rule : std::views::reverse(rules_)) {
    if (AnySelectorMatches(rule.terms.devices(), device))
      settings.MergeFrom(rule.terms.virtual_functions());
  }
  return settings;
}

}  // namespace drawbridge
