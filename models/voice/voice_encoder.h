#ifndef EARWITNESS_MODELS_VOICE_VOICE_ENCODER_H_
#define EARWITNESS_MODELS_VOICE_VOICE_ENCODER_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace earwitness {

class Network;
class Pack;

// Turns one person's speech into a voiceprint: a unit vector that is near that person's others.
class VoiceEncoder {
 public:
  // Cosines between an utterance's voiceprint and a person's mean. Each model has its own scale,
  // so they come from the pack.
  struct Thresholds {
    // Below this, ordinary speech is someone else's.
    float different = 0;
    // Admits about one stranger in a hundred.
    float match = 0;
    // Above every stranger measured.
    float sure = 0;
  };

  static constexpr int kMinSamples = 4000;

  static absl::StatusOr<std::unique_ptr<VoiceEncoder>> Load(const Pack& pack);
  ~VoiceEncoder();

  // Reads all of `samples`, at a cost in step with their number. Fewer than kMinSamples is
  // INVALID_ARGUMENT.
  absl::StatusOr<std::vector<float>> Embed(absl::Span<const float> samples) const;

  // Names the embedding space. Vectors of two ids must never be compared.
  const std::string& model_id() const { return model_id_; }
  int dimension() const { return dimension_; }
  const Thresholds& thresholds() const { return thresholds_; }

 private:
  VoiceEncoder() = default;

  std::unique_ptr<Network> network_;
  std::string model_id_;
  int dimension_ = 0;
  Thresholds thresholds_;
};

}  // namespace earwitness

#endif  // EARWITNESS_MODELS_VOICE_VOICE_ENCODER_H_
