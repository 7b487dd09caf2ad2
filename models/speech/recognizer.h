#ifndef EARWITNESS_MODELS_SPEECH_RECOGNIZER_H_
#define EARWITNESS_MODELS_SPEECH_RECOGNIZER_H_

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "models/speech/vocabulary.h"

namespace earwitness {

// What a recogniser that knows other languages makes of a clip before it reads any word. Any other
// gives the defaults.
struct Impression {
  // The chance that it is English, if it is speech.
  float english = 1;
  float no_speech = 0;
};

struct Transcript {
  // With capitals and punctuation. Empty when no words were heard.
  std::string text;
  // From 0 to 1: the geometric mean of the tokens' probabilities.
  float confidence = 0;
  Impression impression;
};

// Turns one utterance into English text. Give it only what the voice detector passed: a recogniser
// can hear a word or two in noise.
class Recognizer {
 public:
  static constexpr int kMaxSamples = 30 * 16000;

  virtual ~Recognizer() = default;

  // More than kMaxSamples is INVALID_ARGUMENT; under a tenth of a second gives no words.
  absl::StatusOr<Transcript> Transcribe(absl::Span<const float> samples,
                                        const Vocabulary& vocabulary) const {
    return TranscribeWhile(samples, vocabulary, [] { return true; });
  }
  // Calls `wanted`, which may block, before each token. Once that is false it is CANCELLED.
  virtual absl::StatusOr<Transcript> TranscribeWhile(absl::Span<const float> samples,
                                                     const Vocabulary& vocabulary,
                                                     absl::FunctionRef<bool()> wanted) const = 0;

  // Hears the first few seconds, at about half the cost of transcribing them.
  virtual absl::StatusOr<Impression> Glance(absl::Span<const float> samples) const = 0;

  // Frees its networks if they were last used longer ago than `unused`. The next call opens them.
  virtual absl::Status Rest(absl::Duration unused) const = 0;

  virtual const std::string& model_id() const = 0;
};

}  // namespace earwitness

#endif  // EARWITNESS_MODELS_SPEECH_RECOGNIZER_H_
