#ifndef EARWITNESS_SERVER_ENGLISH_NUMBERS_H_
#define EARWITNESS_SERVER_ENGLISH_NUMBERS_H_

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/types/span.h"
#include "server/english/words.h"

namespace earwitness {

struct Number {
  double value = 0;
  // How many words it took.
  size_t length = 0;
  // As in `twenty-first` or `21st`.
  bool ordinal = false;
};

// Reads the one number that starts at `words[at]`, in words or digits: `a hundred and ninety`,
// `thirty-two hundred`, `one and a half`, `$1,200`. Of `six thirty` it reads `six`.
std::optional<Number> ParseNumber(absl::Span<const Word> words, size_t at);

// A stretch of text that states a number or a time of day.
struct Quantity {
  // Its bytes in the text, with any unit.
  int begin = 0;
  int end = 0;
  // The number in digits; a run such as `four one seven` is joined. Empty for what can only be a
  // time of day.
  std::string digits;
  // `6:30`, or `18:30` where the words say which half of the day; `10:00-3:00` for a span. Empty
  // for what cannot be a time of day.
  std::string clock;
  // The words mark it as a time of day, as with `at six`, `half past six` or `6:30`.
  bool surely_clock = false;
  // Such as `pounds` or `minutes`, or `money` for a currency sign; empty if none was said.
  std::string unit;
};

// In order. Ordinals are left out, and so is `one` as a pronoun.
std::vector<Quantity> FindQuantities(std::string_view text);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_ENGLISH_NUMBERS_H_
