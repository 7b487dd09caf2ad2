// Takes a question through its plan to an answer or an abstention.

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "proto/support/proto_time.h"
#include "proto/support/status_macros.h"
#include "server/english/pronouns.h"
#include "server/recall/answer/executor.h"
#include "server/recall/answer/response.h"
#include "server/recall/inquiry.h"
#include "server/recall/plan_rules.h"
#include "server/recall/planner/follow_up.h"
#include "server/recall/planner/planner.h"
#include "server/recall/request.h"
#include "server/recall/search/prompt_block.h"
#include "server/speakers/names.h"

namespace earwitness {
namespace {

using v1::Abstention;

// An answer that is less likely than not is withheld.
constexpr float kLeastRecordConfidence = 0.5F;
// On the reader's held-fit histories, five in six of the answers above this are right.
constexpr float kLeastToldConfidence = 0.6F;

absl::Status CheckAsk(const v1::AskRequest& request, const HeardQuery* heard) {
  if (request.has_audio()
          ? heard == nullptr
          : !request.has_plan() && absl::StripAsciiWhitespace(request.text()).empty()) {
    return absl::InvalidArgumentError("the question is empty; give text, audio or a plan");
  }
  if (!(request.min_confidence() >= 0 && request.min_confidence() <= 1)) {
    return absl::InvalidArgumentError(
        absl::StrCat("min_confidence is ", request.min_confidence(), "; it must be from 0 to 1"));
  }
  RETURN_IF_ERROR(CheckText("asker", request.asker()));
  RETURN_IF_ERROR(CheckText("follows.question", request.follows().question()));
  RETURN_IF_ERROR(CheckText("the question", heard != nullptr ? heard->text : request.text()));
  return CheckBudget(request.prompt_token_budget());
}

// A name comes before a stored question's speaker, and that before a spoken question's voice.
v1::Attribution FindAsker(const v1::AskRequest& request, const RecordReader& reader, Row question,
                          const HeardQuery* heard) {
  if (request.asker().empty() && question != kNoRow) return reader.Render(question).speaker();
  const bool named = !request.asker().empty();
  const bool known = heard != nullptr && heard->speaker != 0;
  const VoiceId spoke = known ? heard->speaker : reader.visibility().For(*reader.view(), "").asker;
  const stored::Voice* voice =
      reader.view()->FindVoice(named ? FindSpeaker(*reader.view(), request.asker()) : spoke);
  v1::Attribution asker;
  if (voice == nullptr) return asker;
  asker = reader.Identify(voice->id());
  asker.set_confidence(named || !known ? 1 : heard->speaker_confidence);
  asker.set_supplied(named);
  return asker;
}

QuestionContext ContextOf(const Scope& scope, bool spoken) {
  QuestionContext context{.now = scope.now(), .zone = scope.zone()};
  context.transcribed = spoken;
  for (const auto& [id, voice] : scope.index().voices()) {
    if (!voice.name().empty()) context.names.push_back(voice.name());
    context.names.insert(context.names.end(), voice.aliases().begin(), voice.aliases().end());
  }
  for (const auto& [id, sound] : scope.index().taught_sounds())
    context.sounds.push_back(sound.name());
  absl::flat_hash_set<Symbol> sounds;
  absl::flat_hash_set<Symbol> deliveries;
  const Visibility& visibility = scope.reader().visibility();
  if (scope.reader().hides_rows()) {
    for (const Row row : scope.rows()) {
      for (const SoundTag& tag : scope.sounds(row)) sounds.insert(tag.label);
      deliveries.insert(scope.supplied_delivery(row).begin(), scope.supplied_delivery(row).end());
    }
  } else {
    for (const auto& [label, count] : scope.index().sound_labels()) sounds.insert(label);
    for (const auto& [label, count] : scope.index().delivery_labels()) deliveries.insert(label);
  }
  if (!visibility.delivery) deliveries.clear();
  for (const Symbol label : sounds) context.sounds.push_back(scope.index().Name(label));
  for (const Symbol label : deliveries) context.deliveries.push_back(scope.index().Name(label));
  std::ranges::sort(context.sounds);
  std::ranges::sort(context.deliveries);
  return context;
}

// `Who said that?` and `how did she sound?` are about the turn that gave the answer before.
void PointAtAnswer(const v1::AskResponse& earlier, v1::Plan& plan) {
  const v1::Projection::Field field = plan.project().field();
  if (earlier.values_size() != 1 || !earlier.values(0).has_time() ||
      field < v1::Projection::FIELD_SPEAKER || field > v1::Projection::FIELD_TIME ||
      (plan.reduce() > v1::REDUCTION_ONE && plan.reduce() != v1::REDUCTION_LATEST) ||
      !plan.select().topic().empty() || plan.select().has_said() ||
      !plan.select().sounds().empty()) {
    return;
  }
  const absl::Time said = FromProto(earlier.values(0).time());
  *plan.mutable_select()->mutable_said()->mutable_start_time() = ToProto(said);
  *plan.mutable_select()->mutable_said()->mutable_end_time() =
      ToProto(said + absl::Milliseconds(1));
}

void Withhold(Outcome& outcome, Abstention::Reason reason) {
  outcome.refusal = Refusal{reason};
  outcome.values.clear();
  outcome.replaced.clear();
}

}  // namespace

Inquiry::Inquiry(const Models& models, const v1::AskRequest& request, const Visibility& visibility)
    : models_(models),
      request_(request),
      visibility_(visibility),
      now_(request.has_now() ? FromProto(request.now()) : absl::Now()) {}

absl::Status Inquiry::Advance(const SpaceView& view) {
  const HeardQuery* heard = heard_ ? &*heard_ : nullptr;
  RETURN_IF_ERROR(CheckAsk(request_, heard));
  const RecordReader reader(
      view, ForAsker(view, visibility_, request_.asker(), request_.question_record_id(),
                     heard != nullptr ? std::optional(heard->speaker) : std::nullopt));
  ASSIGN_OR_RETURN(const Row question, FindQuestion(reader, request_.question_record_id()));
  const v1::Attribution asker = FindAsker(request_, reader, question, heard);
  const Scope scope(reader, now_, ParseId(asker.id()), question,
                    /*stranger=*/!request_.asker().empty() && asker.id().empty());
  if (!understood_) RETURN_IF_ERROR(Understand(scope));
  ASSIGN_OR_RETURN(std::optional<Outcome> outcome, RunPlan(scope));
  if (!outcome) return absl::OkStatus();
  if (!asker.id().empty()) *response_.mutable_asker() = asker;
  Reply(scope, *std::move(outcome));
  return absl::OkStatus();
}

absl::Status Inquiry::Read() {
  return told_ ? told_->Read(models_.reader()) : value_reader_.ReadWaiting(models_.reader());
}

absl::Status Inquiry::Understand(const Scope& scope) {
  understood_ = true;
  Understanding understood{Understanding::kPlanned, request_.plan(), 1};
  if (!request_.has_plan()) {
    response_.set_question(heard_ ? heard_->text : request_.text());
    const QuestionContext context = ContextOf(scope, heard_.has_value());
    ASSIGN_OR_RETURN(
        const std::optional<v1::Plan> followed,
        PlanFollowUp(models_.planner(), response_.question(), request_.follows().plan(), context));
    if (followed) {
      understood.plan = *followed;
    } else {
      ASSIGN_OR_RETURN(understood, PlanQuestion(models_.planner(), response_.question(), context));
      if (LeansOnEarlier(response_.question())) PointAtAnswer(request_.follows(), understood.plan);
    }
  }
  const absl::Status checked = CheckPlan(understood.plan, visibility_);
  if (!request_.has_plan() && absl::IsInvalidArgument(checked)) {
    understood = {};
  } else {
    RETURN_IF_ERROR(checked);
  }
  if (understood.outcome != Understanding::kPlanned) {
    unplanned_ = understood.outcome == Understanding::kNotKnowable
                     ? Abstention::REASON_NOT_KNOWABLE
                     : Abstention::REASON_NOT_UNDERSTOOD;
  } else if (understood.plan.project().field() == v1::Projection::FIELD_ANSWER) {
    ASSIGN_OR_RETURN(told_,
                     ToldQuestion::Pose(scope, models_, understood.plan, request_.follows()));
  } else {
    plan_confidence_ = understood.confidence;
  }
  *response_.mutable_plan() = std::move(understood.plan);
  return absl::OkStatus();
}

absl::StatusOr<std::optional<Outcome>> Inquiry::RunPlan(const Scope& scope) {
  if (told_) return told_->Conclude(scope);
  if (unplanned_ && response_.plan().select().topic().empty()) return Outcome();
  absl::StatusOr<Outcome> outcome = Execute(scope, models_, response_.plan(), value_reader_, kept_);
  if (value_reader_.waiting()) return std::nullopt;
  return outcome;
}

void Inquiry::Reply(const Scope& scope, Outcome outcome) {
  const float usual = told_ ? kLeastToldConfidence : kLeastRecordConfidence;
  const float least = request_.has_min_confidence() ? request_.min_confidence() : usual;
  const float evidence_confidence = outcome.confidence;
  outcome.confidence = outcome.refusal || unplanned_ ? 0 : outcome.confidence * plan_confidence_;
  if (unplanned_) {
    Withhold(outcome, *unplanned_);
  } else if (!outcome.refusal && outcome.confidence < least) {
    Withhold(outcome, plan_confidence_ < evidence_confidence ? Abstention::REASON_NOT_UNDERSTOOD
                                                             : Abstention::REASON_NO_EVIDENCE);
  }
  RenderOutcome(scope, outcome, response_);
  response_.set_reader(told_ && told_->adopted() ? v1::READER_LLM : v1::READER_BUILT_IN);
  if (request_.prompt_token_budget() > 0) {
    Exchanges exchanges(scope, TextVectors(scope.reader().view(), models_));
    for (const Finding& value : outcome.replaced) outcome.evidence.push_back(value.evidence[0]);
    response_.set_prompt_block(
        PromptBlock(scope, exchanges, outcome.evidence, request_.prompt_token_budget()));
  }
  done_ = true;
}

}  // namespace earwitness
