#include "server/recall/planner/planner.h"

#include <initializer_list>
#include <string>
#include <string_view>

#include "models/runtime/pack.h"
#include "models/text/text_encoder.h"
#include "proto/support/proto_time.h"
#include "tests/support/testing.h"

namespace earwitness {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using v1::Projection;

absl::Time March(int day, int hour = 0) {
  return absl::FromCivil(absl::CivilHour(2026, 3, day, hour), absl::UTCTimeZone());
}

class PlannerTest : public ::testing::Test {
 protected:
  Understanding Understand(std::string_view question) const {
    static const TextEncoder* const encoder =
        TextEncoder::Load(Pack::Open(testing::TestModelsPath()).value()).value().release();
    return PlanQuestion(*encoder, question, context_).value();
  }

  v1::Plan Plan(std::string_view question) const {
    const Understanding understood = Understand(question);
    EXPECT_EQ(understood.outcome, Understanding::kPlanned) << question;
    return understood.plan;
  }

  QuestionContext context_ = {.names = {"Ada", "Dov", "Cleo", "Mary Jane", "May", "Bill", "Zoë"},
                              .sounds = {"Kiln"},
                              .now = March(11, 15),
                              .zone = absl::UTCTimeZone()};
};

TEST_F(PlannerTest, ValueComesWithItsTopicItsTypeAndAPlainQuestion) {
  for (const std::string_view question :
       {"Where is the canoe?", "where is the canoe", "Sorry, do you know where the canoe is?"}) {
    const v1::Plan plan = Plan(question);
    EXPECT_EQ(plan.select().topic(), "canoe");
    EXPECT_TRUE(plan.select().claims_only());
    EXPECT_EQ(plan.project().field(), Projection::FIELD_VALUE);
    EXPECT_EQ(plan.project().value_type(), Projection::VALUE_TYPE_PLACE);
    EXPECT_EQ(plan.project().question(), "Where is the canoe?");
  }
}

TEST_F(PlannerTest, CuesSelectRecordsAndStayOutOfTheReadersQuestion) {
  const v1::Plan plan = Plan("Where did Dov say the hammock was when he was whispering?");
  EXPECT_THAT(plan.select().speakers(), ElementsAre("Dov"));
  EXPECT_THAT(plan.select().delivery(), ElementsAre("whispering"));
  EXPECT_EQ(plan.project().question(), "Where was the hammock?");
}

TEST_F(PlannerTest, WordsThatChooseAmongValuesStayOutOfTheReadersQuestion) {
  EXPECT_EQ(Plan("Where did the canoe use to be?").project().question(), "Where is the canoe?");
  EXPECT_EQ(Plan("Which tea did I pick last time?").project().question(), "Which tea did I pick?");
}

TEST_F(PlannerTest, PossessiveNamesTheOwner) {
  EXPECT_EQ(Plan("When is my trombone lesson?").select().owner(), "me");
  EXPECT_EQ(Plan("When is Cleo’s trombone lesson?").select().owner(), "Cleo");
}

TEST_F(PlannerTest, ReadsTheFieldAndTheReduction) {
  struct Case {
    std::string_view question;
    Projection::Field field;
    v1::Reduction reduce;
  };
  for (const Case& test : std::initializer_list<Case>{
           {"What did Ada say yesterday?", Projection::FIELD_WORDS, v1::REDUCTION_ALL},
           {"Did the doorbell ring this morning?", Projection::FIELD_WORDS, v1::REDUCTION_ANY},
           {"When did the dog last bark?", Projection::FIELD_TIME, v1::REDUCTION_LATEST},
           {"Who brought up the tulips?", Projection::FIELD_SPEAKER, v1::REDUCTION_ONE},
           {"Where was the lantern before it was moved?", Projection::FIELD_VALUE,
            v1::REDUCTION_PREVIOUS},
           {"How often has Dov mentioned the sailing boat?", Projection::FIELD_WORDS,
            v1::REDUCTION_COUNT},
           {"How many people have talked about the orchard?", Projection::FIELD_SPEAKER,
            v1::REDUCTION_COUNT_DISTINCT},
           {"How did Cleo sound when she first mentioned the stamps?", Projection::FIELD_DELIVERY,
            v1::REDUCTION_FIRST},
           {"What could you hear each time we discussed the shelves?", Projection::FIELD_SOUND,
            v1::REDUCTION_SEQUENCE},
       }) {
    const v1::Plan plan = Plan(test.question);
    EXPECT_EQ(plan.project().field(), test.field) << test.question;
    EXPECT_EQ(plan.reduce(), test.reduce) << test.question;
  }
}

TEST_F(PlannerTest, TwoWordsMakeAQuestion) {
  EXPECT_EQ(Plan("Who called?").select().topic(), "called");
}

TEST_F(PlannerTest, DogIsASoundOnlyWhereItIsHeard) {
  EXPECT_THAT(Plan("When did the dog bark?").select().sounds(), ElementsAre("Dog"));
  const v1::Plan fed = Plan("Who fed the dog?");
  EXPECT_THAT(fed.select().sounds(), IsEmpty());
  EXPECT_THAT(fed.select().topic(), HasSubstr("dog"));
}

TEST_F(PlannerTest, TaughtSoundIsKnownByItsName) {
  EXPECT_THAT(Plan("Did you hear the kiln today?").select().sounds(), ElementsAre("Kiln"));
}

TEST_F(PlannerTest, PastTimeIsWhenItWasSaidAndFutureTimeIsWhatItWasAbout) {
  const v1::Selection said = Plan("What did Ada say yesterday?").select();
  EXPECT_EQ(FromProto(said.said().start_time()), March(10));
  EXPECT_EQ(FromProto(said.said().end_time()), March(11));
  const v1::Selection about = Plan("What's planned for tomorrow?").select();
  EXPECT_FALSE(about.has_said());
  EXPECT_EQ(FromProto(about.about().start_time()), March(12));
}

TEST_F(PlannerTest, AsOfADayMeansItsEnd) {
  const v1::Plan plan = Plan("As of the third of March, where was the lantern?");
  EXPECT_EQ(plan.reduce(), v1::REDUCTION_AS_OF);
  EXPECT_EQ(FromProto(plan.as_of_time()), March(4) - absl::Seconds(1));
  EXPECT_FALSE(plan.select().has_said());
}

TEST_F(PlannerTest, AnchorHasItsOwnSelection) {
  const v1::Plan plan = Plan("Who watered the lemon tree before Dov did?");
  EXPECT_EQ(plan.reduce(), v1::REDUCTION_LATEST);
  EXPECT_THAT(plan.select().speakers(), IsEmpty());
  EXPECT_THAT(plan.select().before().select().speakers(), ElementsAre("Dov"));
}

TEST_F(PlannerTest, SidesAreLabelledByWhatSetsThemApart) {
  const v1::Plan plan = Plan("Who has mentioned the museum more often, me or Cleo?");
  EXPECT_EQ(plan.reduce(), v1::REDUCTION_MORE_FREQUENT);
  EXPECT_EQ(plan.select().topic(), "museum");
  ASSERT_EQ(plan.sides_size(), 2);
  EXPECT_EQ(plan.sides(0).label(), "me");
  EXPECT_EQ(plan.sides(1).label(), "Cleo");
}

TEST_F(PlannerTest, SameAsAtFirstComparesTheLatestValueWithTheFirst) {
  const v1::Plan plan = Plan("Is the price of the shelves the same as it was originally?");
  EXPECT_EQ(plan.reduce(), v1::REDUCTION_SAME);
  ASSERT_EQ(plan.sides_size(), 2);
  EXPECT_EQ(plan.sides(0).plan().reduce(), v1::REDUCTION_LATEST);
  EXPECT_EQ(plan.sides(1).plan().reduce(), v1::REDUCTION_FIRST);
}

TEST_F(PlannerTest, NamesAreFoundInAnyCaseAndOfAnyLength) {
  EXPECT_THAT(Plan("what did mary jane say today").select().speakers(), ElementsAre("Mary Jane"));
  EXPECT_THAT(Plan("What did ZOË say today?").select().speakers(), ElementsAre("Zoë"));
  EXPECT_THAT(Plan("What did Quentin say today?").select().speakers(), ElementsAre("Quentin"));
}

TEST_F(PlannerTest, NameThatIsAlsoAWordIsToldByItsPlace) {
  EXPECT_THAT(Plan("What did May say about the kite?").select().speakers(), ElementsAre("May"));
  const v1::Selection select = Plan("What did Ada say about the bill in May?").select();
  EXPECT_THAT(select.speakers(), ElementsAre("Ada"));
  EXPECT_EQ(select.topic(), "bill");
  EXPECT_TRUE(select.has_said());
}

TEST_F(PlannerTest, MisspeltNameIsMendedOnlyInATranscript) {
  EXPECT_THAT(Plan("What did Clio say today?").select().speakers(), ElementsAre("Clio"));
  context_.transcribed = true;
  EXPECT_THAT(Plan("What did Clio say today?").select().speakers(), ElementsAre("Cleo"));
}

TEST_F(PlannerTest, LyingAndIllnessAreNotKnowable) {
  for (const std::string_view question :
       {"Was Dov lying about the motorcycle?", "Does Ada sound like she has the flu?"}) {
    EXPECT_EQ(Understand(question).outcome, Understanding::kNotKnowable) << question;
  }
}

TEST_F(PlannerTest, WhatIsNoQuestionToTheMemoryIsNotUnderstood) {
  std::string endless;
  for (int i = 0; i < 500; ++i) endless += "a ";
  for (const std::string_view question : std::initializer_list<std::string_view>{
           "", " ?! ", "\xff\xfe", "Turn on the porch light.", "Thank you very much.",
           "What's the capital of Chile?", endless}) {
    EXPECT_EQ(Understand(question).outcome, Understanding::kNotUnderstood) << question;
  }
}

}  // namespace
}  // namespace earwitness
