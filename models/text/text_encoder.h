#ifndef EARWITNESS_MODELS_TEXT_TEXT_ENCODER_H_
#define EARWITNESS_MODELS_TEXT_TEXT_ENCODER_H_

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace earwitness {

class Network;
class Pack;
class WordPiece;

// Turns text into vectors that are near when the meanings are. It reads the first kMaxTokens.
class TextEncoder {
 public:
  static constexpr int kMaxTokens = 256;

  struct TokenVector {
    // The token's bytes in the text. A word may have several tokens, which then touch.
    int begin = 0;
    int end = 0;
    // The last layer's output, not of unit length.
    std::vector<float> vector;
  };

  struct Encoding {
    // What Embed() returns.
    std::vector<float> pooled;
    // In order, without the marks of start and end.
    std::vector<TokenVector> tokens;
  };

  static absl::StatusOr<std::unique_ptr<TextEncoder>> Load(const Pack& pack);
  ~TextEncoder();

  // Returns a unit vector.
  absl::StatusOr<std::vector<float>> Embed(std::string_view text) const;
  absl::StatusOr<Encoding> Encode(std::string_view text) const;

  // Whether a word in lower case is among the 20,000 or so commonest words and names of English.
  bool Knows(std::string_view word) const;

  // Names the embedding space. Vectors of two ids must never be compared.
  const std::string& model_id() const { return model_id_; }
  int dimension() const { return dimension_; }

 private:
  TextEncoder() = default;

  std::unique_ptr<Network> network_;
  std::unique_ptr<WordPiece> tokenizer_;
  std::string model_id_;
  int dimension_ = 0;
};

}  // namespace earwitness

#endif  // EARWITNESS_MODELS_TEXT_TEXT_ENCODER_H_
