#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "models/runtime/network.h"
#include "models/text/word_piece.h"
#include "tests/models/fixtures.h"
#include "tests/support/testing.h"

namespace earwitness {
namespace {

using testing::Dot;
using ::testing::ElementsAre;
using testing::TestModels;

std::string Ids(const std::vector<TextToken>& tokens) {
  return absl::StrJoin(tokens, " ", [](std::string* out, const TextToken& token) {
    absl::StrAppend(out, token.id);
  });
}

// pack/test_text.py holds tokens.tsv to Hugging Face's tokenisers.
TEST(Tokenizers, MatchTheReferenceLibrary) {
  ASSERT_OK_AND_ASSIGN(const Pack pack, Pack::Open(testing::TestModelsPath()));
  ASSERT_OK_AND_ASSIGN(const auto pieces, WordPiece::Load(pack, ModelRole::kTextEncoder));
  const std::vector<std::string> lines = absl::StrSplit(
      testing::ReadFile(testing::SourcePath("tests/models/tokens.tsv")), '\n', absl::SkipEmpty());
  ASSERT_GT(lines.size(), 10);
  for (const std::string& line : lines) {
    const std::vector<std::string> fields = absl::StrSplit(line, '\t');
    std::string text;
    ASSERT_TRUE(absl::CUnescape(fields.at(0), &text));
    EXPECT_EQ(Ids(pieces->Tokenize(text, 512)), fields.at(1)) << fields[0];
  }
}

TEST(TextEncoder, PutsLikeMeaningsNear) {
  const TextEncoder& encoder = TestModels().text_encoder();
  ASSERT_OK_AND_ASSIGN(const auto boat, encoder.Embed("Where do we keep the boat?"));
  ASSERT_OK_AND_ASSIGN(const auto canoe, encoder.Embed("The canoe is stored behind the garage."));
  ASSERT_OK_AND_ASSIGN(const auto soup, encoder.Embed("The soup needs more pepper."));
  EXPECT_EQ(boat.size(), encoder.dimension());
  EXPECT_NEAR(Dot(boat, boat), 1, 1e-4);
  EXPECT_GT(Dot(boat, canoe), Dot(boat, soup) + 0.25);
}

TEST(TextEncoder, GivesTheSameVectorAfterItsWeightsAreReleased) {
  const TextEncoder& encoder = TestModels().text_encoder();
  ASSERT_OK_AND_ASSIGN(const std::vector<float> before, encoder.Embed("the ladder"));
  ReleaseMappedWeights();
  EXPECT_EQ(encoder.Embed("the ladder").value(), before);
}

TEST(TextEncoder, GivesEachTokenItsBytes) {
  const std::string text = "Zoë’s  café, unhummable";
  ASSERT_OK_AND_ASSIGN(const auto encoding, TestModels().text_encoder().Encode(text));
  std::vector<std::string> pieces;
  for (const TextEncoder::TokenVector& token : encoding.tokens) {
    pieces.push_back(text.substr(token.begin, token.end - token.begin));
    EXPECT_EQ(token.vector.size(), encoding.pooled.size());
  }
  EXPECT_THAT(pieces, ElementsAre("Zoë", "’", "s", "café", ",", "un", "hum", "mable"));
}

TEST(Reranker, ScoresTheAnsweringPassageHigher) {
  const Reranker& reranker = TestModels().reranker();
  const std::string_view query = "When is the trombone lesson?";
  EXPECT_GT(reranker.Score(query, "My trombone lesson is on Wednesday.").value(), 3);
  EXPECT_LT(reranker.Score(query, "The soup needs more pepper.").value(), -5);
}

Reader::Reading ReadTurns(const std::vector<std::string>& turns, const std::string& question) {
  std::vector<Reader::Piece> prompt;
  for (int turn = 0; turn < std::ssize(turns); ++turn) {
    prompt.push_back({"Ann said:", turn});
    prompt.push_back({turns[turn], turn, true});
  }
  prompt.push_back({"Question from Ben: " + question});
  return TestModels().reader().Read(prompt).value();
}

TEST(Reader, CopiesTheAnswerByItsBytesAndMarksItsTurn) {
  const std::string turn = "Naïve as ever, Zoë Okonkwo won the race.";
  const Reader::Reading reading = ReadTurns({"The soup needs pepper.", turn}, "Who won the race?");
  const Reader::Place place = reading.items.at(0).places.at(0);
  EXPECT_EQ(place.piece, 3);
  EXPECT_EQ(absl::StripAsciiWhitespace(turn.substr(place.begin, place.end - place.begin)),
            "Zoë Okonkwo");
  EXPECT_GT(reading.marks.at(1).cited, reading.marks.at(0).cited + 0.3);
  EXPECT_LT(reading.none, 0.5);
}

TEST(Reader, SaysWhenNothingAnswers) {
  EXPECT_GT(ReadTurns({"The canoe is behind the garage."}, "Who baked the cake?").none, 0.5);
}

TEST(TextModels, TakeAnyBytesAtAnyLength) {
  const Models& models = TestModels();
  for (const std::string& text : {std::string(), std::string("\xff\xc3 a\0b\xe2\x82", 8),
                                  std::string(100'000, 'x') + " end"}) {
    EXPECT_OK(models.text_encoder().Embed(text));
    EXPECT_OK(models.reranker().Score(text, text));
    EXPECT_OK(models.reader().Read({{text, 0, true}, {text}}));
  }
  EXPECT_EQ(models.text_encoder().Encode(std::string(5000, '!')).value().tokens.size(),
            TextEncoder::kMaxTokens - 2);
}

}  // namespace
}  // namespace earwitness
