#include "privileged-helper/node/grants/transitions.h"

#include <google/protobuf/text_format.h>

#include <array>
#include <cstddef>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "base/addresses.h"
#include "base/status.h"
#include "gtest/gtest.h"
#include "privileged-helper/node/neighbours/address_conflict.h"
#include "proto/helper.pb.h"
#include "proto/journal.pb.h"
#include "rules/unavailable_device.h"

namespace drawbridge {
namespace {

// A grant of a link for the pods "a" and "b", with these fields besides.
v1::GrantRecord Record(const std::string& fields) {
  v1::GrantRecord record;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(R"(
      request {key {family: FAMILY_NET claim_uid: "c"} pod_uids: ["a", "b"]
        devices {device_id: "link/x" net {interface {addresses: "192.0.2.1/24"}}}}
      devices {} uses {link: true} )" + fields,
                                                            &record))
      << fields;
  return record;
}

constexpr char kWaiting[] = "";
constexpr char kAttached[] =
    R"(sandbox {id: "of-a"} status {state: ATTACHED pod_uid: "a"})";
// The helper has died between recording the sandbox and finishing the attach.
constexpr char kHalfAttached[] = R"(sandbox {id: "of-a"})";
constexpr char kFailed[] = R"(status {state: FAILED pod_uid: "a" error: "no"})";
constexpr char kHalfUndone[] =
    R"(sandbox {id: "of-a"} status {state: FAILED pod_uid: "a" error: "no"})";
constexpr char kInConflict[] =
    R"(status {state: FAILED error: "in use" address_in_use: "192.0.2.1"})";

TEST(GrantTransitions, EachStateHasAStepForEachObservation) {
  using enum GrantStep;
  // No sandbox runs; only another does; the recorded one does.
  const std::array<GrantObservation, 3> columns = {
      {{false, false}, {false, true}, {true, true}}};
  const std::vector<std::pair<const char*, std::array<GrantStep, 3>>> table = {
      {kWaiting, {kWait, kAttach, kAttach}},
      {kFailed, {kWait, kAttach, kAttach}},
      {kAttached, {kDetach, kDetachAndAttach, kRefresh}},
      {kHalfAttached, {kDetach, kDetachAndAttach, kDetachAndAttach}},
      {kHalfUndone, {kDetach, kDetachAndAttach, kDetachAndAttach}}};
  for (const auto& [state, steps] : table) {
    for (size_t i = 0; i < columns.size(); ++i)
      EXPECT_EQ(NextGrantStep(Record(state), columns[i]), steps[i])
          << state << ", column " << i;
  }
}

TEST(GrantTransitions, AFailureDecidesThePauseAndWhetherThePodMovesOn) {
  const absl::Status conflict = WithContext(
      AddressConflictError(ParseIpPrefix("192.0.2.1/24").value(), "x"),
      "link x");
  // The failure, the state before, the pause in seconds, and whether another
  // device might serve.
  for (const auto& [failure, before, seconds, moves_on] :
       std::vector<std::tuple<absl::Status, const char*, int, bool>>{
           {absl::InvalidArgumentError("a setting"), kWaiting, 60, false},
           {absl::UnavailableError("the host helper is down"), kWaiting, 0,
            false},
           {absl::DeadlineExceededError("no lease"), kWaiting, 5, false},
           {absl::NotFoundError("removed"), kWaiting, 5, true},
           {absl::ResourceExhaustedError("taken"), kWaiting, 5, true},
           {absl::PermissionDeniedError("no longer lent"), kFailed, 5, true},
           {conflict, kWaiting, 0, false},
           {conflict, kInConflict, 5, false}}) {
    EXPECT_EQ(PauseAfter(failure, Record(before).status()),
              absl::Seconds(seconds))
        << failure;
    EXPECT_EQ(MeansUnavailable(failure), moves_on) << failure;
  }
}

TEST(GrantTransitions, OnlyAnAddressThatWasFoundInUseMayChange) {
  const v1::GrantRequest same = Record("").request();
  v1::GrantRequest renumbered = same;
  renumbered.mutable_devices(0)
      ->mutable_net()
      ->mutable_interface()
      ->set_addresses(0, "192.0.2.2/24");
  v1::GrantRequest other_device = same;
  other_device.mutable_devices(0)->set_device_id("link/y");
  for (const char* state : {kWaiting, kAttached, kFailed, kInConflict}) {
    EXPECT_TRUE(MayBecome(Record(state), same)) << state;
    EXPECT_EQ(MayBecome(Record(state), renumbered),
              state == std::string_view(kInConflict))
        << state;
    EXPECT_FALSE(MayBecome(Record(state), other_device)) << state;
  }
}

TEST(GrantTransitions, AContainerStartsOnlyInTheSandboxThatHasTheDevices) {
  const std::string probed =
      R"(sandbox {id: "of-a"} status {state: ATTACHED pod_uid: "a" attachments {awaits_probe: true link {)";
  // The state, the container's pod and sandbox, and the refusal.
  for (
      const auto& [state, pod, id, refusal] :
      std::vector<std::array<std::string, 4>>{
          {kAttached, "a", "of-a", ""},
          {kAttached, "a", "newer", "its devices are not in the pod yet"},
          {kAttached, "b", "of-b",
           "a link can be in only one pod, and the pod with uid a has it"},
          {kAttached, "stranger", "its",
           "a link can be in only one pod, and the pod with uid a has it"},
          {kWaiting, "a", "of-a", "its devices are not in the pod yet"},
          {kWaiting, "stranger", "its",
           "this pod is not yet among those that it is reserved for"},
          {kHalfAttached, "a", "of-a", "its devices are not in the pod yet"},
          {kFailed, "a", "of-a", "no"},
          {R"(sandbox {id: "of-a"} status {state: ATTACHED pod_uid: "a" error: "lost"})",
           "a", "of-a", "lost"},
          {probed + "}}}", "a", "of-a",
           "its addresses are still being probed for"},
          {probed + "no_carrier: true}} held_until: 101}", "a", "of-a",
           "its link has no carrier yet, so its addresses cannot be probed "
           "for"},
          {probed + "no_carrier: true}} held_until: 100}", "a", "of-a", ""}}) {
    v1::Sandbox sandbox;
    sandbox.set_pod_uid(pod);
    sandbox.set_id(id);
    EXPECT_EQ(CheckAttached(Record(state), sandbox, absl::FromUnixSeconds(100))
                  .message(),
              refusal.empty() ? "" : "claim c: " + refusal)
        << state;
  }
}

}  // namespace

}  // namespace drawbridge
