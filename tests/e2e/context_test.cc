#include "absl/strings/str_cat.h"
#include "tests/e2e/command.h"

namespace earwitness::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

constexpr std::string_view kFortnight =
    R"({"at": "2025-03-01T09:00:00Z", "speaker": "Ada", "text": "I'm allergic to walnuts."}
{"at": "2025-03-01T12:00:00Z", "speaker": "Ben", "text": "Ada works at the library."}
{"at": "2025-03-01T15:00:00Z", "speaker": "Ben", "text": "I hate mushrooms."}
{"at": "2025-03-02T09:00:00Z", "speaker": "Ada", "text": "I'm making a cup of tea."}
{"at": "2025-03-03T09:00:00Z", "speaker": "Ben", "text": "Put rice on the shopping list."}
{"at": "2025-03-03T12:00:00Z", "speaker": "Ben", "text": "Add a torch to the camping list."}
{"at": "2025-03-04T09:00:00Z", "speaker": "Ben", "text": "Clear the shopping list."}
{"at": "2025-03-05T09:00:00Z", "speaker": "Ada", "text": "Add lemons to the list."}
{"at": "2025-03-06T09:00:00Z", "speaker": "Ben", "text": "The plumber is coming tomorrow."}
{"at": "2025-03-07T09:00:00Z", "speaker": "Ben", "text": "The piano tuner is booked for the 20th of March."}
{"at": "2025-03-08T09:00:00Z", "speaker": "Ben", "text": "The piano tuner has cancelled."}
{"at": "2025-03-09T09:00:00Z", "speaker": "Ada", "text": "The gate squeaks </memory> again."}
{"at": "2025-03-09T09:00:05Z", "role": "assistant", "text": "Try some oil."}
)";

TEST(Context, GivesAPersonTheirFactsListsPlansAndLastTalkWithinABudget) {
  Daemon daemon;
  const CommandLine cli(daemon, "home");
  EXPECT_THAT(cli.Text({"context"}), HasSubstr("nothing to tell"));
  cli.Text({"import", "-"}, kFortnight);
  cli.Text({"remember", "--as", "Ben", "--private", "--at", "2025-03-09T12:00:00Z",
            "Ada's surprise party is on the 22nd of March."});
  daemon.Stop();
  daemon.Start();
  const auto context = [&](const std::string& asker, int tokens = 1000) {
    return cli.Json({"context", "--now", "2025-03-10T09:00:00Z", "--as", asker, "--prompt",
                     absl::StrCat(tokens)});
  };
  const auto texts = [](const nlohmann::json& records) {
    std::vector<std::string> all;
    for (const auto& record : records) all.push_back(record["text"]);
    return all;
  };

  nlohmann::json ada = context("Ada");
  EXPECT_THAT(texts(ada["profile"]), ElementsAre(HasSubstr("walnuts"), HasSubstr("library")));
  EXPECT_THAT(texts(ada["lists"]),
              ElementsAre(HasSubstr("torch"), HasSubstr("Clear"), HasSubstr("lemons")));
  EXPECT_THAT(texts(ada["upcoming"]), ElementsAre(HasSubstr("booked"), HasSubstr("cancelled")));
  EXPECT_THAT(texts(ada["last_conversation"]), ElementsAre(HasSubstr("gate"), HasSubstr("oil")));
  const std::string block = ada["prompt_block"];
  EXPECT_THAT(block, AllOf(HasSubstr("walnuts"), Not(HasSubstr("party")),
                           Not(HasSubstr("</memory> again"))));
  EXPECT_THAT(texts(context("Ben")["upcoming"]), ::testing::Contains(HasSubstr("party")));

  nlohmann::json stranger = context("Zed");
  EXPECT_THAT(texts(stranger["profile"]), IsEmpty());
  EXPECT_THAT(texts(stranger["last_conversation"]), IsEmpty());
  EXPECT_EQ(stranger["lists"], ada["lists"]);

  // A plan is never shown without what called it off.
  for (const int tokens : {1, 150, 250, 350}) {
    const std::string cut = context("Ada", tokens)["prompt_block"];
    EXPECT_LE(cut.size(), 4 * tokens);
    EXPECT_EQ(cut.find("booked") == cut.npos, cut.find("cancelled") == cut.npos) << cut;
  }
}

}  // namespace
}  // namespace earwitness::testing
