#ifndef EARWITNESS_MODELS_SPEECH_VOICE_DETECTOR_H_
#define EARWITNESS_MODELS_SPEECH_VOICE_DETECTOR_H_

#include <array>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace earwitness {

class Network;
class Pack;

// Tells speech from everything else, 32 ms at a time.
class VoiceDetector {
 public:
  static constexpr int kFrameSamples = 512;

  // What the detector remembers of one stream. A new State starts a new stream.
  class State {
    friend class VoiceDetector;
    static constexpr int kContextSamples = 64;

    // The end of the last whole frame, then the samples of the unfinished one.
    std::vector<float> pending_ = std::vector<float>(kContextSamples);
    std::array<float, 128> hidden_ = {};
    std::array<float, 128> cell_ = {};
  };

  static absl::StatusOr<std::unique_ptr<VoiceDetector>> Load(const Pack& pack);
  ~VoiceDetector();

  // Returns the probability of speech in each frame that `samples` completes. Takes any number of
  // samples; a call with several frames costs less for each than a call with one.
  absl::StatusOr<std::vector<float>> Push(absl::Span<const float> samples, State& state) const;

 private:
  VoiceDetector() = default;

  std::unique_ptr<Network> network_;
};

}  // namespace earwitness

#endif  // EARWITNESS_MODELS_SPEECH_VOICE_DETECTOR_H_
