#include "models/text/question_tagger.h"

#include "models/runtime/network.h"
#include "models/text/word_piece.h"
#include "proto/support/status_macros.h"

namespace earwitness {

absl::StatusOr<std::unique_ptr<QuestionTagger>> QuestionTagger::Load(const Pack& pack) {
  std::unique_ptr<QuestionTagger> tagger(new QuestionTagger);
  ASSIGN_OR_RETURN(const Pack::Model* model, pack.Find(ModelRole::kPlanner));
  tagger->forms_ = model->labels;
  ASSIGN_OR_RETURN(tagger->tokenizer_, WordPiece::Load(pack, ModelRole::kPlanner));
  ASSIGN_OR_RETURN(tagger->network_, Network::Load(pack, ModelRole::kPlanner));
  return tagger;
}

QuestionTagger::~QuestionTagger() = default;

absl::StatusOr<QuestionTagger::Tags> QuestionTagger::Tag(
    absl::Span<const std::string> words) const {
  // The network has 512 positions.
  constexpr size_t kMaxTokensInWord = 4;
  std::vector<int64_t> ids = {WordPiece::kStart};
  std::vector<size_t> starts;
  for (const std::string& word : words) {
    starts.push_back(ids.size());
    for (const TextToken& token : tokenizer_->Tokenize(word, kMaxTokensInWord)) {
      ids.push_back(token.id);
    }
    if (ids.size() == starts.back()) ids.push_back(WordPiece::kUnknown);
  }
  ids.push_back(WordPiece::kSeparator);
  ASSIGN_OR_RETURN(const std::vector<Tensor> outputs, network_->Run({Tensor::Tokens(ids)}));
  // The outputs are in the order of the heads in models/pack/planner.py.
  const auto row = [&](size_t head, size_t at = 0, size_t rows = 1) {
    const absl::Span<const float> all = outputs[head].floats();
    const absl::Span<const float> one = all.subspan(at * (all.size() / rows), all.size() / rows);
    return Chances(one.begin(), one.end());
  };
  Tags tags = {.purpose = row(0), .form = row(1), .unit = row(2), .value_type = row(3)};
  for (const size_t start : starts) {
    tags.words.push_back({.slot = row(4, start, ids.size()),
                          .part = row(5, start, ids.size()),
                          .read = row(6, start, ids.size())[1]});
  }
  return tags;
}

}  // namespace earwitness
