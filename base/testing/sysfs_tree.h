#ifndef DRAWBRIDGE_BASE_TESTING_SYSFS_TREE_H_
#define DRAWBRIDGE_BASE_TESTING_SYSFS_TREE_H_

#include <map>
#include <string>
#include <vector>

#include "base/testing/scratch_directory.h"

namespace drawbridge {

// Builds the part of sysfs that discovery reads, for hardware that no test
// machine has. Each `parent` is a folder below sys/devices.
class SysfsTree : public ScratchDirectory {
 public:
  // Files are given as name and contents.
  using Files = std::map<std::string, std::string>;

  void AddPciFunction(const std::string& parent, const Files& files = {}) const;
  void AddLink(const std::string& name, const std::string& parent,
               const Files& files = {}) const;

  // An active port at 100 Gb/s for each of `link_layers`. The device's nodes
  // are numbered from `first_node`.
  void AddRdmaDevice(const std::string& name, const std::string& parent,
                     const std::vector<std::string>& link_layers,
                     int first_node = 0) const;

  // Each NUMA node has `caches` last-level caches of `cores` cores. As on x86,
  // CPUs are numbered through every core's first thread before any second, and
  // core ids start again in each node.
  struct CpuShape {
    int sockets = 1;
    int nodes = 1;
    int caches = 1;
    int cores = 4;
    int threads = 2;
  };
  void AddCpus(const CpuShape& shape) const;

  // Returns the folder, relative to the tree.
  std::string AddToClass(const std::string& kind, const std::string& name,
                         const std::string& parent,
                         const Files& files = {}) const;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BASE_TESTING_SYSFS_TREE_H_
