#include "server/records/mishearings.h"

#include <algorithm>
#include <cstdlib>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "server/english/rare_words.h"
#include "storage/index/terms.h"

namespace earwitness {
namespace {

using WordViews = absl::Span<const std::string_view>;

// More than an utterance holds.
constexpr size_t kMostWordsAligned = 200;
constexpr size_t kMostWordsMisheard = 3;
constexpr size_t kMostBytesMeant = 64;
constexpr size_t kShortestOutline = 2;
constexpr int kMostOutlineDifference = 3;

// A run of words that a correction replaced, and the run that it put there.
struct Replacement {
  WordViews heard;
  WordViews meant;
};

// What lies between the words of the longest common subsequence.
std::vector<Replacement> Replacements(WordViews heard, WordViews meant) {
  const auto same = [&](size_t i, size_t j) { return absl::EqualsIgnoreCase(heard[i], meant[j]); };
  std::vector common(heard.size() + 1, std::vector<int>(meant.size() + 1));
  for (size_t i = heard.size(); i-- > 0;) {
    for (size_t j = meant.size(); j-- > 0;) {
      common[i][j] =
          same(i, j) ? common[i + 1][j + 1] + 1 : std::max(common[i + 1][j], common[i][j + 1]);
    }
  }
  std::vector<Replacement> found;
  for (size_t i = 0, j = 0; i < heard.size() && j < meant.size(); ++i, ++j) {
    const size_t from_i = i;
    const size_t from_j = j;
    while (i < heard.size() && j < meant.size() && !same(i, j)) {
      ++(common[i + 1][j] >= common[i][j + 1] ? i : j);
    }
    if (i == heard.size() || j == meant.size()) {
      i = heard.size();
      j = meant.size();
    }
    if (i > from_i && j > from_j) {
      found.push_back({heard.subspan(from_i, i - from_i), meant.subspan(from_j, j - from_j)});
    }
  }
  return found;
}

// Empty unless the recogniser made up a word, and one that could be its spelling of what was meant.
// Then no other words can be taken for it, and nothing is kept of words that someone struck out.
std::string OutlineToKeep(const Replacement& change, KnowsWord knows) {
  const auto unknown = [&](std::string_view word) { return IsUnknownWord(word, knows); };
  if (std::ranges::none_of(change.heard, unknown) ||
      std::ranges::any_of(change.heard, IsQuantityWord)) {
    return "";
  }
  const std::string heard = OutlineOf(change.heard);
  const std::string meant = OutlineOf(change.meant);
  const bool alike = heard.size() >= kShortestOutline && meant.starts_with(heard[0]) &&
                     std::abs(std::ssize(heard) - std::ssize(meant)) <= kMostOutlineDifference;
  return alike && heard.size() <= kMostBytesMeant ? heard : "";
}

// An everyday word is taught only with its neighbour, as `steak pie` is, since alone it would
// crowd out its like everywhere. `changed` lies within `all`.
WordViews WithNeighbour(WordViews all, WordViews changed) {
  const auto at = static_cast<size_t>(changed.data() - all.data());
  const auto joins = [&](size_t first) {
    return first + 1 < all.size() &&
           std::string_view(all[first].end(), all[first + 1].begin()) == " ";
  };
  if (changed.size() > 1) return changed;
  if (joins(at)) return all.subspan(at, 2);
  return at > 0 && joins(at - 1) ? all.subspan(at - 1, 2) : WordViews();
}

}  // namespace

void NoteMishearings(std::string_view corrected, const TextEncoder& dictionary,
                     stored::Record& record) {
  if (record.duration_us() == 0) return;
  const auto knows = [&](std::string_view word) { return dictionary.Knows(word); };
  const auto rare = [&](std::string_view word) { return IsRareWord(corrected, word, knows); };
  const std::vector<std::string_view> heard = PlainWords(record.text());
  const std::vector<std::string_view> meant = PlainWords(corrected);
  const auto earlier = std::exchange(*record.mutable_mishearings(), {});
  for (const stored::Mishearing& old : earlier) {
    if (absl::StrContainsIgnoreCase(corrected, old.meant())) *record.add_mishearings() = old;
  }
  for (const Replacement& change : Replacements(WordViews(heard).subspan(0, kMostWordsAligned),
                                                WordViews(meant).subspan(0, kMostWordsAligned))) {
    if (std::max(change.heard.size(), change.meant.size()) > kMostWordsMisheard) continue;
    const bool is_rare = std::ranges::any_of(change.meant, rare);
    const WordViews taught = is_rare ? change.meant : WithNeighbour(meant, change.meant);
    if (taught.empty() || std::ranges::any_of(taught, IsQuantityWord) ||
        Terms(Spanning(change.meant.front(), change.meant.back())).empty()) {
      continue;
    }
    std::string phrase(Spanning(taught.front(), taught.back()));
    if (phrase.size() > kMostBytesMeant || record.mishearings_size() >= kMostMishearings) continue;
    // Its capital may only be the sentence's.
    if (!is_rare && taught.data() == meant.data()) phrase[0] = absl::ascii_tolower(phrase[0]);

    stored::Mishearing& mishearing = *record.add_mishearings();
    mishearing.set_meant(phrase);
    if (is_rare) mishearing.set_heard_outline(OutlineToKeep(change, knows));
    // To mend an earlier correction leaves what the recogniser wrote as it was.
    const auto mended = std::ranges::find(
        earlier, Spanning(change.heard.front(), change.heard.back()), &stored::Mishearing::meant);
    if (is_rare && mended != earlier.end()) mishearing.set_heard_outline(mended->heard_outline());
  }
}

}  // namespace earwitness
