#include "absl/strings/match.h"
#include "client/cpp/audio_source.h"
#include "tests/client/wav.h"
#include "tests/e2e/command.h"
#include "tests/e2e/daemon.h"

namespace earwitness::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

TEST(Words, AnotherLanguageIsShownAskedAboutAndRestoredAsNotUnderstood) {
  const Daemon daemon;
  const CommandLine cli(daemon, "home");
  EXPECT_THAT(cli.Text({"ingest", Clip("spanish")}), HasSubstr("[not understood]"));
  const std::string id = cli.Records().at(0)["id"];
  for (const char* question : {"What was the last thing said?", "Where is the key?"}) {
    const nlohmann::json reply = nlohmann::json::parse(cli.Run({"ask", question, "--json"}).out);
    EXPECT_THAT(reply["text"].get<std::string>(), HasSubstr("couldn't understand")) << question;
    EXPECT_TRUE(reply.contains("abstention")) << question;
    EXPECT_EQ(reply["evidence"].at(0)["record"]["id"], id) << question;
  }
  const CommandLine copy(daemon, "copy");
  copy.Text({"restore", "-"}, cli.Text({"export"}));
  EXPECT_EQ(copy.Records().at(0)["not_understood"], true);
}

TEST(Words, AHubCorrectsADoubtfulRecordOnceItIsIdle) {
  const Daemon daemon;
  const CommandLine cli(daemon, "home");
  std::vector<float> samples = DecodeAudio(ReadFile(Clip("cleo-3"))).value().interleaved;
  const std::vector<float> drill = DecodeAudio(ReadFile(Clip("drill-1"))).value().interleaved;
  for (size_t i = 0; i < samples.size(); ++i) {
    samples[i] = (samples[i] + drill[i % drill.size()]) / 2;
  }
  const std::filesystem::path file = daemon.scratch() / "swallows.wav";
  WriteFile(file, Wav(samples, 16000, 1));
  EXPECT_THAT(cli.Text({"ingest", file}), Not(HasSubstr("roof again")));
  EXPECT_TRUE(Eventually([&] { return absl::StrContains(cli.Text({"records"}), "roof again"); }));
}

}  // namespace
}  // namespace earwitness::testing
