#include "privileged-helper/host/request_server.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "base/change_signal.h"
#include "base/frames.h"
#include "glog/logging.h"
#include "privileged-helper/host/calls.h"
#include "privileged-helper/host/session.h"
#include "privileged-helper/host/untrusted_socket.h"
#include "proto/host_calls.pb.h"

namespace drawbridge {

RequestServer::RequestServer() : wake_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  PCHECK(wake_.valid());
  threads_.emplace_back(std::bind_front(&RequestServer::Poll, this));
  for (int i = 0; i < kWorkers; ++i)
    threads_.emplace_back(std::bind_front(&RequestServer::Work, this));
}

void RequestServer::Add(UntrustedSocket socket, Session session) {
  absl::MutexLock lock(&mutex_);
  channels_.push_back({std::move(socket), std::move(session)});
  eventfd_write(wake_.get(), 1);
}

RequestServer::Count RequestServer::CountChannels(uid_t uid) const {
  absl::MutexLock lock(&mutex_);
  return {
      static_cast<size_t>(std::ranges::count(channels_, uid, &Channel::uid)),
      channels_.size()};
}

void RequestServer::Read(Channel* channel) {
  std::array<char, kMaxRequestFrameSize + 1> buffer;
  const ssize_t size = channel->socket.Receive(buffer);
  if (size <= 0) {
    if (size == 0 || errno != EAGAIN) channel->state = Channel::kClosed;
    return;
  }
  absl::StatusOr<std::optional<v1::HostRequest>> request =
      ParseRequest(channel->bytes.append(buffer.data(), size));
  if (!request.ok()) {
    LOG_IF(WARNING, channel->session.user->log_lines.Admit())
        << "hung up on the front of uid " << channel->uid() << ": "
        << request.status().message();
    channel->state = Channel::kClosed;
  } else if (request->has_value()) {
    channel->request = std::move(request->value());
    channel->state = Channel::kQueued;
    queue_.push_back(channel);
  }
}

void RequestServer::Write(Channel* channel) {
  const absl::string_view left =
      absl::string_view(channel->bytes).substr(channel->written);
  const ssize_t size = send(channel->socket.fd().get(), left.data(),
                            left.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (size < 0 && errno == EAGAIN) return;
  if (size >= 0 && std::cmp_less(size, left.size())) {
    channel->written += size;
    return;
  }
  channel->state = size < 0 ? Channel::kClosed : Channel::kReading;
  std::string().swap(channel->bytes);
  channel->written = 0;
  --busy_[channel->uid()];
}

void RequestServer::Poll(const std::stop_token& stop) {
  const std::stop_callback wake(stop,
                                [this] { eventfd_write(wake_.get(), 1); });
  while (!stop.stop_requested()) {
    std::vector<pollfd> fds = {{.fd = wake_.get(), .events = POLLIN}};
    std::vector<Channel*> polled;
    {
      absl::MutexLock lock(&mutex_);
      channels_.remove_if([](const Channel& channel) {
        return channel.state == Channel::kClosed;
      });
      for (Channel& channel : channels_) {
        if (channel.state != Channel::kReading &&
            channel.state != Channel::kWriting)
          continue;
        polled.push_back(&channel);
        fds.push_back(
            {.fd = channel.socket.fd().get(),
             .events = static_cast<int16_t>(
                 channel.state == Channel::kReading ? POLLIN : POLLOUT)});
      }
    }
    // poll fails for lack of memory, or if the limit of descriptors has been
    // lowered.
    if (poll(fds.data(), fds.size(), -1) < 0)
      SleepUnlessStopped(absl::Milliseconds(100), stop);
    eventfd_t count = 0;
    eventfd_read(wake_.get(), &count);
    absl::MutexLock lock(&mutex_);
    for (size_t i = 0; i < polled.size(); ++i) {
      if (fds[i + 1].revents != 0)
        polled[i]->state == Channel::kReading ? Read(polled[i])
                                              : Write(polled[i]);
    }
  }
}

std::list<RequestServer::Channel*>::iterator RequestServer::NextInQueue() {
  return std::ranges::find_if(queue_, [this](const Channel* channel) {
    auto busy = busy_.find(channel->uid());
    return (busy == busy_.end() || busy->second < kBusyPerUser) &&
           (channel->uid() == 0 || idle_workers_ > 1);
  });
}

void RequestServer::Work(const std::stop_token& stop) {
  // Releasing the mutex makes waiters test their conditions again.
  const std::stop_callback wake(stop,
                                [this] { absl::MutexLock lock(&mutex_); });
  auto has_work = [&] {
    return stop.stop_requested() || NextInQueue() != queue_.end();
  };
  while (true) {
    Channel* channel = nullptr;
    {
      absl::MutexLock lock(&mutex_, absl::Condition(&has_work));
      if (stop.stop_requested()) return;
      auto next = NextInQueue();
      channel = *next;
      queue_.erase(next);
      channel->state = Channel::kAnswering;
      ++busy_[channel->uid()];
      --idle_workers_;
    }
    channel->bytes =
        EncodeFrame(AnswerRequest(&channel->session, channel->request));
    absl::MutexLock lock(&mutex_);
    ++idle_workers_;
    channel->state = Channel::kWriting;
    Write(channel);
    eventfd_write(wake_.get(), 1);
  }
}

}  // namespace drawbridge
