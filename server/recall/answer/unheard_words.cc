#include "server/recall/answer/unheard_words.h"

#include <algorithm>
#include <ranges>
#include <string>

#include "absl/strings/str_cat.h"
#include "server/recall/answer/phrases.h"
#include "server/recall/select/cues.h"

namespace earwitness {
namespace {

// A question that names no speaker and no time may be about any of the latest few rows.
constexpr int kLatestUnheardRows = 10;
constexpr int kMostUnheardRows = 100'000;

bool WantsWords(const v1::Plan& plan) {
  const v1::Projection::Field field = plan.project().field();
  const bool reads = field <= v1::Projection::FIELD_VALUE || field >= v1::Projection::FIELD_DATE;
  const bool counts = plan.reduce() == v1::REDUCTION_ANY || plan.reduce() == v1::REDUCTION_COUNT;
  return !plan.select().topic().empty() || (reads && !counts);
}

bool FoundNoWords(const Outcome& outcome) {
  if (!outcome.refusal) {
    return outcome.values.size() == 1 && outcome.values[0].row == kNoRow &&
           outcome.values[0].evidence.empty() && outcome.values[0].operands.empty();
  }
  return outcome.refusal->reason == v1::Abstention::REASON_NO_EVIDENCE ||
         outcome.refusal->reason == v1::Abstention::REASON_FALSE_PREMISE;
}

// The latest that the selection could mean, or kNoRow.
Row FindUnheardRow(const Scope& scope, const v1::Selection& select) {
  const Cues cues(scope, select);
  const int reach =
      select.has_said() || select.topic().empty() ? kMostUnheardRows : kLatestUnheardRows;
  for (const Row row : cues.RowsInTime() | std::views::reverse | std::views::take(reach)) {
    if (scope.index().not_understood(row) && scope.Usable(row) && cues.Passes(row)) return row;
  }
  return kNoRow;
}

}  // namespace

void MentionUnheardWords(const Scope& scope, const Outcome& outcome, v1::AskResponse& response) {
  if (!FoundNoWords(outcome) || !WantsWords(response.plan())) return;
  const bool nearest =
      !outcome.evidence.empty() && scope.index().not_understood(outcome.evidence[0].row);
  const Row row =
      nearest ? outcome.evidence[0].row : FindUnheardRow(scope, response.plan().select());
  if (row == kNoRow) return;
  const std::string said =
      absl::StrCat(Capitalized(WhenSaid(scope, row)), ", ", WhoSaid(scope, row),
                   " said something that I couldn't understand. It may not have been English.");
  if (nearest) {
    response.set_text(said);
    return;
  }
  response.set_text(
      absl::StrCat(outcome.refusal ? response.text() : "Not that I could make out.", " ", said));
  if (!outcome.refusal) response.set_incomplete(true);
  if (std::ranges::count(outcome.evidence, row, &ScoredRow::row) == 0) {
    *response.add_evidence()->mutable_record() = scope.reader().Render(row);
  }
}

}  // namespace earwitness
