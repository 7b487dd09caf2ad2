// What an operator does to keep a store: check, repair, encrypt, back up and keep a space out.

#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "tests/e2e/command.h"
#include "tests/storage/folders.h"
#include "tests/support/stored_bytes/stored_bytes.h"

namespace earwitness::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class StoreCare : public ::testing::Test {
 protected:
  Output RunDaemon(const std::vector<std::string>& flags) const {
    return Process(daemon_.Command(flags)).Wait();
  }
  static std::string TurnLine(std::string_view speaker, std::string_view text) {
    return nlohmann::json{{"speaker", speaker}, {"text", text}}.dump() + "\n";
  }
  std::string NewToken(std::vector<std::string> words) const {
    words.insert(words.begin(), {"tokens", "create"});
    return std::string(absl::StripAsciiWhitespace(cli_.Text(words)));
  }

  Daemon daemon_;
  CommandLine cli_{daemon_, "home"};
};

TEST_F(StoreCare, DamageIsNamedByTheCheckAndByStatusAndARepairEndsIt) {
  std::string lines;
  for (int i = 0; i < 80; ++i) lines += TurnLine("Ada", absl::StrCat("Note ", i, "."));
  cli_.Text({"import", "-"}, lines);
  daemon_.Stop();
  daemon_.Start();
  daemon_.Stop();
  EXPECT_THAT(RunDaemon({"--check"}).out, HasSubstr("whole. Spaces: 1. Records: 80."));
  const fs::path table = LargestFile(daemon_.data_dir(), ".sst");
  FlipBit(table, 0.5);
  const Output check = RunDaemon({"--check"});
  EXPECT_EQ(check.exit_code, 1);
  EXPECT_THAT(check.out, HasSubstr(table.filename().string()));

  daemon_.Start();
  EXPECT_THAT(cli_.Text({"status"}), AllOf(HasSubstr("DAMAGED"), HasSubstr("--repair")));
  EXPECT_THAT(cli_.Failure({"backup", daemon_.scratch() / "backup"}), HasSubstr("damaged"));
  EXPECT_THAT(RunDaemon({"--repair"}).err, HasSubstr("another daemon"));
  daemon_.Stop();
  EXPECT_THAT(RunDaemon({"--repair"}).out, HasSubstr("Space 'home' lost at least"));
  EXPECT_EQ(RunDaemon({"--check"}).exit_code, 0);
  daemon_.Start();
  cli_.Text({"import", "-"}, lines);
  EXPECT_THAT(cli_.Text({"spaces", "show"}), HasSubstr("80"));
  EXPECT_THAT(cli_.Text({"status"}), AllOf(HasSubstr("Serving"), HasSubstr("damaged-001")));
}

TEST_F(StoreCare, ARepairNamesASpaceThatLostItsRecordsTogetherWithTheirCount) {
  cli_.Text({"import", "-"}, TurnLine("Ada", "Hello.") + TurnLine("Ben", "Hi."));
  daemon_.Stop();
  daemon_.Start();
  daemon_.Stop();
  fs::remove(LargestFile(daemon_.data_dir(), ".sst"));
  EXPECT_THAT(RunDaemon({"--repair"}).out,
              AllOf(HasSubstr("Space 'home' lost its count"), HasSubstr("0 records left")));
  EXPECT_EQ(RunDaemon({"--check"}).exit_code, 0);
}

TEST_F(StoreCare, AChangeOfKeyNeedsAnEncryptedStoreAndAnotherKey) {
  daemon_.Stop();
  const fs::path key = daemon_.scratch() / "key";
  const fs::path fresh = daemon_.scratch() / "fresh";
  RunDaemon({"--create-key", key});
  RunDaemon({"--create-key", fresh});
  const auto before = FolderContents(daemon_.data_dir());
  EXPECT_THAT(RunDaemon({"--key-file", key, "--change-key", fresh}).err,
              HasSubstr("not encrypted"));
  EXPECT_THAT(RunDaemon({"--key-file", key, "--change-key", key}).err, HasSubstr("the same key"));
  EXPECT_TRUE(FolderContents(daemon_.data_dir()) == before);
}

