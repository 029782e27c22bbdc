#ifndef DRAWBRIDGE_BATCH_RUN_PHASES_H_
#define DRAWBRIDGE_BATCH_RUN_PHASES_H_

#include <array>
#include <cstdint>

namespace drawbridge {

struct Phase {
  enum Hosts : uint8_t { kAll, kFirst, kOthers };

  // The step of usernetes/add-on that does it.
  const char* step;
  const char* title;
  Hosts hosts;
  // Whether its time is Drawbridge's, and would not be spent on Usernetes
  // alone.
  bool is_ours = false;
};

// Between the hosts' meeting and the script. Each begins when all hosts have
// ended the last.
inline constexpr auto kPhases = std::to_array<Phase>({
    {"engine", "preparing the engine", Phase::kAll, true},
    {"build", "finding or building the node's image", Phase::kFirst},
    {"load", "loading the node's image", Phase::kAll},
    {"up", "starting the nodes", Phase::kAll},
    {"add", "adding Drawbridge to the nodes", Phase::kAll, true},
    {"images", "loading your images", Phase::kAll},
    {"init", "starting the control plane", Phase::kFirst},
    {"join", "joining the other nodes", Phase::kOthers},
    {"ready", "waiting for the nodes", Phase::kFirst},
    {"install", "installing Drawbridge", Phase::kFirst, true},
});

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BATCH_RUN_PHASES_H_
