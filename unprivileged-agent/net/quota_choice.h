#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_QUOTA_CHOICE_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_QUOTA_CHOICE_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "proto/device.pb.h"

namespace drawbridge {

// Chooses which of the host's free devices and children a node offers, so that
// the scheduler cannot give out more than the user's quota. A choice stays
// until Turn.
class QuotaChoice {
 public:
  // A device, or a share of it.
  using Key = std::pair<std::string, uint32_t>;

  struct Outcome {
    // The limits that keep something from being offered, and those of them that
    // are used up.
    std::set<std::string> limits;
    std::set<std::string> reached_limits;
    // By a limit and whether it is used up: the names of the links that it
    // withholds, or whose children. An RDMA device with no link has "".
    std::map<std::pair<std::string, bool>, std::set<std::string>>
        withheld_links;
    // What could be offered in place of something else. Children that are alike
    // stand here once.
    std::set<Key> awaiting_turn;
    // How many are offered that count against a quota, and are not held.
    int64_t offered = 0;
  };

  // Withholds the rest, and the VLANs that other users have.
  Outcome Apply(v1::NetDeviceList* list);

  // Has the next choice give others their turn. `kept` stay on offer.
  void Turn(std::set<Key> kept);

 private:
  std::set<Key> chosen_;
  int turn_ = 0;
  // In which turn each was last offered, from 1.
  std::map<Key, int> last_offered_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_NET_QUOTA_CHOICE_H_
