#include <algorithm>

#include "server/ingest/common/doubts.h"
#include "server/ingest/hearing/spelling.h"
#include "server/records/records.h"
#include "tests/server/ingest/ingest_fixture.h"

namespace earwitness::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

class WordsTest : public IngestFixture {
 protected:
  WordsTest() { Restart({.idle_second_opinion = true}); }

  v1::Record Put(v1::Turn turn, Visibility visibility = {}) {
    v1::AddTurnsRequest request;
    request.set_space(kSpace);
    *request.add_turns() = std::move(turn);
    const auto import = ingest_->AddTurns(std::move(request), visibility);
    while (import->Step().value()) {
    }
    const v1::AddTurnsResponse reply = import->TakeResponse();
    return *std::ranges::max_element(reply.records(), {}, &v1::Record::role);
  }

  v1::Record Say(const Samples& samples, std::string_view speaker = "", Visibility token = {}) {
    v1::Turn turn;
    *turn.mutable_audio() = Pcm(samples);
    turn.set_speaker(speaker);
    return Put(turn, token);
  }

  v1::Record Type(std::string_view text, std::string_view speaker, bool is_private = false) {
    v1::Turn turn;
    turn.set_text(text);
    turn.set_speaker(speaker);
    if (is_private) turn.mutable_privacy();
    return Put(turn);
  }

  // Stores a spoken record as if the recogniser had written `text`.
  v1::Record Misheard(std::string_view text) {
    stored::Change change;
    stored::Record& record = *change.add_add_records()->mutable_record();
    record.set_id(store_->NewId());
    record.set_role(stored::ROLE_PERSON);
    record.set_has_speech(true);
    record.set_duration_us(2'000'000);
    record.set_text(text);
    EXPECT_OK(space().Write(change));
    v1::Record made;
    made.set_id(FormatId(record.id()));
    return made;
  }

  v1::Record Correct(const v1::Record& record, std::string_view text) {
    v1::UpdateRecordRequest request;
    request.set_space(kSpace);
    request.mutable_record()->set_id(record.id());
    request.mutable_record()->set_text(text);
    request.mutable_update_mask()->add_paths("text");
    return UpdateRecord(*store_, models().text_encoder(), request, {}).value().record();
  }

  SpaceSnapshot Snapshot() {
    const SpaceView view = space().Read().value();
    SpaceSnapshot snapshot(*view, models().voice_encoder().model_id());
    snapshot.Learn(view, models().text_encoder(), {}, {});
    return snapshot;
  }

  std::string Respelt(std::string_view heard) {
    return Respell(heard, Snapshot(), models().text_encoder());
  }

  // The first recogniser gets its last words wrong, and the second does not.
  static Samples Swallows() {
    Samples samples = Clip("cleo-3");
    const Samples drill = Clip("drill-1");
    for (size_t i = 0; i < samples.size(); ++i) samples[i] += drill[i % drill.size()];
    return samples;
  }

  int Waiting() {
    ingest_->DropStaleDoubts();
    return ingest_->counters().waiting_second_opinions;
  }
};

TEST_F(WordsTest, AnotherLanguageKeepsItsVoiceAndNoWordsUntilSomeoneSuppliesThem) {
  const v1::Record record = Say(Clip("spanish"));
  EXPECT_TRUE(record.not_understood());
  EXPECT_THAT(record.text(), IsEmpty());
  EXPECT_TRUE(record.has_speaker());
  EXPECT_GT(record.prosody().pitch_hz(), 0);
  EXPECT_EQ(Waiting(), 0);
  EXPECT_FALSE(Correct(record, "The key is in the kitchen.").not_understood());
}

TEST_F(WordsTest, TypedNamesAreLearnedUntilTheyAreForgotten) {
  const v1::Record typed = Type("We should pack the Bluebox too.", "Ada");
  EXPECT_THAT(Say(Clip("finn-1")).text(), HasSubstr("Bluebox"));
  Forget(typed);
  EXPECT_THAT(Say(Clip("finn-1")).text(), HasSubstr("blue box"));
}

TEST_F(WordsTest, NothingIsLearnedFromWhatTheCallerMayNotSee) {
  Type("We should pack the Bluebox too.", "Ada", /*is_private=*/true);
  EXPECT_THAT(Snapshot().learned.phrases, IsEmpty());
  Type("We should pack the Bluebox too.", "Ada");
  const VoiceId finn = ParseId(Type("Good morning.", "Finn").speaker().id());
  EXPECT_THAT(Say(Clip("finn-1"), "Finn", {.only_voice = finn}).text(), HasSubstr("blue box"));
}

