#ifndef EARWITNESS_SERVER_ENGLISH_WORDS_H_
#define EARWITNESS_SERVER_ENGLISH_WORDS_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/types/span.h"

namespace earwitness {

struct Word {
  // In lower case, with a plain apostrophe.
  std::string text;
  // Its bytes in the source.
  int begin = 0;
  int end = 0;
  // The first of `,;:.!?` between it and the next word, or 0.
  char stop = 0;
};

// Splits English at all but letters and digits. `it's`, `6:30`, `1,200.50`, `2026-03-21` and `£4`
// are each one word, and `twenty-one` is two.
std::vector<Word> SplitWords(std::string_view text);

// The text of the word at `at`, or nothing past the end.
inline std::string_view At(absl::Span<const Word> words, size_t at) {
  return at < words.size() ? std::string_view(words[at].text) : std::string_view();
}

// Whether `word` is one of the words of `list`, which single spaces divide.
bool IsOneOf(std::string_view word, std::string_view list);

// The position of `word` among the words of `list`, or -1.
int PositionIn(std::string_view word, std::string_view list);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_ENGLISH_WORDS_H_
