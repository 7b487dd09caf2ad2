#include "models/speech/token_table.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/strings/ascii.h"

namespace earwitness {
namespace {

char Lower(char letter) { return absl::ascii_tolower(letter); }

}  // namespace

TokenTable::TokenTable(std::vector<std::string> spellings) : spellings_(std::move(spellings)) {
  while (first_text_ < size() && spellings_[first_text_].empty()) ++first_text_;
  sorted_.resize(size() - std::min(size(), first_text_));
  std::iota(sorted_.begin(), sorted_.end(), first_text_);
  std::ranges::sort(sorted_, [this](int a, int b) {
    return std::ranges::lexicographical_compare(spellings_[a], spellings_[b], {}, Lower, Lower);
  });
}

int64_t TokenTable::Best(absl::Span<const float> scores) const {
  int64_t best = kEnd;
  float best_score = scores[kEnd];
  for (size_t token = first_text_; token < size(); ++token) {
    if (scores[token] > best_score) {
      best = token;
      best_score = scores[token];
    }
  }
  return best;
}

int64_t TokenTable::BestAfterWord(absl::Span<const float> scores) const {
  int64_t best = kEnd;
  for (size_t token = first_text_; token < size(); ++token) {
    if (scores[token] <= scores[best]) continue;
    const char first = spellings_[token][0];
    if (first == ' ' || absl::ascii_ispunct(first)) best = token;
  }
  return best;
}

int64_t TokenTable::BestPrefixOf(std::string_view lower_case,
                                 absl::Span<const float> scores) const {
  int64_t best = kNone;
  // The tokens that share the first `length` letters; those with no more letters sort first.
  std::ranges::subrange candidates(sorted_);
  for (size_t length = 1; length <= lower_case.size() && !candidates.empty(); ++length) {
    candidates = std::ranges::equal_range(candidates, lower_case[length - 1], {}, [&](int token) {
      return Lower(spellings_[token][length - 1]);
    });
    for (; !candidates.empty() && spellings_[candidates[0]].size() == length;
         candidates.advance(1)) {
      if (best == kNone || scores[candidates[0]] > scores[best]) best = candidates[0];
    }
  }
  return best;
}

}  // namespace earwitness
