// Looks up a space's voices, and changes them as users ask.
#ifndef EARWITNESS_SERVER_SPEAKERS_PEOPLE_H_
#define EARWITNESS_SERVER_SPEAKERS_PEOPLE_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "earwitness/stored/stored.pb.h"
#include "earwitness/v1/speakers.pb.h"
#include "server/speakers/record_reader.h"
#include "storage/space_view.h"

namespace earwitness {

class Store;

inline constexpr size_t kMaxNameBytes = 128;
inline constexpr size_t kMaxAliases = 16;
inline constexpr size_t kMaxNamedVoices = 1000;
// An unnamed voice lapses this long after its last record was received.
inline constexpr absl::Duration kUnnamedVoiceLife = absl::Hours(90 * 24);

// `name` as names are compared: trimmed, and in one Unicode case and form.
std::string FoldName(std::string_view name);
// INVALID_ARGUMENT for a name that is blank, too long or holds a control character.
absl::Status CheckName(std::string_view name);

// The voice with this id, name or alias, in any case; 0 if there is none.
VoiceId FindSpeaker(const SpaceIndex& index, std::string_view speaker);

// `voice_model_id` is that of the voice encoder in use, here and below.
v1::Speaker RenderSpeaker(const SpaceIndex& index, const stored::Voice& voice,
                          std::string_view voice_model_id);

// Each serves the call of its name. A speaker that the space does not know is NOT_FOUND, and a name
// that is someone else's is ALREADY_EXISTS.
absl::StatusOr<v1::ListSpeakersResponse> ListSpeakers(Store& store,
                                                      const v1::ListSpeakersRequest& request,
                                                      const Visibility& visibility,
                                                      std::string_view voice_model_id);
absl::StatusOr<v1::UpdateSpeakerResponse> UpdateSpeaker(Store& store,
                                                        const v1::UpdateSpeakerRequest& request,
                                                        std::string_view voice_model_id);
absl::StatusOr<v1::MergeSpeakersResponse> MergeSpeakers(Store& store,
                                                        const v1::MergeSpeakersRequest& request,
                                                        std::string_view voice_model_id);
absl::StatusOr<v1::ReassignRecordsResponse> ReassignRecords(
    Store& store, const v1::ReassignRecordsRequest& request, std::string_view voice_model_id);
absl::Status DeleteSpeaker(Store& store, const v1::DeleteSpeakerRequest& request);

// The change that removes the unnamed voices that have no record, or none received within
// `kUnnamedVoiceLife` of `stamp`. Their records stay, with an unknown speaker. A voice that a user
// has marked or given an alias never lapses. Empty when there is nothing to do.
absl::StatusOr<stored::Change> LapseUnnamedVoices(const SpaceView& view, int64_t stamp);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_SPEAKERS_PEOPLE_H_
