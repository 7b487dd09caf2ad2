#ifndef EARWITNESS_SERVER_SOUNDS_SOUND_TAUGHT_H_
#define EARWITNESS_SERVER_SOUNDS_SOUND_TAUGHT_H_

#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "earwitness/stored/stored.pb.h"
#include "models/sound/sound_tagger.h"
#include "server/sounds/sound_frames.h"

namespace earwitness {

class SpaceIndex;

// Adds what one clip shows to `sound`'s examples and prints, which stay bounded in number, and
// counts the clip. Those of another model are dropped. Returns a sample of the clip's first seconds
// of sound. A silent clip is INVALID_ARGUMENT.
absl::StatusOr<SoundSample> TeachSound(const SoundTagger& tagger, absl::Span<const float> clip,
                                       stored::TaughtSound& sound);

// The odds that `heard` is the sound; 0 for one that another model learned. `allowance` is added to
// the cosine of the prints, for a sample that shows less of its source than a whole clip does.
float TaughtOdds(const SoundTagger& tagger, const stored::TaughtSound& sound,
                 const SoundSample& heard, float allowance = 0);

// A copy of a space's taught sounds, for use once its view is released.
class TaughtSounds {
 public:
  TaughtSounds() = default;
  explicit TaughtSounds(const SpaceIndex& index);
  explicit TaughtSounds(std::vector<stored::TaughtSound> sounds) : sounds_(std::move(sounds)) {}

  const std::vector<stored::TaughtSound>& sounds() const { return sounds_; }

 private:
  std::vector<stored::TaughtSound> sounds_;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_SOUNDS_SOUND_TAUGHT_H_
