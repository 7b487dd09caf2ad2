#ifndef EARWITNESS_SERVER_RECALL_ANSWER_WORDING_H_
#define EARWITNESS_SERVER_RECALL_ANSWER_WORDING_H_

#include <string>

#include "earwitness/v1/plan.pb.h"
#include "server/recall/outcome.h"
#include "server/recall/scope.h"

namespace earwitness {

// The answer or abstention as a sentence or two, fit to be spoken to the asker.
std::string Speak(const Scope& scope, const v1::Plan& plan, const Outcome& outcome);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_ANSWER_WORDING_H_
