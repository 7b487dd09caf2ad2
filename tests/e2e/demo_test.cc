#include "tests/e2e/daemon.h"

namespace earwitness::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

void ExpectRightAnswers(const std::vector<std::string>& command) {
  const Output demo = Process(command).Wait();
  ASSERT_EQ(demo.exit_code, 0) << demo.err;
  // A question's line, then its answer's, then those of the evidence.
  const auto expect = [&](const std::string& kind, const std::string& answer,
                          const std::string& next) {
    EXPECT_THAT(demo.out,
                ContainsRegex("\n" + kind + ": [^\n]*\n[^\n]*" + answer + "[^\n]*\n[^\n]*" + next));
  };
  expect("What", "attic", "Ines .*telescope");
  expect("Who", "Tomas", "tomatoes");
  expect("How", "[Ww]hisper", "Wren .*whispering");
  expect("Which sound", "[Dd]rill", "sound: Drill");
  expect("What changed", "Tuesday[^\n]*Friday", "Tomas");
  expect("Never said", "", "No answer: no evidence");
  EXPECT_THAT(demo.out, HasSubstr("earwitness ingest"));
}

TEST(Demo, GivesTheRightAnswersWithTheirEvidence) {
  ExpectRightAnswers({SourcePath("deploy/demo/play.sh"), ProgramPath("earwitness").parent_path(),
                      "--models-dir", TestModelsPath()});
}

TEST(Demo, DISABLED_LongGivesTheRightAnswersWithTheUsersPack) {
  ExpectRightAnswers({SourcePath("deploy/run"), "demo"});
}

}  // namespace
}  // namespace earwitness::testing
