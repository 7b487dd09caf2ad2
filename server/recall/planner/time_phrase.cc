#include "server/recall/planner/time_phrase.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/time/civil_time.h"
#include "server/english/numbers.h"
#include "server/english/words.h"

namespace earwitness::planner {
namespace {

using absl::CivilDay;

// They overlap, since people disagree about where one ends.
constexpr DayPart kMorning = {4, 12};
constexpr DayPart kAfternoon = {12, 18};
constexpr DayPart kEvening = {16, 24};
constexpr DayPart kNight = {18, 6};
constexpr DayPart kSmallHours = {0, 6};
constexpr DayPart kMidday = {11, 14};
// How far from `at six` or `around six` still counts.
constexpr absl::Duration kClockSlack = absl::Minutes(45);

struct Days {
  CivilDay first;
  CivilDay last;
};

class PhraseParser {
 public:
  PhraseParser(std::string_view text, absl::Time now, absl::TimeZone zone, Lean lean)
      : text_(text),
        words_(SplitWords(text)),
        now_(now),
        zone_(zone),
        today_(absl::ToCivilDay(now, zone)),
        lean_(lean) {}

  TimePhrase Parse() {
    if (ReadRecentHours()) return phrase_;
    const std::optional<Days> days = ReadDays();
    const std::optional<DayPart> part = ReadDayPart();
    if (ReadClock(days, part)) return phrase_;
    if (days) {
      phrase_.start = At(days->first, 0);
      phrase_.end = At(days->last + 1, 0);
    }
    if (part && days && days->first == days->last) {
      phrase_.start = At(days->first, *part == kMorning ? 0 : part->start);
      phrase_.end = At(days->first + (part->end < part->start ? 1 : 0), part->end);
    } else {
      phrase_.hours = part;
    }
    if (days) Open(phrase_.start, phrase_.end);
    return phrase_;
  }

 private:
  bool Has(std::string_view list) const {
    return std::ranges::any_of(words_, [&](const Word& word) { return IsOneOf(word.text, list); });
  }

  absl::Time At(CivilDay day, int hour, int minute = 0) const {
    return absl::FromCivil(absl::CivilMinute(day.year(), day.month(), day.day(), hour, minute),
                           zone_);
  }

  // `an hour ago`, `in the last ten minutes`.
  bool ReadRecentHours() {
    const auto unit = std::ranges::find_if(
        words_, [](const Word& word) { return IsOneOf(word.text, "hour hours minute minutes"); });
    if (unit == words_.end() || !Has("ago last past")) return false;
    double count = Has("few") ? 4 : Has("couple") ? 2 : Has("half") ? 0.5 : 1;
    for (size_t at = 0; at < unit - words_.begin(); ++at) {
      if (const std::optional<Number> number = ParseNumber(words_, at)) {
        count = number->value;
        break;
      }
    }
    const absl::Duration span = unit->text[0] == 'h' ? absl::Hours(count) : absl::Minutes(count);
    phrase_.start = now_ - (Has("ago") ? span * 1.5 : span);
    if (Has("ago")) phrase_.end = now_ - span / 2;
    return true;
  }

  // Also notes the days of the week, and the words that lead up to the date.
  std::optional<Days> ReadDays() {
    std::vector<DateMention> dates;
    for (const DateMention& date : FindDates(text_, today_, lean_)) {
      if (date.form == DateMention::Form::kWeekly ||
          (date.form == DateMention::Form::kWeekday && Has("a"))) {
        phrase_.weekdays.push_back(static_cast<int>(absl::GetWeekday(date.first)) + 1);
      } else {
        dates.push_back(date);
      }
    }
    if (Has("weekends")) phrase_.weekdays = {6, 7};
    if (Has("weekdays weeknights")) phrase_.weekdays = {1, 2, 3, 4, 5};
    if (dates.empty()) return DaysWithoutDate();
    lead_ = SplitWords(text_.substr(0, dates.front().begin));
    Days days = {dates.front().first, dates.back().last};
    if (dates.size() > 1) {
      // In `from Friday to Monday`, the start leans on the end.
      if (days.first > days.last) days.first = FindDates(text_, days.last, Lean::kPast)[0].first;
      lead_.clear();
      return days;
    }
    const int64_t third = (days.last - days.first + 1) / 3;
    if (Leads("early start beginning")) return Days{days.first, days.first + third};
    if (Leads("mid middle")) return Days{days.first + third, days.last - third};
    if (Leads("late end")) return Days{days.last - third, days.last};
    return days;
  }

