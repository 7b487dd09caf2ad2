#ifndef EARWITNESS_SERVER_RECALL_PLANNER_TURN_KIND_H_
#define EARWITNESS_SERVER_RECALL_PLANNER_TURN_KIND_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "earwitness/v1/listen.pb.h"

namespace earwitness {

class QuestionTagger;

// Tells a question to the memory from a fact and from other talk, by the words alone. A text with
// no words is TURN_KIND_UNSPECIFIED. Thread-safe.
absl::StatusOr<v1::ClassifyTurnResponse> JudgeTurn(const QuestionTagger& tagger,
                                                   std::string_view text);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_PLANNER_TURN_KIND_H_
