#ifndef DRAWBRIDGE_CONFINEMENT_SYSTEM_CALLS_H_
#define DRAWBRIDGE_CONFINEMENT_SYSTEM_CALLS_H_

#include <seccomp.h>

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "base/status.h"

namespace drawbridge {

// A seccomp allow-list. Calls go by name, since their numbers differ between
// architectures, and each skips the names it lacks. Other calls get EPERM.
class SystemCallFilter {
 public:
  // A condition on the argument number `index`. The kernel ignores the
  // argument's upper 32 bits, and so does the default mask.
  static scmp_arg_cmp ArgumentIs(unsigned int index, scmp_datum_t value,
                                 scmp_datum_t mask = 0xffffffff) {
    return {index, SCMP_CMP_MASKED_EQ, mask, value};
  }

  // Allows what every program needs: memory, threads, signals, time, and the
  // use of descriptors that it has. `architecture` is an SCMP_ARCH_* value.
  explicit SystemCallFilter(uint32_t architecture = seccomp_arch_native());

  // `names` are divided by spaces.
  void Allow(absl::string_view names,
             const std::vector<scmp_arg_cmp>& conditions = {});

  // Allows the call where its argument number `index` has one of `values`.
  void AllowWith(absl::string_view name, unsigned int index,
                 std::initializer_list<scmp_datum_t> values);

  // Allows new processes too, in no new namespace.
  void AllowFork();

  // Applies the filter to every thread of the process, for good. Needs
  // no-new-privileges.
  absl::Status Load() { return Use(seccomp_load); }

  // Calls `action`, a function of libseccomp, with each filter context in the
  // order of loading.
  absl::Status Use(absl::FunctionRef<int(scmp_filter_ctx)> action);

  int allowed_count() const { return static_cast<int>(allowed_.size()); }

 private:
  using Context = std::unique_ptr<void, void (*)(scmp_filter_ctx)>;

  Context NewContext(uint32_t default_action);
  unsigned int clone_flags_index() const {
    return architecture_ == SCMP_ARCH_S390X ? 1 : 0;
  }
  void Check(int result) { status_.Update(ErrnoStatus("seccomp", -result)); }

  uint32_t architecture_;
  absl::Status status_;
  Context context_;
  std::set<std::string> allowed_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_CONFINEMENT_SYSTEM_CALLS_H_
