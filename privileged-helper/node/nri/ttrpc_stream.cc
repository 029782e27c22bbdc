#include "privileged-helper/node/nri/ttrpc_stream.h"

#include <endian.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "base/status.h"

namespace drawbridge {
namespace {

constexpr size_t kFrameHeaderSize = 8;
constexpr size_t kMessageHeaderSize = 10;
// The runtime drops a plugin that sends a larger frame.
constexpr size_t kMaxSentFrameSize = 4096;

void AppendU32(std::string* bytes, size_t value) {
  const uint32_t big_endian = htobe32(static_cast<uint32_t>(value));
  bytes->append(reinterpret_cast<const char*>(&big_endian), sizeof(big_endian));
}

uint32_t U32At(const std::string& bytes, size_t offset) {
  uint32_t big_endian = 0;
  bytes.copy(reinterpret_cast<char*>(&big_endian), sizeof(big_endian), offset);
  return be32toh(big_endian);
}

absl::Status TooLarge() {
  return absl::OutOfRangeError(
      absl::StrCat("an NRI message is over ", kMaxTtrpcBodySize, " bytes"));
}

}  // namespace

std::string EncodeTtrpc(const TtrpcMessage& message) {
  std::string stream;
  AppendU32(&stream, message.body.size());
  AppendU32(&stream, message.stream_id);
  stream += {static_cast<char>(message.type), '\0'};
  stream += message.body;

  std::string frames;
  for (size_t offset = 0; offset < stream.size(); offset += kMaxSentFrameSize) {
    const size_t size = std::min(kMaxSentFrameSize, stream.size() - offset);
    AppendU32(&frames, message.channel);
    AppendU32(&frames, size);
    frames.append(stream, offset, size);
  }
  return frames;
}

absl::StatusOr<std::vector<TtrpcMessage>> TtrpcDecoder::Feed(
    absl::string_view bytes) {
  absl::StrAppend(&frames_, bytes);
  std::vector<TtrpcMessage> messages;
  while (frames_.size() >= kFrameHeaderSize) {
    const uint32_t channel = U32At(frames_, 0);
    const size_t size = U32At(frames_, 4);
    if (size > kMessageHeaderSize + kMaxTtrpcBodySize) return TooLarge();
    if (frames_.size() < kFrameHeaderSize + size) break;
    if (channel == TtrpcMessage::kPlugin || channel == TtrpcMessage::kRuntime) {
      channels_[channel].append(frames_, kFrameHeaderSize, size);
      RETURN_IF_ERROR(TakeMessages(channel, &messages));
    }
    frames_.erase(0, kFrameHeaderSize + size);
  }
  return messages;
}

absl::Status TtrpcDecoder::TakeMessages(uint32_t channel,
                                        std::vector<TtrpcMessage>* messages) {
  std::string& stream = channels_[channel];
  while (stream.size() >= kMessageHeaderSize) {
    const size_t size = U32At(stream, 0);
    if (size > kMaxTtrpcBodySize) return TooLarge();
    if (stream.size() < kMessageHeaderSize + size) break;
    messages->push_back({channel, U32At(stream, 4),
                         static_cast<uint8_t>(stream[8]),
                         stream.substr(kMessageHeaderSize, size)});
    stream.erase(0, kMessageHeaderSize + size);
  }
  return absl::OkStatus();
}

}  // namespace drawbridge
