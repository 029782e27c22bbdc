// Messages on a stream socket, between programs of one machine. A frame is the
// message's size in four bytes, and then the message.

#ifndef DRAWBRIDGE_BASE_FRAMES_H_
#define DRAWBRIDGE_BASE_FRAMES_H_

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "google/protobuf/message_lite.h"

namespace drawbridge {

using FrameSize = uint32_t;

std::string EncodeFrame(const google::protobuf::MessageLite& message);

// These two wait, and need a blocking socket. A peer that has gone is
// Unavailable.
absl::Status SendFrame(int socket,
                       const google::protobuf::MessageLite& message);
// Only for a peer that is trusted: any size is accepted.
absl::Status ReceiveFrame(int socket, google::protobuf::MessageLite* message);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BASE_FRAMES_H_
