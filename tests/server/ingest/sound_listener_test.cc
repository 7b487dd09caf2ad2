#include "server/sounds/sound_listener.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "server/sounds/sound_frames.h"
#include "server/sounds/sound_table.h"
#include "storage/index/embedding.h"
#include "tests/server/ingest/ingest_fixture.h"

namespace earwitness::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;

constexpr int64_t kSecond = 16000;

Samples Hiss(int seconds, float level) {
  std::mt19937 random(1);
  std::normal_distribution<float> normal(0, level);
  Samples samples = Silence(seconds);
  for (float& sample : samples) sample = normal(random);
  return samples;
}

std::vector<std::string> Names(const HeardSounds& sounds) {
  std::vector<std::string> names;
  names.reserve(sounds.labels.size());
  for (const stored::Sound& sound : sounds.labels) names.push_back(sound.label());
  return names;
}

class SoundListenerTest : public IngestFixture {
 protected:
  static const SoundTagger& tagger() { return models().sound_tagger(); }
  static const SoundSeparator& separator() { return models().sound_separator(); }

  static const TaughtSounds& taught() {
    static const TaughtSounds sounds = [] {
      std::vector<stored::TaughtSound> all(2);
      all[0].set_name("Back doorbell");
      all[1].set_name("Workshop drill");
      for (const std::string number : {"1", "2"}) {
        EXPECT_OK(TeachSound(tagger(), Clip("doorbell-" + number), all[0]));
        EXPECT_OK(TeachSound(tagger(), Clip("drill-" + number), all[1]));
      }
      return TaughtSounds(all);
    }();
    return sounds;
  }

  // Streams `samples` a second at a time, and expects no event to take over 30 s to close.
  std::vector<SoundEvent> Stream(const Samples& samples, int64_t start = 0) {
    std::vector<SoundEvent> events;
    for (int64_t at = 0; at < std::ssize(samples); at += kSecond) {
      const auto block = absl::MakeConstSpan(samples).subspan(at, kSecond);
      const int64_t end = start + at + std::ssize(block);
      listener_.Push(start + at, block);
      const std::vector<SoundEvent> closed = listener_.HearUntil(end, taught()).value();
      events.insert(events.end(), closed.begin(), closed.end());
      EXPECT_LE(end - std::max(listener_.settled(), start), 30 * kSecond);
    }
    return events;
  }

  static HeardSounds HearSpeech(const Samples& samples) {
    SoundListener listener(tagger(), separator());
    listener.Push(0, samples);
    HeardSounds heard = listener.HearUtterance(0, std::ssize(samples), taught()).value();
    EXPECT_THAT(listener.Flush(taught()).value(), IsEmpty());
    return heard;
  }

  SoundListener listener_{tagger(), separator()};
};

TEST_F(SoundListenerTest, TheTableNamesOnlyClassesThatTheTaggerHas) {
  for (const SoundKind& kind : SoundKinds()) {
    if (kind.use == SoundKind::kNeverHeard) continue;
    const std::string names = absl::StrCat(kind.label, "|", kind.classes);
    for (const std::string_view name : absl::StrSplit(names, '|', absl::SkipEmpty())) {
      EXPECT_THAT(tagger().labels(), Contains(name));
    }
  }
}

TEST_F(SoundListenerTest, ZerosAndFanNoiseGiveNoEvent) {
  EXPECT_THAT(Stream(Join({Silence(120), Hiss(60, 0.01F), Silence(5)})), IsEmpty());
}

TEST_F(SoundListenerTest, ASoundBreaksThroughSteadyNoiseAtItsOwnTime) {
  Samples room = Hiss(22, 0.002F);
  const Samples bell = Clip("doorbell-3");
  for (size_t i = 0; i < bell.size(); ++i) room[12 * kSecond + i] += bell[i];
  const std::vector<SoundEvent> events = Stream(room);
  ASSERT_THAT(events, SizeIs(1));
  EXPECT_THAT(Names(events[0].sounds), ElementsAre("Back doorbell"));
  EXPECT_LE(std::abs(events[0].begin - 12 * kSecond), kSecond);
}

TEST_F(SoundListenerTest, ALongSoundClosesInPiecesThatTouch) {
  const Samples once = Clip("drill-3");
  Samples drill;
  while (std::ssize(drill) < 35 * kSecond) drill.insert(drill.end(), once.begin(), once.end());
  const std::vector<SoundEvent> events = Stream(Join({drill, Silence(6)}));
  ASSERT_THAT(events, SizeIs(2));
  EXPECT_LE(events[1].begin - events[0].end, kSecond);
  EXPECT_GE(events[1].begin, events[0].end);
}

