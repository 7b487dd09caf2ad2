#include "models/prosody/prosody_syllables.h"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"

namespace earwitness::prosody {
namespace {

bool IsVowel(char letter) { return absl::StrContains("aeiouy", letter); }

// Drops the "e" that "make", "makes" and "baked" do not sound, but "table" and "boxes" do.
void DropSilentE(std::string& word) {
  const bool inflected = word.ends_with("es") || word.ends_with("ed");
  if (word.size() < 4 || (!inflected && word.back() != 'e')) return;
  const size_t at = word.size() - (inflected ? 2 : 1);
  const char before = word[at - 1];
  if (before == 'l' && !IsVowel(word[at - 2]) && word[at - 2] != 'l') return;
  if (word.back() == 'd' && absl::StrContains("td", before)) return;
  if (word.back() == 's' && absl::StrContains("scxzgh", before)) return;
  word.erase(at, 1);
}

void AddWord(std::string word, SpokenLength& length) {
  DropSilentE(word);
  // One letter for one sound.
  absl::StrReplaceAll(
      {{"tion", "Son"},  {"sion", "Son"},  {"cia", "Sa"},   {"tch", "C"}, {"ch", "C"},
       {"sh", "S"},      {"th", "T"},      {"ph", "f"},     {"wh", "w"},  {"ck", "k"},
       {"ng", "N"},      {"gh", ""},       {"qu", "kw"},    {"x", "ks"},  {"ow", "o"},
       {"aw", "a"},      {"ew", "u"},      {"kn", "n"},     {"wr", "r"},  {"ia", "iJa"},
       {"ying", "iJiN"}, {"eing", "iJiN"}, {"oing", "oJiN"}},
      &word);
  if (word.starts_with('y')) word[0] = 'J';
  int syllables = 0;
  char previous = ' ';
  for (const char letter : word) {
    if (IsVowel(letter) && !IsVowel(previous)) ++syllables;
    if (!IsVowel(letter) && letter != previous) ++length.consonants;
    previous = letter;
  }
  length.syllables += std::max(syllables, 1);
  ++length.words;
}

void AddNumber(std::string_view digits, SpokenLength& length) {
  static constexpr std::array kNames = {"oh",   "one", "two",   "three", "four",
                                        "five", "six", "seven", "eight", "nine"};
  constexpr size_t kLongestAmount = 4;
  const bool amount = digits.size() < kLongestAmount || digits.ends_with("00");
  for (size_t i = 0; i < digits.size(); ++i) {
    const size_t place = digits.size() - 1 - i;
    if (amount && digits[i] == '0') continue;
    const bool teen = amount && place == 1 && digits[i] == '1';
    if (!teen) AddWord(kNames[digits[i] - '0'], length);
    if (amount && place > 0) AddWord(place == 1 ? "ten" : "hundrid", length);
  }
}

}  // namespace

SpokenLength SpokenLengthOf(std::string_view text) {
  const std::string plain = absl::StrReplaceAll(absl::AsciiStrToLower(text), {{"'", ""},
                                                                              {"’", ""},
                                                                              {"%", " percent "},
                                                                              {"$", " dollars "},
                                                                              {"£", " pounds "},
                                                                              {",0", "0"}});
  SpokenLength length;
  for (auto at = plain.begin(); at != plain.end();) {
    const bool number = absl::ascii_isdigit(*at);
    const auto end =
        std::find_if_not(at, plain.end(), number ? absl::ascii_isdigit : absl::ascii_isalpha);
    if (end == at) {
      ++at;
      continue;
    }
    if (number) {
      AddNumber({at, end}, length);
    } else {
      AddWord({at, end}, length);
    }
    at = end;
  }
  return length;
}

}  // namespace earwitness::prosody
