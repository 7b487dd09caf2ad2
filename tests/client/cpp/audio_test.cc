#include <unistd.h>

#include <cmath>
#include <limits>
#include <numbers>
#include <thread>

#include "client/cpp/audio_source.h"
#include "client/cpp/container_splitter.h"
#include "client/cpp/opus_encoder.h"
#include "tests/client/wav.h"
#include "tests/support/mutation.h"
#include "tests/support/testing.h"

namespace earwitness {
namespace {

using ::earwitness::testing::FailsWith;
using ::earwitness::testing::ReadFile;
using ::earwitness::testing::SourcePath;
using ::earwitness::testing::TempDir;
using ::earwitness::testing::Wav;
using ::earwitness::testing::WriteFile;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using namespace std::string_literals;  // NOLINT(google-build-using-namespace)

constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;

std::vector<float> Tone(int rate, int channels, int frames) {
  std::vector<float> samples(static_cast<size_t>(frames) * channels);
  for (size_t i = 0; i < samples.size(); ++i) {
    const size_t frame = i / channels;
    samples[i] = static_cast<float>(0.5 * std::sin(2 * std::numbers::pi * 440 * frame / rate));
  }
  return samples;
}

double Seconds(const Samples& audio) {
  return static_cast<double>(audio.interleaved.size()) / audio.channels / audio.sample_rate_hz;
}

double Pitch(const Samples& audio) {
  int rises = 0;
  for (size_t i = 1; i < audio.interleaved.size(); ++i) {
    rises += audio.interleaved[i - 1] < 0.1 && audio.interleaved[i] >= 0.1 ? 1 : 0;
  }
  return rises / Seconds(audio);
}

absl::StatusOr<Clip> ClipOf(std::string_view bytes) {
  const TempDir folder;
  WriteFile(folder.path() / "misnamed.txt", bytes);
  return ReadClip(folder.path() / "misnamed.txt");
}

// What `OpenLiveAudio` makes of bytes that come through a pipe a few at a time.
absl::StatusOr<std::string> Live(std::string_view bytes, std::optional<PcmFormat> raw = {}) {
  std::array<int, 2> ends{};
  EXPECT_EQ(pipe(ends.data()), 0);
  std::thread writer([&] {
    for (size_t at = 0; at < bytes.size(); at += 7) {
      const std::string_view part = bytes.substr(at, 7);
      EXPECT_EQ(write(ends[1], part.data(), part.size()), part.size());
    }
    close(ends[1]);
  });
  absl::StatusOr<std::string> all = [&]() -> absl::StatusOr<std::string> {
    ASSIGN_OR_RETURN(const auto source, OpenLiveAudio({.descriptor = ends[0], .raw = raw}));
    for (std::string joined;;) {
      ASSIGN_OR_RETURN(const std::string more, source->Read());
      if (more.empty()) return joined;
      joined += more;
    }
  }();
  writer.join();
  close(ends[0]);
  return all;
}

TEST(AudioFile, KeepsDurationAndPitchAtEveryRateAndChannelCount) {
  for (const int rate : {8000, 16000, 24000, 44100, 48000}) {
    for (const int channels : {1, 2}) {
      SCOPED_TRACE(::testing::Message() << rate << " Hz, " << channels << " channels");
      const int frames = rate + rate / 7;
      ASSERT_OK_AND_ASSIGN(const Clip clip,
                           ClipOf(Wav(Tone(rate, channels, frames), rate, channels)));
      ASSERT_OK_AND_ASSIGN(const Samples heard, DecodeAudio(clip.audio.content().data()));
      EXPECT_NEAR(Seconds(heard), static_cast<double>(frames) / rate, 2e-4);
      EXPECT_NEAR(Pitch(heard), 440, 3);
    }
  }
}

TEST(AudioFile, PassesOggOpusThroughUnchanged) {
  const std::string bytes = ReadFile(SourcePath("tests/fixtures/ada-1.opus"));
  ASSERT_OK_AND_ASSIGN(const Clip clip, ClipOf(bytes));
  EXPECT_EQ(clip.audio.content().data(), bytes);
}

TEST(AudioFile, NamesWhatItCannotRead) {
  const std::string filler(400, 'x');
  EXPECT_THAT(ClipOf(filler), FailsWith(kInvalid, "misnamed.txt: it is not audio"));
  EXPECT_THAT(ClipOf(""), FailsWith(kInvalid, "empty"));
  EXPECT_THAT(ClipOf(Wav({}, 16000, 1)), FailsWith(kInvalid, "no samples"));
  EXPECT_THAT(ReadClip("/no/such.wav"), FailsWith(absl::StatusCode::kNotFound, "/no/such.wav"));
}

TEST(OggOpusEncoder, TurnsSamplesThatAreNotFiniteIntoSilence) {
  ASSERT_OK_AND_ASSIGN(const auto encoder, OggOpusEncoder::Create(16000, 1));
  const std::vector<float> samples(8000, std::numeric_limits<float>::quiet_NaN());
  ASSERT_OK_AND_ASSIGN(const std::string body, encoder->Push(samples));
  ASSERT_OK_AND_ASSIGN(const std::string end, encoder->Finish());
  ASSERT_OK_AND_ASSIGN(const Samples heard, DecodeAudio(body + end));
  EXPECT_THAT(heard.interleaved, SizeIs(8000));
  EXPECT_THAT(heard.interleaved, ::testing::Each(::testing::FloatNear(0, 1e-3)));
}

TEST(LiveAudio, ReadsAWavPastItsPlaceholderLength) {
  std::string wav = Wav(Tone(8000, 2, 4000), 8000, 2);
  wav.replace(40, 4, 4, '\0');
  ASSERT_OK_AND_ASSIGN(const std::string ogg, Live(wav));
  ASSERT_OK_AND_ASSIGN(const Samples heard, DecodeAudio(ogg));
  EXPECT_NEAR(Seconds(heard), 0.5, 2e-4);
  EXPECT_NEAR(Pitch(heard), 440, 5);
}

TEST(LiveAudio, LeavesOutWhatFollowsAWavOfKnownLength) {
  ASSERT_OK_AND_ASSIGN(const std::string ogg,
                       Live(Wav(Tone(8000, 1, 4000), 8000, 1) + "LIST" + std::string(800, 'x')));
  ASSERT_OK_AND_ASSIGN(const Samples heard, DecodeAudio(ogg));
  EXPECT_NEAR(Seconds(heard), 0.5, 2e-4);
}

TEST(LiveAudio, FuzzedWavGivesAudioOrAClearRefusal) {
  testing::Mutator mutator(2);
  const std::string wav = Wav(Tone(16000, 1, 40), 16000, 1);
  for (int trial = 0; trial < testing::FuzzTrials(300); ++trial) {
    const absl::Status status = Live(mutator.Damage(wav)).status();
    // A codec that only FFmpeg knows is a failed precondition where there is none.
    ASSERT_TRUE(status.ok() || status.code() == kInvalid || absl::IsFailedPrecondition(status))
        << trial << ": " << status;
  }
}

TEST(LiveAudio, TakesRawPcmOnlyWithItsRate) {
  const std::string pcm = Wav(Tone(24000, 1, 12000), 24000, 1).substr(44);
  EXPECT_THAT(Live(pcm.substr(0, 1000)), FailsWith(kInvalid, "state the sample rate"));
  ASSERT_OK_AND_ASSIGN(const std::string ogg, Live(pcm, PcmFormat{.sample_rate_hz = 24000}));
  ASSERT_OK_AND_ASSIGN(const Samples heard, DecodeAudio(ogg));
  EXPECT_NEAR(Seconds(heard), 0.5, 2e-4);
  EXPECT_NEAR(Pitch(heard), 440, 5);
}

struct Split {
  std::string bytes;
  std::vector<ResumePoint> points;
  absl::Duration duration;
};

Split SplitInSteps(std::string_view bytes, size_t step) {
  ContainerSplitter splitter;
  Split split;
  for (size_t at = 0; at < bytes.size(); at += step) {
    for (const ContainerPiece& piece : splitter.Push(bytes.substr(at, step))) {
      split.bytes += piece.bytes;
      if (piece.resume) split.points.push_back(*piece.resume);
    }
  }
  split.bytes += splitter.rest();
  split.duration = splitter.duration();
  return split;
}

// As Chrome writes it: a segment and clusters of unknown size, the first at 5 s.
std::string WebmHeader() {
  return "\x1A\x45\xDF\xA3\x80\x18\x53\x80\x67\xFF\x16\x54\xAE\x6B\x82hi";
}
std::string Webm() {
  const std::string block = "\xA3\x85\x81\x00\x14\x80x"s;
  return WebmHeader() + "\x1F\x43\xB6\x75\xFF\xE7\x82\x13\x88" + block +
         "\x1F\x43\xB6\x75\xFF\xE7\x82\x1B\x58" + block;
}

TEST(ContainerSplitter, FindsThePagesOfChainedOggHoweverItIsCut) {
  const std::string link = ReadFile(SourcePath("tests/fixtures/ada-1.opus"));
  ASSERT_OK_AND_ASSIGN(const Samples audio, DecodeAudio(link));
  for (const size_t step : {1, 100, 1 << 20}) {
    const Split split = SplitInSteps(link + link, step);
    EXPECT_EQ(split.bytes, link + link);
    EXPECT_NEAR(absl::ToDoubleSeconds(split.duration), 2 * Seconds(audio), 1e-3);
    ASSERT_GT(split.points.size(), 4);
    EXPECT_EQ(split.points.front().header, nullptr);
    EXPECT_TRUE(link.starts_with(*split.points.back().header));
    EXPECT_GT(absl::ToDoubleSeconds(split.points.back().offset), Seconds(audio));
    EXPECT_TRUE(std::ranges::is_sorted(split.points, {}, &ResumePoint::offset));
  }
}

TEST(ContainerSplitter, FindsTheClustersOfLiveWebm) {
  for (const size_t step : {1, 1000}) {
    const Split split = SplitInSteps(Webm(), step);
    EXPECT_EQ(split.bytes, Webm());
    ASSERT_THAT(split.points, SizeIs(2));
    EXPECT_EQ(split.points[1].offset, absl::Seconds(2));
    EXPECT_EQ(*split.points[1].header, WebmHeader());
    EXPECT_EQ(split.duration, absl::Milliseconds(2020));
  }
}

TEST(ContainerSplitter, FuzzedStreamPassesUnchanged) {
  testing::Mutator mutator(1);
  const std::string ogg = ReadFile(SourcePath("tests/fixtures/yeah.opus"));
  for (int trial = 0; trial < testing::FuzzTrials(2000); ++trial) {
    const std::string bytes = mutator.Damage(trial % 2 == 0 ? ogg : Webm());
    ASSERT_EQ(SplitInSteps(bytes, 1 + mutator.Below(500)).bytes, bytes) << trial;
  }
  EXPECT_THAT(SplitInSteps("", 1).points, IsEmpty());
}

}  // namespace
}  // namespace earwitness
