#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_ENGINE_STORAGE_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_ENGINE_STORAGE_H_

#include <sys/types.h>

#include <string>

namespace drawbridge {

struct EngineStorage {
  std::string folder;
  // What moves it, for messages.
  std::string setting;
};

// Where the rootless engine that Usernetes would choose keeps this user's
// images and volumes. It reads the engine's settings, since asking the engine
// would make the folder. `root` holds the "etc" folder; empty means this
// machine.
EngineStorage FindEngineStorage(uid_t uid, const std::string& user_name,
                                const std::string& home,
                                const std::string& root);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CLI_ENGINE_STORAGE_H_
