#include "server/english/rare_words.h"

#include <algorithm>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "proto/support/word_splitter.h"
#include "server/english/words.h"
#include "storage/index/phonetic_key.h"

namespace earwitness {
namespace {

constexpr size_t kShortestRareWord = 3;
constexpr size_t kLongestRareWord = 24;

bool CouldBeRare(std::string_view word) {
  return word.size() >= kShortestRareWord && word.size() <= kLongestRareWord &&
         std::ranges::none_of(word, absl::ascii_isdigit);
}

}  // namespace

std::vector<std::string_view> PlainWords(std::string_view text) {
  std::vector<std::string_view> words;
  while (!text.empty()) {
    const std::string_view word = TakeWord(text, WordRule::kPlain);
    if (!word.empty()) words.push_back(word);
  }
  return words;
}

std::string_view Spanning(std::string_view first, std::string_view last) {
  return {first.begin(), last.end()};
}

std::string OutlineOf(absl::Span<const std::string_view> words) {
  return PhoneticKey(absl::AsciiStrToLower(absl::StrJoin(words, "")), Likeness::kClose);
}

bool IsUnknownWord(std::string_view word, KnowsWord knows) {
  if (!CouldBeRare(word)) return false;
  const std::string lower = absl::AsciiStrToLower(word);
  if (knows(lower)) return false;
  const auto is_form = [&](std::string_view ending) {
    return lower.size() > ending.size() + kShortestRareWord && lower.ends_with(ending) &&
           knows(std::string_view(lower).substr(0, lower.size() - ending.size()));
  };
  return !is_form("s") && !is_form("ed") && !is_form("ing");
}

bool IsQuantityWord(std::string_view word) {
  return std::ranges::any_of(word, absl::ascii_isdigit) ||
         IsOneOf(absl::AsciiStrToLower(word),
                 "zero one two three four five six seven eight nine ten eleven twelve thirteen "
                 "fourteen fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty "
                 "sixty seventy eighty ninety hundred thousand million billion first second third "
                 "fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
                 "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth "
                 "thirtieth monday tuesday wednesday thursday friday saturday sunday mondays "
                 "tuesdays wednesdays thursdays fridays saturdays sundays january february march "
                 "april may june july august september october november december");
}

bool IsRareWord(std::string_view text, std::string_view word, KnowsWord knows) {
  if (!CouldBeRare(word)) return false;
  const std::string_view before(text.begin(), word.begin());
  const bool named = absl::ascii_isupper(word[0]) && absl::ascii_islower(word[1]) &&
                     before.size() >= 2 && before.ends_with(' ') &&
                     (absl::ascii_islower(before[before.size() - 2]) || before.ends_with(", "));
  return (named || IsUnknownWord(word, knows)) && !IsQuantityWord(word);
}

std::vector<std::string_view> RareWords(std::string_view text, KnowsWord knows) {
  std::vector<std::string_view> words = PlainWords(text);
  std::erase_if(words, [&](std::string_view word) { return !IsRareWord(text, word, knows); });
  return words;
}

}  // namespace earwitness
