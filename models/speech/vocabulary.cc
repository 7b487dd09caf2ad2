#include "models/speech/vocabulary.h"

#include <string_view>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace earwitness {

Vocabulary::Vocabulary(absl::Span<const std::string> phrases) {
  absl::flat_hash_set<std::string> seen;
  for (const std::string& text : phrases) {
    Phrase phrase;
    for (const std::string_view word :
         absl::StrSplit(text, absl::ByAsciiWhitespace(), absl::SkipEmpty())) {
      absl::StrAppend(&phrase.spelling, " ", word);
    }
    phrase.lower_case = absl::AsciiStrToLower(phrase.spelling);
    if (!phrase.spelling.empty() && seen.insert(phrase.lower_case).second) {
      phrases_.push_back(std::move(phrase));
    }
  }
}

}  // namespace earwitness
