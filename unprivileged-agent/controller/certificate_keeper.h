#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_CONTROLLER_CERTIFICATE_KEEPER_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_CONTROLLER_CERTIFICATE_KEEPER_H_

#include <stop_token>
#include <string>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "unprivileged-agent/http/http_server.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {

// The webhook's certificate on a cluster without cert-manager. It is kept in a
// Secret, so that all replicas share it, renewed in good time, and written into
// the webhook configurations as their authority.
class CertificateKeeper {
 public:
  // The Service, the Secret and both configurations are all called `name`.
  CertificateKeeper(ApiClient* api, std::string name_space, std::string name)
      : api_(api), name_space_(std::move(name_space)), name_(std::move(name)) {}

  // One pass. It writes nothing if all is well.
  absl::Status Sync();

  // Until stopped: a pass after each change of those objects, and every hour.
  void Run(const std::stop_token& stop);

  // Empty until a pass has succeeded. Safe from any thread.
  TlsIdentity identity() const;

 private:
  std::string SecretsPath() const;
  absl::StatusOr<Json> CurrentSecret();
  absl::Status Publish(const std::string& collection,
                       const std::string& encoded_bundle);

  ApiClient* api_;
  const std::string name_space_;
  const std::string name_;
  mutable absl::Mutex mutex_;
  TlsIdentity identity_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_CONTROLLER_CERTIFICATE_KEEPER_H_
