#ifndef EARWITNESS_SERVER_SOUNDS_SOUND_TABLE_H_
#define EARWITNESS_SERVER_SOUNDS_SOUND_TABLE_H_

#include <cstdint>
#include <string_view>

#include "absl/types/span.h"

namespace earwitness {

// One thing that can be heard, at the grain at which a household speaks of it. Lists are separated
// by `|`.
struct SoundKind {
  enum Use : uint8_t {
    kCommon,      // Heard in and around most homes.
    kRare,        // Needs more evidence.
    kVague,       // A parent: a label only when none of its children is heard.
    kNeverHeard,  // The tagger has no class for it, but it can be asked about, taught or supplied.
  };

  // The label that a record gets. It is an AudioSet class name, unless the kind is never heard.
  std::string_view label;
  // The label of a wider kind, or empty.
  std::string_view parent;
  Use use;
  std::string_view speakable;
  // The other AudioSet classes that mean it.
  std::string_view classes;
  // Everyday names, in one form each: plurals and "-ing" forms are found too.
  std::string_view names;
};

// The parent of laughing, crying, coughing and the like.
inline constexpr std::string_view kVoiceEvents = "Human voice";

absl::Span<const SoundKind> SoundKinds();

// The kind that a label, one of its classes or an everyday name stands for; null if there is none.
const SoundKind* FindSoundKind(std::string_view name);
// Null for a kind with no parent.
const SoundKind* ParentOf(const SoundKind& kind);
// Whether `kind` is `wider` or descends from it. False if either is null.
bool IsWithin(const SoundKind* kind, const SoundKind* wider);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_SOUNDS_SOUND_TABLE_H_
