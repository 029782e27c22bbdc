#include "batch/run/run.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <iostream>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/time.h"
#include "base/command_line.h"
#include "base/files.h"
#include "base/status.h"
#include "base/text.h"
#include "batch/run/child.h"
#include "batch/run/meeting.h"
#include "batch/run/phases.h"
#include "batch/run/plan.h"
#include "batch/run/steps.h"
#include "batch/run/task.h"
#include "batch/run/this_host.h"
#include "unprivileged-agent/kube/json.h"

namespace drawbridge {
namespace {

constexpr absl::Duration kPoll = absl::Milliseconds(100);
// A script can run for days, and every look is work for the file server.
constexpr absl::Duration kSlowPoll = absl::Seconds(1);
constexpr absl::Duration kMaxSilence = absl::Minutes(2);
// As long as Slurm gives a job after its SIGTERM.
constexpr absl::Duration kScriptsGrace = absl::Seconds(30);

class Stopwatch {
 public:
  absl::Duration elapsed() const {
    return absl::FromChrono(std::chrono::steady_clock::now() - start_);
  }

 private:
  std::chrono::steady_clock::time_point start_ =
      std::chrono::steady_clock::now();
};

std::string InSeconds(absl::Duration time) {
  return absl::StrFormat("%.1f s", absl::ToDoubleSeconds(time));
}

// One write for each line, since the tasks' lines can go to one file.
void Print(const std::string& line) { std::cerr << line + "\n"; }

// SIGUSR1 and SIGUSR2 are for the script, which gets its own from the
// scheduler.
sigset_t AwaitedSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2})
    sigaddset(&signals, signal);
  return signals;
}

std::string SignalName(int signal) {
  if (signal == SIGINT) return "SIGINT";
  return signal == SIGHUP ? "SIGHUP" : "SIGTERM";
}

// A task's state in the meeting:
//   facts    see HostFacts
//   done     how many phases it has ended; the hosts' meeting is the first
//   failure  why it gives up; also written by what cleans up after a killed
//   task
// and the leader's also has:
//   plan     the first port and the network
//   passed   how many phases all have ended
//   isOver   the others are to clean up
//
// A status of Cancelled means that the leader has ended the run. Aborted is
// another host's failure.
class TaskRunner {
 public:
  TaskRunner(const Task& task, const RunOptions& options)
      : task_(task), options_(options) {
    steps_.Set("ID", task.run_id);
    steps_.Set("RANK", absl::StrCat(task.rank));
    steps_.Set("SIZE", absl::StrCat(task.size));
    steps_.Set("MEETING", meeting_.folder());
    for (const char* name : {"FOLDER", "MANAGER"}) steps_.Set(name, "");
  }

  int Run() {
    const absl::Status started = StartCluster();
    const absl::Status status = started.ok() ? RunScript() : started;
    const bool is_to_tell = !status.ok() && !absl::IsCancelled(status);
    const std::string message =
        absl::IsAborted(status)
            ? std::string(status.message())
            : absl::StrCat(host_.name(), ": ", status.message());
    // A leader that hears of a failure tells it.
    if (!Leave(is_to_tell ? message : "") && is_to_tell)
      Print("error: " + message);
    const bool is_clean = CleanUp();
    if (signal_ != 0 && is_leader())
      return script_status_.value_or(128 + signal_);
    if (is_to_tell || (is_leader() && !status.ok())) return 1;
    return script_status_.value_or(0) != 0 || is_clean
               ? script_status_.value_or(0)
               : 1;
  }

 private:
  bool is_leader() const { return task_.rank == 0; }

  void Say(const std::string& line) const {
    if (is_leader()) Print(line);
  }

  std::string NameOf(int rank) {
    if (std::string name = TextAt(meeting_.StateOf(rank), "host");
        !name.empty())
      return Printable(name);
    return std::cmp_equal(options_.host_names.size(), task_.size)
               ? Printable(options_.host_names[rank])
               : absl::StrCat("the host of task ", rank);
  }

  // Waits for a moment, or until a child ends or a signal comes.
  void Pause(absl::Duration time) {
    const sigset_t signals = AwaitedSignals();
    const timespec limit = absl::ToTimespec(time);
    const int signal = sigtimedwait(&signals, nullptr, &limit);
    if (signal == SIGHUP || signal == SIGINT || signal == SIGTERM)
      signal_ = signal;
    if (pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
        options_.stops_with_input && poll(&input, 1, 0) > 0)
      signal_ = SIGTERM;
  }

