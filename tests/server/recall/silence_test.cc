// What is answered about sounds and voices, and what it means when nothing matches.
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "server/recall/select/cues.h"
#include "storage/policy.h"
#include "tests/server/recall/support/history.h"
#include "tests/support/testing.h"

namespace earwitness::testing {
namespace {

using ::testing::HasSubstr;

constexpr std::string_view kCountDogs = "plan { select { sounds: 'dog' } reduce: REDUCTION_COUNT }";

Turn Bark(std::string at, const std::string& device = "") {
  return {.at = std::move(at), .sounds = {"Bark"}, .session = device, .device = device};
}

void Listen(History& history, std::string_view from, std::string_view to) {
  stored::Change change;
  stored::Listening& span = *change.add_put_listening();
  span.set_id(history.store().NewId());
  span.set_start_time_us(absl::ToUnixMicros(history.Time(from)));
  span.set_end_time_us(absl::ToUnixMicros(history.Time(to)));
  history.Write(change);
}

std::string AnyDog(const History& history, std::string_view from, std::string_view to) {
  return absl::StrCat("plan { select { sounds: 'dog' said { start_time { seconds: ",
                      absl::ToUnixSeconds(history.Time(from)),
                      "} end_time { seconds: ", absl::ToUnixSeconds(history.Time(to)),
                      "} } } reduce: REDUCTION_ANY }");
}

TEST(SoundsTest, OneFitOfBarkingCountsOnce) {
  History history;
  history.Add({Bark("2026-03-01T02:00:00"), Bark("2026-03-01T02:00:30"),
               Bark("2026-03-01T02:01:00"), Bark("2026-03-01T05:00:00")});
  EXPECT_EQ(history.Answer(kCountDogs), "2");
}

TEST(SoundsTest, WhatTwoDevicesHeardCountsOnce) {
  History history;
  history.Add({Bark("2026-03-01T02:00:00", "hall"),
               Bark("2026-03-01T02:00:01", "kitchen"),
               {.at = "2026-03-02T09:00:00",
                .speaker = "Ada",
                .text = "I oiled the trombone.",
                .session = "a",
                .device = "hall"},
               {.at = "2026-03-02T09:00:01",
                .text = "I oiled the trombones.",
                .session = "b",
                .device = "kitchen"}});
  EXPECT_EQ(history.Answer(kCountDogs), "1");
  EXPECT_EQ(history.Answer("plan { select { topic: 'trombone' } project { per: UNIT_RECORD } "
                           "reduce: REDUCTION_COUNT }"),
            "1");
  EXPECT_EQ(history.Search("text: 'trombone'").value().hits_size(), 1);
}

TEST(SoundsTest, LaughterComesUpInHowSomeoneSounded) {
  History history;
  history.Add({{"2026-03-01T09:00", "Ada", "I fell out of the canoe.", {}, {"Laughter"}}});
  EXPECT_EQ(history.Answer("plan { select { topic: 'canoe' } project { field: FIELD_DELIVERY } }"),
            "Laughter");
  EXPECT_EQ(
      history.Answer("plan { select { delivery: 'laughing' } project { field: FIELD_SPEAKER } }"),
      "Ada");
}

TEST(SilenceTest, NothingHeardDiffersFromNotListening) {
  History history;
  Listen(history, "2026-12-01T00:00", "2026-12-02T00:00");
  EXPECT_EQ(history.Answer(AnyDog(history, "2026-12-01T01:00", "2026-12-01T06:00")), "no");
  EXPECT_EQ(history.Answer(AnyDog(history, "2026-12-02T01:00", "2026-12-02T06:00")),
            "REASON_NOT_LISTENING");
  EXPECT_EQ(history.Answer(kCountDogs), "0");
  ASSERT_OK_AND_ASSIGN(const v1::AskResponse partly,
                       history.Ask(AnyDog(history, "2026-12-01T22:00", "2026-12-02T06:00")));
  EXPECT_TRUE(partly.incomplete());
  EXPECT_THAT(partly.text(), HasSubstr("wasn't listening the whole time"));
}

TEST(SilenceTest, WhatPolicyRemovedIsNotKept) {
  History history;
  stored::Record record =
      history.Make({"2026-03-01T09:00", "Ada", "I fell out of the canoe.", {"shouting"}});
  Strip(stored::KIND_DELIVERY, record);
  history.Put({record});
  EXPECT_EQ(history.Answer("plan { select { topic: 'canoe' } project { field: FIELD_DELIVERY } }"),
            "REASON_NOT_KEPT");
  EXPECT_EQ(history.Answer("plan { select { delivery: 'shouting' } reduce: REDUCTION_ANY }"),
            "REASON_NOT_KEPT");
  // Lone sounds last 90 days.
  Listen(history, "2026-03-01T00:00", "2026-03-02T00:00");
  EXPECT_EQ(history.Answer(AnyDog(history, "2026-03-01T01:00", "2026-03-01T06:00")),
            "REASON_NOT_KEPT");
}

TEST(SilenceTest, SarcasmIsNotKnowableUnlessAClientSuppliedIt) {
  History history;
  const std::string who =
      "plan { select { delivery: 'sarcastic' } project { field: FIELD_SPEAKER } }";
  history.Add({{"2026-03-01T09:00", "Ada", "Lovely weather."}});
  EXPECT_EQ(history.Answer(who), "REASON_NOT_KNOWABLE");
  history.Add({{"2026-03-02T09:00", "Dov", "Lovely weather.", {"sarcastic"}}});
  EXPECT_EQ(history.Answer(who), "Dov");
}

TEST(SilenceTest, AFalsePremiseCarriesTheNearestEvidence) {
  History history;
  history.Add({{"2026-03-01T09:00", "Ada", "I fell out of the canoe.", {"shouting"}}});
  ASSERT_OK_AND_ASSIGN(const v1::AskResponse answer,
                       history.Ask("plan { select { topic: 'canoe' delivery: 'whispering' } }"));
  EXPECT_EQ(Summarize(answer), "REASON_FALSE_PREMISE");
  ASSERT_EQ(answer.evidence_size(), 1);
  EXPECT_EQ(answer.evidence(0).record().text(), "I fell out of the canoe.");
}

TEST(SilenceTest, AnUnnamedVoiceIsAnAnswerButAnUnknownNameIsNot) {
  History history;
  history.Add({{"2026-03-01T09:00", "", "The canoe has a leak."}});
  EXPECT_EQ(
      history.Answer("plan { select { topic: 'canoe leak' } project { field: FIELD_SPEAKER } }"),
      "unknown");
  EXPECT_EQ(history.Answer("plan { select { topic: 'canoe leak' speakers: 'Emil' } }"),
            "REASON_SPEAKER_UNKNOWN");
}

TEST(UnheardSoundTest, ASoundThatThePackCannotHearIsNeverDenied) {
  History history;
  history.Add({{"2026-03-01T09:00", "Ada", "The canoe is leaking."},
               {"2026-03-01T10:00", "", "", {}, {"Kiln"}}});
  ASSERT_OK_AND_ASSIGN(const v1::AskResponse reply,
                       history.Ask("plan { select { sounds: 'loom' } reduce: REDUCTION_ANY }"));
  EXPECT_EQ(Summarize(reply), "REASON_NOT_KNOWABLE");
  EXPECT_EQ(reply.text(), "I can't say: I haven't been taught to hear the loom.");
  EXPECT_EQ(history.Answer("plan { select { sounds: 'dog' } reduce: REDUCTION_ANY }"), "no");

  // The basic pack's tagger has no labels.
  const SpaceView view = history.View();
  const RecordReader reader(view, {});
  EXPECT_FALSE(CanHear(Scope(reader), {}, "dog"));
  EXPECT_TRUE(CanHear(Scope(reader), {}, "kiln"));
}

}  // namespace
}  // namespace earwitness::testing
