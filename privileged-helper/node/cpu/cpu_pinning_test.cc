#include "privileged-helper/node/cpu/cpu_pinning.h"

#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "base/change_signal.h"
#include "base/status.h"
#include "base/testing/matchers.h"
#include "base/testing/scratch_directory.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "privileged-helper/node/cpu/cpu_grants.h"
#include "privileged-helper/node/grants/grant_journal.h"
#include "privileged-helper/node/nri/session.h"
#include "proto/helper.pb.h"
#include "proto/journal.pb.h"
#include "proto/nri.pb.h"
#include "settings/testing/node_config_of.h"

namespace drawbridge {
namespace {

using ::testing::HasSubstr;

// A node of four CPUs, with the runtime's part played by hand. tests/cluster
// has the real one, and only as many CPUs as the machine.
class CpuPinningTest : public ::testing::Test {
 protected:
  void SetUp() override {
    scratch_.Write("cpuset.cpus.effective", "0-3");
    scratch_.Write("cpuset.mems.effective", "0-1");
    ASSERT_OK(journal_.Open(scratch_.Path("grants")));
    Start("");
  }

  void Start(const std::string& config) {
    grants_.emplace(
        CpuGrants::Options{NodeConfigOf(config).cpu(), scratch_.path(), ""},
        &journal_, &changes_);
    pinning_.emplace(&*grants_, &journal_, scratch_.Path("marker"));
  }

  absl::Status Grant(const std::string& claim,
                     const std::vector<std::string>& lists,
                     const std::string& memory_nodes = "") {
    v1::GrantRecord record;
    v1::GrantRequest* request = record.mutable_request();
    request->mutable_key()->set_family(v1::FAMILY_CPU);
    request->mutable_key()->set_claim_uid(claim);
    request->add_pod_uids("pod");
    for (const std::string& cpus : lists) {
      v1::DeviceGrant* device = request->add_devices();
      device->set_device_id("cpus/group");
      device->mutable_cpu()->set_cpus(cpus);
      device->mutable_cpu()->set_memory_nodes(memory_nodes);
      *record.add_granted()->mutable_cpus() = device->cpu();
    }
    RETURN_IF_ERROR(grants_->Admit(*request).status());
    record.mutable_header()->set_key(claim);
    return journal_.Save(&record);
  }

  static v1::Sandbox SandboxOf(const std::string& pod_uid) {
    v1::Sandbox sandbox;
    sandbox.set_pod_uid(pod_uid);
    return sandbox;
  }

  // `device` is as in CDI's variable, such as "A_0".
  static nri::Container Container(const std::string& id,
                                  const std::string& device = "",
                                  const std::string& cpus = "") {
    nri::Container container;
    container.set_id(id);
    container.add_env("DRAWBRIDGE_CPU_" + device + "=");
    container.mutable_linux_settings()
        ->mutable_resources()
        ->mutable_cpu()
        ->set_cpus(cpus);
    return container;
  }

  static std::string Text(const ContainerUpdates& updates) {
    std::string text;
    for (const nri::ContainerUpdate& update : updates)
      absl::StrAppend(&text, " ", update.container_id(), "=",
                      update.linux_settings().resources().cpu().cpus());
    return text;
  }

  // The container's own CPUs, then the others' changes.
  std::string Create(const nri::Container& container, bool starts = true,
                     const std::string& pod_uid = "pod") {
    response_.Clear();
    if (const absl::Status status =
            pinning_->Creating(SandboxOf(pod_uid), container, &response_);
        !status.ok())
      return status.ToString();
    if (starts) pinning_->Started(container.id());
    return response_.adjust().linux_settings().resources().cpu().cpus() +
           Text({response_.updates().begin(), response_.updates().end()});
  }

  std::string Stop(const std::string& id) {
    pinning_->Ended(id);
    return Text(pinning_->TakeUpdates());
  }

