#ifndef EARWITNESS_SERVER_RECALL_ANSWER_TOLD_WORDING_H_
#define EARWITNESS_SERVER_RECALL_ANSWER_TOLD_WORDING_H_

#include <string>

#include "server/recall/outcome.h"
#include "server/recall/scope.h"

namespace earwitness {

// Speaks the outcome of FIELD_ANSWER. Where there is no answer, it reads out the nearest turn.
std::string SpeakTold(const Scope& scope, const Outcome& outcome);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_ANSWER_TOLD_WORDING_H_
