#ifndef EARWITNESS_SERVER_RECALL_ANSWER_RESPONSE_H_
#define EARWITNESS_SERVER_RECALL_ANSWER_RESPONSE_H_

#include "earwitness/v1/recall.pb.h"
#include "server/recall/outcome.h"
#include "server/recall/scope.h"

namespace earwitness {

// Fills in the text, values and evidence of `response`, which already holds its plan.
void RenderOutcome(const Scope& scope, const Outcome& outcome, v1::AskResponse& response);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_ANSWER_RESPONSE_H_
