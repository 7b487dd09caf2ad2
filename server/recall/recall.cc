#include "server/recall/recall.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "models/models.h"
#include "proto/support/proto_time.h"
#include "proto/support/status_macros.h"
#include "server/recall/answer/executor.h"
#include "server/recall/answer/wording.h"
#include "server/recall/plan_rules.h"
#include "server/recall/planner/planner.h"
#include "server/recall/search/prompt_block.h"
#include "server/recall/search/search.h"
#include "server/recall/select/cues.h"
#include "server/recall/select/topic.h"
#include "server/speakers/people.h"

namespace earwitness {
namespace {

using v1::Abstention;

// On tests/eval/histories, answers below this are more often wrong than right.
constexpr float kDefaultMinConfidence = 0.4F;
constexpr int kMaxEvidence = 40;

const VectorIndex* TextVectors(const SpaceView& view, const Models& models) {
  return view->Vectors(stored::KIND_WORDS, models.text_encoder().model_id());
}

// kNoRow for an empty id.
absl::StatusOr<Row> FindQuestion(const RecordReader& reader, const std::string& id) {
  if (id.empty()) return kNoRow;
  const Row row = reader.view()->Find(ParseId(id));
  if (row != kNoRow && reader.Visible(row)) return row;
  return absl::NotFoundError("question_record_id names no record of this space");
}

absl::Status CheckBudget(int tokens) {
  if (tokens >= 0) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("prompt_token_budget is ", tokens, "; use 0 for no prompt block"));
}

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
      const Entry& entry = scope.entry(row);
      for (const SoundTag& tag : entry.sounds) sounds.insert(tag.label);
      deliveries.insert(entry.supplied_delivery.begin(), entry.supplied_delivery.end());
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

v1::Value Render(const Scope& scope, const Finding& finding) {
  v1::Value value;
  value.set_text(finding.text);
  value.set_normalized(finding.normalized);
  for (const ScoredRow& cited : finding.evidence)
    value.add_record_ids(FormatId(scope.entry(cited.row).id));
  if (finding.row == kNoRow) return value;
  const v1::Record record = scope.reader().Render(finding.row);
  *value.mutable_time() = record.capture_time();
  if (record.has_speaker()) *value.mutable_speaker() = record.speaker();
  return value;
}

void Render(const Scope& scope, const Outcome& outcome, v1::AskResponse& response) {
  response.set_text(Speak(scope, response.plan(), outcome));
  response.set_confidence(outcome.confidence);
  response.set_incomplete(outcome.incomplete);
  if (outcome.refusal) response.mutable_abstention()->set_reason(outcome.refusal->reason);
  for (const Finding& value : outcome.values) *response.add_values() = Render(scope, value);
  for (const Finding& value : outcome.replaced) *response.add_replaced() = Render(scope, value);
  absl::flat_hash_set<Row> cited;
  for (const auto [row, relevance] : outcome.evidence) {
    if (response.evidence_size() == kMaxEvidence || !cited.insert(row).second) continue;
    v1::Evidence& evidence = *response.add_evidence();
    *evidence.mutable_record() = scope.reader().Render(row);
    evidence.set_relevance(relevance);
  }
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
    ASSIGN_OR_RETURN(understood, PlanQuestion(models_.text_encoder(), response.question(),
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
  Render(scope, outcome, response);
  if (request.prompt_token_budget() > 0) {
    Exchanges exchanges(scope, TextVectors(view, models_));
    for (const Finding& value : outcome.replaced) outcome.evidence.push_back(value.evidence[0]);
    response.set_prompt_block(
        PromptBlock(scope, exchanges, outcome.evidence, request.prompt_token_budget()));
  }
  return response;
}

absl::StatusOr<v1::SearchResponse> Recall::Search(const v1::SearchRequest& request,
                                                  const SpaceView& view,
                                                  const Visibility& visibility,
                                                  const HeardQuery* heard) const {
  RETURN_IF_ERROR(CheckBudget(request.prompt_token_budget()));
  const RecordReader reader(view, visibility);
  ASSIGN_OR_RETURN(const Row question, FindQuestion(reader, request.question_record_id()));
  const Scope scope(reader, absl::Now(), question != kNoRow ? reader.Person(question) : 0,
                    question);
  ASSIGN_OR_RETURN(const std::vector<ScoredRow> hits, FindHits(scope, models_, request, heard));
  v1::SearchResponse response;
  for (const auto [row, score] : hits) {
    v1::Hit& hit = *response.add_hits();
    *hit.mutable_record() = reader.Render(row);
    hit.set_score(score);
  }
  if (request.prompt_token_budget() > 0) {
    Exchanges exchanges(scope, TextVectors(view, models_));
    response.set_prompt_block(PromptBlock(scope, exchanges, hits, request.prompt_token_budget()));
  }
  return response;
}

absl::StatusOr<std::vector<Row>> Recall::About(const RecordReader& reader,
                                               std::string_view topic) const {
  RETURN_IF_ERROR(CheckText("topic", topic));
  Scope scope(reader);
  scope.IncludeQueries();
  Exchanges exchanges(scope, TextVectors(reader.view(), models_));
  ASSIGN_OR_RETURN(const std::vector<Row> about,
                   TopicMatcher(scope, models_, exchanges).All(topic));
  const absl::flat_hash_set<Row> wanted(about.begin(), about.end());
  std::vector<Row> rows;
  std::ranges::copy_if(scope.rows(), std::back_inserter(rows),
                       [&](Row row) { return wanted.contains(row); });
  return rows;
}

absl::StatusOr<std::vector<Row>> Filter(const RecordReader& reader,
                                        const v1::RecordFilter& filter) {
  RETURN_IF_ERROR(CheckFilter(filter, reader.visibility()));
  const Scope scope(reader);
  const Cues cues(scope, filter);
  std::vector<Row> rows;
  std::ranges::copy_if(cues.RowsInTime(), std::back_inserter(rows),
                       [&](Row row) { return cues.Passes(row) && reader.Visible(row); });
  return rows;
}

}  // namespace earwitness
