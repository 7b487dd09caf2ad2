#include <cstdint>
#include <vector>

#include "models/speech/loops.h"
#include "models/speech/second_opinion.h"
#include "models/speech/token_table.h"
#include "tests/support/testing.h"

namespace earwitness {
namespace {

std::vector<int64_t> Repeating(const std::vector<int64_t>& round, int times) {
  std::vector<int64_t> tokens = {100, 101};
  for (int i = 0; i < times; ++i) tokens.insert(tokens.end(), round.begin(), round.end());
  return tokens;
}

TEST(Loops, ALongRepeatIsCutToOneRound) {
  EXPECT_EQ(LoopLength(Repeating({7}, 17), /*overlong=*/false), 16);
  EXPECT_EQ(LoopLength(Repeating({1, 2, 3, 4, 5, 6, 7, 8}, 3), /*overlong=*/false), 16);
}

TEST(Loops, RepeatsThatPeopleSayAreKept) {
  EXPECT_EQ(LoopLength(Repeating({1, 2}, 6), /*overlong=*/false), 0);
  EXPECT_EQ(LoopLength(Repeating({1, 2, 3, 4, 5, 6, 7, 8, 9}, 2), /*overlong=*/false), 0);
  EXPECT_EQ(LoopLength({}, /*overlong=*/true), 0);
}

TEST(Loops, AnyRepeatIsALoopOnceTheTextOutrunsTheAudio) {
  EXPECT_EQ(LoopLength({9, 1, 2, 3, 1, 2, 3, 1}, /*overlong=*/true), 4);
  EXPECT_EQ(LoopLength({9, 1, 2, 3, 4}, /*overlong=*/true), 0);
}

TEST(TokenTable, ChoosesAmongTheTokensThatFit) {
  const TokenTable table({"", "", " An", " ann", "a", " Annie", ",", " b"});
  const std::vector<float> scores = {-9, 0, -4, -3, -1, -2, -1.5, -5};
  EXPECT_EQ(table.Best(scores), 4);
  EXPECT_EQ(table.BestAfterWord(scores), 6);
  EXPECT_EQ(table.BestPrefixOf(" anna", scores), 3);
  EXPECT_EQ(table.BestPrefixOf(" zed", scores), TokenTable::kNone);
}

TEST(SecondOpinion, IsAskedForOnlyWhenTheFirstHeardWordsAndIsUnsure) {
  EXPECT_TRUE(WantsSecondOpinion({"we call it bill", 0.5}, {}));
  EXPECT_FALSE(WantsSecondOpinion({"we call it bear", 0.9}, {}));
  EXPECT_FALSE(WantsSecondOpinion({"", 0}, {}));
}

TEST(SecondOpinion, IsKeptUnlessItIsEmptyOrMuchLessSure) {
  const auto chosen = [](const Transcript& second) {
    RecognizerTally tally;
    return ChooseTranscript({"first", 0.6}, second, tally).text;
  };
  EXPECT_EQ(chosen({"second", 0.55}), "second");
  EXPECT_EQ(chosen({"second", 0.2}), "first");
  EXPECT_EQ(chosen({"", 0}), "first");
}

TEST(SecondOpinion, LearnsWhomItHelpsAndCanChangeItsMind) {
  RecognizerTally tally;
  for (int i = 0; i < 3; ++i) ChooseTranscript({"a bill", 0.6}, {"a bear", 0.8}, tally);
  EXPECT_TRUE(WantsSecondOpinion({"words", 0.85}, tally));
  for (int i = 0; i < 15; ++i) ChooseTranscript({"A bear.", 0.6}, {"a bear", 0.8}, tally);
  EXPECT_FALSE(WantsSecondOpinion({"words", 0.65}, tally));
  EXPECT_TRUE(WantsSecondOpinion({"words", 0.4}, tally));
}

}  // namespace
}  // namespace earwitness
