#include "server/recall/planner/names.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "server/english/dates.h"
#include "server/english/words.h"
#include "server/speakers/names.h"
#include "storage/index/phonetic_key.h"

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
    if (!word.name.empty() || !IsCapitalisedWithinSentence(words, at) || word.text == "i" ||
        !FindDates("on " + word.text, {}, Lean::kPast).empty()) {
      continue;
    }
    const std::string key = PhoneticKey(absl::AsciiStrToLower(word.text), Likeness::kClose);
    const auto alike = [&](const std::string& name) {
      return PhoneticKey(absl::AsciiStrToLower(name), Likeness::kClose) == key;
    };
    if (std::ranges::count_if(names, alike) != 1) continue;
    word.name = word.written = *std::ranges::find_if(names, alike);
  }
}

}  // namespace earwitness::planner
