// An absl::Status, as the fields `code` and `error` of a message.

#ifndef DRAWBRIDGE_BASE_STATUS_FIELDS_H_
#define DRAWBRIDGE_BASE_STATUS_FIELDS_H_

#include <string>

#include "absl/status/status.h"
namespace drawbridge {

template <typename Message>
void SetStatus(const absl::Status& status, Message* message) {
  message->set_code(static_cast<int>(status.code()));
  message->set_error(std::string(status.message()));
}

template <typename Message>
absl::Status StatusOf(const Message& message) {
  return {static_cast<absl::StatusCode>(message.code()), message.error()};
}

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BASE_STATUS_FIELDS_H_
