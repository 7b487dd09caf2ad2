#include "storage/terms.h"

#include <utf8proc.h>

#include <cstdlib>
#include <memory>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"

namespace earwitness {
namespace {

std::string Fold(std::string_view text) {
  utf8proc_uint8_t* folded = nullptr;
  const auto size = utf8proc_map(
      reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &folded,
      static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD |
                                     UTF8PROC_STRIPMARK | UTF8PROC_LUMP));
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(folded, std::free);
  return size > 0 ? std::string(reinterpret_cast<char*>(folded), size) : std::string();
}

bool IsStopWord(std::string_view word) {
  static const auto* const words = new absl::flat_hash_set<std::string_view>(absl::StrSplit(
      "a an and are as at be but by d did do does for from had has have how i in is it ll m me my "
      "of on or re s so t that the this to ve was we were what when where which who with you",
      ' '));
  return words->contains(word);
}

}  // namespace

std::vector<std::string> Terms(std::string_view text) {
  std::string folded = Fold(text);
  for (char& c : folded) {
    if (absl::ascii_isascii(c) && !absl::ascii_isalnum(c)) c = ' ';
  }
  std::vector<std::string> terms;
  for (const std::string_view word : absl::StrSplit(folded, ' ', absl::SkipEmpty())) {
    if (!IsStopWord(word)) terms.emplace_back(word);
  }
  return terms;
}

}  // namespace earwitness
