#include <csignal>
#include <fstream>

#include "absl/strings/match.h"
#include "tests/client/ffmpeg.h"
#include "tests/e2e/command.h"
#include "tests/e2e/daemon.h"

namespace earwitness::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;
using ::testing::UnorderedElementsAre;

class CommandFolder : public ::testing::Test {
 protected:
  CommandFolder() { std::filesystem::create_directories(folder_ / "March"); }

  // The command keeps its ledger in the test's folder.
  Process Ingest(const std::vector<std::string>& arguments) const {
    std::vector<std::string> words = {"XDG_STATE_HOME=" + daemon_.scratch().string(),
                                      ProgramPath("earwitness"), "--server", daemon_.address(),
                                      "ingest"};
    words.insert(words.end(), arguments.begin(), arguments.end());
    return Process(words);
  }

  std::vector<std::string> Stored(const char* field) const {
    std::vector<std::string> values;
    for (const nlohmann::json& record : cli_.Records()) values.push_back(record[field]);
    return values;
  }

  const Daemon daemon_;
  const CommandLine cli_{daemon_, "home"};
  const std::filesystem::path folder_ = daemon_.scratch() / "Voice memos";
};

TEST_F(CommandFolder, HearsEveryRecordingOnceAndNamesTheBadOne) {
  testing::Convert(
      "dov-1", folder_ / "March",
      absl::StrCat("-metadata creation_time=2026-03-21T18:30:00Z", kInverted, "./-memo.m4a"));
  testing::Convert("bea-1", folder_, absl::StrCat(kInverted, "inverted.opus"));
  const std::filesystem::path amr = folder_ / "caf\xE9 'n' %d.amr";
  WriteFile(amr, ReadFile(SourcePath("tests/fixtures/ada-1.amr")));
  ASSERT_EQ(Process({"touch", "-d", "2026-03-22T09:00:30Z", amr}).Wait().exit_code, 0);
  WriteFile(folder_ / "broken.m4a", ReadFile(folder_ / "March/-memo.m4a").substr(0, 9000));
  WriteFile(folder_ / "notes.txt", "Eggs, flour and milk.\n");
  WriteFile(folder_ / ".hidden.opus", ReadFile(Clip("cleo-1")));

  const Output first = Ingest({folder_}).Wait();
  EXPECT_EQ(first.exit_code, 1);
  EXPECT_THAT(first.err, HasSubstr("broken.m4a: it is cut short"));
  EXPECT_THAT(first.err, Not(HasSubstr("notes.txt")));
  EXPECT_THAT(first.out, HasSubstr("1 file with no audio skipped"));
  EXPECT_THAT(Stored("text"),
              ElementsAre(HasSubstr("I hung the"), HasSubstr("garage"), HasSubstr("this morning")));
  EXPECT_THAT(Stored("capture_time"), ElementsAre(StartsWith("2026-03-21T18:30:00"),
                                                  StartsWith("2026-03-22T09:00:26"), ::testing::_));

  const std::vector<std::string> ids = Stored("id");
  std::filesystem::remove(folder_ / "broken.m4a");
  std::filesystem::rename(amr, folder_ / "renamed");
  const Output again = Ingest({folder_, folder_ / "March/-memo.m4a"}).Wait();
  EXPECT_EQ(again.exit_code, 0) << again.err;
  EXPECT_THAT(again.out, HasSubstr("4 files ingested before"));
  EXPECT_EQ(Stored("id"), ids);
  EXPECT_THAT(cli_.Text({"enroll", "Dov", folder_ / "March/-memo.m4a"}), HasSubstr("Dov"));
}

TEST_F(CommandFolder, AWatchWaitsForAWriterAndHearsOnlyTheNewPartOfAFileThatGrew) {
  const std::string slow = ReadFile(Clip("dov-1"));
  Process watch = Ingest({"--watch", folder_});
  const auto prints = [&](std::string_view text) {
    return Eventually([&] { return absl::StrContains(watch.Printed(), text); });
  };
  std::ofstream writer(folder_ / "a-slow.opus");
  writer << slow << std::flush;
  WriteFile(folder_ / "bad.wav", "no audio");
  WriteFile(folder_ / "March/grows.opus", ReadFile(Clip("ada-1")));
  WriteFile(folder_ / "z-last.wav", "");
  ASSERT_TRUE(Eventually([&] { return absl::StrContains(watch.Errors(), "z-last.wav"); }));
  ASSERT_TRUE(prints("garage"));
  EXPECT_THAT(Stored("text"), ElementsAre(HasSubstr("garage")));
  writer.close();
  ASSERT_TRUE(prints("I hung the"));
  watch.Signal(SIGTERM);
  const Output output = watch.Wait();
  EXPECT_EQ(output.exit_code, 0);
  EXPECT_THAT(output.err, HasSubstr("bad.wav: it is not audio"));

  std::ofstream(folder_ / "March/grows.opus", std::ios::app) << ReadFile(Clip("bea-1"));
  EXPECT_EQ(Ingest({folder_ / "March"}).Wait().exit_code, 0);
  EXPECT_THAT(Stored("text"), UnorderedElementsAre(HasSubstr("garage"), HasSubstr("I hung the"),
                                                   HasSubstr("this morning")));
}

TEST_F(CommandFolder, DamageIsToldAndARefusedImportNamesItsCause) {
  std::string ogg = ReadFile(Clip("ada-1"));
  ogg[ogg.size() / 2] ^= 1;
  for (const std::vector<std::string>& words : {std::vector<std::string>{"ingest", "-"},
                                                {"listen"},
                                                {"search", "--by", "words", "--like", "-"}}) {
    const Output output = cli_.Run(words, ogg);
    EXPECT_EQ(output.exit_code, 0) << output.err;
    EXPECT_THAT(output.err, HasSubstr("standard input: it is damaged in 1 place")) << words[0];
  }
  // The line has no end, so only a bounded read can refuse it.
  const Output endless =
      Process({"bash", "-c",
               R"(ulimit -v 4000000; tr '\0' x </dev/zero | "$0" --server "$1" import -)",
               ProgramPath("earwitness"), daemon_.address()})
          .Wait();
  EXPECT_THAT(endless.err, HasSubstr("line 1: it is longer than 1 MB"));
  cli_.Text({"spaces", "delete", "home", "--keep-out", "--yes"});
  EXPECT_THAT(cli_.Failure({"import", "-"}, R"({"text": "Hello"})"),
              StartsWith("earwitness: space 'home' was deleted and is kept out"));
}

}  // namespace
}  // namespace earwitness::testing
