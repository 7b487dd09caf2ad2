#include "tests/support/mutation.h"

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace earwitness::testing {

std::string Mutator::Damage(std::string bytes) {
  constexpr size_t kHeaderBytes = 150;
  for (size_t edits = 1 + Below(4); edits > 0 && !bytes.empty(); --edits) {
    const size_t at = Below(Below(2) == 0 ? std::min(bytes.size(), kHeaderBytes) : bytes.size());
    const size_t edit = Below(8);
    if (edit == 0) bytes.erase(at, Below(20));
    if (edit == 1) bytes.insert(at, bytes.substr(Below(bytes.size()), Below(40)));
    if (edit == 2) bytes.replace(at, 4, 4, Below(2) == 0 ? '\xFF' : '\0');
    if (edit > 2) bytes[at] = static_cast<char>(Below(256));
  }
  return bytes;
}

std::string Mutator::Jumble() {
  static const auto* const kWords = new std::vector<std::string_view>(absl::StrSplit(
      "a an the of and or to from at on in by for since until before after between past ago last "
      "next this every half quarter oh o'clock am pm noon midnight morning evening night today "
      "tomorrow yesterday day days week weeks weekend month months year years hour hours minutes "
      "Monday Fridays May February one two nine twelve twenty ninety hundred thousand million "
      "billion dozen couple point first third twenty-first 0 1 7 12 24 29 31 60 2026 0th 31st "
      "999999999 99999999999999999999999 1e308 6:30 25:61 1,200.50 2026-02-30 0000-00-00 3/4 $ "
      "£4 % - ' 's . ? , : who when where what how many times did was say I my me Ada Dov's not "
      "it that instead move same than whisper dog bark canoe é \xE2\x80\x99 \xFF",
      ' '));
  std::string text;
  for (size_t words = Below(12); words > 0; --words) {
    absl::StrAppend(&text, (*kWords)[Below(kWords->size())], Below(10) == 0 ? "" : " ");
  }
  return text;
}

int FuzzTrials(int usual) {
  const char* text = std::getenv("EARWITNESS_FUZZ_FACTOR");
  int factor = 1;
  return text != nullptr && absl::SimpleAtoi(text, &factor) ? usual * factor : usual;
}

}  // namespace earwitness::testing
