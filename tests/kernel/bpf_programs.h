// Programs that let every packet pass. Only the link keeps them loaded.

#ifndef DRAWBRIDGE_TESTS_KERNEL_BPF_PROGRAMS_H_
#define DRAWBRIDGE_TESTS_KERNEL_BPF_PROGRAMS_H_

#include <string>

namespace drawbridge {

// False if the kernel has no TCX.
bool AttachNewTcxProgram(const std::string& link, const std::string& name);

void AttachNewXdpProgram(const std::string& link, const std::string& name);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_TESTS_KERNEL_BPF_PROGRAMS_H_
