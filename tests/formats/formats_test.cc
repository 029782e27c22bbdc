// What the programs of each format version really wrote. Every later release
// must open all of it, so these files never change; a new version gets a new
// folder.

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/change_signal.h"
#include "base/files.h"
#include "base/testing/matchers.h"
#include "base/testing/scratch_directory.h"
#include "google/protobuf/util/json_util.h"
#include "grpcpp/create_channel.h"
#include "gtest/gtest.h"
#include "privileged-helper/journal/journal.h"
#include "privileged-helper/journal/record_files.h"
#include "privileged-helper/node/grants/grant_journal.h"
#include "privileged-helper/node/network/kept_settings.h"
#include "proto/akri.grpc.pb.h"
#include "proto/host_helper.pb.h"
#include "proto/journal.pb.h"
#include "unprivileged-agent/claims/allocation.h"
#include "unprivileged-agent/dev/external_handlers.h"
#include "unprivileged-agent/devices/device_names.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

constexpr char kVersion1[] = "tests/formats/version-1";

class FormatsTest : public ::testing::Test {
 protected:
  void SetUp() override {
    std::filesystem::copy(kVersion1, scratch_.path(),
                          std::filesystem::copy_options::recursive);
  }

  // Opens a journal, and requires that nothing of any file is lost when it is
  // written again.
  template <typename Record, typename RecordJournal = Journal<Record>>
  std::vector<Record> OpenWhole(const std::string& folder) {
    auto contents = [&] {
      std::set<Json> files;
      for (const std::string& name : ListDirectory(scratch_.Path(folder)))
        files.insert(
            ParseJson(ReadValue(scratch_.Path(absl::StrCat(folder, "/", name))))
                .value());
      return files;
    };
    std::set<Json> stored;
    for (Json file : contents()) {
      file["header"]["bootId"] = CurrentBootId();
      stored.insert(file);
    }
    ChangeSignal changes;
    RecordJournal journal(&changes);
    EXPECT_OK(journal.Open(scratch_.Path(folder)));
    std::vector<Record> records;
    journal.ForEach([&](const Record& record) { records.push_back(record); });
    for (Record& record : records) EXPECT_OK(journal.Save(&record));
    EXPECT_EQ(contents(), stored);
    return records;
  }

  ScratchDirectory scratch_;
};

TEST_F(FormatsTest, LeasesOfVersion1) {
  const v1::LeaseRecord whole = OpenWhole<v1::LeaseRecord>("leases").at(0);
  EXPECT_EQ(whole.lease().state(), v1::Lease::LENT);
  EXPECT_EQ(KeptAddresses(whole.snapshot(), {}).at(0).local.ToString(),
            "198.18.0.1/24");
  EXPECT_EQ(OpenWhole<v1::LeaseRecord>("leases-of-children")
                .at(0)
                .lease()
                .child()
                .type(),
            "macvlan");
}

TEST_F(FormatsTest, GrantsAndTheirNotesOfVersion1) {
  const std::vector<v1::GrantRecord> grants =
      OpenWhole<v1::GrantRecord, GrantJournal>("grants");
  ASSERT_EQ(grants.size(), 5U);
  for (const v1::GrantRecord& grant : grants) {
    const Allocation note = FromGrantNote(grant.request().note()).value();
    EXPECT_EQ(note.claim.uid, grant.request().key().claim_uid());
    EXPECT_EQ(note.pods.at(0).uid, grant.request().pod_uids(0));
  }
}

TEST_F(FormatsTest, NamesOfVersion1) {
  DeviceNames names;
  ASSERT_OK(names.Open(scratch_.Path("net.drawbridge.dra.names.json")));
  EXPECT_EQ(names.Find("lab0").value().id, "host-link/lab0");
}

TEST_F(FormatsTest, HandlersOfVersion1) {
  const std::string file = scratch_.Path("handlers.json");
  Json expected = ParseJson(ReadValue(file)).value();
  ChangeSignal changes;
  ExternalHandlers handlers(scratch_.path(), file, &changes);
  ASSERT_OK(handlers.Listen());

  // One more makes it write out all that it has read.
  v0::Handler handler;
  handler.set_name("next");
  handler.set_endpoint("next.sock");
  handler.set_transport(v0::Handler::UNIX_SOCKET);
  v0::Registration::Stub stub(
      grpc::CreateChannel("unix:" + scratch_.Path("agent-registration.sock"),
                          grpc::InsecureChannelCredentials()));
  grpc::ClientContext context;
  v0::Registered registered;
  ASSERT_TRUE(
      stub.RegisterDiscoveryHandler(&context, handler, &registered).ok());
  expected["handlers"].push_back({{"name", "next"},
                                  {"endpoint", "next.sock"},
                                  {"tcp", false},
                                  {"shared", false}});
  EXPECT_EQ(ParseJson(ReadValue(file)).value(), expected);
}

}  // namespace

}  // namespace drawbridge
