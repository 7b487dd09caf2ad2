#include "models/speech/regret.h"

#include <algorithm>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"

namespace earwitness {
namespace {

// Set on LibriSpeech test-other, AMI, speechocean762 and synthetic voices, with 28 short names and
// 150 rare words that were not said. None of those came within 1.4 of the recogniser's own choice.
constexpr float kRegretIfUnlike = 1;
// Each letter in common earns 1, and each that differs costs this.
constexpr float kCostOfEdit = 1.5;
constexpr float kShareIfLearned = 0.75;

// Its letters and digits, with those that often sound alike made one.
std::string Sounded(std::string_view text) {
  std::string letters;
  for (const char raw : text) {
    if (absl::ascii_isascii(raw) && !absl::ascii_isalnum(raw)) continue;
    const char letter = absl::ascii_tolower(raw);
    letters += letter == 'c' ? 'k' : letter == 'y' ? 'i' : letter == 'z' ? 's' : letter;
  }
  return letters;
}

bool StartsWithWords(std::string_view text, std::string_view words, bool any_case) {
  return (any_case ? absl::StartsWithIgnoreCase(text, words) : text.starts_with(words)) &&
         (text.size() == words.size() || !absl::ascii_isalnum(text[words.size()]));
}

}  // namespace

float AllowedRegret(const Vocabulary::Phrase& phrase, std::string_view heard) {
  if (StartsWithWords(heard, phrase.spelling, /*any_case=*/phrase.learned)) return -1;
  // If it is the word after, taking it now would only drop a word.
  const size_t second_word = std::min(heard.find(' ', 1), heard.size());
  if (StartsWithWords(heard.substr(second_word), phrase.spelling, /*any_case=*/true)) return -1;

  // The edit distance from each start of the phrase to the words so far.
  const std::string letters = Sounded(phrase.spelling);
  std::vector<size_t> edits(letters.size() + 1);
  std::iota(edits.begin(), edits.end(), 0);
  float allowed = kRegretIfUnlike;
  for (const std::string_view word : absl::StrSplit(heard, ' ', absl::SkipEmpty())) {
    for (const char letter : Sounded(word)) {
      size_t diagonal = edits[0]++;
      for (size_t i = 1; i < edits.size(); ++i) {
        const size_t swapped = diagonal + (letters[i - 1] == letter ? 0 : 1);
        diagonal = std::exchange(edits[i], std::min({swapped, edits[i] + 1, edits[i - 1] + 1}));
      }
    }
    const auto longer = static_cast<float>(std::max(letters.size(), edits[0]));
    // The same letters, otherwise divided, put no new word in.
    if (edits.back() == 0) return std::clamp(longer, kRegretIfUnlike, kMostRegret);
    allowed = std::max(allowed, longer - (1 + kCostOfEdit) * static_cast<float>(edits.back()));
  }
  return std::min(allowed, kMostRegret) * (phrase.learned ? kShareIfLearned : 1);
}

}  // namespace earwitness
