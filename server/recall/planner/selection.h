#ifndef EARWITNESS_SERVER_RECALL_PLANNER_SELECTION_H_
#define EARWITNESS_SERVER_RECALL_PLANNER_SELECTION_H_

#include "earwitness/v1/plan.pb.h"
#include "server/recall/planner/planner.h"
#include "server/recall/planner/reading.h"

namespace earwitness::planner {

// What the words of one part of a question select. It resolves the closed classes: names, label
// words and times. It sets no anchor.
v1::Selection SelectionOf(const Reading& reading, Part part, const QuestionContext& context);

// Moves a selection's dates to the plan, as the moment at which to take the value. Returns false if
// it has none.
bool TakeMoment(absl::Time now, v1::Plan& plan);

}  // namespace earwitness::planner

#endif  // EARWITNESS_SERVER_RECALL_PLANNER_SELECTION_H_
