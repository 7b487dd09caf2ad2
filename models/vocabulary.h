#ifndef EARWITNESS_MODELS_VOCABULARY_H_
#define EARWITNESS_MODELS_VOCABULARY_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/types/span.h"

namespace earwitness {

// Names and phrases that a recogniser should favour when it hears something close to them. Cheap to
// make, immutable, and independent of any recogniser's tokens.
class Vocabulary {
 public:
  Vocabulary() = default;
  explicit Vocabulary(absl::Span<const std::string> phrases);

  bool empty() const { return phrases_.empty(); }

  // What the text that follows `transcript` could be: the rest of each phrase that the transcript
  // ends part-way through, in lower case.
  std::vector<std::string_view> Continuations(std::string_view transcript) const;

  // Every phrase, in lower case and with a space before it.
  absl::Span<const std::string> phrases() const { return phrases_; }

 private:
  std::vector<std::string> phrases_;
};

}  // namespace earwitness

#endif  // EARWITNESS_MODELS_VOCABULARY_H_
