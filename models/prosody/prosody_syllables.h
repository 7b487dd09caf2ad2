#ifndef EARWITNESS_MODELS_PROSODY_PROSODY_SYLLABLES_H_
#define EARWITNESS_MODELS_PROSODY_PROSODY_SYLLABLES_H_

#include <string_view>

namespace earwitness::prosody {

// How much there is to say in a text.
struct SpokenLength {
  int syllables = 0;
  int consonants = 0;
  int words = 0;
};

// Estimates it from English spelling. Digits count as they are read aloud.
SpokenLength SpokenLengthOf(std::string_view text);

}  // namespace earwitness::prosody

#endif  // EARWITNESS_MODELS_PROSODY_PROSODY_SYLLABLES_H_
