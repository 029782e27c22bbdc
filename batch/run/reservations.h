// Keeps the runs on one host, of any users, off each other's ports and CPUs.
// Each reservation is the name of an abstract socket, and so ends with its
// process.

#ifndef DRAWBRIDGE_BATCH_RUN_RESERVATIONS_H_
#define DRAWBRIDGE_BATCH_RUN_RESERVATIONS_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/cpu_set.h"
#include "base/unique_fd.h"

namespace drawbridge {

inline constexpr int kPortsOfARun = 8;

struct PortRange {
  // Below the ports of NodePort Services, and those that the kernel gives out.
  int first = 20000;
  int last = 29999;
};

// "FIRST-LAST", or empty for the default.
absl::StatusOr<PortRange> ParsePortRange(const std::string& text);

// Some blocks of kPortsOfARun ports, by their first ports. They are the same on
// every host of a run.
std::vector<int> CandidateBlocks(const std::string& run_id, PortRange range);

class Reservations {
 public:
  // Returns those of the blocks that no run has, and of which nothing uses a
  // port.
  std::vector<int> ReserveBlocks(const std::vector<int>& blocks);
  void KeepOnlyBlock(int block);

  // Returns those of the CPUs that no other run has. A run that the scheduler
  // has given its CPUs yields only to another such run.
  CpuSet ReserveCpus(const CpuSet& cpus, bool are_scheduled);

 private:
  std::map<int, std::vector<UniqueFd>> blocks_;
  std::vector<UniqueFd> cpus_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BATCH_RUN_RESERVATIONS_H_
