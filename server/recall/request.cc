#include "server/recall/request.h"

#include "absl/strings/str_cat.h"

namespace earwitness {

const VectorIndex* TextVectors(const SpaceView& view, const Models& models) {
  return view->Vectors(stored::KIND_WORDS, models.text_encoder().model_id());
}

absl::StatusOr<Row> FindQuestion(const RecordReader& reader, const std::string& id) {
  if (id.empty()) return kNoRow;
  const Row row = reader.view()->Find(ParseId(id));
  if (row != kNoRow && reader.Visible(row)) return row;
  return absl::NotFoundError("question_record_id names no record of this space");
}

absl::Status CheckBudget(int tokens) {
  if (tokens >= 0) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("prompt_token_budget is ", tokens, "; use 0 for no prompt block"));
}

}  // namespace earwitness
