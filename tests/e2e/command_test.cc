#include "tests/e2e/command.h"

#include "absl/strings/str_cat.h"
#include "tests/e2e/daemon.h"

namespace earwitness::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::SizeIs;
using Json = nlohmann::json;

constexpr std::string_view kTurns =
    R"({"id": "1", "session": "a", "at": "2025-03-01T10:00:00Z", "speaker": "Ada", "text": "The canoe is in the garage.", "sounds": ["Dog"]}
{"id": "2", "session": "b", "at": "2025-03-02T11:00:00Z", "speaker": "Dov", "text": "I lost my trombone.", "delivery": ["whispering"]}
{"id": "3", "session": "c", "at": "2025-03-03T12:00:00Z", "speaker": "Dov", "text": "I sold the canoe today."}
)";

// One daemon serves every test, each in a space of its own.
class Command : public ::testing::Test {
 protected:
  static void SetUpTestSuite() { daemon = std::make_unique<Daemon>(); }
  static void TearDownTestSuite() { daemon.reset(); }

  static std::string Scratch(std::string_view name) { return daemon->scratch() / name; }

  static inline std::unique_ptr<Daemon> daemon;
  const std::string space_ = ::testing::UnitTest::GetInstance()->current_test_info()->name();
  const CommandLine cli_{*daemon, space_};
};

TEST_F(Command, FailsWithOneClearLine) {
  const Output away =
      Process({ProgramPath("earwitness"), "--server", "unix:" + Scratch("none"), "status"}).Wait();
  EXPECT_EQ(away.exit_code, 1);
  EXPECT_THAT(away.err, HasSubstr("cannot reach the daemon at unix:"));
  EXPECT_THAT(cli_.Failure({"speakers", "merge", "a"}), HasSubstr("speakers merge --help"));
  EXPECT_THAT(cli_.Failure({"ask", "--now", "soon", "Why?"}), HasSubstr("--now"));
  EXPECT_THAT(cli_.Failure({"search", "--limit", "many", "x"}), HasSubstr("--limit"));
  EXPECT_THAT(cli_.Failure({"--timezone", "Mars/Base", "status"}), HasSubstr("Mars/Base"));
  EXPECT_THAT(cli_.Failure({"ingest", Clip("ada-1"), Scratch("none.wav")}), HasSubstr("none.wav"));
  EXPECT_THAT(cli_.Text({"spaces"}), Not(HasSubstr(space_)));
}

TEST_F(Command, TakesItsServerAndSpaceFromTheEnvironment) {
  cli_.Text({"import", "-"}, kTurns);
  const Output output =
      Process({"EARWITNESS_SERVER=" + daemon->address(), "EARWITNESS_SPACE=" + space_,
               ProgramPath("earwitness"), "records"})
          .Wait();
  EXPECT_THAT(output.out, HasSubstr("trombone"));
}

TEST_F(Command, ImportsOnceAndAnswersInTheContractsFields) {
  EXPECT_EQ(cli_.Json({"import", "-"}, kTurns)["added_count"], 3);
  EXPECT_EQ(cli_.Json({"import", "-"}, kTurns)["repeated_count"], 3);
  Json records = cli_.Records();
  ASSERT_THAT(records, SizeIs(3));
  EXPECT_EQ(records[0]["external_id"], "1");
  EXPECT_EQ(records[0]["speaker"]["name"], "Ada");
  EXPECT_EQ(records[0]["delivery"], Json::array());
  EXPECT_EQ(records[1]["delivery"][0]["label"], "whispering");

  Json answer = cli_.Json({"ask", "--as", "Stranger", "Who", "whispered?"});
  EXPECT_EQ(answer["values"][0]["text"], "Dov");
  EXPECT_EQ(answer["evidence"][0]["record"]["external_id"], "2");
  EXPECT_FALSE(answer.contains("abstention"));
  EXPECT_EQ(cli_.Json({"ask", "Where is the telescope?"})["abstention"]["reason"],
            "REASON_NO_EVIDENCE");
  const std::string plan = R"({"select": {"speakers": ["Dov"]}, "reduce": "REDUCTION_COUNT"})";
  EXPECT_EQ(cli_.Json({"ask", "--plan", plan})["values"][0]["text"], "2");
  EXPECT_EQ(cli_.Json({"ask", "--plan", "-"}, plan)["values"][0]["text"], "2");
}

TEST_F(Command, StoresNothingOfAFileWhoseLastBatchIsBad) {
  std::string lines;
  for (int i = 0; i < 300; ++i) absl::StrAppend(&lines, R"({"text": "Turn )", i, "\"}\n");
  WriteFile(Scratch("cut.opus"), ReadFile(Clip("ada-1")).substr(0, 3000));
  WriteFile(Scratch("turns.jsonl"), lines + R"({"audio": "cut.opus"})");
  cli_.Text({"spaces", "create"});
  EXPECT_THAT(cli_.Failure({"import", Scratch("turns.jsonl")}), HasSubstr("turns.jsonl: line 301"));
  EXPECT_THAT(cli_.Records(), SizeIs(0));
}

