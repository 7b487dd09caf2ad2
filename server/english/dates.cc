#include "server/english/dates.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/time/civil_time.h"
#include "absl/time/time.h"
#include "server/english/numbers.h"
#include "server/english/words.h"

namespace earwitness {
namespace {

using Form = DateMention::Form;
using absl::CivilDay;
using absl::CivilMonth;

constexpr std::string_view kMonths =
    "january february march april may june july august september october november december";
constexpr std::string_view kWeekdays = "monday tuesday wednesday thursday friday saturday sunday";

struct Found {
  size_t length = 0;
  CivilDay first;
  CivilDay last;
  Form form = Form::kDate;
};

Found OneDay(size_t length, CivilDay day, Form form) { return {length, day, day, form}; }

Found WholeMonth(size_t length, CivilMonth month) {
  return {length, CivilDay(month), CivilDay(month + 1) - 1, Form::kPeriod};
}

Found WholeYear(size_t length, int64_t year) {
  return {length, CivilDay(year, 1, 1), CivilDay(year, 12, 31), Form::kPeriod};
}

// Reads the date that starts at one word.
class DateParser {
 public:
  DateParser(std::string_view text, CivilDay today, Lean lean)
      : text_(text), words_(SplitWords(text)), today_(today), lean_(lean) {}

  std::vector<DateMention> All() const {
    std::vector<DateMention> mentions;
    for (size_t at = 0; at < words_.size();) {
      std::optional<Found> found = Date(at);
      if (!found) found = Slashed(at);
      if (!found) found = Weekday(at);
      if (!found) found = NearDay(at);
      if (!found) found = Counted(at);
      if (!found) found = Period(at);
      if (!found) {
        ++at;
        continue;
      }
      mentions.push_back({words_[at].begin, words_[at + found->length - 1].end, found->first,
                          found->last, found->form});
      at += found->length;
    }
    return mentions;
  }

 private:
  std::string_view At(size_t at) const {
    if (at >= words_.size()) return {};
    return absl::StripSuffix(words_[at].text, "'s");
  }
  int Month(size_t at) const { return PositionIn(At(at), kMonths) + 1; }

  std::optional<int64_t> Year(size_t at) const {
    const std::optional<Number> year = ParseNumber(words_, at);
    if (!year || year->length != 1 || year->value < 1900 || year->value > 2199) return std::nullopt;
    return static_cast<int64_t>(year->value);
  }

  std::optional<Number> DayNumber(size_t at) const {
    const std::optional<Number> day = ParseNumber(words_, at);
    return day && day->value >= 1 && day->value <= 31 ? day : std::nullopt;
  }

  // Chooses among three readings, of which `middle` is this week's, month's or year's.
  Found Choose(const Found& earlier, const Found& middle, const Found& later) const {
    if (middle.first <= today_ && today_ <= middle.last) return middle;
    const Found& past = middle.last < today_ ? middle : earlier;
    const Found& future = middle.last < today_ ? later : middle;
    if (lean_ != Lean::kNearest) return lean_ == Lean::kPast ? past : future;
    return today_ - past.last < future.first - today_ ? past : future;
  }

  std::optional<Found> DayOfMonth(size_t at, size_t length, int month, int day) const {
    if (CivilDay(2024, month, day).day() != day) return std::nullopt;
    const auto in = [&](int64_t year, size_t words) {
      return OneDay(words, CivilDay(year, month, day), Form::kDate);
    };
    if (const auto year = Year(at + length)) return in(*year, length + 1);
    const int64_t year = today_.year();
    return Choose(in(year - 1, length), in(year, length), in(year + 1, length));
  }

