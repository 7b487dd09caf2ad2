#include "server/recall/plan_rules.h"

#include <algorithm>
#include <string>
#include <string_view>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "proto/support/record_limits.h"
#include "proto/support/status_macros.h"
#include "server/recall/select/cues.h"

namespace earwitness {
namespace {

using Names = google::protobuf::RepeatedPtrField<std::string>;

template <typename... Parts>
absl::Status Require(bool holds, const Parts&... message) {
  return holds ? absl::OkStatus() : absl::InvalidArgumentError(absl::StrCat(message...));
}

absl::Status CheckList(std::string_view field, const Names& names, int limit) {
  RETURN_IF_ERROR(
      Require(names.size() <= limit, field, " has ", names.size(), " items; the most is ", limit));
  for (const std::string& name : names) RETURN_IF_ERROR(CheckText(field, name));
  return absl::OkStatus();
}

absl::Status CheckRange(std::string_view field, const v1::TimeRange& range) {
  const Interval interval = Interval::Of(range);
  return Require(interval.start <= interval.end, field, " ends before it starts");
}

// The fields that a selection and a filter share.
template <typename Message>
absl::Status CheckCues(const Message& cues, int limit, const Visibility& visibility) {
  RETURN_IF_ERROR(CheckList("speakers", cues.speakers(), limit));
  RETURN_IF_ERROR(CheckList("delivery", cues.delivery(), kMaxListItems));
  RETURN_IF_ERROR(CheckList("sounds", cues.sounds(), kMaxListItems));
  RETURN_IF_ERROR(CheckList("devices", cues.devices(), limit));
  RETURN_IF_ERROR(CheckList("sessions", cues.sessions(), limit));
  RETURN_IF_ERROR(Require(std::ranges::all_of(cues.roles(), v1::Role_IsValid),
                          "roles holds a value that is no Role"));
  return cues.delivery().empty() ? absl::OkStatus() : CheckDeliveryVisible(visibility);
}

class PlanChecker {
 public:
  explicit PlanChecker(const Visibility& visibility) : visibility_(visibility) {}

  absl::Status Check(const v1::Plan& plan) {
    RETURN_IF_ERROR(CheckStep(plan, 1));
    const bool needs_sides =
        plan.reduce() >= v1::REDUCTION_MORE_FREQUENT && plan.reduce() <= v1::REDUCTION_LATER;
    const bool allows_sides = needs_sides || plan.reduce() == v1::REDUCTION_SAME ||
                              plan.reduce() == v1::REDUCTION_DIFFERENT;
    if (plan.project().field() == v1::Projection::FIELD_ANSWER) return CheckAnswer(plan);
    if (plan.sides().empty() && !needs_sides) return CheckQuestion(plan);
    RETURN_IF_ERROR(Require(allows_sides, "sides is set, but reduce is no comparison"));
    RETURN_IF_ERROR(Require(plan.sides_size() == 2, "sides has ", plan.sides_size(),
                            " items; a comparison needs two"));
    for (int i = 0; i < 2; ++i) {
      const v1::Side& side = plan.sides(i);
      RETURN_IF_ERROR(CheckText("label", side.label()));
      RETURN_IF_ERROR(Require(!needs_sides || !side.label().empty(),
                              "a side has no label; the label is the answer if that side wins"));
      RETURN_IF_ERROR(
          Require(side.plan().sides().empty() && (side.plan().reduce() < v1::REDUCTION_SAME ||
                                                  side.plan().reduce() >= v1::REDUCTION_SUM),
                  "a side is itself a comparison; comparisons do not nest"));
      RETURN_IF_ERROR(CheckStep(side.plan(), 2));
      RETURN_IF_ERROR(CheckQuestion(SidePlan(plan, i)));
    }
    return absl::OkStatus();
  }

 private:
  static absl::Status CheckAnswer(const v1::Plan& plan) {
    const v1::Selection& select = plan.select();
    RETURN_IF_ERROR(Require(!plan.project().question().empty(),
                            "project.question is empty; FIELD_ANSWER needs a question to answer"));
    RETURN_IF_ERROR(Require(plan.reduce() <= v1::REDUCTION_ONE && plan.sides().empty(),
                            "FIELD_ANSWER takes no reduction and no sides; put what you want in "
                            "project.question"));
    return Require(select.owner().empty() && !select.has_about() && !select.has_said_or_about() &&
                       !select.has_before() && !select.has_after(),
                   "FIELD_ANSWER takes no owner, about, said_or_about, before or after; put them "
                   "in project.question");
  }

  static absl::Status CheckQuestion(const v1::Plan& plan) {
    RETURN_IF_ERROR(Require(plan.project().field() != v1::Projection::FIELD_ANSWER,
                            "a side has FIELD_ANSWER; ask for the comparison in one question"));
    return Require(
        plan.project().field() != v1::Projection::FIELD_VALUE || !plan.project().question().empty(),
        "project.question is empty; FIELD_VALUE needs a question to read the value by");
  }

