#include "privileged-helper/host/untrusted_socket.h"

#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <ctime>
#include <span>

#include "absl/functional/function_ref.h"
#include "base/unique_fd.h"

namespace drawbridge {
namespace {

// Has SIGALRM interrupt this thread's system calls, and do nothing else.
bool AcceptAlarms() {
  struct sigaction ignore = {};
  ignore.sa_handler = [](int) {};
  sigset_t alarm;
  sigemptyset(&alarm);
  sigaddset(&alarm, SIGALRM);
  return sigaction(SIGALRM, &ignore, nullptr) == 0 &&
         pthread_sigmask(SIG_UNBLOCK, &alarm, nullptr) == 0;
}

// Runs `work` while a timer keeps signalling this thread. A pending signal ends
// each wait of a close, and it stays pending until the system call returns.
void RunInterrupted(absl::FunctionRef<void()> work) {
  thread_local const bool accepts_alarms = AcceptAlarms();
  sigevent event{.sigev_signo = SIGALRM, .sigev_notify = SIGEV_THREAD_ID};
  event._sigev_un._tid = gettid();
  constexpr timespec kPeriod{.tv_nsec = 200'000};
  constexpr itimerspec kSchedule{.it_interval = kPeriod, .it_value = kPeriod};
  timer_t timer{};
  const bool has_timer =
      accepts_alarms && timer_create(CLOCK_MONOTONIC, &event, &timer) == 0;
  if (has_timer) timer_settime(timer, 0, &kSchedule, nullptr);
  work();
  if (has_timer) timer_delete(timer);
}

}  // namespace

void RefuseDescriptors(const UniqueFd& socket) {
  const int off = 0;
  setsockopt(socket.get(), SOL_SOCKET, kPassRightsOption, &off, sizeof(off));
}

UntrustedSocket::~UntrustedSocket() {
  if (socket_.valid()) RunInterrupted([this] { socket_ = UniqueFd(); });
}

ssize_t UntrustedSocket::Receive(std::span<char> buffer) const {
  ssize_t size = 0;
  int error = 0;
  RunInterrupted([&] {
    size = recv(socket_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    error = errno;
  });
  errno = error;
  return size;
}

}  // namespace drawbridge
