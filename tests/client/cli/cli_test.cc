#include "client/cli/import_file.h"
#include "client/cli/load/field.h"
#include "client/cli/load/load.h"
#include "client/cli/terminal.h"
#include "client/cli/values.h"
#include "client/cpp/client.h"
#include "proto/support/proto_time.h"
#include "tests/support/mutation.h"
#include "tests/support/testing.h"

namespace earwitness::cli {
namespace {

using ::earwitness::testing::FailsWith;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;

constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;
constexpr std::string_view kTurn =
    R"({"id": "a", "session": "s", "at": "2026-03-21T18:30:00+01:00", "text": "Hello"})";

absl::Time Utc(int hour, int minute) {
  return absl::FromCivil(absl::CivilMinute(2026, 3, 21, hour, minute), absl::UTCTimeZone());
}

TEST(Printable, EscapesWhatWouldSteerATerminalAndNothingElse) {
  EXPECT_EQ(Printable("\x1b[2Ja\r\nb\x7f"), R"(\x1b[2Ja\x0d\nb\x7f)");
  EXPECT_EQ(Printable("\u009b \u2028 \u202e\u202c \xff"), R"(\u009b \u2028 \u202e\u202c \xff)");
  EXPECT_EQ(Printable("Zoë 日本 שלום"), "Zoë 日本 שלום");
}

TEST(ParseTime, TakesTheSpellingsOfRfc3339) {
  for (const char* text : {"2026-03-21T17:30:00Z", "2026-03-21t17:30:00.000z",
                           "2026-03-21 18:30:00+01:00", "2026-03-21T18:30+0100"}) {
    EXPECT_EQ(ParseTime(text, std::nullopt).value_or(absl::UnixEpoch()), Utc(17, 30)) << text;
  }
}

TEST(ParseTime, NeverGuessesAZoneOrTheOrderOfADate) {
  const absl::TimeZone zone = absl::FixedTimeZone(3600);
  EXPECT_THAT(ParseTime("2026-03-21T18:30:00", std::nullopt), FailsWith(kInvalid, "--timezone"));
  EXPECT_EQ(ParseTime("2026-03-21 18:30", zone).value_or(absl::UnixEpoch()), Utc(17, 30));
  for (const char* text : {"01/02/2026", "2026-02-30T00:00:00Z", "26-03-21", "infinite-past", ""}) {
    EXPECT_THAT(ParseTime(text, zone), FailsWith(kInvalid, "RFC 3339")) << text;
  }
}

TEST(ParseSpan, TakesANumberAndAUnit) {
  EXPECT_EQ(ParseSpan("1.5h").value_or(absl::Duration()), absl::Minutes(90));
  EXPECT_EQ(ParseSpan("7d").value_or(absl::Duration()), absl::Hours(168));
  for (const char* text : {"1h30m", "90 min", "90M", "5400", "5400000ms", "0.0625d"}) {
    EXPECT_EQ(ParseSpan(text).value_or(absl::Duration()), absl::Minutes(90)) << text;
  }
  for (const char* text : {"", "-1s", "soon", "inf", "nan", "d", "1e9y", "99999y"})
    EXPECT_FALSE(ParseSpan(text).ok());
  EXPECT_EQ(ParseSize("1.5 GB").value_or(0), 1'500'000'000);
}

TEST(ImportFile, SurvivesWindowsLineEndsAByteOrderMarkAndBlankLines) {
  const std::string text = "\xEF\xBB\xBF" + std::string(kTurn) + "\r\n\r\n" +
                           R"({"id": 7, "role": "Assistant", "speaker": "", "sounds": ["Dog"], )"
                           R"("audio": null, "delivery": ""})";
  ASSERT_OK_AND_ASSIGN(const ImportFile file, ParseImportFile(text, std::nullopt));
  ASSERT_THAT(file.lines, SizeIs(2));
  EXPECT_EQ(FromProto(file.lines[0].turn.capture_time()), Utc(17, 30));
  EXPECT_EQ(file.lines[1].number, 3);
  EXPECT_EQ(file.lines[1].turn.id(), "7");
  EXPECT_EQ(file.lines[1].turn.role(), v1::ROLE_ASSISTANT);
  EXPECT_THAT(file.lines[1].turn.sounds(), ElementsAre("Dog"));
}

TEST(ImportFile, NamesTheLineAndTheCause) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"({"text": "cut)", "it is not valid JSON"},
      {R"([{"text": "a"}])", "it is not a whole JSON object"},
      {"{\"text\": \"caf\xE9\"}", "the text is not UTF-8"},
      {R"({"text": "a", "text": "b"})", "\"text\" occurs twice"},
      {R"({"text": 5})", "\"text\" is a number"},
      {R"({"text": "a", "speeker": "Bea"})", "unknown field \"speeker\"; write \"speaker\""},
      {R"({"text": "a", "timestamp": "2026-01-01"})", "unknown field \"timestamp\""},
      {R"({"text": "a", "at": 1774114200})", "\"at\" is a number"},
      {R"({"text": "a", "role": "robot"})", "\"role\" is \"robot\""},
      {R"({"text": "a", "sounds": "dog, cat"})", "\"sounds\" must be a list"},
      {R"({"id": "b", "text": " "})", "the turn is empty"},
      {R"({"id": "a", "text": "other"})", "the id \"a\" is also on line 1"}};
  for (const auto& [line, cause] : cases) {
    EXPECT_THAT(ParseImportFile(std::string(kTurn) + "\n" + line, std::nullopt),
                FailsWith(kInvalid, "line 2: " + cause));
  }
}

