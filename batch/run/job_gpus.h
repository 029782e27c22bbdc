#ifndef DRAWBRIDGE_BATCH_RUN_JOB_GPUS_H_
#define DRAWBRIDGE_BATCH_RUN_JOB_GPUS_H_

#include <string>
#include <vector>

#include "batch/run/task.h"
#include "proto/device.pb.h"

namespace drawbridge {

// The PCI addresses of the GPUs that the scheduler's variables, such as
// CUDA_VISIBLE_DEVICES, keep from a job's programs. Not every site backs those
// with a device cgroup. `gpus` are in PCI order, and those that this task
// cannot open are withheld.
std::vector<std::string> GpusOfOtherJobs(const std::vector<v1::Gpu>& gpus,
                                         const Variables& variables);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BATCH_RUN_JOB_GPUS_H_