TEST_F(SoundListenerTest, AGapOfDaysEndsAnEventAndKeepsTime) {
  constexpr int64_t kLater = int64_t{1} << 33;
  EXPECT_THAT(Stream(Clip("drill-3")), IsEmpty());
  const std::vector<SoundEvent> events = Stream(Join({Clip("doorbell-3"), Silence(6)}), kLater);
  ASSERT_THAT(events, SizeIs(2));
  EXPECT_THAT(Names(events[0].sounds), ElementsAre("Workshop drill"));
  EXPECT_THAT(Names(events[1].sounds), ElementsAre("Back doorbell"));
  EXPECT_GE(events[1].begin, kLater);
  EXPECT_LE(events[1].begin, kLater + kSecond);
}

TEST_F(SoundListenerTest, SamplesThatAreNotNumbersAreSilence) {
  EXPECT_THAT(Stream(Samples(6 * kSecond, std::numeric_limits<float>::quiet_NaN())), IsEmpty());
}

TEST_F(SoundListenerTest, SpeechAloneHasNoSound) {
  for (const char* clip : {"ada-1", "dov-2", "whisper", "shout"}) {
    EXPECT_THAT(Names(HearSpeech(Clip(clip))), IsEmpty()) << clip;
  }
}

TEST_F(SoundListenerTest, ASoundBehindSpeechIsHeardAtAnyGainAndIsNoEventOfItsOwn) {
  for (const float gain : {1.0F, 0.1F}) {
    const HeardSounds heard = HearSpeech(Clip("speech-over-drill", gain));
    EXPECT_THAT(Names(heard), ElementsAre("Workshop drill")) << gain;
    EXPECT_GT(Cosine(heard.embedding, EmbedSound(tagger(), Clip("drill-4")).value()),
              Cosine(heard.embedding, EmbedSound(tagger(), Clip("doorbell-4")).value()));
  }
}

TEST_F(SoundListenerTest, APrintTellsSourcesApartAtAnyGain) {
  const auto print = [](const Samples& clip) {
    stored::TaughtSound sound;
    return TeachSound(tagger(), clip, sound).value().print;
  };
  const stored::Embedding drill = print(Clip("drill-1"));
  EXPECT_GT(Cosine(drill, print(Clip("drill-1", 0.1F))), 0.99);
  EXPECT_GT(Cosine(drill, print(Clip("drill-3"))), Cosine(drill, print(Clip("doorbell-3"))) + 0.2);
}

TEST_F(SoundListenerTest, ASoundTaughtWithoutPrintsIsStillHeardAfterAFurtherClip) {
  stored::TaughtSound drill = taught().sounds()[1];
  drill.clear_prints();
  for (int lesson = 0; lesson < 2; ++lesson) {
    SoundListener listener(tagger(), separator());
    listener.Push(0, Clip("drill-3"));
    const std::vector<SoundEvent> events = listener.Flush(TaughtSounds(std::vector{drill})).value();
    ASSERT_THAT(events, SizeIs(1));
    EXPECT_THAT(Names(events[0].sounds), ElementsAre("Workshop drill"));
    ASSERT_OK(TeachSound(tagger(), Hiss(1, 0.1F), drill));
  }
}

TEST_F(SoundListenerTest, RemovingSpeechKeepsOtherSounds) {
  const auto loss_db = [](const Samples& samples) {
    return SoundLevels(samples).mean_db -
           SoundLevels(separator().RemoveSpeech(samples).value()).mean_db;
  };
  EXPECT_GT(loss_db(Clip("bea-1")), 20);
  EXPECT_LT(loss_db(Clip("drill-1")), 6);
  EXPECT_THAT(separator().RemoveSpeech({}).value(), IsEmpty());
}

TEST_F(SoundListenerTest, TeachingRefusesSilenceAndKeepsBoundedExamplesOfOneModel) {
  stored::TaughtSound sound;
  EXPECT_THAT(TeachSound(tagger(), Silence(2), sound),
              FailsWith(absl::StatusCode::kInvalidArgument, "silent"));
  *sound.add_examples() = Quantize("another-model", {1, 2, 3});
  sound.set_clip_count(7);
  for (int i = 0; i < 20; ++i) ASSERT_OK(TeachSound(tagger(), Hiss(1, 0.1F), sound));
  EXPECT_EQ(sound.clip_count(), 20);
  EXPECT_LE(sound.examples_size(), 25);
  EXPECT_LE(sound.prints_size(), 16);
  for (const stored::Embedding& example : sound.examples()) {
    EXPECT_EQ(example.model_id(), tagger().model_id());
  }
}

}  // namespace
}  // namespace earwitness::testing
