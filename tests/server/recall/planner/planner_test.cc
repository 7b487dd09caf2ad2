#include "server/recall/planner/planner.h"

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "models/runtime/pack.h"
#include "models/text/question_tagger.h"
#include "proto/support/proto_time.h"
#include "server/recall/planner/follow_up.h"
#include "server/recall/planner/turn_kind.h"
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

const QuestionTagger& Tagger() {
  static const QuestionTagger* const tagger =
      QuestionTagger::Load(Pack::Open(testing::TestModelsPath()).value()).value().release();
  return *tagger;
}

class PlannerTest : public ::testing::Test {
 protected:
  Understanding Understand(std::string_view question) const {
    return PlanQuestion(Tagger(), question, context_).value();
  }

  std::optional<v1::Plan> Follow(std::string_view earlier, std::string_view question) const {
    return PlanFollowUp(Tagger(), question, Plan(earlier), context_).value();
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

TEST_F(PlannerTest, QuestionAboutWhatWasToldGoesWholeToTheReader) {
  for (const std::string_view question : {"Where is the canoe?",
                                          "where is the canoe",
                                          "Did I take my pill this morning?",
                                          "What is on the packing list?",
                                          "How much do we still owe the roofer?",
                                          "Who fed the dog?",
                                          "How many hens do we have?",
                                          "Why was the regatta called off?",
                                          "Apart from Dov, who hasn't paid?",
                                          "When is the recital, and who is driving?",
                                          "Which glue did you recommend?",
                                          "What did Ada say about the weekend?",
                                          "What did I miss today?",
                                          "What's on tomorrow?",
                                          "and who had it before her?",
                                          "And yesterday?",
                                          "When is May's birthday?",
                                          "Is the doorbell fixed?",
                                          "canoe paddles",
                                          "I'm at the marina. What's the gate code?"}) {
    v1::Plan whole;
    whole.mutable_project()->set_field(Projection::FIELD_ANSWER);
    whole.mutable_project()->set_question(question);
    EXPECT_EQ(Plan(question).DebugString(), whole.DebugString());
  }
}

TEST_F(PlannerTest, CuesSelectRecordsAndStayOutOfTheReadersQuestion) {
  const v1::Plan plan = Plan("Where was the hammock when Dov was whispering?");
  EXPECT_THAT(plan.select().speakers(), ElementsAre("Dov"));
  EXPECT_THAT(plan.select().delivery(), ElementsAre("whispering"));
  EXPECT_EQ(plan.select().topic(), "hammock");
  EXPECT_EQ(plan.project().field(), Projection::FIELD_VALUE);
  EXPECT_EQ(plan.project().value_type(), Projection::VALUE_TYPE_PLACE);
  EXPECT_EQ(plan.project().question(), "Where was the hammock?");
  EXPECT_THAT(Plan("What code did I whisper?").select().delivery(), ElementsAre("whispering"));
}

TEST_F(PlannerTest, SecondSentenceNarrowsTheTopic) {
  const v1::Plan plan = Plan(
      "How did Cleo sound when she gave the deadline? I mean the one in the talk about the mural.");
  EXPECT_EQ(plan.project().field(), Projection::FIELD_DELIVERY);
  EXPECT_THAT(plan.select().speakers(), ElementsAre("Cleo"));
  EXPECT_THAT(plan.select().topic(), HasSubstr("mural"));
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

TEST_F(PlannerTest, DogIsASoundOnlyWhereItIsHeard) {
  EXPECT_THAT(Plan("When did the dog bark?").select().sounds(), ElementsAre("Dog"));
  const v1::Plan fed = Plan("Who mentioned the dog?");
  EXPECT_THAT(fed.select().sounds(), IsEmpty());
  EXPECT_THAT(fed.select().topic(), HasSubstr("dog"));
}

TEST_F(PlannerTest, TaughtSoundIsKnownByItsName) {
  EXPECT_THAT(Plan("Did you hear the kiln today?").select().sounds(), ElementsAre("Kiln"));
}

TEST_F(PlannerTest, PastTimeIsWhenItWasSaid) {
  const v1::Selection said = Plan("What did Ada say yesterday?").select();
  EXPECT_EQ(FromProto(said.said().start_time()), March(10));
  EXPECT_EQ(FromProto(said.said().end_time()), March(11));
}

TEST_F(PlannerTest, AsOfADayMeansItsEnd) {
  const v1::Plan plan = Plan("As of the third of March, where was the lantern?");
  EXPECT_EQ(plan.reduce(), v1::REDUCTION_AS_OF);
  EXPECT_EQ(FromProto(plan.as_of_time()), March(4) - absl::Seconds(1));
  EXPECT_FALSE(plan.select().has_said());
}

TEST_F(PlannerTest, AnchorHasItsOwnSelection) {
  const v1::Plan plan = Plan("Who mentioned the lemon tree just before Dov did?");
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
  EXPECT_THAT(Plan("When did May mention the kite?").select().speakers(), ElementsAre("May"));
  const v1::Selection select = Plan("How often did Ada mention the bill in May?").select();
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
  for (const std::string_view question : std::initializer_list<std::string_view>{
           "", " ?! ", "\xff\xfe", "Turn on the porch light.", "Thank you very much.",
           "What's the capital of Chile?"}) {
    EXPECT_EQ(Understand(question).outcome, Understanding::kNotUnderstood) << question;
  }
}

TEST_F(PlannerTest, GeneralQuestionThatTheHouseholdMayHaveBeenToldIsStillTried) {
  EXPECT_EQ(Plan("How long do I boil an egg?").project().field(), Projection::FIELD_ANSWER);
}

TEST_F(PlannerTest, FollowUpReplacesOneThingInTheEarlierPlan) {
  constexpr std::string_view kShouted = "How many times did Ada shout today?";
  const v1::Plan dov = Follow(kShouted, "What about Dov?").value_or(v1::Plan());
  EXPECT_THAT(dov.select().speakers(), ElementsAre("Dov"));
  EXPECT_THAT(dov.select().delivery(), ElementsAre("shouting"));
  EXPECT_EQ(FromProto(dov.select().said().start_time()), March(11));
  EXPECT_EQ(dov.reduce(), v1::REDUCTION_COUNT);

  const v1::Selection yesterday = Follow(kShouted, "and yesterday?").value_or(v1::Plan()).select();
  EXPECT_THAT(yesterday.speakers(), ElementsAre("Ada"));
  EXPECT_EQ(FromProto(yesterday.said().start_time()), March(10));
  EXPECT_THAT(Follow(kShouted, "And whispering?").value_or(v1::Plan()).select().delivery(),
              ElementsAre("whispering"));
  EXPECT_EQ(Follow("When did the dog last bark?", "And before that?").value_or(v1::Plan()).skip(),
            1);
}

TEST_F(PlannerTest, FollowUpNamesASoundOrATopicAsTheEarlierQuestionDid) {
  const auto select = [&](std::string_view earlier) {
    return Follow(earlier, "What about the dog?").value_or(v1::Plan()).select();
  };
  EXPECT_THAT(select("Did the doorbell ring today?").sounds(), ElementsAre("Dog"));
  EXPECT_EQ(select("Who mentioned the tulips?").topic(), "dog");
}

TEST_F(PlannerTest, WholeQuestionOrOneAfterAToldQuestionIsNoSuchFollowUp) {
  EXPECT_FALSE(Follow("Did the doorbell ring today?", "Where is the canoe?").has_value());
  EXPECT_FALSE(Follow("Did the doorbell ring today?", "And who had it before her?").has_value());
  EXPECT_FALSE(Follow("When is Ada's birthday?", "What about Dov?").has_value());
}

TEST(TurnKindTest, TellsQuestionsToTheMemoryFromFactsAndOtherTalk) {
  const auto expect = [](v1::TurnKind kind, std::initializer_list<std::string_view> texts) {
    for (const std::string_view text : texts) {
      EXPECT_EQ(JudgeTurn(Tagger(), text).value().kind(), kind) << text;
    }
  };
  expect(v1::TURN_KIND_QUERY,
         {"Where is the ladder?", "Remind me what Ann said", "And before that?",
          "did the dog bark last night", "who has the drill",
          "How long did Mum say to boil the eggs?", "What time is my train tomorrow?"});
  expect(v1::TURN_KIND_FACT,
         {"The ladder is in the shed", "Put me down for the third of March, would you?",
          "Can you remember that the gate code is 8812?", "Add lentils to the list.",
          "I moved the canoe to the barn. Where are the paddles?"});
  expect(v1::TURN_KIND_OTHER, {"Turn off the porch light.", "Set a timer for six minutes", "yes",
                               "What's the capital of Chile?", "Are you hungry, love?",
                               "What's the weather tomorrow?", "How long do I boil an egg?",
                               "Is the garage door open?", "What's twelve times fourteen?"});
  expect(v1::TURN_KIND_UNSPECIFIED, {"", " ?! "});
}

TEST(TurnKindTest, LongTextIsNeverAQuery) {
  std::string text;
  for (int i = 0; i < 500; ++i) text += "Where is the antidisestablishmentarianism ladder? ";
  EXPECT_NE(JudgeTurn(Tagger(), text).value().kind(), v1::TURN_KIND_QUERY);
}

}  // namespace
}  // namespace earwitness
