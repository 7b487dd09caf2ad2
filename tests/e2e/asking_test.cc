// Follow-ups and digests, through the command.
#include <string>

#include "tests/e2e/command.h"
#include "tests/e2e/daemon.h"
#include "tests/support/testing.h"

namespace earwitness::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr std::string_view kBusyDay =
    R"({"id": "1", "at": "2025-03-03T10:00:00Z", "speaker": "Ada", "text": "The piano tuner is coming on Thursday at four."}
{"id": "2", "at": "2025-03-05T08:00:00Z", "speaker": "Dov", "text": "Morning."}
{"id": "3", "at": "2025-03-05T11:00:00Z", "speaker": "Dov", "text": "The school rang: Posy has broken her wrist, and I'm taking her to hospital."}
{"id": "4", "at": "2025-03-05T11:00:05Z", "role": "assistant", "text": "Noted."}
{"id": "5", "at": "2025-03-05T15:00:00Z", "speaker": "Dov", "text": "Milo has borrowed the ladder, to clear his gutters.", "sounds": ["Doorbell"]}
)";
constexpr char kThatEvening[] = "2025-03-05T19:00:00Z";

TEST(Asking, AFollowUpCarriesTheReplyBeforeIt) {
  const Daemon daemon;
  const CommandLine cli(daemon, "home");
  cli.Text({"import", "-"}, kBusyDay);
  const auto follow_up = [&](const std::string& first, const std::string& second) {
    const std::string reply = cli.Text({"ask", "--json", "--now", kThatEvening, first});
    return cli.Json({"ask", "--now", kThatEvening, "--follows", "-", second}, reply)["values"]
        .dump();
  };
  EXPECT_THAT(follow_up("Who has the ladder?", "What does he need it for?"), HasSubstr("gutters"));
  EXPECT_THAT(follow_up("What did Dov say today?", "And on Monday, what about Ada?"),
              Not(HasSubstr("gutters")));
  EXPECT_THAT(cli.Failure({"ask", "--follows", "-", "And then?"}, "Milo."), HasSubstr("--follows"));
}

TEST(Asking, ADigestChoosesWhatMattersAndWhatIsPlanned) {
  const Daemon daemon;
  const CommandLine cli(daemon, "home");
  cli.Text({"import", "-"}, kBusyDay);
  EXPECT_THAT(cli.Text({"digest", "--now", kThatEvening}),
              AllOf(HasSubstr("Dov"), HasSubstr("broken her wrist"), Not(HasSubstr("Morning.")),
                    Not(HasSubstr("Noted.")), Not(HasSubstr("piano"))));
  const nlohmann::json tomorrow =
      cli.Json({"digest", "--now", kThatEvening, "--since", "2025-03-06T00:00:00Z"});
  EXPECT_THAT(tomorrow["planned"].dump(), HasSubstr("piano tuner"));
  EXPECT_TRUE(tomorrow["said"].empty());
  EXPECT_THAT(cli.Failure({"digest", "--limit", "99"}), HasSubstr("--limit"));
}

}  // namespace
}  // namespace earwitness::testing
