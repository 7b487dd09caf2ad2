#include "server/recall/answer/response.h"

#include "absl/container/flat_hash_set.h"
#include "server/recall/answer/unheard_words.h"
#include "server/recall/answer/wording.h"

namespace earwitness {
namespace {

constexpr int kMaxEvidence = 40;

v1::Value RenderValue(const Scope& scope, const Finding& finding) {
  v1::Value value;
  value.set_text(finding.text);
  value.set_normalized(finding.normalized);
  for (const ScoredRow& cited : finding.evidence)
    value.add_record_ids(FormatId(scope.id(cited.row)));
  value.set_reduction(finding.reduction);
  for (const Finding& operand : finding.operands) {
    *value.add_operands() = RenderValue(scope, operand);
  }
  if (finding.row == kNoRow) return value;
  const v1::Record record = scope.reader().Render(finding.row);
  *value.mutable_time() = record.capture_time();
  if (record.has_speaker()) *value.mutable_speaker() = record.speaker();
  return value;
}

}  // namespace

void RenderOutcome(const Scope& scope, const Outcome& outcome, v1::AskResponse& response) {
  response.set_text(Speak(scope, response.plan(), outcome));
  response.set_confidence(outcome.confidence);
  response.set_incomplete(outcome.incomplete);
  if (outcome.refusal) response.mutable_abstention()->set_reason(outcome.refusal->reason);
  for (const Finding& value : outcome.values) *response.add_values() = RenderValue(scope, value);
  for (const Finding& value : outcome.replaced)
    *response.add_replaced() = RenderValue(scope, value);
  absl::flat_hash_set<Row> cited;
  for (const auto [row, relevance] : outcome.evidence) {
    if (response.evidence_size() == kMaxEvidence || !cited.insert(row).second) continue;
    v1::Evidence& evidence = *response.add_evidence();
    *evidence.mutable_record() = scope.reader().Render(row);
    evidence.set_relevance(relevance);
  }
  MentionUnheardWords(scope, outcome, response);
}

}  // namespace earwitness
