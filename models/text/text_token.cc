#include "models/text/text_token.h"

#include <utf8proc.h>

namespace earwitness {
namespace {

Character::Kind KindOf(int32_t code) {
  using enum Character::Kind;
  if ((code >= '\t' && code <= '\r') || code == 0x85) return kSpace;
  switch (utf8proc_category_string(code)[0]) {
    case 'L':
      return kLetter;
    case 'N':
      return kNumber;
    case 'Z':
      return kSpace;
    default:
      return kOther;
  }
}

}  // namespace

Character CharacterAt(std::string_view text, size_t at) {
  int32_t code = 0;
  const int bytes =
      utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()) + at, text.size() - at, &code);
  if (bytes <= 0) return {.code = 0xFFFD, .bytes = 1};
  return {.code = code, .bytes = bytes, .kind = KindOf(code)};
}

}  // namespace earwitness
