#ifndef EARWITNESS_MODELS_SPEECH_TOKEN_TABLE_H_
#define EARWITNESS_MODELS_SPEECH_TOKEN_TABLE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/types/span.h"

namespace earwitness {

// The text of a recogniser's tokens. Token 0 ends a transcript; other tokens with no text are
// prompts, and are never chosen. Each `scores` argument has a log probability for every token.
class TokenTable {
 public:
  static constexpr int64_t kEnd = 0;
  static constexpr int64_t kNone = -1;

  explicit TokenTable(std::vector<std::string> spellings);

  size_t size() const { return spellings_.size(); }
  const std::string& spelling(int64_t token) const { return spellings_[token]; }

  int64_t Best(absl::Span<const float> scores) const;
  // The best token that does not lengthen the word before it.
  int64_t BestAfterWord(absl::Span<const float> scores) const;
  // The best token that `lower_case` starts with, in any case; or kNone.
  int64_t BestPrefixOf(std::string_view lower_case, absl::Span<const float> scores) const;

 private:
  std::vector<std::string> spellings_;
  // Prompts come first, and this is the first token after them.
  size_t first_text_ = 1;
  // The tokens with text, sorted without regard to case.
  std::vector<int> sorted_;
};

}  // namespace earwitness

#endif  // EARWITNESS_MODELS_SPEECH_TOKEN_TABLE_H_
