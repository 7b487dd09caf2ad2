// Facts that words state: how they are read, changed, owned and dated.
#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "tests/server/recall/support/history.h"
#include "tests/support/mutation.h"
#include "tests/support/testing.h"

namespace earwitness::testing {
namespace {

using ::testing::HasSubstr;

// A plan that reads a value. `select` and `rest` are further fields of the selection and the plan.
std::string Fact(std::string_view topic, std::string_view question, std::string_view select = "",
                 std::string_view rest = "") {
  return absl::StrCat("plan { select { topic: '", topic, "' claims_only: true ", select,
                      "} project { field: FIELD_VALUE question: '", question, "' } ", rest, "}");
}

std::string Trombone(std::string_view asker, std::string_view select, std::string_view rest = "") {
  return absl::StrCat("asker: '", asker, "' ",
                      Fact("trombone lesson", "What day is the trombone lesson?", select, rest));
}

TEST(FactsTest, APersonalFactKeepsItsOwnTimelineInAnyOrderOfArrival) {
  const std::vector<Turn> turns = {
      {"2026-03-02T09:00", "Ada", "My trombone lesson is on Tuesday."},
      {"2026-03-03T08:00", "Ada", "My trombone lesson moved to Friday."},
      {"2026-03-04T09:00", "Dov", "My trombone lesson is on Monday."},
      {"2026-03-05T09:00", "Ada", "Is my trombone lesson on Thursday?"}};
  for (const std::vector<int>& order : {std::vector{0, 1, 2, 3}, {3, 2, 1, 0}, {1, 3, 0, 2}}) {
    History history;
    for (const int i : order) history.Add({turns[i]});
    history.Voice("Bea");
    EXPECT_EQ(history.Answer(Trombone("Ada", "owner: 'me'")), "Friday");
    EXPECT_EQ(history.Answer(Trombone("Ada", "owner: 'me'", "reduce: REDUCTION_PREVIOUS")),
              "Tuesday");
    EXPECT_EQ(history.Answer(Trombone("Ada", "owner: 'Dov'")), "Monday");
    EXPECT_EQ(history.Answer(Trombone("Ada", "")), "Friday");
    EXPECT_EQ(history.Answer(Trombone("Bea", "")), "REASON_CONFLICTING_EVIDENCE");
    EXPECT_EQ(history.Answer(Trombone("Bea", "owner: 'me'")), "REASON_FALSE_PREMISE");
    EXPECT_EQ(history.Answer(Trombone("", "owner: 'me'")), "REASON_SPEAKER_UNKNOWN");
  }
}

// The API takes only UTF-8.
std::string Words(Mutator& mutator) {
  std::string text = mutator.Jumble();
  std::erase(text, '\xFF');
  return text;
}

TEST(FactsTest, FuzzedQuestionIsAnsweredOrAbstains) {
  Mutator mutator(6);
  History history;
  for (int minute = 10; minute < 30; ++minute) {
    history.Add({{absl::StrCat("2026-03-02T09:", minute), minute % 2 == 0 ? "Ada" : "Dov",
                  absl::StrCat("canoe ", Words(mutator))}});
  }
  for (int trial = 0; trial < FuzzTrials(60); ++trial) {
    const std::string question = absl::StrCat(trial % 2 == 0 ? "When was the canoe " : "Who said ",
                                              absl::CEscape(Words(mutator)));
    const auto reply = history.Ask(absl::StrCat("asker: 'Ada' text: '", question, "'"));
    ASSERT_OK(reply) << question;
    ASSERT_NE(reply->has_abstention(), reply->values_size() > 0) << question;
  }
}

TEST(FactsTest, AValueFromADoubtfulTranscriptIsNoAnswer) {
  for (const auto& [confidence, answer] :
       {std::pair(0.9F, "Tuesday"), {0.5F, "REASON_NO_EVIDENCE"}}) {
    History history;
    stored::Record record =
        history.Make({"2026-03-02T09:00", "Ada", "My trombone lesson is on Tuesday."});
    record.set_text_supplied(false);
    record.set_text_confidence(confidence);
    history.Put({record});
    EXPECT_EQ(history.Answer(Trombone("Ada", "")), answer);
  }
}

TEST(FactsTest, ACorrectionTakesItsTopicFromItsExchange) {
  History history;
  history.Add({{"2026-03-02T09:00:00", "Ada", "My trombone lesson is on Tuesday."},
               {"2026-03-02T09:00:05", "assistant", "Saved for Tuesday."},
               {"2026-03-02T09:00:10", "Ada", "Actually, move that to Friday."},
               {"2026-03-02T09:00:15", "assistant", "Done."},
               {"2026-03-02T09:00:30", "Dov", "The window cleaner comes on Saturday."}});
  ASSERT_OK_AND_ASSIGN(const v1::AskResponse answer, history.Ask(Trombone("Dov", "")));
  ASSERT_EQ(Summarize(answer), "Friday");
  EXPECT_EQ(answer.values(0).normalized(), "2026-03-06");
  EXPECT_EQ(answer.values(0).speaker().name(), "Ada");
  ASSERT_EQ(answer.replaced_size(), 1);
  EXPECT_EQ(answer.replaced(0).text(), "Tuesday");
  EXPECT_EQ(answer.text(), "Friday. Ada said so on 2 March. Before that: Tuesday.");
}

TEST(FactsTest, AnyoneChangesASharedFactButNoGuessOrMachineDoes) {
  History history;
  history.Add({{"2026-03-01T09:00", "Ada", "The canoe paddles are in the loft."},
               {"2026-03-05T09:00", "Dov", "I moved the canoe paddles to the shed."},
               {"2026-03-06T09:00", "Bea", "Maybe the canoe paddles are in the cellar."},
               {"2026-03-07T09:00", "assistant", "The canoe paddles are in the porch."},
               {"2026-03-08T09:00", "media", "The canoe paddles are in the boathouse."}});
  const auto where = [&](std::string_view select, std::string_view rest = "") {
    return history.Answer(Fact("canoe paddles", "Where are the canoe paddles?", select, rest));
  };
  EXPECT_THAT(where(""), HasSubstr("shed"));
  EXPECT_THAT(where("", "reduce: REDUCTION_AS_OF as_of_time { seconds: 1772500000 }"),
              HasSubstr("loft"));
  EXPECT_THAT(where("roles: ROLE_MEDIA"), HasSubstr("boathouse"));
}

TEST(FactsTest, TwoPeopleWhoDisagreeAreConflictingEvidence) {
  History history;
  history.Add({{"2026-03-02T09:00", "Ada", "The trombone lesson is on Tuesday."},
               {"2026-03-02T10:00", "Dov", "The trombone lesson is on Friday."}});
  ASSERT_OK_AND_ASSIGN(const v1::AskResponse answer, history.Ask(Trombone("Ada", "")));
  EXPECT_EQ(Summarize(answer), "REASON_CONFLICTING_EVIDENCE");
  EXPECT_EQ(answer.evidence_size(), 2);
}

TEST(FactsTest, TomorrowCountsFromWhenItWasSaidInTheZoneOfTheSpace) {
  // Clocks there go forward that night, and in UTC it is already the 8th.
  History history("America/New_York");
  history.Add({{"2026-03-07T23:30", "Ada", "The trombone lesson is tomorrow."}});
  ASSERT_OK_AND_ASSIGN(const v1::AskResponse answer, history.Ask(Trombone("Ada", "")));
  ASSERT_EQ(Summarize(answer), "Sunday 8 March");
  EXPECT_EQ(answer.values(0).normalized(), "2026-03-08");
  const auto about = [&](std::string_view day, std::string_view next) {
    return history.Answer(absl::StrCat(
        "plan { select { about { start_time { seconds: ", absl::ToUnixSeconds(history.Time(day)),
        "} end_time { seconds: ", absl::ToUnixSeconds(history.Time(next)),
        "} } } reduce: REDUCTION_ANY }"));
  };
  EXPECT_EQ(about("2026-03-08", "2026-03-09"), "yes");
  EXPECT_EQ(about("2026-03-09", "2026-03-10"), "no");
}

TEST(FactsTest, OneTimeSaidInTwoWaysIsOneValue) {
  History history;
  history.Add({{"2026-03-01T09:00", "Ada", "The canoe race starts at six thirty."},
               {"2026-03-02T09:00", "Dov", "The canoe race starts at 6:30."},
               {"2026-03-03T09:00", "Bea", "The canoe race starts at quarter to seven now."}});
  EXPECT_EQ(history.Answer(Fact("canoe race", "What time does the canoe race start?", "",
                                "reduce: REDUCTION_COUNT_DISTINCT")),
            "2");
}

TEST(FactsTest, ATopicNeverSpokenOfGetsNoAnswerAtAnySize) {
  const std::vector<std::string> groceries = {"Buy two pints of milk.",
                                              "The onions are in the larder.", "We need rice.",
                                              "I left the apples in the car."};
  History history;
  const std::string question = Fact("visa papers", "Where are the visa papers?");
  history.Add({{"2026-01-01T08:00", "Ada", groceries[1]}});
  EXPECT_EQ(history.Answer(question), "REASON_NO_EVIDENCE");
  std::vector<Turn> turns;
  turns.reserve(10000);
  for (int i = 0; i < 10000; ++i) {
    turns.push_back(
        {absl::FormatCivilTime(absl::CivilMinute(2026, 1, 2) + 20 * i), "Ada", groceries[i % 4]});
  }
  history.Add(turns);
  EXPECT_EQ(history.Answer(question), "REASON_NO_EVIDENCE");
}

TEST(FactsTest, UnrelatedRecordsDoNotMoveARelevance) {
  History history;
  history.Add({{"2026-01-01T08:00", "Ada", "I practised the trombone for an hour."}});
  const auto relevance = [&] {
    return history.Ask("plan { select { topic: 'brass practice' } }")
        .value()
        .evidence()
        .at(0)
        .relevance();
  };
  const float alone = relevance();
  std::vector<Turn> turns;
  turns.reserve(2000);
  for (int i = 0; i < 2000; ++i) {
    turns.push_back(
        {absl::FormatCivilTime(absl::CivilHour(2026, 1, 2) + i), "Dov", "We need rice."});
  }
  history.Add(turns);
  EXPECT_FLOAT_EQ(relevance(), alone);
}

TEST(FactsTest, AQueryAndItsReplyAreNoEvidence) {
  History history;
  const std::vector<std::string> ids =
      history.Add({{"2026-03-01T09:00:00", "Ada", "The trombone lesson is on Tuesday."},
                   {.at = "2026-03-02T09:00:00",
                    .speaker = "Dov",
                    .text = "Tell me about the trombone lesson.",
                    .query = true},
                   {"2026-03-02T09:00:05", "assistant", "The trombone lesson is on Tuesday."},
                   {"2026-03-03T09:00:00", "Ada", "Count my talk of the trombone lesson."}});
  const std::string count =
      "plan { select { topic: 'trombone lesson' roles: [ROLE_PERSON, ROLE_ASSISTANT] } reduce: "
      "REDUCTION_COUNT }";
  EXPECT_EQ(history.Answer(count), "2");
  ASSERT_OK_AND_ASSIGN(const v1::AskResponse live,
                       history.Ask(absl::StrCat(count, " question_record_id: '", ids[3], "'")));
  EXPECT_EQ(Summarize(live), "1");
  EXPECT_EQ(live.asker().name(), "Ada");
}

TEST(FactsTest, TheCallersThresholdDecidesWhetherToAnswer) {
  History history;
  history.Add({{"2026-03-01T09:00", "Ada", "The trombone lesson is on Tuesday."}});
  EXPECT_EQ(history.Answer(Trombone("Ada", "") + " min_confidence: 0.5"), "Tuesday");
  ASSERT_OK_AND_ASSIGN(const v1::AskResponse wary,
                       history.Ask(Trombone("Ada", "") + " min_confidence: 1"));
  EXPECT_TRUE(wary.has_abstention());
  EXPECT_EQ(wary.evidence_size(), 1);
}

}  // namespace
}  // namespace earwitness::testing