TEST_F(Command, SearchesWithFiltersAndShowsTimelines) {
  cli_.Text({"import", "-"}, kTurns);
  Json hits = cli_.Json({"search", "--speaker", "Dov", "--limit", "1", "canoe"})["hits"];
  ASSERT_THAT(hits, SizeIs(1));
  EXPECT_EQ(hits[0]["record"]["external_id"], "3");
  EXPECT_THAT(cli_.Text({"search", "--prompt", "200", "trombone"}),
              HasSubstr("I lost my trombone."));
  EXPECT_THAT(cli_.Json({"records", "--since", "2025-03-02T00:00:00Z"})["records"], SizeIs(2));
  EXPECT_THAT(cli_.Json({"sessions"})["sessions"], SizeIs(3));
  EXPECT_EQ(cli_.Json({"sessions", "b"})["session"]["record_count"], 1);
  EXPECT_EQ(cli_.Text({"--timezone", "Europe/Paris", "timeline", "dov"}),
            "Sun  2 Mar 2025\n  12:00  Dov  I lost my trombone. [whispering]\n\n"
            "Mon  3 Mar 2025\n  13:00  Dov  I sold the canoe today.\n");
  EXPECT_THAT(
      cli_.Text({"timeline", "canoe"}),
      AllOf(HasSubstr("garage. [sound: Dog]"), HasSubstr("sold"), Not(HasSubstr("trombone"))));
}

