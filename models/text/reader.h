#ifndef EARWITNESS_MODELS_TEXT_READER_H_
#define EARWITNESS_MODELS_TEXT_READER_H_

#include <memory>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace earwitness {

class BytePairs;
class Network;
class Pack;

// Finds the words of a passage that answer a question.
class Reader {
 public:
  // Of both texts together. The question keeps at most 64.
  static constexpr int kMaxTokens = 384;

  struct Span {
    // Bytes of the passage, on word boundaries.
    int begin = 0;
    int end = 0;
    // The sum of the logits of starting and ending here.
    float score = 0;
    // `score` less that of "the passage has no answer". Right answers often fall a little below 0.
    float margin = 0;
  };

  static absl::StatusOr<std::unique_ptr<Reader>> Load(const Pack& pack);
  ~Reader();

  // Returns up to `max_spans` spans, best first; they may overlap. None if the passage has no
  // words.
  absl::StatusOr<std::vector<Span>> Read(std::string_view question, std::string_view passage,
                                         int max_spans) const;

 private:
  Reader() = default;

  std::unique_ptr<Network> network_;
  std::unique_ptr<BytePairs> tokenizer_;
};

}  // namespace earwitness

#endif  // EARWITNESS_MODELS_TEXT_READER_H_
