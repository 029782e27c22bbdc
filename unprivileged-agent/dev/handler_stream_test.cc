#include "unprivileged-agent/dev/handler_stream.h"

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "base/hex.h"
#include "gtest/gtest.h"
#include "proto/akri.pb.h"

namespace drawbridge {
namespace {

// The bytes are written from Akri's field numbers, and not by our own messages.
TEST(AkriProtocol, ReadsWhatAkrisHandlersSend) {
  v0::Handler handler;
  ASSERT_TRUE(handler.ParseFromString(BytesFromHex("0a016e12016518012001")));
  EXPECT_EQ(handler.ShortDebugString(),
            R"(name: "n" endpoint: "e" transport: TCP is_shared: true)");
  v0::Sightings sightings;
  ASSERT_TRUE(sightings.ParseFromString(BytesFromHex(
      "0a200a016912060a016b1201761a080a0163120168180122090a01631201681a0172")));
  EXPECT_EQ(
      sightings.devices(0).ShortDebugString(),
      R"(id: "i" properties { key: "k" value: "v" } mounts { container_path: "c" host_path: "h" read_only: true } nodes { container_path: "c" host_path: "h" permissions: "r" })");
  v0::Query query;
  query.set_details("d");
  (*query.mutable_properties())["k"].set_content("v");
  EXPECT_EQ(absl::BytesToHexString(query.SerializeAsString()),
            "0a016412080a016b12030a0176");
}

absl::StatusOr<std::string> Target(const std::string& endpoint,
                                   v0::Handler::Transport transport) {
  v0::Handler handler;
  handler.set_endpoint(endpoint);
  handler.set_transport(transport);
  return HandlerTarget(handler, "/handlers");
}

TEST(HandlerTarget, IsASocketOfTheFolderOrAnAddress) {
  EXPECT_EQ(
      Target("/var/lib/akri/debugEcho.sock", v0::Handler::UNIX_SOCKET).value(),
      "unix:/handlers/debugEcho.sock");
  EXPECT_EQ(Target("http://192.0.2.1:10000", v0::Handler::TCP).value(),
            "ipv4:192.0.2.1:10000");
  EXPECT_EQ(Target("http://[2001:db8::1]:1/", v0::Handler::TCP).value(),
            "ipv6:[2001:db8::1]:1");
  for (const char* endpoint : {"", "/a/..", "/a/b?c"})
    EXPECT_FALSE(Target(endpoint, v0::Handler::UNIX_SOCKET).ok()) << endpoint;
  for (const char* endpoint :
       {"", "http://name:1", "unix:/run/x", "192.0.2.1", "192.0.2.1:0"})
    EXPECT_FALSE(Target(endpoint, v0::Handler::TCP).ok()) << endpoint;
}

}  // namespace
}  // namespace drawbridge
