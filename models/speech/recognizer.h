#ifndef EARWITNESS_MODELS_SPEECH_RECOGNIZER_H_
#define EARWITNESS_MODELS_SPEECH_RECOGNIZER_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "models/speech/vocabulary.h"

namespace earwitness {

struct Transcript {
  // With capitals and punctuation. Empty when no words were heard.
  std::string text;
  // From 0 to 1: the geometric mean of the tokens' probabilities.
  float confidence = 0;
};

// Turns one utterance into English text. Give it only what the voice detector passed: a recogniser
// can hear a word or two in noise.
class Recognizer {
 public:
  static constexpr int kMaxSamples = 30 * 16000;

  virtual ~Recognizer() = default;

  // More than kMaxSamples is INVALID_ARGUMENT; under a tenth of a second gives no words.
  virtual absl::StatusOr<Transcript> Transcribe(absl::Span<const float> samples,
                                                const Vocabulary& vocabulary) const = 0;

  virtual const std::string& model_id() const = 0;
};

}  // namespace earwitness

#endif  // EARWITNESS_MODELS_SPEECH_RECOGNIZER_H_
