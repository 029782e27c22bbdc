#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_ADMISSION_DRIVER_SELECTOR_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_ADMISSION_DRIVER_SELECTOR_H_

#include <string>

#include "absl/strings/string_view.h"

namespace drawbridge {

// Whether a CEL selector can hold only for devices of `driver`, as far as
// comparisons of device.driver, &&, || and brackets show.
bool SelectsDriver(absl::string_view expression, const std::string& driver);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_ADMISSION_DRIVER_SELECTOR_H_