  std::optional<Found> Date(size_t at) const {
    if (CivilDay day; At(at).size() == 10 && absl::ParseCivilTime(At(at), &day)) {
      return OneDay(1, day, Form::kDate);
    }
    if (Month(at) > 0 && words_[at].stop == 0) {
      const size_t next = at + (At(at + 1) == "the" ? 2 : 1);
      if (const std::optional<Number> day = DayNumber(next)) {
        return DayOfMonth(at, next + day->length - at, Month(at), static_cast<int>(day->value));
      }
    }
    const std::optional<Number> number = DayNumber(at);
    if (!number) return std::nullopt;
    const int day = static_cast<int>(number->value);
    const size_t after = at + number->length;
    const size_t month = after + (At(after) == "of" ? 1 : 0);
    if (Month(month) > 0 && words_[after - 1].stop == 0) {
      return DayOfMonth(at, month + 1 - at, Month(month), day);
    }
    // `the third` is a date unless it counts something, as in `the third time`.
    const bool ends = after == words_.size() || words_[after - 1].stop != 0 ||
                      IsOneOf(At(after), "at and so but now instead then for from in");
    if (!number->ordinal || at == 0 || At(at - 1) != "the" || !ends) return std::nullopt;
    if (day <= 2 && (at < 2 || !IsOneOf(At(at - 2), "on by to for until till from"))) {
      return std::nullopt;
    }
    const auto in = [&](int months) {
      return OneDay(number->length, CivilDay(CivilMonth(today_) + months) + (day - 1), Form::kDate);
    };
    return Choose(in(-1), in(0), in(1));
  }

  // `6/26` or `26/6`. Countries differ on what `5/2` means, so that is no date.
  std::optional<Found> Slashed(size_t at) const {
    const auto slash_after = [&](size_t word) {
      return word + 1 < words_.size() && words_[word + 1].begin == words_[word].end + 1 &&
             text_[words_[word].end] == '/';
    };
    int first = 0;
    int second = 0;
    if (!slash_after(at) || !absl::SimpleAtoi(At(at), &first) ||
        !absl::SimpleAtoi(At(at + 1), &second)) {
      return std::nullopt;
    }
    const auto [month, day] = std::minmax(first, second);
    if (month < 1 || month > 12 || (day <= 12 && day != month)) return std::nullopt;
    // With no year it may be a score or a share, as in `15/2` and `24/7`.
    const bool led = at > 0 && IsOneOf(At(at - 1), "on by until till from since due");
    if (slash_after(at + 1) ? !Year(at + 2) : !led) return std::nullopt;
    return DayOfMonth(at, 2, month, day);
  }

  std::optional<Found> Weekday(size_t at) const {
    const std::string_view lead = IsOneOf(At(at), "last next this every") ? At(at) : "";
    const size_t name = at + (lead.empty() ? 0 : 1);
    std::string_view word = At(name);
    const bool weekly = absl::ConsumeSuffix(&word, "s") || lead == "every";
    const int index = PositionIn(word, kWeekdays);
    if (index < 0) return std::nullopt;
    const size_t length = name + 1 - at;
    const size_t date = name + (At(name + 1) == "the" ? 2 : 1);
    if (std::optional<Found> exact = date < words_.size() ? Date(date) : std::nullopt) {
      exact->length += date - at;
      return exact;
    }
    const auto weekday = static_cast<absl::Weekday>(index);
    const Form form = weekly ? Form::kWeekly : Form::kWeekday;
    if (lead == "last") return OneDay(length, absl::PrevWeekday(today_, weekday), form);
    if (lead == "next") return OneDay(length, absl::NextWeekday(today_, weekday), form);
    const CivilDay day = Monday() + index;
    if (At(name + 2) == "week" && IsOneOf(At(name + 1), "last this next")) {
      return OneDay(length + 2, day + 7 * (PositionIn(At(name + 1), "last this next") - 1), form);
    }
    return Choose(OneDay(length, day - 7, form), OneDay(length, day, form),
                  OneDay(length, day + 7, form));
  }

  std::optional<Found> NearDay(size_t at) const {
    const std::string_view word = At(at);
    const std::string_view next = At(at + 1);
    const auto away = [&](size_t length, int days) {
      return OneDay(length, today_ + days, Form::kRelative);
    };
    if (word == "day" && next == "after" && At(at + 2) == "tomorrow") return away(3, 2);
    if (word == "day" && next == "before" && At(at + 2) == "yesterday") return away(3, -2);
    if (word == "tomorrow") return away(1, 1);
    if (word == "yesterday") return away(1, -1);
    if (word == "today" || word == "tonight") return away(1, 0);
    if (word == "this" && IsOneOf(next, "morning afternoon evening")) return away(2, 0);
    if (word == "last" && next == "night") return away(2, -1);
    return std::nullopt;
  }