TEST_F(Command, KeepsStoredTextFromSteeringTheTerminal) {
  cli_.Text({"import", "-"}, R"({"speaker": "Ada", "text": "canoe \u001b[2J\u202e\nforged line"})");
  for (const std::vector<std::string>& words :
       std::vector<std::vector<std::string>>{{"records"},
                                             {"--json", "records"},
                                             {"timeline"},
                                             {"search", "--prompt", "99", "canoe"},
                                             {"ask", "What did Ada say about the canoe?"},
                                             {"export"},
                                             {"forget"}}) {
    EXPECT_THAT(cli_.Text(words),
                AllOf(HasSubstr("forged"), Not(HasSubstr("\x1b")), Not(HasSubstr("\xE2\x80\xAE")),
                      Not(HasSubstr("\nforged"))));
  }
}

TEST_F(Command, CorrectsRecordsAndManagesSpeakers) {
  cli_.Text({"import", "-"}, kTurns);
  const std::string id = cli_.Records()[1]["id"];
  cli_.Text({"records", "correct", id, "--text", "I found it.", "--delivery", "none"});
  EXPECT_THAT(cli_.Text({"records", "show", id}),
              AllOf(HasSubstr("I found it."), Not(HasSubstr("whisper"))));
  cli_.Text({"speakers", "rename", "Dov", "Dovid"});
  cli_.Text({"speakers", "alias", "Dovid", "Dad", "Pop"});
  EXPECT_EQ(cli_.Json({"speakers", "alias", "Dad", "--remove", "pop"})["speaker"]["aliases"],
            Json::array({"Dad"}));
  cli_.Text({"speakers", "reassign", "Bea", id});
  EXPECT_EQ(cli_.Records()[1]["speaker"]["name"], "Bea");
  EXPECT_EQ(cli_.Json({"speakers", "merge", "Bea", "Ada"})["record_ids"], Json::array({id}));
  EXPECT_EQ(cli_.Json({"speakers", "media", "Dad"})["speaker"]["media"], true);
  EXPECT_THAT(cli_.Failure({"speakers", "delete", "Dad"}), HasSubstr("--yes"));
  cli_.Text({"speakers", "delete", "Dad", "--yes"});
  EXPECT_THAT(cli_.Json({"speakers"})["speakers"], SizeIs(1));
  cli_.Text({"speakers", "opt-out", "Ada", "--yes"});
  EXPECT_THAT(cli_.Records(), SizeIs(1));
}

TEST_F(Command, ForgetsOnlyWhenToldTo) {
  cli_.Text({"import", "-"}, kTurns);
  Json preview = cli_.Json({"forget", "--session", "a"});
  EXPECT_EQ(preview["record_count"], 1);
  EXPECT_THAT(cli_.Failure({"forget", "--session", "", "--yes"}), HasSubstr("--session is empty"));
  EXPECT_THAT(cli_.Records(), SizeIs(3));
  cli_.Text({"forget", "--session", "a", "--confirm", preview["confirmation"]});
  EXPECT_EQ(cli_.Json({"import", "-"}, kTurns)["forgotten_count"], 1);
  EXPECT_EQ(cli_.Text({"forget", "--yes"}), "Forgot 2 records.\n");
  EXPECT_THAT(cli_.Records(), SizeIs(0));
}

TEST_F(Command, RestoresAWholeExportAndNothingOfACutOne) {
  cli_.Text({"import", "-"}, kTurns);
  cli_.Text({"export", "--output", Scratch("export.jsonl")});
  const std::string whole = ReadFile(Scratch("export.jsonl"));
  EXPECT_EQ(whole, cli_.Text({"export"}));
  const CommandLine copy(*daemon, "copy");
  EXPECT_THAT(copy.Failure({"restore", "-"}, whole.substr(0, whole.rfind("{\"end"))),
              HasSubstr("cut off"));
  EXPECT_THAT(copy.Text({"spaces"}), Not(HasSubstr("copy")));
  EXPECT_EQ(copy.Json({"restore", Scratch("export.jsonl")})["added_count"], 3);
  EXPECT_EQ(copy.Records(), cli_.Records());
}

TEST_F(Command, SetsPolicyVocabularyAndSoundsAndFetchesKeptAudio) {
  EXPECT_THAT(cli_.Failure({"policy", "set", "--words", "6m"}), HasSubstr("30min"));
  Json policy =
      cli_.Json({"policy", "set", "--audio", "7d", "--delivery", "off"})["space"]["policy"];
  EXPECT_EQ(policy["audio"]["period"], "604800s");
  EXPECT_EQ(policy["delivery"]["off"], true);
  cli_.Text({"vocabulary", "add", "Lisbon", "trombone"});
  cli_.Text({"vocabulary", "remove", "lisbon"});
  EXPECT_EQ(cli_.Text({"vocabulary", "list"}), "trombone\n");
  cli_.Text({"teach", "Front door", Clip("doorbell-1"), Clip("doorbell-2")});
  EXPECT_THAT(cli_.Text({"sounds"}), HasSubstr("Front door"));
  cli_.Text({"sounds", "delete", "Front door"});
  const std::string id = cli_.Json({"ingest", Clip("ada-1"), Clip("dov-1")})["records"][0]["id"];
  EXPECT_TRUE(cli_.Text({"records", "audio", id}).starts_with("OggS"));
  EXPECT_EQ(
      cli_.Json({"search", "--like", Clip("ada-2"), "--by", "speaker"})["hits"][0]["record"]["id"],
      id);
  EXPECT_EQ(cli_.Json({"spaces", "set", "--cap", "2MB"})["space"]["storage_limit_bytes"],
            "2000000");
  cli_.Text({"spaces", "delete", space_, "--yes"});
  EXPECT_THAT(cli_.Failure({"spaces", "show"}), HasSubstr(space_));
}

TEST_F(Command, PurgesAndBacksUp) {
  cli_.Text({"purge"});
  cli_.Text({"backup", Scratch("backup")});
  EXPECT_FALSE(std::filesystem::is_empty(Scratch("backup")));
}

TEST(CommandAccess, TokensAreMadeUsedAndRevoked) {
  const Daemon daemon;
  const CommandLine cli(daemon, "home");
  const std::string admin =
      cli.Json({"tokens", "create", "--scope", "admin", "--for", "*"})["secret"];
  Json made = cli.Json({"--token", admin, "tokens", "create", "--scope", "write", "microphone"});
  WriteFile(daemon.scratch() / "token", made["secret"].get<std::string>() + "\n");
  const std::string file = daemon.scratch() / "token";
  cli.Text({"--token-file", file, "import", "-"}, kTurns);
  cli.Failure({"--token-file", file, "records"});
  EXPECT_THAT(cli.Text({"--token", admin, "tokens"}), HasSubstr("microphone"));
  cli.Text({"--token", admin, "tokens", "revoke", made["token"]["id"]});
  EXPECT_THAT(cli.Failure({"--token-file", file, "import", "-"}, kTurns), HasSubstr("token"));
}

TEST(CommandAccess, ConnectsByMutualTls) {
  const TempDir folder;
  const std::string certificate = folder.path() / "certificate.pem";
  const std::string key = folder.path() / "key.pem";
  const Output made = Process({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                               "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=test", "-addext",
                               "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate})
                          .Wait();
  ASSERT_EQ(made.exit_code, 0) << made.err;
  const std::string address = FreeTcpAddress();
  const Daemon daemon({"--listen", address, "--tls-cert", certificate, "--tls-key", key,
                       "--tls-client-ca", certificate});
  std::vector<std::string> status = {
      ProgramPath("earwitness"), "--server", address, "--tls-ca", certificate, "status"};
  EXPECT_EQ(Process(status).Wait().exit_code, 1);
  status.insert(status.end(), {"--tls-cert", certificate, "--tls-key", key});
  const Output known = Process(status).Wait();
  EXPECT_EQ(known.exit_code, 0) << known.err;
}

TEST(CommandCompletion, OffersCommandsOptionsAndChoicesInBash) {
  const auto offered = [](const std::string& line) {
    return Process({"bash", "-c",
                    R"(source <("$0" completion bash); read -ra COMP_WORDS <<<"$1"
                       COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _earwitness; echo "${COMPREPLY[@]}")",
                    ProgramPath("earwitness"), line})
        .Wait()
        .out;
  };
  EXPECT_EQ(offered("earwitness sp"), "speakers spaces\n");
  EXPECT_EQ(offered("earwitness --space ask speakers me"), "merge media\n");
  EXPECT_EQ(offered("earwitness ingest --se"), "--session\n");
  EXPECT_EQ(offered("earwitness search --by s"), "speaker sound\n");
}

}  // namespace
}  // namespace earwitness::testing
