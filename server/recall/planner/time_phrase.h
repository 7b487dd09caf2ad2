#ifndef EARWITNESS_SERVER_RECALL_PLANNER_TIME_PHRASE_H_
#define EARWITNESS_SERVER_RECALL_PLANNER_TIME_PHRASE_H_

#include <optional>
#include <string_view>
#include <vector>

#include "absl/time/time.h"
#include "server/english/dates.h"

namespace earwitness::planner {

// Hours of the day, from `start` up to `end`. An end before the start runs past midnight.
struct DayPart {
  int start = 0;
  int end = 0;

  bool operator==(const DayPart&) const = default;
};

// What a phrase such as `since March`, `last night` or `on Monday mornings` selects.
struct TimePhrase {
  // From `start` up to `end`. An open end is infinite.
  absl::Time start = absl::InfinitePast();
  absl::Time end = absl::InfiniteFuture();
  std::optional<DayPart> hours;
  // 1 is Monday.
  std::vector<int> weekdays;

  bool bounded() const { return start != absl::InfinitePast() || end != absl::InfiniteFuture(); }
  bool empty() const { return !bounded() && !hours && weekdays.empty(); }
};

// Empty if `text` names no time that a calendar and a clock can place, as with `at Easter`.
TimePhrase ParseTimePhrase(std::string_view text, absl::Time now, absl::TimeZone zone, Lean lean);

}  // namespace earwitness::planner

#endif  // EARWITNESS_SERVER_RECALL_PLANNER_TIME_PHRASE_H_
