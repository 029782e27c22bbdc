#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CONTROLLER_LEADERSHIP_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CONTROLLER_LEADERSHIP_H_

#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "unprivileged-agent/kube/api_client.h"

namespace drawbridge {

// Whether a change has failed only because another replica leads.
bool IsLedByAnother(const absl::Status& status);

// Lets one replica at a time change the cluster, through a Lease. The holder
// renews it only when it has something to write, so an idle cluster sees no
// writes. Another takes over once it has had work waiting for 15 s, with
// no renewal. For one thread.
class Leadership {
 public:
  Leadership(ApiClient* api, const std::string& name_space,
             std::string identity);

  // Call it before each write. Unavailable while another replica leads.
  absl::Status Lead();

  // Call it after a pass that has left no work.
  void Rest() { waiting_for_.clear(); }

  // Lets the next replica start at once.
  void Resign();

 private:
  std::string Path() const { return absl::StrCat(collection_, "/", kName); }

  static constexpr absl::Duration kPatience = absl::Seconds(15);
  static constexpr char kName[] = "drawbridge-controller";

  ApiClient* api_;
  const std::string collection_;
  const std::string identity_;
  absl::Time renewed_ = absl::InfinitePast();
  // The version of another's Lease that we have seen since `waiting_since_`.
  std::string waiting_for_;
  absl::Time waiting_since_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CONTROLLER_LEADERSHIP_H_
