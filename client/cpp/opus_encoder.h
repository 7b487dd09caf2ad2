#ifndef EARWITNESS_CLIENT_CPP_OPUS_ENCODER_H_
#define EARWITNESS_CLIENT_CPP_OPUS_ENCODER_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "absl/types/span.h"

namespace earwitness {

// The length of every packet that the encoders make.
inline constexpr absl::Duration kOpusPacketDuration = absl::Milliseconds(20);

// Turns interleaved samples in [-1, 1] into bare Opus packets: mono, at the 16 kHz that the daemon
// hears. A sample that is not finite becomes silence. Not thread-safe.
class OpusPacketEncoder {
 public:
  static absl::StatusOr<std::unique_ptr<OpusPacketEncoder>> Create(int sample_rate_hz,
                                                                   int channels);
  ~OpusPacketEncoder();

  // Returns the packets that `samples` completed. It must hold whole frames.
  absl::StatusOr<std::vector<std::string>> Push(absl::Span<const float> samples);
  // Returns the last packets, padded with silence.
  absl::StatusOr<std::vector<std::string>> Finish();

  // Both at 48 kHz, as containers count: the codec's delay, and the audio without delay or padding.
  int pre_skip() const;
  int64_t length() const;

 private:
  struct State;
  explicit OpusPacketEncoder(std::unique_ptr<State> state);

  const std::unique_ptr<State> state_;
};

// As `OpusPacketEncoder`, but makes an Ogg Opus stream, which decodes to exactly the input's
// length.
class OggOpusEncoder {
 public:
  static absl::StatusOr<std::unique_ptr<OggOpusEncoder>> Create(int sample_rate_hz, int channels);
  ~OggOpusEncoder();

  // Each returns whole pages. Nothing complete is held back, so the stream can be sent live.
  absl::StatusOr<std::string> Push(absl::Span<const float> samples);
  absl::StatusOr<std::string> Finish();

 private:
  struct State;
  explicit OggOpusEncoder(std::unique_ptr<State> state);

  const std::unique_ptr<State> state_;
};

}  // namespace earwitness

#endif  // EARWITNESS_CLIENT_CPP_OPUS_ENCODER_H_