  absl::Status CheckOthers() {
    const int first = is_leader() ? 1 : 0;
    const int last = is_leader() ? task_.size - 1 : 0;
    const bool is_open = meeting_.Refresh(first, last);
    if (!is_leader() &&
        (!is_open || JsonAt(meeting_.StateOf(0), "isOver") == true))
      return absl::CancelledError();
    for (int rank = first; rank <= last; ++rank) {
      const Json& state = meeting_.StateOf(rank);
      if (const std::string failure = TextAt(state, "failure");
          !failure.empty())
        return absl::AbortedError(Printable(failure));
      if (const absl::Duration limit = std::min(
              kMaxSilence, std::max(options_.timeout, absl::Seconds(10)));
          meeting_.SilenceOf(rank) > limit)
        return absl::AbortedError(absl::StrCat(
            NameOf(rank), state.is_null()
                              ? ": its task has not come to " +
                                    Printable(options_.shared_folder) +
                                    ", which all hosts must share"
                              : ": its task has stopped answering"));
    }
    if (!is_open)
      return absl::AbortedError("another host's task has ended the run");
    return absl::OkStatus();
  }

  // Keeps in touch with the others until `is_done`.
  absl::Status Await(absl::FunctionRef<bool()> is_done,
                     absl::Duration timeout = absl::InfiniteDuration(),
                     absl::Duration pause = kPoll) {
    for (const Stopwatch watch;; Pause(pause)) {
      if (signal_ != 0)
        return absl::UnknownError("stopped by " + SignalName(signal_));
      // If this fails for long, the others take it for silence.
      absl::Status published = meeting_.Publish(state_);
      RETURN_IF_ERROR(CheckOthers());
      if (is_done()) return absl::OkStatus();
      if (!published.ok() && !has_published_) return published;
      has_published_ = true;
      if (watch.elapsed() > timeout)
        return absl::DeadlineExceededError(
            absl::StrCat("it has taken over ", absl::ToInt64Seconds(timeout),
                         " s; see --timeout"));
    }
  }

  absl::Status DoStep(const std::string& step) {
    const std::string prefix = host_.name() + "| ";
    ASSIGN_OR_RETURN(Child child, steps_.Start(step));
    absl::Status status = Await(
        [&] {
          const bool has_ended = child.Poll().has_value();
          steps_.Relay(prefix);
          return has_ended;
        },
        options_.timeout);
    child.Signal(SIGKILL);
    if (absl::IsDeadlineExceeded(status)) steps_.ExplainFailure(prefix, 0);
    if (child.Wait() == 0 || !status.ok()) return status;
    // The scheduler's signal reaches the step too, and is then the cause.
    Pause(absl::ZeroDuration());
    RETURN_IF_ERROR(Await([] { return true; }));
    return absl::UnknownError(steps_.ExplainFailure(prefix, child.Wait()));
  }

  // For the steps before and after the meeting, which no signal may cut short.
  absl::Status DoStepAlone(const std::string& step) {
    ASSIGN_OR_RETURN(Child child, steps_.Start(step));
    return child.Wait() == 0 ? absl::OkStatus()
                             : absl::UnknownError(steps_.ExplainFailure(
                                   host_.name() + "| ", child.Wait()));
  }

  // Ends this task's part of a phase, and waits until all have. The leader then
  // calls `when_all`.
  absl::Status EndPhase(absl::FunctionRef<absl::Status()> when_all = [] {
    return absl::OkStatus();
  }) {
    state_["done"] = ++done_;
    if (!is_leader())
      return Await(
          [&] { return NumberAt(meeting_.StateOf(0), "passed") >= done_; });
    RETURN_IF_ERROR(Await([&] {
      for (int rank = 1; rank < task_.size; ++rank) {
        if (NumberAt(meeting_.StateOf(rank), "done") < done_) return false;
      }
      return true;
    }));
    RETURN_IF_ERROR(when_all());
    state_["passed"] = done_;
    return absl::OkStatus();
  }

  absl::Status LeadPlanning() {
    std::vector<HostFacts> hosts;
    hosts.reserve(task_.size);
    for (int rank = 0; rank < task_.size; ++rank)
      hosts.push_back(HostFacts::FromJson(
          JsonAt(rank == 0 ? state_ : meeting_.StateOf(rank), "facts")));
    const absl::StatusOr<Plan> plan = MakePlan(hosts);
    if (!plan.ok())
      return absl::AbortedError(Printable(plan.status().message()));
    for (const std::string& warning : plan->warnings)
      Print("warning: " + Printable(warning));
    state_["plan"] = {{"firstPort", plan->first_port},
                      {"network", plan->network}};
    return ReplaceFile(host_.folder() + "/values.json", DumpJson(plan->values),
                       Durability::kSurvivesKill);
  }

  // Returns once something outside this task will clean up after it.
  absl::Status Begin() {
    ASSIGN_OR_RETURN(const HostFacts facts,
                     host_.Claim(task_, options_.ports, &steps_));
    state_["facts"] = facts.ToJson();
    // A glob, which matches every GPU.
    if (options_.has_no_gpus) state_["facts"]["gpusOfOthers"] = {"*"};
    return DoStepAlone("begin");
  }

  absl::Status Meet() {
    absl::Status begun = Begin();
    begun.Update(meeting_.Open());
    RETURN_IF_ERROR(begun);
    RETURN_IF_ERROR(EndPhase([&] { return LeadPlanning(); }));
    const Json& leader = is_leader() ? state_ : meeting_.StateOf(0);
    host_.Adopt(task_, static_cast<int>(NumberAt(leader, "plan.firstPort")),
                static_cast<int>(NumberAt(leader, "plan.network")), &steps_);
    return absl::OkStatus();
  }

