#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "absl/strings/match.h"
#include "client/cpp/audio_source.h"
#include "tests/client/wav.h"
#include "tests/e2e/command.h"
#include "tests/e2e/daemon.h"

namespace earwitness::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::SizeIs;
using Json = nlohmann::json;

constexpr int kRate = 16000;
constexpr size_t kWavHeaderBytes = 44;
constexpr const char* kAt = "2025-03-01T10:00:00Z";

std::vector<float> SamplesOf(std::string_view clip) {
  return DecodeAudio(ReadFile(Clip(clip))).value().interleaved;
}

// Linear interpolation, which is enough for speech that is already limited to 8 kHz.
std::string WavAt(const std::vector<float>& samples, int rate, int channels) {
  std::vector<float> out;
  for (int64_t i = 0; i < std::ssize(samples) * rate / kRate; ++i) {
    const int64_t left = i * kRate / rate;
    const float next = samples[std::min(left + 1, std::ssize(samples) - 1)];
    const float share = static_cast<float>(i * kRate % rate) / static_cast<float>(rate);
    out.insert(out.end(), channels, samples[left] + share * (next - samples[left]));
  }
  return Wav(out, rate, channels);
}

// A sentence and a pause, as raw PCM.
std::string Sentence(std::string_view clip, double pause_seconds = 2) {
  std::vector<float> samples = SamplesOf(clip);
  samples.resize(samples.size() + static_cast<size_t>(pause_seconds * kRate));
  return Wav(samples, kRate, 1).substr(kWavHeaderBytes);
}

std::vector<std::string> Field(const Json& records, const char* name) {
  std::vector<std::string> values;
  for (const Json& record : records) values.push_back(record[name]);
  return values;
}

// `earwitness listen`, fed through a pipe that stays open.
class Microphone {
 public:
  Microphone(const Daemon& daemon, const std::string& options) {
    const std::string path = folder_.path() / "pipe";
    EXPECT_EQ(mkfifo(path.c_str(), S_IRWXU), 0);
    process_ = std::make_unique<Process>(std::vector<std::string>{
        "bash", "-c", R"(exec "$0" --server "$1" listen --rate 16000 $3 <"$2")",
        ProgramPath("earwitness"), daemon.address(), path, options});
    pipe_ = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  }

  void Hear(std::string_view pcm) const {
    EXPECT_EQ(write(pipe_, pcm.data(), pcm.size()), pcm.size());
  }
  bool Says(std::string_view notice) const {
    return Eventually([&] { return absl::StrContains(process_->Errors(), notice); });
  }
  // By the end of its input, or by a signal.
  Output End(int signal = 0) {
    signal == 0 ? static_cast<void>(close(pipe_)) : process_->Signal(signal);
    Output output = process_->Wait();
    if (signal != 0) close(pipe_);
    return output;
  }

 private:
  TempDir folder_;
  std::unique_ptr<Process> process_;
  int pipe_ = -1;
};

TEST(CommandAudio, OneClipHasTheSameDurationAndPitchAtEveryRate) {
  const Daemon daemon;
  const CommandLine cli(daemon, "home");
  const std::vector<float> samples = SamplesOf("ada-1");
  const double seconds = static_cast<double>(samples.size()) / kRate;
  Json original = cli.Json({"ingest", Clip("ada-1")});
  const double pitch = original["records"][0]["prosody"]["pitch_hz"];
  EXPECT_NEAR(Seconds(original["audio_duration"]), seconds, 1e-3);
  for (const int rate : {8000, 16000, 24000, 44100, 48000}) {
    for (const int channels : {1, 2}) {
      SCOPED_TRACE(::testing::Message() << rate << " Hz, " << channels << " channels");
      Json heard = cli.Json({"ingest", "-"}, WavAt(samples, rate, channels));
      EXPECT_NEAR(Seconds(heard["audio_duration"]), seconds, 1e-3);
      ASSERT_THAT(heard["records"], SizeIs(1));
      EXPECT_NEAR(heard["records"][0]["prosody"]["pitch_hz"].get<double>(), pitch, 0.03 * pitch);
    }
  }
  EXPECT_THAT(cli.Failure({"listen"}, Sentence("ada-1")), HasSubstr("--rate"));
}

