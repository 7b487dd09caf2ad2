#include "server/recall/request.h"

#include "absl/strings/str_cat.h"
#include "server/speakers/identify.h"

namespace earwitness {

const VectorIndex* TextVectors(const SpaceView& view, const Models& models) {
  return view->Vectors(stored::KIND_WORDS, models.text_encoder().model_id());
}

Visibility ForAsker(const SpaceView& view, const Visibility& visibility, std::string_view named,
                    std::string_view question_record_id, std::optional<VoiceId> heard) {
  Visibility seen = visibility.For(*view, named);
  if (!named.empty() || visibility.only_voice) return seen;
  if (const Row row = view->Find(ParseId(question_record_id)); row != kNoRow) {
    seen.asker = view.speaker_confidence(row) > kGuessedSpeaker ? view->voice(row) : 0;
  } else if (heard) {
    seen.asker = *heard;
  }
  return seen;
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
