#include "storage/word_index.h"

#include <algorithm>
#include <cmath>

#include "storage/terms.h"

namespace earwitness {
namespace {

// BM25's usual constants.
constexpr float kSaturation = 1.2F;
constexpr float kLengthWeight = 0.75F;

}  // namespace

void WordIndex::Add(Row row, std::string_view text) {
  const std::vector<std::string> terms = Terms(text);
  if (terms.empty()) return;
  lengths_.resize(row + 1);
  lengths_[row] = terms.size();
  total_length_ += terms.size();
  ++documents_;
  for (const std::string& term : terms) {
    Postings& postings = terms_[term];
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
  total_length_ -= std::exchange(lengths_[row], 0);
  --documents_;
  std::vector<std::string> terms = Terms(text);
  std::ranges::sort(terms);
  terms.erase(std::ranges::unique(terms).begin(), terms.end());
  for (const std::string& term : terms) {
    const auto found = terms_.find(term);
    if (--found->second.live == 0) terms_.erase(found);
  }
}

std::vector<ScoredRow> WordIndex::Match(std::string_view term) const {
  const auto found = terms_.find(term);
  if (found == terms_.end()) return {};
  const Postings& postings = found->second;
  const float rarity = std::log1p((documents_ - postings.live + 0.5F) / (postings.live + 0.5F));
  const float mean_length = static_cast<float>(total_length_) / documents_;
  std::vector<ScoredRow> matches;
  matches.reserve(postings.live);
  for (const auto [row, count] : postings.rows) {
    if (lengths_[row] == 0) continue;
    const float length = 1 - kLengthWeight + kLengthWeight * lengths_[row] / mean_length;
    matches.push_back({row, rarity * count * (kSaturation + 1) / (count + kSaturation * length)});
  }
  return matches;
}

size_t WordIndex::MemoryBytes() const {
  return terms_.capacity() * (sizeof(std::string) + sizeof(Postings)) +
         posting_count_ * sizeof(Posting) * 3 / 2 + lengths_.capacity() * sizeof(uint32_t);
}

}  // namespace earwitness
