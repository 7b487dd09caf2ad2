// Finds where words begin and end.
#ifndef EARWITNESS_PROTO_SUPPORT_WORD_SPLITTER_H_
#define EARWITNESS_PROTO_SUPPORT_WORD_SPLITTER_H_

#include <algorithm>
#include <cstddef>
#include <string_view>

#include "absl/strings/ascii.h"

namespace earwitness {

inline constexpr std::string_view kCurlyApostrophe = "’";

enum class WordRule {
  // A word is a run of letters and digits, in any script.
  kPlain,
  // `it's`, `6:30`, `1,200.50`, `2026-03-21` and `$4` are each one word too.
  kEnglish,
};

namespace word_splitter {

// The UTF-8 lead of dashes, curly quotes and the rest of General Punctuation.
inline constexpr std::string_view kWidePunctuation = "\xe2\x80";

inline bool StartsWithLetter(std::string_view rest, WordRule rule) {
  if (rest.empty()) return false;
  if (!absl::ascii_isascii(rest[0])) return !rest.starts_with(kWidePunctuation);
  return absl::ascii_isalnum(rest[0]) || (rule == WordRule::kEnglish && rest[0] == '$');
}

// The bytes of the mark that starts `rest`, if it joins `word` to what follows, and otherwise 0.
inline size_t JoiningBytes(std::string_view word, std::string_view rest) {
  const size_t apostrophe = rest.starts_with('\'') ? 1 : rest.starts_with(kCurlyApostrophe) ? 3 : 0;
  if (apostrophe > 0)
    return StartsWithLetter(rest.substr(apostrophe), WordRule::kEnglish) ? apostrophe : 0;
  if (rest.size() < 2 || !absl::ascii_isdigit(word.back()) || !absl::ascii_isdigit(rest[1]))
    return 0;
  const bool in_iso_date = (word.size() == 4 && rest.size() > 3 && rest[3] == '-') ||
                           (word.size() == 7 && word[4] == '-');
  return (rest[0] == '-' && in_iso_date) || rest[0] == ':' || rest[0] == '.' || rest[0] == ',' ? 1
                                                                                               : 0;
}

}  // namespace word_splitter

// Returns the first word of `text`, and leaves `text` just after it. With no word left, both are
// empty and lie at the end of the text.
inline std::string_view TakeWord(std::string_view& text, WordRule rule) {
  while (!text.empty() && !word_splitter::StartsWithLetter(text, rule)) {
    text.remove_prefix(
        text.starts_with(word_splitter::kWidePunctuation) ? std::min<size_t>(3, text.size()) : 1);
  }
  size_t size = 0;
  for (size_t step = 1; step > 0 && size < text.size(); size += step) {
    const std::string_view rest = text.substr(size);
    step = word_splitter::StartsWithLetter(rest, rule) ? 1
           : rule == WordRule::kEnglish ? word_splitter::JoiningBytes(text.substr(0, size), rest)
                                        : 0;
  }
  const std::string_view word = text.substr(0, size);
  text.remove_prefix(size);
  return word;
}

}  // namespace earwitness

#endif  // EARWITNESS_PROTO_SUPPORT_WORD_SPLITTER_H_