TEST_F(StoreCare, AKeyEncryptsTheStoreAndItsScheduledBackupsAndCanBeChanged) {
  cli_.Text({"import", "-"}, TurnLine("Wilhelmina", "The spare key is under the marigolds."));
  daemon_.Stop();
  const fs::path key = daemon_.scratch() / "key";
  const fs::path backups = daemon_.scratch() / "backups";
  const fs::path config = daemon_.scratch() / "config.toml";
  ASSERT_EQ(RunDaemon({"--create-key", key}).exit_code, 0);
  EXPECT_EQ(fs::status(key).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  WriteFile(config,
            "\xef\xbb\xbfkey-file = \"~/key\"\r\nbackup-dir = '~/backups'\r\nbackup-every = 1s\r\n"
            "backup-keep = 2 # two\r\nretain = [\r\n  \"words=1y\", # a year\r\n  "
            "\"sound=6m\",\r\n]\r\n");
  std::vector<std::string> command = daemon_.Command({"--config", config});
  command.insert(command.begin(), "HOME=" + daemon_.scratch().string());
  Process sealed(command);
  std::set<fs::path> seen;
  const auto listed = [&] {
    std::set<fs::path> now;
    std::error_code missing;
    for (const auto& entry : fs::directory_iterator(backups, missing)) now.insert(entry.path());
    std::erase_if(now, [](const fs::path& path) { return path.extension() == ".partial"; });
    return now;
  };
  ASSERT_TRUE(Eventually([&] {
    seen.merge(listed());
    return seen.size() >= 3 || !sealed.Running();
  }));
  EXPECT_THAT(cli_.Text({"status"}), AllOf(HasSubstr("encrypted"), HasSubstr("Last backup")));
  sealed.Signal(SIGTERM);
  EXPECT_THAT(sealed.Wait().err, HasSubstr("m is minutes"));
  ASSERT_EQ(listed().size(), 2);
  for (const char* secret : {"Wilhelmina", "marigold"}) {
    EXPECT_THAT(FilesHolding(daemon_.scratch(), secret), IsEmpty());
  }

  EXPECT_THAT(RunDaemon({}).err, HasSubstr("is encrypted"));
  const fs::path fresh = daemon_.scratch() / "fresh";
  RunDaemon({"--create-key", fresh});
  EXPECT_EQ(RunDaemon({"--key-file", key, "--change-key", fresh}).exit_code, 0);
  EXPECT_THAT(RunDaemon({"--key-file", key}).err, HasSubstr("another key"));
  EXPECT_EQ(RunDaemon({"--key-file", fresh, "--check"}).exit_code, 0);
  ReplaceFolder(daemon_.data_dir(), *listed().begin());
  daemon_.Start({"--key-file", key});
  EXPECT_THAT(cli_.Text({"search", "marigolds"}), HasSubstr("Wilhelmina"));
}

TEST_F(StoreCare, ASpaceThatIsKeptOutTakesNoWriteAndLosesItsOwnTokens) {
  const std::string line = TurnLine("Ada", "Hello.");
  cli_.Text({"import", "-"}, line);
  const std::string boss = NewToken({"--scope", "admin", "--for", "*"});
  const std::string own = NewToken({"--scope", "write", "--token", boss});
  const std::string wide = NewToken({"--scope", "write", "--for", "*", "--token", boss});
  EXPECT_THAT(cli_.Text({"spaces", "delete", "home", "--keep-out", "--yes", "--token", boss}),
              HasSubstr("Revoked 1 token."));
  EXPECT_THAT(cli_.Failure({"import", "-", "--token", own}, line), HasSubstr("revoked"));
  EXPECT_THAT(cli_.Failure({"import", "-", "--token", wide}, line), HasSubstr("kept out"));
  cli_.Text({"spaces", "create", "--token", boss});
  EXPECT_THAT(cli_.Text({"import", "-", "--token", wide}, line), HasSubstr("Imported 1 turn"));
}

TEST_F(StoreCare, AnOptOutHoldsForEverySpellingOfTheNameAndIsNotCountedAsImported) {
  cli_.Text({"import", "-"}, TurnLine("Ben O'Neil", "Hello."));
  cli_.Text({"speakers", "opt-out", "Ben O'Neil", "--yes"});
  std::string lines = TurnLine("Ada", "Kept.");
  for (const char* name :
       {"Ben O\u00b4Neil\u00a0", "ben\u202fo\u2019neil\u200b", "Ben  O\u02b9Neil\u2028"}) {
    lines += TurnLine(name, "Not to be kept.");
  }
  EXPECT_THAT(cli_.Text({"import", "-"}, lines), HasSubstr("Imported 1 turn; 3 not kept"));
  EXPECT_THAT(cli_.Text({"import", "-"}, lines), HasSubstr("1 stored before; 3 not kept"));
  EXPECT_EQ(cli_.Records().size(), 1);
}

TEST_F(StoreCare, ANarrowTokenCannotSpeakAsAnotherOrBringBackWhatWasForgotten) {
  cli_.Text({"import", "-"}, TurnLine("Ada", "Hello.") + TurnLine("Ben", "Hi."));
  cli_.Text({"spaces", "set", "--owner", "Ben"});
  const std::string boss = NewToken({"--scope", "admin", "--for", "*"});
  const std::string ada = NewToken({"--scope", "write", "--speaker", "Ada", "--token", boss});
  for (const char* other : {"Ben", "Someone new"}) {
    EXPECT_THAT(cli_.Failure({"import", "-", "--token", ada}, TurnLine(other, "I owe Ada money.")),
                HasSubstr("as anyone else"));
  }
  cli_.Text({"import", "-", "--token", ada}, TurnLine("ada", "Mine.") + TurnLine("", "Whose?"));
  EXPECT_EQ(cli_.Json({"records", "--speaker", "Ben", "--token", boss})["records"].size(), 1);
  EXPECT_THAT(cli_.Failure({"import", "-", "--include-forgotten", "--token", ada},
                           TurnLine("Ada", "Again.")),
              HasSubstr("forget or admin scope"));
  EXPECT_THAT(cli_.Failure({"ingest", Clip("ada-1"), "--include-forgotten", "--token", ada}),
              HasSubstr("forget or admin scope"));
}

TEST_F(StoreCare, AMisspeltExportAndAnEndlessLineFailAndChangeNothing) {
  const fs::path file = daemon_.scratch() / "file.jsonl";
  const std::string endless = TurnLine("Ada", "Hello.") + std::string(3 << 20, 'x');
  WriteFile(file, endless);
  EXPECT_THAT(cli_.Failure({"import", file}), HasSubstr("line 2: it is longer than 1 MB"));
  EXPECT_THAT(cli_.Failure({"export", "--output", file}), HasSubstr("no space 'home'"));
  EXPECT_TRUE(ReadFile(file) == endless);
}

}  // namespace
}  // namespace earwitness::testing
