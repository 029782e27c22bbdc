#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_GRANTS_POD_EVENTS_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_GRANTS_POD_EVENTS_H_

#include <future>
#include <list>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "privileged-helper/grants/attachments.h"
#include "privileged-helper/grants/sandbox_table.h"
#include "privileged-helper/nri/session.h"
#include "proto/journal.pb.h"
#include "proto/nri.pb.h"

namespace drawbridge {

// Turns the runtime's events into attaches and detaches, and keeps containers
// from starting without their links.
class PodEvents final : public RuntimeEvents {
 public:
  PodEvents(GrantJournal* journal, Attachments* attachments,
            SandboxTable* sandboxes)
      : journal_(journal), attachments_(attachments), sandboxes_(sandboxes) {}

  void Synchronize(const std::vector<v1::Sandbox>& sandboxes,
                   absl::Time deadline) override;
  absl::Status SandboxStarted(const v1::Sandbox& sandbox,
                              absl::Time deadline) override;
  void SandboxStopped(const v1::Sandbox& sandbox, absl::Time deadline) override;
  absl::Status CreatingContainer(const v1::Sandbox& sandbox,
                                 const nri::Container& container) override;

 private:
  // The pod's grants, those that failed last time first.
  std::vector<std::string> GrantsOf(const std::string& pod_uid) const;

  // Work that overruns `deadline` goes on in the background.
  absl::Status Converge(std::vector<std::string> grant_names,
                        bool stop_at_failure, absl::Time deadline);

  GrantJournal* journal_;
  Attachments* attachments_;
  SandboxTable* sandboxes_;
  std::list<std::future<absl::Status>> overdue_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_GRANTS_POD_EVENTS_H_
