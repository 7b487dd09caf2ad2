#ifndef EARWITNESS_MODELS_TEXT_TEXT_TOKEN_H_
#define EARWITNESS_MODELS_TEXT_TEXT_TOKEN_H_

#include <cstdint>
#include <string_view>

namespace earwitness {

// A token, and the bytes of the text that it stands for.
struct TextToken {
  int64_t id = 0;
  int begin = 0;
  int end = 0;

  bool operator==(const TextToken&) const = default;
};

struct Character {
  enum class Kind { kLetter, kNumber, kSpace, kOther };

  int32_t code = 0;
  int bytes = 0;
  Kind kind = Kind::kOther;
};

// The character that starts at byte `at`, which must be inside `text`. A byte that is not UTF-8
// reads as U+FFFD.
Character CharacterAt(std::string_view text, size_t at);

}  // namespace earwitness

#endif  // EARWITNESS_MODELS_TEXT_TEXT_TOKEN_H_
