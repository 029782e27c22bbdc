#include "batch/run/reservations.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/cpu_set.h"
#include "base/text.h"
#include "base/unique_fd.h"

namespace drawbridge {
namespace {

constexpr size_t kMaxCandidates = 16;

// Not valid if another process has that name.
UniqueFd Reserve(const char* kind, int number) {
  const std::string name = absl::StrCat("drawbridge-run/", kind, "/", number);
  sockaddr_un address{.sun_family = AF_UNIX};
  name.copy(&address.sun_path[1], name.size());
  UniqueFd holder(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const bool is_ours =
      bind(holder.get(), reinterpret_cast<const sockaddr*>(&address),
           offsetof(sockaddr_un, sun_path) + 1 + name.size()) == 0;
  return is_ours ? std::move(holder) : UniqueFd();
}

bool CanBind(int type, int port) {
  const UniqueFd probe(socket(AF_INET, type | SOCK_CLOEXEC, 0));
  // As an engine would, this looks past the closed connections of the last run.
  const int is_tcp = type == SOCK_STREAM ? 1 : 0;
  setsockopt(probe.get(), SOL_SOCKET, SO_REUSEADDR, &is_tcp, sizeof(is_tcp));
  const sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port)};
  return bind(probe.get(), reinterpret_cast<const sockaddr*>(&address),
              sizeof(address)) == 0;
}

}  // namespace

absl::StatusOr<PortRange> ParsePortRange(const std::string& text) {
  PortRange range;
  const std::pair<std::string, std::string> ends =
      absl::StrSplit(text, absl::MaxSplits('-', 1));
  if (text.empty() ||
      (absl::SimpleAtoi(ends.first, &range.first) &&
       absl::SimpleAtoi(ends.second, &range.last) && range.first >= 1024 &&
       range.last <= 0xffff && range.last >= range.first &&
       range.last - range.first + 1 >= kPortsOfARun))
    return range;
  return absl::InvalidArgumentError(absl::StrCat(
      "--ports takes at least ", kPortsOfARun,
      " ports from 1024 to 65535, such as 20000-20999, not ", Quoted(text)));
}

std::vector<int> CandidateBlocks(const std::string& run_id, PortRange range) {
  const size_t count = (range.last - range.first + 1) / kPortsOfARun;
  // Spread out, since a service's ports lie together.
  const size_t stride = std::max<size_t>(count / kMaxCandidates, 1);
  std::vector<int> blocks(std::min(count, kMaxCandidates));
  for (size_t i = 0; i < blocks.size(); ++i)
    blocks[i] =
        range.first +
        static_cast<int>((Fnv1a(run_id) + i * stride) % count) * kPortsOfARun;
  return blocks;
}

std::vector<int> Reservations::ReserveBlocks(const std::vector<int>& blocks) {
  std::vector<int> reserved;
  for (const int block : blocks) {
    std::vector<UniqueFd> ports;
    for (int port = block; port < block + kPortsOfARun; ++port) {
      UniqueFd holder = Reserve("port", port);
      if (!holder.valid() || !CanBind(SOCK_STREAM, port) ||
          !CanBind(SOCK_DGRAM, port))
        break;
      ports.push_back(std::move(holder));
    }
    if (ports.size() < kPortsOfARun) continue;
    blocks_[block] = std::move(ports);
    reserved.push_back(block);
  }
  return reserved;
}

void Reservations::KeepOnlyBlock(int block) {
  std::erase_if(blocks_,
                [&](const auto& entry) { return entry.first != block; });
}

CpuSet Reservations::ReserveCpus(const CpuSet& cpus, bool are_scheduled) {
  CpuSet reserved;
  for (const int cpu : cpus) {
    if (cpus_
            .emplace_back(Reserve(are_scheduled ? "scheduled-cpu" : "cpu", cpu))
            .valid())
      reserved.insert(cpu);
  }
  return reserved;
}

}  // namespace drawbridge