  // `three days ago`, `in a week`, `the past ten days`.
  std::optional<Found> Counted(size_t at) const {
    const std::string_view lead = IsOneOf(At(at), "in last past next") ? At(at) : "";
    const size_t start = at + (lead.empty() ? 0 : 1);
    std::optional<Number> count = ParseNumber(words_, start);
    if (!count && At(start) == "a") count = Number{1, 1};
    if (At(start) == "few") count = Number{3, 1};
    if (At(start) == "couple") count = Number{2, At(start + 1) == "of" ? 2U : 1U};
    if (!count || count->ordinal || count->value > 1000) return std::nullopt;
    const size_t unit_at = start + count->length;
    const int unit =
        PositionIn(absl::StripSuffix(At(unit_at), "s"), "day week fortnight month year");
    if (unit < 0) return std::nullopt;
    const auto moved = [&](int sign) {
      const int n = sign * static_cast<int>(count->value);
      if (unit <= 2) return today_ + n * (unit == 0 ? 1 : 7 * unit);
      return CivilDay(today_.year(), today_.month() + n * (unit == 3 ? 1 : 12), today_.day());
    };
    const size_t length = unit_at + 1 - at;
    if (lead == "in") return OneDay(length, moved(1), Form::kRelative);
    if (lead == "next") return Found{length, today_, moved(1), Form::kPeriod};
    if (!lead.empty()) return Found{length, moved(-1), today_, Form::kPeriod};
    if (!IsOneOf(At(unit_at + 1), "ago back")) return std::nullopt;
    const CivilDay day = moved(-1);
    if (unit == 0) return OneDay(length + 1, day, Form::kRelative);
    if (unit == 4) return WholeYear(length + 1, day.year());
    if (unit == 3) return WholeMonth(length + 1, CivilMonth(day));
    return Found{length + 1, day - 3, day + 3, Form::kPeriod};
  }

  std::optional<Found> Period(size_t at) const {
    const std::string_view before = at > 0 ? At(at - 1) : "";
    if (const int month = Month(at); month > 0) {
      // These two are verbs as well.
      if (IsOneOf(At(at), "may march") &&
          !IsOneOf(before,
                   "in of since from until till to by for during before after early mid "
                   "late last next this and or through the my our")) {
        return std::nullopt;
      }
      if (const auto year = Year(at + 1)) return WholeMonth(2, CivilMonth(*year, month));
      const CivilMonth middle(today_.year(), month);
      const CivilMonth now(today_);
      if (before == "last") return WholeMonth(1, middle < now ? middle : middle - 12);
      if (before == "next") return WholeMonth(1, middle > now ? middle : middle + 12);
      return Choose(WholeMonth(1, middle - 12), WholeMonth(1, middle), WholeMonth(1, middle + 12));
    }
    if (const auto year = Year(at); year && IsOneOf(before, "in since during before after")) {
      return WholeYear(1, *year);
    }
    const std::string_view unit = At(at + 1);
    if (At(at) == "past" && IsOneOf(unit, "week month")) {
      return Found{2, today_ - (unit == "week" ? 7 : 31), today_, Form::kPeriod};
    }
    const int step = PositionIn(At(at), "last this next") - 1;
    if (step < -1) return std::nullopt;
    const CivilDay monday = Monday() + 7 * step;
    if (unit == "week") return Found{2, monday, monday + 6, Form::kPeriod};
    if (unit == "weekend") return Found{2, monday + 5, monday + 6, Form::kPeriod};
    if (unit == "month") return WholeMonth(2, CivilMonth(today_) + step);
    if (unit == "year") return WholeYear(2, today_.year() + step);
    return std::nullopt;
  }

  CivilDay Monday() const { return absl::PrevWeekday(today_ + 1, absl::Weekday::monday); }

  const std::string_view text_;
  const std::vector<Word> words_;
  const CivilDay today_;
  const Lean lean_;
};

}  // namespace

std::vector<DateMention> FindDates(std::string_view text, CivilDay today, Lean lean) {
  return DateParser(text, today, lean).All();
}

std::string WeekdayName(absl::CivilDay day) {
  return absl::FormatTime("%A", absl::FromCivil(day, absl::UTCTimeZone()), absl::UTCTimeZone());
}

std::string MonthName(absl::CivilDay day) {
  return absl::FormatTime("%B", absl::FromCivil(day, absl::UTCTimeZone()), absl::UTCTimeZone());
}

std::string SayDay(absl::CivilDay day, absl::CivilDay today) {
  std::string text = absl::StrCat(WeekdayName(day), " ", day.day(), " ", MonthName(day));
  if (day.year() != today.year()) absl::StrAppend(&text, " ", day.year());
  return text;
}

}  // namespace earwitness
