#ifndef EARWITNESS_SERVER_INGEST_SOUND_LISTENER_H_
#define EARWITNESS_SERVER_INGEST_SOUND_LISTENER_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "earwitness/stored/stored.pb.h"
#include "models/sound_tagger.h"
#include "server/ingest/sound_taught.h"

namespace earwitness {

// What was audible in one stretch of audio, besides speech.
struct HeardSounds {
  // Strongest first.
  std::vector<stored::Sound> labels;
  // Empty where there was nothing to hear.
  stored::Embedding embedding;
};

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
  // `tagger` must outlive the listener.
  explicit SoundListener(const SoundTagger& tagger);
  ~SoundListener();

  // Takes the samples that start at `position`, which never goes back. A gap of any length costs
  // nothing. Audio is held until `HearUntil` has passed it.
  void Push(int64_t position, absl::Span<const float> samples);

  // What was audible during the speech in [begin, end) and around it. It waits for nothing, and
  // uses up to a second of whatever has been pushed on each side. Call it in order of `begin`.
  absl::StatusOr<HeardSounds> HearUtterance(int64_t begin, int64_t end, const TaughtSounds& taught);

  // Declares that no further utterance begins before `position`, and returns the events that have
  // closed, oldest first. An event closes within 30 s of its beginning.
  absl::StatusOr<std::vector<SoundEvent>> HearUntil(int64_t position, const TaughtSounds& taught);
  // Hears all that was pushed and closes any open event. More may be pushed afterwards.
  absl::StatusOr<std::vector<SoundEvent>> Flush(const TaughtSounds& taught);

  // No later event begins before this, so a durable offset may advance to it.
  int64_t settled() const;

 private:
  class State;
  const std::unique_ptr<State> state_;
};

// The embedding of an example clip, to compare with those of records.
absl::StatusOr<stored::Embedding> EmbedSound(const SoundTagger& tagger,
                                             absl::Span<const float> clip);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_INGEST_SOUND_LISTENER_H_
