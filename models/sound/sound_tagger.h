#ifndef EARWITNESS_MODELS_SOUND_SOUND_TAGGER_H_
#define EARWITNESS_MODELS_SOUND_SOUND_TAGGER_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace earwitness {

class Network;
class Pack;

// Says what is audible in each second of audio.
class SoundTagger {
 public:
  // Frame i covers kWindowSamples from sample i * kHopSamples.
  static constexpr int kWindowSamples = 15600;
  static constexpr int kHopSamples = 7680;

  struct Frame {
    // From 0 to 1, one for each of labels().
    std::vector<float> scores;
    // dimension() numbers, not of unit length. Compare them by cosine.
    std::vector<float> embedding;
  };

  static absl::StatusOr<std::unique_ptr<SoundTagger>> Load(const Pack& pack);
  ~SoundTagger();

  // Returns every frame that fits in `samples`. Less than one window is padded with silence to make
  // one frame. The cost is by the frame, so a caller may pass single windows at a hop of its own.
  absl::StatusOr<std::vector<Frame>> Tag(absl::Span<const float> samples) const;

  // AudioSet's class names. Empty in the basic pack, which knows taught sounds only.
  const std::vector<std::string>& labels() const { return labels_; }
  // Names the embedding space. Vectors of two ids must never be compared.
  const std::string& model_id() const { return model_id_; }
  int dimension() const { return dimension_; }

 private:
  SoundTagger() = default;

  std::unique_ptr<Network> network_;
  std::vector<std::string> labels_;
  std::string model_id_;
  int dimension_ = 0;
};

}  // namespace earwitness

#endif  // EARWITNESS_MODELS_SOUND_SOUND_TAGGER_H_
