#include "privileged-helper/lending/sweep_timer.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <stop_token>

#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/status.h"
#include "base/unix_socket.h"
#include "glog/logging.h"

namespace drawbridge {

SweepTimer::SweepTimer()
    : events_(epoll_create1(EPOLL_CLOEXEC)),
      reset_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  epoll_event interest{.events = EPOLLIN};
  PCHECK(epoll_ctl(events_.get(), EPOLL_CTL_ADD, reset_.get(), &interest) == 0);
}

void SweepTimer::ScheduleAt(absl::Time time) {
  absl::MutexLock lock(&mutex_);
  if (time >= due_) return;
  due_ = time;
  eventfd_write(reset_.get(), 1);
}

void SweepTimer::ScheduleOn(int fd) const {
  epoll_event interest{.events = EPOLLIN | EPOLLONESHOT};
  if (epoll_ctl(events_.get(), EPOLL_CTL_ADD, fd, &interest) != 0)
    LogIfError(ErrnoStatus("epoll"), "an event will be noticed late");
}

absl::Time SweepTimer::due() const {
  absl::MutexLock lock(&mutex_);
  return due_;
}

bool SweepTimer::Wait(const std::stop_token& stop) {
  const StopEvent stopped(stop);
  while (!stop.stop_requested() && !HasRung())
    stopped.WaitForInput(events_.get(), due() - absl::Now());
  return !stop.stop_requested();
}

bool SweepTimer::HasRung() {
  absl::MutexLock lock(&mutex_);
  eventfd_t count = 0;
  eventfd_read(reset_.get(), &count);
  bool has_rung = due_ <= absl::Now();
  for (epoll_event event{}; epoll_wait(events_.get(), &event, 1, 0) > 0;)
    has_rung = true;
  if (has_rung) due_ = absl::InfiniteFuture();
  return has_rung;
}

}  // namespace drawbridge
