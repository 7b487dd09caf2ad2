#ifndef EARWITNESS_SERVER_RECALL_PLANNER_FOLLOW_UP_H_
#define EARWITNESS_SERVER_RECALL_PLANNER_FOLLOW_UP_H_

#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "earwitness/v1/plan.pb.h"
#include "server/recall/planner/planner.h"

namespace earwitness {

// Plans a follow-up to a question about the record, such as `and yesterday?` or `what about Ben?`:
// it is `earlier`, with the speakers, time, sound, delivery, topic or turn that the follow-up
// names. Gives nothing if `question` is no such follow-up, or `earlier` is no plan about the
// record. Thread-safe.
absl::StatusOr<std::optional<v1::Plan>> PlanFollowUp(const QuestionTagger& tagger,
                                                     std::string_view question,
                                                     const v1::Plan& earlier,
                                                     const QuestionContext& context);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_PLANNER_FOLLOW_UP_H_
