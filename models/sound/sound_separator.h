#ifndef EARWITNESS_MODELS_SOUND_SOUND_SEPARATOR_H_
#define EARWITNESS_MODELS_SOUND_SOUND_SEPARATOR_H_

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace earwitness {

class Network;
class Pack;

// Takes speech out of audio, since speech masks the tagger. Its network judges each band of each
// 16 ms.
class SoundSeparator {
 public:
  static absl::StatusOr<std::unique_ptr<SoundSeparator>> Load(const Pack& pack);
  ~SoundSeparator();

  // Returns `samples` with the speech turned down. The result does not depend on gain.
  absl::StatusOr<std::vector<float>> RemoveSpeech(absl::Span<const float> samples) const;

 private:
  SoundSeparator() = default;

  std::unique_ptr<Network> network_;
  // The root of a Hann window, applied on the way in and again on the way out.
  std::vector<float> window_;
};

}  // namespace earwitness

#endif  // EARWITNESS_MODELS_SOUND_SOUND_SEPARATOR_H_
