#ifndef EARWITNESS_SERVER_AUDIO_DECODER_H_
#define EARWITNESS_SERVER_AUDIO_DECODER_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "earwitness/v1/audio.pb.h"

namespace earwitness {

// Everything after decoding is mono at this rate, in [-1, 1].
inline constexpr int kTimelineRateHz = 16000;

inline absl::Duration SamplesToDuration(int64_t samples) {
  return absl::Seconds(samples) / kTimelineRateHz;
}
inline int64_t DurationToSamples(absl::Duration duration) {
  return duration / SamplesToDuration(1);
}

// At most a second of finite samples. A block that starts after the one before ended follows
// silence (DTX), however long. Blocks never overlap.
struct AudioBlock {
  int64_t start = 0;  // In samples from the stream's start.
  std::vector<float> samples;
};

// Turns one stream's bytes into samples on its timeline. Not thread-safe. A bad Opus packet is
// concealed, and a bad Ogg page is a gap. Worse audio is INVALID_ARGUMENT with the cause, after the
// blocks that came before it.
class AudioDecoder {
 public:
  // The first sample will be at `start`, as for a resumed stream.
  static absl::StatusOr<std::unique_ptr<AudioDecoder>> Create(const v1::AudioFormat& format,
                                                              int64_t start = 0);
  virtual ~AudioDecoder() = default;

  // Queues bytes or packets, and decodes nothing.
  virtual absl::Status Push(const v1::AudioChunk& chunk) = 0;
  // Says that no more will be pushed. `Next` then drains, and fails if the audio was cut short.
  virtual void Finish() = 0;
  // Decodes the next block; empty when more input is needed, or at the end.
  virtual absl::StatusOr<std::optional<AudioBlock>> Next() = 0;
  // How many packets were concealed and pages lost so far.
  virtual int damaged_count() const { return 0; }
};

// Decodes a whole clip, with zeros for its gaps. A clip longer than `limit` is INVALID_ARGUMENT.
absl::StatusOr<std::vector<float>> DecodeClip(const v1::Audio& audio, absl::Duration limit);

// Makes an Ogg Opus file, as kept audio is stored.
absl::StatusOr<std::string> EncodeOggOpus(absl::Span<const float> samples);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_AUDIO_DECODER_H_
