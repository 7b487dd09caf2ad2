#include "server/recall/planner/names.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "server/english/words.h"
#include "server/recall/planner/heads.h"
#include "server/speakers/people.h"

namespace earwitness::planner {
namespace {

bool IsCapitalisedWithinSentence(absl::Span<const TaggedWord> words, size_t at) {
  return at > 0 && !IsOneOf(words[at - 1].text, ". ?") && absl::ascii_isupper(words[at].written[0]);
}

bool IsOrdinaryWord(absl::Span<const TaggedWord> words, size_t at) {
  const std::string_view before = at > 0 ? std::string_view(words[at - 1].text) : "";
  if (IsOneOf(words[at].text, "april may june august")) {
    const bool dated = at + 1 < words.size() && absl::ascii_isdigit(words[at + 1].text[0]);
    if (dated || IsOneOf(before, "in on of since during until last this next early mid late")) {
      return true;
    }
  }
  if (IsCapitalisedWithinSentence(words, at)) return false;
  return IsOneOf(before, "the a an") || IsOneOf(words[at].text, "will may");
}

// The consonants as they sound, with one mark for each run of vowels but a final one.
std::string SoundOf(std::string_view name) {
  const std::string spelling = absl::StrReplaceAll(
      absl::AsciiStrToLower(name),
      {{"ph", "f"}, {"ce", "se"}, {"ci", "si"}, {"c", "k"}, {"q", "k"}, {"z", "s"}, {"h", ""}});
  std::string sound;
  for (const char letter : spelling) {
    const char mark = absl::StrContains("aeiouy", letter) ? 'a' : letter;
    if (!sound.ends_with(mark)) sound += mark;
  }
  if (sound.size() > 2 && sound.ends_with('a')) sound.pop_back();
  return sound;
}

}  // namespace

void MarkName(const std::string& name, absl::Span<const TaggedWord> parts,
              std::vector<TaggedWord>& words) {
  const auto alike = [](const TaggedWord& part, const TaggedWord& word) {
    return word.name.empty() && FoldName(part.written) == FoldName(word.written);
  };
  for (size_t at = 0; !parts.empty() && at + parts.size() <= words.size(); ++at) {
    const auto mention = absl::MakeConstSpan(words).subspan(at, parts.size());
    if (!std::ranges::equal(parts, mention, alike)) continue;
    if (parts.size() == 1 && IsOrdinaryWord(words, at)) continue;
    words[at].written = Join(mention);
    words[at].name = name;
    const auto first = words.begin() + static_cast<std::ptrdiff_t>(at);
    words.erase(first + 1, first + std::ssize(parts));
  }
}

void MarkMisheardNames(absl::Span<const std::string> names, std::vector<TaggedWord>& words) {
  for (size_t at = 0; at < words.size(); ++at) {
    TaggedWord& word = words[at];
    if (!word.name.empty() || !IsCapitalisedWithinSentence(words, at) ||
        Heads::Get().Knows(word.text)) {
      continue;
    }
    const auto alike = [&](const std::string& name) { return SoundOf(name) == SoundOf(word.text); };
    if (std::ranges::count_if(names, alike) != 1) continue;
    word.name = word.written = *std::ranges::find_if(names, alike);
  }
}

}  // namespace earwitness::planner
