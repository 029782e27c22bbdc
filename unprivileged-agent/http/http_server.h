#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_HTTP_HTTP_SERVER_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_HTTP_HTTP_SERVER_H_

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"

namespace drawbridge {

struct HttpRequest {
  std::string method;
  // Without the query.
  std::string path;
  std::string body;
};

struct HttpResponse {
  int code = 200;
  std::string body;
  std::string content_type = "text/plain; charset=utf-8";
};

// Both are PEM.
struct TlsIdentity {
  std::string certificate;
  std::string key;

  bool operator==(const TlsIdentity&) const = default;
};

// A small HTTP/1.1 server on a thread of its own. It drops a connection that is
// silent for 90 s, and beyond 256 the one that has been silent longest.
class HttpServer {
 public:
  struct Options {
    // IP:PORT, [IPV6]:PORT, or :PORT for every address.
    std::string address;
    size_t max_body_size = 0;
    // With it, the server speaks TLS only. It is asked for each connection, so
    // a renewed certificate is used at once. After a failure, the last good one
    // stays in use.
    std::function<absl::StatusOr<TlsIdentity>()> identity;
  };

  // Where bodies are allowed, up to 16 POSTs are handled at once, beside any
  // other request.
  using Handler = std::function<HttpResponse(const HttpRequest&)>;

  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(Options options,
                                                           Handler handler);
  virtual ~HttpServer() = default;

  // Useful where the address asked for port 0.
  virtual int port() const = 0;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_HTTP_HTTP_SERVER_H_
