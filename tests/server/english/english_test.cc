#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "server/english/dates.h"
#include "server/english/numbers.h"
#include "server/english/stance.h"
#include "storage/index/stemmer.h"
#include "storage/index/terms.h"
#include "storage/index/word_index.h"
#include "tests/support/mutation.h"

namespace earwitness {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

std::string Joined(std::string_view text, std::string Quantity::* field) {
  std::vector<std::string> found;
  for (const Quantity& quantity : FindQuantities(text)) found.push_back(quantity.*field);
  return absl::StrJoin(found, " ");
}

// As said on Wednesday 11 March 2026.
std::string Dates(std::string_view text, Lean lean) {
  std::vector<std::string> found;
  for (const DateMention& date : FindDates(text, absl::CivilDay(2026, 3, 11), lean)) {
    found.push_back(absl::FormatCivilTime(date.first));
    if (date.last != date.first)
      absl::StrAppend(&found.back(), "/", absl::FormatCivilTime(date.last));
  }
  return absl::StrJoin(found, " ");
}

TEST(NumbersTest, WordsAndDigitsGiveTheSameNumber) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"a hundred and seven euros", "107"},
      {"twenty-three hundred", "2300"},
      {"$1,250.50", "1250.5"},
      {"two thousand and forty", "2040"},
      {"three and a half", "3.5"},
      {"nine point two five", "9.25"},
      {"eight oh five two", "8052"},
      {"8, 0, 5, 2", "8052"},
      {"the code is 0071", "0071"},
      {"the red one, the third time", ""}};
  for (const auto& [text, digits] : cases)
    EXPECT_EQ(Joined(text, &Quantity::digits), digits) << text;
}

TEST(NumbersTest, EveryWayOfSayingATimeGivesTheSameClock) {
  for (const char* text : {"six thirty", "6:30", "half past six", "half six", "at 6.30"}) {
    EXPECT_EQ(Joined(text, &Quantity::clock), "6:30") << text;
  }
  EXPECT_EQ(Joined("quarter to one", &Quantity::clock), "12:45");
  EXPECT_EQ(Joined("7 p.m. or 7pm or seven in the evening", &Quantity::clock), "19:00 19:00 19:00");
  EXPECT_EQ(Joined("nine till two", &Quantity::clock), "9:00-2:00");
  EXPECT_EQ(Joined("six pounds", &Quantity::clock), "");
}

TEST(DatesTest, ADateWithNoYearLeansTheWayAsked) {
  EXPECT_EQ(Dates("the twenty-first of May", Lean::kFuture), "2026-05-21");
  EXPECT_EQ(Dates("May 21st", Lean::kPast), "2025-05-21");
  EXPECT_EQ(Dates("Monday", Lean::kPast), "2026-03-09");
  EXPECT_EQ(Dates("Monday", Lean::kFuture), "2026-03-16");
  EXPECT_EQ(Dates("on the third", Lean::kNearest), "2026-03-03");
  EXPECT_EQ(Dates("Friday 8 May, 2020", Lean::kFuture), "2020-05-08");
}

TEST(DatesTest, RelativeDatesCountFromTheDayGiven) {
  EXPECT_EQ(Dates("the day after tomorrow", Lean::kPast), "2026-03-13");
  EXPECT_EQ(Dates("three days ago and in two weeks", Lean::kPast), "2026-03-08 2026-03-25");
  EXPECT_EQ(Dates("last week", Lean::kPast), "2026-03-02/2026-03-08");
  EXPECT_EQ(Dates("last month's", Lean::kPast), "2026-02-01/2026-02-28");
}

TEST(DatesTest, ADateInFiguresCountsOnlyIfItCanBeReadOneWay) {
  EXPECT_EQ(Dates("due 6/26, or by 27/6", Lean::kFuture), "2026-06-26 2026-06-27");
  EXPECT_EQ(Dates("born 14/2/1990", Lean::kFuture), "1990-02-14");
  EXPECT_EQ(Dates("on 5/2, open 24/7, on 120/80, on 31/2", Lean::kFuture), "");
}

TEST(DatesTest, WordsThatOnlyLookLikeDatesAreNone) {
  EXPECT_EQ(Dates("you may go a second time, for the third prize", Lean::kPast), "");
  EXPECT_EQ(Dates("", Lean::kPast), "");
}

TEST(StanceTest, RequestsAreClaimsButQuestionsAndGuessesAreNot) {
  for (const char* text : {"It's on Friday.", "Can you move it to Friday?",
                           "Do the shed on Friday.", "It's on Friday now, is that all right?"}) {
    EXPECT_TRUE(HasClaim(text)) << text;
  }
  for (const char* text : {"Is it Thursday?", "is it thursday", "It's Thursday, isn't it?",
                           "I think it's Thursday.", "It might be Thursday.",
                           "Can you tell me if it's Thursday?", "What if we made it Thursday?"}) {
    EXPECT_FALSE(HasClaim(text)) << text;
  }
}

template <typename Found>
bool LieInOrder(const Found& found, std::string_view text) {
  int from = 0;
  for (const auto& one : found) {
    if (one.begin < from || one.end <= one.begin || one.end > std::ssize(text)) return false;
    from = one.begin;
  }
  return true;
}

TEST(LanguageTest, FuzzedEnglishGivesSpansWithinItAndDatesInOrder) {
  testing::Mutator mutator(3);
  const absl::CivilDay today(2026, 3, 11);
  for (int trial = 0; trial < testing::FuzzTrials(5000); ++trial) {
    const std::string text = mutator.Jumble();
    ASSERT_TRUE(LieInOrder(FindQuantities(text), text)) << text;
    ASSERT_TRUE(LieInOrder(SplitSentences(text), text)) << text;
    ASSERT_THAT(Terms(text), ::testing::Not(::testing::Contains(""))) << text;
    const std::vector<DateMention> dates = FindDates(text, today, static_cast<Lean>(trial % 3));
    ASSERT_TRUE(LieInOrder(dates, text)) << text;
    for (const DateMention& date : dates) ASSERT_LE(date.first, date.last) << text;
  }
}

TEST(TermsTest, FormsOfOneWordShareAStem) {
  const std::vector<std::vector<std::string_view>> families = {
      {"move", "moved", "moving", "moves"},
      {"feed", "fed", "feeding", "feedings"},
      {"stop", "stopped", "stopping"},
      {"party", "parties"},
      {"cancel", "cancelled", "cancelling"},
      {"change", "changed", "changes"},
      {"pay", "paid", "paying"},
      {"box", "boxes"}};
  for (const auto& family : families) {
    for (const std::string_view form : family) EXPECT_EQ(Stem(form), Stem(family[0])) << form;
  }
  EXPECT_NE(Stem("care"), Stem("car"));
  EXPECT_NE(Stem("hoping"), Stem("hopping"));
}

TEST(TermsTest, CaseAccentsAndStopWordsAreLeftOut) {
  EXPECT_THAT(Terms("I won’t be at Zoë's PARTY"), ElementsAre("zoe", Stem("party")));
}

TEST(WordIndexTest, ANameIsFoundByItsSoundUntilItsRowIsRemoved) {
  WordIndex index;
  index.Add(0, "Kathryn rang");
  index.Add(1, "the cotton ran out");
  EXPECT_THAT(index.SoundAlikes(Stem("catherine")), ElementsAre("kathryn"));
  index.Remove(0, "Kathryn rang");
  EXPECT_THAT(index.SoundAlikes(Stem("catherine")), IsEmpty());
}

}  // namespace
}  // namespace earwitness
