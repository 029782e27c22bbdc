#ifndef DRAWBRIDGE_INVENTORY_VERBS_PROBE_H_
#define DRAWBRIDGE_INVENTORY_VERBS_PROBE_H_

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/unique_fd.h"
#include "inventory/scan_extension.h"
#include "proto/device.pb.h"

struct ibv_context;  // NOLINT(readability-identifier-naming)
namespace drawbridge {

// Keeps each RDMA device open, to ask it what only verbs knows and to hear of
// its ports' changes. A device that cannot be opened just lacks those facts.
class VerbsProbe final : public ScanExtension {
 public:
  VerbsProbe();

  void AddFacts(std::vector<v1::NetDevice>* devices) override;
  int fd() const override { return events_.get(); }

 private:
  using Context = std::unique_ptr<ibv_context, int (*)(ibv_context*)>;

  void OpenNew(const std::set<std::string>& names);

  UniqueFd events_;
  std::map<std::string, Context> contexts_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_INVENTORY_VERBS_PROBE_H_
