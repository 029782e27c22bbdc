#include "unprivileged-agent/http/http_server.h"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <memory>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/unique_fd.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace drawbridge {
namespace {

UniqueFd Connect(const HttpServer& server) {
  UniqueFd connection(socket(AF_INET, SOCK_STREAM, 0));
  const sockaddr_in address{.sin_family = AF_INET,
                            .sin_port = htons(server.port()),
                            .sin_addr = {htonl(INADDR_LOOPBACK)}};
  EXPECT_EQ(
      connect(connection.get(), reinterpret_cast<const sockaddr*>(&address),
              sizeof(address)),
      0);
  return connection;
}

std::string Get(const UniqueFd& connection) {
  const std::string request = "GET /path?query HTTP/1.0\r\n\r\n";
  send(connection.get(), request.data(), request.size(), MSG_NOSIGNAL);
  return ReadToEnd(connection.get(), "", kMaxFileSize).value_or("");
}

TEST(HttpServer, IdleConnectionsMakeRoomOldestFirst) {
  const std::unique_ptr<HttpServer> server =
      HttpServer::Start({.address = "127.0.0.1:0"},
                        [](const HttpRequest& request) {
                          return HttpResponse{.body = request.path};
                        })
          .value();
  std::vector<UniqueFd> idle(256);
  for (UniqueFd& connection : idle) connection = Connect(*server);
  EXPECT_THAT(Get(Connect(*server)), ::testing::EndsWith("/path"));
  EXPECT_EQ(Get(idle[0]), "");
  EXPECT_THAT(Get(idle[1]), ::testing::EndsWith("/path"));
}

}  // namespace
}  // namespace drawbridge
