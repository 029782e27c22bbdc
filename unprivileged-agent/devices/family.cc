#include "unprivileged-agent/devices/family.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "proto/helper.pb.h"
#include "rules/problems.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

void DeviceFamily::ReadConfig(const Json& parameters, const std::string& path,
                              v1::DeviceGrant* /*grant*/,
                              Problems* problems) const {
  if (!parameters.is_object()) {
    problems->Add(path, "expected fields, written as name: value");
    return;
  }
  for (const auto& entry : parameters.items()) {
    if (entry.key() != "apiVersion" && entry.key() != "kind")
      problems->Add(
          absl::StrCat(path, path.empty() ? "" : ".",
                       entry.key().substr(0, 100)),
          "unknown field; a claim has no settings for " + driver_name());
  }
}

Json DeviceFamily::DeviceStatus(const v1::Attachment& attachment) const {
  Json nodes = Json::array();
  for (const v1::DeviceNode& node : attachment.nodes())
    nodes.push_back(node.path());
  return {{"data", {{"deviceNodes", nodes}}}};
}

}  // namespace drawbridge
