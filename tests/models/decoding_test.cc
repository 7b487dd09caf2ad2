#include <cstdint>
#include <vector>

#include "models/speech/credence.h"
#include "models/speech/loops.h"
#include "models/speech/regret.h"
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

TEST(Regret, OnlyLettersInCommonLetAPhraseBeLessLikely) {
  const auto allowed = [](const std::string& phrase, std::string_view heard) {
    return AllowedRegret(Vocabulary({phrase}).phrases()[0], heard);
  };
  EXPECT_EQ(allowed("Dad", " that is all"), 1);
  EXPECT_EQ(allowed("Dad", " had a go"), 1);
  EXPECT_GT(allowed("Pemberley", " pember lee is"), 5);
  EXPECT_LT(allowed("Pemberley", " to Pemberley."), 0);
  EXPECT_LT(allowed("Pemberley", " Pemberley."), 0);
}

TEST(Credence, TellsAnAccentFromAnotherLanguageAndALaughFromThanks) {
  const Detected plain = {.speech = absl::Seconds(2.5)};
  const Transcript doubtful = {"the door is open now", 0.5};
  EXPECT_EQ(JudgeWords(doubtful, plain, Impression{.english = 0.1}), Credence::kWords);
  EXPECT_EQ(JudgeWords(doubtful, plain, Impression{.english = 0.01}), Credence::kNotUnderstood);
  const Transcript thanks = {"Thank you.", 0.56};
  EXPECT_EQ(JudgeWords(thanks, plain, Impression{.no_speech = 0.5}), Credence::kNoSpeech);
  EXPECT_EQ(JudgeWords(thanks, plain, {}), Credence::kNoSpeech);
  EXPECT_EQ(JudgeWords(thanks, {.speech = absl::Seconds(0.6)}, {}), Credence::kWords);
  EXPECT_EQ(JudgeWords({"the door is open now", 0.2}, plain, {}), Credence::kNotUnderstood);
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
