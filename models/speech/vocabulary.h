#ifndef EARWITNESS_MODELS_SPEECH_VOCABULARY_H_
#define EARWITNESS_MODELS_SPEECH_VOCABULARY_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/types/span.h"

namespace earwitness {

// Names and phrases that a recogniser should favour when it hears something close to them. Cheap to
// make, and independent of any recogniser's tokens.
class Vocabulary {
 public:
  struct Phrase {
    // Each has one space before every word.
    std::string spelling;
    std::string lower_case;
    // No one asked for it, so it is favoured less.
    bool learned = false;
  };

  Vocabulary() = default;
  // Here and in `Learn`, blank phrases and repeats are dropped.
  explicit Vocabulary(absl::Span<const std::string> phrases);
  void Learn(absl::Span<const std::string> phrases);

  bool empty() const { return phrases_.empty(); }
  absl::Span<const Phrase> phrases() const { return phrases_; }
  // In any case.
  bool Has(std::string_view phrase) const;

 private:
  void Add(absl::Span<const std::string> phrases, bool learned);

  std::vector<Phrase> phrases_;
  absl::flat_hash_set<std::string> lower_case_;
};

}  // namespace earwitness

#endif  // EARWITNESS_MODELS_SPEECH_VOCABULARY_H_
