#include "unprivileged-agent/controller/self_signed.h"

#include <openssl/evp.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "absl/random/random.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "base/text.h"
#include "unprivileged-agent/http/http_server.h"

namespace drawbridge {
namespace {

template <typename T, auto kFree>
using Owned = std::unique_ptr<T, decltype([](T* owned) { kFree(owned); })>;
using Buffer = Owned<BIO, BIO_free>;
using Certificate = Owned<X509, X509_free>;
using PrivateKey = Owned<EVP_PKEY, EVP_PKEY_free>;

Buffer ReaderOf(const std::string& text) {
  return Buffer(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
}

std::string ContentsOf(const Buffer& buffer) {
  char* data = nullptr;
  const size_t size = BIO_get_mem_data(buffer.get(), &data);
  return {data, size};
}

bool AddExtension(X509* certificate, int id, const std::string& value) {
  const Owned<X509_EXTENSION, X509_EXTENSION_free> extension(
      X509V3_EXT_conf_nid(nullptr, nullptr, id, value.c_str()));
  return extension != nullptr &&
         X509_add_ext(certificate, extension.get(), -1) == 1;
}

bool Describe(X509* certificate, const std::string& dns_name,
              absl::Duration lifetime) {
  X509_NAME* name = X509_get_subject_name(certificate);
  const uint64_t serial = absl::Uniform<uint64_t>(absl::BitGen()) >> 1 | 1;
  // Two certificates of one bundle are told apart by their names.
  const std::string common_name = absl::StrCat("drawbridge-", serial);
  return X509_set_version(certificate, X509_VERSION_3) == 1 &&
         ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial) ==
             1 &&
         // The API server's clock may be behind ours.
         X509_gmtime_adj(X509_getm_notBefore(certificate), -3600) != nullptr &&
         X509_gmtime_adj(X509_getm_notAfter(certificate),
                         absl::ToInt64Seconds(lifetime)) != nullptr &&
         X509_NAME_add_entry_by_txt(
             name, "CN", MBSTRING_ASC,
             reinterpret_cast<const unsigned char*>(common_name.c_str()), -1,
             -1, 0) == 1 &&
         X509_set_issuer_name(certificate, name) == 1 &&
         AddExtension(certificate, NID_subject_alt_name, "DNS:" + dns_name) &&
         AddExtension(certificate, NID_basic_constraints, "critical,CA:TRUE") &&
         AddExtension(certificate, NID_ext_key_usage, "serverAuth");
}

}  // namespace

absl::StatusOr<TlsIdentity> MakeSelfSigned(const std::string& dns_name,
                                           absl::Duration lifetime) {
  const PrivateKey key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"));
  const Certificate certificate(X509_new());
  const Buffer certificate_pem(BIO_new(BIO_s_mem()));
  const Buffer key_pem(BIO_new(BIO_s_mem()));
  if (key == nullptr || certificate == nullptr ||
      !Describe(certificate.get(), dns_name, lifetime) ||
      X509_set_pubkey(certificate.get(), key.get()) != 1 ||
      X509_sign(certificate.get(), key.get(), EVP_sha256()) <= 0 ||
      PEM_write_bio_X509(certificate_pem.get(), certificate.get()) != 1 ||
      PEM_write_bio_PrivateKey(key_pem.get(), key.get(), nullptr, nullptr, 0,
                               nullptr, nullptr) != 1) {
    return absl::InternalError("cannot make a certificate for " +
                               Quoted(dns_name));
  }
  return TlsIdentity{ContentsOf(certificate_pem), ContentsOf(key_pem)};
}

absl::Duration TimeLeft(const TlsIdentity& identity,
                        const std::string& dns_name) {
  const Certificate certificate(PEM_read_bio_X509(
      ReaderOf(identity.certificate).get(), nullptr, nullptr, nullptr));
  // Without this, a key that has a password would ask the terminal for it.
  auto no_password = [](char*, int, int, void*) { return -1; };
  const PrivateKey key(PEM_read_bio_PrivateKey(ReaderOf(identity.key).get(),
                                               nullptr, no_password, nullptr));
  int days = 0;
  int seconds = 0;
  if (certificate == nullptr || key == nullptr ||
      X509_check_private_key(certificate.get(), key.get()) != 1 ||
      X509_check_host(certificate.get(), dns_name.data(), dns_name.size(), 0,
                      nullptr) != 1 ||
      ASN1_TIME_diff(&days, &seconds, nullptr,
                     X509_get0_notAfter(certificate.get())) != 1)
    return absl::ZeroDuration();
  return std::max(absl::Hours(24) * days + absl::Seconds(seconds),
                  absl::ZeroDuration());
}

}  // namespace drawbridge
