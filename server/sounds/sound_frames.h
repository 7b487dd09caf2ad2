#ifndef EARWITNESS_SERVER_SOUNDS_SOUND_FRAMES_H_
#define EARWITNESS_SERVER_SOUNDS_SOUND_FRAMES_H_

#include <cstddef>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "earwitness/stored/stored.pb.h"
#include "models/sound/sound_tagger.h"

namespace earwitness {

// Audio that peaks under this, against full scale, is a quiet room.
inline constexpr float kQuietDb = -58;

// Levels against full scale, over blocks of 32 ms.
struct SoundLevels {
  explicit SoundLevels(absl::Span<const float> samples);

  float mean_db;
  float peak_db;
  // Of the blocks within 30 dB of the peak.
  float active_db;
};

// One window of audio as the tagger heard it.
struct SoundFrame : SoundTagger::Frame {
  // The window's mean level, before any gain.
  float level_db = 0;
  // Its description for a print, if one was asked for.
  std::vector<float> description;
};

// Tags one window, made `gain_db` louder. Less than a window is repeated to fill one. Only
// taught sounds need it `described`.
absl::StatusOr<SoundFrame> TagWindow(const SoundTagger& tagger, absl::Span<const float> window,
                                     float gain_db, bool described = false);

// The gain for a sound heard alone: the tagger is deaf to faint audio.
float GainForSound(const SoundLevels& levels);

// Windows spread evenly over `samples`, about `hop` apart.
std::vector<absl::Span<const float>> SpreadWindows(absl::Span<const float> samples, size_t hop);

// One way of listening to a stretch. The evidence of several adds up.
struct SoundView {
  absl::Span<const SoundFrame> frames;
  float weight = 1;
  // Speech fills its frames, so their embeddings say little of other sounds.
  bool holds_speech = false;
};

// What a stretch of sound is compared by. Either part is empty where no frame gives it.
struct SoundSample {
  stored::Embedding embedding;
  stored::Embedding print;
};

// Stands for the louder frames of each view. Records, taught examples and search examples are all
// embedded by it.
SoundSample PoolFrames(const SoundTagger& tagger, absl::Span<const SoundView> views);

// Adds `vector`, at unit length, to `sum`, which may start empty.
void AddDirection(absl::Span<const float> vector, std::vector<float>& sum);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_SOUNDS_SOUND_FRAMES_H_
