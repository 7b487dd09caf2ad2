#include "models/speech/vocabulary.h"

#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace earwitness {

Vocabulary::Vocabulary(absl::Span<const std::string> phrases) { Add(phrases, /*learned=*/false); }

void Vocabulary::Learn(absl::Span<const std::string> phrases) { Add(phrases, /*learned=*/true); }

bool Vocabulary::Has(std::string_view phrase) const {
  return lower_case_.contains(absl::StrCat(" ", absl::AsciiStrToLower(phrase)));
}

void Vocabulary::Add(absl::Span<const std::string> phrases, bool learned) {
  for (const std::string& text : phrases) {
    Phrase phrase;
    phrase.learned = learned;
    for (const std::string_view word :
         absl::StrSplit(text, absl::ByAsciiWhitespace(), absl::SkipEmpty())) {
      absl::StrAppend(&phrase.spelling, " ", word);
    }
    phrase.lower_case = absl::AsciiStrToLower(phrase.spelling);
    if (!phrase.spelling.empty() && lower_case_.insert(phrase.lower_case).second) {
      phrases_.push_back(std::move(phrase));
    }
  }
}

}  // namespace earwitness
