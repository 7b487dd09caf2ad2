#include "server/recall/select/changes.h"

#include <algorithm>
#include <string>

#include "absl/container/flat_hash_set.h"
#include "server/english/stance.h"
#include "storage/index/terms.h"

namespace earwitness {
namespace {

constexpr size_t kTurnsTriedAsChanges = 2000;
// Between two turns on one matter that share no, one or two words, as set on
// models/training/reader/histories.
constexpr float kOneMatterCosines[] = {0.5F, 0.4F, 0.3F};
// How far a cosine may lie above its estimate.
constexpr float kEstimateMargin = 0.1F;

bool OnOneMatter(const Scope& scope, const VectorIndex& vectors, Row row, Row later) {
  const float cosine = vectors.Cosine(row, later);
  if (cosine < std::ranges::min(kOneMatterCosines)) return false;
  const std::vector<std::string> terms = Terms(scope.text(row));
  absl::flat_hash_set<std::string> shared;
  for (const std::string& term : Terms(scope.text(later))) {
    if (std::ranges::count(terms, term) > 0) shared.insert(term);
  }
  return cosine >= kOneMatterCosines[std::min(shared.size(), std::size(kOneMatterCosines) - 1)];
}

}  // namespace

bool IsPersonsTurn(const Scope& scope, Row row) {
  return scope.reader().Role(row) == stored::ROLE_PERSON &&
         scope.capture_time(row) <= scope.now() && scope.Usable(row) && scope.has_speech(row) &&
         scope.kept(row, stored::KIND_WORDS);
}

absl::Span<const Row> LatestOf(const Scope& scope, absl::Span<const Row> rows, size_t count) {
  const auto time_of = [&](Row row) { return scope.capture_time(row); };
  rows = rows.first(std::ranges::upper_bound(rows, scope.now(), {}, time_of) - rows.begin());
  return rows.last(std::min(rows.size(), count));
}

std::vector<Row> WithChanges(const Scope& scope, const VectorIndex* vectors, Row row) {
  constexpr int kMostChanges = 2;
  std::vector<Row> item = {row};
  for (Row at = scope.neighbour(row, Direction::kLater);
       at != kNoRow && scope.capture_time(at) < scope.end_time(row) + kLongestAfterthought;
       at = scope.neighbour(at, Direction::kLater)) {
    if (!IsPersonsTurn(scope, at) || scope.SameEvent(row, at)) continue;
    const std::string_view text = scope.text(at);
    const bool goes_on = OpensAsReply(text) && scope.voice(at) == scope.voice(row);
    if (!HasClaim(text) || !(goes_on || (MarksChange(text) && RefersBack(text)))) break;
    item.push_back(at);
  }
  const absl::StatusOr<stored::Record> record = scope.reader().view().Load(scope.id(row));
  if (vectors == nullptr || !record.ok()) return item;
  const absl::Span<const Row> latest = LatestOf(scope, scope.rows(), kTurnsTriedAsChanges);
  // These read no disk, and spare most rows the exact test, which may.
  const std::vector<float> estimates = vectors->Estimates(record->text_embedding(), latest);
  int changes = 0;
  for (size_t i = latest.size(); i-- > 0 && changes < kMostChanges;) {
    const Row later = latest[i];
    if (scope.capture_time(later) <= scope.capture_time(row)) break;
    if (estimates[i] + kEstimateMargin >= std::ranges::min(kOneMatterCosines) &&
        IsPersonsTurn(scope, later) && OnOneMatter(scope, *vectors, row, later) &&
        !scope.SameEvent(row, later) && HasClaim(scope.text(later))) {
      item.push_back(later);
      ++changes;
    }
  }
  return item;
}

}  // namespace earwitness
