#ifndef EARWITNESS_SERVER_RECALL_TOLD_PERIOD_H_
#define EARWITNESS_SERVER_RECALL_TOLD_PERIOD_H_

#include <cstddef>
#include <vector>

#include "absl/time/civil_time.h"
#include "server/recall/scope.h"

namespace earwitness {

// A run of days. Both are inclusive.
struct Days {
  absl::CivilDay first;
  absl::CivilDay last;

  bool Holds(absl::CivilDay day) const { return first <= day && day <= last; }
  bool Meets(const DateMention& date) const;
};

// Of the turns that people said from `start` until `end`, up to `most`, newest first. Where there
// are more, it takes those that say the most.
std::vector<Row> SaidBetween(const Scope& scope, absl::Time start, absl::Time end, size_t most);

// Up to `most` of people's turns whose words name one of `days`, newest first.
std::vector<Row> NamingDays(const Scope& scope, Days days, size_t most);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_TOLD_PERIOD_H_
