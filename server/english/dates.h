#ifndef EARWITNESS_SERVER_ENGLISH_DATES_H_
#define EARWITNESS_SERVER_ENGLISH_DATES_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/time/civil_time.h"

namespace earwitness {

// Which `Friday` or `March` is meant, where the words do not say.
enum class Lean : uint8_t { kPast, kFuture, kNearest };

// A stretch of text that names a day or a run of days.
struct DateMention {
  enum class Form : uint8_t {
    kDate,      // the third of May, May 3rd, the 3rd, 2026-05-03, 5/23
    kRelative,  // tomorrow, last night, three days ago, in two weeks
    kWeekday,   // Friday, next Friday
    kWeekly,    // Fridays, every Friday
    kPeriod,    // March, last week, this weekend, the past ten days, 2025
  };

  // Its bytes in the text.
  int begin = 0;
  int end = 0;
  // Both inclusive.
  absl::CivilDay first;
  absl::CivilDay last;
  Form form = Form::kDate;
};

// The dates that `text` names, in order, as meant on `today`. Weeks start on Monday.
std::vector<DateMention> FindDates(std::string_view text, absl::CivilDay today, Lean lean);

// `Friday`, and `March`.
std::string WeekdayName(absl::CivilDay day);
std::string MonthName(absl::CivilDay day);
// `Friday 6 March`, with the year if it is not that of `today`.
std::string SayDay(absl::CivilDay day, absl::CivilDay today);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_ENGLISH_DATES_H_
