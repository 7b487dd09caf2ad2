#ifndef EARWITNESS_SERVER_RECALL_ANSWER_REDUCER_H_
#define EARWITNESS_SERVER_RECALL_ANSWER_REDUCER_H_

#include <vector>

#include "absl/status/statusor.h"
#include "earwitness/v1/plan.pb.h"
#include "server/recall/outcome.h"
#include "server/recall/read/projector.h"
#include "server/recall/scope.h"
#include "server/recall/select/grouping.h"

namespace earwitness {

// Runs the third step of a plan that has no sides. `occasions` are oldest first, and not empty.
// It projects only the occasions that the answer needs.
absl::StatusOr<Outcome> Reduce(const Scope& scope, const v1::Plan& plan,
                               std::vector<const Occasion*> occasions, Projector& projector);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_ANSWER_REDUCER_H_
