// Questions about what was told, through the real planner and reader.
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "proto/support/proto_time.h"
#include "server/recall/inquiry.h"
#include "tests/server/recall/support/history.h"
#include "tests/support/testing.h"

namespace earwitness::testing {
namespace {

using ::testing::AllOf;
using ::testing::AnyOf;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

constexpr std::string_view kNoAnswer = "reason_no_evidence";

// Ada asks, on Thursday 12 March 2026.
v1::AskRequest Asking(const History& history, std::string_view question) {
  v1::AskRequest request;
  request.set_text(question);
  request.set_asker("Ada");
  *request.mutable_now() = ToProto(history.Time("2026-03-12T19:00"));
  return request;
}

// Ada says each on a day of its own from Monday 9 March, or straight on after one that ends in `-`.
void Tell(History& history, const std::vector<std::string>& said) {
  absl::CivilSecond time(2026, 3, 9, 9);
  for (std::string text : said) {
    const bool pause = text.ends_with('-');
    if (pause) text.pop_back();
    history.Add({{absl::FormatCivilTime(time), "Ada", text}});
    time += pause ? 4 : 24 * 3600;
  }
  history.Voice("Dov");
}

v1::AskResponse ReplyTo(const std::vector<std::string>& said, std::string_view question) {
  History history;
  Tell(history, said);
  return history.Ask(Asking(history, question)).value();
}

std::string AnswerTo(const std::vector<std::string>& said, std::string_view question) {
  return absl::AsciiStrToLower(Summarize(ReplyTo(said, question)));
}

TEST(ToldTest, ALaterDenialHolds) {
  EXPECT_EQ(AnswerTo({"The greenhouse is heated.", "The greenhouse isn't heated."},
                     "Is the greenhouse heated?"),
            "no");
  EXPECT_EQ(AnswerTo({"The oars are in the porch.", "The oars aren't in the porch any longer."},
                     "Where are the oars?"),
            kNoAnswer);
}

TEST(ToldTest, WhatWasDeniedOrForgottenIsNoYes) {
  const v1::AskResponse reply =
      ReplyTo({"I forgot to give Posy her eye drops."}, "Did I give Posy her eye drops?");
  EXPECT_EQ(reply.text(), "No. On Monday, you said: \"I forgot to give Posy her eye drops.\"");
  EXPECT_EQ(AnswerTo({"I haven't wormed the pony."}, "Who wormed the pony?"), kNoAnswer);
  EXPECT_EQ(AnswerTo({"I gave Posy her eye drops."}, "Did I give Posy her eye drops?"), "yes");
}

TEST(ToldTest, ADoseOnOneDaySettlesNothingOfAnother) {
  for (const char* said : {"Posy has had her eye drops.", "I forgot Posy's eye drops."}) {
    EXPECT_EQ(AnswerTo({said}, "Has Posy had her eye drops today?"), kNoAnswer) << said;
    EXPECT_EQ(AnswerTo({said}, "Did Posy have her eye drops yesterday?"), kNoAnswer) << said;
  }
  EXPECT_EQ(AnswerTo({"Posy has had her eye drops."}, "Did Posy have her eye drops on Monday?"),
            "yes");
}

TEST(ToldTest, AReadingOnOneDayIsNotThatOfAnother) {
  const std::vector<std::string> said = {"Posy's temperature is 38.4 this morning."};
  EXPECT_EQ(AnswerTo(said, "What was Posy's temperature on Monday?"), "38.4");
  EXPECT_EQ(AnswerTo(said, "What was Posy's temperature yesterday?"), kNoAnswer);
}

TEST(ToldTest, TheOnlyKnownPersonIsNotAnAskerOfAnotherName) {
  History history;
  history.Add({{"2026-03-09T09:00", "Dov", "My peg at the club is number 31."}});
  v1::AskRequest request = Asking(history, "What number is my peg at the club?");
  EXPECT_TRUE(history.Ask(request).value().has_abstention());
  request.clear_asker();
  EXPECT_EQ(Summarize(history.Ask(request).value()), "31");
}

TEST(ToldTest, AHabitThatWasGivenUpIsOver) {
  EXPECT_EQ(AnswerTo({"I cycle to the office.", "I've stopped cycling to the office."},
                     "Do I cycle to the office?"),
            "no");
}

TEST(ToldTest, ACancelledPlanHasNoDate) {
  const std::vector<std::string> said = {"The fitting is on Saturday at two.",
                                         "The shop has cancelled the fitting."};
  EXPECT_EQ(AnswerTo(said, "When is the fitting?"), "cancelled");
  EXPECT_EQ(AnswerTo(said, "Is the fitting still on Saturday?"), "no");
}

TEST(ToldTest, SomebodyElsesFactIsNotMine) {
  EXPECT_EQ(AnswerTo({"My nephew is left-handed and wears a size nine shoe."},
                     "What size shoe do I wear?"),
            kNoAnswer);
  EXPECT_THAT(AnswerTo({"I drive a Skoda.", "My aunt drives a Volvo."}, "What car do I drive?"),
              HasSubstr("skoda"));
}

TEST(ToldTest, TwoPeopleEachHaveTheirOwn) {
  History history;
  history.Add({{"2026-03-09T09:00", "Ada", "My trombone lesson is on Wednesday."},
               {"2026-03-10T09:00", "Dov", "My trombone lesson is on Saturday."}});
  EXPECT_THAT(Summarize(history.Ask(Asking(history, "When is my trombone lesson?"))),
              HasSubstr("Wednesday"));
  EXPECT_THAT(Summarize(history.Ask(Asking(history, "When is Dov's trombone lesson?"))),
              HasSubstr("Saturday"));
}

TEST(ToldTest, AnOldFactThatIsToldLaterChangesNothing) {
  EXPECT_THAT(AnswerTo({"I drive a Skoda.", "Back in college I drove a Fiat."}, "What do I drive?"),
              HasSubstr("skoda"));
  // It may abstain here, as one can have two.
  EXPECT_THAT(AnswerTo({"I rent a studio in Ghent.", "Years ago I rented a studio in Turin."},
                       "Where is my studio?"),
              AnyOf(HasSubstr("ghent"), kNoAnswer));
}

TEST(ToldTest, ASpeakerMayCorrectThemselves) {
  EXPECT_THAT(AnswerTo({"The recital is on Friday, no, sorry, Sunday."}, "When is the recital?"),
              AllOf(HasSubstr("sunday"), Not(HasSubstr("friday"))));
  EXPECT_EQ(
      AnswerTo({"The padlock number is 7316.-", "No, I mean 7136."}, "What's the padlock number?"),
      "7136");
}

TEST(ToldTest, AListLosesWhatIsTakenOffAndFactsAddUp) {
  EXPECT_EQ(AnswerTo({"Put twine on the hardware list.", "Put hinges on the hardware list.",
                      "Take twine off the hardware list."},
                     "What's on the hardware list?"),
            "hinges");
  EXPECT_EQ(AnswerTo({"I breed finches.", "I also breed canaries."}, "What do I breed?"),
            "finches|canaries");
}

TEST(ToldTest, ANameThatIsAlsoAMonthIsNoDate) {
  EXPECT_THAT(AnswerTo({"I lent the trestle table to April."}, "What did I lend to April?"),
              HasSubstr("trestle table"));
}

TEST(ToldTest, AFactChangesInOtherWords) {
  const v1::AskResponse reply =
      ReplyTo({"My doctor is Dr. Abara.", "I've changed surgeries, and I see Dr. Lindqvist now."},
              "Who is my doctor?");
  EXPECT_EQ(Summarize(reply), "Dr. Lindqvist");
}

TEST(ToldTest, ARelativeDateCountsFromWhenItWasSaid) {
  const v1::AskResponse reply =
      ReplyTo({"The chimney was swept last Thursday."}, "When was the chimney swept?");
  ASSERT_EQ(Summarize(reply), "Thursday 5 March");
  EXPECT_EQ(reply.values(0).normalized(), "2026-03-05");
}

TEST(ToldTest, AValueThatAPauseSplitIsWhole) {
  EXPECT_EQ(AnswerTo({"The claim number is 8820-", "4175."}, "What's the claim number?"),
            "8820 4175");
}

TEST(ToldTest, ATotalShowsItsWorking) {
  const v1::AskResponse reply =
      ReplyTo({"The saddle cost £140.", "I paid £35 for the stirrups."},
              "How much did the saddle and the stirrups cost altogether?");
  ASSERT_EQ(Summarize(reply), "£175");
  EXPECT_EQ(reply.values(0).reduction(), v1::REDUCTION_SUM);
  EXPECT_EQ(reply.values(0).operands_size(), 2);
  EXPECT_EQ(reply.values(0).record_ids_size(), 2);
}

TEST(ToldTest, PronounsAreTurnedRound) {
  History history;
  Tell(history, {"The sledge is at my sister's."});
  v1::AskRequest request = Asking(history, "Where is the sledge?");
  EXPECT_THAT(history.Ask(request).value().text(), HasSubstr("your sister's. You said so"));
  request.set_asker("Dov");
  EXPECT_THAT(history.Ask(request).value().text(), HasSubstr("Ada's sister's. Ada said so"));
}

TEST(ToldTest, AnAbstentionReadsOutTheNearestTurn) {
  const v1::AskResponse reply =
      ReplyTo({"I've booked the ferry to Texel."}, "What time does the ferry to Texel leave?");
  EXPECT_TRUE(reply.has_abstention());
  EXPECT_THAT(reply.text(), HasSubstr("On Monday, you said: \"I've booked the ferry to Texel.\""));
}

TEST(ToldTest, AFollowUpLeansOnTheReplyBefore) {
  History history;
  Tell(history, {"Milo has borrowed the pressure washer, to clean his patio.",
                 "Noor has the wallpaper steamer, for her landing."});
  history.Add({{"2026-03-11T09:00", "Dov", "The kettle needs descaling."}});
  v1::AskRequest request = Asking(history, "What does he want it for?");
  *request.mutable_follows() = history.Ask(Asking(history, "Who has the pressure washer?")).value();
  EXPECT_THAT(Summarize(history.Ask(request)), HasSubstr("patio"));
  request.set_text("Who said that?");
  EXPECT_EQ(Summarize(history.Ask(request)), "Ada");
  request.set_text("Who has the wallpaper steamer?");
  EXPECT_EQ(Summarize(history.Ask(request)), "Noor");
}

TEST(ToldTest, MyFactNeedsToKnowWhoAsks) {
  History history;
  Tell(history, {"My locker is number 58."});
  v1::AskRequest request = Asking(history, "What number is my locker?");
  request.clear_asker();
  request.set_min_confidence(0);
  EXPECT_THAT(Summarize(history.Ask(request)), StartsWith("REASON_"));
}

TEST(ToldTest, ADoubtfulTranscriptIsNoGroundForAYes) {
  for (const auto& [confidence, answer] : {std::pair(0.97F, "yes"), {0.1F, "REASON_NO_EVIDENCE"}}) {
    History history;
    stored::Record record = history.Make({"2026-03-12T08:00", "Ada", "I gave Posy her eye drops."});
    record.set_text_supplied(false);
    record.set_text_confidence(confidence);
    history.Put({record});
    EXPECT_EQ(Summarize(history.Ask(Asking(history, "Did I give Posy her eye drops?"))), answer);
  }
}

TEST(ToldTest, WhatIsForgottenWhileTheReaderRunsIsNotInTheReply) {
  History history;
  const std::vector<std::string> ids =
      history.Add({{"2026-03-09T09:00", "Ada", "The padlock number is 7316."},
                   {"2026-03-10T09:00", "Ada", "The oars are in the porch."}});
  v1::AskRequest request = Asking(history, "What's the padlock number?");
  request.set_prompt_token_budget(500);
  Inquiry inquiry(RecallModels(), request, {});
  ASSERT_OK(inquiry.Advance(history.View()));
  ASSERT_OK(inquiry.Read());
  // This would wait for ever if the inquiry still held the space.
  stored::Change change;
  change.add_forget_records(ParseId(ids[0]));
  history.Write(change);
  ASSERT_OK(inquiry.Advance(history.View()));
  ASSERT_FALSE(inquiry.done());
  ASSERT_OK(inquiry.Read());
  ASSERT_OK(inquiry.Advance(history.View()));
  const v1::AskResponse reply = inquiry.TakeResponse();
  EXPECT_TRUE(reply.has_abstention());
  EXPECT_THAT(absl::StrCat(reply), Not(HasSubstr("7316")));
}

TEST(ToldTest, APlanSelectsOnceUnlessASelectedRecordIsForgottenWhileItReads) {
  for (const bool forget : {false, true}) {
    History history;
    const std::vector<std::string> ids =
        history.Add({{"2026-03-09T09:00", "Ada", "The oars are in the porch."}});
    v1::AskRequest request;
    request.mutable_plan()->mutable_select()->set_topic("oars");
    request.mutable_plan()->mutable_project()->set_field(v1::Projection::FIELD_VALUE);
    request.mutable_plan()->mutable_project()->set_question("Where are the oars?");
    Inquiry inquiry(RecallModels(), request, {});
    ASSERT_OK(inquiry.Advance(history.View()));
    history.Add({{"2026-03-10T09:00", "Ada", "The oars are in the boathouse."}});
    stored::Change change;
    change.add_forget_records(ParseId(ids[0]));
    if (forget) history.Write(change);
    while (!inquiry.done()) {
      ASSERT_OK(inquiry.Read());
      ASSERT_OK(inquiry.Advance(history.View()));
    }
    const v1::AskResponse reply = inquiry.TakeResponse();
    EXPECT_THAT(reply.text(), HasSubstr(forget ? "boathouse" : "porch"));
    EXPECT_THAT(absl::StrCat(reply), Not(HasSubstr(forget ? "porch" : "boathouse")));
  }
}

TEST(ToldTest, ATypedPlanChoosesWhatIsRead) {
  History history;
  history.Add({{"2026-03-09T09:00", "Ada", "The oars are in the porch."},
               {"2026-03-10T09:00", "Dov", "The oars are in the boathouse."}});
  const auto answer = [&](std::string_view rest) {
    return history.Answer(absl::StrCat(
        "plan { project { field: FIELD_ANSWER question: 'Where are the oars?' } ", rest, " }"));
  };
  EXPECT_THAT(answer("select { speakers: 'Ada' }"), HasSubstr("porch"));
  EXPECT_THAT(answer("select { speakers: 'Bea' }"), "REASON_SPEAKER_UNKNOWN");
  EXPECT_THAT(answer("reduce: REDUCTION_COUNT"), HasSubstr("FIELD_ANSWER takes no reduction"));
  EXPECT_THAT(answer("select { owner: 'Ada' }"), HasSubstr("FIELD_ANSWER takes no owner"));
}

}  // namespace
}  // namespace earwitness::testing
