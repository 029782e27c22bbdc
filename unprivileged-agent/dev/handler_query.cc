#include "unprivileged-agent/dev/handler_query.h"

#include <cstddef>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "base/text.h"
#include "unprivileged-agent/dev/configuration.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

absl::StatusOr<std::string> LookUpKey(ApiClient* api,
                                      const std::string& name_space,
                                      const Json& reference, bool is_secret) {
  const std::string subject =
      absl::StrCat(is_secret ? "the Secret " : "the ConfigMap ", name_space,
                   "/", Printable(TextAt(reference, "name")));
  const absl::StatusOr<Json> object =
      api->Get(absl::StrCat("/api/v1/namespaces/", UrlEscape(name_space),
                            is_secret ? "/secrets/" : "/configmaps/",
                            UrlEscape(TextAt(reference, "name"))));
  RETURN_IF_ERROR(WithContext(object.status(), subject));
  const std::string key = TextAt(reference, "key");
  if (!is_secret && JsonAt(*object, "data").contains(key))
    return TextAt((*object)["data"][key], "");
  const Json& encoded = JsonAt(*object, is_secret ? "data" : "binaryData");
  if (std::string value; encoded.contains(key) &&
                         absl::Base64Unescape(TextAt(encoded[key], ""), &value))
    return value;
  return absl::NotFoundError(
      absl::StrCat(subject, " has no key ", Quoted(key)));
}

}  // namespace

absl::StatusOr<v0::Query> MakeHandlerQuery(const Configuration& configuration,
                                           ApiClient* api,
                                           const std::string& name_space) {
  v0::Query query;
  query.set_details(configuration.details);
  for (size_t i = 0; i < configuration.discovery_properties.size(); ++i) {
    const Json& property = configuration.discovery_properties[i];
    const bool is_secret =
        !JsonAt(property, "valueFrom.secretKeyRef").is_null();
    const Json& reference =
        JsonAt(property, is_secret ? "valueFrom.secretKeyRef"
                                   : "valueFrom.configMapKeyRef");
    const absl::StatusOr<std::string> value =
        reference.is_null() ? TextAt(property, "value")
                            : LookUpKey(api, name_space, reference, is_secret);
    if (absl::IsNotFound(value.status()) &&
        JsonAt(reference, "optional") == true)
      continue;
    RETURN_IF_ERROR(
        WithContext(value.status(), ItemPath("spec.discoveryProperties", i)));
    v0::Query::Value& entry =
        (*query.mutable_properties())[TextAt(property, "name")];
    if (!reference.is_null() || property.contains("value"))
      entry.set_content(*value);
  }
  return query;
}

}  // namespace drawbridge