TEST_F(WordsTest, ACorrectionTeachesANameThatIsNotSpeltAsItSounds) {
  const v1::Record record = Misheard("Tell Shivon that the bus is late.");
  Correct(record, "Tell Siobhann that the bus is late.");
  Correct(record, "Tell Siobhan that the bus is late.");
  EXPECT_EQ(Respelt("Is Shavonne's coat here?"), "Is Siobhan's coat here?");
  EXPECT_EQ(Respelt("It is seven."), "It is seven.");
  Forget(record);
  EXPECT_EQ(Respelt("Is Shavonne here?"), "Is Shavonne here?");
}

TEST_F(WordsTest, EverydayWordsAreTaughtOnlyWithANeighbourAndNumbersAndDaysNever) {
  Correct(Misheard("Stake pie for fifty people on Tuesday."),
          "Steak pie for fifteen people on Thursday.");
  EXPECT_THAT(Snapshot().learned.phrases, ElementsAre("steak pie"));
  EXPECT_THAT(Snapshot().learned.meant, IsEmpty());
}

TEST_F(WordsTest, OldSpellingsAreClosedUp) {
  EXPECT_EQ(Respelt("To-day some body said to Morrow's bus comes to night."),
            "Today somebody said tomorrow's bus comes tonight.");
  for (const char* right : {"From day to day.", "A day-to-day job.", "I go to night school."}) {
    EXPECT_EQ(Respelt(right), right);
  }
}

TEST_F(WordsTest, ADoubtfulRecordIsCorrectedInIdleTimeAndGivesWayMeanwhile) {
  EXPECT_THAT(Say(Swallows()).text(), Not(HasSubstr("roof again")));
  EXPECT_FALSE(ingest_->HearDoubt([] { return false; }).value());
  ASSERT_EQ(Waiting(), 1);
  EXPECT_TRUE(ingest_->HearDoubt([] { return true; }).value());
  EXPECT_THAT(Speech().at(0).text(), HasSubstr("roof again"));
  EXPECT_FALSE(Speech().at(0).text_supplied());
  EXPECT_EQ(Waiting(), 0);
}

TEST_F(WordsTest, ACorrectionMadeWhileTheSecondRecogniserListensIsKept) {
  const v1::Record record = Say(Swallows());
  ASSERT_OK(models().second_recognizer()->Rest(absl::ZeroDuration()));
  bool corrected = false;
  ASSERT_OK(ingest_->HearDoubt([&] {
    if (!std::exchange(corrected, true)) Correct(record, "Swifts are nesting.");
    return true;
  }));
  EXPECT_TRUE(corrected);
  EXPECT_EQ(Speech().at(0).text(), "Swifts are nesting.");
}

TEST_F(WordsTest, HeldAudioGoesWithAForgetAPolicyAPauseOrTheSpace) {
  const std::function<void(const v1::Record&)> changes[] = {
      [&](const v1::Record& record) { Forget(record); },
      [&](const v1::Record&) {
        ChangePolicy([](stored::Policy& policy) { policy.mutable_sound()->set_off(true); });
      },
      [&](const v1::Record&) {
        stored::Change change;
        *change.mutable_settings() = space().head().settings();
        change.mutable_settings()->add_pauses()->set_end_time_us(1);
        ASSERT_OK(space().Write(change));
      },
      [&](const v1::Record&) { ASSERT_OK(store_->Delete(kSpace)); }};
  for (const auto& change : changes) {
    const v1::Record record = Say(Swallows());
    ASSERT_EQ(Waiting(), 1);
    change(record);
    EXPECT_EQ(Waiting(), 0);
  }
}

TEST_F(WordsTest, TheLeastDoubtfulAudioMakesRoom) {
  const SpaceView view = space().Read().value();
  const Samples two_fifths(Doubts::kMostBytes / 5);
  Doubts doubts;
  const auto hold = [&](RecordId id, float confidence) {
    auto doubt = std::make_shared<const Doubt>(Transcript{"words", confidence}, two_fifths);
    return doubts.Hold(HeldDoubt(*view, id, {}, 0, std::move(doubt)));
  };
  EXPECT_EQ(hold(1, 0.5F) + hold(2, 0.8F), 0);
  EXPECT_EQ(hold(3, 0.6F), 1);
  EXPECT_TRUE(doubts.Holds(1) && doubts.Holds(3));
}

}  // namespace
}  // namespace earwitness::testing
