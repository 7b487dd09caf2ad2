#ifndef EARWITNESS_MODELS_TEXT_RERANKER_H_
#define EARWITNESS_MODELS_TEXT_RERANKER_H_

#include <memory>
#include <string_view>

#include "absl/status/statusor.h"

namespace earwitness {

class Network;
class Pack;
class WordPiece;

// Judges how well a passage answers a query, reading the two together.
class Reranker {
 public:
  // Of both texts together. The query keeps at most a quarter.
  static constexpr int kMaxTokens = 256;

  static absl::StatusOr<std::unique_ptr<Reranker>> Load(const Pack& pack);
  ~Reranker();

  // Returns a logit, from about -11 (unrelated) to 11. The cost is in step with the tokens.
  absl::StatusOr<float> Score(std::string_view query, std::string_view passage) const;

 private:
  Reranker() = default;

  std::unique_ptr<Network> network_;
  std::unique_ptr<WordPiece> tokenizer_;
};

}  // namespace earwitness

#endif  // EARWITNESS_MODELS_TEXT_RERANKER_H_
