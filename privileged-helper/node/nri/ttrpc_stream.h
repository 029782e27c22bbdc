// NRI's wire: two ttrpc byte streams, multiplexed on one socket.

#ifndef DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NRI_TTRPC_STREAM_H_
#define DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NRI_TTRPC_STREAM_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace drawbridge {

struct TtrpcMessage {
  // The runtime makes its calls on kPlugin, and we make ours on kRuntime.
  enum Channel : uint32_t { kPlugin = 1, kRuntime = 2 };
  enum Type : uint8_t { kRequest = 1, kResponse = 2 };

  uint32_t channel = 0;
  uint32_t stream_id = 0;
  uint8_t type = 0;
  std::string body;
};

inline constexpr size_t kMaxTtrpcBodySize = size_t{4} << 20;

std::string EncodeTtrpc(const TtrpcMessage& message);

class TtrpcDecoder {
 public:
  // Takes the next bytes of the socket, cut anywhere, and returns the messages
  // that they complete. After a failure the connection is of no further use.
  absl::StatusOr<std::vector<TtrpcMessage>> Feed(absl::string_view bytes);

 private:
  absl::Status TakeMessages(uint32_t channel,
                            std::vector<TtrpcMessage>* messages);

  std::string frames_;
  std::map<uint32_t, std::string> channels_;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_PRIVILEGED_HELPER_NODE_NRI_TTRPC_STREAM_H_
