// What `Ask` and `Search` both take from a request and its space.
#ifndef EARWITNESS_SERVER_RECALL_REQUEST_H_
#define EARWITNESS_SERVER_RECALL_REQUEST_H_

#include <string>

#include "absl/status/statusor.h"
#include "models/models.h"
#include "server/speakers/record_reader.h"

namespace earwitness {

// The space's vectors from the text model in use, or null.
const VectorIndex* TextVectors(const SpaceView& view, const Models& models);

// The row of `question_record_id`, or kNoRow for an empty id.
absl::StatusOr<Row> FindQuestion(const RecordReader& reader, const std::string& id);

// Checks `prompt_token_budget`.
absl::Status CheckBudget(int tokens);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_REQUEST_H_
