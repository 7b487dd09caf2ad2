// Finds the words of a text that a recogniser is likely to get wrong.
#ifndef EARWITNESS_SERVER_ENGLISH_RARE_WORDS_H_
#define EARWITNESS_SERVER_ENGLISH_RARE_WORDS_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"

namespace earwitness {

// Whether a word in lower case is a common one.
using KnowsWord = absl::FunctionRef<bool(std::string_view)>;

// The runs of letters and digits in `text`, as views of it.
std::vector<std::string_view> PlainWords(std::string_view text);

// The text from the start of `first` to the end of `last`, which are views of one text.
std::string_view Spanning(std::string_view first, std::string_view last);

// A key that `words` share with those that sound like them, however they are divided.
std::string OutlineOf(absl::Span<const std::string_view> words);

// Whether a word of three letters or more is neither common nor a form of one that is.
bool IsUnknownWord(std::string_view word, KnowsWord knows);

// Whether a word is a number, a day or a month. These sound like one another and mean different
// things, so none may be favoured.
bool IsQuantityWord(std::string_view word);

// Whether `word`, a view of `text`, is unknown or has the capital of a name.
bool IsRareWord(std::string_view text, std::string_view word, KnowsWord knows);

// All such words, as views of `text`.
std::vector<std::string_view> RareWords(std::string_view text, KnowsWord knows);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_ENGLISH_RARE_WORDS_H_