TEST(CommandAudio, ARepeatedIngestStoresNothingTwiceOrAfterAForget) {
  const Daemon daemon;
  const CommandLine cli(daemon, "home");
  const std::vector<std::string> ingest = {"ingest", "--session",   "s",          "--at",
                                           kAt,      Clip("ada-1"), Clip("dov-1")};
  Json first = cli.Json(ingest);
  ASSERT_THAT(first["records"], SizeIs(2));
  EXPECT_GT(first["records"][1]["capture_time"], "2025-03-01T10:00:03");
  Json again = cli.Json(ingest);
  EXPECT_EQ(again["repeated_count"], 2);
  EXPECT_EQ(again["audio_duration"], first["audio_duration"]);
  EXPECT_EQ(Field(cli.Records(), "id"), Field(first["records"], "id"));
  cli.Text({"forget", "--session", "s", "--yes"});
  EXPECT_EQ(cli.Json(ingest)["forgotten_count"], 2);
  EXPECT_THAT(cli.Records(), SizeIs(0));
  EXPECT_THAT(cli.Json({"ingest", "--session", "other", Clip("ada-1")})["records"], SizeIs(1));
}

TEST(CommandAudio, ListenResumesAfterAKillWithNothingLostOrDoubled) {
  Daemon daemon;
  const CommandLine cli(daemon, "home");
  const std::string second = Sentence("dov-1");
  const std::string pcm = Sentence("ada-1") + second + Sentence("bea-1");
  const size_t midway = Sentence("ada-1").size() + second.size() / 4;
  cli.Text({"spaces", "create"});
  Microphone microphone(daemon, std::string("--at ") + kAt);
  microphone.Hear(pcm.substr(0, midway));
  ASSERT_TRUE(Eventually([&] { return !cli.Records().empty(); }));
  daemon.Kill();
  microphone.Hear(pcm.substr(midway));
  ASSERT_TRUE(microphone.Says("trying again"));
  daemon.Start();
  const Output output = microphone.End();
  EXPECT_EQ(output.exit_code, 0) << output.err;
  EXPECT_THAT(output.err, HasSubstr("nothing was lost"));
  EXPECT_EQ(std::ranges::count(output.out, '\n'), 3) << output.out;
  EXPECT_THAT(Field(cli.Records(), "text"),
              ElementsAre(HasSubstr("garage"), HasSubstr("I hung the"), HasSubstr("this morning")));

  const CommandLine unbroken(daemon, "unbroken");
  unbroken.Text({"listen", "--rate", "16000", "--at", kAt}, pcm);
  const auto second_of = [](const Json& records) {
    return std::stod(Field(records, "capture_time").back().substr(std::size("2025-03-01T10:00")));
  };
  EXPECT_NEAR(second_of(cli.Records()), second_of(unbroken.Records()), 0.1);
}

TEST(CommandAudio, ListenDropsOnlyItsOldestAudioWhenItsBufferOverflows) {
  Daemon daemon;
  daemon.Stop();
  Microphone microphone(daemon, std::string("--wait --buffer 6s --at ") + kAt);
  microphone.Hear(Sentence("ada-1", 8) + Sentence("dov-1", 1));
  daemon.Start();
  ASSERT_TRUE(microphone.Says("did not fit in the buffer"));
  const CommandLine cli(daemon, "home");
  ASSERT_TRUE(Eventually([&] { return !cli.Records().empty(); }));
  EXPECT_EQ(microphone.End(SIGTERM).exit_code, 0);
  EXPECT_THAT(Field(cli.Records(), "text"), ElementsAre(HasSubstr("I hung the")));
  EXPECT_THAT(Field(cli.Records(), "capture_time"), ElementsAre(HasSubstr("T10:00:11")));
}

TEST(CommandAudio, ListenFailsOnAContainerThatIsCutShort) {
  const Daemon daemon;
  const CommandLine cli(daemon, "home");
  const std::string ogg = ReadFile(Clip("ada-1"));
  cli.Failure({"listen"}, ogg.substr(0, ogg.size() / 2));
  EXPECT_THAT(cli.Text({"listen", "--device", "hall"}, ogg), HasSubstr("garage"));
}

}  // namespace
}  // namespace earwitness::testing
