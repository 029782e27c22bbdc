#ifndef DRAWBRIDGE_SETTINGS_POLICY_SERVER_H_
#define DRAWBRIDGE_SETTINGS_POLICY_SERVER_H_

namespace drawbridge {

// Answers the root process's PolicyRequests on `socket`, and keeps it told of
// the policy's members. Exits when the root process hangs up.
[[noreturn]] void ServePolicy(int socket);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_SETTINGS_POLICY_SERVER_H_
