#include "models/text/reranker.h"

#include "models/runtime/network.h"
#include "models/text/word_piece.h"
#include "proto/support/status_macros.h"

namespace earwitness {

absl::StatusOr<std::unique_ptr<Reranker>> Reranker::Load(const Pack& pack) {
  std::unique_ptr<Reranker> reranker(new Reranker);
  ASSIGN_OR_RETURN(reranker->tokenizer_, WordPiece::Load(pack, ModelRole::kReranker));
  ASSIGN_OR_RETURN(reranker->network_, Network::Load(pack, ModelRole::kReranker));
  return reranker;
}

Reranker::~Reranker() = default;

absl::StatusOr<float> Reranker::Score(std::string_view query, std::string_view passage) const {
  std::vector<int64_t> ids = {WordPiece::kStart};
  const auto append = [&](std::string_view text, size_t max_tokens) {
    for (const TextToken& token : tokenizer_->Tokenize(text, max_tokens)) ids.push_back(token.id);
    ids.push_back(WordPiece::kSeparator);
  };
  append(query, kMaxTokens / 4);
  std::vector<int64_t> segments(ids.size(), 0);
  append(passage, kMaxTokens - ids.size() - 1);
  segments.resize(ids.size(), 1);
  ASSIGN_OR_RETURN(const std::vector<Tensor> outputs,
                   network_->Run({Tensor::Tokens(ids), Tensor::Tokens(segments)}));
  return outputs[0].floats()[0];
}

}  // namespace earwitness
