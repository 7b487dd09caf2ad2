#ifndef EARWITNESS_SERVER_SOUNDS_SOUND_LABELS_H_
#define EARWITNESS_SERVER_SOUNDS_SOUND_LABELS_H_

#include <cstddef>
#include <vector>

#include "absl/types/span.h"
#include "earwitness/stored/stored.pb.h"
#include "models/sound/sound_tagger.h"
#include "server/sounds/sound_frames.h"
#include "server/sounds/sound_taught.h"

namespace earwitness {

// What was audible in one stretch of audio, besides speech.
struct HeardSounds {
  // Strongest first; three at most.
  std::vector<stored::Sound> labels;
  // What fell short of a label but may have been there. Strongest first; two at most.
  std::vector<stored::Sound> faint;
  // Empty where there was nothing to hear.
  stored::Embedding embedding;
};

// Turns the tagger's frames into the labels of server/sounds and of taught sounds. Thread-safe.
class SoundLabeler {
 public:
  // `tagger` must outlive the labeler. A label needs a score above `threshold`.
  SoundLabeler(const SoundTagger& tagger, float threshold);

  // `trust` scales all the evidence.
  HeardSounds Label(absl::Span<const SoundView> views, const TaughtSounds& taught,
                    float trust = 1) const;

  // Whether a view of one frame hints at any label, and so may begin or prolong an event.
  bool Hints(const SoundView& frame, const TaughtSounds& taught) const;

 private:
  // One of the tagger's classes, and how far it speaks for a kind.
  struct Clue {
    size_t position;
    float weight;
  };
  struct Candidate;

  std::vector<Candidate> KnownCandidates(absl::Span<const SoundView> views) const;
  // Likeliest first. See `TaughtOdds` for `allowance`.
  std::vector<Candidate> Candidates(absl::Span<const SoundView> views, const SoundSample& sample,
                                    const TaughtSounds& taught, float allowance) const;
  // Each with the chance that it is right, given the others. Likeliest first.
  static std::vector<stored::Sound> Scored(absl::Span<const Candidate> candidates, float trust);

  const SoundTagger& tagger_;
  const float threshold_;
  // For each of `SoundKinds()`.
  std::vector<std::vector<Clue>> clues_;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_SOUNDS_SOUND_LABELS_H_
