#include "batch/run/task.h"

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/random/random.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/status.h"
#include "base/text.h"

namespace drawbridge {
namespace {

// Lower-case letters, digits and dashes.
std::string AsLabel(std::string text) {
  for (char& c : text)
    c = absl::ascii_isalnum(c) ? absl::ascii_tolower(c) : '-';
  return text;
}

std::string Hash(const std::string& text) {
  return absl::StrFormat("%08x", Fnv1a(text));
}

// A job in a batch job has an id of the batch job's own instance of Flux. Root
// knows only the outermost.
std::string OutermostFluxJob(const Variables& variables) {
  const std::vector<std::string> ids =
      absl::StrSplit(absl::StrCat(variables("FLUX_JOB_ID_PATH"), "/",
                                  variables("FLUX_ENCLOSING_ID"), "/",
                                  variables("FLUX_JOB_ID")),
                     '/', absl::SkipEmpty());
  return ids.empty() ? "" : absl::StrReplaceAll(ids[0], {{"ƒ", "f"}});
}

absl::Status ReadPlace(const std::string& rank, const std::string& tasks,
                       const std::string& hosts, const char* launcher,
                       Task* task) {
  if (!absl::SimpleAtoi(rank, &task->rank) ||
      !absl::SimpleAtoi(tasks, &task->size) || task->rank < 0 ||
      task->rank >= task->size)
    return absl::InvalidArgumentError(absl::StrCat(
        "this cannot be task ", Quoted(rank), " of ", Quoted(tasks)));
  if (tasks != hosts)
    return absl::InvalidArgumentError(
        absl::StrCat("there are ", task->size, " tasks on ", Printable(hosts),
                     " hosts; start one on each, with ", launcher));
  if (task->size > kMaxHosts)
    return absl::InvalidArgumentError(absl::StrCat(
        "a cluster can have up to ", kMaxHosts, " hosts, not ", task->size));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Task> FindTask(const std::string& given,
                              const Variables& variables) {
  constexpr char kSrun[] = "srun --ntasks-per-node=1";
  const std::string flux_job = OutermostFluxJob(variables);
  const std::string slurm_job = variables("SLURM_JOB_ID");
  Task task{.job = flux_job.empty() ? slurm_job : flux_job};
  if (!given.empty()) {
    std::vector<std::string> parts = absl::StrSplit(given, ':');
    parts.resize(3);
    task.label = task.run_id = AsLabel(parts[0]);
    RETURN_IF_ERROR(ReadPlace(parts[1], parts[2], parts[2], "", &task));
  } else if (!variables("FLUX_TASK_RANK").empty()) {
    // Flux's ids tell capitals from small letters.
    task.label = Hash(absl::StrCat(flux_job, variables("FLUX_JOB_ID_PATH"),
                                   variables("FLUX_JOB_ID"), "/", slurm_job));
    task.run_id = "flux-" + task.label;
    RETURN_IF_ERROR(ReadPlace(variables("FLUX_TASK_RANK"),
                              variables("FLUX_JOB_SIZE"),
                              variables("FLUX_JOB_NNODES"),
                              "flux run --nodes=N --tasks-per-node=1", &task));
  } else if (const std::string step = variables("SLURM_STEP_ID");
             !slurm_job.empty() && !step.empty() && step.size() < 10) {
    // A step's id of ten digits stands for a batch script or salloc's shell.
    task.label =
        AsLabel(step == "0" ? slurm_job : absl::StrCat(slurm_job, "-", step));
    task.run_id = AsLabel(
        absl::StrCat("slurm-", variables("SLURM_CLUSTER_NAME"), "-", slurm_job,
                     "-", step, "-", variables("SLURM_RESTART_COUNT")));
    RETURN_IF_ERROR(ReadPlace(variables("SLURM_PROCID"),
                              variables("SLURM_STEP_NUM_TASKS"),
                              variables("SLURM_STEP_NUM_NODES"), kSrun, &task));
  } else if (const std::string hosts = variables("SLURM_JOB_NUM_NODES");
             !hosts.empty() && hosts != "1") {
    return absl::InvalidArgumentError(
        absl::StrCat("the job has ", Printable(hosts),
                     " hosts; start one task on each, with ", kSrun));
  } else {
    task.label = task.run_id =
        absl::StrFormat("%08x", absl::Uniform<uint32_t>(absl::BitGen()));
  }
  return task;
}

std::string NodeNameOf(const std::string& host, const Task& task) {
  constexpr size_t kMaxHostSize = 36;
  std::string name = AsLabel(host.substr(0, host.find('.')));
  if (name.size() > kMaxHostSize)
    name = absl::StrCat(name.substr(0, kMaxHostSize - 9), "-", Hash(host));
  return absl::StrCat("u7s-", name, "-", task.label);
}

}  // namespace drawbridge
