#include "unprivileged-agent/controller/certificate_keeper.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/status.h"
#include "glog/logging.h"
#include "unprivileged-agent/controller/self_signed.h"
#include "unprivileged-agent/http/http_server.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

constexpr absl::Duration kLifetime = absl::Hours(24 * 365);
constexpr absl::Duration kRenewBefore = absl::Hours(24 * 90);
constexpr std::array kConfigurations = {
    "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations",
    "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"};

std::string SecretFile(const Json& secret, const std::string& file) {
  std::string contents;
  return absl::Base64Unescape(TextOfKey(secret, "data", file), &contents)
             ? contents
             : "";
}

TlsIdentity IdentityIn(const Json& secret) {
  return {SecretFile(secret, "tls.crt"), SecretFile(secret, "tls.key")};
}

}  // namespace

std::string CertificateKeeper::SecretsPath() const {
  return absl::StrCat("/api/v1/namespaces/", UrlEscape(name_space_),
                      "/secrets");
}

absl::StatusOr<Json> CertificateKeeper::CurrentSecret() {
  const std::string path = absl::StrCat(SecretsPath(), "/", UrlEscape(name_));
  const std::string dns_name = absl::StrCat(name_, ".", name_space_, ".svc");
  ASSIGN_OR_RETURN(Json secret, api_->Get(path));
  const TlsIdentity old = IdentityIn(secret);
  const absl::Duration left = TimeLeft(old, dns_name);
  if (left > kRenewBefore) return secret;
  ASSIGN_OR_RETURN(const TlsIdentity fresh,
                   MakeSelfSigned(dns_name, kLifetime));
  // Another replica may still be serving the old certificate.
  secret["data"] = {
      {"tls.crt", absl::Base64Escape(fresh.certificate)},
      {"tls.key", absl::Base64Escape(fresh.key)},
      {"ca.crt", absl::Base64Escape(
                     fresh.certificate +
                     (left > absl::ZeroDuration() ? old.certificate : ""))}};
  LOG(INFO) << "making a certificate for " << dns_name;
  return api_->Replace(path, secret);
}

absl::Status CertificateKeeper::Publish(const std::string& collection,
                                        const std::string& encoded_bundle) {
  const std::string path = absl::StrCat(collection, "/", UrlEscape(name_));
  const absl::StatusOr<Json> stored = api_->Get(path);
  // Either webhook can be left out.
  if (absl::IsNotFound(stored.status())) return absl::OkStatus();
  RETURN_IF_ERROR(stored.status());
  Json wanted = *stored;
  for (size_t i = 0; i < ListAt(wanted, "webhooks").size(); ++i)
    wanted["webhooks"][i]["clientConfig"]["caBundle"] = encoded_bundle;
  return wanted == *stored ? absl::OkStatus()
                           : api_->Replace(path, wanted).status();
}

absl::Status CertificateKeeper::Sync() {
  const absl::StatusOr<Json> secret = CurrentSecret();
  RETURN_IF_ERROR(WithContext(
      secret.status(), absl::StrCat("the Secret ", name_space_, "/", name_)));
  const TlsIdentity identity = IdentityIn(*secret);
  const std::string authorities = SecretFile(*secret, "ca.crt");
  for (const char* collection : kConfigurations)
    RETURN_IF_ERROR(
        Publish(collection,
                absl::Base64Escape(authorities.empty() ? identity.certificate
                                                       : authorities)));
  absl::MutexLock lock(&mutex_);
  identity_ = identity;
  return absl::OkStatus();
}

void CertificateKeeper::Run(const std::stop_token& stop) {
  ChangeSignal changes;
  std::vector<std::jthread> watches;
  for (const std::string& path : std::vector<std::string>{
           SecretsPath(), kConfigurations[0], kConfigurations[1]}) {
    watches.emplace_back([&, path] {
      api_->Follow(
          {path, "metadata.name=" + name_},
          [&](const ObjectList&) { changes.Notify(); },
          [&](const std::string&, const Json&) { changes.Notify(); }, stop);
    });
  }
  Backoff backoff(absl::Milliseconds(250), absl::Seconds(30));
  absl::Duration patience = absl::Hours(1);
  for (uint64_t seen = 0; !stop.stop_requested();) {
    changes.Wait(&seen, patience, stop);
    const absl::Status status = Sync();
    if (!stop.stop_requested())
      LogIfError(status, "keep the webhook's certificate");
    if (status.ok()) backoff.Reset();
    patience = status.ok() ? absl::Hours(1) : backoff.Next();
    // Should something else keep writing its own authority, this bounds the
    // duel.
    SleepUnlessStopped(absl::Milliseconds(250), stop);
  }
}

TlsIdentity CertificateKeeper::identity() const {
  absl::MutexLock lock(&mutex_);
  return identity_;
}

}  // namespace drawbridge
