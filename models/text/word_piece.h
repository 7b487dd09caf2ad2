#ifndef EARWITNESS_MODELS_TEXT_WORD_PIECE_H_
#define EARWITNESS_MODELS_TEXT_WORD_PIECE_H_

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "models/runtime/pack.h"
#include "models/text/text_token.h"

namespace earwitness {

// BERT's uncased tokeniser. Text that spells a special token, such as "[SEP]", is ordinary text.
class WordPiece {
 public:
  static constexpr int64_t kUnknown = 100;
  static constexpr int64_t kStart = 101;
  static constexpr int64_t kSeparator = 102;

  static absl::StatusOr<std::unique_ptr<WordPiece>> Load(const Pack& pack, ModelRole role);

  // The first `max_tokens` tokens of `text`, without kStart and kSeparator.
  std::vector<TextToken> Tokenize(std::string_view text, size_t max_tokens) const;
  // Whether a word in lower case is one token.
  bool Has(std::string_view word) const { return ids_.contains(word); }

 private:
  // A character in lower case and without accents, and the bytes that it came from.
  struct Letter {
    std::string folded;
    int begin = 0;
    int end = 0;
  };

  WordPiece() = default;
  void AppendWord(absl::Span<const Letter> word, std::vector<TextToken>& tokens) const;

  absl::flat_hash_map<std::string, int> ids_;
};

}  // namespace earwitness

#endif  // EARWITNESS_MODELS_TEXT_WORD_PIECE_H_
