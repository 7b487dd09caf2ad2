#ifndef EARWITNESS_SERVER_AUDIO_DEMUXER_H_
#define EARWITNESS_SERVER_AUDIO_DEMUXER_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace earwitness {

// Opus counts its pre-skip and positions at this rate, whatever it is decoded to.
inline constexpr int kOpusRateHz = 48000;

// One packet, as a container or the client gave it.
struct Packet {
  // An OpusHead, which starts a stream or the next link of a chain. Otherwise audio.
  bool is_head = false;
  std::string data;
  // At 48 kHz, in the container's own time: where the packet starts, when that is known...
  std::optional<int64_t> position;
  // ...and how much of its start and of its end is padding.
  int64_t lead = 0;
  int64_t trim = 0;
};

// Takes a container apart, from bytes that may be cut anywhere. Not thread-safe.
class Demuxer {
 public:
  virtual ~Demuxer() = default;

  virtual void Push(std::string_view bytes) = 0;
  // Empty when more bytes are needed.
  virtual absl::StatusOr<std::optional<Packet>> Next() = 0;
  // Whether the bytes so far end where a recording may.
  virtual bool AtBoundary() const = 0;
  // In how many places it has passed over damage.
  virtual int damaged_count() const { return 0; }
};

std::unique_ptr<Demuxer> MakeOggDemuxer();
std::unique_ptr<Demuxer> MakeWebmDemuxer();

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_AUDIO_DEMUXER_H_
