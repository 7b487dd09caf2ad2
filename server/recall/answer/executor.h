#ifndef EARWITNESS_SERVER_RECALL_ANSWER_EXECUTOR_H_
#define EARWITNESS_SERVER_RECALL_ANSWER_EXECUTOR_H_

#include "absl/status/statusor.h"
#include "earwitness/v1/plan.pb.h"
#include "server/recall/outcome.h"
#include "server/recall/scope.h"

namespace earwitness {

class KeptSelections;
class Models;
class ValueReader;

// Runs a plan that `CheckPlan` has passed. The confidence falls with each borderline match that
// would change the answer. It stops with an error that means nothing if `reader` is then waiting,
// and leaves in `kept` what the next run may start from.
absl::StatusOr<Outcome> Execute(const Scope& scope, const Models& models, const v1::Plan& plan,
                                ValueReader& reader, KeptSelections& kept);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_ANSWER_EXECUTOR_H_