TEST(ImportFile, IgnoresAnotherProgramsFieldOnACompleteLine) {
  const std::string line = R"({"topic": [1], )" + std::string(kTurn.substr(1));
  ASSERT_OK_AND_ASSIGN(const ImportFile file, ParseImportFile(line, std::nullopt));
  EXPECT_THAT(file.ignored_fields, ElementsAre("topic"));
}

TEST(ImportFile, GivesLinesWithNoIdTheSameIdsEachTimeAndKeepsASecondYes) {
  const std::string text = "{\"text\": \"yes\"}\n{\"text\": \"yes\"}\n";
  ASSERT_OK_AND_ASSIGN(const ImportFile first, ParseImportFile(text, std::nullopt));
  ASSERT_OK_AND_ASSIGN(const ImportFile again, ParseImportFile("\n" + text, std::nullopt));
  ASSERT_THAT(first.lines, SizeIs(2));
  EXPECT_NE(first.lines[0].turn.id(), first.lines[1].turn.id());
  EXPECT_EQ(first.lines[1].turn.id(), again.lines[1].turn.id());
}

TEST(ImportFile, FuzzedFileIsReadOrItsLineIsNamed) {
  testing::Mutator mutator(1);
  const std::string file = std::string(kTurn) + "\n" +
                           R"({"id": 7, "role": "media", "sounds": ["Dog"], "query": false})";
  for (int trial = 0; trial < testing::FuzzTrials(3000); ++trial) {
    const absl::Status status = ParseImportFile(mutator.Damage(file), std::nullopt).status();
    ASSERT_TRUE(status.ok() || status.message().starts_with("line ")) << status;
  }
}

TEST(Values, FuzzedTextGivesAFiniteValueOrIsRefused) {
  testing::Mutator mutator(2);
  for (int trial = 0; trial < testing::FuzzTrials(3000); ++trial) {
    const auto time = ParseTime(mutator.Damage("2026-03-21T18:30:00.5+01:00"), absl::UTCTimeZone());
    ASSERT_LT(time.value_or(absl::UnixEpoch()), absl::InfiniteFuture()) << trial;
    const auto span = ParseSpan(mutator.Damage("1234567.5d"));
    ASSERT_GE(span.value_or(absl::ZeroDuration()), absl::ZeroDuration()) << trial;
    ASSERT_GE(ParseSize(mutator.Damage("1234567.5 GB")).value_or(0), 0) << trial;
    ASSERT_TRUE(IsUtf8(Printable(mutator.Damage("Zoë 日本 \x1b[2J")))) << trial;
  }
}

// `Create` opens no connection, so these addresses are never contacted.
TEST(Client, RefusesToSendATokenToAnotherMachineUnencrypted) {
  EXPECT_THAT(Client::Create({.address = "hub.invalid:7373", .token = "secret"}),
              FailsWith(absl::StatusCode::kFailedPrecondition, "unencrypted"));
  EXPECT_OK(Client::Create({.address = "unix:/nowhere", .token = "secret"}));
  EXPECT_THAT(Client::Create({.address = "unix:/nowhere", .certificate_file = "a.pem"}),
              FailsWith(kInvalid, "its key"));
}

TEST(Load, TakesPercentilesByNearestRank) {
  std::vector<absl::Duration> samples;
  for (int i = 200; i > 0; --i) samples.push_back(absl::Seconds(i));
  const load::Percentiles percentiles = load::Percentiles::Of(samples);
  EXPECT_EQ(percentiles.p50, absl::Seconds(100));
  EXPECT_EQ(percentiles.p95, absl::Seconds(190));
  EXPECT_EQ(percentiles.p99, absl::Seconds(198));
}

TEST(Load, FailsAStepThatIsSlowShedsLagsOrMeasuresNothing) {
  const load::Options options{.talk = 0.3, .goal = absl::Seconds(1)};
  load::Step good{.streams = 4};
  EXPECT_THAT(load::Judge(good, options), SizeIs(1));
  good.latency[load::kDetectedEndToRecord] = load::Percentiles::Of({absl::Milliseconds(900)});
  EXPECT_THAT(load::Judge(good, options), IsEmpty());
  load::Step bad = good;
  bad.latency[load::kDetectedEndToRecord].p95 = absl::Seconds(2);
  bad.shed_calls = 1;
  bad.generator_lag.p99 = absl::Seconds(1);
  EXPECT_THAT(load::Judge(bad, options),
              ElementsAre("work was shed", "the generator lagged", "p95 is over 1s"));
}

TEST(Load, RampsToWithinATenthOfTheLimitFromEitherSide) {
  for (const int limit : {0, 1, 3, 57, 500}) {
    int held = 0;
    int failed = 0;
    for (int streams = 8; streams > 0; streams = load::NextRampStep(held, failed, 100)) {
      (streams <= limit ? held : failed) = streams;
    }
    EXPECT_LE(held, std::min(limit, 100));
    EXPECT_GE(held, 0.9 * std::min(limit, 100));
  }
}

TEST(Load, CallsASpaceColdOnceOthersHavePushedItOut) {
  load::Ledger ledger;
  for (const char* space : {"a", "b", "c"}) EXPECT_TRUE(ledger.Touch(space));
  ledger.SetLoadedSpaces(2);
  EXPECT_FALSE(ledger.Touch("b"));
  EXPECT_TRUE(ledger.Touch("a"));
  EXPECT_FALSE(ledger.Touch("a"));
}

}  // namespace
}  // namespace earwitness::cli
