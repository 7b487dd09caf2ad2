// Pieces of a `Change` that enrolment, attribution and the Speakers calls share.
#ifndef EARWITNESS_SERVER_SPEAKERS_VOICE_CHANGES_H_
#define EARWITNESS_SERVER_SPEAKERS_VOICE_CHANGES_H_

#include <cstddef>
#include <string_view>

#include "absl/status/statusor.h"
#include "earwitness/stored/stored.pb.h"
#include "storage/space_view.h"

namespace earwitness {

// The most voiceprints, and measures of the usual voice, that one voice keeps: the newest.
inline constexpr int kMaxVoiceprints = 24;

// Whether the daemon made this voice and no user has touched it since, so the daemon may drop it.
bool IsAnonymous(const stored::Voice& voice);

// RESOURCE_EXHAUSTED if the space, with `pending` more, has no room for another named voice.
absl::Status CheckRoomForName(const SpaceIndex& index, size_t pending = 0);

// A voice with this name, trimmed. Fails for a bad name, and as `CheckRoomForName`.
absl::StatusOr<stored::Voice> NamedVoice(const SpaceIndex& index, VoiceId id, std::string_view name,
                                         size_t pending = 0);

// Deletes `voice`, and credits its records to `heir`, or to no one if that is 0.
absl::Status RetireVoice(const SpaceView& view, VoiceId voice, VoiceId heir,
                         stored::Change& change);

// Appends `from`'s voiceprints and usual voice to `to`'s, within `kMaxVoiceprints`.
void AddEnrolment(const stored::Voice& from, stored::Voice& to);

// `change` moves records to `heir`, a voice that it creates. Where they come from one enrolled
// voice, the voiceprints that a merge brought with them go too: those that sound like the records
// that leave, and unlike the rest of that voice.
void MoveEnrolmentWithRecords(const SpaceIndex& index, VoiceId heir, std::string_view model_id,
                              stored::Change& change);

// An unnamed voice lapses this long after its last record was received.
inline constexpr absl::Duration kUnnamedVoiceLife = absl::Hours(90 * 24);

// The change that removes the unnamed voices that have no record, or none received within
// `kUnnamedVoiceLife` of `stamp`. Their records stay, with an unknown speaker. A voice that a user
// has marked or given an alias never lapses. Empty when there is nothing to do.
absl::StatusOr<stored::Change> LapseUnnamedVoices(const SpaceView& view, int64_t stamp);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_SPEAKERS_VOICE_CHANGES_H_
