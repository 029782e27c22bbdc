#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NEIGHBOURS_ADDRESS_CONFLICT_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NEIGHBOURS_ADDRESS_CONFLICT_H_

#include <string>

#include "absl/status/status.h"
#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "base/addresses.h"

namespace drawbridge {

inline constexpr char kConflictPayload[] = "drawbridge.dra/address-in-use";

// The error for a link whose `address` is in use by `holder`.
inline absl::Status AddressConflictError(const IpPrefix& address,
                                         absl::string_view holder) {
  absl::Status status = absl::AlreadyExistsError(absl::StrCat(
      "the address ", address.Address(), " is already in use by ", holder));
  status.SetPayload(kConflictPayload, absl::Cord(address.Address()));
  return status;
}

// The address of an AddressConflictError; empty for any other status.
inline std::string AddressInUse(const absl::Status& status) {
  return std::string(
      status.GetPayload(kConflictPayload).value_or(absl::Cord()));
}

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NEIGHBOURS_ADDRESS_CONFLICT_H_
