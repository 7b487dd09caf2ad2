#ifndef EARWITNESS_SERVER_RECALL_ANSWER_SILENCE_H_
#define EARWITNESS_SERVER_RECALL_ANSWER_SILENCE_H_

#include "earwitness/v1/plan.pb.h"
#include "server/recall/outcome.h"
#include "server/recall/scope.h"
#include "server/recall/select/selector.h"

namespace earwitness {

// What it means that nothing matched: `no` or `0` where the thing would have been heard and kept,
// and otherwise the reason why nobody can tell.
Outcome ExplainSilence(const Scope& scope, const v1::Plan& plan, const Selected& selected);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_ANSWER_SILENCE_H_
