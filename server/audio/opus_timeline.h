#ifndef EARWITNESS_SERVER_AUDIO_OPUS_TIMELINE_H_
#define EARWITNESS_SERVER_AUDIO_OPUS_TIMELINE_H_

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "server/audio/decoder.h"

struct OpusMSDecoder;

namespace earwitness {

// Decodes Opus packets straight to 16 kHz mono, and lays them on a stream's timeline. Not
// thread-safe.
class OpusTimeline {
 public:
  // It starts out ready for bare packets, which have no header.
  static absl::StatusOr<OpusTimeline> Create(int64_t start);

  // Takes up the channels, gain and pre-skip of an OpusHead.
  absl::Status Configure(std::string_view head);

  // Where the next packet will go.
  int64_t position() const { return position_; }
  // Lets time pass in silence.
  void SkipTo(int64_t position) { position_ = std::max(position_, position); }
  // Fills a gap of lost packets, from the error correction in the packet after them where it can.
  // Only the end of a long gap is filled.
  absl::StatusOr<AudioBlock> ConcealTo(int64_t position, std::string_view next_packet);
  // `trim` samples are dropped from the packet's end.
  absl::StatusOr<AudioBlock> Decode(std::string_view packet, int64_t trim = 0);

 private:
  struct Destroy {
    void operator()(OpusMSDecoder* decoder) const;
  };

  explicit OpusTimeline(int64_t start) : position_(start) {}
  absl::Status Open(int channels, int streams, int coupled, const unsigned char* mapping);
  absl::StatusOr<AudioBlock> Run(std::string_view packet, int frames, bool correct, int64_t trim);

  std::unique_ptr<OpusMSDecoder, Destroy> decoder_;
  int channels_ = 1;
  std::vector<float> interleaved_;
  int64_t position_;
  int64_t pre_skip_ = 0;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_AUDIO_OPUS_TIMELINE_H_
