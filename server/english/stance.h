#ifndef EARWITNESS_SERVER_ENGLISH_STANCE_H_
#define EARWITNESS_SERVER_ENGLISH_STANCE_H_

#include <cstdint>
#include <string_view>
#include <vector>

// What a turn does with its words, as far as English function words tell.
namespace earwitness {

enum class Stance : uint8_t {
  kClaim,     // A statement, an order or a request.
  kQuestion,  // It seeks a fact, or floats an idea.
  kGuess,     // It is hedged or supposed.
};

struct Sentence {
  // Its bytes in the text.
  int begin = 0;
  int end = 0;
  Stance stance = Stance::kClaim;
};

// A statement with a question tacked on (`it's on Friday, can you save that?`) gives two.
std::vector<Sentence> SplitSentences(std::string_view text);

bool HasClaim(std::string_view text);
// Whether its last sentence asks for a reply.
bool EndsInQuestion(std::string_view text);
// Whether it holds a word that stands for something said before, such as `that` or `instead`.
bool RefersBack(std::string_view text);
// Whether it starts as a reply or an afterthought does: `it's`, `and`, `actually`.
bool OpensAsReply(std::string_view text);
// Whether it says that something is no longer as it was.
bool MarksChange(std::string_view text);
// Whether it tells of something that has happened.
bool TellsOfPast(std::string_view text);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_ENGLISH_STANCE_H_
