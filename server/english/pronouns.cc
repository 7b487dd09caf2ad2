#include "server/english/pronouns.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "server/english/words.h"

namespace earwitness {
namespace {

// Each word of the one is said back as the word in its place in the other.
constexpr std::string_view kOwnWords =
    "i me my mine myself i'm i've i'll i'd we us our ours ourselves we're we've we'll we'd";
constexpr std::string_view kWordsSaidBack =
    "you you your yours yourself you're you've you'll you'd you you your yours yourselves you're "
    "you've you'll you'd";

// Puts what `change` gives in place of each word, unless that is empty.
std::string Reworded(std::string_view text,
                     absl::FunctionRef<std::string(std::string_view, std::string_view)> change) {
  std::string result;
  std::string_view before;
  int from = 0;
  for (const Word& word : SplitWords(text)) {
    // `US` and `ME` are no pronouns.
    const std::string_view written = text.substr(word.begin, word.end - word.begin);
    const std::string changed = IsOneOf(written, "US ME") ? "" : change(word.text, before);
    before = written;
    if (changed.empty()) continue;
    absl::StrAppend(&result, text.substr(from, word.begin - from), changed);
    from = word.end;
  }
  return absl::StrCat(result, text.substr(from));
}

}  // namespace

bool IsFirstPersonSingular(std::string_view word) {
  return IsOneOf(word, kOwnWords.substr(0, kOwnWords.find(" we ")));
}

bool InFirstPersonSingular(std::string_view text) {
  return std::ranges::any_of(SplitWords(text), [](const Word& word) {
    return word.text != "me" && IsFirstPersonSingular(word.text);
  });
}

bool SpeaksOfSelf(std::string_view text) {
  bool asks = false;
  return std::ranges::any_of(SplitWords(text), [&](const Word& word) {
    const bool asked = std::exchange(asks, IsOneOf(word.text, "remind tell let show"));
    return IsFirstPersonSingular(word.text) && !(asked && word.text == "me");
  });
}

bool LeansOnEarlier(std::string_view question) {
  constexpr size_t kFewestWordsAlone = 4;
  const std::vector<Word> words = SplitWords(question);
  return words.size() < kFewestWordsAlone || IsOneOf(words[0].text, "and but so or") ||
         words[1].text == "about" ||
         std::ranges::any_of(
             words,
             [](const Word& word) {
               return IsOneOf(
                   word.text,
                   "he she him her his hers it its they them their that those there then "
                   "one ones else other he's she's it's that's they're");
             });
}

std::string SaidBack(std::string_view words) {
  const std::vector<std::string> replies = absl::StrSplit(kWordsSaidBack, ' ');
  return Reworded(words, [&](std::string_view word, std::string_view before) -> std::string {
    if (IsOneOf(before, "I i") && IsOneOf(word, "am was wasn't")) {
      return word == "am" ? "are" : word == "was" ? "were" : "weren't";
    }
    const int index = PositionIn(word, kOwnWords);
    return index >= 0 ? replies[index] : "";
  });
}

std::optional<std::string> Reported(std::string_view words, std::string_view speaker) {
  bool plain = true;
  std::string text = Reworded(words, [&](std::string_view word, std::string_view) -> std::string {
    if (!speaker.empty() && IsOneOf(word, "my mine me")) {
      return absl::StrCat(speaker, word == "me" ? "" : "'s");
    }
    plain &= !IsOneOf(word, kOwnWords) && !IsOneOf(word, kWordsSaidBack);
    return "";
  });
  return plain ? std::optional(std::move(text)) : std::nullopt;
}

}  // namespace earwitness
