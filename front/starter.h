#ifndef DRAWBRIDGE_FRONT_STARTER_H_
#define DRAWBRIDGE_FRONT_STARTER_H_

#include "absl/status/status.h"
namespace drawbridge {

// Forks a front whenever the root process asks on `socket`, until it hangs up.
// A request is the user's uid as text, with the front's own socket. The starter
// never has a user's connection, and never starts gRPC.
absl::Status RunStarter(int socket);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_FRONT_STARTER_H_
