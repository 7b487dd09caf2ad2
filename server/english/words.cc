#include "server/english/words.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "proto/support/word_splitter.h"

namespace earwitness {

std::vector<Word> SplitWords(std::string_view text) {
  std::vector<Word> words;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view ahead = rest;
    const std::string_view word = TakeWord(rest, WordRule::kEnglish);
    const std::string_view between(ahead.begin(), word.begin());
    if (const size_t stop = between.find_first_of(",;:.!?");
        stop != between.npos && !words.empty()) {
      words.back().stop = between[stop];
    }
    if (word.empty()) break;
    std::string lower = absl::AsciiStrToLower(word);
    if (absl::StrContains(lower, kCurlyApostrophe))
      absl::StrReplaceAll({{kCurlyApostrophe, "'"}}, &lower);
    words.push_back({.text = std::move(lower),
                     .begin = static_cast<int>(word.data() - text.data()),
                     .end = static_cast<int>(rest.data() - text.data())});
  }
  return words;
}

int PositionIn(std::string_view word, std::string_view list) {
  if (word.empty()) return -1;
  for (size_t at = list.find(word); at != std::string_view::npos; at = list.find(word, at + 1)) {
    const size_t end = at + word.size();
    if ((at == 0 || list[at - 1] == ' ') && (end == list.size() || list[end] == ' ')) {
      return static_cast<int>(std::count(list.begin(), list.begin() + at, ' '));
    }
  }
  return -1;
}

bool IsOneOf(std::string_view word, std::string_view list) { return PositionIn(word, list) >= 0; }

}  // namespace earwitness
