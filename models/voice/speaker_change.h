#ifndef EARWITNESS_MODELS_VOICE_SPEAKER_CHANGE_H_
#define EARWITNESS_MODELS_VOICE_SPEAKER_CHANGE_H_

#include <array>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace earwitness {

class Network;
class Pack;

// Says which of up to three voices speaks at each moment of a short window.
class SpeakerChange {
 public:
  // Frame i is centred on sample kFirstFrameCenter + i * kFrameStep.
  static constexpr int kFrameStep = 270;
  static constexpr int kFirstFrameCenter = 495;
  // The length that the model was trained on. It takes shorter and somewhat longer windows.
  static constexpr int kWindowSamples = 10 * 16000;

  // For each voice, the probability that it is speaking, alone or over another. A voice keeps its
  // index within one call only.
  using Frame = std::array<float, 3>;

  static absl::StatusOr<std::unique_ptr<SpeakerChange>> Load(const Pack& pack);
  ~SpeakerChange();

  // Under a tenth of a second gives no frames.
  absl::StatusOr<std::vector<Frame>> Detect(absl::Span<const float> samples) const;

 private:
  SpeakerChange() = default;

  std::unique_ptr<Network> network_;
};

}  // namespace earwitness

#endif  // EARWITNESS_MODELS_VOICE_SPEAKER_CHANGE_H_
