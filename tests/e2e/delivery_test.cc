// How people sounded and what else was audible, through the daemon.

#include <cmath>
#include <cstdint>
#include <cstring>
#include <numbers>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "proto/support/proto_time.h"
#include "server/audio/decoder.h"
#include "tests/e2e/api.h"

namespace earwitness::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using Samples = std::vector<float>;

constexpr double kPi = std::numbers::pi;

Samples Decode(std::string_view clip, float gain = 1) {
  Samples samples = DecodeClip(ClipAudio(clip), absl::Minutes(1)).value();
  for (float& sample : samples) sample *= gain;
  return samples;
}

// By a windowed sinc, so that the daemon's resampler is not checked against itself.
Samples Resample(const Samples& samples, int rate_hz, int channels) {
  constexpr int kReach = 8;
  const double step = 16000.0 / rate_hz;
  const double band = std::min(1.0, 1 / step);
  Samples out;
  for (size_t n = 0; static_cast<double>(n) * step < static_cast<double>(samples.size()); ++n) {
    const double at = static_cast<double>(n) * step;
    double sum = 0;
    for (int i = std::max(0, static_cast<int>(at) - kReach + 1);
         i < at + kReach && i < std::ssize(samples); ++i) {
      const double x = kPi * (i - at);
      sum += samples[i] * (x == 0 ? band : std::sin(band * x) / x) * (1 + std::cos(x / kReach)) / 2;
    }
    out.insert(out.end(), channels, static_cast<float>(sum));
  }
  return out;
}

std::vector<std::string> Names(const google::protobuf::RepeatedPtrField<v1::Label>& labels) {
  std::vector<std::string> names;
  for (const v1::Label& label : labels) names.push_back(label.label());
  return names;
}

class Hearing : public ::testing::Test {
 protected:
  // Streams `samples`, and returns their records.
  std::vector<v1::Record> Hear(const Samples& samples, int rate_hz = 16000, int channels = 1) {
    const auto stream = api_.Listen(absl::StrCat(
        "space: 'home' format { encoding: ENCODING_PCM_F32LE sample_rate_hz: ", rate_hz,
        " channels: ", channels, " }"));
    std::string bytes(samples.size() * sizeof(float), 0);
    std::memcpy(bytes.data(), samples.data(), bytes.size());
    constexpr size_t kMessageBytes = 64000;
    for (size_t at = 0; at < bytes.size(); at += kMessageBytes) {
      stream->SendAudio(std::string_view(bytes).substr(at, kMessageBytes));
    }
    EXPECT_OK(stream->Finish());
    return stream->records();
  }

  v1::Record HearOne(const Samples& samples, int rate_hz = 16000, int channels = 1) {
    const std::vector<v1::Record> records = Hear(samples, rate_hz, channels);
    EXPECT_EQ(records.size(), 1);
    return records.empty() ? v1::Record() : records[0];
  }

  Daemon daemon_;
  Api api_{daemon_};
};

TEST_F(Hearing, NeitherLoudnessNorAngryWordsSoundAngry) {
  ASSERT_OK(api_.Enroll("Ada", {"ada-3", "ada-4", "ada-5"}));
  const v1::Record soft = HearOne(Decode("ada-1", 0.25F));
  const v1::Record loud = HearOne(Decode("ada-1"));
  EXPECT_NEAR(loud.prosody().energy_db() - soft.prosody().energy_db(), 12, 0.5);
  EXPECT_THAT(Names(soft.delivery()), IsEmpty());
  EXPECT_THAT(Names(loud.delivery()), IsEmpty());
  const v1::Record furious = HearOne(Decode("furious-calmly"));
  EXPECT_THAT(furious.text(), ::testing::HasSubstr("furious"));
  EXPECT_THAT(Names(furious.delivery()), IsEmpty());
}

TEST_F(Hearing, ALoudWhisperIsAWhisperAndAFaintShoutIsAShout) {
  ASSERT_OK(api_.Enroll("Dov", {"dov-3", "dov-4", "dov-5"}));
  EXPECT_THAT(Names(HearOne(Decode("whisper", 3)).delivery()), ElementsAre("whispering"));
  EXPECT_THAT(Names(HearOne(Decode("shout", 0.1F)).delivery()), Contains("shouting"));
}

TEST_F(Hearing, OneClipHasTheSameDurationAndPitchAtEveryRate) {
  const Samples clip = Decode("dov-1");
  const v1::Record expected = HearOne(clip);
  ASSERT_GT(expected.prosody().pitch_hz(), 60);
  for (const int rate_hz : {8000, 16000, 24000, 44100, 48000}) {
    for (const int channels : {1, 2}) {
      SCOPED_TRACE(absl::StrCat(rate_hz, " Hz, ", channels, " channels"));
      const v1::Record record = HearOne(Resample(clip, rate_hz, channels), rate_hz, channels);
      EXPECT_NEAR(record.prosody().pitch_hz() / expected.prosody().pitch_hz(), 1, 0.02);
      EXPECT_LE(absl::AbsDuration(FromProto(record.duration()) - FromProto(expected.duration())),
                absl::Milliseconds(100));
    }
  }
}

TEST_F(Hearing, ZerosAndAFanLeaveNoRecord) {
  std::mt19937 random(1);
  std::normal_distribution<float> normal(0, 0.002F);
  Samples room(size_t{16000} * 120);
  for (size_t i = room.size() / 2; i < room.size(); ++i)
    room[i] = 0.9F * room[i - 1] + normal(random);
  EXPECT_THAT(Hear(room), IsEmpty());
}

TEST_F(Hearing, ATaughtSoundIsARecordAloneAndALabelBehindSpeech) {
  ASSERT_EQ(daemon_.Cli({"--space", "home", "teach", "Workshop", Clip("drill-1"), Clip("drill-2")})
                .exit_code,
            0);
  const v1::Record alone = HearOne(Decode("drill-3"));
  EXPECT_THAT(Names(alone.sounds()), ElementsAre("Workshop"));
  EXPECT_EQ(alone.text(), "");
  EXPECT_FALSE(alone.has_speaker());
  // The drill outlasts the speech, and what is left of it may be a record of its own.
  const std::vector<v1::Record> behind = Hear(Decode("speech-over-drill"));
  ASSERT_FALSE(behind.empty());
  EXPECT_THAT(behind[0].text(), ::testing::HasSubstr("shelves"));
  for (const v1::Record& record : behind) {
    EXPECT_THAT(Names(record.sounds()), ElementsAre("Workshop"));
  }
  EXPECT_THAT(Names(HearOne(Decode("emil-1")).sounds()), IsEmpty());
}

TEST_F(Hearing, TeachingSaysWhatWasWrongWithItsClips) {
  const auto teach = [&](const std::string& name, std::string_view clip) {
    return daemon_.Cli({"--space", "home", "--json", "teach", name, Clip(clip)}).out;
  };
  EXPECT_THAT(teach("Workshop", "drill-1"), ::testing::HasSubstr("GRADE_GOOD"));
  EXPECT_THAT(teach("Workshop", "doorbell-1"), ::testing::HasSubstr("KIND_UNLIKE_EARLIER"));
  EXPECT_THAT(teach("Garage", "drill-2"), ::testing::HasSubstr("very like Workshop"));
  EXPECT_THAT(teach("Shelves", "speech-over-drill"), ::testing::HasSubstr("KIND_HAS_SPEECH"));
}

}  // namespace
}  // namespace earwitness::testing
