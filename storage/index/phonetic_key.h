#ifndef EARWITNESS_STORAGE_INDEX_PHONETIC_KEY_H_
#define EARWITNESS_STORAGE_INDEX_PHONETIC_KEY_H_

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/strings/match.h"

namespace earwitness {

enum class Likeness {
  // For names: the consonants as they sound, with one mark for each run of vowels but a final one.
  kClose,
  // For words: the consonants alone, with similar ones made one, so that `fleece` and `fleas` have
  // one key. It is empty for a word that is too short to be told by them, or is not plain letters.
  kLoose,
};

// A key that the lower-case `word` shares with those that sound like it.
inline std::string PhoneticKey(std::string_view word, Likeness likeness) {
  // The sound of each letter, or a space for none.
  //                                         abcdefghijklmnopqrstuvwxyz
  constexpr std::string_view kCloseSounds = "abkdafg ajklmnapkrstavwxas";
  constexpr std::string_view kLooseSounds = " pkt fk  jklnn pkrst f k s";
  const bool loose = likeness == Likeness::kLoose;
  std::string key;
  for (size_t at = 0; at < word.size(); ++at) {
    const char letter = word[at];
    const bool plain = letter >= 'a' && letter <= 'z';
    if (loose && !plain) return "";
    const char next = at + 1 < word.size() ? word[at + 1] : ' ';
    char sound = plain ? (loose ? kLooseSounds : kCloseSounds)[letter - 'a'] : letter;
    if (letter == 'p' && next == 'h') sound = 'f';
    if (letter == 'c' && absl::StrContains(loose ? "ehiy" : "ei", next)) sound = 's';
    if (loose && letter == 'g' && next == 'h') sound = ' ';
    if ((sound != ' ' || !plain) && !key.ends_with(sound)) key += sound;
  }
  if (loose) return word.size() >= 4 && key.size() >= 2 ? key : "";
  if (key.size() > 2 && key.ends_with('a')) key.pop_back();
  return key;
}

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_INDEX_PHONETIC_KEY_H_
