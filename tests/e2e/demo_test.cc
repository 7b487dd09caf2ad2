#include "tests/e2e/daemon.h"

namespace earwitness::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

TEST(Demo, GivesTheRightAnswersWithTheirEvidence) {
  const Output demo =
      Process({SourcePath("deploy/demo/play.sh"), ProgramPath("earwitness").parent_path(),
               "--models-dir", TestModelsPath()})
          .Wait();
  ASSERT_EQ(demo.exit_code, 0) << demo.err;
  // A question's line, then its answer's, then those of the evidence.
  const auto expect = [&](const std::string& kind, const std::string& answer,
                          const std::string& next) {
    EXPECT_THAT(demo.out,
                ContainsRegex("\n" + kind + ": [^\n]*\n[^\n]*" + answer + "[^\n]*\n[^\n]*" + next));
  };
  expect("What", "attic", "Ines .*telescope");
  expect("Who", "Ines", "tickets");
  expect("How", "[Ww]hisper", "Wren .*whispering");
  expect("Which sound", "[Dd]rill", "sound: Drill");
  expect("What changed", "Tuesday[^\n]*Friday", "Tomas");
  expect("Never said", "", "No answer: no evidence");
  EXPECT_THAT(demo.out, HasSubstr("earwitness ingest"));
}

}  // namespace
}  // namespace earwitness::testing
