#include <csignal>
#include <set>

#include "absl/strings/str_split.h"
#include "tests/e2e/command.h"
#include "tests/e2e/daemon.h"

namespace earwitness::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using Json = nlohmann::json;

std::vector<std::string> Words(std::string_view line) { return absl::StrSplit(line, ' '); }

TEST(Load, MeasuresAHubAndRemovesOnlyItsOwnSpaces) {
  const Daemon daemon;
  const CommandLine cli(daemon, "load-mine");
  cli.Text({"import", "-"}, R"({"text": "The canoe is in the garage."})");
  Json report =
      cli.Json(Words("load --streams 2 --spaces 2 --talk 1 --duration 8s --rate 2 "
                     "--mix search,add --query-space load-mine"));
  EXPECT_EQ(report["profile"], "hub");
  Json& step = report["steps"][0];
  EXPECT_THAT(step["errors"], IsEmpty());
  Json& latency = step["latency"];
  EXPECT_EQ(latency["search"]["count"].get<int>() + latency["add"]["count"].get<int>(), 16);
  EXPECT_GT(latency["detected_end_to_record"]["count"], 0);
  EXPECT_GT(latency["speech_end_to_record"]["p50_ms"], latency["detected_end_to_record"]["p50_ms"]);
  EXPECT_GT(step["audio_seconds"], step["speech_seconds"]);
  EXPECT_GT(step["utterances"], 0);
  EXPECT_EQ(step["second_opinions"], 0);
  EXPECT_GT(step["daemon_cpu_seconds"], 0);
  EXPECT_GT(step["peak_resident_bytes"], 0);
  EXPECT_GT(report["acknowledged_records"], latency["add"]["count"]);
  EXPECT_EQ(report["missing_records"], 0);
  EXPECT_THAT(cli.Json({"spaces"})["spaces"], SizeIs(1));
  EXPECT_THAT(cli.Records(), SizeIs(1));
}

TEST(Load, SeedsVariedRecordsAndPlaysABackendOverThem) {
  const Daemon daemon;
  Json report =
      CommandLine(daemon, "home")
          .Json(Words("load --scenario backend --spaces 3 --seed 40 --streams 1 --flat-out "
                      "--duration 2s --keep"));
  Json& step = report["steps"][0];
  EXPECT_THAT(step["errors"], IsEmpty());
  EXPECT_GT(step["latency"]["open_stream_cold"]["count"], 0);
  EXPECT_GT(step["latency"]["turn_search"]["count"], 0);
  ASSERT_THAT(report["spaces_left"], SizeIs(3));
  const CommandLine seeded(daemon, report["spaces_left"][0]);
  std::set<std::string> texts;
  std::set<std::string> names;
  for (const Json& record : Json(seeded.Json({"records", "--device", "seed"})["records"])) {
    texts.insert(record["text"].get<std::string>());
    names.insert(record["speaker"]["name"].get<std::string>());
  }
  EXPECT_THAT(texts, SizeIs(40));
  EXPECT_THAT(names, SizeIs(6));
  EXPECT_EQ(seeded.Json({"search", *texts.begin()})["hits"][0]["record"]["text"], *texts.begin());
}

TEST(Load, ARampFindsNoMoreStreamsThanTheDaemonAdmits) {
  const Daemon daemon({"--max-streams", "1"});
  Json report = CommandLine(daemon, "home")
                    .Json(Words("load --ramp --streams 2 --talk 0 --rate 0 --duration 2s"));
  EXPECT_GT(report["steps"][0]["errors"]["RESOURCE_EXHAUSTED"]["count"], 0);
  EXPECT_EQ(report["steps"][0]["held"], false);
  EXPECT_EQ(report["steps"][1]["streams"], 1);
  EXPECT_THAT(report["steps"][1]["errors"], IsEmpty());
  EXPECT_LE(report["most_streams"], 1);
}

TEST(Load, ReportsRecordsThatAreGoneAndCleansUpWhenInterrupted) {
  const Daemon daemon;
  const CommandLine cli(daemon, "home");
  std::vector<std::string> command = Words("load --streams 0 --rate 5 --mix add --duration 1h");
  command.insert(command.begin(), {ProgramPath("earwitness"), "--server", daemon.address()});
  Process load(command);
  Json spaces;
  ASSERT_TRUE(Eventually([&] {
    spaces = cli.Json({"spaces"})["spaces"];
    return !spaces.empty() && spaces[0]["record_count"] != "0";
  }));
  const CommandLine victim(daemon, spaces[0]["name"]);
  victim.Text({"forget", "--yes", "--record", victim.Records()[0]["id"]});
  load.Signal(SIGINT);
  const Output output = load.Wait();
  EXPECT_EQ(output.exit_code, 1);
  EXPECT_THAT(output.err, HasSubstr("lost 1 acknowledged record"));
  EXPECT_THAT(output.out, HasSubstr("P95"));
  EXPECT_THAT(cli.Json({"spaces"})["spaces"], IsEmpty());
}

}  // namespace
}  // namespace earwitness::testing
