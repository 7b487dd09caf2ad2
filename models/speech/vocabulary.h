#ifndef EARWITNESS_MODELS_SPEECH_VOCABULARY_H_
#define EARWITNESS_MODELS_SPEECH_VOCABULARY_H_

#include <string>
#include <vector>

#include "absl/types/span.h"

namespace earwitness {

// Names and phrases that a recogniser should favour when it hears something close to them. Cheap to
// make, immutable, and independent of any recogniser's tokens.
class Vocabulary {
 public:
  struct Phrase {
    // Each has one space before every word.
    std::string spelling;
    std::string lower_case;
  };

  Vocabulary() = default;
  // Blank phrases and repeats are dropped.
  explicit Vocabulary(absl::Span<const std::string> phrases);

  bool empty() const { return phrases_.empty(); }
  absl::Span<const Phrase> phrases() const { return phrases_; }

 private:
  std::vector<Phrase> phrases_;
};

}  // namespace earwitness

#endif  // EARWITNESS_MODELS_SPEECH_VOCABULARY_H_
