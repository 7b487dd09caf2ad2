#include "server/recall/read/arithmetic.h"

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "server/recall/read/interpret.h"
#include "tests/server/recall/support/history.h"
#include "tests/support/testing.h"

namespace earwitness::testing {
namespace {

// Each operand is the whole of a turn, and they are said on the days from Monday 2 March 2026. An
// empty one is the present moment, three weeks later.
std::string WorkOut(v1::Reduction reduction, const std::vector<std::string>& operands,
                    std::string_view question = "") {
  History history;
  for (int i = 0; i < std::ssize(operands); ++i) {
    history.Add({{absl::StrCat("2026-03-0", 2 + i, "T09:00"), "Ada", operands[i] + "."}});
  }
  const SpaceView view = history.View();
  const RecordReader reader(view, {});
  const Scope scope(reader, history.Time("2026-03-23T12:00"));
  Passage passage = PassageFor(scope, question);
  AnswerPart part{reduction};
  for (size_t turn = 0; turn < operands.size(); ++turn) {
    passage.turns.push_back(ExcerptOf(scope, scope.rows()[turn], question));
    part.operands.push_back({operands[turn].empty() ? Operand::Kind::kNow : Operand::Kind::kWords,
                             turn,
                             {0, static_cast<int>(operands[turn].size())}});
  }
  const Outcome outcome = Interpret(scope, passage, {.parts = {part}});
  return outcome.refusal ? "refused" : outcome.values[0].text;
}

TEST(ArithmeticTest, AmountsAreReadAsPeopleSayThem) {
  EXPECT_EQ(WorkOut(v1::REDUCTION_SUM, {"twelve pounds fifty", "a fiver", "80p"}), "18.30 pounds");
  EXPECT_EQ(WorkOut(v1::REDUCTION_SUM, {"an hour and a half", "20 minutes"}), "110 minutes");
  EXPECT_EQ(WorkOut(v1::REDUCTION_DIFFERENCE, {"$1,200", "two fifty"}), "$950");
  EXPECT_EQ(WorkOut(v1::REDUCTION_SUM, {"£3", "two fifty"}), "£5.50");
  EXPECT_EQ(WorkOut(v1::REDUCTION_PRODUCT, {"two dozen", "€1.50"}), "€36");
  EXPECT_EQ(WorkOut(v1::REDUCTION_QUOTIENT, {"90 euros", "four"}), "22.50 euros");
  EXPECT_EQ(WorkOut(v1::REDUCTION_PERCENT, {"500g", "2kg"}), "25%");
  EXPECT_EQ(WorkOut(v1::REDUCTION_MEAN, {"3", "4"}), "3.5");
}

TEST(ArithmeticTest, WhatCannotBeWorkedOutIsRefused) {
  EXPECT_EQ(WorkOut(v1::REDUCTION_SUM, {"£40"}), "refused");
  EXPECT_EQ(WorkOut(v1::REDUCTION_SUM, {"£40", "the rest"}), "refused");
  EXPECT_EQ(WorkOut(v1::REDUCTION_SUM, {"£40", "three hours"}), "refused");
  EXPECT_EQ(WorkOut(v1::REDUCTION_SUM, {"£40", "$30"}), "refused");
  EXPECT_EQ(WorkOut(v1::REDUCTION_QUOTIENT, {"£40", "zero"}), "refused");
  EXPECT_EQ(WorkOut(v1::REDUCTION_DIFFERENCE, {"50", "40", "30"}), "refused");
  EXPECT_EQ(WorkOut(v1::REDUCTION_LEAST, {"Orme", "£90", "Dale", "ninety"}), "refused");
}

TEST(ArithmeticTest, DatesCountFromWhenTheyWereSaid) {
  EXPECT_EQ(WorkOut(v1::REDUCTION_TIME_BETWEEN, {"yesterday", ""}), "22 days");
  EXPECT_EQ(WorkOut(v1::REDUCTION_TIME_BETWEEN, {"today", ""}, "How many weeks ago?"), "3 weeks");
  EXPECT_EQ(WorkOut(v1::REDUCTION_TIME_BETWEEN, {"9:30", "quarter to two"}),
            "4 hours and 15 minutes");
  EXPECT_EQ(WorkOut(v1::REDUCTION_EARLIER, {"the fair", "today", "the play", "last Friday"}),
            "the play");
  EXPECT_EQ(WorkOut(v1::REDUCTION_LEAST, {"Orme", "£900", "Dale", "seven fifty"}), "Dale");
}

TEST(ArithmeticTest, ATypedPlanAddsUpTheValuesThatItSelects) {
  History history;
  history.Add({{"2026-03-02T09:00", "Ada", "I spent £30 on petrol."},
               {"2026-03-09T09:00", "Ada", "I spent £45 on petrol."}});
  const auto reduced = [&](std::string_view reduction) {
    return history.Answer(absl::StrCat(
        "asker: 'Ada' plan { select { topic: 'petrol' } project { field: FIELD_VALUE question: "
        "'How much did I spend on petrol?' } reduce: REDUCTION_",
        reduction, " }"));
  };
  EXPECT_EQ(reduced("SUM"), "£75");
  EXPECT_EQ(reduced("GREATEST"), "£45");
}

}  // namespace
}  // namespace earwitness::testing
