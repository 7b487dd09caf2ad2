#include "server/recall/planner/follow_up.h"

#include <algorithm>
#include <optional>
#include <string_view>
#include <vector>

#include "proto/support/status_macros.h"
#include "server/recall/planner/reading.h"
#include "server/recall/planner/selection.h"
#include "server/sounds/sound_names.h"

namespace earwitness::planner {
namespace {

// `And the dog?` names a sound after a question about a sound, and otherwise a topic.
void SettleSoundOrTopic(const v1::Selection& earlier, const QuestionContext& context,
                        Reading& reading) {
  const auto names_thing = [](const TaggedWord& word) {
    return word.slot == Slot::kSound || word.slot == Slot::kTopic;
  };
  std::vector<TaggedWord> thing = reading.words;
  std::erase_if(thing, [&](const TaggedWord& word) { return !names_thing(word); });
  const bool sound = (!earlier.sounds().empty() || earlier.topic().empty()) &&
                     !FindSoundMentions(Join(thing), context.sounds).empty();
  for (TaggedWord& word : reading.words) {
    if (names_thing(word)) word.slot = sound ? Slot::kSound : Slot::kTopic;
  }
}

// `And the first time?`, `and before that?`. Returns whether the follow-up names such a turn.
bool ReplaceTurn(const Reading& reading, v1::Plan& plan) {
  const auto has = [&](Slot slot) {
    return std::ranges::count(reading.words, slot, &TaggedWord::slot) > 0;
  };
  const bool latest = plan.reduce() <= v1::REDUCTION_ONE || plan.reduce() == v1::REDUCTION_LATEST;
  if (!latest && plan.reduce() != v1::REDUCTION_FIRST) return false;
  if (has(Slot::kFirst) || has(Slot::kLast)) {
    plan.set_reduce(has(Slot::kFirst) ? v1::REDUCTION_FIRST : v1::REDUCTION_LATEST);
    plan.set_skip(0);
    return true;
  }
  if (!has(Slot::kPrevious) || !latest) return false;
  plan.set_reduce(v1::REDUCTION_LATEST);
  // The client gives the plan, and no store holds so many occasions.
  plan.set_skip(std::min(plan.skip(), 1 << 30) + 1);
  return true;
}

// Puts each thing that `named` holds in the place of its kind.
void ReplaceCues(const v1::Selection& named, v1::Selection& select) {
  if (!named.speakers().empty()) {
    select.clear_speakers();
    select.clear_owner();
  }
  if (!named.delivery().empty()) select.clear_delivery();
  if (!named.sounds().empty()) select.clear_sounds();
  if (!named.weekdays().empty()) select.clear_weekdays();
  if (named.has_hours()) select.clear_hours();
  if (named.has_said() || named.has_about() || named.has_said_or_about()) {
    select.clear_said();
    select.clear_about();
    select.clear_said_or_about();
  }
  select.MergeFrom(named);
}

// Whether the earlier plan has a place for what the follow-up names.
bool Fits(const v1::Selection& named, const v1::Plan& earlier) {
  if (!named.topic().empty() &&
      (earlier.select().topic().empty() || !earlier.project().question().empty())) {
    return false;
  }
  // The sides of a comparison would override it.
  return std::ranges::none_of(earlier.sides(), [&](const v1::Side& side) {
    const v1::Selection& own = side.plan().select();
    return (!named.speakers().empty() && !own.speakers().empty()) ||
           (!named.delivery().empty() && !own.delivery().empty()) ||
           (!named.sounds().empty() && !own.sounds().empty()) ||
           (named.has_said() && own.has_said());
  });
}

}  // namespace
}  // namespace earwitness::planner

namespace earwitness {

absl::StatusOr<std::optional<v1::Plan>> PlanFollowUp(const QuestionTagger& tagger,
                                                     std::string_view question,
                                                     const v1::Plan& earlier,
                                                     const QuestionContext& context) {
  if (earlier.ByteSizeLong() == 0 || earlier.project().field() == v1::Projection::FIELD_ANSWER) {
    return std::nullopt;
  }
  ASSIGN_OR_RETURN(planner::Reading reading, planner::ReadQuestion(tagger, question, context));
  if (reading.Chance({planner::Purpose::kFollowUp}) < planner::kLikely) return std::nullopt;
  // A follow-up has no form and no parts of its own.
  reading.field = "words";
  reading.reduction = "one";
  for (planner::TaggedWord& word : reading.words) word.part = planner::Part::kMain;
  planner::SettleSoundOrTopic(earlier.select(), context, reading);
  const v1::Selection named = SelectionOf(reading, planner::Part::kMain, context);
  v1::Plan plan = earlier;
  const bool other_turn = planner::ReplaceTurn(reading, plan);
  if ((!other_turn && named.ByteSizeLong() == 0) || !planner::Fits(named, earlier)) {
    return std::nullopt;
  }
  planner::ReplaceCues(named, *plan.mutable_select());
  if (plan.reduce() == v1::REDUCTION_AS_OF) planner::TakeMoment(context.now, plan);
  // After `who shouted?`, `what about Ben?` asks whether he did.
  if (!named.speakers().empty() && plan.project().field() == v1::Projection::FIELD_SPEAKER &&
      plan.sides().empty()) {
    plan.clear_project();
    plan.clear_skip();
    plan.set_reduce(v1::REDUCTION_ANY);
  }
  return plan;
}

}  // namespace earwitness
