#include "server/recall/told/period.h"

#include <algorithm>
#include <functional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "server/english/dates.h"
#include "server/recall/select/changes.h"
#include "server/recall/select/query_words.h"
#include "storage/index/terms.h"

namespace earwitness {
namespace {

// How many of the newest turns are read: of a period, of all, and of those with each word of a
// date.
constexpr size_t kMostTurnsOfPeriod = 2000;
constexpr size_t kNewestTurnsDated = 300;
constexpr size_t kNewestTurnsOfWord = 100;
// Past this many terms, a longer turn says no more.
constexpr size_t kTermsOfFullTurn = 8;

void NewestFirst(const Scope& scope, std::vector<Row>& rows) {
  std::ranges::sort(rows, std::greater(),
                    [&](Row row) { return std::pair(scope.capture_time(row), row); });
  rows.erase(std::ranges::unique(rows).begin(), rows.end());
}

}  // namespace

bool Days::Meets(const DateMention& date) const {
  if (date.form != DateMention::Form::kWeekly) return date.first <= last && first <= date.last;
  return absl::NextWeekday(first - 1, absl::GetWeekday(date.first)) <= last;
}

std::vector<Row> SaidBetween(const Scope& scope, absl::Time start, absl::Time end, size_t most) {
  const auto time_of = [&](Row row) { return scope.capture_time(row); };
  const absl::Span<const Row> all = scope.rows();
  const Row* const first = std::ranges::lower_bound(all, start, {}, time_of);
  std::vector<std::pair<size_t, Row>> turns;
  for (const Row* at = std::ranges::lower_bound(all, end, {}, time_of);
       at > first && turns.size() < kMostTurnsOfPeriod;) {
    const Row row = *--at;
    if (!IsPersonsTurn(scope, row)) continue;
    const size_t terms = std::min(Terms(scope.text(row)).size(), kTermsOfFullTurn);
    turns.emplace_back(terms + (scope.DatesIn(row).empty() ? 0 : 2), row);
  }
  std::ranges::stable_sort(turns, std::greater(), &std::pair<size_t, Row>::first);
  std::vector<Row> rows;
  for (const auto& [terms, row] : absl::MakeSpan(turns).subspan(0, most)) rows.push_back(row);
  NewestFirst(scope, rows);
  return rows;
}

std::vector<Row> NamingDays(const Scope& scope, Days days, size_t most) {
  const absl::Span<const Row> newest =
      scope.rows().last(std::min(scope.rows().size(), kNewestTurnsDated));
  std::vector<Row> rows(newest.begin(), newest.end());
  std::string words = "tomorrow week weekend";
  const absl::CivilMonth first(days.first);
  for (auto month = first; month <= std::min(absl::CivilMonth(days.last), first + 11); ++month) {
    absl::StrAppend(&words, " ", MonthName(month));
  }
  for (absl::CivilDay day = days.first; day <= std::min(days.last, days.first + 6); ++day) {
    absl::StrAppend(&words, " ", WeekdayName(day));
  }
  for (const QueryWord& word : LookUpWords(scope, words)) {
    const size_t taken = std::min(word.rows.size(), kNewestTurnsOfWord);
    for (const ScoredRow& hit : absl::MakeSpan(word.rows).last(taken)) rows.push_back(hit.row);
  }
  NewestFirst(scope, rows);
  std::vector<Row> naming;
  for (const Row row : rows) {
    if (naming.size() < most && IsPersonsTurn(scope, row) &&
        std::ranges::any_of(scope.DatesIn(row),
                            [&](const auto& date) { return days.Meets(date); })) {
      naming.push_back(row);
    }
  }
  return naming;
}

}  // namespace earwitness