  absl::Status CheckStep(const v1::Plan& plan, int depth) {
    const v1::Projection& project = plan.project();
    RETURN_IF_ERROR(Require(
        v1::Reduction_IsValid(plan.reduce()) && v1::Projection::Field_IsValid(project.field()) &&
            v1::Projection::Unit_IsValid(project.per()) &&
            v1::Projection::ValueType_IsValid(project.value_type()),
        "reduce or project holds an enum value that this daemon does not know"));
    RETURN_IF_ERROR(Require(plan.skip() >= 0, "skip is ", plan.skip(), "; it cannot be negative"));
    RETURN_IF_ERROR(Require(plan.reduce() != v1::REDUCTION_AS_OF || plan.has_as_of_time(),
                            "as_of_time is absent; REDUCTION_AS_OF needs it"));
    RETURN_IF_ERROR(CheckText("project.question", project.question()));
    if (project.field() == v1::Projection::FIELD_DELIVERY) {
      RETURN_IF_ERROR(CheckDeliveryVisible(visibility_));
    }
    return CheckSelection(plan.select(), depth);
  }

  absl::Status CheckSelection(const v1::Selection& select, int depth) {
    RETURN_IF_ERROR(Require(++selections_ <= kMaxSelections && depth <= kMaxPlanDepth,
                            "the plan is too large; it may hold ", kMaxSelections,
                            " selections, nested ", kMaxPlanDepth, " deep"));
    RETURN_IF_ERROR(CheckText("topic", select.topic()));
    RETURN_IF_ERROR(CheckText("owner", select.owner()));
    RETURN_IF_ERROR(CheckCues(select, kMaxListItems, visibility_));
    RETURN_IF_ERROR(CheckRange("said", select.said()));
    RETURN_IF_ERROR(CheckRange("about", select.about()));
    RETURN_IF_ERROR(CheckRange("said_or_about", select.said_or_about()));
    const v1::Hours& hours = select.hours();
    RETURN_IF_ERROR(Require(hours.start_hour() >= 0 && hours.start_hour() <= 23 &&
                                hours.end_hour() >= 0 && hours.end_hour() <= 24,
                            "hours runs from ", hours.start_hour(), " to ", hours.end_hour(),
                            "; it must start from 0 to 23 and end from 0 to 24"));
    for (const int day : select.weekdays()) {
      RETURN_IF_ERROR(Require(day >= 1 && day <= 7, "weekdays holds ", day,
                              "; use 1 for Monday to 7 for Sunday"));
    }
    if (select.has_before()) RETURN_IF_ERROR(CheckSelection(select.before().select(), depth + 1));
    if (select.has_after()) RETURN_IF_ERROR(CheckSelection(select.after().select(), depth + 1));
    return absl::OkStatus();
  }

  const Visibility& visibility_;
  int selections_ = 0;
};

}  // namespace

absl::Status CheckText(std::string_view field, std::string_view text) {
  return CheckLength(field, text, kMaxQueryBytes);
}

absl::Status CheckDeliveryVisible(const Visibility& visibility) {
  if (visibility.delivery) return absl::OkStatus();
  return absl::PermissionDeniedError(
      "this asks how someone sounded; use a token with the scope to read delivery");
}

absl::Status CheckPlan(const v1::Plan& plan, const Visibility& visibility) {
  return PlanChecker(visibility).Check(plan);
}

absl::Status CheckFilter(const v1::RecordFilter& filter, const Visibility& visibility) {
  RETURN_IF_ERROR(CheckCues(filter, kMaxFilterItems, visibility));
  RETURN_IF_ERROR(CheckList("external_ids", filter.external_ids(), kMaxFilterItems));
  return CheckRange("captured", filter.captured());
}

v1::Selection Inherit(const v1::Selection& outer, const v1::Selection& inner) {
  v1::Selection joined = outer;
  if (!inner.speakers().empty()) joined.clear_speakers();
  if (!inner.speakers().empty() || !inner.owner().empty()) joined.clear_owner();
  if (!inner.delivery().empty()) joined.clear_delivery();
  if (!inner.sounds().empty()) joined.clear_sounds();
  if (!inner.roles().empty()) joined.clear_roles();
  if (!inner.devices().empty()) joined.clear_devices();
  if (!inner.sessions().empty()) joined.clear_sessions();
  if (!inner.weekdays().empty()) joined.clear_weekdays();
  if (inner.has_said()) joined.clear_said();
  if (inner.has_hours()) joined.clear_hours();
  if (inner.has_about()) joined.clear_about();
  if (inner.has_said_or_about()) joined.clear_said_or_about();
  if (inner.has_before()) joined.clear_before();
  if (inner.has_after()) joined.clear_after();
  joined.MergeFrom(inner);
  if (!inner.topic().empty() && !absl::StrContains(inner.topic(), outer.topic())) {
    joined.set_topic(absl::StrCat(inner.topic(), " ", outer.topic()));
  }
  return joined;
}

v1::Plan SidePlan(const v1::Plan& comparison, int side) {
  const v1::Plan& own = comparison.sides(side).plan();
  v1::Plan plan = own;
  *plan.mutable_select() = Inherit(comparison.select(), own.select());
  *plan.mutable_project() = comparison.project();
  plan.mutable_project()->MergeFrom(own.project());
  return plan;
}

}  // namespace earwitness
