#include "unprivileged-agent/cli/doctor_host_helper.h"

#include <filesystem>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/device_parts.h"
#include "proto/device.pb.h"
#include "unprivileged-agent/cli/doctor_report.h"
#include "unprivileged-agent/cli/host_client.h"

namespace drawbridge {
namespace {

std::string DescribeOffer(const v1::Device& device) {
  std::vector<std::string> ways;
  if (CanMoveLink(device) || CanMoveRdma(device)) ways.emplace_back("whole");
  for (const v1::ChildTerms& terms : device.child_terms())
    ways.insert(ways.end(), terms.types().begin(), terms.types().end());
  return ways.empty() ? ""
                      : absl::StrCat(KernelName(device), " (",
                                     absl::StrJoin(ways, ", "), ")");
}

}  // namespace

Diagnosis CheckHostHelper(const Patient& patient) {
  if (!patient.needs_host_helper())
    return Diagnosis::Skipped("a rootful node needs none");
  const absl::StatusOr<v1::DeviceList> list =
      ListHostDevices(patient.host_socket);
  if (std::error_code error;
      !std::filesystem::exists(patient.host_socket, error) && !error)
    return Diagnosis::Warning(
        absl::StrCat("there is no socket ", patient.host_socket,
                     ", so pods cannot have the host's links"),
        "if you need them, ask the administrator to install the host helper; "
        "then run `drawbridge-usernetes add` on the host");
  if (absl::IsPermissionDenied(list.status()))
    return Diagnosis::Failed(
        "it hung up, as it does on a user whom its policy does not name",
        "ask the administrator for a rule that names you, and for `systemctl "
        "reload drawbridge-host-helper`");
  if (!list.ok())
    return Diagnosis::Failed(std::string(list.status().message()),
                             "ask the administrator to look at `systemctl "
                             "status drawbridge-host-helper`");
  if (patient.is_real_root)
    return Diagnosis::Ok(
        "it answers; run this as a user to see what they may borrow");
  std::vector<std::string> offers;
  for (const v1::Device& device : list->devices()) {
    if (std::string offer = DescribeOffer(device); !offer.empty())
      offers.push_back(std::move(offer));
  }
  if (offers.empty())
    return Diagnosis::Warning(
        "its policy names you, and no device that it lends you is free",
        "see what you hold with `drawbridge leases`, and ask the administrator "
        "which devices your rule matches");
  return Diagnosis::Ok("you may borrow " + absl::StrJoin(offers, ", "));
}

}  // namespace drawbridge
