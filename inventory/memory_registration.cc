#include "inventory/memory_registration.h"

#include <infiniband/verbs.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "base/status.h"

namespace drawbridge {

absl::Status TryToRegisterMemory(const std::string& device_name, size_t size) {
  int count = 0;
  const std::unique_ptr<ibv_device*, void (*)(ibv_device**)> list(
      ibv_get_device_list(&count), ibv_free_device_list);
  const std::span devices(list.get(), list == nullptr ? 0 : count);
  const auto device = std::ranges::find(
      devices, device_name,
      [](ibv_device* one) { return std::string(ibv_get_device_name(one)); });
  const std::unique_ptr<ibv_context, int (*)(ibv_context*)> context(
      device == devices.end() ? nullptr : ibv_open_device(*device),
      ibv_close_device);
  if (context == nullptr)
    return absl::NotFoundError("libibverbs cannot open " + device_name);
  const std::unique_ptr<ibv_pd, int (*)(ibv_pd*)> domain(
      ibv_alloc_pd(context.get()), ibv_dealloc_pd);
  if (domain == nullptr) return ErrnoStatus("ibv_alloc_pd");
  std::vector<char> memory(size);
  const std::unique_ptr<ibv_mr, int (*)(ibv_mr*)> region(
      ibv_reg_mr(domain.get(), memory.data(), size, IBV_ACCESS_LOCAL_WRITE),
      ibv_dereg_mr);
  return region == nullptr ? ErrnoStatus("ibv_reg_mr") : absl::OkStatus();
}

}  // namespace drawbridge
