#include "server/recall/planner/time_phrase.h"

#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "gtest/gtest.h"
#include "tests/support/mutation.h"

namespace earwitness::planner {
namespace {

// The phrase as meant on Wednesday 11 March 2026 at 15:00 in Toronto, whose clocks went forward on
// the Sunday before.
std::string Meaning(std::string_view text, Lean lean = Lean::kPast) {
  absl::TimeZone zone;
  EXPECT_TRUE(absl::LoadTimeZone("America/Toronto", &zone));
  const absl::Time now = absl::FromCivil(absl::CivilHour(2026, 3, 11, 15), zone);
  const TimePhrase phrase = ParseTimePhrase(text, now, zone, lean);
  const auto show = [&](absl::Time time) {
    const bool open = time == absl::InfinitePast() || time == absl::InfiniteFuture();
    return open ? "" : absl::FormatTime("%m-%d %H:%M", time, zone);
  };
  std::string out =
      phrase.bounded() ? absl::StrCat(show(phrase.start), "..", show(phrase.end)) : "";
  if (phrase.hours) absl::StrAppend(&out, "[", phrase.hours->start, "-", phrase.hours->end, "]");
  if (!phrase.weekdays.empty())
    absl::StrAppend(&out, "{", absl::StrJoin(phrase.weekdays, ","), "}");
  return out;
}

TEST(TimePhraseTest, DaysRunFromMidnightToMidnightInTheSpacesZone) {
  EXPECT_EQ(Meaning("yesterday"), "03-10 00:00..03-11 00:00");
  EXPECT_EQ(Meaning("on Sunday"), "03-08 00:00..03-09 00:00");
  EXPECT_EQ(Meaning("on Sunday", Lean::kFuture), "03-15 00:00..03-16 00:00");
  EXPECT_EQ(Meaning("last month's"), "02-01 00:00..03-01 00:00");
  EXPECT_EQ(Meaning("over the weekend"), "03-07 00:00..03-09 00:00");
}

TEST(TimePhraseTest, PartOfOneDayIsOneSpan) {
  EXPECT_EQ(Meaning("this morning"), "03-11 00:00..03-11 12:00");
  EXPECT_EQ(Meaning("last night"), "03-10 18:00..03-11 06:00");
  EXPECT_EQ(Meaning("on Monday afternoon"), "03-09 12:00..03-09 18:00");
}

TEST(TimePhraseTest, PartOfManyDaysIsHoursAndWeekdays) {
  EXPECT_EQ(Meaning("at night"), "[18-6]");
  EXPECT_EQ(Meaning("one evening in January"), "01-01 00:00..02-01 00:00[16-24]");
  EXPECT_EQ(Meaning("on Fridays"), "{5}");
  EXPECT_EQ(Meaning("on weekends"), "{6,7}");
}

TEST(TimePhraseTest, LeadingWordsOpenOrNarrowTheSpan) {
  EXPECT_EQ(Meaning("since February"), "02-01 00:00..");
  EXPECT_EQ(Meaning("starting in February"), "02-01 00:00..");
  EXPECT_EQ(Meaning("from February on"), "02-01 00:00..");
  EXPECT_EQ(Meaning("from February to now"), "02-01 00:00..");
  EXPECT_EQ(Meaning("after February"), "03-01 00:00..");
  EXPECT_EQ(Meaning("before February"), "..02-01 00:00");
  EXPECT_EQ(Meaning("between January and February"), "01-01 00:00..03-01 00:00");
  EXPECT_EQ(Meaning("at the end of January"), "01-21 00:00..02-01 00:00");
  EXPECT_EQ(Meaning("the day before yesterday"), "03-09 00:00..03-10 00:00");
}

TEST(TimePhraseTest, BareHourIsTheLatestThatHasPassed) {
  EXPECT_EQ(Meaning("around two o'clock"), "03-11 13:15..03-11 14:45");
  EXPECT_EQ(Meaning("at nine"), "03-11 08:15..03-11 09:45");
  EXPECT_EQ(Meaning("before 9 am"), "03-11 00:00..03-11 09:00");
  EXPECT_EQ(Meaning("last night at two"), "03-11 01:15..03-11 02:45");
  EXPECT_EQ(Meaning("in the last two hours"), "03-11 13:00..");
}

TEST(TimePhraseTest, FuzzedPhraseGivesHoursAndWeekdaysThatExist) {
  testing::Mutator mutator(4);
  for (int trial = 0; trial < testing::FuzzTrials(5000); ++trial) {
    const std::string text = mutator.Jumble();
    const TimePhrase phrase = ParseTimePhrase(text, absl::FromUnixSeconds(1'773'241'200),
                                              absl::UTCTimeZone(), static_cast<Lean>(trial % 3));
    const DayPart hours = phrase.hours.value_or(DayPart());
    ASSERT_TRUE(hours.start >= 0 && hours.start < 24 && hours.end >= 0 && hours.end <= 24) << text;
    for (const int weekday : phrase.weekdays) ASSERT_TRUE(weekday >= 1 && weekday <= 7) << text;
  }
}

TEST(TimePhraseTest, WhatNoCalendarPlacesSelectsNothing) {
  for (const std::string_view text : {"", "at Easter", "for ten days", "the other day"}) {
    EXPECT_EQ(Meaning(text), "") << text;
  }
}

}  // namespace
}  // namespace earwitness::planner
