// Both real helpers, as on a rootless node, with this test as agent and
// runtime.

#ifndef DRAWBRIDGE_TESTS_KERNEL_CHAIN_FIXTURE_H_
#define DRAWBRIDGE_TESTS_KERNEL_CHAIN_FIXTURE_H_

#include <cstdint>
#include <filesystem>
#include <iostream>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/files.h"
#include "base/grpc_support.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "base/unix_socket.h"
#include "gtest/gtest.h"
#include "privileged-helper/host/session.h"
#include "proto/helper.grpc.pb.h"
#include "proto/helper.pb.h"
#include "proto/nri.pb.h"
#include "tests/kernel/host_fixture.h"
#include "tests/kernel/process.h"
#include "tests/kernel/scripted_runtime.h"

namespace drawbridge {

using HelperStub = v1::Helper::Stub;

inline constexpr char kOwnLink[] = "link/own0";
inline constexpr char kHostLink[] = "host-link/lab0";
inline constexpr char kParentLink[] = "host-link/lab1";

class ChainFixture : public HostHelperTest {
 protected:
  void SetUp() override {
    HostHelperTest::SetUp();
    Shell(
        R"(ip link set lab0 mtu 1400; ip address add 198.18.0.1/24 dev lab0; ip route add 198.19.0.0/24 via 198.18.0.2)");
    node_.Run(
        "ip link add own0 up mtu 1400 type veth peer name veth-far; ip link "
        "set veth-far up; ip address add 198.18.1.1/24 dev own0");
    scratch_.Write("config.yaml",
                   "net: {addressed: [{name: own0}], children: [{devices: "
                   "[{name: lab1}], type: macvlan, "
                   "count: 2}]}");
    Reload(
        "rules: [{users: [0], devices: [{name: lab0}], trusted: true, "
        "addressed: true}, {users: "
        "[0], devices: [{name: lab1}], children: {types: [macvlan]}, trusted: "
        "true}]",
        "rules: 2");
    host_before_ = HostState();
    node_before_ = NodeState();
  }

  void TearDown() override {
    HostHelperTest::TearDown();
    if (HasFailure()) std::cerr << ReadValue(scratch_.Path("node-log")) << "\n";
  }

  // Kills the one that is running, if any. `prefix` goes before the helper's
  // own command.
  void StartHelper(const std::vector<std::string>& prefix = {}) {
    node_helper_.reset();
    std::vector<std::string> command = {
        "nsenter", absl::StrCat("--target=", node_.pid()),
        "--net",   "unshare",
        "--mount", "sh",
        "-ec",     R"(mount -n -t sysfs sysfs /sys; exec "$@")",
        "sh"};
    command.insert(command.end(), prefix.begin(), prefix.end());
    command.insert(
        command.end(),
        {"out/bin/drawbridge-helper", "--config", scratch_.Path("config.yaml"),
         "--agent-uid=0", "--node-name=node", "--socket",
         scratch_.Path("helper"), "--state-dir", scratch_.Path("node-state"),
         "--cdi-dir", scratch_.Path("cdi"), "--nri-socket",
         scratch_.Path("nri"), "--host-socket", socket_});
    node_helper_.emplace(command, scratch_.Path("node-log"));
    nri::SynchronizeRequest running;
    if (has_sandbox_) *running.add_pods() = event_.pod();
    runtime_.emplace(listener_, running);
  }

  static v1::GrantRequest RequestFor(const std::string& device_id) {
    v1::GrantRequest request;
    request.mutable_key()->set_family(v1::FAMILY_NET);
    request.mutable_key()->set_claim_uid("claim");
    request.add_pod_uids("pod");
    v1::DeviceGrant* device = request.add_devices();
    device->set_device_id(device_id);
    if (device_id == kParentLink) device->set_share(1);
    device->mutable_net()->mutable_interface()->set_name("fast0");
    device->mutable_net()->mutable_interface()->set_mtu(1300);
    device->mutable_net()->mutable_interface()->add_addresses("198.18.9.5/24");
    return request;
  }

  absl::Status Grant(const std::string& device_id, uint32_t share = 0) const {
    v1::GrantRequest request = RequestFor(device_id);
    if (share != 0) request.mutable_devices(0)->set_share(share);
    return Grant(request);
  }
  absl::Status Grant(const v1::GrantRequest& request) const {
    return Call(&HelperStub::Grant, request).status();
  }

  absl::Status Revoke() const {
    return Call(&HelperStub::Revoke, RequestFor("").key()).status();
  }

  // A runtime tells each event once, whether or not the plugin hears it.
  void SetSandbox(bool is_running) {
    has_sandbox_ = is_running;
    runtime_->Call(is_running ? "RunPodSandbox" : "StopPodSandbox", event_)
        .IgnoreError();
  }

  // With a path of its own, as a runtime gives it.
  void NewSandbox(const std::string& id) {
    pod_.emplace(scratch_.Path(id));
    event_ = SandboxEvent("pod", pod_->path());
    event_.mutable_pod()->set_sandbox_id(id);
  }

  bool HasSpec() const {
    return std::filesystem::exists(
        scratch_.Path("cdi/drawbridge.dra-net-claim.json"));
  }
  bool MayStartContainer() {
    return HasSpec() && runtime_->Call("CreateContainer", event_).ok();
  }
  bool HasLink() const {
    return absl::StrContains(pod_->Run("ip -oneline address show up"),
                             "fast0    inet 198.18.9.5/24");
  }
  std::string FilesLeft() const {
    return Shell(
        absl::StrCat("cd ", scratch_.path(),
                     "; find cdi state node-state -type f ! -name '*.damaged' "
                     "! -path 'state/history/*'"));
  }

  void ExpectAllAsItWas() const {
    ExpectHostState(host_before_);
    EXPECT_EQ(NodeState(), node_before_);
    EXPECT_EQ(pod_->Run("ip -brief link | wc -l"), "1\n");
    EXPECT_EQ(FilesLeft(), "");
  }

  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(
      grpc::Status (HelperStub::*method)(grpc::ClientContext*, const Request&,
                                         Response*),
      const Request& request) const {
    ASSIGN_OR_RETURN(UniqueFd connection,
                     ConnectToUnixSocket(scratch_.Path("helper")));
    HelperStub stub(ChannelFromSocket(std::move(connection)));
    return CallUnary(&stub, method, request, kTimeout);
  }

  const Tenant node_{0};
  std::optional<Pod> pod_ = std::optional<Pod>(scratch_.Path("pod"));
  std::optional<Process> node_helper_;

 private:
  std::string NodeState() const {
    return node_.Run(
        R"(ip -4 -oneline address show up; ip link | grep -o ": [^ ]*: \|mtu [0-9]*" | sort)");
  }

  nri::EventRequest event_ = SandboxEvent("pod", pod_->path());
  const UniqueFd listener_ = ListenOnUnixSocket(scratch_.Path("nri")).value();
  std::optional<ScriptedRuntime> runtime_;
  bool has_sandbox_ = false;
  std::string host_before_;
  std::string node_before_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_TESTS_KERNEL_CHAIN_FIXTURE_H_
