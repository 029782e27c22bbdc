#include "unprivileged-agent/metrics/metrics_relay.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/time.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/files.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "base/unix_socket.h"
#include "unprivileged-agent/http/http_server.h"

namespace drawbridge {
namespace {

constexpr size_t kMaxMetricsSize = size_t{4} << 20;

// Makes `connection` blocking, for a few seconds at a time.
void LimitWaiting(const UniqueFd& connection) {
  const timeval limit = {.tv_sec = 4};
  fcntl(connection.get(), F_SETFL, 0);
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    setsockopt(connection.get(), SOL_SOCKET, option, &limit, sizeof(limit));
}

absl::StatusOr<std::string> FetchMetrics(const std::string& socket_path) {
  ASSIGN_OR_RETURN(const UniqueFd connection, ConnectToUnixSocket(socket_path));
  LimitWaiting(connection);
  return ReadToEnd(connection.get(), socket_path, kMaxMetricsSize);
}

HttpResponse Answer(const std::string& socket_path,
                    const HttpRequest& request) {
  if (request.method != "GET") return {405, "only GET\n"};
  if (request.path == "/healthz") return {200, "ok\n"};
  if (request.path != "/metrics") return {404, "try /healthz or /metrics\n"};
  const absl::StatusOr<std::string> text = FetchMetrics(socket_path);
  if (text.ok()) return {200, *text, kMetricsContentType};
  return {503, absl::StrCat("the agent does not answer: ",
                            text.status().message(), "\n")};
}

}  // namespace

void ServeMetricsSocket(const UniqueFd& listener,
                        const std::function<std::string()>& text,
                        const std::stop_token& stop) {
  const StopEvent stopping(stop);
  while (!stop.stop_requested()) {
    if (!stopping.WaitForInput(listener.get())) continue;
    const UniqueFd connection(
        accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (connection.get() < 0) {
      SleepUnlessStopped(absl::Milliseconds(100), stop);
      continue;
    }
    LimitWaiting(connection);
    const std::string reply = text();
    send(connection.get(), reply.data(), reply.size(), MSG_NOSIGNAL);
  }
}

absl::Status RelayMetrics(const std::string& socket_path,
                          const std::string& http_address,
                          const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const std::unique_ptr<HttpServer> server,
                   HttpServer::Start({.address = http_address},
                                     std::bind_front(Answer, socket_path)));
  while (SleepUnlessStopped(absl::Hours(1), stop)) {
  }
  return absl::OkStatus();
}

}  // namespace drawbridge
