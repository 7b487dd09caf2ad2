#include "server/spaces/janitor.h"

#include "models/models.h"
#include "server/spaces/model_change.h"
#include "storage/index/embedding.h"
#include "tests/storage/store_fixture.h"
#include "tests/support/stored_bytes/stored_bytes.h"

namespace earwitness::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Not;

constexpr absl::Duration kDay = absl::Hours(24);

const Models& TestModels() {
  static const Models* const models = Models::Load(TestModelsPath(), {}).value().release();
  return *models;
}

class JanitorTest : public StoreFixture {
 protected:
  void Keep(std::string_view part, absl::Duration period) {
    absl::StrAppend(&policy_, part, " { period_us: ", absl::ToInt64Microseconds(period), " } ");
    Write("settings { policy { " + policy_ + "} }");
  }

  void Tick() { EXPECT_OK(Janitor(*store_, TestModels().text_encoder(), kDay).Tick()); }

  void RestartAfter(absl::Duration downtime) {
    Close();
    clocks_.Jump(downtime);
    Reopen();
  }

  std::string policy_;
};

TEST_F(JanitorTest, EachKindExpiresByItsOwnRetentionWithItsEmbeddingAndIndexEntry) {
  Keep("delivery", 7 * kDay);
  Keep("words", 365 * kDay);
  Keep("audio", kDay);
  Write(
      "add_records { audio: 'x' record { id: 1 has_speech: true text: '123' supplied_delivery: "
      "'sad' "
      "sounds { label: 'Dog' } prosody_embedding { model_id: 'p' data: 'ab' } } }");
  clocks_.Pass(2 * kDay);
  Tick();
  EXPECT_FALSE(space_->Read()->LoadAudio(1).ok());
  EXPECT_THAT(Load(1).not_kept(), IsEmpty());

  clocks_.Pass(6 * kDay);
  const stored::Embedding prosody = Load(1).prosody_embedding();
  Tick();
  EXPECT_THAT(Load(1).not_kept(), ElementsAre(stored::KIND_DELIVERY));
  EXPECT_THAT(Load(1).supplied_delivery(), IsEmpty());
  EXPECT_THAT(*space_->Read()->Nearest(stored::KIND_DELIVERY, prosody, 1, nullptr), IsEmpty());
  EXPECT_THAT((*space_->Read())->words().Match("123"), Not(IsEmpty()));

  clocks_.Pass(365 * kDay);
  Tick();
  EXPECT_THAT((*space_->Read())->words().Match("123"), IsEmpty());
  EXPECT_FALSE(Load(1).has_text_embedding());
  EXPECT_EQ(Load(1).sounds_size(), 1);
}

TEST_F(JanitorTest, MediaAndLoneSoundsExpireByDefaultAndPeopleDoNot) {
  Write(Turn(1, "text: 'person'") +
        "add_records { record { id: 2 has_speech: true role: ROLE_MEDIA } }"
        "add_records { record { id: 3 sounds { label: 'Dog' } } }");
  clocks_.Pass(8 * kDay);
  Tick();
  EXPECT_EQ(Texts().size(), 2);
  clocks_.Pass(90 * kDay);
  Tick();
  EXPECT_THAT(Texts(), ElementsAre("person"));
}

TEST_F(JanitorTest, AJumpOfTheSystemClockExpiresNothing) {
  Keep("words", 7 * kDay);
  Write(Turn(1, "text: 'kept'"));
  clocks_.Jump(20 * kDay);
  clocks_.Pass(kDay);
  Tick();
  RestartAfter(3650 * kDay);
  clocks_.Pass(kDay);
  Tick();
  // A wrong clock at start-up, mended soon after.
  RestartAfter(20 * kDay);
  Tick();
  clocks_.Jump(-20 * kDay);
  clocks_.Pass(kDay);
  Tick();
  EXPECT_THAT(Texts(), ElementsAre("kept"));
}

TEST_F(JanitorTest, DowntimeCountsOnceTheClockHasHeldSteady) {
  Keep("words", 7 * kDay);
  Write(Turn(1, "text: 'kept'"));
  RestartAfter(8 * kDay);
  Tick();
  EXPECT_THAT(Texts(), ElementsAre("kept"));
  clocks_.Pass(AgeClock::kProbation);
  Tick();
  EXPECT_THAT(Texts(), ElementsAre(""));
}

TEST_F(JanitorTest, ThePurgeComesByItselfAfterItsDelay) {
  Janitor janitor(*store_, TestModels().text_encoder(), absl::Hours(12));
  Write(Turn(1, "text: 'zq-marker'"));
  Write("forget_records: 1");
  for (int hour = 0; hour <= 12; ++hour) {
    ASSERT_THAT(FilesHolding(options_.directory, "zq-marker"), Not(IsEmpty())) << hour;
    ASSERT_OK(janitor.Tick());
    clocks_.Pass(absl::Hours(1));
  }
  EXPECT_THAT(FilesHolding(options_.directory, "zq-marker"), IsEmpty());
}

TEST_F(JanitorTest, ItWritesNothingWhileNothingIsDue) {
  Write(Turn(1, ""));
  Janitor janitor(*store_, TestModels().text_encoder(), kDay);
  ASSERT_OK(janitor.Tick());
  const int64_t bytes = store_->DiskBytes();
  for (int day = 0; day < 5; ++day) {
    clocks_.Pass(kDay);
    ASSERT_OK(janitor.Tick());
  }
  EXPECT_EQ(store_->DiskBytes(), bytes);
}

TEST_F(JanitorTest, TextOfAnotherModelIsEmbeddedAgain) {
  const TextEncoder& encoder = TestModels().text_encoder();
  Write(Turn(1, "text: 'The canoe is in the shed.' text_embedding { model_id: 'old' data: '" +
                    std::string(encoder.dimension(), 'x') + "' }"));
  const stored::Embedding query =
      Quantize(encoder.model_id(), *encoder.Embed("Where is the boat?"));
  EXPECT_THAT(*space_->Read()->Nearest(stored::KIND_WORDS, query, 1, nullptr), IsEmpty());
  Tick();
  Tick();
  EXPECT_FALSE(NeedsReembedding(space_->head(), encoder));
  EXPECT_GT(space_->Read()->Nearest(stored::KIND_WORDS, query, 1, nullptr)->at(0).score, 0.3);
}

TEST_F(JanitorTest, AudioModelsDoNotChangeUnasked) {
  stored::Change change;
  change.mutable_audio_models()->set_voice_model_id("earlier");
  ASSERT_OK(store_->system().Write(change));
  EXPECT_THAT(AdoptAudioModels(*store_, TestModels(), false),
              FailsWith(absl::StatusCode::kFailedPrecondition, "--models-dir"));
  EXPECT_OK(AdoptAudioModels(*store_, TestModels(), true));
  EXPECT_OK(AdoptAudioModels(*store_, TestModels(), false));
}

}  // namespace
}  // namespace earwitness::testing
