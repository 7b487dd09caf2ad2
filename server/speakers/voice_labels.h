// What a voice is called when it has no name, and which voice is the space's owner.
#ifndef EARWITNESS_SERVER_SPEAKERS_VOICE_LABELS_H_
#define EARWITNESS_SERVER_SPEAKERS_VOICE_LABELS_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "earwitness/stored/stored.pb.h"
#include "storage/index/space_index.h"

namespace earwitness {

// The name, or such as `Unknown voice 2`.
std::string DisplayName(const SpaceIndex& index, const stored::Voice& voice);
// The unnamed voice with this display name, as `FoldName` gives it; 0 if there is none.
VoiceId FindUnnamedVoice(const SpaceIndex& index, std::string_view folded);
// A number for an unnamed voice that `change` is about to create.
int NextVoiceNumber(const SpaceIndex& index, const stored::Change& change);
// A voice with no stored number goes by its place among the unnamed. This stores every such number
// with `change`, so that naming or removing one voice does not renumber the others.
void FixVoiceNumbers(const SpaceIndex& index, stored::Change& change);

// 0 if the space has no owner.
VoiceId FindOwner(const SpaceIndex& index);
// Makes `owner` the owner, or no one if it is empty. A new name creates a person with `new_id`.
absl::Status SetOwner(const SpaceIndex& index, std::string_view owner, VoiceId new_id,
                      stored::Change& change);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_SPEAKERS_VOICE_LABELS_H_
