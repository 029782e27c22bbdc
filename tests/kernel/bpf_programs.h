// Small BPF programs. Only what they are attached to keeps them loaded.

#ifndef DRAWBRIDGE_TESTS_KERNEL_BPF_PROGRAMS_H_
#define DRAWBRIDGE_TESTS_KERNEL_BPF_PROGRAMS_H_

#include <string>

#include "base/unique_fd.h"

namespace drawbridge {

// These two let every packet pass. False if the kernel has no TCX.
bool AttachNewTcxProgram(const std::string& link, const std::string& name);

void AttachNewXdpProgram(const std::string& link, const std::string& name);

// As Slurm keeps a job from other jobs' GPUs. `cgroup` is a folder of cgroup
// v2.
void DenyDeviceMajor(const UniqueFd& cgroup, int major);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_TESTS_KERNEL_BPF_PROGRAMS_H_
