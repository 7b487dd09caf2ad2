// The daemon as an operator meets it: starting, stopping, being killed, and its limits.

#include <arpa/inet.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <random>
#include <set>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "google/protobuf/struct.pb.h"
#include "google/protobuf/util/json_util.h"
#include "proto/support/proto_time.h"
#include "tests/e2e/api.h"

namespace earwitness::testing {
namespace {

namespace fs = std::filesystem;
using absl::StatusCode;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

const std::string kStart =
    "space: 'home' format { encoding: ENCODING_PCM_S16LE sample_rate_hz: 16000 } ";

TEST(Operation, ASecondDaemonIsRefusedTheFolderTheSocketAndThePort) {
  const std::string port = FreeTcpAddress();
  const Daemon daemon({"--listen", port});
  const auto refusal = [&](const fs::path& folder, const std::string& address) {
    const Output output = Process({ProgramPath("earwitnessd"), "--data-dir", folder, "--listen",
                                   address, "--models-dir", TestModelsPath()})
                              .Wait();
    EXPECT_EQ(output.exit_code, 1);
    return output.err;
  };
  const fs::path other = daemon.scratch() / "other";
  EXPECT_THAT(refusal(daemon.data_dir(), FreeTcpAddress()), HasSubstr("another daemon is using"));
  EXPECT_THAT(refusal(other, daemon.address()), HasSubstr("another daemon is listening"));
  EXPECT_THAT(refusal(other, port), HasSubstr("cannot listen on"));
  EXPECT_OK(Api(daemon).Try("GetStatus", ""));
}

TEST(Operation, SigtermFinishesTheUtteranceInFlight) {
  Daemon daemon;
  const auto stream = Api(daemon).Listen(kStart);
  // The first record shows that the message, which ends in mid-speech, has arrived.
  const std::string second = ClipPcm("dov-1");
  stream->SendAudio(ClipPcm("ada-1") + SilencePcm(2) + second.substr(0, second.size() / 6 * 4));
  ASSERT_TRUE(stream->Await(v1::ListenResponse::kStored));
  std::jthread stopper([&] { daemon.Stop(); });
  EXPECT_THAT(stream->Wait(), FailsWith(StatusCode::kUnavailable, "stopping"));
  stopper.join();
  daemon.Start();
  const std::vector<v1::Record> records = Api(daemon).Records();
  ASSERT_EQ(records.size(), 2);
  EXPECT_THAT(records[1].text(), HasSubstr("hammock"));
}

// Turns and one resumed stream go in while the daemon is killed at random.
void KillUnderLoad(int kills) {
  Daemon daemon;
  std::mt19937 random(6);
  const std::string sentence = ClipPcm("ada-1") + SilencePcm(2);
  std::set<std::string> acknowledged;
  std::set<std::string> forgotten;
  int turn = 0;
  size_t sentences = 0;
  const auto stream_all = [&](const Api& api, std::vector<v1::Record>& records) {
    // A first connection learns the durable offset, and the second resumes from it.
    const std::string start =
        kStart + "stream_id: 'mic' session: 'mic' start_time { seconds: 1000 } ";
    const auto probe = api.Listen(start);
    const v1::ListenResponse* progress = probe->Await(v1::ListenResponse::kProgress);
    if (progress == nullptr) return probe->Wait();
    const auto& durable = progress->progress().durable_offset();
    const auto stream =
        api.Listen(absl::StrCat(start, "offset { seconds: ", durable.seconds(), " }"));
    for (size_t at = durable.seconds() * 32000; at < sentences * sentence.size();
         at += sentence.size() - at % sentence.size()) {
      stream->SendAudio(sentence.substr(at % sentence.size()));
    }
    absl::Status status = stream->Finish();
    records = stream->records();
    return status;
  };
  std::vector<v1::Record> heard;
  for (int kill = 0; kill < kills; ++kill) {
    const Api api(daemon);
    sentences += static_cast<size_t>(kill % 2 == 0);
    std::jthread streamer([&] { stream_all(api, heard).IgnoreError(); });
    std::jthread writer([&] {
      for (;; ++turn) {
        const auto added = api.Get<v1::AddTurnsResponse>(absl::StrCat(
            "space: 'home' turns { id: '", turn, "' session: 't' text: 'Note ", turn, "' }"));
        if (!added.ok()) return;
        if (added->records().empty()) continue;
        const std::string& id = added->records(0).id();
        if (turn % 5 != 0) acknowledged.insert(id);
        if (turn % 5 == 0 && api.Forget("record_ids: '" + id + "'").ok()) forgotten.insert(id);
      }
    });
    absl::SleepFor(absl::Milliseconds(random() % 400));
    daemon.Kill();
    streamer.join();
    writer.join();
    for (const v1::Record& record : std::exchange(heard, {})) acknowledged.insert(record.id());
    daemon.Start();
  }
  ASSERT_OK(stream_all(Api(daemon), heard));

  ASSERT_OK_AND_ASSIGN(const auto items, Api(daemon).Export("space: 'home'"));
  std::set<std::string> turns;
  size_t spoken = 0;
  for (const v1::ExportItem& item : items) {
    const v1::Record& record = item.record().record();
    acknowledged.erase(record.id());
    EXPECT_FALSE(forgotten.contains(record.id()));
    if (record.session() == "t") {
      EXPECT_TRUE(turns.insert(record.external_id()).second);
    }
    spoken += static_cast<size_t>(record.session() == "mic");
  }
  EXPECT_THAT(acknowledged, IsEmpty());
  EXPECT_THAT(turns, Not(IsEmpty()));
  EXPECT_EQ(spoken, sentences);
}

TEST(Operation, KillsUnderLoadLoseNothingAndDoubleNothing) { KillUnderLoad(5); }

TEST(Operation, DISABLED_LongKillsUnderLoadLoseNothingAndDoubleNothing) { KillUnderLoad(200); }

TEST(Operation, EachLimitIsRefusedWithItsStatus) {
  const Daemon daemon({"--max-streams", "2", "--max-streams-per-space", "1", "--max-spaces", "2",
                       "--max-calls-per-second", "5"});
  const Api api(daemon);
  const auto first = api.Listen(kStart);
  ASSERT_TRUE(first->Await(v1::ListenResponse::kProgress));
  EXPECT_THAT(api.Try("Listen", kStart),
              FailsWith(StatusCode::kResourceExhausted, "--max-streams-per-space"));
  ASSERT_OK(api.Try("CreateSpace", "space { name: 'second' }"));
  EXPECT_THAT(api.Try("CreateSpace", "space { name: 'third' }"),
              FailsWith(StatusCode::kResourceExhausted, "--max-spaces"));
  const auto turn = [](size_t bytes) {
    return "space: 'second' turns { text: '" + std::string(bytes, 'a') + "' }";
  };
  EXPECT_EQ(api.Try("AddTurns", turn(100'000)).code(), StatusCode::kInvalidArgument);
  EXPECT_EQ(api.Try("AddTurns", turn(17 << 20)).code(), StatusCode::kResourceExhausted);
  EXPECT_EQ(api.Try("Ask", "space: 'second' text: '" + std::string(100'000, 'a') + "'").code(),
            StatusCode::kInvalidArgument);
  EXPECT_THAT(api.Try("ListRecords", "space: 'home' page_token: 'x'"),
              FailsWith(StatusCode::kInvalidArgument, "page_token"));

  absl::Status flooded;
  for (int i = 0; i < 10000 && flooded.ok(); ++i)
    flooded = api.Try("ListSessions", "space: 'flood'");
  EXPECT_THAT(flooded, FailsWith(StatusCode::kResourceExhausted, "calls a second"));
  EXPECT_OK(api.Try("ListSessions", "space: 'quiet'"));
  EXPECT_OK(first->Finish());
}

TEST(Operation, SilentAndDeafClientsHoldUpNoOneAndAreLetGo) {
  const Daemon daemon({"--workers", "1", "--idle-timeout", "2s"});
  const Api api(daemon);
  Listening never_starts(api.channel(), "");
  const auto silent = api.Listen(kStart);
  // It sends marks whose acknowledgements it never reads, until the daemon hangs up.
  std::jthread deaf([&] {
    const auto stream = Api(daemon).Listen(kStart);
    const auto mark =
        Proto<v1::ListenRequest>("end_of_turn { id: '" + std::string(120, 'x') + "' }");
    int sent = 0;
    while (sent < 1'000'000 && stream->Send(mark)) ++sent;
    EXPECT_LT(sent, 1'000'000);
  });
  const auto talker = api.Listen(kStart);
  talker->SendAudio(ClipPcm("ada-1"));
  ASSERT_OK(talker->Finish());
  EXPECT_EQ(talker->records().size(), 1);
  EXPECT_THAT(silent->Wait(), FailsWith(StatusCode::kDeadlineExceeded, "silent for 2s"));
  EXPECT_EQ(never_starts.Wait().code(), StatusCode::kDeadlineExceeded);
  deaf.join();
  EXPECT_TRUE(Eventually([&] { return api.Get<v1::GetStatusResponse>("")->open_streams() == 0; }));
}

TEST(Operation, SettingsComeFromFlagsAFileAndTheEnvironment) {
  Daemon daemon;
  daemon.Stop();
  const fs::path config = daemon.scratch() / "earwitness.toml";
  WriteFile(config,
            "workers = 3\nmax-spaces = 1\ncreate-on-write = false\nretain = [\"delivery=7d\", "
            "\"words=off\"]\n");
  EXPECT_EQ(Process(daemon.Command({"--config", config, "--check-config"})).Wait().exit_code, 0);
  setenv("EARWITNESSD_PROFILE", "server", 1);
  daemon.Start({"--config", config, "--workers", "1", "--no-second-opinion"});
  unsetenv("EARWITNESSD_PROFILE");
  const Api api(daemon);
  EXPECT_EQ(api.Get<v1::GetStatusResponse>("")->workers(), 1);
  EXPECT_EQ(api.Get<v1::GetStatusResponse>("")->profile(), "server");
  EXPECT_THAT(api.Try("AddTurns", "space: 'home' turns { text: 'Hello.' }"),
              FailsWith(StatusCode::kNotFound, "first write"));
  ASSERT_OK_AND_ASSIGN(const auto created,
                       api.Get<v1::CreateSpaceResponse>("space { name: 'home' }"));
  EXPECT_EQ(FromProto(created.space().policy().delivery().period()), absl::Hours(7 * 24));
  EXPECT_TRUE(created.space().policy().words().off());

  for (const auto& [text, cause] :
       {std::pair("wrokers = 3", "wrokers"), std::pair("idle-timeout = \"soon\"", "'soon'"),
        std::pair("tls-cert = \"/missing\"", "--tls-key"),
        std::pair("retain = \"moods=1d\"", "'moods'")}) {
    WriteFile(config, text);
    const Output checked = Process(daemon.Command({"--config", config, "--check-config"})).Wait();
    EXPECT_NE(checked.exit_code, 0);
    EXPECT_THAT(checked.err, HasSubstr(cause));
  }
}

std::string Scrape(const std::string& address) {
  sockaddr_in target{.sin_family = AF_INET,
                     .sin_port = htons(std::stoi(address.substr(address.find(':') + 1))),
                     .sin_addr = {htonl(INADDR_LOOPBACK)}};
  const int connection = socket(AF_INET, SOCK_STREAM, 0);
  EXPECT_EQ(connect(connection, reinterpret_cast<sockaddr*>(&target), sizeof(target)), 0);
  constexpr std::string_view kRequest = "GET /metrics HTTP/1.0\r\n\r\n";
  EXPECT_EQ(write(connection, kRequest.data(), kRequest.size()), kRequest.size());
  std::string page(1 << 20, '\0');
  page.resize(recv(connection, page.data(), page.size(), MSG_WAITALL));
  close(connection);
  return page;
}

TEST(Operation, ItReportsReadinessMetricsAndJsonLogsThatHoldNoContent) {
  const TempDir folder;
  sockaddr_un manager{.sun_family = AF_UNIX};
  (folder.path() / "notify").string().copy(manager.sun_path, sizeof(manager.sun_path) - 1);
  const int notices = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  ASSERT_EQ(bind(notices, reinterpret_cast<sockaddr*>(&manager), sizeof(manager)), 0);
  const std::string address = FreeTcpAddress();
  setenv("NOTIFY_SOCKET", manager.sun_path, 1);
  const Daemon daemon({"--metrics-listen", address, "--log-level", "debug"});
  unsetenv("NOTIFY_SOCKET");
  char notice[32] = {};
  EXPECT_TRUE(
      Eventually([&] { return recv(notices, notice, sizeof(notice) - 1, MSG_DONTWAIT) > 0; }));
  EXPECT_STREQ(notice, "READY=1");
  close(notices);

  const Api api(daemon);
  ASSERT_OK(
      api.Try("AddTurns", "space: 'zebra' turns { speaker: 'Zebra' text: 'A zebra came by.' }"));
  ASSERT_OK(api.Try("Ask", "space: 'zebra' text: 'When does the ferry to the island leave?'"));
  ASSERT_FALSE(api.Try("DeleteSpeaker", "space: 'zebra' speaker: 'zebra two'").ok());
  const std::string page = Scrape(address);
  for (const char* metric :
       {"earwitness_stage_cpu_seconds_total{stage=", "earwitness_queue_depth{queue=\"ingest\"} 0",
        "earwitness_abstentions_total{reason=\"no_evidence\"} 1", "earwitness_disk_bytes "}) {
    EXPECT_THAT(page, HasSubstr(metric));
  }
  EXPECT_THAT(page + daemon.log(), Not(HasSubstr("ebra")));
  for (const std::string_view line : absl::StrSplit(daemon.log(), '\n', absl::SkipEmpty())) {
    google::protobuf::Struct object;
    EXPECT_OK(google::protobuf::util::JsonStringToMessage(line, &object));
  }
}

// `data` is a folder of the fixture, which holds what its export does.
void ExpectOpensWhole(const fs::path& fixture, std::string_view data,
                      const std::vector<std::string>& flags = {}) {
  Daemon daemon;
  daemon.Stop();
  fs::remove_all(daemon.data_dir());
  fs::copy(fixture / data, daemon.data_dir(), fs::copy_options::recursive);
  daemon.Start(flags);
  const Api api(daemon);
  ASSERT_OK_AND_ASSIGN(const auto items, api.Export("space: 'home'"));
  const std::vector<std::string> lines =
      absl::StrSplit(ReadFile(fixture / "export.jsonl"), '\n', absl::SkipEmpty());
  ASSERT_EQ(items.size(), lines.size());
  for (size_t i = 0; i < lines.size(); ++i) {
    v1::ExportItem expected;
    ASSERT_OK(google::protobuf::util::JsonStringToMessage(lines[i], &expected));
    v1::ExportItem found = items[i];
    // Delivery that was heard is derived when a record is read, and may improve.
    for (v1::ExportItem* item : {&expected, &found}) {
      if (item->has_record() && !item->record().delivery_supplied())
        item->mutable_record()->mutable_record()->clear_delivery();
    }
    EXPECT_EQ(found.SerializeAsString(), expected.SerializeAsString()) << "line " << i + 1;
  }
  EXPECT_EQ(api.Get<v1::AddTurnsResponse>("space: 'home' turns { id: 'forgotten' text: 'Gone.' }")
                ->forgotten_count(),
            1);
  EXPECT_THAT(api.Get<v1::SearchResponse>("space: 'home' text: 'canoe'")->hits(0).record().text(),
              HasSubstr("canoe"));
  EXPECT_THAT(api.Get<v1::GetStatusResponse>("")->damage(), ::testing::IsEmpty());
  EXPECT_THAT(daemon.Cli({"--space", "copy", "restore", fixture / "export.jsonl"}).out,
              HasSubstr("Restored 5 records"));
}

TEST(Operation, AStoreOfFormatOneOpensWhole) {
  ExpectOpensWhole(SourcePath("tests/storage/format-1"), "data");
}

TEST(Operation, AStoreOfFormatTwoOpensWholePlainOrSealed) {
  const fs::path fixture = SourcePath("tests/storage/format-2");
  ExpectOpensWhole(fixture, "data");
  ExpectOpensWhole(fixture, "sealed", {"--key-file", fixture / "test.key"});
}

}  // namespace
}  // namespace earwitness::testing
