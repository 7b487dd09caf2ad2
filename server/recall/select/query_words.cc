#include "server/recall/select/query_words.h"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "server/english/numbers.h"
#include "server/english/words.h"
#include "storage/index/stemmer.h"
#include "storage/index/terms.h"

namespace earwitness {
namespace {

constexpr float kSoundAlikeWeight = 0.7F;
constexpr size_t kShortestPart = 2;
constexpr size_t kLongestCompound = 24;

std::vector<ScoredRow> VisibleRows(const Scope& scope, std::string_view term) {
  std::vector<ScoredRow> rows = scope.index().words().Match(term);
  if (scope.reader().hides_rows()) {
    std::erase_if(rows, [&](const ScoredRow& one) { return !scope.reader().Visible(one.row); });
  }
  return rows;
}

// Adds the rows of `more` that `rows` lacks.
void Merge(std::vector<ScoredRow>& rows, const std::vector<ScoredRow>& more) {
  if (more.empty()) return;
  std::vector<ScoredRow> all;
  std::ranges::set_union(rows, more, std::back_inserter(all), {}, &ScoredRow::row, &ScoredRow::row);
  rows = std::move(all);
}

void AddSplits(const Scope& scope, QueryWord& word) {
  const std::string_view text = word.text;
  if (text.size() > kLongestCompound) return;
  for (size_t cut = kShortestPart; cut + kShortestPart <= text.size(); ++cut) {
    const std::vector<ScoredRow> left = VisibleRows(scope, Stem(text.substr(0, cut)));
    if (left.empty()) continue;
    std::vector<ScoredRow> both;
    std::ranges::set_intersection(left, VisibleRows(scope, Stem(text.substr(cut))),
                                  std::back_inserter(both), {}, &ScoredRow::row, &ScoredRow::row);
    Merge(word.rows, both);
  }
}

// A name may be spelt in many ways. Any other word is only mistaken by a recogniser.
void AddSoundAlikes(const Scope& scope, bool name, QueryWord& word) {
  for (const std::string& term : scope.index().words().SoundAlikes(word.term)) {
    std::vector<ScoredRow> rows = VisibleRows(scope, term);
    std::erase_if(rows,
                  [&](const ScoredRow& one) { return !name && scope.text_supplied(one.row); });
    for (ScoredRow& one : rows) one.score *= kSoundAlikeWeight;
    Merge(word.rows, rows);
  }
}

}  // namespace

std::vector<QueryWord> LookUpWords(const Scope& scope, std::string_view query) {
  std::vector<QueryWord> words;
  for (const Word& word : SplitWords(query)) {
    for (std::string& term : Terms(word.text)) {
      if (words.size() == kMaxQueryWords || std::ranges::count(words, term, &QueryWord::term) > 0)
        continue;
      QueryWord& added = words.emplace_back(word.text, std::move(term), word.begin, word.end);
      added.rows = VisibleRows(scope, added.term);
      const bool name = word.begin > 0 && absl::ascii_isupper(query[word.begin]);
      const bool absent = added.rows.empty();
      AddSplits(scope, added);
      if (absent || name)
        AddSoundAlikes(scope, name || absl::ascii_isupper(query[word.begin]), added);
    }
  }
  for (size_t i = 0; i + 1 < words.size(); ++i) {
    const std::vector<ScoredRow> joined =
        VisibleRows(scope, Stem(words[i].text + words[i + 1].text));
    Merge(words[i].rows, joined);
    Merge(words[i + 1].rows, joined);
  }
  for (const Quantity& quantity : FindQuantities(query)) {
    const std::vector<ScoredRow> digits = VisibleRows(scope, quantity.digits);
    for (QueryWord& word : words) {
      if (word.begin >= quantity.begin && word.end <= quantity.end) Merge(word.rows, digits);
    }
  }
  return words;
}

}  // namespace earwitness
