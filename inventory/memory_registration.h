#ifndef DRAWBRIDGE_INVENTORY_MEMORY_REGISTRATION_H_
#define DRAWBRIDGE_INVENTORY_MEMORY_REGISTRATION_H_

#include <cstddef>
#include <string>

#include "absl/status/status.h"

namespace drawbridge {

// Registers `size` bytes with an RDMA device, as a program would, and lets go
// of them. NotFound if the device cannot be opened. Only the command line
// calls this.
absl::Status TryToRegisterMemory(const std::string& device_name, size_t size);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_INVENTORY_MEMORY_REGISTRATION_H_
