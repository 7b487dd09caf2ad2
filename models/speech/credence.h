// Whether a transcript is of English that was really spoken.
#ifndef EARWITNESS_MODELS_SPEECH_CREDENCE_H_
#define EARWITNESS_MODELS_SPEECH_CREDENCE_H_

#include <optional>

#include "absl/time/time.h"
#include "models/speech/recognizer.h"

namespace earwitness {

enum class Credence { kWords, kNotUnderstood, kNoSpeech };

// What the voice detector heard of an utterance.
struct Detected {
  absl::Duration speech;
  // It was unsure, as of a whisper or a cough.
  bool faint = false;
};

// Whether the first recogniser's transcript is too doubtful to store before the second has glanced
// at its audio.
bool WantsGlance(const Transcript& first, Detected detected);

// Without an impression it goes by the first recogniser's confidence alone.
Credence JudgeWords(const Transcript& first, Detected detected, std::optional<Impression> glance);

// Whether speech that the first recogniser transcribed with `confidence` is in another language.
bool IsForeign(float confidence, Impression impression);

}  // namespace earwitness

#endif  // EARWITNESS_MODELS_SPEECH_CREDENCE_H_