  ScratchDirectory scratch_;
  ChangeSignal changes_;
  GrantJournal journal_{&changes_};
  std::optional<CpuGrants> grants_;
  std::optional<CpuPinning> pinning_;
  nri::CreateContainerResponse response_;
};

TEST_F(CpuPinningTest, GrantsEachCpuOnceAndNeverTheLast) {
  EXPECT_OK(Grant("a", {"0", "1"}));
  EXPECT_THAT(Grant("b", {"1-2"}),
              FailsWith(absl::StatusCode::kAborted, "CPUs 1 are still held"));
  EXPECT_THAT(Grant("b", {"2-3"}),
              FailsWith(absl::StatusCode::kOutOfRange, "last CPU"));
  EXPECT_THAT(Grant("b", {"4"}),
              FailsWith(absl::StatusCode::kFailedPrecondition,
                        "does not offer the CPUs 4"));
  EXPECT_THAT(
      Grant("b", {"2"}, "2"),
      FailsWith(absl::StatusCode::kFailedPrecondition, "memory nodes 2"));
  for (const auto& lists :
       std::vector<std::vector<std::string>>{{""}, {"2", "2"}, {" 2"}, {"x"}})
    EXPECT_THAT(Grant("b", lists), IsInvalid(""));
  EXPECT_OK(Grant("b", {"2"}));
}

TEST_F(CpuPinningTest, OthersLeaveAHoldersCpusAndGetThemBack) {
  EXPECT_EQ(Create(Container("old")), "");
  ASSERT_OK(Grant("a", {"2", "3"}, "1"));
  EXPECT_EQ(Create(Container("holder", "A_1")), "3 old=0-1");
  EXPECT_EQ(response_.adjust().linux_settings().resources().cpu().mems(), "1");
  EXPECT_EQ(
      response_.adjust().env(0).key() + "=" + response_.adjust().env(0).value(),
      "DRA_CPUSET_a=3");
  EXPECT_EQ(response_.adjust().mounts_size(), 1);
  EXPECT_EQ(Create(Container("new")), "0-1");
  EXPECT_EQ(Stop("holder"), " new=0-1,3 old=0-1,3");
  EXPECT_EQ(Create(Container("again", "A_1")), "3 new=0-1 old=0-1");
  ASSERT_OK(journal_.Erase("a"));
  EXPECT_EQ(Stop("new"), " again=0-3 old=0-3");
}

TEST_F(CpuPinningTest, AnotherPodCannotNameItsWayIn) {
  ASSERT_OK(Grant("a", {"3"}));
  EXPECT_EQ(Create(Container("thief", "A_0"), true, "other"), "0-2");
  EXPECT_EQ(response_.adjust().mounts_size(), 0);
  EXPECT_EQ(Create(Container("odd", "A_7")), "0-2");
}

TEST_F(CpuPinningTest, ReservedCpusAreTheLastResortOfTheSharedPool) {
  Start("cpu: {reservedCpus: 0, allowedCpus: 0-2}");
  EXPECT_EQ(Create(Container("plain")), "1-2");
  ASSERT_OK(Grant("a", {"1-2"}));
  EXPECT_EQ(Create(Container("holder", "A_0")), "1-2 plain=0");
  Start("cpu: {reservedCpus: 0, allowedCpus: 0}");
  EXPECT_EQ(Create(Container("confined")), "0");
}

TEST_F(CpuPinningTest, AHolderWaitsForAContainerThatCouldMissItsUpdate) {
  Create(Container("starting"), /*starts=*/false);
  ASSERT_OK(Grant("a", {"3"}));
  EXPECT_THAT(Create(Container("holder", "A_0")), HasSubstr("just starting"));
  EXPECT_EQ(Stop("unknown"), " starting=0-2");
  pinning_->Started("starting");
  EXPECT_EQ(Create(Container("holder", "A_0")), "3 starting=0-2");
  EXPECT_EQ(Stop("unknown"), "");
}

TEST_F(CpuPinningTest, ARestartPinsWhatWasMissedAndFreesWhatHasEnded) {
  ASSERT_OK(Grant("a", {"3"}));
  Start("");
  EXPECT_EQ(Text(pinning_->Synchronize(
                {SandboxOf("pod")},
                {Container("holder", "A_0"), Container("plain")})),
            " holder=3 plain=0-2");
  ASSERT_OK(journal_.Erase("a"));
  Start("cpu: {enabled: false}");
  EXPECT_EQ(Text(pinning_->Synchronize({SandboxOf("pod")},
                                       {Container("plain", "", "0-2")})),
            " plain=0-3");
}

TEST_F(CpuPinningTest, LeavesAnotherManagersContainersAloneAndOffersNothing) {
  EXPECT_EQ(Text(pinning_->Synchronize({SandboxOf("pod")},
                                       {Container("theirs", "", "1")})),
            "");
  EXPECT_THAT(
      Grant("a", {"3"}),
      FailsWith(absl::StatusCode::kFailedPrecondition, "something else sets"));
  Create(Container("plain"));
  EXPECT_FALSE(Grant("a", {"3"}).ok());
  Stop("theirs");
  ASSERT_OK(Grant("a", {"3"}));
  EXPECT_THAT(Create(Container("holder", "A_0", "0-3")),
              HasSubstr("cannot pin"));
}

}  // namespace
}  // namespace drawbridge
