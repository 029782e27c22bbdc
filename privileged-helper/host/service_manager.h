// The protocols of sd_listen_fds(3) and sd_notify(3). libsystemd would bring
// four compression and cryptography libraries into the root process.

#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_HOST_SERVICE_MANAGER_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_HOST_SERVICE_MANAGER_H_

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/unique_fd.h"

namespace drawbridge {

// The descriptors that systemd passed at this start, and those that it stores
// for the next start. Without systemd there are none. Safe from any thread.
class ServiceManager {
 public:
  // Call it before the first thread starts.
  static ServiceManager FromEnvironment();

  // Hands the passed descriptors over to the caller, by name.
  std::map<std::string, UniqueFd> TakePassed() { return std::move(passed_); }

  void Store(const std::string& name, int fd) const;
  void Discard(const std::string& name) const;

  bool is_present() const { return socket_.valid(); }

 private:
  void Notify(std::string message, const std::vector<int>& fds) const;

  std::map<std::string, UniqueFd> passed_;
  UniqueFd socket_;
  // The sockaddr_un of systemd's notification socket.
  std::string address_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_HOST_SERVICE_MANAGER_H_
