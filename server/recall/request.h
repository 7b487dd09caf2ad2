// What `Ask` and `Search` both take from a request and its space.
#ifndef EARWITNESS_SERVER_RECALL_REQUEST_H_
#define EARWITNESS_SERVER_RECALL_REQUEST_H_

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "models/models.h"
#include "server/speakers/record_reader.h"

namespace earwitness {

// The space's vectors from the text model in use, or null.
const VectorIndex* TextVectors(const SpaceView& view, const Models& models);

// `visibility` for whoever asks: the person named, or else the speaker of the stored question, or
// else the voice that was `heard` to ask, or else the owner. A voice that is unknown, or was only
// guessed, sees no private record.
Visibility ForAsker(const SpaceView& view, const Visibility& visibility, std::string_view named,
                    std::string_view question_record_id,
                    std::optional<VoiceId> heard = std::nullopt);

// The row of `question_record_id`, or kNoRow for an empty id.
absl::StatusOr<Row> FindQuestion(const RecordReader& reader, const std::string& id);

// Checks `prompt_token_budget`.
absl::Status CheckBudget(int tokens);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_REQUEST_H_
