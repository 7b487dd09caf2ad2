#ifndef EARWITNESS_SERVER_SOUNDS_SOUND_BEHIND_H_
#define EARWITNESS_SERVER_SOUNDS_SOUND_BEHIND_H_

#include <cstddef>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "models/sound/sound_separator.h"
#include "models/sound/sound_tagger.h"
#include "server/sounds/sound_frames.h"

namespace earwitness {

// An utterance with its surroundings.
struct SpeechScene {
  absl::Span<const float> samples;
  // The speech, within `samples`.
  size_t begin = 0;
  size_t end = 0;
  // The voice detector's result for each 512 samples from `begin`. Where there is none, speech.
  absl::Span<const float> chances;
};

// Four ways of hearing what lies behind speech, which masks the tagger. All are empty where there
// is nothing but the speech, and then the tagger has not run.
struct FramesBehindSpeech {
  // Valid while this lives.
  std::vector<SoundView> Views() const;

  // The pauses and surroundings, joined.
  std::vector<SoundFrame> pauses;
  // The moments that are mostly not speech, joined: the voice detector takes a bark for a word.
  std::vector<SoundFrame> events;
  // The audio with the speech taken out.
  std::vector<SoundFrame> separated;
  // The audio as it is: a laugh or a cry may be taken out with the speech.
  std::vector<SoundFrame> whole;
  // Up to 1. What lies far under the speech is often the speaker's own breath or echo.
  float trust = 1;
};

// Runs the tagger on a bounded number of windows, however long the scene is. See `TagWindow` for
// `described`.
absl::StatusOr<FramesBehindSpeech> ListenBehindSpeech(const SoundTagger& tagger,
                                                      const SoundSeparator& separator,
                                                      const SpeechScene& scene, bool described);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_SOUNDS_SOUND_BEHIND_H_
