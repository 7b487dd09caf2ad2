#ifndef EARWITNESS_SERVER_AUDIO_OPUS_TIMELINE_H_
#define EARWITNESS_SERVER_AUDIO_OPUS_TIMELINE_H_

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/support/downmix.h"
#include "server/audio/decoder.h"

struct OpusMSDecoder;

namespace earwitness {

inline constexpr int kLongestPacketSamples = kTimelineRateHz * 120 / 1000;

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
  // How much of the header's pre-skip is still to be dropped.
  int64_t pre_skip() const { return pre_skip_; }
  int concealed_count() const { return concealed_count_; }
  // Lets time pass in silence.
  void SkipTo(int64_t position) { position_ = std::max(position_, position); }
  // Fills a gap of lost packets, from the error correction in the packet after them where it can.
  // Only the end of a long gap is filled.
  AudioBlock ConcealTo(int64_t position, std::string_view next_packet);
  // `lead` samples are dropped from the packet's start, and `trim` from its end. A malformed packet
  // is concealed. It fails when so many are that the stream cannot be Opus.
  absl::StatusOr<AudioBlock> Decode(std::string_view packet, int64_t lead = 0, int64_t trim = 0);
  // For the stream's end: fails if it had packets, and every one was malformed.
  absl::Status CheckSomeDecoded() const { return decoded_any_ ? absl::OkStatus() : first_fault_; }

 private:
  struct Destroy {
    void operator()(OpusMSDecoder* decoder) const;
  };

  explicit OpusTimeline(int64_t start) : position_(start) {}
  absl::Status Open(int channels, int streams, int coupled, const unsigned char* mapping);
  absl::Status OpenPlain(int channels);
  // Decodes into `interleaved_`, and returns the count of frames or an error code.
  int Run(std::string_view packet, int frames, bool correct);
  AudioBlock Emit(int frames, int64_t lead, int64_t trim);

  std::unique_ptr<OpusMSDecoder, Destroy> decoder_;
  int channels_ = 1;
  // No header has said how many channels there are.
  bool bare_ = true;
  Downmix downmix_{kTimelineRateHz, 1};
  std::vector<float> interleaved_;
  int64_t position_;
  int64_t pre_skip_ = 0;
  int last_frames_ = kTimelineRateHz / 50;
  int concealed_count_ = 0;
  int strikes_ = 0;
  bool decoded_any_ = false;
  absl::Status first_fault_;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_AUDIO_OPUS_TIMELINE_H_
