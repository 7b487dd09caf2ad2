#ifndef EARWITNESS_SERVER_RECALL_PLAN_RULES_H_
#define EARWITNESS_SERVER_RECALL_PLAN_RULES_H_

#include <cstddef>
#include <string_view>

#include "absl/status/status.h"
#include "earwitness/v1/plan.pb.h"
#include "earwitness/v1/record.pb.h"
#include "server/speakers/record_reader.h"

namespace earwitness {

// The limits that plan.proto and recall.proto state.
inline constexpr size_t kMaxQueryBytes = 1000;
inline constexpr int kMaxListItems = 32;
inline constexpr int kMaxSelections = 16;
inline constexpr int kMaxPlanDepth = 4;
inline constexpr int kMaxFilterItems = 1000;

// INVALID_ARGUMENT names the field that is malformed or over a limit. PERMISSION_DENIED is for a
// use of delivery that `visibility` does not allow.
absl::Status CheckPlan(const v1::Plan& plan, const Visibility& visibility);
absl::Status CheckFilter(const v1::RecordFilter& filter, const Visibility& visibility);
absl::Status CheckText(std::string_view field, std::string_view text);
absl::Status CheckDeliveryVisible(const Visibility& visibility);

// `inner` with each field that it leaves unset taken from `outer`. Their topics are joined.
v1::Selection Inherit(const v1::Selection& outer, const v1::Selection& inner);
// The plan of one side of a comparison, with what it inherits.
v1::Plan SidePlan(const v1::Plan& comparison, int side);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_PLAN_RULES_H_
