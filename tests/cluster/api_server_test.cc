// The API client and the publisher, against the lab's API server. KUBECONFIG is
// the administrator's.

#include <atomic>
#include <cstddef>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "base/command_line.h"
#include "base/testing/matchers.h"
#include "base/testing/scratch_directory.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "unprivileged-agent/devices/offer.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/api_config.h"
#include "unprivileged-agent/kube/curl_transport.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/slices/slice_publisher.h"

namespace drawbridge {
namespace {

using ::testing::ElementsAre;
using ::testing::Pair;

constexpr char kConfigMaps[] = "/api/v1/namespaces/default/configmaps";

class ApiServerTest : public ::testing::Test {
 protected:
  static absl::Status Ask(ApiConfig config) {
    return ApiClient(MakeCurlTransport(std::move(config)))
        .Get("/api/v1/nodes/node1")
        .status();
  }

  std::string AgentToken() {
    return TextAt(admin_
                      .Create("/api/v1/namespaces/drawbridge/serviceaccounts/"
                              "drawbridge-agent/token",
                              {{"spec", Json::object()}})
                      .value(),
                  "status.token");
  }

  Json MakeConfigMap(const std::string& name) {
    return admin_.Create(kConfigMaps, {{"metadata", {{"name", name}}}}).value();
  }

  ApiConfig config_ = LoadApiConfig(Environment("KUBECONFIG")).value();
  ApiClient admin_{MakeCurlTransport(config_)};
};

TEST_F(ApiServerTest, VerifiesTheServer) {
  EXPECT_OK(Ask(config_));
  ApiConfig by_name = config_;
  by_name.tls_server_name = "kubernetes.default.svc";
  EXPECT_OK(Ask(by_name));
  by_name.tls_server_name = "another.invalid";
  EXPECT_THAT(Ask(by_name), FailsWith(absl::StatusCode::kFailedPrecondition,
                                      "another.invalid"));
  ApiConfig other_authority = config_;
  other_authority.authority = config_.client_certificate;
  EXPECT_THAT(Ask(other_authority),
              FailsWith(absl::StatusCode::kFailedPrecondition, "certificate"));
}

TEST_F(ApiServerTest, UsesATokenAsSoonAsItIsReplaced) {
  ScratchDirectory scratch;
  ApiClient client(MakeCurlTransport(
      {.server = config_.server,
       .authority = config_.authority,
       .token = {.file = scratch.Write("token", "expired")}}));
  EXPECT_THAT(client.Get("/api/v1/nodes/node1"),
              FailsWith(absl::StatusCode::kUnauthenticated, "401"));
  scratch.Write("token", AgentToken() + "\r\n");
  EXPECT_OK(client.Get("/api/v1/nodes/node1"));
  EXPECT_THAT(client.Get("/api/v1/secrets"),
              FailsWith(absl::StatusCode::kPermissionDenied, "403"));
  scratch.Write("token", "a\r\nImpersonate-User: admin");
  EXPECT_THAT(client.Get("/api/v1/nodes/node1"),
              FailsWith(absl::StatusCode::kFailedPrecondition, "token"));
}

TEST_F(ApiServerTest, ListsInPagesAndWatchesFromThere) {
  const size_t before = admin_.List({kConfigMaps})->items.size();
  for (int i = 0; i < 5; ++i) MakeConfigMap(absl::StrCat("page-", i));
  int requests = 0;
  ApiClient counted(MakeCurlTransport(config_),
                    [&](const std::string&, int) { ++requests; });
  ObjectList list = counted.List({kConfigMaps}, /*page_size=*/2).value();
  EXPECT_EQ(list.items.size(), before + 5);
  EXPECT_GE(requests, 3);

  ASSERT_OK(
      admin_.Delete(absl::StrCat(kConfigMaps, "/late"), MakeConfigMap("late")));
  std::vector<std::string> events;
  std::stop_source done;
  admin_
      .Watch(
          {kConfigMaps, "metadata.name=late"}, &list.resource_version,
          [&](const std::string& type, const Json&) {
            events.push_back(type);
            if (type == "DELETED") done.request_stop();
          },
          done.get_token())
      .IgnoreError();
  EXPECT_THAT(events, ElementsAre("ADDED", "DELETED"));
}

TEST_F(ApiServerTest, ThePublisherNoticesAGatedFieldAndThenRests) {
  const Collection slices{absl::StrCat(kResourceApi, "/resourceslices"),
                          "spec.driver=gated.example"};
  std::atomic<int> writes = 0;
  ApiClient counted(
      MakeCurlTransport(config_),
      [&](const std::string& method, int) { writes += method != "GET"; });
  const Offer odd{.name = "\xff Odd",
                  .attributes = {{"no such/name!", std::string(500, '\xfe')}},
                  .fields = {{"unheardOf", true}}};
  {
    SlicePublisher publisher(&counted, "gated.example", "node1");
    publisher.SetDevices({SliceDevice(odd, "gated.example")});
    ASSERT_TRUE(Eventually([&] { return publisher.is_current(); }));
    EXPECT_THAT(publisher.dropped_fields(),
                ElementsAre(Pair("unheardOf", true)));

    // Only the second of these is a change.
    publisher.SetDevices({SliceDevice(odd, "gated.example")});
    publisher.SetDevices({SliceDevice(odd, "gated.example"),
                          SliceDevice({.name = "plain"}, "gated.example")});
    ASSERT_TRUE(Eventually([&] {
      return ListAt(admin_.List(slices)->items.at(0), "spec.devices").size() ==
             2;
    }));
  }
  EXPECT_EQ(writes, 2);
  const Json slice = admin_.List(slices)->items.at(0);
  EXPECT_OK(admin_.Delete(
      absl::StrCat(slices.path, "/", TextAt(slice, "metadata.name")), slice));
}

}  // namespace

}  // namespace drawbridge
