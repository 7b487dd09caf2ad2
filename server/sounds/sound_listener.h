#ifndef EARWITNESS_SERVER_SOUNDS_SOUND_LISTENER_H_
#define EARWITNESS_SERVER_SOUNDS_SOUND_LISTENER_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "earwitness/stored/stored.pb.h"
#include "models/sound/sound_separator.h"
#include "models/sound/sound_tagger.h"
#include "server/sounds/sound_labels.h"
#include "server/sounds/sound_taught.h"

namespace earwitness {

// A stretch of sound with no speech. It has at least one label.
struct SoundEvent {
  int64_t begin = 0;
  int64_t end = 0;
  HeardSounds sounds;
};

// Hears the sounds of one stream or one whole turn. Positions count 16 kHz samples on the stream's
// timeline. Push all the audio, claim each utterance with `HearUtterance`, and call `HearUntil` as
// the audio becomes settled: whatever no utterance claimed is heard as sound alone. So do not claim
// a stretch that turned out to hold no words; it may be a laugh or a cough.
//
// Not thread-safe. `Push` only copies; the `Hear` calls run the model, though not in a quiet room.
class SoundListener {
 public:
  // The score that a label needs. See docs/results.md for what it finds and what it invents.
  static constexpr float kDefaultThreshold = 0.5F;

  // The models must outlive the listener. With a `threshold` of 0, the best three labels are given.
  SoundListener(const SoundTagger& tagger, const SoundSeparator& separator,
                float threshold = kDefaultThreshold);
  ~SoundListener();

  // Takes the samples that start at `position`, which never goes back. A gap of any length costs
  // nothing. Audio is held until `HearUntil` has passed it.
  void Push(int64_t position, absl::Span<const float> samples);

  // What was audible during the speech in [begin, end) and around it. It waits for nothing, and
  // uses a second or two of whatever has been pushed on each side. Call it in order of `begin`.
  // `speech_chances` holds the voice detector's result for each 512 samples from `begin`, or
  // nothing.
  absl::StatusOr<HeardSounds> HearUtterance(int64_t begin, int64_t end, const TaughtSounds& taught,
                                            absl::Span<const float> speech_chances = {});

  // Declares that no further utterance begins before `position`, and returns the events that have
  // closed, oldest first. An event closes within 30 s of its beginning.
  absl::StatusOr<std::vector<SoundEvent>> HearUntil(int64_t position, const TaughtSounds& taught);
  // Hears all that was pushed and closes any open event. More may be pushed afterwards.
  absl::StatusOr<std::vector<SoundEvent>> Flush(const TaughtSounds& taught);

  // No later event begins before this, so a durable offset may advance to it.
  int64_t settled() const;

 private:
  class Impl;
  const std::unique_ptr<Impl> impl_;
};

// The embedding of an example clip, to compare with those of records.
absl::StatusOr<stored::Embedding> EmbedSound(const SoundTagger& tagger,
                                             absl::Span<const float> clip);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_SOUNDS_SOUND_LISTENER_H_
