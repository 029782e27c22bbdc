#ifndef DRAWBRIDGE_TESTS_KERNEL_PROCESS_H_
#define DRAWBRIDGE_TESTS_KERNEL_PROCESS_H_

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "base/unique_fd.h"

namespace drawbridge {

// Runs a shell script to its end, and returns what it printed. A failure fails
// the test.
std::string Shell(const std::string& script);

// A program that runs until it is stopped or destroyed.
class Process {
 public:
  // Both its outputs are appended to `log_file`. A sanitizer's report there
  // fails the test.
  Process(const std::vector<std::string>& command, const std::string& log_file);
  ~Process();

  int pid() const;
  void Signal(int signal) const;
  bool is_running() const;

 private:
  struct Child;
  std::unique_ptr<Child> child_;
};

// The process, its children, and theirs.
std::vector<int> ProcessTree(int pid);

// The children of `parent` that run `program`, the oldest first.
std::vector<int> ChildrenNamed(int parent, const std::string& program);

size_t ThreadsOf(int pid);

// Calls `connect` as `uid`, inside the network namespace of process `pid`, or
// inside ours for 0.
UniqueFd ConnectAs(uid_t uid, int pid, const std::string& socket_path);

// A user's own user and network namespace, such as a rootless node's.
class Tenant {
 public:
  explicit Tenant(uid_t uid);

  uid_t uid() const { return uid_; }
  int pid() const { return holder_.pid(); }

  // Runs a shell script in the network namespace.
  std::string Run(const std::string& script) const;

 private:
  uid_t uid_;
  Process holder_;
};

// A network namespace of root's that is mounted at a path, as a sandbox's is.
class Pod : public Tenant {
 public:
  explicit Pod(std::string path);
  ~Pod();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

// Ends the test program unless it has a network namespace to itself.
void RequirePrivateNetwork();

}  // namespace drawbridge

#endif  // DRAWBRIDGE_TESTS_KERNEL_PROCESS_H_
