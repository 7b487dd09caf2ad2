#ifndef EARWITNESS_SERVER_INGEST_SOUND_LABELS_H_
#define EARWITNESS_SERVER_INGEST_SOUND_LABELS_H_

#include <cstddef>
#include <vector>

#include "absl/types/span.h"
#include "earwitness/stored/stored.pb.h"
#include "models/sound_tagger.h"
#include "server/ingest/sound_taught.h"

namespace earwitness {

// What was audible in one stretch of audio, besides speech.
struct HeardSounds {
  // Strongest first; three at most.
  std::vector<stored::Sound> labels;
  // Empty where there was nothing to hear.
  stored::Embedding embedding;
};

// Turns the tagger's frames into the labels of server/sounds and of taught sounds. Thread-safe.
class SoundLabeler {
 public:
  // `tagger` must outlive the labeler. A label needs a score of `threshold`.
  SoundLabeler(const SoundTagger& tagger, float threshold);

  // Labels the frames of one stretch.
  HeardSounds Label(absl::Span<const SoundTagger::Frame> frames, const TaughtSounds& taught) const;

  // Whether one frame hints at any label, and so may begin or prolong an event.
  bool Hints(const SoundTagger::Frame& frame, const TaughtSounds& taught) const;

 private:
  // One score for each of `SoundKinds()`.
  std::vector<float> ScoreKinds(absl::Span<const SoundTagger::Frame> frames) const;

  const SoundTagger& tagger_;
  const float threshold_;
  // For each of `SoundKinds()`, its positions among the tagger's labels.
  std::vector<std::vector<size_t>> classes_;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_INGEST_SOUND_LABELS_H_
