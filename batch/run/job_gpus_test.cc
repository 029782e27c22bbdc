#include "batch/run/job_gpus.h"

#include <string>
#include <vector>

#include "batch/run/testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "proto/device.pb.h"

namespace drawbridge {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

// One GPU of each vendor, at the addresses "0", "1" and so on.
std::vector<v1::Gpu> Gpus(const std::vector<std::string>& vendors) {
  std::vector<v1::Gpu> gpus;
  for (const std::string& vendor : vendors) {
    const std::string number = std::to_string(gpus.size());
    v1::Gpu& gpu = gpus.emplace_back();
    gpu.set_pci_id(vendor + ":0001");
    gpu.set_pci_address(number);
    gpu.set_uuid("GPU-" + number + "abc");
  }
  return gpus;
}

TEST(JobGpus, EachVendorsVariableCountsItsOwnGpus) {
  const std::vector<v1::Gpu> gpus =
      Gpus({"10de", "1002", "10de", "1002", "8086", "1af4"});
  EXPECT_THAT(GpusOfOtherJobs(gpus, With({})), IsEmpty());
  EXPECT_THAT(GpusOfOtherJobs(gpus, With({{"CUDA_VISIBLE_DEVICES", "1"},
                                          {"ROCR_VISIBLE_DEVICES", "0"},
                                          {"ZE_AFFINITY_MASK", "0.1"}})),
              ElementsAre("0", "3"));
  // Flux sets only this one, to -1 for a job with no GPU.
  EXPECT_THAT(GpusOfOtherJobs(gpus, With({{"CUDA_VISIBLE_DEVICES", "-1"}})),
              ElementsAre("0", "1", "2", "3"));
  EXPECT_THAT(GpusOfOtherJobs(Gpus({"10de", "10de", "10de"}),
                              With({{"CUDA_VISIBLE_DEVICES", "GPU-2a, 0"}})),
              ElementsAre("1"));
}

TEST(JobGpus, UnderADeviceCgroupTheNumbersStartAtTheJobsFirstGpu) {
  std::vector<v1::Gpu> gpus = Gpus({"10de", "10de", "10de"});
  gpus[0].set_withheld("denied");
  gpus[1].set_withheld("denied");
  EXPECT_THAT(GpusOfOtherJobs(gpus, With({{"CUDA_VISIBLE_DEVICES", "0"}})),
              ElementsAre("0", "1"));
}

}  // namespace

}  // namespace drawbridge
