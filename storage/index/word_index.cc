#include "storage/index/word_index.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "storage/index/phonetic_key.h"
#include "storage/index/terms.h"

namespace earwitness {
namespace {

// BM25's constants. Turns are short, so length counts for less than is usual. A fixed typical
// length keeps one row's score free of the others.
constexpr float kSaturation = 1.2F;
constexpr float kLengthWeight = 0.3F;
constexpr float kTypicalLength = 10;

size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> costs(b.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const char letter : a) {
    size_t diagonal = costs[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t cost =
          std::min({costs[j] + 1, costs[j - 1] + 1, diagonal + (letter == b[j - 1] ? 0 : 1)});
      diagonal = std::exchange(costs[j], cost);
    }
  }
  return costs.back();
}

}  // namespace

void WordIndex::Add(Row row, std::string_view text) {
  const std::vector<std::string> terms = Terms(text);
  if (terms.empty()) return;
  lengths_.resize(row + 1);
  lengths_[row] = terms.size();
  for (const std::string& term : terms) {
    Postings& postings = terms_[term];
    if (postings.rows.empty()) {
      if (std::string outline = PhoneticKey(term, Likeness::kLoose); !outline.empty())
        outlines_[outline].push_back(term);
    }
    if (postings.rows.empty() || postings.rows.back().row != row) {
      postings.rows.push_back({row, 0});
      ++postings.live;
      ++posting_count_;
    }
    ++postings.rows.back().count;
  }
}

void WordIndex::Remove(Row row, std::string_view text) {
  if (row >= lengths_.size() || lengths_[row] == 0) return;
  lengths_[row] = 0;
  std::vector<std::string> terms = Terms(text);
  std::ranges::sort(terms);
  terms.erase(std::ranges::unique(terms).begin(), terms.end());
  for (const std::string& term : terms) {
    const auto found = terms_.find(term);
    if (--found->second.live > 0) continue;
    terms_.erase(found);
    if (const auto alike = outlines_.find(PhoneticKey(term, Likeness::kLoose));
        alike != outlines_.end()) {
      std::erase(alike->second, term);
      if (alike->second.empty()) outlines_.erase(alike);
    }
  }
}

std::vector<ScoredRow> WordIndex::Match(std::string_view term) const {
  const auto found = terms_.find(term);
  if (found == terms_.end()) return {};
  const Postings& postings = found->second;
  std::vector<ScoredRow> matches;
  matches.reserve(postings.live);
  for (const auto [row, count] : postings.rows) {
    if (lengths_[row] == 0) continue;
    const float length = 1 - kLengthWeight + kLengthWeight * lengths_[row] / kTypicalLength;
    matches.push_back({row, count * (kSaturation + 1) / (count + kSaturation * length)});
  }
  return matches;
}

std::vector<std::string> WordIndex::SoundAlikes(std::string_view term) const {
  std::vector<std::string> alikes;
  const auto found = outlines_.find(PhoneticKey(term, Likeness::kLoose));
  if (found == outlines_.end()) return alikes;
  for (const std::string& other : found->second) {
    // Two letters in five may differ.
    if (other != term && 5 * EditDistance(term, other) <= 2 * std::max(term.size(), other.size())) {
      alikes.push_back(other);
    }
  }
  return alikes;
}

size_t WordIndex::MemoryBytes() const {
  return terms_.capacity() * (2 * sizeof(std::string) + sizeof(Postings)) +
         outlines_.capacity() * 2 * sizeof(std::string) + posting_count_ * sizeof(Posting) * 3 / 2 +
         lengths_.capacity() * sizeof(uint32_t);
}

}  // namespace earwitness
