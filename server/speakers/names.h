// Checks and compares names, and finds the voice that has one.
#ifndef EARWITNESS_SERVER_SPEAKERS_NAMES_H_
#define EARWITNESS_SERVER_SPEAKERS_NAMES_H_

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "storage/index/space_index.h"

namespace earwitness {

inline constexpr size_t kMaxNameBytes = 128;

// `name` as names are compared: trimmed, in one Unicode case and form, with one kind of space,
// apostrophe and dash, and with nothing invisible.
std::string FoldName(std::string_view name);
// INVALID_ARGUMENT for a name that is blank, too long or holds a control character.
absl::Status CheckName(std::string_view name);

// The voice with this id, name or alias, in any case; 0 if there is none.
VoiceId FindSpeaker(const SpaceIndex& index, std::string_view speaker);
// The same, but NOT_FOUND if there is none.
absl::StatusOr<VoiceId> RequireSpeaker(const SpaceIndex& index, std::string_view speaker);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_SPEAKERS_NAMES_H_
