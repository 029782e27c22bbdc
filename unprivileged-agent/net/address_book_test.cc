// What no cluster test can wait for: records that are minutes old.

#include "unprivileged-agent/net/address_book.h"

#include <memory>
#include <string>

#include "gtest/gtest.h"
#include "proto/settings.pb.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/scripted_transport.h"
#include "unprivileged-agent/kube/transport.h"

namespace drawbridge {
namespace {

class AddressBookTest : public ::testing::Test {
 protected:
  // Of the claim "a", which this node has not prepared.
  static Json OldLease(const std::string& name,
                       const std::string& version = "1") {
    Json lease = Json::parse(
        R"({"spec": {"holderIdentity": "node/a/0"}, "metadata": {"creationTimestamp": "2020-01-01T00:00:00Z",
      "labels": {"drawbridge.dra/node": "node", "drawbridge.dra/claim-uid": "a"}}})");
    lease["metadata"]["name"] = name;
    lease["metadata"]["annotations"]["drawbridge.dra/format-version"] = version;
    return lease;
  }

  std::string Take(const std::string& claim, const Json& lease,
                   const std::string& subnet = "192.0.2.0/24") {
    script_.responses.assign(4, ApiResponse{200, "{}"});
    script_.responses[0]->body = DumpJson({{"items", Json::array({lease})}});
    v1::NetConfig::AddressPool pool;
    pool.set_subnet(subnet);
    return book_.Take(pool, {.uid = claim}, 0, {}).value();
  }

  Script script_;
  ApiClient api_{std::make_unique<ScriptedTransport>(&script_)};
  AddressBook book_{&api_, "ours", "node"};
};

TEST_F(AddressBookTest, AClaimKeepsItsAddressThoughALowerOneIsFree) {
  EXPECT_EQ(Take("a", OldLease("address-192-0-2-9")), "192.0.2.9/24");
  EXPECT_EQ(Take("a", OldLease("address-20010db8000000000000000000000009"),
                 "2001:db8::/64"),
            "2001:db8::9/64");
  EXPECT_EQ(script_.paths.size(), 2U);
}

TEST_F(AddressBookTest, AnOldAddressIsTakenOverUnlessItsClaimStillAsks) {
  const Json old = OldLease("address-192-0-2-1");
  EXPECT_EQ(Take("b", old), "192.0.2.1/24");
  EXPECT_EQ(Take("a", old), "192.0.2.1/24");
  EXPECT_EQ(Take("b", old), "192.0.2.2/24");
}

TEST_F(AddressBookTest, ALaterReleasesRecordIsLeftAlone) {
  EXPECT_EQ(Take("b", OldLease("address-192-0-2-1", "2")), "192.0.2.2/24");
}

}  // namespace
}  // namespace drawbridge
