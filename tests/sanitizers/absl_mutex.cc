// Tells ThreadSanitizer of absl::Mutex, which guards nearly everything here and
// in gRPC. The system's Abseil is built without it, so these stand in front of
// the library's own functions.

#include <dlfcn.h>
#include <sanitizer/tsan_interface.h>

#include <cstring>
#include <functional>

#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"

// The sanitizer's own, which its header leaves out.
extern "C" void AnnotateIgnoreWritesBegin(const char* file, int line);
extern "C" void AnnotateIgnoreWritesEnd(const char* file, int line);
// Where the linker has put this program's code.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" const char __executable_start[], etext[];

namespace {

bool IsInThisProgram(const void* code) {
  const std::less<> is_before;
  return is_before(__executable_start, code) && is_before(code, etext);
}

// Calls the library's function of the same name as `kOurs`.
template <auto kOurs, typename Self, typename... Arguments>
auto CallOriginal(Self* self, const Arguments&... arguments) {
  static const auto kOriginal = [] {
    auto member = kOurs;
    void* address = nullptr;
    std::memcpy(static_cast<void*>(&address), static_cast<void*>(&member),
                sizeof(address));
    Dl_info symbol{};
    dladdr(address, &symbol);
    address = dlsym(RTLD_NEXT, symbol.dli_sname);
    std::memcpy(static_cast<void*>(&member), static_cast<void*>(&address),
                sizeof(address));
    return member;
  }();
  return (self->*kOriginal)(arguments...);
}

// While one of these lives, the sanitizer ignores the thread: conditions are
// evaluated by whichever thread has just let go of the mutex.
class Locking {
 public:
  explicit Locking(absl::Mutex* mutex) : mutex_(mutex) {
    __tsan_mutex_pre_lock(mutex, 0);
  }
  ~Locking() { __tsan_mutex_post_lock(mutex_, 0, 0); }

 private:
  absl::Mutex* mutex_;
};

Locking Waiting(absl::Mutex* mutex) {
  __tsan_mutex_pre_unlock(mutex, 0);
  __tsan_mutex_post_unlock(mutex, 0);
  return Locking(mutex);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

absl::Mutex::~Mutex() {
  // gRPC orders a mutex's end by reference counts, which go unseen.
  const bool is_judged = IsInThisProgram(__builtin_return_address(0));
  if (!is_judged) AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
  __tsan_mutex_destroy(this, 0);
  if (!is_judged) AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
}

void absl::Mutex::Lock() {
  const Locking locking(this);
  CallOriginal<&Mutex::Lock>(this);
}

bool absl::Mutex::LockWhenWithTimeout(const Condition& condition,
                                      Duration timeout) {
  const Locking locking(this);
  return CallOriginal<&Mutex::LockWhenWithTimeout>(this, condition, timeout);
}

bool absl::Mutex::TryLock() {
  __tsan_mutex_pre_lock(this, __tsan_mutex_try_lock);
  const bool is_held = CallOriginal<&Mutex::TryLock>(this);
  __tsan_mutex_post_lock(
      this,
      __tsan_mutex_try_lock | (is_held ? 0 : __tsan_mutex_try_lock_failed), 0);
  return is_held;
}

void absl::Mutex::Unlock() {
  __tsan_mutex_pre_unlock(this, 0);
  CallOriginal<&Mutex::Unlock>(this);
  __tsan_mutex_post_unlock(this, 0);
}

void absl::Mutex::Await(const Condition& condition) {
  const Locking waiting = Waiting(this);
  CallOriginal<&Mutex::Await>(this, condition);
}

bool absl::Mutex::AwaitWithTimeout(const Condition& condition,
                                   Duration timeout) {
  const Locking waiting = Waiting(this);
  return CallOriginal<&Mutex::AwaitWithTimeout>(this, condition, timeout);
}

void absl::CondVar::Wait(Mutex* mutex) {
  const Locking waiting = Waiting(mutex);
  CallOriginal<&CondVar::Wait>(this, mutex);
}

bool absl::CondVar::WaitWithDeadline(Mutex* mutex, Time deadline) {
  const Locking waiting = Waiting(mutex);
  return CallOriginal<&CondVar::WaitWithDeadline>(this, mutex, deadline);
}

bool absl::CondVar::WaitWithTimeout(Mutex* mutex, Duration timeout) {
  return WaitWithDeadline(mutex, Now() + timeout);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
