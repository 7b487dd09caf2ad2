// What questions make of sounds and deliveries that fell short of a label.
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "models/prosody/prosody.h"
#include "server/delivery/delivery.h"
#include "storage/policy.h"
#include "tests/server/recall/support/history.h"
#include "tests/support/testing.h"

namespace earwitness::testing {
namespace {

using ::testing::AllOf;
using ::testing::Gt;
using ::testing::HasSubstr;
using ::testing::Lt;

constexpr std::string_view kWasThereACat =
    "plan { select { sounds: 'cat' } reduce: REDUCTION_ANY }";
constexpr std::string_view kSoundByCanoe =
    "plan { select { topic: 'canoe' } project { field: FIELD_SOUND } }";

stored::Record WithFaint(stored::Record record, const std::string& label, float score) {
  stored::Sound& sound = *record.add_faint_sounds();
  sound.set_label(label);
  sound.set_score(score);
  record.set_duration_us(3'000'000);
  return record;
}

// A turn whose pace lies `change` from the usual.
stored::Record AtPace(History& history, const Turn& turn, float change) {
  stored::Record record = history.Make(turn);
  auto measures = UsualVoice().measures();
  measures[prosody::kLongPauses] = 0;
  measures[prosody::kPace] += change;
  record.set_delivery_supplied(false);
  record.mutable_prosody()->set_version(prosody::kVersion);
  record.mutable_prosody()->mutable_measures()->Assign(measures.begin(), measures.end());
  return record;
}

TEST(FaintTest, AFaintSoundIsAMaybeAndNoLabel) {
  History history;
  history.Put(
      {WithFaint(history.Make({"2026-03-01T09:00", "Ada", "I mended the canoe."}), "Cat", 0.3F)});
  const v1::AskResponse reply = history.Ask(kWasThereACat).value();
  EXPECT_TRUE(reply.has_abstention());
  EXPECT_THAT(reply.text(), HasSubstr("I may have heard that"));
  ASSERT_EQ(reply.evidence_size(), 1);
  EXPECT_FLOAT_EQ(reply.evidence(0).relevance(), 0.3F);
  EXPECT_EQ(reply.evidence(0).record().sounds_size(), 0);
  EXPECT_EQ(history.Answer("plan { select { sounds: 'dog' } reduce: REDUCTION_ANY }"), "no");
  EXPECT_EQ(history.Search("text: 'canoe' filter { sounds: 'cat' }").value().hits_size(), 0);
  EXPECT_THAT(history.Ask(kSoundByCanoe).value().text(), HasSubstr("may have heard a cat"));
}

TEST(FaintTest, ACountLeavesFaintSoundsOutAndSaysSo) {
  History history;
  history.Add({{.at = "2026-03-01T02:00", .sounds = {"Cat"}}});
  history.Put({WithFaint(history.Make({"2026-03-02T09:00", "Ada", "Hello."}), "Cat", 0.3F)});
  EXPECT_THAT(
      history.Ask("plan { select { sounds: 'cat' } reduce: REDUCTION_COUNT }").value().text(),
      HasSubstr("At least 1 time"));
  const v1::AskResponse latest = history
                                     .Ask(
                                         "plan { select { sounds: 'cat' } project { field: "
                                         "FIELD_TIME } reduce: REDUCTION_LATEST }")
                                     .value();
  EXPECT_THAT(latest.text(), HasSubstr("1 March"));
  EXPECT_NEAR(latest.confidence(), 0.7, 0.01);
}

TEST(FaintTest, AQuestionThatTakesTheSoundForGrantedFindsItsTurn) {
  History history;
  history.Add({{"2026-03-01T09:00", "Bea", "I painted the canoe."}});
  history.Put(
      {WithFaint(history.Make({"2026-03-02T09:00", "Ada", "I mended the canoe."}), "Cat", 0.2F)});
  const auto reply = history.Ask(
      "plan { select { topic: 'canoe' sounds: 'cat' } project { field: FIELD_SPEAKER } }");
  EXPECT_EQ(Summarize(reply), "Ada");
  EXPECT_THAT(reply->confidence(), AllOf(Gt(0.4), Lt(0.7)));
  EXPECT_THAT(
      history.Ask("plan { select { topic: 'canoe' sounds: 'cat' } reduce: REDUCTION_ANY }")->text(),
      HasSubstr("I may have heard that"));
}

TEST(FaintTest, TurnsThatAgreeOnAFaintSoundGiveIt) {
  History history;
  history.Put({WithFaint(history.Make({"2026-03-01T09:00:00", "Ada", "I mended the canoe."}),
                         "Rain", 0.35F),
               WithFaint(history.Make({"2026-03-01T09:00:10", "Ada", "The canoe floats again."}),
                         "Rain", 0.35F)});
  const auto reply = history.Ask(kSoundByCanoe);
  EXPECT_EQ(Summarize(reply), "Rain");
  EXPECT_LT(reply->confidence(), 0.6);
}

TEST(FaintTest, SpeechThatWasNearlyFastIsAMaybeUntilItsMomentIsAskedAbout) {
  History history;
  history.Put({AtPace(history, {"2026-03-01T09:00", "Ada", "Good morning."}, 0),
               AtPace(history, {"2026-03-02T09:00", "Ada", "Put the kettle on."}, 0),
               AtPace(history, {"2026-03-03T09:00", "Ada", "I mended the canoe."}, 0.24F)});
  EXPECT_THAT(history.Ask("plan { select { delivery: 'fast' } reduce: REDUCTION_ANY }")->text(),
              HasSubstr("I may have heard that"));
  EXPECT_EQ(history.Answer("plan { select { delivery: 'slow' } reduce: REDUCTION_ANY }"), "no");
  EXPECT_EQ(history.Answer("plan { select { topic: 'canoe' } project { field: FIELD_DELIVERY } }"),
            "fast");
}

TEST(FaintTest, NobodyIsSaidNotToHaveSoundedSad) {
  History history;
  history.Put({AtPace(history, {"2026-03-01T09:00", "Ada", "Good morning."}, 0)});
  constexpr std::string_view kSad = "plan { select { delivery: 'sad' } reduce: REDUCTION_ANY }";
  EXPECT_EQ(history.Ask(kSad)->abstention().reason(), v1::Abstention::REASON_NOT_KNOWABLE);
  history.Add({{"2026-03-02T09:00", "Ada", "It sank.", {"sad"}}});
  EXPECT_EQ(history.Answer(kSad), "yes");
}

TEST(FaintTest, FaintSoundsAreKeptInBlocksAndGoWithTheOtherSounds) {
  History history;
  stored::Record record =
      WithFaint(history.Make({"2026-03-01T09:00", "Ada", "Hello.", {}, {"Rain"}}), "Cat", 0.3F);
  SpaceIndex written;
  written.Add(record);
  written.Settle();
  SpaceIndex read;
  ASSERT_TRUE(read.AddBlock(written.EncodeBlock()));
  ASSERT_EQ(read.sounds(0).size(), 1);
  EXPECT_TRUE(read.sounds(0)[0].supplied);
  ASSERT_EQ(read.possible_sounds(0).size(), 2);
  EXPECT_EQ(read.Name(read.possible_sounds(0)[1].label), "Cat");
  EXPECT_FALSE(read.possible_sounds(0)[1].supplied);
  Strip(stored::KIND_SOUND, record);
  EXPECT_EQ(record.faint_sounds_size(), 0);
}

}  // namespace
}  // namespace earwitness::testing
