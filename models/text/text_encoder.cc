#include "models/text/text_encoder.h"

#include <utility>

#include "models/runtime/network.h"
#include "models/text/word_piece.h"
#include "proto/support/status_macros.h"

namespace earwitness {

absl::StatusOr<std::unique_ptr<TextEncoder>> TextEncoder::Load(const Pack& pack) {
  constexpr ModelRole kRole = ModelRole::kTextEncoder;
  std::unique_ptr<TextEncoder> encoder(new TextEncoder);
  ASSIGN_OR_RETURN(const Pack::Model* model, pack.Find(kRole));
  encoder->model_id_ = model->id;
  ASSIGN_OR_RETURN(encoder->dimension_, pack.Setting(kRole, "dimension"));
  ASSIGN_OR_RETURN(encoder->tokenizer_, WordPiece::Load(pack, kRole));
  ASSIGN_OR_RETURN(encoder->network_, Network::Load(pack, kRole));
  return encoder;
}

TextEncoder::~TextEncoder() = default;

bool TextEncoder::Knows(std::string_view word) const { return tokenizer_->Has(word); }

absl::StatusOr<std::vector<float>> TextEncoder::Embed(std::string_view text) const {
  ASSIGN_OR_RETURN(Encoding encoding, Encode(text));
  return std::move(encoding.pooled);
}

absl::StatusOr<TextEncoder::Encoding> TextEncoder::Encode(std::string_view text) const {
  const std::vector<TextToken> tokens = tokenizer_->Tokenize(text, kMaxTokens - 2);
  std::vector<int64_t> ids = {WordPiece::kStart};
  for (const TextToken& token : tokens) ids.push_back(token.id);
  ids.push_back(WordPiece::kSeparator);
  ASSIGN_OR_RETURN(const std::vector<Tensor> outputs, network_->Run({Tensor::Tokens(ids)}));

  Encoding encoding{.pooled = std::vector<float>(dimension_)};
  for (size_t i = 0; i < ids.size(); ++i) {
    const absl::Span<const float> row = outputs[0].floats().subspan(i * dimension_, dimension_);
    for (size_t j = 0; j < row.size(); ++j) encoding.pooled[j] += row[j];
    if (i == 0 || i > tokens.size()) continue;
    encoding.tokens.push_back({.begin = tokens[i - 1].begin,
                               .end = tokens[i - 1].end,
                               .vector = {row.begin(), row.end()}});
  }
  Normalize(absl::MakeSpan(encoding.pooled));
  return encoding;
}

}  // namespace earwitness
