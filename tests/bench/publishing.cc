#include "tests/bench/publishing.h"

#include <linux/if_link.h>
#include <linux/rtnetlink.h>
#include <linux/veth.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "glog/logging.h"
#include "inventory/netlink/message.h"
#include "inventory/netlink/net_namespace.h"
#include "inventory/netlink/socket.h"
#include "privileged-helper/netlink/link_changes.h"
#include "tests/bench/contender.h"
#include "tests/kernel/process.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

using Clock = std::chrono::steady_clock;

constexpr char kFarEnds[] = "/run/netns/far";

void AddLink(NetlinkSocket* socket, int number, const NetNamespace& far) {
  const std::string peer = absl::StrCat(
      BytesOf(ifinfomsg{}), EncodeAttribute(IFLA_NET_NS_FD, BytesOf(far.fd())));
  const absl::Status status =
      socket->Change(NewLinkRequest(absl::StrCat("lab", number), "veth",
                                    EncodeAttribute(VETH_INFO_PEER, peer)));
  CHECK(status.ok()) << status;
}

}  // namespace

SliceWatch::SliceWatch(ApiClient* api, const std::string& driver) {
  const Collection slices{absl::StrCat(kResourceApi, "/resourceslices"),
                          "spec.driver=" + driver};
  const ObjectList old = api->List(slices).value();
  for (const Json& slice : old.items)
    api->Delete(absl::StrCat(slices.path, "/", TextAt(slice, "metadata.name")),
                slice)
        .IgnoreError();
  thread_ = std::jthread([=, this, version = old.resource_version](
                             const std::stop_token& stop) mutable {
    auto on_event = [this](const std::string& type, const Json& slice) {
      absl::MutexLock lock(&mutex_);
      if (type == "DELETED") return;
      for (const Json& device : ListAt(slice, "spec.devices"))
        seen_.emplace(TextAt(device, "name"), Clock::now());
    };
    while (!stop.stop_requested())
      api->Watch(slices, &version, on_event, stop).IgnoreError();
  });
}

Clock::time_point SliceWatch::Await(int first, int last,
                                    const std::string& prefix) const {
  absl::MutexLock lock(&mutex_);
  Clock::time_point latest;
  for (int number = first; number <= last; ++number) {
    const std::string name = absl::StrCat(prefix, number);
    auto is_seen = [&] { return seen_.contains(name); };
    CHECK(mutex_.AwaitWithTimeout(absl::Condition(&is_seen), absl::Minutes(2)))
        << name << " was not published";
    latest = std::max(latest, seen_.at(name));
  }
  return latest;
}

void HaveLinks(int count) {
  // One deletion for all, since each waits for the kernel's readers.
  Shell(
      R"(ip -brief link | sed -n 's/^\(lab[0-9]*\)@.*/link set \1 group 7/p' | ip -batch -; ip link delete group 7 2>/dev/null || true
    [ -e /run/netns/far ] || ip netns add far)");
  NetlinkSocket socket = NetlinkSocket::Open().value();
  const NetNamespace far = NetNamespace::Open(kFarEnds).value();
  for (int number = 0; number < count; ++number) AddLink(&socket, number, far);
}

Json MeasureStartup(ApiClient* api, const Contender& contender, int links) {
  HaveLinks(links);
  const SliceWatch watch(api, contender.driver);
  const Clock::time_point start = Clock::now();
  const RunningContender running(contender);
  const std::chrono::duration<double, std::milli> time =
      watch.Await(0, links - 1) - start;
  // For the rest of its start to be counted.
  absl::SleepFor(absl::Seconds(2));
  return {{"ms", time.count()}, {"pss_mib", running.PssMebibytes()}};
}

Json MeasureBurst(ApiClient* api, const Contender& contender) {
  constexpr int kBurst = 20;
  constexpr int kBursts = 3;
  HaveLinks(1);
  const SliceWatch watch(api, contender.driver);
  const RunningContender running(contender);
  watch.Await(0, 0);
  NetlinkSocket socket = NetlinkSocket::Open().value();
  const NetNamespace far = NetNamespace::Open(kFarEnds).value();
  std::vector<double> medians;
  for (int first = 1; first < kBursts * kBurst; first += kBurst) {
    // DraNet's rate limit is full again after ten.
    absl::SleepFor(absl::Seconds(12));
    std::map<int, Clock::time_point> made;
    for (int number = first; number < first + kBurst; ++number) {
      AddLink(&socket, number, far);
      made[number] = Clock::now();
    }
    std::vector<double> times;
    times.reserve(made.size());
    for (const auto& [number, moment] : made)
      times.push_back(std::chrono::duration<double, std::milli>(
                          watch.Await(number, number) - moment)
                          .count());
    medians.push_back(Median(times));
  }
  return {{"ms", Median(medians)}, {"first_ms", medians[0]}};
}

}  // namespace drawbridge