  std::optional<Days> DaysWithoutDate() {
    lead_ = words_;
    if (Has("weekend")) {
      const CivilDay saturday = lean_ == Lean::kFuture
                                    ? absl::NextWeekday(today_ - 2, absl::Weekday::saturday)
                                    : absl::PrevWeekday(today_ + 1, absl::Weekday::saturday);
      return Days{saturday, saturday + 1};
    }
    if (Has("earlier") && words_.size() == 1) return Days{today_, today_};
    return std::nullopt;
  }

  bool Leads(std::string_view list) const {
    return std::ranges::any_of(lead_, [&](const Word& word) { return IsOneOf(word.text, list); });
  }

  std::optional<DayPart> ReadDayPart() const {
    if ((Has("small early") && Has("hours")) || (Has("after") && Has("midnight"))) {
      return kSmallHours;
    }
    if (Has("morning mornings morning's breakfast")) return kMorning;
    if (Has("afternoon afternoons afternoon's")) return kAfternoon;
    if (Has("evening evenings evening's teatime dinnertime suppertime")) return kEvening;
    if (Has("night nights night's overnight tonight nighttime weeknights")) return kNight;
    if (Has("lunchtime lunchtimes")) return kMidday;
    return std::nullopt;
  }

  // `at six`, `before 9 am`, `yesterday after noon`.
  bool ReadClock(const std::optional<Days>& days, const std::optional<DayPart>& part) {
    if (part == kSmallHours || (days && days->first != days->last)) return false;
    std::string clock = Has("noon midday") ? "12:00" : Has("midnight") ? "24:00" : "";
    for (const Quantity& quantity : FindQuantities(text_)) {
      const bool led =
          !days && quantity.unit.empty() && Has("at around before after since by until");
      if (quantity.surely_clock || led) clock = quantity.clock;
    }
    const std::vector<std::string_view> fields = absl::StrSplit(clock, absl::ByAnyChar(":-"));
    int hour = 0;
    int minute = 0;
    if (fields.size() < 2 || !absl::SimpleAtoi(fields[0], &hour) ||
        !absl::SimpleAtoi(fields[1], &minute)) {
      return false;
    }
    CivilDay day = days ? days->first : today_;
    if (hour < 12 && !Has("am a") && part != kMorning) {
      // With no word for it, the small numbers are the afternoon's, or at night the next morning's.
      if (part == kNight && hour < kNight.end) {
        ++day;
      } else if (part || (days ? hour < 7 : At(day, hour + 12, minute) <= now_)) {
        hour += 12;
      }
    }
    if (!days && lean_ == Lean::kPast && At(day, hour, minute) > now_) --day;
    const absl::Time time = At(day, hour, minute);
    phrase_.start = time - kClockSlack;
    phrase_.end = time + kClockSlack;
    if (Has("before until till by")) {
      phrase_.start = At(day, 0);
      phrase_.end = time;
    } else if (Has("after since")) {
      phrase_.start = time;
      phrase_.end = Has("since") ? absl::InfiniteFuture() : At(day + 1, kNight.end);
    }
    return true;
  }

  // `since`, `after`, `before` and `until` leave one end open.
  void Open(absl::Time start, absl::Time end) {
    if (Leads("since starting") ||
        (Leads("from between") && Has("now onwards onward forward on present"))) {
      phrase_.end = absl::InfiniteFuture();
    } else if (Leads("after")) {
      phrase_.start = end;
      phrase_.end = absl::InfiniteFuture();
    } else if (Leads("before prior until till by")) {
      phrase_.start = absl::InfinitePast();
      if (Leads("before prior")) phrase_.end = start;
    }
  }

  const std::string_view text_;
  const std::vector<Word> words_;
  const absl::Time now_;
  const absl::TimeZone zone_;
  const CivilDay today_;
  const Lean lean_;
  std::vector<Word> lead_;
  TimePhrase phrase_;
};

}  // namespace

TimePhrase ParseTimePhrase(std::string_view text, absl::Time now, absl::TimeZone zone, Lean lean) {
  return PhraseParser(text, now, zone, lean).Parse();
}

}  // namespace earwitness::planner
