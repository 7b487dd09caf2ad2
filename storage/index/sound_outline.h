#ifndef EARWITNESS_STORAGE_INDEX_SOUND_OUTLINE_H_
#define EARWITNESS_STORAGE_INDEX_SOUND_OUTLINE_H_

#include <cstddef>
#include <string>
#include <string_view>

namespace earwitness {

// The consonants of a lower-case word, with those that sound alike made one, so that `fleece` and
// `fleas` have one outline. Empty for a word that is too short to be told by them, or is not plain
// letters.
inline std::string SoundOutline(std::string_view word) {
  //                                     abcdefghijklmnopqrstuvwxyz
  constexpr std::string_view kClasses = " pkt fk  jklnn pkrst f k s";
  std::string outline;
  for (size_t at = 0; at < word.size(); ++at) {
    if (word[at] < 'a' || word[at] > 'z') return "";
    const char next = at + 1 < word.size() ? word[at + 1] : ' ';
    char sound = kClasses[word[at] - 'a'];
    if (word[at] == 'p' && next == 'h') sound = 'f';
    if (word[at] == 'c' && std::string_view("ehiy").find(next) != std::string_view::npos)
      sound = 's';
    if (word[at] == 'g' && next == 'h') sound = ' ';
    if (sound != ' ' && !outline.ends_with(sound)) outline += sound;
  }
  return word.size() >= 4 && outline.size() >= 2 ? outline : "";
}

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_INDEX_SOUND_OUTLINE_H_
