// Takes a question through its plan to an answer or an abstention.

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "proto/support/proto_time.h"
#include "proto/support/status_macros.h"
#include "server/recall/answer/executor.h"
#include "server/recall/answer/response.h"
#include "server/recall/plan_rules.h"
#include "server/recall/planner/planner.h"
#include "server/recall/recall.h"
#include "server/recall/request.h"
#include "server/recall/search/prompt_block.h"
#include "server/speakers/names.h"

namespace earwitness {
namespace {

using v1::Abstention;

// On tests/eval/histories, answers below this are more often wrong than right.
constexpr float kDefaultMinConfidence = 0.4F;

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
  RETURN_IF_ERROR(CheckText("the question", heard != nullptr ? heard->text : request.text()));
  return CheckBudget(request.prompt_token_budget());
}

// A name comes before a stored question's speaker, and that before a spoken question's voice.
v1::Attribution FindAsker(const v1::AskRequest& request, const RecordReader& reader, Row question,
                          const HeardQuery* heard) {
  if (request.asker().empty() && question != kNoRow) return reader.Render(question).speaker();
  const bool named = !request.asker().empty();
  const VoiceId spoke = heard != nullptr ? heard->speaker : 0;
  const stored::Voice* voice =
      reader.view()->FindVoice(named ? FindSpeaker(*reader.view(), request.asker()) : spoke);
  v1::Attribution asker;
  if (voice == nullptr) return asker;
  asker.set_id(FormatId(voice->id()));
  if (!voice->name().empty()) asker.set_name(voice->name());
  asker.set_confidence(named || heard == nullptr ? 1 : heard->speaker_confidence);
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
  if (visibility.only_voice) {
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

void Withhold(Outcome& outcome, Abstention::Reason reason) {
  outcome.refusal = Refusal{reason};
  outcome.values.clear();
  outcome.replaced.clear();
}

}  // namespace

absl::StatusOr<v1::AskResponse> Recall::Ask(const v1::AskRequest& request, const SpaceView& view,
                                            const Visibility& visibility,
                                            const HeardQuery* heard) const {
  RETURN_IF_ERROR(CheckAsk(request, heard));
  const RecordReader reader(view, visibility);
  ASSIGN_OR_RETURN(const Row question, FindQuestion(reader, request.question_record_id()));
  v1::AskResponse response;
  const v1::Attribution asker = FindAsker(request, reader, question, heard);
  if (!asker.id().empty()) *response.mutable_asker() = asker;
  const Scope scope(reader, request.has_now() ? FromProto(request.now()) : absl::Now(),
                    ParseId(asker.id()), question);

  Understanding understood{Understanding::kPlanned, request.plan(), 1};
  if (!request.has_plan()) {
    response.set_question(heard != nullptr ? heard->text : request.text());
    ASSIGN_OR_RETURN(understood, PlanQuestion(models_.planner(), response.question(),
                                              ContextOf(scope, heard != nullptr)));
  }
  const absl::Status checked = CheckPlan(understood.plan, visibility);
  if (!request.has_plan() && absl::IsInvalidArgument(checked)) {
    understood = {};
  } else {
    RETURN_IF_ERROR(checked);
  }

  Outcome outcome;
  const bool planned = understood.outcome == Understanding::kPlanned;
  if (planned || !understood.plan.select().topic().empty()) {
    ASSIGN_OR_RETURN(outcome, Execute(scope, models_, understood.plan));
  }
  const float least =
      request.has_min_confidence() ? request.min_confidence() : kDefaultMinConfidence;
  const float evidence_confidence = outcome.confidence;
  outcome.confidence = outcome.refusal || !planned ? 0 : outcome.confidence * understood.confidence;
  if (!planned) {
    Withhold(outcome, understood.outcome == Understanding::kNotKnowable
                          ? Abstention::REASON_NOT_KNOWABLE
                          : Abstention::REASON_NOT_UNDERSTOOD);
  } else if (!outcome.refusal && outcome.confidence < least) {
    Withhold(outcome, understood.confidence < evidence_confidence
                          ? Abstention::REASON_NOT_UNDERSTOOD
                          : Abstention::REASON_NO_EVIDENCE);
  }
  *response.mutable_plan() = std::move(understood.plan);
  RenderOutcome(scope, outcome, response);
  if (request.prompt_token_budget() > 0) {
    Exchanges exchanges(scope, TextVectors(view, models_));
    for (const Finding& value : outcome.replaced) outcome.evidence.push_back(value.evidence[0]);
    response.set_prompt_block(
        PromptBlock(scope, exchanges, outcome.evidence, request.prompt_token_budget()));
  }
  return response;
}

}  // namespace earwitness
