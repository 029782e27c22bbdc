#include "batch/run/task.h"

#include <map>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "base/testing/matchers.h"
#include "base/text.h"
#include "batch/run/testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace drawbridge {
namespace {

using Values = std::map<std::string, std::string>;

absl::StatusOr<Task> UnderSlurm(Values values = {}) {
  values.merge(Values{{"SLURM_JOB_ID", "42"},
                      {"SLURM_STEP_ID", "0"},
                      {"SLURM_PROCID", "1"},
                      {"SLURM_STEP_NUM_TASKS", "2"},
                      {"SLURM_STEP_NUM_NODES", "2"},
                      {"SLURM_JOB_NUM_NODES", "2"}});
  return FindTask("", With(values));
}

absl::StatusOr<Task> UnderFlux(Values values = {}) {
  values.merge(Values{{"FLUX_JOB_ID", "ƒDCB6RV"},
                      {"FLUX_TASK_RANK", "2"},
                      {"FLUX_JOB_SIZE", "3"},
                      {"FLUX_JOB_NNODES", "3"}});
  return FindTask("", With(values));
}

TEST(Task, ComesFromSlurmFromFluxOrFromTheLauncher) {
  const Task slurm = UnderSlurm().value();
  EXPECT_EQ(slurm.job, "42");
  EXPECT_EQ(slurm.rank, 1);
  EXPECT_EQ(slurm.size, 2);
  EXPECT_EQ(NodeNameOf("Node_7.example.org", slurm), "u7s-node-7-42");
  EXPECT_EQ(UnderFlux()->job, "fDCB6RV");
  EXPECT_EQ(UnderFlux()->rank, 2);
  EXPECT_EQ(FindTask("ab:3:4", With({{"SLURM_JOB_ID", "42"},
                                     {"SLURM_JOB_NUM_NODES", "4"}}))
                ->rank,
            3);
  EXPECT_EQ(FindTask("", With({}))->size, 1);
}

TEST(Task, InAFluxBatchJobRootKnowsOnlyTheOutermostId) {
  EXPECT_EQ(UnderFlux({{"FLUX_JOB_ID_PATH", "/ƒTop/ƒMid/ƒDCB6RV"},
                       {"FLUX_ENCLOSING_ID", "ƒMid"}})
                ->job,
            "fTop");
  EXPECT_EQ(UnderFlux({{"FLUX_ENCLOSING_ID", "ƒTop"}})->job, "fTop");
}

TEST(Task, NoTwoRunsHaveOneIdOrOneNodeName) {
  std::set<std::string> ids;
  std::set<std::string> names;
  for (const auto& task : {UnderSlurm(), UnderSlurm({{"SLURM_STEP_ID", "1"}}),
                           UnderSlurm({{"SLURM_JOB_ID", "43"}}), UnderFlux(),
                           UnderFlux({{"FLUX_JOB_ID", "ƒdCB6RV"}}),
                           UnderFlux({{"FLUX_ENCLOSING_ID", "ƒTop"}}),
                           FindTask("", With({})), FindTask("", With({}))}) {
    EXPECT_TRUE(ids.insert(task->run_id).second) << task->run_id;
    for (const std::string& host :
         {std::string(60, 'a'), std::string(61, 'a')}) {
      const std::string name = NodeNameOf(host, *task);
      EXPECT_TRUE(IsDnsLabel(name) && names.insert(name).second) << name;
    }
  }
  for (const char* name : {"SLURM_RESTART_COUNT", "SLURM_CLUSTER_NAME"})
    EXPECT_TRUE(ids.insert(UnderSlurm({{name, "../1"}})->run_id).second);
}

TEST(Task, AnythingButOneTaskOnEachHostIsRefused) {
  EXPECT_THAT(UnderSlurm({{"SLURM_STEP_NUM_TASKS", "8"}}),
              IsInvalid("there are 8 tasks on 2 hosts; start one on each, with "
                        "srun --ntasks-per-node=1"));
  EXPECT_THAT(UnderFlux({{"FLUX_JOB_NNODES", "1"}}),
              IsInvalid("flux run --nodes=N --tasks-per-node=1"));
  for (const char* step : {"", "4294967290"}) {
    EXPECT_THAT(UnderSlurm({{"SLURM_STEP_ID", step}}),
                IsInvalid("the job has 2 hosts; start one task on each"));
    EXPECT_EQ(
        UnderSlurm({{"SLURM_STEP_ID", step}, {"SLURM_JOB_NUM_NODES", "1"}})
            ->size,
        1);
  }
  EXPECT_THAT(UnderSlurm({{"SLURM_PROCID", "2"}}),
              IsInvalid("this cannot be task"));
  EXPECT_OK(FindTask("a:0:256", With({})));
  EXPECT_THAT(FindTask("a:0:257", With({})), IsInvalid("up to 256 hosts"));
}

}  // namespace

}  // namespace drawbridge
