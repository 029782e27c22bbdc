// Measures the host helper on a host with many routes, and prints it as JSON.
// tests/bench/run calls it in namespaces of its own.

#include <linux/rtnetlink.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdint>
#include <iostream>
#include <stop_token>
#include <string>
#include <thread>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/grpc_support.h"
#include "base/testing/matchers.h"
#include "base/testing/scratch_directory.h"
#include "base/unix_socket.h"
#include "glog/logging.h"
#include "inventory/netlink/link_queries.h"
#include "inventory/netlink/message.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/node/network/device_source.h"
#include "proto/device.pb.h"
#include "proto/host_helper.pb.h"
#include "tests/kernel/host_fixture.h"
#include "tests/kernel/process.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

constexpr uid_t kUser = 61001;
constexpr int kLeases = 60;
constexpr absl::Duration kWindow = absl::Seconds(10);

class Host {
 public:
  Host()
      : helper_({"out/bin/drawbridge-host-helper", "--policy",
                 scratch_.Write("policy.yaml",
                                "rules: [{users: [61001], devices: [{name: "
                                "'lab*'}], trusted: true, addressed: true}]"),
                 "--socket", socket_, "--state-dir", scratch_.Path("state")},
                scratch_.Path("log")) {
    CHECK(Eventually([&] { return ConnectToUnixSocket(socket_).ok(); }));
    watch_ = std::jthread([this](const std::stop_token& stop) {
      Stub stub(ChannelFromSocket(ConnectAs(kUser, node_.pid(), socket_)));
      FollowStream(&stub, &Stub::WatchDevices, stop,
                   [](const v1::NetDeviceList&) {})
          .IgnoreError();
    });
  }

  void Lend(const std::string& link, bool with_routes = false) const {
    CHECK(Client(kUser, node_.pid(), socket_).Reserve(link).ok());
    v1::LendRequest request =
        MakeLendRequest(MakeLeaseKey("node", "host-link/" + link), link);
    request.set_without_at_home(!with_routes);
    CHECK(Client(kUser, pod_.pid(), socket_).Lend(request).ok());
  }

  void GiveBack(const std::string& link) const {
    CHECK(Client(kUser, pod_.pid(), socket_).GiveBack(link).ok());
  }

  double CpuSeconds() const {
    return Number("stat", "{print $14 + $15}") /
           static_cast<double>(sysconf(_SC_CLK_TCK));
  }
  // The sum of the processes' peaks, with their shared files counted once.
  double PeakMib() const {
    return (Number("status",
                   "/VmHWM/ {peak = $2} /RssFile/ {print peak - $2}") +
            Number("smaps_rollup", "/Pss_File/ {print $2}")) /
           1024;
  }

 private:
  // Summed over the root process, its children and the fronts.
  double Number(const std::string& file, const std::string& awk) const {
    double sum = 0;
    for (const int pid : ProcessTree(helper_.pid()))
      sum += std::stod(
          Shell(absl::StrCat("awk '", awk, "' /proc/", pid, "/", file)));
    return sum;
  }

  const ScratchDirectory scratch_;
  const std::string socket_ = scratch_.Path("run/socket");
  const Tenant node_{kUser};
  const Tenant pod_{kUser};
  const Process helper_;
  std::jthread watch_;
};

void AddRoutes(const std::string& link, int count) {
  Shell(absl::StrCat(
      "seq 0 ", count - 1, R"( | awk '{printf "route add 10.%d.%d.%d/32 dev )",
      link, R"(\n", $1 / 65536, $1 / 256 % 256, $1 % 256}' | ip -batch -)"));
}

// Adds and deletes one route 1,000 times a second. Runs `script` halfway.
double CpuPercentUnderChurn(const Host& host, bool is_multipath,
                            const std::string& script = "true") {
  NetlinkSocket socket = NetlinkSocket::Open().value();
  std::string hops;
  for (const char* link : {"busy0", "busy1"}) {
    if (is_multipath || hops.empty())
      absl::StrAppend(
          &hops, BytesOf(rtnexthop{
                     .rtnh_len = sizeof(rtnexthop),
                     .rtnh_ifindex = GetLinkByName(&socket, link)->index()}));
  }
  const rtmsg header{.rtm_family = AF_INET,
                     .rtm_dst_len = 24,
                     .rtm_table = RT_TABLE_MAIN,
                     .rtm_protocol = RTPROT_STATIC,
                     .rtm_scope = RT_SCOPE_LINK,
                     .rtm_type = RTN_UNICAST};
  absl::SleepFor(absl::Seconds(2));
  const double before = host.CpuSeconds();
  const absl::Time start = absl::Now();
  const int64_t changes = absl::ToInt64Milliseconds(kWindow);
  for (int64_t change = 0; change < changes; ++change) {
    const absl::Status status = socket.Change(
        (change % 2 == 0
             ? NetlinkRequest(RTM_NEWROUTE, NLM_F_CREATE, BytesOf(header))
             : NetlinkRequest(RTM_DELROUTE, 0, BytesOf(header)))
            .Put(RTA_DST, {"\xc6\x13\x01\x00", 4})
            .Put(RTA_MULTIPATH, hops));
    CHECK(status.ok()) << status;
    if (change == changes / 2) Shell(script);
    absl::SleepFor(start + absl::Milliseconds(change + 1) - absl::Now());
  }
  return 100 * (host.CpuSeconds() - before) /
         absl::ToDoubleSeconds(absl::Now() - start);
}

Json Measure() {
  Shell(absl::StrCat(
      "seq -f 'link add lab%g up type veth' ", kLeases,
      " | ip -batch -; "
      "ip link add busy0 up type veth peer name busy1; ip link set busy1 up"));
  Json result;
  {
    AddRoutes("lab1", 100000);
    const Host host;
    for (const bool with_routes : {false, true}) {
      const absl::Time start = absl::Now();
      host.Lend("lab1", with_routes);
      host.GiveBack("lab1");
      result["round_trip_with_100000_routes_s"] =
          absl::ToDoubleSeconds(absl::Now() - start);
    }
    result["peak_mib_with_100000_routes"] = host.PeakMib();
    CHECK_EQ(Shell("ip route show dev lab1 | wc -l; ip route flush dev lab1"),
             "100000\n");
  }
  const Host host;
  for (int number = 1; number <= kLeases; ++number)
    host.Lend(absl::StrCat("lab", number));
  result["churn_cpu_percent"] =
      CpuPercentUnderChurn(host, /*is_multipath=*/false);
  result["multipath_churn_cpu_percent"] =
      CpuPercentUnderChurn(host, /*is_multipath=*/true);
  AddRoutes("busy0", 500000);
  result["large_table_churn_cpu_percent"] = CpuPercentUnderChurn(
      host, /*is_multipath=*/false, "ip address add 198.18.9.1/24 dev busy0");
  return result;
}

}  // namespace

}  // namespace drawbridge

int main() {
  drawbridge::RequirePrivateNetwork();
  drawbridge::StartGrpc();
  std::cout << drawbridge::Measure() << "\n";
  return 0;
}
