#include "server/english/words.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"

namespace earwitness {
namespace {

constexpr std::string_view kCurlyApostrophe = "’";
// The UTF-8 lead of dashes, curly quotes and the rest of General Punctuation.
constexpr std::string_view kWidePunctuation = "\xe2\x80";

bool IsWordByte(std::string_view rest) {
  if (rest.empty() || rest.starts_with(kWidePunctuation)) return false;
  const auto byte = static_cast<unsigned char>(rest[0]);
  return absl::ascii_isalnum(byte) || byte == '$' || byte >= 0x80;
}

bool JoinsDigits(std::string_view word, std::string_view rest) {
  if (rest.size() < 2 || !absl::ascii_isdigit(word.back()) || !absl::ascii_isdigit(rest[1])) {
    return false;
  }
  if (rest[0] == '-') {  // Only within an ISO date.
    return (word.size() == 4 && rest.size() > 3 && rest[3] == '-') ||
           (word.size() == 7 && word[4] == '-');
  }
  return rest[0] == ':' || rest[0] == '.' || rest[0] == ',';
}

}  // namespace

std::vector<Word> SplitWords(std::string_view text) {
  std::vector<Word> words;
  size_t at = 0;
  while (at < text.size()) {
    if (!IsWordByte(text.substr(at))) {
      if (!words.empty() && words.back().stop == 0 &&
          std::string_view(",;:.!?").find(text[at]) != std::string_view::npos) {
        words.back().stop = text[at];
      }
      at += text.substr(at).starts_with(kWidePunctuation) ? 3 : 1;
      continue;
    }
    Word word{.begin = static_cast<int>(at)};
    while (at < text.size()) {
      const std::string_view rest = text.substr(at);
      const size_t apostrophe = rest[0] == '\'' ? 1 : rest.starts_with(kCurlyApostrophe) ? 3 : 0;
      if (apostrophe > 0 && IsWordByte(rest.substr(apostrophe))) {
        word.text += '\'';
        at += apostrophe;
      } else if (IsWordByte(rest) || JoinsDigits(word.text, rest)) {
        word.text += absl::ascii_tolower(rest[0]);
        ++at;
      } else {
        break;
      }
    }
    word.end = static_cast<int>(at);
    words.push_back(std::move(word));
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
