#ifndef EARWITNESS_SERVER_SOUNDS_SOUND_TAUGHT_H_
#define EARWITNESS_SERVER_SOUNDS_SOUND_TAUGHT_H_

#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "earwitness/stored/stored.pb.h"
#include "models/sound/sound_tagger.h"

namespace earwitness {

class SpaceIndex;

// Adds what one clip shows to `sound`'s examples, which stay bounded in number, and counts the
// clip. Examples of another model are dropped. A silent clip is INVALID_ARGUMENT.
absl::Status TeachSound(const SoundTagger& tagger, absl::Span<const float> clip,
                        stored::TaughtSound& sound);

// The cosine of `heard` with the nearest of the sound's examples; 0 for those of another model.
float Likeness(const stored::TaughtSound& sound, const stored::Embedding& heard);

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