  absl::Status Timed(const std::string& title, bool is_ours,
                     absl::FunctionRef<absl::Status()> work) {
    const Stopwatch watch;
    Say(absl::StrFormat("==> %d/%d %s", done_ + 1, kPhases.size() + 1, title));
    absl::Status status = work();
    if (!status.ok())
      return absl::IsAborted(status) ? status : WithContext(status, title);
    Say("    " + InSeconds(watch.elapsed()));
    if (is_ours) own_time_ += watch.elapsed();
    return status;
  }

  absl::Status StartCluster() {
    const Stopwatch watch;
    RETURN_IF_ERROR(Timed(absl::StrCat("meeting on ", task_.size,
                                       task_.size == 1 ? " host" : " hosts"),
                          /*is_ours=*/true, [&] { return Meet(); }));
    for (const Phase& phase : kPhases) {
      RETURN_IF_ERROR(Timed(phase.title, phase.is_ours, [&] {
        if (phase.hosts == Phase::kAll ||
            is_leader() == (phase.hosts == Phase::kFirst))
          RETURN_IF_ERROR(DoStep(phase.step));
        return EndPhase();
      }));
    }
    Say(absl::StrCat("==> the cluster is ready after ",
                     InSeconds(watch.elapsed()), ", of which ",
                     InSeconds(own_time_), " are Drawbridge's"));
    return absl::OkStatus();
  }

  absl::Status RunScript() {
    if (!is_leader())
      return Await([] { return false; }, absl::InfiniteDuration(), kSlowPoll);
    const Stopwatch watch;
    std::vector<std::string> command = options_.script;
    // Its input must not be the pipe that stops the run.
    if (options_.stops_with_input)
      command.insert(command.begin(),
                     {"bash", "-c", R"(exec -- "$0" "$@" </dev/null)"});
    ASSIGN_OR_RETURN(
        Child script,
        Child::Start(command,
                     {{"KUBECONFIG", host_.folder() + "/kubeconfig"},
                      {"PATH", absl::StrCat(Environment("PATH"), ":",
                                            host_.folder(), "/bin")}}));
    absl::Status status = Await([&] { return script.Poll().has_value(); },
                                absl::InfiniteDuration(), kSlowPoll);
    // The cluster stays while the script handles its signal. The terminal has
    // sent it SIGINT too.
    if (signal_ != SIGINT) script.Signal(SIGTERM);
    for (const Stopwatch grace;
         !script.Poll() && grace.elapsed() < kScriptsGrace; Pause(kPoll))
      meeting_.Publish(state_).IgnoreError();
    script.Signal(SIGKILL);
    if (const int ended = script.Wait(); status.ok() || ended != 0)
      script_status_ = ended;
    Say(absl::StrCat("==> the script has ended with status ", script.Wait(),
                     " after ", InSeconds(watch.elapsed())));
    return status;
  }

  // Tells the others. Returns whether the leader has heard of this task's
  // failure.
  bool Leave(const std::string& failure) {
    state_[is_leader() ? "isOver" : "failure"] =
        is_leader() ? Json(true) : Json(failure);
    if (!is_leader() && failure.empty()) return false;
    if (!meeting_.Publish(state_).ok() || is_leader() ||
        meeting_.SilenceOf(0) >= absl::Seconds(10) ||
        meeting_.StateOf(0).contains("failure"))
      return false;
    // Cleaning up removes the meeting, so the leader must have read it first.
    for (const Stopwatch watch;
         watch.elapsed() < kScriptsGrace + absl::Seconds(10); Pause(kPoll)) {
      if (!meeting_.Refresh(0, 0) ||
          JsonAt(meeting_.StateOf(0), "isOver") == true)
        return true;
    }
    return false;
  }

  bool CleanUp() {
    const Stopwatch watch;
    Say("==> removing the cluster");
    const absl::Status status = DoStepAlone("end");
    if (!status.ok())
      Print(absl::StrCat("error: ", host_.name(),
                         ": removing the cluster: ", status.message()));
    Say("    " + InSeconds(watch.elapsed()));
    return status.ok();
  }

  const Task& task_;
  const RunOptions& options_;
  ThisHost host_;
  Meeting meeting_{absl::StrCat(options_.shared_folder, "/run-", task_.run_id),
                   task_.rank};
  Steps steps_{options_.step_command, options_.is_verbose};
  Json state_ = {{"host", host_.name()}};
  bool has_published_ = false;
  int done_ = 0;
  int signal_ = 0;
  std::optional<int> script_status_;
  absl::Duration own_time_;
};

}  // namespace

int Run(const Task& task, const RunOptions& options) {
  const sigset_t signals = AwaitedSignals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return TaskRunner(task, options).Run();
}

}  // namespace drawbridge
