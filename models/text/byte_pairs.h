#ifndef EARWITNESS_MODELS_TEXT_BYTE_PAIRS_H_
#define EARWITNESS_MODELS_TEXT_BYTE_PAIRS_H_

#include <array>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "models/runtime/pack.h"
#include "models/text/text_token.h"

namespace earwitness {

// RoBERTa's byte-level tokeniser. Text that spells a special token, such as "</s>", is ordinary
// text.
class BytePairs {
 public:
  static constexpr int64_t kStart = 0;
  static constexpr int64_t kSeparator = 2;

  static absl::StatusOr<std::unique_ptr<BytePairs>> Load(const Pack& pack, ModelRole role);

  // The first `max_tokens` tokens of `text`, without kStart and kSeparator. They cover the text
  // with no gaps, so a word's first token includes the space before it.
  std::vector<TextToken> Tokenize(std::string_view text, size_t max_tokens) const;

 private:
  struct Merge {
    int rank = 0;
    int id = 0;
  };

  BytePairs() = default;
  void MergeAll(std::vector<TextToken>& word) const;

  std::array<int, 256> byte_ids_ = {};
  absl::flat_hash_map<std::pair<int, int>, Merge> merges_;
};

}  // namespace earwitness

#endif  // EARWITNESS_MODELS_TEXT_BYTE_PAIRS_H_
