#ifndef DRAWBRIDGE_BASE_UNIQUE_FD_H_
#define DRAWBRIDGE_BASE_UNIQUE_FD_H_

#include <unistd.h>

#include <utility>

namespace drawbridge {

// Owns a file descriptor.
class UniqueFd {
 public:
  UniqueFd() = default;
  explicit UniqueFd(int fd) : fd_(fd) {}
  UniqueFd(UniqueFd&& other) noexcept : fd_(other.Release()) {}
  UniqueFd& operator=(UniqueFd other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~UniqueFd() {
    if (valid()) close(fd_);
  }

  int get() const { return fd_; }
  bool valid() const { return fd_ >= 0; }
  // The caller now has to close it.
  int Release() { return std::exchange(fd_, -1); }

 private:
  int fd_ = -1;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BASE_UNIQUE_FD_H_
