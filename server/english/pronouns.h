#ifndef EARWITNESS_SERVER_ENGLISH_PRONOUNS_H_
#define EARWITNESS_SERVER_ENGLISH_PRONOUNS_H_

#include <optional>
#include <string>
#include <string_view>

namespace earwitness {

// Whether a word in lower case is `I`, `me`, `my` or the like.
bool IsFirstPersonSingular(std::string_view word);

// Whether the words depend on who says them: `my keys`, `am I`, but not `tell me`.
bool InFirstPersonSingular(std::string_view text);

// The same for a statement, where `me` counts too: `tea for me`, but not `remind me`.
bool SpeaksOfSelf(std::string_view text);

// Whether a question leans on the one before it: `and who had it before her?`, `why?`.
bool LeansOnEarlier(std::string_view question);

// The words as they are said back to their own speaker: `at my sister's` is `at your sister's`.
std::string SaidBack(std::string_view words);

// The words of `speaker` as they are said to someone else: `at Ann's sister's`. Nothing if they
// would need a verb changed or could mislead, and so are better quoted.
std::optional<std::string> Reported(std::string_view words, std::string_view speaker);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_ENGLISH_PRONOUNS_H_
