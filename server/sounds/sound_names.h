#ifndef EARWITNESS_SERVER_SOUNDS_SOUND_NAMES_H_
#define EARWITNESS_SERVER_SOUNDS_SOUND_NAMES_H_

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/types/span.h"

// What sound labels mean. A label is an AudioSet class name, or any name that a user taught or a
// client supplied. Case never matters. Each call costs a few microseconds, so judge a space's
// distinct labels once and not each record.
namespace earwitness {

// Whether a record labelled `label` holds the sound that someone calls `asked`: a label, an
// everyday name or a parent. "dog", "barking", "Dog" and "animal" all find "Bark", and "washer"
// finds a taught "Washing machine".
bool SoundMatches(std::string_view label, std::string_view asked);

// The name shared by labels that are one thing in counts and comparisons: "Dog" for "Bark" and for
// "Dog". A label outside the table is its own family, in lower case.
std::string SoundFamily(std::string_view label);

// Whether it is a sound of someone's voice, such as laughing, crying, coughing or sighing.
bool IsVoiceEvent(std::string_view label);

// Whether it is a wide class such as "Animal" or "Water". A record is given one only when nothing
// more exact was heard.
bool IsVagueSound(std::string_view label);

// The label as it fits a sentence such as "I heard ...": "a dog", "rain", "the kiln".
std::string SpeakableSound(std::string_view label);

struct SoundMention {
  // Its bytes in the text.
  size_t begin = 0;
  size_t end = 0;
  // For `SoundMatches`.
  std::string name;
};

// Finds the words of `text` that name sounds, in order, longest match first: "dog barking" is one
// mention. `own_labels` are the space's taught and supplied labels. Whether "the dog" is meant as a
// sound or as a topic is for the caller to judge.
std::vector<SoundMention> FindSoundMentions(std::string_view text,
                                            absl::Span<const std::string> own_labels);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_SOUNDS_SOUND_NAMES_H_
