#include "base/frames.h"

#include <sys/socket.h>
#include <unistd.h>

#include <cstddef>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace drawbridge {
namespace {

absl::Status HungUpError() {
  return absl::UnavailableError("the other program has hung up");
}

bool ReceiveAll(int socket, char* bytes, size_t size) {
  for (ssize_t part = 0; size > 0; bytes += part, size -= part) {
    part = TEMP_FAILURE_RETRY(recv(socket, bytes, size, 0));
    if (part <= 0) return false;
  }
  return true;
}

}  // namespace

std::string EncodeFrame(const google::protobuf::MessageLite& message) {
  const auto size = static_cast<FrameSize>(message.ByteSizeLong());
  std::string frame(reinterpret_cast<const char*>(&size), sizeof(size));
  message.AppendToString(&frame);
  return frame;
}

absl::Status SendFrame(int socket,
                       const google::protobuf::MessageLite& message) {
  const std::string frame = EncodeFrame(message);
  for (absl::string_view left = frame; !left.empty();) {
    const ssize_t size = TEMP_FAILURE_RETRY(
        send(socket, left.data(), left.size(), MSG_NOSIGNAL));
    if (size < 0) return HungUpError();
    left.remove_prefix(size);
  }
  return absl::OkStatus();
}

absl::Status ReceiveFrame(int socket, google::protobuf::MessageLite* message) {
  FrameSize size = 0;
  if (!ReceiveAll(socket, reinterpret_cast<char*>(&size), sizeof(size)))
    return HungUpError();
  std::string bytes(size, '\0');
  if (!ReceiveAll(socket, bytes.data(), size)) return HungUpError();
  return message->ParseFromString(bytes)
             ? absl::OkStatus()
             : absl::InternalError(
                   "the other program's message makes no sense");
}

}  // namespace drawbridge
